"""Recognises two known mistakes that are so entwined that no repair mends one without the other."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from autograder.grading.known import Known, Wrong
from autograder.grading.repair.behaviour import fails_alike
from autograder.grading.repair.changes import Changes
from autograder.grading.repair.known_edits import operations_in
from autograder.grading.repair.runs import OutOfRuns, Runs
from autograder.grading.repair.search import Fault, has_blank
from autograder.grading.repair.statements import total
from autograder.intake.syntax import parts_of

_PAIRS_TRIED = 3


def as_known_pair(fault: Fault, changes: Changes, known: Known, runs: Runs) -> list[Fault]:
    """Return the two known mistakes that an unnamed fault consists of, or else the fault as it is.

    The proof is a run: a right answer with the edits of both must fail exactly as the fault does.
    """
    if fault.name or any(map(has_blank, fault.changes)):
        return [fault]
    try:
        for pair, code in itertools.islice(_likely_pairs(fault, changes, known), _PAIRS_TRIED):
            if fails_alike(runs.outcome(code), fault.alone):
                return [
                    replace(fault, alone=runs.outcome(wrong.code), name=known.mistakes[wrong.id])
                    for wrong in pair
                ]
    except OutOfRuns:
        pass
    return [fault]


def with_both(first: Wrong, second: Wrong) -> str | None:
    """Return the answer with both sets of edits, if they change different parts of one right answer."""
    if first.id == second.id or first.base != second.base or not (first.edits and second.edits):
        return None
    code = _edited(first.code, second.edits)
    if code is None or code != _edited(second.code, first.edits):
        return None
    return code if all(part.body for part in parts_of(code)) else None


def _likely_pairs(fault: Fault, changes: Changes, known: Known) -> Iterator[tuple[tuple[Wrong, Wrong], str]]:
    """Yield the pairs whose edits add and remove the same operations as the fault, each with its code."""
    ours, theirs = changes.operations(fault.changes)
    extra, lacking = ours - theirs, theirs - ours
    differences: dict[Wrong, tuple[Counter[str], Counter[str]]] = {}
    for wrong in known.wrong:
        base, edited = operations_in(wrong.base), operations_in(wrong.code)
        added, removed = edited - base, base - edited
        if wrong.edits and added <= extra and removed <= lacking:
            differences[wrong] = (added, removed)
    for first, second in itertools.combinations(differences, 2):
        added, removed = map(total, zip(differences[first], differences[second], strict=True))
        if (added, removed) == (extra, lacking) and (code := with_both(first, second)):
            yield (first, second), code


def _edited(code: str, edits: Sequence[tuple[str, str]]) -> str | None:
    for old, new in edits:
        if code.count(old) != 1:
            return None
        code = code.replace(old, new)
    return code
