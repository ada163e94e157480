"""Takes apart a statement that differs from the right one in several places."""

import ast
import copy
from collections.abc import Iterator
from dataclasses import dataclass

_MOST_PLACES = 4
_MOST_NODES = 150  # comparing two trees takes time as the product of their sizes


@dataclass(frozen=True)
class _Difference:
    size: int  # in nodes
    versions: list[ast.AST]  # of the right tree, each with one of the student's places


def single_slips(student: ast.stmt, right: ast.stmt) -> list[str]:
    """Return the right statement several times, each with one of the student's differences from it."""
    if max(_size(student), _size(right)) > _MOST_NODES:
        return []
    versions = _Comparison().of(student, right).versions
    return list(map(ast.unparse, versions)) if 2 <= len(versions) <= _MOST_PLACES else []


class _Comparison:
    def __init__(self) -> None:
        self._known: dict[tuple[ast.AST, ast.AST], _Difference] = {}

    def of(self, student: ast.AST, right: ast.AST) -> _Difference:
        """Return the smallest way in which the student's tree can be said to differ."""
        if (student, right) not in self._known:
            self._known[student, right] = min(self._ways(student, right), key=lambda way: way.size)
        return self._known[student, right]

    def _ways(self, student: ast.AST, right: ast.AST) -> Iterator[_Difference]:
        yield _Difference(_size(student) + _size(right), [student])
        if type(student) is type(right):
            yield self._field_by_field(student, right)
        if isinstance(student, ast.expr) and isinstance(right, ast.expr):
            for operand in _operands(right):  # the student left out a step, such as a square root
                inner = self.of(student, operand)
                versions = [_swapped(right, operand, version) for version in inner.versions]
                yield _Difference(_size(right) - _size(operand) + inner.size, [operand, *versions])
            for operand in _operands(student):  # the student added one
                inner = self.of(operand, right)
                versions = [_swapped(student, operand, right), *inner.versions]
                yield _Difference(_size(student) - _size(operand) + inner.size, versions)

    def _field_by_field(self, student: ast.AST, right: ast.AST) -> _Difference:
        size, versions = 0, []
        for field, theirs in ast.iter_fields(right):
            ours = getattr(student, field)
            pairs: list[tuple[ast.AST, ast.AST]] = []
            others = []  # values for the whole field
            if field == "keywords":
                own, known = ({keyword.arg: keyword for keyword in side} for side in (ours, theirs))
                pairs = [(own[name], known[name]) for name in known if name in own]
                others = [[*theirs, own[name]] for name in own if name not in known]
                others += [[kept for kept in theirs if kept.arg != name] for name in known if name not in own]
            elif isinstance(ours, ast.AST) and isinstance(theirs, ast.AST) and field != "op":
                pairs = [(ours, theirs)]
            elif isinstance(theirs, list) and len(ours) == len(theirs) and field not in ("ops", "names"):
                pairs = [pair for pair in zip(ours, theirs, strict=True) if None not in pair]
            elif _dumped(ours) != _dumped(theirs):
                others = [ours]
            for own_part, right_part in pairs:
                inner = self.of(own_part, right_part)
                size += inner.size
                versions += [_swapped(right, right_part, version) for version in inner.versions]
            for value in others:
                size += max(1, abs(_size(value) - _size(theirs)))
                versions.append(version := copy.copy(right))
                setattr(version, field, value)
        return _Difference(size, versions)


def _operands(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.Call):
        return [*node.args, *([node.func.value] if isinstance(node.func, ast.Attribute) else [])]
    return [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]


def _swapped(tree: ast.AST, old: ast.AST, new: ast.AST) -> ast.AST:
    """Return a copy of a tree with `new` in the place of `old`."""
    return copy.deepcopy(tree, {id(old): new})


def _size(value: object) -> int:
    if isinstance(value, list):
        return sum(map(_size, value))
    return sum(1 for _ in ast.walk(value)) if isinstance(value, ast.AST) else 0


def _dumped(value: object) -> object:
    if isinstance(value, list):
        return list(map(_dumped, value))
    return ast.dump(value) if isinstance(value, ast.AST) else repr(value)
