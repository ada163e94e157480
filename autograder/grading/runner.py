"""Runs suites on programs, in one suite process for each job. Starts none until the cache misses."""

import os
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path

from autograder.errors import GraderError
from autograder.grading.cache import Cache
from autograder.grading.outcome import CheckOutcome, Selection, SuiteOutcome
from autograder.grading.same_code import code_digest
from autograder.program import Program
from autograder.sandbox.client import ProcessLost, WarmParent
from autograder.sandbox.parent import Setup

# Seconds to wait before each further try of a run that lost a process, as one does when memory is short.
_PAUSES = (0.1, 1)


class _SuiteProcess:
    def __init__(self, parent: WarmParent, suites: Path, setup: Setup) -> None:
        ours, theirs = socket.socketpair()
        self._jobs = Connection(ours.detach())
        variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        variables |= {
            "PYTHONHASHSEED": "0",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "OPENBLAS_NUM_THREADS": "1",
        }
        with theirs, parent.new_spawner() as spawner:
            descriptors = [theirs.fileno(), spawner.fileno()]
            command = [sys.executable, "-P", "-m", "autograder.grading.suite_process"]
            self._process = subprocess.Popen(
                [*command, *map(str, descriptors), str(suites)],
                pass_fds=descriptors,
                env=variables,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                start_new_session=True,  # Ctrl-C is the grader's to handle
            )
        self._jobs.send(setup.policy)

    def run(self, programs: Sequence[Program], seed: int, selection: Selection) -> list[SuiteOutcome]:
        try:
            self._jobs.send((programs, seed, selection))
            reply: list[SuiteOutcome] | GraderError = self._jobs.recv()
        except (EOFError, OSError) as error:
            raise ProcessLost("The process that runs the suites has stopped.") from error
        if isinstance(reply, GraderError):
            raise reply
        return reply

    def kill(self) -> None:
        """Kill the process. Its spawner sees the connection close, and ends the worker."""
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._jobs.close()


class Runner:
    """Runs suites, up to `jobs` at a time. Threads may share it. Call `close` at the end."""

    def __init__(self, suites: Path, setup: Setup, jobs: int, cache: Cache | None) -> None:
        self.ran: Counter[str] = Counter()  # runs that were not in the cache, by exercise
        self._suites, self._setup, self._cache = suites, setup, cache
        self._threads = ThreadPoolExecutor(jobs)
        self._lock = threading.Lock()
        self._parent = WarmParent(setup)
        self._processes: dict[int, _SuiteProcess] = {}  # one for each thread
        self._closed = False
        self._passes: dict[tuple[bytes, int], SuiteOutcome] = {}  # by `code_digest` and seed
        self._distinct_passes: dict[SuiteOutcome, SuiteOutcome] = {}  # so that equal ones are held once

    def submit(self, program: Program, seed: int) -> Future[SuiteOutcome]:
        """Run the program's suite, in a worker of its own."""
        if stored := self._stored(program, seed, Selection()) or self._shared_pass(program, seed):
            done: Future[SuiteOutcome] = Future()
            done.set_result(stored)
            return done
        return self._threads.submit(self._run_suite, program, seed, Selection())

    def run_until_failure(self, program: Program, seed: int, first: Sequence[str]) -> SuiteOutcome:
        """Run the checks in `first` and then the others, in a worker of its own, and stop at a failure."""
        if (whole := self._stored(program, seed, Selection())) and whole.passed:
            return whole
        selection = Selection(first=tuple(first))
        stored = self._stored(program, seed, selection) or self._shared_pass(program, seed)
        return stored or self._threads.submit(self._run_suite, program, seed, selection).result()

    def submit_all(self, programs: Sequence[Program], seed: int) -> list[Future[SuiteOutcome]]:
        """Run the suites of programs from one notebook, in the way that suits its lab."""
        if not any(program.runs for program in programs):
            return [self.submit(program, seed) for program in programs]
        futures: list[Future[SuiteOutcome]] = [Future() for _ in programs]
        for future, outcome in zip(futures, self.run_together(programs, seed), strict=True):
            future.set_result(outcome)
        return futures

    def run_together(self, programs: Sequence[Program], seed: int) -> list[SuiteOutcome]:
        """Run the suites of programs from one notebook that runs. They share a worker, and its one run."""
        keys = {program: self._cache.key(program, seed) if self._cache else "" for program in programs}
        stored = {program: self._cache and self._cache.get(key) for program, key in keys.items()}
        outcomes = {program: SuiteOutcome.from_json(text) for program, text in stored.items() if text}
        missing = [program for program in keys if program not in outcomes]
        missing.sort(key=lambda program: len(program.steps))  # so that each continues the one before it
        ran = self._threads.submit(self._run, missing, seed, Selection()).result() if missing else []
        for program, outcome in zip(missing, ran, strict=True):
            outcomes[program] = outcome
            with self._lock:
                self.ran[program.exercise] += 1
            if self._cache:
                self._cache.put(keys[program], outcome.to_json())
        return [outcomes[program] for program in programs]

    def run_check(self, programs: Sequence[Program], seed: int, check: str) -> list[CheckOutcome]:
        """Run one check on each program. They share a worker, so they must be the course's own code."""
        if not programs:
            return []
        outcomes = self._threads.submit(self._run, programs, seed, Selection(only=check)).result()
        return [outcome.checks[0] for outcome in outcomes]

    def close(self) -> None:
        """Stop every run that is under way, end all processes, and close the cache."""
        with self._lock:
            self._closed = True
            for process in self._processes.values():
                process.kill()
        self._threads.shutdown(cancel_futures=True)
        for process in self._processes.values():
            process.close()
        self._parent.close()
        if self._cache:
            self._cache.close()

    def _stored(self, program: Program, seed: int, selection: Selection) -> SuiteOutcome | None:
        text = self._cache and self._cache.get(self._cache.key(program, seed, selection))
        return SuiteOutcome.from_json(text) if text else None

    def _shared_pass(self, program: Program, seed: int) -> SuiteOutcome | None:
        """Return the outcome of a program that passed earlier and compiles to the same code, if any did."""
        digest = code_digest(program)
        outcome = self._passes.get((digest, seed)) if digest else None
        if outcome and self._cache:
            self._cache.put(self._cache.key(program, seed, Selection()), outcome.to_json())
        return outcome

    def _run_suite(self, program: Program, seed: int, selection: Selection) -> SuiteOutcome:
        if shared := self._shared_pass(program, seed):  # it may have come while this run was waiting
            return shared
        (outcome,) = self._run([program], seed, selection)
        with self._lock:
            self.ran[program.exercise] += 1
            if outcome.passed and (digest := code_digest(program)):
                self._passes[digest, seed] = self._distinct_passes.setdefault(outcome, outcome)
        if self._cache:
            # A run that passes has run every check, in whatever order.
            key = self._cache.key(program, seed, Selection() if outcome.passed else selection)
            self._cache.put(key, outcome.to_json())
        return outcome

    def _run(self, programs: Sequence[Program], seed: int, selection: Selection) -> list[SuiteOutcome]:
        for pause in _PAUSES:
            try:
                return self._run_once(programs, seed, selection)
            except ProcessLost:
                if self._closed or self._parent.failed:
                    raise
                time.sleep(pause)
        return self._run_once(programs, seed, selection)

    def _run_once(self, programs: Sequence[Program], seed: int, selection: Selection) -> list[SuiteOutcome]:
        process = self._process()
        try:
            return process.run(programs, seed, selection)
        except GraderError as error:
            # Whatever went wrong, the next run starts in a new process.
            with self._lock:
                if not self._closed:
                    self._processes.pop(threading.get_ident()).close()
                cause = self._parent.last_error()
            raise type(error)(f"{error} {cause}".strip()) from error

    def _process(self) -> _SuiteProcess:
        with self._lock:
            if self._closed:
                raise GraderError("Grading was interrupted.")
            if threading.get_ident() not in self._processes:
                self._processes[threading.get_ident()] = _SuiteProcess(
                    self._parent, self._suites, self._setup
                )
            return self._processes[threading.get_ident()]
