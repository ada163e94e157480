"""What a change for the whole class would do to scores. Its author sees that before it is made."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Rescore:
    submission: str
    before: float
    after: float


def preview_digest(changes: Sequence[Rescore]) -> str:
    """Return a digest of a preview, so that a change is made only if it does what its author saw."""
    return hashlib.sha256(repr(changes).encode()).hexdigest()[:16] if changes else ""


def tally(changes: Sequence[Rescore]) -> list[tuple[tuple[float, float], int]]:
    """Count the answers that go from each score to each other."""
    return sorted(Counter((change.before, change.after) for change in changes).items())
