"""Runs versions of one answer, up to a fixed number of them.

In these runs the student's code stands beside a right answer's, and can read it. So each gets a fresh worker,
and nothing that it returns or raises may reach a report.
"""

from collections.abc import Sequence
from dataclasses import replace

from autograder.grading.outcome import SuiteOutcome
from autograder.grading.runner import Runner
from autograder.program import Program, Step

BUDGET = 60
# A run that reaches the time limit counts as this many, so that an answer that loops can't hold up a class.
_TIMEOUT_RUNS = 8


class OutOfRuns(Exception):
    """The answer has had its budget. Cached runs count too, so that no score depends on the cache."""


class Runs:
    def __init__(
        self, runner: Runner, seed: int, program: Program, home: Step, outcome: SuiteOutcome
    ) -> None:
        """`home` is the step of `program` that defines the answer, and `outcome` is how `program` did."""
        self._runner, self._seed, self._student, self._home = runner, seed, program, home
        self._program = program
        self._likely_failures = [check.id for check in outcome.checks if not check.passed]
        self._seen: dict[tuple[Program, bool], SuiteOutcome] = {}
        self.used = 0

    def borrow(self, steps: Sequence[Step], imports: Sequence[str]) -> None:
        """Give later runs a right answer's imports and helpers, where the student has none of those names."""
        student = self._student
        bound = {name for step in student.steps for name in step.names}
        borrowed = [step for step in steps if not bound.intersection(step.names)]
        imports = tuple(dict.fromkeys((*student.imports, *imports)))
        self._program = replace(student, steps=(*borrowed, *student.steps), imports=imports)

    def passes(self, source: str) -> bool:
        """Say whether the answer passes with this source. Stops at the first failure."""
        outcome = self._run(source, whole=False)
        self._likely_failures[:0] = [check.id for check in outcome.checks if not check.passed]
        return outcome.passed

    def outcome(self, source: str) -> SuiteOutcome:
        """Run every check on the answer with this source."""
        return self._run(source, whole=True)

    def _run(self, source: str, whole: bool) -> SuiteOutcome:
        steps = [replace(step, source=source) if step is self._home else step for step in self._program.steps]
        program = replace(self._program, steps=tuple(steps))
        if (program, whole) not in self._seen:
            if self.used >= BUDGET:
                raise OutOfRuns
            if whole:
                outcome = self._runner.submit(program, self._seed).result()
            else:
                first = list(dict.fromkeys(self._likely_failures))
                outcome = self._runner.run_until_failure(program, self._seed, first)
            timed_out = any(check.evidence.get("stopped") == "timeout" for check in outcome.checks)
            self.used += _TIMEOUT_RUNS if timed_out else 1
            self._seen[program, whole] = outcome
        return self._seen[program, whole]
