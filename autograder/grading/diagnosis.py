"""Names a mistake, where an answer fails exactly as a known wrong answer does."""

import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future

from autograder.grading.evidence import alike
from autograder.grading.outcome import CheckOutcome, SuiteOutcome
from autograder.grading.runner import Runner
from autograder.program import Program


class Suspects:
    """One exercise's known wrong answers under one seed. Runs no more of them than a diagnosis needs."""

    def __init__(self, runner: Runner, seed: int, wrong: Sequence[tuple[Program, str]]) -> None:
        """`wrong` pairs each program with its diagnosis."""
        self._runner, self._seed, self._wrong = runner, seed, wrong
        # By check, as far as each has been run.
        self._seen: list[dict[str, CheckOutcome]] = [{} for _ in wrong]
        self._trials: dict[int, Future[SuiteOutcome]] = {}
        self._lock = threading.Lock()

    def diagnose(self, trial: SuiteOutcome) -> str | None:
        """A wrong diagnosis is worse than none, so all the answers that match must agree on it."""
        failed = [
            verdict.id for verdict in trial.verdicts if not verdict.passed and not verdict.reached_blank
        ]
        if not failed:
            return None
        with self._lock:
            # One check rules out nearly every suspect, at a fraction of the cost of the whole suite.
            unknown = [k for k in self._remaining(trial) if failed[0] not in self._seen[k]]
            probes = self._runner.probe([self._wrong[k][0] for k in unknown], self._seed, failed[0])
            for k, verdict in zip(unknown, probes, strict=True):
                self._seen[k][verdict.id] = verdict
            self._run_whole(self._remaining(trial))
            matching = {self._wrong[k][1] for k in self._remaining(trial)}
        return matching.pop() if len(matching) == 1 else None

    def run_all(self) -> None:
        """Where every suspect will be asked for anyway, probing them only adds work."""
        with self._lock:
            self._run_whole(range(len(self._wrong)))

    def _remaining(self, trial: SuiteOutcome) -> list[int]:
        return [k for k, seen in enumerate(self._seen) if _could_match(trial, seen)]

    def _run_whole(self, suspects: Sequence[int]) -> None:
        for k in suspects:
            if k not in self._trials:
                self._trials[k] = self._runner.submit(self._wrong[k][0], self._seed)
        for k in suspects:
            self._seen[k] = {verdict.id: verdict for verdict in self._trials[k].result().verdicts}


def _could_match(trial: SuiteOutcome, known: Mapping[str, CheckOutcome]) -> bool:
    """Whether the checks in `known` end as they do in `trial`, with the same results."""
    # A check that reached a blank says nothing of the code that is there.
    telling = [verdict for verdict in trial.verdicts if not verdict.reached_blank]
    # Unrelated slips raise the same type of error. Only in an answer that mostly works does its place tell.
    loose_errors = 2 * sum(verdict.passed for verdict in telling) >= len(telling)
    for verdict in (each for each in telling if each.id in known):
        ours, other = verdict.evidence, known[verdict.id].evidence
        if not (alike(ours, other, loose_errors) if ours and other else ours is other):
            return False
    return True
