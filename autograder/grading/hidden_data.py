"""What may be said of a check on hidden data: its metric, and nothing that the answer could choose."""

import hashlib

from autograder.grading.failure import CheckFailed
from autograder.grading.outcome import Failure

_NO_MORE = "The data is hidden, so no more is shown."


class MetricMissed(CheckFailed):
    """The suite worked out a metric, and it is not good enough."""


def without_data(failure: Failure) -> Failure:
    """Return one of a few fixed failures. An error's text, type or line could each spell out a row."""
    # The digest lets a known wrong answer be recognised.
    evidence = {"digest": hashlib.sha256(repr(sorted(failure.evidence.items())).encode()).hexdigest()}
    if failure.evidence.get("stopped") == "timeout":
        return Failure(f"Your code ran out of time. {_NO_MORE}", evidence | {"stopped": "timeout"})
    if "stopped" in failure.evidence:
        return Failure(f"Your code gave no usable result. {_NO_MORE}", evidence | {"stopped": "hidden"})
    if "raised" in failure.evidence:
        return Failure(f"Your code raised an error. {_NO_MORE}", evidence | {"raised": "hidden"})
    return Failure(f"The result is not as the exercise states. {_NO_MORE}", evidence)
