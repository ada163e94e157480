"""Small mechanical changes to a solution. A suite that accepts one has a gap, unless it changes nothing."""

import ast
import copy
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

_OPERATORS: dict[type, tuple[type, ...]] = {
    ast.Add: (ast.Sub,),
    ast.Sub: (ast.Add,),
    ast.Mult: (ast.Div,),
    ast.Div: (ast.Mult,),
    ast.FloorDiv: (ast.Mult,),
    ast.Mod: (ast.FloorDiv,),
    ast.Pow: (ast.Mult,),
    ast.BitOr: (ast.BitAnd,),
    ast.BitAnd: (ast.BitOr,),
    ast.And: (ast.Or,),
    ast.Or: (ast.And,),
    ast.Lt: (ast.LtE, ast.Gt),
    ast.LtE: (ast.Lt, ast.Gt),
    ast.Gt: (ast.GtE, ast.Lt),
    ast.GtE: (ast.Gt, ast.Lt),
    ast.Eq: (ast.NotEq,),
    ast.NotEq: (ast.Eq,),
    ast.In: (ast.NotIn,),
    ast.NotIn: (ast.In,),
    ast.Is: (ast.IsNot,),
    ast.IsNot: (ast.Is,),
}
_DROPPABLE = (ast.Assign, ast.AugAssign, ast.Expr, ast.Raise, ast.Break, ast.Continue, ast.If)


@dataclass(frozen=True)
class Mutant:
    name: str  # "old line -> new line", which survives edits elsewhere in the solution
    code: str


def mutants_of(source: str) -> list[Mutant]:
    """Return each distinct program that one small change makes of `source`."""
    tree = _without_prose(ast.parse(source))
    original = ast.unparse(tree).split("\n")
    codes = []
    for index, node in enumerate(ast.walk(tree)):
        for change in _changes(node):
            copied = copy.deepcopy(tree)
            change(list(ast.walk(copied))[index])
            codes.append(ast.unparse(copied))
    mutants, seen = [], Counter[str]()
    for code in dict.fromkeys(codes):
        pairs = zip(original, code.split("\n"), strict=False)
        if difference := next(((old, new) for old, new in pairs if old != new), None):
            name = " -> ".join(line.strip() for line in difference)
            seen[name] += 1
            mutants.append(Mutant(name if seen[name] == 1 else f"{name} #{seen[name]}", code))
    return mutants


def _without_prose(tree: ast.Module) -> ast.Module:
    """Remove docstrings and annotations. They do nothing, so changing them would test nothing."""
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node) is not None:
            node.body = node.body[1:] or [ast.Pass()]
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        if isinstance(node, ast.arg):
            node.annotation = None
    return tree


def _changes(node: ast.AST) -> Iterator[Callable[[Any], None]]:
    def setting(field: str, value: object) -> Callable[[Any], None]:
        return lambda copied: setattr(copied, field, value)

    def replacing(field: str, index: int, value: object) -> Callable[[Any], None]:
        return lambda copied: getattr(copied, field).__setitem__(index, value)

    match node:
        case ast.BinOp(op=operator) | ast.AugAssign(op=operator) | ast.BoolOp(op=operator):
            yield from (setting("op", other()) for other in _OPERATORS.get(type(operator), ()))
        case ast.Compare(ops=operators):
            for index, relation in enumerate(operators):
                yield from (replacing("ops", index, other()) for other in _OPERATORS.get(type(relation), ()))
        case ast.UnaryOp(op=ast.USub()):
            yield setting("op", ast.UAdd())
        case ast.UnaryOp(op=ast.Not() | ast.Invert()):
            yield setting("operand", copy.deepcopy(node))
        case ast.Constant(value=bool(value)):
            yield setting("value", not value)
        case ast.Constant(value=int(value)):
            # Axes are integers too.
            yield from (setting("value", value + step) for step in (1, -1))
        case ast.Constant(value=float(value)):
            yield setting("value", value / 2 if value else 1.0)
    for field in ("body", "orelse"):
        body = getattr(node, field, None)
        for index, statement in enumerate(body if isinstance(body, list) else []):
            if isinstance(statement, _DROPPABLE):
                yield replacing(field, index, ast.Pass())
