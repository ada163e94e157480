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
        # The lab's own files are there already, and don't count.
        size, entries = self._measure_scratch(sys.maxsize) if policy.files else (0, 0)
        self._max_size, self._max_entries = size + (policy.file_mb << 20), entries + _MAX_FILES
        self.allow(policy.cpu_seconds)

    def allow(self, seconds: float) -> None:
        """Start the clock again, with `seconds` to spend."""
        self.allowed, self._asleep = seconds, 0.0
        self.spent = 0.0  # as of the last look
        self._started = self._looked = time.monotonic()
        self._cpu_before: float | None = None  # read at the first look: most checks are over by then

    def waited(self) -> None:
        """Note that a tick passed without a reply. It counts as sleep unless the worker is at work."""
        with contextlib.suppress(psutil.Error):  # a thread or process has just ended, so it was at work
            if not any(map(_is_at_work, self._family())):
                self._asleep += TICK

    def has_ended(self) -> bool:
        """Tell whether the worker's first process has exited."""
        try:
            return self._process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    def look(self) -> None:
        """Raise `Stopped` if the worker is over a limit. Measures at most once a tick."""
        now = time.monotonic()
        if now - self._looked < TICK:
            return
        self._looked = now
        family = self._family()
        cpu = _cpu(family)
        self._cpu_before = cpu if self._cpu_before is None else self._cpu_before
        self.spent = cpu - self._cpu_before + self._asleep
        if self.spent > self.allowed:
            raise Stopped("timeout", f"was still running after {self.allowed:g} s, and was stopped")
        if len(family) > self._policy.all_processes:
            raise Stopped("processes", f"ran more than {self._policy.processes} processes at once")
        size, entries = self._measure_scratch(self._max_entries)
        if size > self._max_size or entries > self._max_entries:
            raise Stopped("files", f"wrote more than {self._policy.file_mb} MB, or {_MAX_FILES} files")
        if now - self._started > _WALL_FACTOR * max(self.allowed, 1):
            raise GraderError("An answer got almost no processor time. Grade again on a less busy machine.")

    def own_cpu(self) -> float:
        """Return the CPU time that the worker's first process has used."""
        try:
            times = self._process.cpu_times()
        except psutil.Error:
            return 0
        return times.user + times.system

    def end_other_processes(self) -> None:
        """Kill every process that the worker has started."""
        for process in self._family()[1:]:
            with contextlib.suppress(psutil.Error):
                process.kill()

    def _family(self) -> list[psutil.Process]:
        """Return the worker, and then the other processes of its session, which none can leave."""
        family = [self._process]
        if self._policy.all_processes == 1:
            return family
        for pid in psutil.pids():
            with contextlib.suppress(OSError, psutil.Error):
                if pid != self._process.pid and os.getsid(pid) == self._process.pid:
                    family.append(psutil.Process(pid))
        return family

    def _measure_scratch(self, most_entries: int) -> tuple[int, int]:
        """Return the bytes and entries in the working folder. Counting stops past `most_entries`."""
        size = entries = 0
        for folder, folders, files in os.walk(self._scratch):
            entries += len(folders) + len(files)
            if entries > most_entries:
                break
            for name in files:
                with contextlib.suppress(OSError):
                    size += os.lstat(os.path.join(folder, name)).st_size
        return size, entries


def _cpu(family: list[psutil.Process]) -> float:
    seconds = 0.0
    for process in family:
        with contextlib.suppress(psutil.Error):  # if the worker has died, the next read from it shows that
            times = process.cpu_times()
            seconds += times.user + times.system + times.children_user + times.children_system
    return seconds


def _is_at_work(process: psutil.Process) -> bool:
    """Say whether any thread is running, or waiting for a processor or a disk."""
    threads = [process]
    if sys.platform == "linux":
        # Linux gives a process the status of its first thread, and lets each thread be read as a process.
        threads = [psutil.Process(thread.id) for thread in process.threads()]
    return any(thread.status() in (psutil.STATUS_RUNNING, psutil.STATUS_DISK_SLEEP) for thread in threads)
