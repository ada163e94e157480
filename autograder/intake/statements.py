"""A cell as top-level statements, each made of the smallest pieces that can be run without the others."""

import ast
import functools
import itertools
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal

from autograder.intake.names import Names, names_in, single_imports
from autograder.intake.syntax import Part, parts_of
from autograder.program import BLANK

Kind = Literal["import", "definition", "plain", "header", "control", "probe", "broken"]
# What a piece binds its name to, as far as its text tells. Only running it would tell what a "result" is.
Value = Literal["module", "function", "data", "result"]
_DATA = (ast.Constant, ast.JoinedStr, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.BinOp, ast.UnaryOp)
_DATA_FROM_LOOPS = (ast.ListComp, ast.SetComp, ast.DictComp)
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_BROKEN_BINDING = re.compile(r"\A(?:\s*(?:[@#].*)?\n)*\s*(?:(?:def|class)\s+(\w+)|(\w+)\s*=)")


@dataclass(frozen=True, eq=False)
class Piece:
    """A simple statement, a definition, or the header of an `if`, `for`, `with` or `try`."""

    kind: Kind
    names: Names
    span: tuple[int, int] = (0, 0)  # its bytes in the statement; a header's take in all that it governs
    conditional: bool = False  # running the statement may not run it
    in_loop: bool = False
    unfinished: str = ""  # where it has a blank or an error: its code, less comments and docstrings
    value: Value = "result"


@dataclass(frozen=True, eq=False)
class Statement:
    source: str
    line: int
    pieces: tuple[Piece, ...]

    def keeping(self, wanted: Collection[Piece]) -> str:
        """The source with every other piece emptied. No line moves."""
        text = self.source.encode()
        kept, done = [], 0
        for piece in self.pieces:
            start, end = piece.span
            if piece not in wanted and start >= done:
                kept += [text[done:start], b"(", b"\n" * text.count(b"\n", start, end), b")"]
                done = end
        return b"".join([*kept, text[done:]]).decode()


@functools.lru_cache(maxsize=1024)  # most cells are the same in every submission
def statements_of(source: str) -> tuple[Statement, ...]:
    found: list[Statement] = []
    for part in parts_of(source):
        try:
            found += [_broken(part)] if part.body is None else list(_statements(part, part.body))
        except RecursionError:
            found.append(_broken(part))
    return tuple(found)


def _broken(part: Part) -> Statement:
    match = _BROKEN_BINDING.match(part.text)
    names = Names(binds={match[1] or match[2]} if match else set())
    return Statement(part.text, part.line, (Piece("broken", names, unfinished=part.text),))


def _statements(part: Part, body: list[ast.stmt]) -> Iterator[Statement]:
    text = part.text.encode()
    starts = [0, 0, *itertools.accumulate(len(line) + 1 for line in text.split(b"\n"))]

    def extent(node: ast.stmt) -> tuple[int, int, int]:
        line = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        return (
            line,
            starts[line] + node.col_offset,
            starts[node.end_lineno or line] + (node.end_col_offset or 0),
        )

    def pieces(node: ast.stmt, origin: int, headers: tuple[Names, ...], in_loop: bool) -> Iterator[Piece]:
        _, start, end = extent(node)
        span = (start - origin, end - origin)
        header, inner = _header_and_body(node)
        names = names_in(header)
        for outer in headers:
            names.now -= outer.binds
            names.calls |= outer.calls
        if inner:
            in_loop |= isinstance(node, ast.For | ast.While)
            yield Piece("header", names, span, conditional=True, in_loop=in_loop)
            for child in inner:
                yield from pieces(child, origin, (*headers, names), in_loop)
        else:
            unfinished = _bare_code(node) if BLANK.encode() in text[start:end] else ""
            yield Piece(_kind(node), names, span, bool(headers), in_loop, unfinished, _value(node))

    for node in body:
        line, start, end = extent(node)
        line += part.line - 1
        if isinstance(node, ast.Import | ast.ImportFrom):
            for single in single_imports(node):
                piece = Piece("import", names_in([single]), value=_value(single))
                yield Statement(ast.unparse(single), line, (piece,))
        else:
            yield Statement(text[start:end].decode(), line, tuple(pieces(node, start, (), False)))


def _header_and_body(node: ast.AST) -> tuple[list[ast.AST], list[ast.stmt]]:
    """A compound statement's own expressions and the statements under it. Any other is all header."""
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
            header, body = header + tests, body + statements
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
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Name):
        return "probe"  # as in `try: helper` and `except NameError:`
    return "control" if isinstance(node, ast.Break | ast.Continue | ast.Raise) else "plain"


def _value(node: ast.stmt) -> Value:
    match node:
        case ast.Import():
            return "module"
        case ast.ImportFrom() | ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return "function"
        case ast.AugAssign():
            return "data"
        case ast.Assign(targets=[ast.Name()], value=value) | ast.AnnAssign(value=value):
            if isinstance(value, ast.Lambda | ast.Name | ast.Attribute | ast.IfExp):
                return "function"
            return "data" if isinstance(value, _DATA + _DATA_FROM_LOOPS) else "result"
    return "result"


def _bare_code(node: ast.stmt) -> str:
    for each in ast.walk(node):
        if isinstance(each, _DEFINITIONS) and ast.get_docstring(each) is not None:
            del each.body[0]
    return ast.dump(node)
