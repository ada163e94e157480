"""The Linux system calls that Python has no function for."""

import ctypes
import functools
import os
import signal
import sys

PR_SET_PDEATHSIG, PR_SET_NAME, PR_GET_NAME, PR_GET_SECCOMP, PR_SET_SECCOMP = 1, 15, 16, 21, 22
PR_SET_NO_NEW_PRIVS = 38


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
