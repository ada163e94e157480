"""Rewrites a right answer's statements in the student's own names, so that the two can stand together."""

import ast
import copy
from collections.abc import Iterator

from autograder.grading.repair.statements import Node, describe, resemblance, variable


class Names:
    """The student's name for each variable in one function of a right answer, as far as it is read."""

    def __init__(self, student: ast.AST, right: ast.AST, *, adopt: bool) -> None:
        """Without `adopt`, every variable keeps its name."""
        self.student_locals, self.right_locals = _locals(student), _locals(right)
        self._adopt = adopt
        self._names: dict[str, str] = {}
        self._last_read = _last_reads(right)

    def pair_parameters(self, student: ast.arguments, right: ast.arguments) -> None:
        """Match the right answer's parameters with the student's, by name or else by position."""
        known = {parameter.arg for parameter in right.args}
        self._names |= {name: name for name in known}
        if self._adopt and len(student.args) == len(right.args):
            for ours, theirs in zip(student.args, right.args, strict=True):
                if ours.arg not in known and theirs.arg not in self.student_locals:
                    self._names[theirs.arg] = ours.arg

    def translate(self, right: Node, student: ast.AST | None = None) -> Node:
        """Return a copy in the student's names. What it assigns is named as `student` names it."""
        right = copy.deepcopy(right)
        parts = list(ast.walk(right))
        before = dict(self._names)
        line = getattr(right, "lineno", 0)
        unused = {}
        for ours, theirs in _paired_targets(student, right) if self._adopt else ():
            if theirs.id == "_":
                unused[theirs] = ours.id
            elif ours.id != "_" and not self._is_taken(ours.id, theirs.id, line):
                self._names[theirs.id] = ours.id
        for part in parts:
            if isinstance(part, ast.Name) and part.id in self.right_locals and part.id not in self._names:
                taken = self._is_taken(part.id, part.id, line)
                self._names[part.id] = f"{part.id}_" if taken else part.id
        for part in parts:
            if isinstance(part, ast.Name):
                names = self._names | before if isinstance(part.ctx, ast.Load) else self._names
                part.id = unused.get(part) or names.get(part.id, part.id)
            elif isinstance(part, ast.arg):
                part.arg = self._names.get(part.arg, part.arg)
        return right

    def _is_taken(self, name: str, wanted_for: str, line: int) -> bool:
        """Say whether the name stands for another variable that is still needed after this line."""
        others = [theirs for theirs, ours in self._names.items() if ours == name and theirs != wanted_for]
        # A variable that is assigned again keeps its name: the assignment may stand in a branch or a loop.
        renamed = self._names.get(wanted_for, name) != name
        return renamed or any(self._last_read.get(other, 0) > line for other in others)


def adopt_attributes(student: ast.AST, right: Node) -> Node:
    """Return `right` with each attribute of `self` named as the student's likest one."""
    ours, theirs = _attributes(student), _attributes(right)
    pairs = [
        (resemblance(describe(ours[own]).words, describe(theirs[other]).words), own, other)
        for other in theirs
        for own in ours
        if own not in theirs and other not in ours
    ]
    names: dict[str, str] = {}
    for likeness, own, other in sorted(pairs, key=lambda pair: -pair[0]):
        if likeness >= 0.5 and other not in names and own not in names.values():
            names[other] = own
    if not names:
        return right
    right = copy.deepcopy(right)
    for part in ast.walk(right):
        if isinstance(part, ast.Attribute) and variable(part):
            part.attr = names.get(part.attr, part.attr)
    return right


def _attributes(tree: ast.AST) -> dict[str, ast.stmt]:
    """Return the first assignment to each attribute of `self`."""
    found: dict[str, ast.stmt] = {}
    for node in ast.walk(tree):
        match node:
            case ast.Assign(targets=[ast.Attribute(value=ast.Name(id="self"), attr=name)]):
                found.setdefault(name, node)
    return found


def _locals(function: ast.AST) -> set[str]:
    parts = list(ast.walk(function))
    assigned = {part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)}
    return (assigned | {part.arg for part in parts if isinstance(part, ast.arg)}) - {"_"}


def _last_reads(function: ast.AST) -> dict[str, int]:
    """Return the line of the last statement that reads each variable. A loop reads until its end."""
    last: dict[str, int] = {}
    for node in ast.walk(function):
        if isinstance(node, ast.stmt) and node is not function:
            line = (node.end_lineno or 0) + 1 if isinstance(node, ast.For | ast.While) else node.lineno
            for name in describe(node).reads:
                last[name] = max(line, last.get(name, 0))
    return last


def _paired_targets(student: ast.AST | None, right: ast.AST) -> Iterator[tuple[ast.Name, ast.Name]]:
    pairs = list(_zipped(_target(student), _target(right)))
    # Names that both use keep their meaning, so that `order, ranked = ...` stays a mistake.
    shared = {ours.id for ours, _ in pairs} & {theirs.id for _, theirs in pairs} - {"_"}
    yield from ((ours, theirs) for ours, theirs in pairs if not {ours.id, theirs.id} & shared)


def _target(node: ast.AST | None) -> ast.AST | None:
    match node:
        case ast.Assign(targets=[target]) | ast.AnnAssign(target=target) | ast.For(target=target):
            return target
    return None


def _zipped(ours: ast.AST | None, theirs: ast.AST | None) -> Iterator[tuple[ast.Name, ast.Name]]:
    if isinstance(ours, ast.Name) and isinstance(theirs, ast.Name):
        yield ours, theirs
    elif isinstance(ours, ast.Tuple) and isinstance(theirs, ast.Tuple) and len(ours.elts) == len(theirs.elts):
        for pair in zip(ours.elts, theirs.elts, strict=True):
            yield from _zipped(*pair)
