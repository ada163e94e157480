"""Turns the outcome of a suite into points, by the weights of its checks. Every function is pure."""

from autograder.grading.outcome import CheckOutcome, SuiteOutcome


def earns(check: CheckOutcome, outcome: SuiteOutcome) -> bool:
    """Say whether a check earns its weight. A supporting check does only if a main check passes too."""
    if check.passed and check.supporting:
        return any(other.passed and not other.supporting for other in outcome.checks)
    return check.passed


def share(outcome: SuiteOutcome) -> float:
    """Return the part of an exercise's points that the outcome earns, from 0 to 1."""
    return sum(check.weight for check in outcome.checks if earns(check, outcome)) / _total_weight(outcome)


def worth(check: CheckOutcome, outcome: SuiteOutcome, points: float) -> float:
    """Return how many of an exercise's `points` one check stands for."""
    return round(points * check.weight / _total_weight(outcome), 2)


def _total_weight(outcome: SuiteOutcome) -> float:
    return sum(check.weight for check in outcome.checks)
