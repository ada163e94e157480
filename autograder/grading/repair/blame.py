"""Says which of the student's lines a mistake stands on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from autograder.grading.repair.alignment import Row
from autograder.grading.repair.changes import Change, Changes
from autograder.grading.repair.own_work import is_common
from autograder.grading.repair.reading import Code
from autograder.grading.repair.search import Fault
from autograder.grading.repair.statements import Definition, Statement, leaves, total

_MOST_TANGLED = 3
_Located = tuple[int, Statement]  # with its cell


@dataclass(frozen=True)
class Place:
    cell: int | None = None
    lines: tuple[int, ...] = ()
    missing: bool = False  # the lines are sound, and a statement is missing after them


def place_of(
    fault: Fault, repair: Sequence[Change], changes: Changes, code: Code, by_solution: bool
) -> Place:
    """Return where a mistake stands. The place is empty where it is unsure."""
    cell = code.home.cell
    if fault.tangled and not (by_solution and _keeps_shape(fault, changes)):
        return Place(cell)
    blamed: list[_Located] = []
    for change in fault.changes:
        if not any(row.student for row in change):
            before = _statement_before(change[0], changes.rows)
            return Place(cell, tuple(before.lines[-1:]), missing=True)
        suspects = _suspects(change, repair, changes, code)
        if len(suspects) != 1:
            return Place(cell)
        blamed += suspects
    lines = {line for _, statement in blamed for line in statement.lines}
    return (
        Place(blamed[0][0], tuple(sorted(lines))) if len({home for home, _ in blamed}) == 1 else Place(cell)
    )


def _keeps_shape(fault: Fault, changes: Changes) -> bool:
    """Say whether a few statements each stand where the solution has one, and set the same variables.

    The starter code then says what each should hold, so they can't be another sound way to do the job.
    """
    rows = changes.switched(fault.changes)
    return len(rows) <= _MOST_TANGLED and all(
        row.student and row.right and row.student.writes == row.right.writes for row in rows
    )


def _suspects(change: Change, repair: Sequence[Change], changes: Changes, code: Code) -> list[_Located]:
    """Return those of a change's statements, temporaries and helpers that may hold the mistake."""
    cell = code.home.cell
    own = [(cell, leaf) for row in change for leaf in _leaves(row)]
    feeding = [(cell, leaf) for row in changes.temporaries_of([change], repair) for leaf in _leaves(row)]
    right = total(row.right.words for row in changes.switched([change]) if row.right)
    read = {name for _, leaf in own + feeding for name in leaf.reads} - right.keys()
    for helper, home in code.helpers.items():
        feeding += [(home, leaf) for leaf in leaves(helper) if helper.name in read]
    helpers = {leaf.node.name for _, leaf in feeding if isinstance(leaf.node, Definition)}
    feeding = [(home, leaf) for home, leaf in feeding if not isinstance(leaf.node, Definition)]
    if len(own + feeding) == 1:
        return own

    # The likeliest statement does something that the right answer does not.
    foreign = {leaf: leaf.operations.keys() - right.keys() - helpers for _, leaf in own + feeding}
    strange = [(home, leaf) for home, leaf in own if leaf.is_blank or not all(map(is_common, foreign[leaf]))]
    if strange and not any(leaf.is_blank for _, leaf in own):
        strange += [(home, leaf) for home, leaf in feeding if not all(map(is_common, foreign[leaf]))]
    for statements in (strange, own, feeding):
        if found := [(home, leaf) for home, leaf in statements if leaf.is_blank or foreign[leaf]]:
            return found
    paired = [(cell, leaf) for row in change if row.right for leaf in _leaves(row)]
    return [] if helpers else paired or own


def _leaves(row: Row) -> Iterator[Statement]:
    return leaves(row.student.node) if row.student else iter(())


def _statement_before(row: Row, rows: Sequence[Row]) -> Statement:
    earlier = [other.student for other in rows[: rows.index(row)] if other.student]
    return next(statement for statement in reversed(earlier) if hasattr(statement.node, "lineno"))
