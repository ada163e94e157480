"""Landlock: which files a worker may open. See the kernel's userspace-api/landlock page."""

import ctypes
import os
import struct
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from autograder.sandbox.libc import call

# These numbers are the same on every architecture.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_WRITE_FILE, _READ_FILE, _READ_DIR, _REMOVE_DIR, _REMOVE_FILE = (1 << bit for bit in range(1, 6))
_MAKE_DIR, _MAKE_REG, _REFER, _TRUNCATE = 1 << 7, 1 << 8, 1 << 13, 1 << 14
_SCRATCH = _WRITE_FILE | _READ_FILE | _READ_DIR | _REMOVE_DIR | _REMOVE_FILE | _MAKE_DIR | _MAKE_REG


def abi() -> int:
    """Return the version of Landlock that this kernel offers, or 0 if it has none."""
    if sys.platform != "linux":
        return 0
    try:
        return call("syscall", _CREATE_RULESET, 0, 0, 1)
    except OSError:
        return 0


def ruleset(readable: Iterable[Path], protected: Iterable[Path], scratch: Path) -> int:
    """Build the rules for a worker, and return their descriptor.

    They allow reading `readable`, less any `protected` folder inside it, and reading and writing `scratch`.
    """
    # Each right is a bit. Version 1 knows 13 of them, version 2 adds _REFER, and version 3 _TRUNCATE.
    known_rights = {1: 13, 2: 14}.get(abi(), 15)
    handled = (1 << known_rights) - 1
    attributes = ctypes.create_string_buffer(struct.pack("Q", handled))
    rules = call("syscall", _CREATE_RULESET, ctypes.addressof(attributes), 8, 0)
    hidden = [path.resolve() for path in protected]
    grants = [grant for root in readable for grant in _grants(root.resolve(), hidden)]
    grants += [(scratch, _SCRATCH | _REFER | _TRUNCATE), (Path(os.devnull), _READ_FILE | _WRITE_FILE)]
    for path, access in grants:
        descriptor = os.open(path, os.O_PATH)
        rule = ctypes.create_string_buffer(struct.pack("=Qi", access & handled, descriptor))
        call("syscall", _ADD_RULE, rules, 1, ctypes.addressof(rule), 0)
        os.close(descriptor)
    return rules


def restrict(rules: int) -> None:
    """Hold this process, and all that it starts, to the rules from `ruleset`."""
    call("syscall", _RESTRICT_SELF, rules, 0)


def _grants(path: Path, protected: list[Path]) -> Iterator[tuple[Path, int]]:
    if path in protected or path.is_symlink() or not os.path.exists(path):
        return
    if not path.is_dir():
        yield path, _READ_FILE
    elif not any(hidden.is_relative_to(path) for hidden in protected):
        yield path, _READ_FILE | _READ_DIR
    else:
        # Landlock can't subtract, so grant the siblings one by one. Imports must still list the folder.
        yield path, _READ_DIR
        for child in path.iterdir():
            yield from _grants(child, protected)
