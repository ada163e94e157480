"""Measures how much of the work of a right answer a student's answer holds, without running it.

Work is the operations that a right answer has beyond the starter's.
"""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from autograder.grading.repair.alignment import Row
from autograder.grading.repair.changes import Change, Changes
from autograder.grading.repair.statements import (
    Compound,
    Definition,
    Statement,
    describe,
    header,
    leaves,
    total,
)
from autograder.intake.syntax import parts_of

# A placeholder is made of these and of constants, so they count for little.
_COMMON = frozenset({"int", "float", "list", "tuple", "len", "item", "tensor", "[]", "USub", "for", "if"})
_COMMON_WEIGHT = 0.25
_BUILTINS = frozenset({"len", "bool", "int", "float", "str", "list", "range", "any", "all"})


class Work:
    """What one exercise leaves for the student to write."""

    def __init__(self, starter: Sequence[Definition], right: Iterable[Sequence[Definition]]) -> None:
        self._given = operations_of(starter)
        self._given_statements = [leaf for node in starter for leaf in leaves(node) if not leaf.is_blank]
        self._right = [operations_of(definitions) for definitions in right]

    def share_in(self, operations: Counter[str]) -> float:
        """Return the most that these operations cover of any right answer's work, from 0 to 1."""
        shares = [
            _weight((operations & right) - self._given) / whole
            for right in self._right
            if (whole := _weight(right - self._given))
        ]
        return max(shares, default=1)

    def statements(self, rows: Iterable[Row]) -> int:
        """Count the right answer's statements in these rows, without those that the starter gives."""
        given = [(type(leaf.node), leaf.operations) for leaf in self._given_statements]
        count = 0
        for leaf in (leaf for row in rows if row.right for leaf in leaves(row.right.node)):
            if (type(leaf.node), leaf.operations) in given:
                given.remove((type(leaf.node), leaf.operations))
            else:
                count += not isinstance(leaf.node, Definition)
        return count

    def unwritten_share(self, made: Sequence[Change], changes: Changes) -> float:
        """Return the share of the work that these changes put in the place of blanks and placeholders."""
        unwritten = [change for change in made if _is_unwritten(change, made, changes)]
        return min(1, self.statements(changes.switched(unwritten)) / max(1, self.statements(changes.rows)))


def is_common(operation: str) -> bool:
    """Say whether an operation is a constant, or so ordinary that a placeholder would use it."""
    is_constant = operation in ("None", "True", "False") or operation[0] in "0123456789'\""
    return is_constant or operation in _COMMON


def operations_of(nodes: Iterable[ast.stmt]) -> Counter[str]:
    """Count the operations in these statements."""
    return total(describe(node).operations for node in nodes)


def live_operations(answer: Sequence[Definition], changes: Changes, made: Sequence[Change]) -> Counter[str]:
    """Return the answer's operations that affect a result, as it stands or once it is repaired.

    Code that no input reaches does not count, even if the repair replaces the condition that shuts it off.
    """
    _, supplied = changes.operations(made)
    repaired = [node for node in parts_of(changes.source(made))[0].body or () if isinstance(node, Definition)]
    reachable = total(statement.operations for statement in _flattened(answer, into_definitions=True))
    return _live_in(answer) | ((_live_in(repaired) - supplied) & reachable)


def _weight(operations: Counter[str]) -> float:
    return sum(count * (_COMMON_WEIGHT if is_common(name) else 1) for name, count in operations.items())


def _is_unwritten(change: Change, made: Sequence[Change], changes: Changes) -> bool:
    """Say whether the student's side of a change is a blank, a placeholder or nothing."""
    written = [row.student for row in (*change, *changes.temporaries_of([change], made)) if row.student]
    if any(statement.is_blank for statement in written):
        return True
    ours = total(statement.operations for statement in written)
    _, theirs = changes.operations([change])
    # Where the right statement is as plain as a placeholder, what the two share tells them apart.
    return all(map(is_common, ours)) and 2 * _weight(ours & theirs) < _weight(theirs)


def _live_in(definitions: Iterable[Definition]) -> Counter[str]:
    return total(statement.operations for node in definitions for statement in _live(node))


def _live(node: Definition) -> list[Statement]:
    """Return the statements that can affect what a definition returns, raises or keeps in `self`."""
    if isinstance(node, ast.ClassDef):
        return [found for child in node.body if isinstance(child, Definition) for found in _live(child)]
    statements = list(_flattened(node.body))
    live = [header(node), *filter(_has_effect, statements)]
    if isinstance(node.body[-1], ast.Expr | ast.Assign) and not any(line.exits for line in statements):
        live.append(statements[-1])  # the student forgot to return it
    while True:
        needed = frozenset().union(*(statement.reads for statement in live))
        more = [statement for statement in statements if statement not in live and statement.writes & needed]
        if not more:
            return live
        live += more


def _has_effect(statement: Statement) -> bool:
    keeps = any(name.startswith("self.") for name in statement.writes)
    return statement.exits or (keeps and not isinstance(statement.node, Definition))


def _flattened(block: Sequence[ast.stmt], into_definitions: bool = False) -> Iterator[Statement]:
    """Yield the simple statements and headers of a block that some input can reach."""
    for node in block:
        whole = describe(node)
        if isinstance(node, ast.If) and header(node).reads <= _BUILTINS:
            continue  # no input decides whether it runs
        if isinstance(node, Compound) and (into_definitions or not isinstance(node, Definition)):
            # A header matters as soon as any statement under it does.
            yield replace(header(node), writes=whole.writes, exits=whole.exits)
            yield from _flattened([*node.body, *getattr(node, "orelse", ())], into_definitions)
        else:
            yield whole
