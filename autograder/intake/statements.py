"""A cell as top-level statements, each made of the smallest pieces that can be run without the others."""

import ast
import contextlib
import functools
import itertools
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal

from autograder.errors import Refused
from autograder.intake.budget import Budget
from autograder.intake.names import Names, names_in, single_imports
from autograder.intake.syntax import Part, parts_of
from autograder.program import BLANK

Kind = Literal["import", "definition", "plain", "header", "control", "broken"]
# What a piece binds its name to, as far as its text tells. Only running it would tell what a "result" is.
Value = Literal["function", "data", "result"]
_DATA = (ast.Constant, ast.JoinedStr, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.BinOp, ast.UnaryOp)
_DATA_FROM_LOOPS = (ast.ListComp, ast.SetComp, ast.DictComp)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_CONSTANT_PARTS = (ast.Constant, ast.Tuple, ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop, ast.Load)
_BROKEN_BINDING = re.compile(r"(?:\s|[@#].*\n)*(?:(?:def|class)\s+(\w+)|(\w+)\s*=)")
_STEPS_PER_PIECE = 20


@dataclass(frozen=True, eq=False)
class Piece:
    """A simple statement, a definition, or the header of an `if`, `for`, `with` or `try`."""

    kind: Kind
    names: Names
    span: tuple[int, int] = (0, 0)  # its bytes in the statement; a header's take in all that it governs
    conditional: bool = False  # running the statement may not run it
    in_loop: bool = False
    is_try: bool = False
    unfinished: str = ""  # where it has a blank or an error: its code, less comments and docstrings
    value: Value = "result"
    is_immutable: bool = False  # it binds an import, a function, or a constant such as a number
    header: "Piece | None" = None  # the header that it stands directly under


@dataclass(frozen=True, eq=False)
class Statement:
    """A top-level statement, with the line of its cell at which it starts."""

    source: str
    line: int
    pieces: tuple[Piece, ...]

    def keeping(self, wanted: Collection[Piece]) -> str:
        """Return the source with `()` in place of each piece that is not wanted. No line moves."""
        text = self.source.encode()
        kept, done, wanted = [], 0, set(wanted)
        for piece in self.pieces:
            start, end = piece.span
            if piece not in wanted and start >= done:
                kept += [text[done:start], b"(", b"\n" * text.count(b"\n", start, end), b")"]
                done = end
        return b"".join([*kept, text[done:]]).decode()


def statements_of(source: str, budget: Budget | None = None) -> tuple[Statement, ...]:
    """Return a cell's statements. Raise `Refused` if reading them takes more than the budget."""
    statements, steps = _read_cell(source)
    (budget or Budget()).spend(steps)
    return statements


@functools.lru_cache(maxsize=1024)  # most cells are the same in every submission
def _read_cell(source: str) -> tuple[tuple[Statement, ...], int]:
    """Return the statements, and the steps that it took to find them."""
    found: list[Statement] = []
    budget = Budget()
    with contextlib.suppress(Refused):  # the caller's own budget raises it again, for these steps
        for part in parts_of(source, budget):
            try:
                found += [_broken(part)] if part.body is None else list(_statements(part, part.body, budget))
            except RecursionError:
                found.append(_broken(part))
    return tuple(found), budget.spent


def _broken(part: Part) -> Statement:
    match = _BROKEN_BINDING.match(part.text)
    names = Names(binds={match[1] or match[2]} if match else set())
    return Statement(part.text, part.line, (Piece("broken", names, unfinished=part.text),))


def _statements(part: Part, body: list[ast.stmt], budget: Budget) -> Iterator[Statement]:
    text = part.text.encode()
    # The byte at which each line starts. Lines count from 1, so the first entry is unused.
    starts = [0, 0, *itertools.accumulate(len(line) + 1 for line in text.split(b"\n"))]

    def extent(node: ast.stmt) -> tuple[int, int, int]:
        line = min(child.lineno for child in (node, *getattr(node, "decorator_list", ())))
        return (
            line,
            starts[line] + node.col_offset,
            starts[node.end_lineno or line] + (node.end_col_offset or 0),
        )

    def pieces(node: ast.stmt, origin: int, above: Piece | None) -> Iterator[Piece]:
        budget.spend(_STEPS_PER_PIECE)
        _, start, end = extent(node)
        span = (start - origin, end - origin)
        own, inner = _header_and_body(node)
        in_loop = bool(above and above.in_loop) or isinstance(node, ast.For | ast.While)
        if inner:
            is_try = isinstance(node, ast.Try)
            header = Piece(
                "header", names_in(own), span, conditional=True, in_loop=in_loop, is_try=is_try, header=above
            )
            yield header
            for child in inner:
                yield from pieces(child, origin, header)
        else:
            yield Piece(
                _kind(node),
                names_in(own),
                span,
                conditional=above is not None,
                in_loop=in_loop,
                unfinished=_bare_code(node) if BLANK.encode() in text[start:end] else "",
                value=_value(node),
                is_immutable=_is_immutable(node),
                header=above,
            )

    for node in body:
        line, start, end = extent(node)
        line += part.line - 1
        if isinstance(node, ast.Import | ast.ImportFrom):
            for single in single_imports(node):
                budget.spend(_STEPS_PER_PIECE)
                piece = Piece("import", names_in([single]), value=_value(single), is_immutable=True)
                yield Statement(ast.unparse(single), line, (piece,))
        else:
            found = tuple(pieces(node, start, None))
            _separate_header_names(found)
            yield Statement(text[start:end].decode(), line, found)


def _separate_header_names(pieces: tuple[Piece, ...]) -> None:
    """Note each read of a loop's own variable, which needs no earlier binding of that name."""
    rebound = {name for piece in pieces if piece.kind != "header" for name in piece.names.binds}
    for piece in pieces:
        names, header = piece.names, piece.header
        while header:
            names.reads_from_header |= (names.reads & header.names.binds) - rebound
            header = header.header
        names.reads -= names.reads_from_header


def _header_and_body(node: ast.AST) -> tuple[list[ast.AST], list[ast.stmt]]:
    """Return a compound statement's own expressions, and the statements under it.

    A simple statement or a definition is all header.
    """
    if isinstance(node, _DEFINITIONS) or not (hasattr(node, "body") or isinstance(node, ast.Match)):
        return [node], []
    header: list[ast.AST] = []
    body: list[ast.stmt] = []
    for child in ast.iter_child_nodes(node):
        # An `elif` can't be left out by itself, so its test belongs to the first `if`.
        is_elif = (
            isinstance(node, ast.If) and isinstance(child, ast.If) and child.col_offset == node.col_offset
        )
        if is_elif or isinstance(child, ast.ExceptHandler | ast.match_case):
            tests, statements = _header_and_body(child)
            header += tests
            body += statements
        elif isinstance(child, ast.stmt):
            body.append(child)
        else:
            header.append(child)
    return header, body


def _kind(node: ast.stmt) -> Kind:
    if isinstance(node, _DEFINITIONS):
        return "definition"
    if isinstance(node, ast.Import | ast.ImportFrom):
        return "import"
    return "control" if isinstance(node, ast.Break | ast.Continue | ast.Raise) else "plain"


def _value(node: ast.stmt) -> Value:
    match node:
        case ast.ImportFrom() | ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return "function"
        case ast.AugAssign():
            return "data"
        case ast.Assign(targets=[ast.Name()], value=value) | ast.AnnAssign(value=value):
            if isinstance(value, ast.Lambda | ast.Name | ast.Attribute | ast.IfExp):
                return "function"
            return "data" if isinstance(value, _DATA + _DATA_FROM_LOOPS) else "result"
    return "result"


def _is_immutable(node: ast.stmt) -> bool:
    if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and node.value:
        return all(isinstance(child, _CONSTANT_PARTS) for child in ast.walk(node.value))
    return isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef)


def _bare_code(node: ast.stmt) -> str:
    """Return a dump of a statement without its docstrings, which are removed from `node` too."""
    for child in ast.walk(node):
        if isinstance(child, _DEFINITIONS) and ast.get_docstring(child, clean=False) is not None:
            del child.body[0]
    return ast.dump(node)
