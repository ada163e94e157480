"""Names a mistake, where an answer fails exactly as a known wrong answer does."""

import threading
from collections.abc import Sequence

from autograder.errors import GraderError
from autograder.grading.evidence import alike
from autograder.grading.outcome import CheckOutcome, SuiteOutcome
from autograder.grading.runner import Runner
from autograder.program import Program


class Diagnoser:
    """Compares failures with one exercise's known wrong answers, and runs no more of those than it needs."""

    def __init__(self, runner: Runner, seed: int, wrong: Sequence[tuple[Program, str]]) -> None:
        """`wrong` pairs each program with its diagnosis. The rest of this class knows each by its index."""
        self._runner, self._seed = runner, seed
        self._programs = [program for program, _ in wrong]
        self._diagnoses = [diagnosis for _, diagnosis in wrong]
        self._seen: list[dict[str, CheckOutcome]] = [{} for _ in wrong]  # by check, as far as each has run
        self._finished: set[int] = set()
        self.broken: set[int] = set()  # the suite can't run on these. `audit` says why
        self._lock = threading.Lock()

    def diagnose(self, outcome: SuiteOutcome) -> str | None:
        """Return the diagnosis on which all the matching answers agree: a wrong one is worse than none."""
        failed = [check.id for check in outcome.checks if not check.passed and not check.reached_blank]
        if not failed:
            return None
        with self._lock:
            # One check rules out nearly every candidate, at a fraction of the cost of the whole suite.
            self._run_check(self._candidates(outcome), failed[0])
            self._run_suite(self._candidates(outcome))
            matching = {self._diagnoses[index] for index in self._candidates(outcome)}
        return matching.pop() if len(matching) == 1 else None

    def run_all(self) -> None:
        """Run the whole suite on every known wrong answer, which is quicker where all will be needed."""
        with self._lock:
            self._run_suite(range(len(self._programs)))

    def _candidates(self, outcome: SuiteOutcome) -> list[int]:
        """Return the known wrong answers whose checks, as far as they have run, end as in `outcome`."""
        # A check that reached a blank says nothing of the code that is there.
        telling = {check.id: check.evidence for check in outcome.checks if not check.reached_blank}
        # If at least half of the checks pass, compare errors by type alone. Otherwise unrelated slips would
        # match, since they raise the same types.
        loose_errors = 2 * sum(check.passed for check in outcome.checks) >= len(telling)

        def matches(seen: dict[str, CheckOutcome]) -> bool:
            shared = (check for check in seen.values() if check.id in telling)
            return all(alike(telling[check.id], check.evidence, loose_errors) for check in shared)

        return [index for index, seen in enumerate(self._seen) if index not in self.broken and matches(seen)]

    def _run_check(self, indexes: Sequence[int], check: str) -> None:
        indexes = [index for index in indexes if check not in self._seen[index]]
        try:
            outcomes = self._runner.run_check([self._programs[index] for index in indexes], self._seed, check)
        except GraderError:
            return  # all stay candidates, and running each by itself finds the broken one
        for index, outcome in zip(indexes, outcomes, strict=True):
            self._seen[index][check] = outcome

    def _run_suite(self, indexes: Sequence[int]) -> None:
        indexes = [index for index in indexes if index not in self._finished]
        started = {index: self._runner.submit(self._programs[index], self._seed) for index in indexes}
        for index, future in started.items():
            try:
                self._seen[index] = {check.id: check for check in future.result().checks}
            except GraderError:
                self.broken.add(index)
            self._finished.add(index)
