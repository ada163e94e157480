"""Recognises the parts of a known mistake that spans several statements.

An LSTM that reads in one direction also has a narrower linear layer. Each statement fails by itself, but a
marker sees one mistake.
"""

import functools
from collections import Counter
from collections.abc import Sequence

from autograder.grading.known import Known
from autograder.grading.repair.changes import Changes
from autograder.grading.repair.own_work import is_common, operations_of
from autograder.grading.repair.plain import plain
from autograder.grading.repair.search import Fault, has_blank
from autograder.intake.syntax import parts_of


def without_parts_of_known(faults: Sequence[Fault], changes: Changes, known: Known) -> list[Fault]:
    """Leave out the faults that only lack what another fault's known wrong answer lacks too."""
    kept = list(faults)
    for fault in faults:
        if fault.name is None or fault not in kept or len(kept) == 1:
            continue
        for wrong in (wrong for wrong in known.wrong if wrong.id == fault.name.id and len(wrong.edits) > 1):
            base, edited = operations_in(wrong.base), operations_in(wrong.code)
            lacking = base - edited - _lacking(fault, changes)
            for other in [other for other in kept if other is not fault and other.changes != fault.changes]:
                needs = _lacking(other, changes)
                if needs and needs <= lacking and not any(map(has_blank, other.changes)):
                    kept.remove(other)
                    lacking -= needs
    return kept


def _lacking(fault: Fault, changes: Changes) -> Counter[str]:
    """Return the operations that the repair of a fault adds, without the indexes and constants."""
    ours, theirs = changes.operations(fault.changes)
    return Counter({name: count for name, count in (theirs - ours).items() if not is_common(name)})


@functools.lru_cache(maxsize=1024)
def operations_in(source: str) -> Counter[str]:
    """Count the operations in a known answer's source."""
    return operations_of(plain(node) for part in parts_of(source) for node in part.body or ())
