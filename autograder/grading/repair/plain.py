"""Removes differences between answers that change nothing, so that repair never blames them."""

import ast
from collections import Counter
from collections.abc import Collection, Iterator

from autograder.grading.repair.statements import EXITS, Node


def plain(node: Node) -> Node:
    """Strip a tree of what does nothing or never runs, and unindent each `else` that follows an exit."""
    for part in ast.walk(node):
        if isinstance(part, ast.FunctionDef):
            part.returns = None
        if isinstance(part, ast.arg):
            part.annotation = None
        for field, block in _blocks(part):
            setattr(part, field, list(_plain_block(block)) or [ast.copy_location(ast.Pass(), block[0])])
    return node


def join_steps(node: ast.AST, expected: Collection[str]) -> None:
    """Turn `step = f(x)` and a following `a, b = step` into `a, b = f(x)`, where nothing else uses `step`.

    A variable in `expected` stays: the solution has it too, so the second statement may lack something.
    """
    for function in [part for part in ast.walk(node) if isinstance(part, ast.FunctionDef)]:
        mentions = Counter(part.id for part in ast.walk(function) if isinstance(part, ast.Name))
        relays = {name for name, count in mentions.items() if count == 2 and name not in expected}
        for part in ast.walk(function):
            for field, block in _blocks(part):
                setattr(part, field, _joined(block, relays))


def _blocks(node: ast.AST) -> Iterator[tuple[str, list[ast.stmt]]]:
    for field in ("body", "orelse"):
        if isinstance(block := getattr(node, field, None), list) and block:
            yield field, block


def _plain_block(block: list[ast.stmt]) -> Iterator[ast.stmt]:
    for node in block:
        match node:
            case ast.Pass() | ast.Expr(value=ast.Constant()):
                pass
            case ast.If(test=ast.Constant(value=holds)):
                yield from _plain_block(node.body if holds else node.orelse)
            case ast.While(test=ast.Constant(value=holds)) if not holds:
                yield from _plain_block(node.orelse)
            case ast.Return() | ast.Raise() | ast.Break() | ast.Continue():
                yield node
                return
            case ast.If(body=[*_, last], orelse=otherwise) if otherwise and isinstance(last, EXITS):
                node.orelse, node.end_lineno = [], last.end_lineno
                yield node
                yield from _plain_block(otherwise)
            case _:
                yield node


def _joined(block: list[ast.stmt], relays: Collection[str]) -> list[ast.stmt]:
    kept: list[ast.stmt] = []
    for node in block:
        match kept[-1:], node:
            case [ast.Assign(targets=[ast.Name(id=name)]) as first], ast.Assign(
                value=ast.Name(id=passed)
            ) if passed == name and name in relays:
                first.targets = node.targets
                if not isinstance(node.targets[0], ast.Name):  # then the mistake may be on either line
                    first.end_lineno = node.end_lineno
            case _:
                kept.append(node)
    return kept
