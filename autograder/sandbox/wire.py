"""What crosses between a suite and a worker: JSON and raw array bytes, never a pickle.

A message is the length of its JSON, the JSON, and the bytes of its arrays. In the JSON, every list is a
tag followed by its content. `decode` trusts none of it.
"""

import json
import math
import struct
import sys
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autograder.sandbox import frames

LENGTH = struct.Struct("!Q")
MAX_DEPTH = 32
MAX_ITEMS = 200_000
_DTYPES = frozenset("bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64".split())
_NAMES = {np.dtype(name): name for name in _DTYPES}  # asking a dtype for its name is slow
_to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_SCALARS = frozenset([str, float, bool, type(None)])
_CONTAINERS: dict[str, Callable[[Any], Any]] = {"list": list, "tuple": tuple, "set": frozenset}


class WireError(Exception):
    """A value can't be sent, or bytes are not a message."""


@dataclass(frozen=True, eq=False)
class Tensor:
    """A torch tensor, as the trusted side holds one without importing torch."""

    array: NDArray[Any]
    requires_grad: bool = False


@dataclass(frozen=True)
class Ref:
    """An object that stays in the worker."""

    id: int


@dataclass(frozen=True, eq=False)
class Opaque:
    """A value that is not plain data. It equals nothing."""

    type_name: str


def encode(value: object, limit: int) -> bytes:
    """Return a value as a message. Raise `WireError` if that would take more than `limit` bytes.

    A part that is not plain data is sent as the name of its type, and arrives as an `Opaque`.
    """
    buffers: list[bytes] = []
    offset = size = items = 0

    def grow(amount: int) -> None:
        nonlocal size
        size += amount
        if size > limit:
            raise WireError(f"is larger than {limit >> 20} MB")

    def array(tag: str, data: NDArray[Any], requires_grad: bool = False) -> list[object]:
        nonlocal offset
        grow(data.nbytes)
        name = _NAMES.get(data.dtype) or data.dtype.name
        buffers.append(data.astype(name, copy=False).tobytes())
        offset += data.nbytes
        return [tag, name, data.shape, offset - data.nbytes, requires_grad]

    def walk(value: Any, depth: int) -> object:
        nonlocal items
        items += 1
        if items > MAX_ITEMS:
            raise WireError(f"holds more than {MAX_ITEMS:,} items")
        if depth > MAX_DEPTH:
            raise WireError("contains itself, or is nested too deeply")
        # The commonest come first: this runs for every item of every message.
        if isinstance(value, str):
            grow(len(value))
            return value
        if isinstance(value, int):
            return value if value.bit_length() <= 64 else ["opaque", "integer of more than 64 bits"]
        if value is None or isinstance(value, float):
            return value
        if isinstance(value, (list, tuple)):
            return ["list" if isinstance(value, list) else "tuple", [walk(item, depth + 1) for item in value]]
        if isinstance(value, np.ndarray):
            if value.dtype == np.longdouble:
                value = value.astype(np.float64)
            if value.dtype in _NAMES or value.dtype.name in _DTYPES:
                return array("array", np.asarray(value))
            if _is_row_of_strings(value):
                return ["strings", [walk(item, depth + 1) for item in value.tolist()]]
            return ["opaque", f"array of dtype {value.dtype}"]
        if isinstance(value, Tensor):
            return array("tensor", value.array, value.requires_grad)
        if isinstance(value, Ref):
            return ["ref", value.id]
        if isinstance(value, (dict, Mapping)):
            return ["dict", [[walk(key, depth + 1), walk(item, depth + 1)] for key, item in value.items()]]
        torch = sys.modules.get("torch")
        if torch and isinstance(value, torch.Tensor) and value.layout == torch.strided:
            if value.numel() > limit:
                grow(value.numel())
            plain = value.detach().float() if value.dtype == torch.bfloat16 else value
            if str(plain.dtype).removeprefix("torch.") in _DTYPES:
                return array("tensor", plain.numpy(force=True))
        if (parts := frames.parts_of(value)) is not None:
            return ["table", walk(parts, depth + 1)]
        if isinstance(value, (np.floating, Fraction, Decimal)):
            return float(value)
        if isinstance(value, (np.integer, np.bool_)):
            return value.item()
        if isinstance(value, Set):
            return ["set", [walk(item, depth + 1) for item in value]]
        return ["opaque", type(value).__name__]

    header = _to_json(walk(value, 0)).encode()
    size = offset
    grow(LENGTH.size + len(header))
    return b"".join([LENGTH.pack(len(header)), header, *buffers])


def _is_row_of_strings(array: NDArray[Any]) -> bool:
    return array.ndim == 1 and array.dtype.kind in "UO" and {type(item) for item in array.tolist()} == {str}


def decode(message: bytes, revive: Callable[[Tensor | Ref], object] = lambda value: value) -> Any:
    """Return the value in `message`, or raise `WireError`.

    The worker passes `revive`, which turns each `Tensor` and `Ref` into a real tensor or its own object.
    """
    items = 0
    unread = len(message)

    def walk(node: object, depth: int) -> Any:
        nonlocal items, unread
        items += 1
        if depth > MAX_DEPTH or items > MAX_ITEMS:
            raise WireError("is too deep or too long")
        if type(node) in _SCALARS or (type(node) is int and node.bit_length() <= 64):
            return node
        match node:
            case ["list" | "tuple" | "set" as tag, list(content)]:
                return _CONTAINERS[tag]([walk(item, depth + 1) for item in content])
            case ["dict", list(pairs)]:
                return {walk(key, depth + 1): walk(item, depth + 1) for key, item in pairs}
            case ["array" | "tensor" as tag, str(dtype), list(shape), int(offset), bool(requires_grad)]:
                # An empty axis makes any shape cheap to send, but not to print or compare.
                is_shape = all(type(size) is int and size >= 0 for size in shape) and len(shape) <= 16
                if dtype not in _DTYPES or not is_shape or math.prod(size or 1 for size in shape) > 1 << 26:
                    raise WireError("holds a malformed array")
                data = np.frombuffer(buffers, dtype, math.prod(shape), offset)
                unread -= data.nbytes
                if unread < 0:
                    raise WireError("holds arrays that overlap")
                data = data.reshape(shape).copy()
                return data if tag == "array" else revive(Tensor(data, requires_grad))
            case ["strings", list(content)] if all(type(item) is str for item in content):
                return np.array([walk(item, depth + 1) for item in content], object)
            case ["table", content]:
                return _table(walk(content, depth + 1))
            case ["ref", int(number)]:
                return revive(Ref(number))
            case ["opaque", str(name)]:
                return Opaque(name[:80])
        raise WireError("is malformed")

    try:
        end = LENGTH.size + LENGTH.unpack_from(message)[0]
        buffers = memoryview(message)[end:]
        return walk(json.loads(message[LENGTH.size : end]), 0)
    except (ValueError, TypeError, OverflowError, RecursionError, struct.error) as error:
        raise WireError("is malformed") from error


def _table(parts: object) -> Any:
    try:
        return frames.from_parts(parts)
    except Exception as error:  # pandas refuses parts that don't fit in many ways
        raise WireError("holds a malformed table") from error
