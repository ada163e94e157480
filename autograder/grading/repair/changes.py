"""The changes that turn an answer into a right one, and the program that any set of them makes.

A temporary is a variable or helper that only one side has. It is no change by itself: the right answer's
comes with the first statement that reads it, and the student's goes with the last.
"""

import textwrap
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal

from autograder.grading.repair.alignment import Row
from autograder.grading.repair.statements import Statement, resemblance, total

Change = tuple[Row, ...]  # rows that take the right answer's side together
_Side = Literal["student", "right"]
_Variable = tuple[str, str]  # its function and its name


class Changes:
    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows
        self._student_readers = _temporaries(rows, "student", "right")
        self._right_readers = _temporaries(rows, "right", "student")
        temporary = self._student_readers.keys() | self._right_readers.keys()
        self.all = _grouped([row for row in rows if row.differs and row not in temporary], rows)

    def source(self, made: Iterable[Change], texts: Mapping[Row, str] | None = None) -> str:
        """Return the answer's source with these changes made, and with `texts` for some of its rows."""
        switched, texts = self.switched(made), texts or {}
        lines = []
        for row in self.rows:
            if side := row.right if row in switched else row.student:
                lines.append(textwrap.indent(texts.get(row, side.text), "    " * row.depth))
        return "\n".join(lines)

    def switched(self, made: Iterable[Change]) -> set[Row]:
        """Return the rows of these changes, and of the temporaries that come and go with them."""
        switched = {row for change in made for row in change}
        pending = list(switched)
        while pending:
            reader = pending.pop()
            needed = [row for row, readers in self._right_readers.items() if reader in readers]
            pending += [row for row in needed if row not in switched]
            switched.update(needed)
        kept = set(self.rows) - switched - self._student_readers.keys()
        return switched | self._student_readers.keys() - self._feeding(kept)

    def temporaries_of(self, changes: Iterable[Change], repair: Iterable[Change]) -> list[Row]:
        """Return the student's temporaries that feed these changes, and that the whole repair removes."""
        gone = self._feeding({row for change in changes for row in change}) & self.switched(repair)
        return [row for row in self.rows if row in gone]

    def operations(self, made: Iterable[Change]) -> tuple[Counter[str], Counter[str]]:
        """Count the student's operations in the rows of these changes, and the right answer's."""
        rows = self.switched(made)
        ours = total(row.student.operations for row in rows if row.student)
        return ours, total(row.right.operations for row in rows if row.right)

    def size(self, made: Iterable[Change]) -> int:
        """Return how many words these changes add and remove."""
        removed, added = difference(self.switched(made))
        return removed.total() + added.total()

    def _feeding(self, rows: Collection[Row]) -> set[Row]:
        """Return the student's temporaries that these rows read, directly or not."""
        found: set[Row] = set()
        pending = list(rows)
        while pending:
            reader = pending.pop()
            needed = [row for row, readers in self._student_readers.items() if reader in readers]
            pending += [row for row in needed if row not in found]
            found.update(needed)
        return found


def difference(rows: Collection[Row]) -> tuple[Counter[str], Counter[str]]:
    """Return the words that only the student has in these rows, and those that only the right answer has."""
    ours, theirs = _words(rows, "student"), _words(rows, "right")
    return ours - theirs, theirs - ours


def share_a_variable(first: Iterable[Row], second: Iterable[Row]) -> bool:
    """Say whether one set of rows writes a variable that the other uses."""

    def variables(rows: Iterable[Row]) -> tuple[set[_Variable], set[_Variable]]:
        sides = [(row, side) for row in rows for side in (row.student, row.right) if side]
        writes = {name for row, side in sides for name in _qualified(row, side.writes)}
        return writes, writes | {name for row, side in sides for name in _qualified(row, side.reads)}

    (first_writes, first_uses), (second_writes, second_uses) = variables(first), variables(second)
    return bool(first_writes & second_uses or second_writes & first_uses)


def _side(row: Row, side: _Side) -> Statement | None:
    return row.student if side == "student" else row.right


def _words(rows: Iterable[Row], side: _Side) -> Counter[str]:
    return total(statement.words for row in rows if (statement := _side(row, side)))


def _qualified(row: Row, names: Iterable[str]) -> set[_Variable]:
    return {("" if name.startswith("self.") else row.function, name) for name in names}


def _temporaries(rows: Sequence[Row], side: _Side, other: _Side) -> dict[Row, set[Row]]:
    """Return the rows that only make one side's temporaries, each with the rows that read them."""
    known = set()
    for row in rows:
        if statement := _side(row, other):
            known |= _qualified(row, statement.reads | statement.writes)
    reads = {row: _qualified(row, statement.reads) for row in rows if (statement := _side(row, side))}
    found = {}
    for row in rows:
        statement = _side(row, side)
        if statement and not _side(row, other) and not statement.exits:
            writes = _qualified(row, statement.writes)
            readers = {reader for reader in reads if reader is not row and reads[reader] & writes}
            if readers and not writes & known:
                found[row] = readers
    # Rows that only feed each other are read by nothing, so each is a change of its own.
    live: set[Row] = set()
    while more := {row for row in found.keys() - live if found[row] - found.keys() or found[row] & live}:
        live |= more
    return {row: readers for row, readers in found.items() if row in live}


def _grouped(differing: Sequence[Row], rows: Sequence[Row]) -> list[Change]:
    """Make one change of the rows that belong together, and one of each other row."""
    groups = {row: [row] for row in differing}
    for row in differing:
        if not (row.student and row.right):
            for other in differing:
                together = _is_moved(row, other, rows) or _is_a_step_of(row, other, rows)
                if together and groups[other] is not groups[row]:
                    merged = groups[other] + groups[row]
                    groups |= dict.fromkeys(merged, merged)
                    break
    return list(dict.fromkeys(tuple(sorted(groups[row], key=rows.index)) for row in differing))


def _is_moved(row: Row, other: Row, rows: Sequence[Row]) -> bool:
    """Say whether one row has the student's version of what the other has the right answer's of."""
    if row.function != other.function or not row.student or other.student or not other.right:
        return False
    both_return = row.student.text.startswith("return") and other.right.text.startswith("return")
    first, last = sorted((rows.index(row), rows.index(other)))
    one_block = all(between.depth == row.depth for between in rows[first : last + 1])
    both_exit = one_block and row.student.exits and other.right.exits
    same_work = row.student.text in other.right.text or bool(row.student.writes & other.right.writes)
    return both_return or both_exit or same_work


def _is_a_step_of(row: Row, other: Row, rows: Sequence[Row]) -> bool:
    """Say whether a statement on one side does part of the work of a pair nearby, on the same variable."""
    step = row.student or row.right
    if not (step and other.student and other.right) or row.function != other.function:
        return False
    same, opposite = (other.student, other.right) if row.student else (other.right, other.student)
    if not step.writes & (same.writes | same.reads) or abs(rows.index(row) - rows.index(other)) > 2:
        return False
    before = resemblance(same.operations, opposite.operations)
    return resemblance(same.operations + step.operations, opposite.operations) > before
