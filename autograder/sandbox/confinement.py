"""What this machine offers to confine an answer, and how a worker enters it."""

import os
import resource
import sys
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from autograder.errors import CourseError
from autograder.running import copy_files
from autograder.sandbox import landlock, libc, libraries, seccomp

LANDLOCK, SECCOMP, RLIMITS, SECOND_USER = "landlock", "seccomp", "rlimits", "second-user"
NOBODY = 65534
_SYSTEM = """
    /lib /lib64 /usr/lib /usr/lib64 /usr/local/lib /usr/share/zoneinfo /etc/ld.so.cache /etc/localtime
    /dev/urandom /proc/cpuinfo /sys/devices/system/cpu /usr/share/fonts /usr/local/share/fonts
""".split()


@dataclass(frozen=True)
class Policy:
    """How workers are confined: the layers, what they may read, and their limits."""

    layers: tuple[str, ...]
    protected: tuple[Path, ...]  # never readable, even inside a library folder
    models: dict[str, Path]
    cpu_seconds: float
    memory_mb: int
    output_mb: int
    file_mb: int
    processes: int
    notebook_seconds: float = 120
    exercise_seconds: dict[str, float] = field(default_factory=dict)  # in place of `cpu_seconds`
    files: dict[str, Path] = field(default_factory=dict)  # copied into a worker's folder, by relative path
    copies: bool = False  # a worker forks a copy of itself for each check

    def seconds_for(self, exercise: str | None) -> float:
        """Return the CPU time that one check of this exercise may take."""
        return self.exercise_seconds.get(exercise or "", self.cpu_seconds)

    @property
    def all_processes(self) -> int:
        """How many processes a worker may consist of."""
        return self.processes + self.copies


def offered() -> tuple[str, ...]:
    """Return the layers of confinement that work on this machine."""
    present = {LANDLOCK: landlock.abi() > 0, SECCOMP: seccomp.available(), RLIMITS: sys.platform == "linux"}
    return tuple(layer for layer, works in present.items() if works)


def required() -> tuple[str, ...]:
    """Return the layers for students' code. Raise `CourseError` if this machine can't confine it."""
    layers = offered()
    needs = {LANDLOCK: "Landlock (Linux 5.13 or newer)", SECCOMP: "seccomp (Linux, with libseccomp2)"}
    if missing := [description for layer, description in needs.items() if layer not in layers]:
        raise CourseError(
            f"This machine can't confine students' code: it lacks {' and '.join(missing)}. Grade on a Linux "
            "machine or in the course's GitHub workflow, or pass --unconfined to let that code read and "
            "change your files. `autograder doctor` shows what is here."
        )
    return layers


def _mapped_bytes() -> int:
    return psutil.Process().memory_info().vms


class Confinement:
    """A policy's rules, compiled once. Every worker that is forked afterwards enters them."""

    def __init__(self, policy: Policy, scratch: Path) -> None:
        self._policy, self._scratch = policy, scratch
        self._rules = self._filter = None
        self._mapped = _mapped_bytes()
        models = [file for folder in policy.models.values() for file in (folder, *folder.rglob("*"))]
        self._needed = [str(path) for path in (*libraries.first_files(), *models)]
        if LANDLOCK in policy.layers:
            folders = libraries.folders()
            # An installed copy of this package holds the labs, with their solutions and suites.
            packages = [Path(__file__).parents[1], *(folder / "autograder" for folder in folders)]
            readable = [*folders, *map(Path, _SYSTEM), Path(sys.base_prefix, "lib"), *models]
            self._rules = landlock.ruleset(readable, [*policy.protected, *packages], scratch)
        if SECCOMP in policy.layers:
            self._filter = seccomp.compile_filter(may_fork=policy.all_processes > 1)

    def furnish(self) -> None:
        """Prepare for the next worker: give it a copy of the lab's files, in the empty working folder."""
        copy_files(self._policy.files, self._scratch)
        self._mapped = _mapped_bytes()  # in the worker, measuring would copy hundreds of pages
        if SECOND_USER in self._policy.layers:
            for path in (self._scratch, *self._scratch.rglob("*")):
                os.chown(path, NOBODY, NOBODY)

    def enter(self, channel: int) -> None:
        """Confine this process for good, and close every descriptor but `channel`."""
        policy = self._policy
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if RLIMITS in policy.layers:
            # The parent's libraries already map gigabytes, so the limit is an allowance on top.
            memory = self._mapped + (policy.memory_mb << 20)
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
            resource.setrlimit(resource.RLIMIT_FSIZE, (policy.file_mb << 20, policy.file_mb << 20))
            resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
        if SECOND_USER in policy.layers:
            os.setgroups([])
            os.setgid(NOBODY)
            os.setuid(NOBODY)
        libc.die_with_parent()  # after the change of user, which would cancel it
        if self._rules is not None or self._filter is not None:
            libc.prctl(libc.PR_SET_NO_NEW_PRIVS, 1)
        if self._rules is not None:
            landlock.restrict(self._rules)
        null = os.open(os.devnull, os.O_RDWR)
        for standard in (0, 1, 2):
            os.dup2(null, standard)
        os.closerange(3, channel)
        os.closerange(channel + 1, 1 << 16)
        if self._filter is not None:
            seccomp.load(self._filter)

    def find_unreadable(self) -> str | None:
        """After `enter`, name a file of a library or a model that should open and does not."""
        for path in self._needed:
            try:
                os.close(os.open(path, os.O_RDONLY))
            except OSError as error:
                return f"{path} ({error.strerror})"
        return None
