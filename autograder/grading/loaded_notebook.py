"""A notebook that a worker runs from the top, and the copy of its state that each check gets."""

import socket
from dataclasses import dataclass
from typing import Any

from autograder.grading.failure import AnswerRaised, Call, CheckFailed
from autograder.grading.loaded import IMPORT_SECONDS, LoadedProgram, packages_of
from autograder.grading.loops import LoopDetector
from autograder.program import Program, Step
from autograder.sandbox.client import Worker
from autograder.sandbox.confinement import Policy
from autograder.sandbox.watchdog import Stopped

# Each stopped step means running the notebook again without it. After this many, the rest is not run.
_MAX_STOPS = 10
_MAX_REMARKS = 3


@dataclass(frozen=True)
class StepOutcome:
    """How a statement, or a whole cell, ended. The student's code may have chosen any of the texts."""

    cell: int
    line: int
    problem: str | None = None  # a sentence for the student; None if the step ran to its end
    raised: tuple[str, ...] = ()  # the names of the exception's class and of its bases
    text: str = ""  # the exception's own text
    location: tuple[int, int] | None = None  # the student's cell and line that was running
    stopped: str | None = None  # where no exception ended it: "timeout", "died", "not run" and so on
    value: str | None = None  # the repr of a whole cell's last expression, unless that is None


def load(spawner: socket.socket, policy: Policy, program: Program) -> LoadedProgram:
    """Return a `LoadedNotebook` for a program of a lab that runs, and a `LoadedProgram` for any other."""
    return (LoadedNotebook if program.runs else LoadedProgram)(spawner, policy, program)


class LoadedNotebook(LoadedProgram):
    """Runs each step once. A program that continues the one before it goes on in the same worker."""

    def __init__(self, spawner: socket.socket, policy: Policy, program: Program) -> None:
        self._ran: list[tuple[Step, StepOutcome]] = []  # in the present worker
        self._imports: tuple[str, ...] = ()
        self._spent = 0.0
        self._stops: dict[int, StepOutcome] = {}  # by the step's index; these are left out of the next run
        self._steps: tuple[Step, ...] = ()
        super().__init__(spawner, policy, program)

    def switch(self, program: Program) -> None:
        """Go on with another program. The worker is kept if the program continues the steps that ran."""
        self._end_check()
        self.program, self._unloadable, self._stalled = program, None, {}
        self._loops = LoopDetector(self._policy.seconds_for(program.exercise))
        # A stand-in above a stopped step may cure it.
        shared = {index for index in self._stops if program.steps[: index + 1] == self._steps[: index + 1]}
        self._stops, self._steps = {index: self._stops[index] for index in shared}, program.steps
        done = tuple(step for step, _ in self._ran)
        if program.steps[: len(done)] != done or program.imports != self._imports:
            self.close()

    def begin(self, seed: int, hidden: bool = False) -> None:
        """Start a check, and discard what the last check did."""
        self._end_check()
        super().begin(seed, hidden)

    def run(self) -> list[StepOutcome]:
        """Run the steps that have not run yet, and return how each of the program's steps ended.

        Raises `CheckFailed` if the imports can't be made within the limits.
        """
        steps = self.program.steps
        while not self._worker or len(self._ran) < len(steps):
            if not self._worker:
                self._start()
                continue
            step = steps[len(self._ran)]
            try:
                self._ran.append((step, self._skipped(step) or self._run_step(self._worker, step)))
            except Stopped as stop:
                problem = f"{_place(step)} {'was stopped' if self._saw_hidden_data else stop.reason}."
                outcome = StepOutcome(step.cell, step.line, problem, stopped=stop.kind)
                self._stops[len(self._ran)] = outcome
                self.close()
            except BaseException:
                self.close()
                raise
        return [outcome for _, outcome in self._ran]

    def remarks(self) -> list[str]:
        """Return what went wrong in the statements that the answer comes from."""
        needs = set(self.program.needs)
        problems: list[str] = []
        for step, outcome in reversed(self._ran):
            if step.cell == 0:
                needs -= set(step.names)  # a stand-in makes up for what went wrong above it
            elif outcome.problem and needs.intersection(step.names):
                problems.insert(0, outcome.problem)
        return list(dict.fromkeys(problems))[:_MAX_REMARKS]

    def _load(self) -> Worker:
        self.run()
        assert self._worker
        if self._policy.copies:
            try:
                self._worker.start_copy()
            except Stopped as stop:
                self.close()
                raise CheckFailed(f"Your code {stop.reason}.", {"stopped": stop.kind}) from None
        self._loaded = True
        return self._worker

    def _after_stop(self, stop: Stopped) -> None:
        if stop.kind == "timeout":
            self._end_check()
        else:
            self.close()

    def _end_check(self) -> None:
        """Discard all that the last check did: its copy, or else the whole worker."""
        if self._loaded and self._worker and not (self._policy.copies and self._worker.end_copy()):
            self.close()
        self._loaded = False

    def _start(self) -> None:
        self._ran, self._imports, self._spent, self._loaded = [], self.program.imports, 0.0, False
        self._worker = Worker(self._spawner, self._policy, packages_of(self.program))
        try:
            self._worker.watchdog.allow(IMPORT_SECONDS)
            self._worker.request("open_notebook", imports=list(self._imports))
        except Stopped as stop:
            self.close()
            self._unloadable = CheckFailed(f"An import {stop.reason}.", {"stopped": stop.kind})
            raise self._unloadable from None

    def _skipped(self, step: Step) -> StepOutcome | None:
        """Return the outcome of the next step if it is not to be run."""
        if stopped := self._stops.get(len(self._ran)):
            return stopped
        if step.kind == "part" and self._ran:
            _, previous = self._ran[-1]
            if previous.problem and previous.cell == step.cell:
                return previous
        if self._spent > self._policy.notebook_seconds:
            reason = f"the notebook had used its {self._policy.notebook_seconds:g} s"
        elif sum(index < len(self._ran) for index in self._stops) >= _MAX_STOPS:
            reason = f"{_MAX_STOPS} statements above it had to be stopped"
        else:
            return None
        problem = f"{_place(step)} was not run, since {reason}."
        return StepOutcome(step.cell, step.line, problem, stopped="not run")

    def _run_step(self, worker: Worker, step: Step) -> StepOutcome:
        fields = (step.source, step.cell, step.line, step.names)
        worker.watchdog.allow(self._policy.seconds_for(step.exercise))
        before = worker.watchdog.own_cpu()
        kind, content = worker.request("run", fields=fields, with_value=step.kind == "cell")
        self._spent += max(worker.watchdog.spent, worker.watchdog.own_cpu() - before)
        try:
            value: Any = self._unwrap(Call(0, str), kind, content)
        except AnswerRaised as error:
            if self._saw_hidden_data:
                return StepOutcome(step.cell, step.line, raised=("an error",))
            failure = error.failure
            raised = tuple(name[:80] for name in error.types[:20]) or ("an error",)
            text = failure.evidence["text"]
            return StepOutcome(step.cell, step.line, failure.headline, raised, text, failure.location)
        except CheckFailed:
            raise Stopped("garbled", "interfered with the grader's connection to it") from None
        return StepOutcome(step.cell, step.line, value=value if isinstance(value, str) else None)


def _place(step: Step) -> str:
    if step.kind == "cell":
        return f"Cell {step.cell}"
    return f"The statement at line {step.line} of cell {step.cell}" if step.cell > 0 else "The lab's own code"
