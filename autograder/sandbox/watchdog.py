"""Watches a worker from outside for the limits that the kernel can't keep."""

import contextlib
import os
import sys
import time
from pathlib import Path

import psutil

from autograder.errors import GraderError
from autograder.sandbox.confinement import Policy

TICK = 0.05
# A worker that is ready to run but gets less than this share of a processor is on an overloaded machine.
_WALL_FACTOR = 40
_MAX_FILES = 200


class Stopped(Exception):
    """The worker is of no more use. `reason` completes the sentence "Your code ..."."""

    def __init__(self, kind: str, reason: str) -> None:
        super().__init__(reason)
        self.kind, self.reason = kind, reason


class Watchdog:
    """Charges a worker for its CPU time and for sleeping, but not for waiting its turn on a busy machine."""

    def __init__(self, pid: int, scratch: Path, policy: Policy) -> None:
        self._process, self._scratch, self._policy = psutil.Process(pid), scratch, policy
        self.allow(policy.cpu_seconds)

    def allow(self, seconds: float) -> None:
        """Start the clock again."""
        self.allowed, self._asleep = seconds, 0.0
        self.spent = 0.0  # as of the last look
        self._started = self._looked = time.monotonic()
        self._cpu_before: float | None = None  # read at the first look: most checks are over by then

    def waited(self) -> None:
        """Note that a tick went by in the middle of a request."""
        with contextlib.suppress(psutil.Error):  # a thread or process has just ended, so it was at work
            if not any(map(_is_at_work, self._family())):
                self._asleep += TICK

    def has_ended(self) -> bool:
        try:
            return self._process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    def look(self) -> None:
        now = time.monotonic()
        if now - self._looked < TICK:
            return
        self._looked = now
        cpu = self._cpu()
        self._cpu_before = cpu if self._cpu_before is None else self._cpu_before
        self.spent = cpu - self._cpu_before + self._asleep
        if self.spent > self.allowed:
            raise Stopped("timeout", f"was still running after {self.allowed:g} s, and was stopped")
        if self._policy.processes > 1 and self._processes() > self._policy.processes:
            raise Stopped("processes", f"ran more than {self._policy.processes} processes at once")
        if self._scratch_is_full():
            raise Stopped("files", f"wrote more than {self._policy.file_mb} MB, or {_MAX_FILES} files")
        if now - self._started > _WALL_FACTOR * max(self.allowed, 1):
            raise GraderError("An answer got almost no processor time. Grade again on a less busy machine.")

    def _family(self) -> list[psutil.Process]:
        children = self._process.children(recursive=True) if self._policy.processes > 1 else []
        return [self._process, *children]

    def _cpu(self) -> float:
        seconds = 0.0
        with contextlib.suppress(psutil.Error):  # if the worker has died, the next read from it shows that
            for process in self._family():
                times = process.cpu_times()
                seconds += times.user + times.system + times.children_user + times.children_system
        return seconds

    def _processes(self) -> int:
        count = 0
        for pid in psutil.pids():
            with contextlib.suppress(OSError):
                count += os.getsid(pid) == self._process.pid
        return count

    def _scratch_is_full(self) -> bool:
        size = entries = 0
        for folder, folders, files in os.walk(self._scratch):
            entries += len(folders) + len(files)
            if entries > _MAX_FILES:
                return True
            for name in files:
                with contextlib.suppress(OSError):
                    size += os.lstat(os.path.join(folder, name)).st_size
        return size > self._policy.file_mb << 20


def _is_at_work(process: psutil.Process) -> bool:
    """Say whether any thread is running, or waiting for a processor or a disk."""
    # Linux gives a process the status of its first thread, and lets each thread be read as a process.
    threads = (
        [psutil.Process(thread.id) for thread in process.threads()] if sys.platform == "linux" else [process]
    )
    return any(thread.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP) for thread in threads)
