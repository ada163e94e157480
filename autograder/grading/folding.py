"""Decides which failed checks a student is shown, and which only follow from those."""

from collections.abc import Sequence

from autograder.grading.outcome import CheckOutcome, SuiteOutcome
from autograder.report import Mistake


def folded_checks(outcome: SuiteOutcome, mistakes: Sequence[Mistake]) -> set[str]:
    """Return the titles of the failed checks that say nothing new.

    `mistakes` account for every failure, or are empty.
    """
    failed = [check for check in outcome.checks if check.failure]
    if shown := {mistake.shown_check for mistake in mistakes if mistake.shown_check}:
        return {check.title for check in failed} - shown
    return {check.title for check in failed if check is not _lead(_same_cause(check, failed))}


def misleading_hints(outcome: SuiteOutcome) -> set[str]:
    """Return the titles of the checks whose cause fails most checks, and so is not about their subject."""
    failed = [check for check in outcome.checks if check.failure]
    most = max(1, len(outcome.checks) / 2)
    return {check.title for check in failed if len(_same_cause(check, failed)) > most}


def _same_cause(check: CheckOutcome, failed: Sequence[CheckOutcome]) -> list[CheckOutcome]:
    return [other for other in failed if _cause(other) == _cause(check)]


def _cause(check: CheckOutcome) -> object:
    """Return what stopped a check before it reached its subject: an error on some line, or no result."""
    assert check.failure
    if check.raised:
        return check.evidence["raised"], check.failure.location
    return "no result" if check.failure.got == "None" else check.id


def _lead(checks: Sequence[CheckOutcome]) -> CheckOutcome:
    """Return the first main check, or failing that the first."""
    return min(checks, key=lambda check: check.supporting)
