"""Starts a warm parent and its workers, and talks to them from the trusted side."""

import contextlib
import json
import os
import signal
import site
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil

from autograder.errors import GraderError
from autograder.sandbox import libraries, parent, wire
from autograder.sandbox.confinement import Policy
from autograder.sandbox.watchdog import TICK, Stopped, Watchdog

_REQUEST_LIMIT = 1 << 30
_COPY_SECONDS = 5  # to start or end a copy, which takes milliseconds
# What a process brings on itself: by a crash, a timer, a pipe or a file. Any other signal was sent to it.
_OWN_SIGNALS = {
    signal.Signals[f"SIG{name}"]
    for name in "SEGV BUS FPE ILL ABRT TRAP SYS ALRM VTALRM PROF PIPE XFSZ".split()
}


class ProcessLost(GraderError):
    """One of the grader's processes ended, and no answer is known to be the cause. Worth another try."""


def environment() -> dict[str, str]:
    """Return all the variables that a worker sees. The warm parent starts with only these, too."""
    variables = {
        "PATH": os.defpath,
        "LC_ALL": "C.UTF-8",
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "PYTHONUSERBASE": site.getuserbase(),
        "TMPDIR": tempfile.gettempdir(),
        "USER": "student",
        "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",  # huge pages leave a fork fewer page tables to copy
        "CUDA_VISIBLE_DEVICES": "",
        "TOKENIZERS_PARALLELISM": "false",
    }
    switches = ["HF_HUB_OFFLINE", "TQDM_DISABLE", "TORCH_COMPILE_DISABLE", "MALLOC_ARENA_MAX"]
    # One thread each: a forked child hangs if its parent ever ran an operation on two.
    switches += [f"{library}_NUM_THREADS" for library in ("OMP", "MKL", "OPENBLAS")]
    # These say where the libraries are, and which of their routines are safe on this processor.
    inherited = ("LD_LIBRARY_PATH", "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    variables |= {name: os.environ[name] for name in inherited if name in os.environ}
    return variables | libraries.VARIABLES | dict.fromkeys(switches, "1")


class WarmParent:
    """The warm parent's process, which `parent.py` describes.

    It starts when the first spawner is asked for, and again if a signal has ended it.
    """

    def __init__(self, setup: parent.Setup) -> None:
        self._setup = setup
        self._process: subprocess.Popen[bytes] | None = None

    def new_spawner(self) -> socket.socket:
        """Ask for a new spawner, and return a socket to it. Does not wait for the parent to be warm."""
        if self._status() < 0:
            self.close()
        if self._process is None:
            self._start()
        ours, theirs = socket.socketpair()
        with theirs:
            try:
                socket.send_fds(self._control, [b"+"], [theirs.fileno()])
            except OSError as error:
                ours.close()
                raise ProcessLost(f"The warm parent has stopped. {self.last_error()}") from error
        return ours

    @property
    def failed(self) -> bool:
        """Whether an error ended it, as one in the lab's given code or props does."""
        return self._status() > 0

    def last_error(self) -> str:
        """Return the last line of the last traceback that the parent or a spawner printed, if any."""
        log = os.pread(self._log.fileno(), 1 << 20, 0).decode(errors="replace") if self._process else ""
        return log.strip().splitlines()[-1] if "Traceback" in log else ""

    def close(self) -> None:
        """End the parent, and wait for it. Close the socket of every spawner first."""
        if self._process:
            self._control.close()
            self._process.wait()
            self._process = None
            self._log.close()

    def _status(self) -> int:
        """Return the exit status, which is negative after a signal, or 0 unless the process has ended."""
        return (self._process and self._process.poll()) or 0

    def _start(self) -> None:
        self._control, theirs = socket.socketpair()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed in `close`)
        with theirs:
            self._process = subprocess.Popen(
                [*parent.command("serve"), str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                env=environment(),
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                start_new_session=True,  # it must outlive a killed grader, to clean up
            )
        with Connection(os.dup(self._control.fileno())) as connection:
            connection.send(self._setup)


def can_fork() -> bool:
    """Tell whether workers can be forked here. If not, each is a fresh process."""
    # macOS's system libraries are not safe to use after a fork.
    return sys.platform == "linux"


def prove_workers_start(policy: Policy) -> None:
    """Start one worker, which proves that it can read the libraries. Raises `GraderError` if it can't."""
    with (
        contextlib.closing(WarmParent(parent.Setup(policy, given=(), props="", fork=can_fork()))) as warm,
        warm.new_spawner() as spawner,
    ):
        try:
            Worker(spawner, policy, ()).close()
        except ProcessLost as error:
            raise GraderError(f"{error} {warm.last_error()}".strip()) from error


class Worker:
    """One worker. After `Stopped`, only `close` is of any use."""

    def __init__(self, spawner: socket.socket, policy: Policy, packages: Iterable[str]) -> None:
        self._spawner, self._limit = spawner, policy.output_mb << 20
        self._packages = libraries.ON_DEMAND.keys() & packages
        self._status: int | None = None
        self._channel, theirs = socket.socketpair()
        with theirs:
            request = json.dumps(sorted(self._packages)).encode()
            pid, scratch = self._ask_spawner(request, [theirs.fileno()])
        if (greeting := self._channel.recv(4096)) != parent.READY:
            self.close()
            if not greeting:
                raise ProcessLost("A worker could not be started.")
            raise GraderError(
                f"Confined answers can't read {os.fsdecode(greeting)}, so right ones would fail. "
                "Keep Python, its packages and the models on a Linux file system, readable by every user. "
                "Under WSL 2, move them off the Windows drive."
            )
        self._channel.settimeout(TICK)
        try:
            self.watchdog = Watchdog(pid, Path(scratch), policy)
        except psutil.NoSuchProcess as error:
            self.close()
            raise ProcessLost("A worker ended as soon as it had started.") from error

    def has(self, packages: Iterable[str]) -> bool:
        """Tell whether the worker was forked with all the slow imports among `packages` already made."""
        return libraries.ON_DEMAND.keys() & packages <= self._packages

    def request(self, operation: str, **fields: object) -> tuple[str, Any]:
        """Send a request, and return the reply's kind and content. The content is untrusted plain data."""
        return read_reply(self.exchange(write_request(operation, fields)))

    def exchange(self, message: bytes) -> bytes:
        """Send a message from `write_request`, and return the reply's bytes, for `read_reply`."""
        try:
            self._send(message)
            (size,) = wire.LENGTH.unpack(self._receive(wire.LENGTH.size))
            if size > self._limit:
                raise _interference()
            return self._receive(size)
        except ConnectionError as error:
            raise self._explain_end() from error

    def start_copy(self) -> None:
        """Fork the worker. The copy answers every request until `end_copy`."""
        self.watchdog.allow(_COPY_SECONDS)
        kind, _ = self.request("copy")
        if kind != "value":
            raise Stopped("garbled", "left the Python process in a state that can't be copied")

    def end_copy(self) -> bool:
        """Kill the copy, and tell whether the worker and its files are as they were before it."""
        self.watchdog.allow(_COPY_SECONDS)
        self.watchdog.end_other_processes()
        try:
            match _decode(self.exchange(b"")):
                case "ended", (_, True):
                    return True
        except (Stopped, ProcessLost):
            pass  # the caller starts another worker
        return False

    def close(self) -> int:
        """Kill the worker with all that it started, and remove its files. Returns its exit status."""
        if self._status is None:
            self._status = self._ask_spawner(b"-", [])
            self._channel.close()
        return self._status

    def _explain_end(self) -> Stopped | ProcessLost:
        """Work out why the worker hung up."""
        # It must end by itself, within its time: the signal that `close` sends would hide the cause.
        while not self.watchdog.has_ended():
            self.watchdog.look()
            time.sleep(TICK)
            self.watchdog.waited()
        return _explain_status(self.close())

    def _ask_spawner(self, request: bytes, descriptors: list[int]) -> Any:
        try:
            if descriptors:
                socket.send_fds(self._spawner, [request], descriptors)
            else:
                self._spawner.sendall(request)
            with self._spawner.makefile("rb") as replies:
                return json.loads(replies.readline())
        except (OSError, ValueError) as error:
            self._channel.close()
            raise ProcessLost("The warm parent has stopped.") from error

    def _send(self, message: bytes) -> None:
        rest = memoryview(message)
        while rest:
            self.watchdog.look()
            try:
                rest = rest[self._channel.send(rest) :]
            except TimeoutError:
                continue

    def _receive(self, size: int) -> bytes:
        received = bytearray()
        while len(received) < size:
            self.watchdog.look()
            try:
                chunk = self._channel.recv(min(size - len(received), 1 << 20))
            except TimeoutError:
                self.watchdog.waited()
                continue
            if not chunk:
                raise ConnectionResetError
            received += chunk
        return bytes(received)


def write_request(operation: str, fields: dict[str, object]) -> bytes:
    """Return the message that asks a worker for an operation."""
    message = wire.encode((operation, fields), _REQUEST_LIMIT)
    return wire.LENGTH.pack(len(message)) + message


def read_reply(reply: bytes) -> tuple[str, Any]:
    """Return a reply's kind and content. Raise `Stopped` if it is malformed, or says that a copy ended."""
    match _decode(reply):
        case "ended", (int(status), _) if status > -signal.NSIG:
            raise _explain_status(status)
        case decoded:
            return decoded


def _decode(reply: bytes) -> tuple[str, Any]:
    with contextlib.suppress(wire.WireError):
        match wire.decode(reply):
            case (str(kind), content):
                return kind, content
    raise _interference()


def _interference() -> Stopped:
    return Stopped("garbled", "interfered with the grader's connection to it")


def _explain_status(status: int) -> Stopped | ProcessLost:
    """Say what it means that a worker, or its copy, ended with this exit status."""
    if status >= 0:
        return Stopped("died", f"ended the Python process, with exit code {status}")
    if -status in _OWN_SIGNALS:
        return Stopped("died", f"crashed the Python process ({signal.strsignal(-status)})")
    return ProcessLost(
        f"The process that ran an answer was ended by a signal ({signal.strsignal(-status)}), as when "
        "the machine runs out of memory. Grade again, with fewer --jobs."
    )
