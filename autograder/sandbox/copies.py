"""A worker that has run a notebook forks a copy of itself for each check, so that none disturbs the next."""

import errno
import os
import shutil
from typing import NoReturn

from autograder.sandbox import libc

_fork = os.fork


class CopyEnded(BaseException):
    """Raised in the worker when its copy has ended."""

    def __init__(self, status: int, is_intact: bool) -> None:
        self.status = status
        self.is_intact = is_intact  # whether the working folder is as it was before the copy


def continue_in_copy() -> None:
    """Return in a copy of this process. The process itself waits for that, and then raises `CopyEnded`."""
    folder = os.environ["HOME"]
    before = _listing(folder)
    pid = _fork()
    if not pid:
        libc.die_with_parent()
        return
    status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    for path in sorted(_listing(folder).keys() - before.keys()):
        if os.path.isdir(path):
            shutil.rmtree(path, ignore_errors=True)
        elif os.path.exists(path):
            os.unlink(path)
    raise CopyEnded(status, _listing(folder) == before)


def refuse_other_forks() -> None:
    """Make `os.fork` fail as it does where the kernel forbids it. The watchdog counts any other process."""

    def refuse() -> NoReturn:
        raise PermissionError(errno.EPERM, os.strerror(errno.EPERM))

    os.fork = refuse


def _listing(folder: str) -> dict[str, tuple[int, ...]]:
    """Return each folder and file under `folder`, the files with what shows that they were written."""
    found: dict[str, tuple[int, ...]] = {}
    for parent, _, files in os.walk(folder):
        found[parent] = ()
        for path in (os.path.join(parent, name) for name in files):
            details = os.lstat(path)
            found[path] = (details.st_ino, details.st_size, details.st_mtime_ns)
    return found
