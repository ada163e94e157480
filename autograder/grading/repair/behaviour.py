"""Tells mistakes apart by what the checks saw."""

import hashlib
import json
import re
from collections.abc import Collection
from typing import Any

from autograder.grading import scoring
from autograder.grading.evidence import alike
from autograder.grading.outcome import CheckOutcome, SuiteOutcome


def behaviour_digest(outcome: SuiteOutcome, *details: str) -> str:
    """Return a short name for how a program fails, the same for programs that fail alike."""
    failures = {check.id: _rounded(check.evidence) for check in outcome.checks if not check.passed}
    return hashlib.sha256(json.dumps([failures, details], sort_keys=True).encode()).hexdigest()[:8]


def best_showing(alone: SuiteOutcome, original: SuiteOutcome, taken: Collection[str | None]) -> str | None:
    """Return the title of the check of `original` that best shows the mistake which `alone` has by itself.

    None if another mistake hides this one, as an earlier error does. `taken` are the checks that show others.
    """
    ranked: list[tuple[bool, bool, bool, int, str]] = []
    for ours, whole in zip(alone.checks, original.checks, strict=True):
        if ours.passed or whole.passed:
            continue
        same = alike(ours.evidence, whole.evidence, loose_errors=False)
        # Two mistakes in the numbers add up, so the wrong result shows both.
        if same or (_saw_values(ours) and _saw_values(whole)):
            ranked.append((not same, whole.title in taken, whole.supporting, len(ranked), whole.title))
    return min(ranked)[-1] if ranked else None


def mostly_works(outcome: SuiteOutcome) -> bool:
    """Say whether an answer earns at least half of the checks' weight."""
    return scoring.share(outcome) >= 0.5


def shows_values(outcome: SuiteOutcome) -> bool:
    """Say whether some check saw results, which tell more than errors, types and shapes do."""
    return mostly_works(outcome) or any(map(_saw_values, outcome.checks))


def fails_alike(first: SuiteOutcome, second: SuiteOutcome) -> bool:
    """Say whether every check ended the same way for two programs, with the same results."""
    pairs = zip(first.checks, second.checks, strict=True)
    return all(alike(ours.evidence, theirs.evidence, loose_errors=False) for ours, theirs in pairs)


def does_worse(alone: SuiteOutcome, original: SuiteOutcome) -> bool:
    """Say whether statements fail, among the right answer's, where they worked among the student's own."""
    # Two real mistakes can cancel out in one check by chance.
    return raises_sooner(alone, original) or sum(map(_fails_sooner, alone.checks, original.checks)) > 1


def fails_anywhere_sooner(alone: SuiteOutcome, original: SuiteOutcome) -> bool:
    """Say whether statements fail in any call that the student's own answer got right."""
    for ours, whole in zip(alone.checks, original.checks, strict=True):
        is_earlier = 0 < ours.evidence.get("call", 0) < whole.evidence.get("call", 0)
        if _fails_sooner(ours, whole) or (is_earlier and not ours.passed):
            return True
    return False


def raises_sooner(alone: SuiteOutcome, original: SuiteOutcome) -> bool:
    """Say whether statements raise an error in a call that the student's own answer came through."""
    pairs = zip(alone.checks, original.checks, strict=True)
    return any(ours.raised and _fails_sooner(ours, whole) for ours, whole in pairs)


def _fails_sooner(alone: CheckOutcome, original: CheckOutcome) -> bool:
    if alone.passed or original.passed:
        return original.passed and not alone.passed
    call, original_call = alone.evidence.get("call", 0), original.evidence.get("call", 0)
    ran_through = not original.raised and "stopped" not in original.evidence
    return alone.raised and bool(0 < call < original_call or (call == original_call and ran_through))


def _saw_values(check: CheckOutcome) -> bool:
    return "draws" in check.evidence or check.evidence.get("stage") in ("value", "values")


def _rounded(value: Any) -> Any:
    """Leave out what differs between answers with one mistake: last digits, random draws, quoted names."""
    if isinstance(value, dict):
        kept = {key: _rounded(item) for key, item in value.items() if key != "draws"}
        return kept | ({"text": re.sub(r"'\w+'", "", value.get("text", ""))} if "raised" in value else {})
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return f"{round(value, 3) + 0.0:.3g}" if isinstance(value, float) else value
