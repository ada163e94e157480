"""Runs notebooks in confined workers and says how each step ended, where no suite is involved."""

import socket
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Self

from autograder.errors import GraderError
from autograder.grading.failure import CheckFailed
from autograder.grading.loaded_notebook import LoadedNotebook, StepOutcome
from autograder.program import Program
from autograder.sandbox.client import ProcessLost, WarmParent
from autograder.sandbox.parent import Setup


class CellRunner:
    """Runs `jobs` programs at once. It starts a warm parent when needed, so use it in a `with`."""

    def __init__(self, setup: Setup, jobs: int = 1) -> None:
        self._setup, self._threads = setup, ThreadPoolExecutor(jobs)
        self._lock = threading.Lock()
        self._parent = WarmParent(setup)
        self._spawners: dict[int, socket.socket] = {}  # one for each thread
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def submit(self, program: Program) -> Future[list[StepOutcome]]:
        """Run the program in a worker of its own. The result has an outcome for each step."""
        return self._threads.submit(self._run, program)

    def close(self) -> None:
        """Stop every run that is under way, and end the workers and the warm parent."""
        with self._lock:
            self._closed = True
            for spawner in self._spawners.values():
                with suppress(OSError):
                    spawner.shutdown(socket.SHUT_RDWR)  # the spawner then ends its worker
        self._threads.shutdown(cancel_futures=True)
        for spawner in self._spawners.values():
            spawner.close()
        self._parent.close()

    def _run(self, program: Program) -> list[StepOutcome]:
        with suppress(ProcessLost):  # as when memory was short for a moment
            return self._run_once(program)
        return self._run_once(program)

    def _run_once(self, program: Program) -> list[StepOutcome]:
        try:
            with closing(LoadedNotebook(self._spawner(), self._setup.policy, program)) as notebook:
                return notebook.run()
        except CheckFailed as error:
            return [
                StepOutcome(step.cell, step.line, str(error), stopped="not run") for step in program.steps
            ]
        except GraderError as error:
            with self._lock:
                if spawner := self._spawners.pop(threading.get_ident(), None):
                    spawner.close()
                cause = self._parent.last_error()
            raise type(error)(f"{error} {cause}".strip()) from error

    def _spawner(self) -> socket.socket:
        with self._lock:
            if self._closed:
                raise GraderError("Grading was interrupted.")
            if threading.get_ident() not in self._spawners:
                self._spawners[threading.get_ident()] = self._parent.new_spawner()
            return self._spawners[threading.get_ident()]
