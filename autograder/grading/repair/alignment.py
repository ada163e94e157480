"""Lays an answer's statements beside a right answer's, in rows. Either side, read downwards, is a program."""

import ast
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from autograder.grading.repair.renaming import Names, adopt_attributes
from autograder.grading.repair.statements import (
    Compound,
    Definition,
    Statement,
    describe,
    header,
    resemblance,
)

# Two statements that are less alike than this stand in rows of their own.
_WORTH_PAIRING = 0.4
_ELSE = Statement(ast.Pass(), "else:\n    pass", frozenset(), frozenset(), Counter(), exits=False)


@dataclass(frozen=True, eq=False)
class Row:
    student: Statement | None
    right: Statement | None  # in the student's names
    depth: int  # of indentation
    function: str  # the function that it stands in, if any

    @property
    def differs(self) -> bool:
        """Say whether the two sides are not the same statement."""
        return not (self.student and self.right and self.student.text == self.right.text)


def align(student: Definition, right: Definition, *, adopt_names: bool = True) -> list[Row]:
    """Return the rows of two definitions of one exercise."""
    if adopt_names:
        right = adopt_attributes(student, right)
    rows: list[Row] = []
    for row in _definition_rows(student, right, 0, adopt_names):
        place = len(rows)
        while place and _must_precede(row, rows[place - 1]):
            place -= 1
        rows.insert(place, row)
    return rows


def _must_precede(row: Row, earlier: Row) -> bool:
    """Say whether a statement that the student lacks changes what a statement of theirs alone reads."""
    if row.student or earlier.right or not (row.right and earlier.student) or row.depth != earlier.depth:
        return False
    independent = not earlier.student.writes & (row.right.reads | row.right.writes)
    return independent and not earlier.student.exits and bool(row.right.writes & earlier.student.reads)


def _definition_rows(student: Definition, right: Definition, depth: int, adopt: bool) -> Iterator[Row]:
    if isinstance(student, ast.FunctionDef) and isinstance(right, ast.FunctionDef):
        names = Names(student, right, adopt=adopt)
        names.pair_parameters(student.args, right.args)
        yield from _compound_rows(student, right, depth, student.name, names)
    elif isinstance(student, ast.ClassDef) and isinstance(right, ast.ClassDef):
        yield Row(header(student), header(right), depth, "")
        methods = {node.name: node for node in student.body if isinstance(node, ast.FunctionDef)}
        unpaired = list(right.body)
        for node in student.body:
            namesakes = [other for other in unpaired if methods.get(getattr(other, "name", "")) is node]
            if isinstance(node, ast.FunctionDef) and namesakes and isinstance(namesakes[0], Definition):
                unpaired.remove(namesakes[0])
                yield from _definition_rows(node, namesakes[0], depth + 1, adopt)
            else:
                yield Row(describe(node), None, depth + 1, "")
        yield from (Row(None, describe(node), depth + 1, "") for node in unpaired)
    else:
        yield Row(describe(student), describe(right), depth, "")


def _compound_rows(
    student: Compound, right: Compound, depth: int, function: str, names: Names
) -> Iterator[Row]:
    yield Row(header(student), describe(names.translate(header(right).node, student)), depth, function)
    yield from _block_rows(student.body, right.body, depth + 1, function, names)
    ours, theirs = getattr(student, "orelse", []), getattr(right, "orelse", [])
    if ours or theirs:
        yield Row(_ELSE, _ELSE, depth, function)
        yield from _block_rows(ours, theirs, depth + 1, function, names)


def _block_rows(
    student: Sequence[ast.stmt], right: Sequence[ast.stmt], depth: int, function: str, names: Names
) -> Iterator[Row]:
    for ours, theirs in _pairs(
        [describe(node) for node in student], [describe(node) for node in right], names
    ):
        if ours is None or theirs is None:
            yield Row(ours, theirs and describe(names.translate(theirs.node)), depth, function)
        elif type(ours.node) is type(theirs.node) and isinstance(ours.node, Compound):
            assert isinstance(theirs.node, Compound)
            yield from _compound_rows(ours.node, theirs.node, depth, function, names)
        else:
            yield Row(ours, describe(names.translate(theirs.node, ours.node)), depth, function)


def _pairs(
    student: Sequence[Statement], right: Sequence[Statement], names: Names
) -> list[tuple[Statement | None, Statement | None]]:
    """Pair the statements of two blocks, in order, so that the pairs are as alike as can be."""
    # best[i][j] is the most that pairing student[i:] with right[j:] can gain.
    best = [[0.0] * (len(right) + 1) for _ in range(len(student) + 1)]
    for i in reversed(range(len(student))):
        for j in reversed(range(len(right))):
            gain = _likeness(student[i], right[j], names) - _WORTH_PAIRING
            best[i][j] = max(best[i + 1][j + 1] + gain, best[i + 1][j], best[i][j + 1])
    pairs: list[tuple[Statement | None, Statement | None]] = []
    i = j = 0
    while i < len(student) or j < len(right):
        if i < len(student) and best[i][j] == best[i + 1][j]:
            pairs.append((student[i], None))
            i += 1
        elif j < len(right) and best[i][j] == best[i][j + 1]:
            pairs.append((None, right[j]))
            j += 1
        else:
            pairs.append((student[i], right[j]))
            i, j = i + 1, j + 1
    return pairs


def _likeness(student: Statement, right: Statement, names: Names) -> float:
    if student.exits != right.exits and not isinstance(student.node, Compound) | isinstance(
        right.node, Compound
    ):
        return 0
    likeness = 0.6 * resemblance(student.operations, right.operations)
    likeness += 0.4 * resemblance(Counter(student.reads), Counter(right.reads))
    if type(student.node) is type(right.node):
        likeness += 0.1 if isinstance(student.node, ast.Assign | ast.Expr) else 0.45
    if student.writes & right.writes:
        likeness += 0.7 * resemblance(Counter(student.writes), Counter(right.writes))
    elif student.writes & names.right_locals and right.writes & names.student_locals:
        likeness -= 0.4  # each has its counterpart elsewhere
    elif any(name.startswith("self.") for name in student.writes | right.writes):
        likeness -= 0.4  # attributes already have the student's names
    return likeness
