"""Statements as repair compares them: what each reads, writes and does, whatever its layout."""

import ast
import copy
import functools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

Node = TypeVar("Node", bound=ast.AST)
Compound = ast.If | ast.For | ast.While | ast.With | ast.FunctionDef | ast.ClassDef
Definition = ast.FunctionDef | ast.ClassDef
EXITS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_BLANK_NAME = "__blank__"
# Syntax that is an operation by itself. A comprehension counts as the loop that it is.
_SYNTAX: dict[type, str] = {
    ast.Subscript: "[]",
    ast.Slice: ":",
    ast.For: "for",
    ast.comprehension: "for",
    ast.While: "while",
    ast.If: "if",
    ast.IfExp: "if",
    ast.Raise: "raise",
    ast.Break: "break",
    ast.Continue: "continue",
}


@dataclass(frozen=True, eq=False)
class Statement:
    """A whole statement, or the header of one. An attribute of `self` counts as the variable "self.x"."""

    node: ast.stmt
    text: str
    reads: frozenset[str]
    writes: frozenset[str]  # assigned, or changed through an item or a method
    operations: Counter[str]  # the functions, attributes, operators and constants that it uses
    exits: bool  # it can leave the block that it stands in

    @property
    def is_blank(self) -> bool:
        """Say whether the statement still has a `???`."""
        return _BLANK_NAME in self.reads

    @property
    def lines(self) -> range:
        """Return the numbers of the statement's lines."""
        return range(self.node.lineno, (self.node.end_lineno or self.node.lineno) + 1)

    @property
    def words(self) -> Counter[str]:
        """Count its operations, and the names that it reads."""
        return self.operations | Counter(self.reads)


@functools.lru_cache(maxsize=2048)  # an answer is laid beside many right answers
def describe(node: ast.stmt) -> Statement:
    """Return what a statement reads, writes and does, with all the statements under it.

    The result is remembered, so change a tree only before it is described, or change a copy.
    """
    reads: set[str] = set()
    writes: set[str] = set()
    private: set[str | None] = set()  # to a comprehension or a lambda
    for part in ast.walk(node):
        if isinstance(part, ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp):
            private |= {variable(name) for loop in part.generators for name in ast.walk(loop.target)}
        elif isinstance(part, ast.Lambda):
            private |= {parameter.arg for parameter in part.args.args}
        name = variable(part)
        if name and name not in private and isinstance(part, ast.Name | ast.Attribute):
            (reads if isinstance(part.ctx, ast.Load) else writes).add(name)
        if changed := _changed_in_place(part):
            reads.add(changed)
            writes.add(changed)
    if isinstance(node, Definition):
        writes = {node.name, f"self.{node.name}"} | {name for name in writes if name.startswith("self.")}
    if isinstance(node, ast.Import | ast.ImportFrom):
        writes = {alias.asname or alias.name.split(".")[0] for alias in node.names}
    operations = Counter(_operations(node))
    return Statement(
        node,
        ast.unparse(node),
        frozenset(reads - {"self"}),
        frozenset(writes - {"_"}),
        operations,
        _exits(node),
    )


@functools.lru_cache(maxsize=1024)
def header(node: Compound) -> Statement:
    """Return the first line of a compound statement, with `pass` for its body."""
    bare = copy.copy(node)
    bare.body = [ast.Pass()]
    if isinstance(bare, ast.If | ast.For | ast.While):
        bare.orelse = []
    bare.end_lineno = max(getattr(part, "end_lineno", None) or node.lineno for part in _parts_of_header(bare))
    return describe(bare)


def leaves(node: ast.stmt) -> Iterator[Statement]:
    """Yield the simple statements and the headers that a statement consists of."""
    if not isinstance(node, Compound):
        yield from [] if isinstance(node, ast.Pass) else [describe(node)]
        return
    yield header(node)
    for child in (*node.body, *getattr(node, "orelse", ())):
        yield from leaves(child)


def variable(node: ast.AST) -> str | None:
    """Return the variable that an expression is, if it is one."""
    match node:
        case ast.Name(id=name):
            return name
        case ast.Attribute(value=ast.Name(id="self"), attr=name):
            return f"self.{name}"
    return None


def total(bags: Iterable[Counter[str]]) -> Counter[str]:
    """Add up bags of words."""
    words: Counter[str] = Counter()
    for bag in bags:
        words.update(bag)
    return words


def resemblance(first: Counter[str], second: Counter[str]) -> float:
    """Return the share of two bags of words that they have in common, from 0 to 1."""
    size = first.total() + second.total()
    return 2 * (first & second).total() / size if size else 1


def _parts_of_header(bare: Compound) -> list[ast.AST]:
    return [ast.Pass(), *(part for child in ast.iter_child_nodes(bare) for part in ast.walk(child))]


def _changed_in_place(node: ast.AST) -> str | None:
    target: ast.AST
    match node:
        case ast.AugAssign(target=target) | ast.Expr(value=ast.Call(func=ast.Attribute(value=target))):
            pass
        case ast.Subscript(value=target, ctx=ast.Store() | ast.Del()):
            pass
        case _:
            return None
    while not variable(target) and isinstance(target, ast.Subscript | ast.Attribute | ast.Call):
        target = target.func if isinstance(target, ast.Call) else target.value
    return None if variable(target) in ("self", "super", _BLANK_NAME) else variable(target)


def _exits(node: ast.AST, exits: tuple[type, ...] = EXITS) -> bool:
    if isinstance(node, Definition):
        return False
    inner = (ast.Return, ast.Raise) if isinstance(node, ast.For | ast.While) else exits
    return isinstance(node, exits) or any(_exits(child, inner) for child in ast.iter_child_nodes(node))


def _operations(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Subscript(value=ast.Name(id="__blank__")):
            return
        case ast.Attribute(attr=name) if not variable(node):
            yield name
        case ast.Call(func=ast.Name(id=name)) | ast.Call(func=ast.Attribute(ast.Name(id="self"), name)):
            yield name
        case ast.keyword(arg=str(name), value=ast.Constant(value=bool(value))):
            yield f"{name}={value}"
            return
        case ast.Constant(value=value):
            yield repr(value)
        case ast.MatMult():
            yield "matmul"
        case ast.operator() | ast.cmpop() | ast.boolop() | ast.unaryop():
            yield type(node).__name__
        case _ if type(node) in _SYNTAX:
            yield _SYNTAX[type(node)]
    for child in ast.iter_child_nodes(node):
        yield from _operations(child)
