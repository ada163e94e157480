"""The warm parent: imports a lab's libraries once, so that a worker costs only a fork.

It forks a spawner for each suite process, and a spawner forks that process's workers, one at a time. None
of them ever holds a suite, a solution or an answer: answers go straight to the worker. When the grader's end
of a socket closes, however the grader died, each kills its worker and removes its files.
"""

import contextlib
import gc
import importlib
import json
import os
import pickle
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

from autograder.program import run_given
from autograder.running import copy_files, import_from_working_folder
from autograder.sandbox import copies, libc, libraries, worker
from autograder.sandbox.confinement import Confinement, Policy

READY = b"\0"  # a worker's first byte. A fault before it is the grader's, and after it the answer's


@dataclass(frozen=True)
class Setup:
    """What a warm parent prepares before it forks any worker."""

    policy: Policy
    given: tuple[str, ...]
    props: str  # source of the objects that suites hand to answers
    fork: bool  # where false, every worker is a fresh process
    imports: tuple[str, ...] = ()  # statements to run beforehand, so that a notebook's own take no time


@dataclass(frozen=True)
class _Warm:
    given: dict[str, Any]
    props: dict[str, Any]


def _warm(setup: Setup) -> _Warm:
    libraries.adapt_thread_pools()
    for statement in setup.imports:
        with contextlib.suppress(Exception):  # the notebook's own import will say what is wrong
            exec(statement, {})
    given = _run_given_beside_files(setup)
    props: dict[str, Any] = {"__name__": "props"}
    exec(compile(setup.props, "<props>", "exec"), props)
    if "warm" in props:
        props["warm"](setup.policy.models)
    if "precompute" in props and setup.fork:  # it pays only where many workers share its results
        props["precompute"](setup.policy.models)
    worker.rehearse()
    return _Warm(given, props)


def _run_given_beside_files(setup: Setup) -> dict[str, Any]:
    if not (setup.given and setup.policy.files):
        return run_given(setup.given)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        copy_files(setup.policy.files, Path(folder))
        import_from_working_folder()
        return run_given(setup.given)


def _work(channel: int, scratch: Path, setup: Setup, warm: _Warm, confinement: Confinement) -> None:
    os.chdir(scratch)
    os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.tempdir = str(scratch)
    if setup.policy.files:
        import_from_working_folder()
    if setup.policy.copies and setup.policy.processes == 1:
        copies.refuse_other_forks()
    confinement.enter(channel)
    gc.enable()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # or it would pass for an error that the answer raised
    connection = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, 0, channel)
    if unreadable := confinement.find_unreadable():
        connection.sendall(os.fsencode(unreadable))
        return
    connection.sendall(READY)
    worker.serve(connection, warm.given, warm.props, setup.policy.output_mb << 20)


def _fork(job: Callable[[], object]) -> int:
    if pid := os.fork():
        return pid
    _run_and_exit(job)


def _run_and_exit(job: Callable[[], object]) -> NoReturn:
    try:
        job()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


class _Spawner:
    """Forks the workers of one suite process, one at a time.

    A request brings the worker's end of its channel, and names the slow packages that the answer imports.
    The reply is a line with the worker's pid. One more byte ends the worker, and a line gives its status.
    """

    def __init__(self, scratch: Path, setup: Setup, warm: _Warm | None) -> None:
        self._scratch, self._setup, self._warm = scratch, setup, warm
        self._confinement = Confinement(setup.policy, scratch)
        self._twin: tuple[int, socket.socket] | None = None  # its pid, and a socket to it

    def serve(self, requests: socket.socket, is_twin: bool = False) -> None:
        """Answer requests until the other side hangs up.

        Each import makes every later fork slower. So a twin of this process serves the answers that need one.
        """
        with contextlib.suppress(ConnectionError):
            while True:
                request, channels, _, _ = socket.recv_fds(requests, 4096, 1)
                if not request:
                    break
                missing = libraries.not_yet_imported(json.loads(request)) if self._warm else []
                if missing and not is_twin:
                    self._pass_to_twin(requests, request, channels[0])
                else:
                    _import_quietly(missing)
                    self._run_worker(requests, channels[0])
        if self._twin:
            pid, connection = self._twin
            connection.close()
            os.waitpid(pid, 0)

    def _run_worker(self, requests: socket.socket, channel: int) -> None:
        gc.freeze()  # a collection in the worker would otherwise copy every page
        self._confinement.furnish()
        pid = _fork(lambda: self._become_worker(channel))
        os.close(channel)
        try:
            requests.sendall(json.dumps([pid, str(self._scratch)]).encode() + b"\n")
            requests.recv(1)
        finally:
            status = _end(pid)
            _empty(self._scratch)
        requests.sendall(f"{status}\n".encode())

    def _become_worker(self, channel: int) -> None:
        os.setsid()
        if self._warm:
            return _work(channel, self._scratch, self._setup, self._warm, self._confinement)
        settings = self._scratch / ".setup"
        settings.write_bytes(pickle.dumps(self._setup))
        os.set_inheritable(channel, True)
        os.execv(sys.executable, [*command("fresh_worker"), str(channel), str(settings)])

    def _pass_to_twin(self, requests: socket.socket, request: bytes, channel: int) -> None:
        self._twin = self._twin or self._start_twin(requests, channel)
        _, twin = self._twin
        socket.send_fds(twin, [request], [channel])
        os.close(channel)
        _pass_line(twin, requests)
        requests.recv(1)
        twin.sendall(b"-")
        _pass_line(twin, requests)

    def _start_twin(self, requests: socket.socket, channel: int) -> tuple[int, socket.socket]:
        ours, theirs = socket.socketpair()

        def job() -> None:
            # While the twin held these open, nobody would see that their real owners had ended.
            requests.close()
            ours.close()
            os.close(channel)
            self.serve(theirs, is_twin=True)

        with theirs:
            return _fork(job), ours


def _pass_line(source: socket.socket, destination: socket.socket) -> None:
    with source.makefile("rb") as lines:
        line = lines.readline()
    if not line:
        raise ConnectionResetError
    destination.sendall(line)


def _import_quietly(modules: list[str]) -> None:
    # Where one is not installed, the answer's own import says so.
    for module in modules:
        with contextlib.suppress(ImportError):
            importlib.import_module(module)


def _end(pid: int) -> int:
    for kill in (os.kill, os.killpg):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def _empty(folder: Path) -> None:
    # shutil.rmtree gives up on a tree that is very deep, or that was made without permissions.
    if os.listdir(folder):
        subprocess.run(["chmod", "-R", "u+rwX", folder], check=False)
        subprocess.run(["find", folder, "-mindepth", "1", "-delete"], check=True)


def command(entry: str) -> list[str]:
    """Return the command line of a new Python process that calls the function `entry` of this module."""
    return [sys.executable, "-P", "-c", f"from {__name__} import {entry}; {entry}()"]


def fresh_worker() -> None:
    """Run as a worker that makes its own imports, on a system where forking is not safe."""
    channel, settings = int(sys.argv[1]), Path(sys.argv[2])
    setup = pickle.loads(settings.read_bytes())
    settings.unlink()
    scratch = settings.parent
    _run_and_exit(lambda: _work(channel, scratch, setup, _warm(setup), Confinement(setup.policy, scratch)))


def serve() -> None:
    """Run as the warm parent: prepare the lab, then fork a spawner for each request of the grader."""
    control = socket.socket(fileno=int(sys.argv[1]))
    with Connection(os.dup(control.fileno())) as connection:
        setup: Setup = connection.recv()
    with tempfile.TemporaryDirectory(prefix="autograder-") as name:
        root = Path(name)
        root.chmod(0o711)
        os.environ["HOME"] = os.environ["TMPDIR"] = tempfile.tempdir = name
        gc.disable()  # collecting during imports takes a tenth of their time and frees nothing
        warm = _warm(setup) if setup.fork else None
        if warm:
            libc.move_to_huge_pages()
        spawners = []
        with contextlib.suppress(ConnectionError):
            while descriptors := socket.recv_fds(control, 1, 1)[1]:
                requests, scratch = socket.socket(fileno=descriptors[0]), Path(tempfile.mkdtemp())

                def job(requests: socket.socket = requests, scratch: Path = scratch) -> None:
                    control.close()
                    _Spawner(scratch, setup, warm).serve(requests)

                spawners.append(_fork(job))
                requests.close()
        for pid in spawners:
            os.waitpid(pid, 0)
    os._exit(0)  # unloading torch takes half a second
