"""Compares a result with an expectation in stages (type, shape, values), up to the first that differs."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from autograder.grading.failure import show
from autograder.sandbox.frames import is_table
from autograder.sandbox.wire import Opaque, Tensor


@dataclass(frozen=True)
class Mismatch:
    """The first difference between a result and its expectation, as texts for the student."""

    stage: str
    got: str
    expected: str
    # Inside nested containers: the way to the first difference, and the two values there.
    path: str = ""
    parts: tuple[str, str] | None = None


def kind_of(value: Any) -> str:
    """Name the type of a value as a student would, with the dtype of an array or a tensor."""
    if isinstance(value, Tensor):
        return f"torch tensor of dtype {value.array.dtype}"
    if isinstance(value, np.ndarray):
        return f"NumPy array of dtype {value.dtype}"
    if isinstance(value, Opaque):
        return value.type_name
    return "None" if value is None else "set" if isinstance(value, frozenset) else type(value).__name__


def described(value: Any) -> str:
    """Return a value's short text together with its type."""
    return "None" if value is None else f"{show(value)}, of type {kind_of(value)}"


def as_array(value: Any) -> NDArray[Any] | None:
    """Return the numbers in a tensor, array, table, number or evenly nested lists; otherwise None.

    Example:
        numbers = as_array(answer(x).value)
    """
    if isinstance(value, Tensor):
        return value.array
    if is_table(value):
        dtypes = list(value.dtypes) if value.ndim == 2 else [value.dtype]
        if not all(dtype.kind in "biuf" for dtype in dtypes):
            return None
        numbers: NDArray[Any] = value.to_numpy()
        return numbers if numbers.dtype != object else value.to_numpy(np.float64, na_value=np.nan)
    if isinstance(value, list | tuple):
        rows = [as_array(row) for row in value]
        arrays = [row for row in rows if row is not None]
        even = len(arrays) == len(rows) and len({row.shape for row in arrays}) <= 1
        return np.array(arrays) if even else None
    if isinstance(value, np.ndarray | int | float | np.number):
        array = np.asarray(value)
        return array if array.dtype != object else None
    return None


def as_scalar(value: Any) -> Any:
    """Return the number in a one-element tensor or array, and any other value as it is."""
    array = value.array if isinstance(value, Tensor) else value
    return array.item() if isinstance(array, np.ndarray) and array.size == 1 else value


def mismatch(
    got: Any, expected: Any, rtol: float, atol: float, ignored: Collection[str] = ()
) -> Mismatch | None:
    """Return the first way in which `got` differs from `expected`, or None if it does not.

    Any container of the right values matches, so that only the check of the stated type charges for
    the type. `ignored` is what may differ between two tables.

    Example:
        is_sorted = mismatch(result.value, [1, 2, 3], rtol=0, atol=0) is None
    """
    if is_table(expected) and hasattr(expected, "iloc"):
        from autograder.grading.compare_tables import table_mismatch

        return table_mismatch(got, expected, rtol, atol, ignored)
    expected = _as_list(expected)
    if isinstance(expected, dict) and is_table(got) and hasattr(got, "iloc") and got.ndim == 1:
        got = got.to_dict() if got.index.is_unique else got
    elif isinstance(expected, list | tuple):
        got = _as_list(got)
    if isinstance(expected, Tensor | np.ndarray):
        return _arrays(got, expected.array if isinstance(expected, Tensor) else expected, rtol, atol)
    if isinstance(expected, int | float | np.number) and not isinstance(expected, bool):
        number = as_scalar(got)
        if isinstance(number, bool) or not isinstance(number, int | float | np.number):
            return Mismatch("type", described(got), f"a number, {show(expected)}")
        if _is_close(number, expected, rtol, atol):
            return None
        return Mismatch("value", show(got), show(expected))
    for family in (list | tuple, set | frozenset, dict, str, bool, type(None)):
        if isinstance(expected, family) and not isinstance(got, family):
            return Mismatch("type", described(got), described(expected))
    if isinstance(expected, list | tuple):
        if len(got) != len(expected):
            return Mismatch(
                "length", f"{show(got)}, of length {len(got)}", f"{show(expected)}, of length {len(expected)}"
            )
        return _items(got, expected, range(len(expected)), rtol, atol)
    if isinstance(expected, dict):
        if got.keys() != expected.keys():
            return Mismatch("keys", show(got), show(expected))
        return _items(got, expected, expected, rtol, atol)
    equal = not (is_table(got) or isinstance(got, np.ndarray)) and got == expected
    equal = equal.item() if isinstance(equal, np.bool_) else equal
    # With a missing value of pandas, a comparison is neither true nor false.
    return None if equal is True or got is expected else Mismatch("value", show(got), show(expected))


def _is_close(got: Any, expected: Any, rtol: float, atol: float) -> bool:
    """Compare two numbers. An expected integer or infinity must be met exactly, and NaN equals NaN."""
    if got == expected or (math.isnan(got) and math.isnan(expected)):
        return True
    tolerance = atol + rtol * abs(float(expected))
    if isinstance(expected, int | np.integer) or math.isinf(tolerance):
        return False
    return abs(float(got) - float(expected)) <= tolerance


def _as_list(value: Any) -> Any:
    """Return the items of a Series, an Index or an array of texts, and any other value as it is."""
    is_texts = isinstance(value, np.ndarray) and value.dtype.kind in "UO"
    return value.tolist() if is_texts or (is_table(value) and value.ndim == 1) else value


def _items(got: Any, expected: Any, keys: Any, rtol: float, atol: float) -> Mismatch | None:
    for key in keys:
        if inner := mismatch(got[key], expected[key], rtol, atol):
            path = f"[{show(key)}]{inner.path}"
            parts = inner.parts or (inner.got, inner.expected)
            texts = [
                f"{show(whole)}\nat {path}: {part}"
                for whole, part in zip((got, expected), parts, strict=True)
            ]
            return Mismatch(inner.stage, texts[0], texts[1], path, parts)
    return None


def _arrays(got: Any, expected: NDArray[Any], rtol: float, atol: float) -> Mismatch | None:
    array = as_array(got)
    if array is None:
        return Mismatch("type", described(got), f"numbers of shape {expected.shape}")
    if array.shape != expected.shape:
        return Mismatch("shape", f"shape {array.shape}", f"shape {expected.shape}")
    if expected.dtype.kind != "f":
        rtol = atol = 0
    with np.errstate(all="ignore"):
        wrong = ~np.isclose(array.astype(np.float64), expected.astype(np.float64), rtol, atol, equal_nan=True)
    if not wrong.any():
        return None
    index = tuple(np.argwhere(wrong)[0].tolist())

    def text(values: NDArray[Any]) -> str:
        whole = show(values.tolist()) + "\n" if values.size <= 24 else ""
        return f"{whole}{show(values[index])} at {list(index)}" if values.size > 1 else whole.strip()

    count = f" ({wrong.sum()} of {wrong.size} entries differ)" if wrong.size > 1 else ""
    return Mismatch("values", text(array) + count, text(expected))
