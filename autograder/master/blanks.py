"""Turns the marked parts of a master cell into what students see."""

import ast
import functools
import io
import re
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches

from autograder.lab import TEXT_STUB

SOLUTION = ("### BEGIN SOLUTION", "### END SOLUTION")
MARK_SCHEME = ("=== BEGIN MARK SCHEME ===", "=== END MARK SCHEME ===")
# Within a marking guide, what follows this line is a rubric. No guide in prose holds it by accident.
RUBRIC_LINE = re.compile(r"^ *=+ *RUBRIC ITEMS *=+ *$", re.MULTILINE | re.IGNORECASE)
STATEMENT = "# SOLUTION"
BLOCK_COMMENT = "# Your code here: as many lines as you need."

_MARKER_WORDS = ["BEGIN SOLUTION", "END SOLUTION", "SOLUTION", "BEGIN HIDDEN TESTS", "END HIDDEN TESTS"]
_MARKER_WORDS += ["BEGIN MARK SCHEME", "END MARK SCHEME"]


class MarkerError(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


@dataclass(frozen=True)
class Blanked:
    source: str
    removed: tuple[str, ...]  # what the student must not see


def blank_text(source: str) -> Blanked:
    """Return a written answer without its model answer and marking guide."""
    lines = source.split("\n")
    _refuse_near_markers(_text_lines(lines), allowed=SOLUTION + MARK_SCHEME)
    guides = _cut(lines, MARK_SCHEME, [])
    model_answers = _cut(lines, SOLUTION, [TEXT_STUB])
    for number, line in enumerate(source.split("\n"), start=1):
        if RUBRIC_LINE.match(line) and not RUBRIC_LINE.search("\n".join(guides)):
            raise MarkerError(number, f"`{line.strip()}` belongs after `{MARK_SCHEME[0]}`, inside the guide")
    return Blanked("\n".join(lines).strip(), (*guides, *model_answers))


def marked_text(source: str) -> tuple[str, str]:
    """Return a written answer's model answer, and its marking guide."""
    lines = source.split("\n")
    guides = _cut(lines, MARK_SCHEME, [])
    return "\n\n".join(_cut(lines, SOLUTION, [])).strip("\n"), "\n\n".join(guides)


@functools.lru_cache(maxsize=256)  # each command reads a master several times
def blank_code(source: str) -> Blanked:
    """Return an answer cell with a `???` for each marked statement and block."""
    try:
        statements = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.stmt)]
    except SyntaxError as error:
        raise MarkerError(error.lineno or 1, f"the solution is not valid Python ({error.msg})") from error
    lines = source.split("\n")
    comments = dict(_comments(source))
    _refuse_near_markers(comments, allowed=(*SOLUTION, STATEMENT))
    blocks = _regions(lines, SOLUTION)

    edits = [_blank_block(source, statements, first, last) for first, last in blocks]
    for line, comment in comments.items():
        if _is_marker(comment, SOLUTION) and not _is_marker(lines[line - 1], SOLUTION):
            raise MarkerError(line, f"`{comment}` must stand on a line of its own")
        if _is_marker(comment, (STATEMENT,)) and not any(first < line < last for first, last in blocks):
            edits.append(_blank_statement(source, statements, line))
    for first, last, replacement, _ in sorted(edits, reverse=True):
        lines[first - 1 : last] = [replacement]
    return Blanked("\n".join(lines), tuple(text for *_, removed in edits for text in removed))


def refuse_markers(source: str) -> None:
    """Raise `MarkerError` at any marker. Call it on a cell that is released as it is."""
    _refuse_near_markers(_text_lines(source.split("\n")), allowed=())


def without_markers(source: str, kind: str) -> str:
    """Return a master cell as the solutions show it."""
    lines = []
    for line in source.split("\n"):
        if _is_marker(line, MARK_SCHEME[:1]):
            lines += ["---", "**Marking guide**", ""]
        elif not _is_marker(line, SOLUTION + MARK_SCHEME) and not RUBRIC_LINE.match(line):
            lines.append(re.sub(rf"\s*{STATEMENT}\s*$", "", line) if kind == "code" else line)
    return "\n".join(lines)


def _is_marker(text: str, markers: tuple[str, ...]) -> bool:
    return text.strip() in markers


def _comments(source: str) -> Iterator[tuple[int, str]]:
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.COMMENT:
            yield token.start[0], token.string


def _text_lines(lines: list[str]) -> dict[int, str]:
    """Return each line by its number, cut down to its trailing comment if it has one."""
    return {number: re.sub(r"^.*\S\s+(?=#)", "", line) for number, line in enumerate(lines, start=1)}


def _refuse_near_markers(candidates: dict[int, str], allowed: tuple[str, ...]) -> None:
    """Raise `MarkerError` at a text that looks like a marker, and is not one of those `allowed`."""
    for line, text in candidates.items():
        if _is_marker(text, allowed):
            continue
        words = " ".join(re.findall(r"[A-Za-z]+", text))
        capitals = re.search(r"#\s*SOLUTION\b|\b(BEGIN|END)[ _-]*(SOLUTION|HIDDEN|MARK)", text)
        # A heading such as "## Solution" is prose, in a cell that has no statements to mark.
        known = [name for name in _MARKER_WORDS if " " in name or STATEMENT in allowed or words.isupper()]
        marker_like = len(words) < 25 and (words.isupper() or text.lstrip().startswith(("#", "=")))
        if capitals or (marker_like and get_close_matches(words.upper(), known, cutoff=0.8)):
            advice = "use " + ", ".join(f"`{marker}`" for marker in allowed) if allowed else "it takes none"
            raise MarkerError(line, f"`{text.strip()}` is not a marker that this cell can hold; {advice}")


def _cut(lines: list[str], markers: tuple[str, str], stub: list[str]) -> list[str]:
    """Replace each marked region of `lines` with the stub, and return the regions' texts."""
    regions = _regions(lines, markers)
    texts = ["\n".join(lines[first : last - 1]) for first, last in regions]
    for first, last in reversed(regions):
        lines[first - 1 : last] = stub
    return texts


def _regions(lines: list[str], markers: tuple[str, str]) -> list[tuple[int, int]]:
    """Return the line numbers of each opening marker and its closing one."""
    begin, end = markers
    regions, opened = [], None
    for number, line in enumerate(lines, start=1):
        if _is_marker(line, (begin,)):
            if opened:
                break
            opened = number
        elif _is_marker(line, (end,)):
            if not opened:
                raise MarkerError(number, f"`{end}` has no `{begin}` before it")
            regions.append((opened, number))
            opened = None
    if opened:
        raise MarkerError(opened, f"`{begin}` is never closed with `{end}`")
    return regions


# First line, last line, what replaces them, and the code that this hides.
_Edit = tuple[int, int, str, list[str]]


def _blank_block(source: str, statements: list[ast.stmt], first: int, last: int) -> _Edit:
    inside = [node for node in statements if first < node.lineno < last]
    if not inside or any((node.end_lineno or 0) > last for node in inside):
        raise MarkerError(first, "a solution block must hold whole statements, and at least one")
    depth = min(node.col_offset for node in inside)
    final = max((node for node in inside if node.col_offset == depth), key=lambda node: node.lineno)
    keeps_left_side = isinstance(final, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Return)
    stub = _with_blank(source, final) if keeps_left_side else None
    indent = " " * depth
    hidden = [ast.get_source_segment(source, _hidden_part(node) or node) or "" for node in inside]
    return first, last, f"{indent}{BLOCK_COMMENT}\n{indent}{stub or '_ = ???'}", hidden


def _blank_statement(source: str, statements: list[ast.stmt], line: int) -> _Edit:
    for node in statements:
        part = _hidden_part(node)
        body = getattr(node, "body", None)
        last = _header_end(source, node) if body else node.end_lineno or 0
        if part and node.lineno <= line <= last:
            indent = source.split("\n")[node.lineno - 1][: node.col_offset]
            shared = any(other is not node and node.lineno <= other.lineno <= last for other in statements)
            if shared or indent.strip():
                break
            hidden = ast.get_source_segment(source, part) or ""
            return node.lineno, last, indent + (_with_blank(source, node) or ""), [hidden]
    raise MarkerError(
        line,
        f"`{STATEMENT}` must follow an assignment, return, raise, call, if, while or for that has its line "
        "to itself",
    )


def _header_end(source: str, node: ast.stmt) -> int:
    """Return the line of the colon that opens a compound statement's body."""
    part = _hidden_part(node) or node
    lines = source.split("\n")
    line = part.end_lineno or node.lineno
    rest = lines[line - 1].encode()[part.end_col_offset :].decode()
    while ":" not in rest.split("#")[0] and line < len(lines):
        rest, line = lines[line], line + 1
    return line


def _hidden_part(node: ast.stmt) -> ast.expr | None:
    match node:
        case ast.Assign() | ast.AnnAssign() | ast.AugAssign() | ast.Return() | ast.Expr(value=ast.Call()):
            return node.value
        case ast.If() | ast.While():
            return node.test
        case ast.For():
            return node.iter
        case ast.Raise():
            return node.exc
    return None


def _with_blank(source: str, node: ast.stmt) -> str | None:
    """Return the statement up to its hidden part, then the blank."""
    part = _hidden_part(node)
    if part is None:
        return None
    if isinstance(node, ast.Expr) and isinstance(part, ast.Call):
        return f"{ast.get_source_segment(source, part.func)}(???)"
    span = ast.Pass(
        lineno=node.lineno, col_offset=node.col_offset, end_lineno=part.lineno, end_col_offset=part.col_offset
    )
    # The hidden part may be wrapped in parentheses, with comments after them.
    left = re.sub(r"(\s|\(|#[^\n]*\n)*$", "", ast.get_source_segment(source, span) or "")
    return f"{left} ???:" if hasattr(node, "body") else f"{left} ???"
