"""Names a mistake, where an answer fails exactly as a known wrong answer does."""

from collections.abc import Iterable

from autograder.grading.evidence import alike
from autograder.grading.trial import Trial


def diagnose(trial: Trial, known: Iterable[tuple[str, Trial]]) -> str | None:
    """`known` pairs a diagnosis with a wrong answer's trial. A wrong diagnosis is worse than none."""
    matching = {diagnosis for diagnosis, theirs in known if fails_alike(trial, theirs)}
    return matching.pop() if len(matching) == 1 else None


def fails_alike(trial: Trial, known: Trial) -> bool:
    """Whether the checks that `known` has run end as they do in `trial`, with the same results."""
    theirs = {verdict.id: verdict for verdict in known.verdicts}
    # A check that reached a blank says nothing of the code that is there.
    telling = [verdict for verdict in trial.verdicts if not verdict.reached_blank]
    # Unrelated slips raise the same type of error. Only in an answer that mostly works does its place tell.
    loose_errors = 2 * sum(verdict.passed for verdict in telling) >= len(telling)
    for verdict in (each for each in telling if each.id in theirs):
        ours, other = verdict.evidence, theirs[verdict.id].evidence
        if not (alike(ours, other, loose_errors) if ours and other else ours is other):
            return False
    return not all(verdict.passed for verdict in telling)
