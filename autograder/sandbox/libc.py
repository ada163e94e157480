"""The Linux system calls that Python has no function for."""

import contextlib
import ctypes
import functools
import os
import signal
import sys
from pathlib import Path

PR_SET_PDEATHSIG, PR_SET_NAME, PR_GET_NAME, PR_GET_SECCOMP, PR_SET_SECCOMP = 1, 15, 16, 21, 22
PR_SET_NO_NEW_PRIVS = 38
_MADV_COLLAPSE = 25


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def call(function: str, *args: int) -> int:
    """Call a function of the C library with integer arguments. Raise `OSError` if it fails."""
    result: int = getattr(_library(), function)(*map(ctypes.c_long, args))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def prctl(option: int, first: int = 0, second: int = 0) -> int:
    """Read or set one of this process's options, as prctl(2) does."""
    return call("prctl", option, first, second, 0, 0)


def die_with_parent() -> None:
    """Have the kernel kill this process when its parent ends. Does nothing outside Linux."""
    if sys.platform == "linux":
        prctl(PR_SET_PDEATHSIG, signal.SIGKILL)


def move_to_huge_pages() -> None:
    """Ask Linux to hold this process's private memory in huge pages, so that a fork copies fewer tables."""
    for mapping in Path("/proc/self/maps").read_text().splitlines():
        addresses, permissions, _, _, inode = mapping.split()[:5]
        if permissions == "rw-p" and inode == "0":
            start, end = (int(address, 16) for address in addresses.split("-"))
            with contextlib.suppress(OSError):  # only advice, which needs Linux 6.1 and free huge pages
                call("madvise", start, end - start, _MADV_COLLAPSE)
