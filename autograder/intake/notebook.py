"""Reads a notebook's cells, however an editor has saved them. Outputs and metadata are never relied on."""

import json
import re
from dataclasses import replace
from typing import Any

from autograder.errors import Refused
from autograder.lab import Cell

MAX_CELL_CHARACTERS = 500_000
MAX_CODE_CHARACTERS = 2_000_000
MAX_CELLS = 20_000
MAX_TEXT_LINES = 200_000
AGAIN = "Open your work in Jupyter or Colab, download it as an .ipynb file, and hand that in."
_MARKER = re.compile(r"(<{7}|\|{7}|={7}|>{7})(?: .*)?\s*")


def read_versions(content: bytes) -> list[dict[str, Any]]:
    """Return the notebook as parsed JSON: one version, or both sides of a git conflict."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Refused(f"is not UTF-8 text, as a notebook must be. {AGAIN}") from error
    if "\n<<<<<<<" not in text and not text.startswith("<<<<<<<"):
        return [_parse(text)]
    try:
        return [_parse(side) for side in _sides(text)]
    except Refused as error:
        raise Refused(conflict("cannot be separated")) from error


def conflict(problem: str) -> str:
    """Return the message that refuses a git conflict whose two sides have this `problem`."""
    return (
        f"holds git conflict markers (<<<<<<<), and its two sides {problem}. Resolve the merge conflict, "
        "check that the notebook opens, and hand it in again."
    )


def cell_versions(notebook: dict[str, Any]) -> list[list[Cell]]:
    """Return the cells: one version, or two where a merge left its conflict inside a cell."""
    if len(notebook["cells"]) > MAX_CELLS:
        raise Refused(f"has over {MAX_CELLS:,} cells. Remove those that your answers don't need.")
    cells = [_cell(number, raw) for number, raw in enumerate(notebook["cells"], start=1)]
    if sum(len(cell.source) for cell in cells if cell.kind == "code") > MAX_CODE_CHARACTERS:
        raise Refused(f"holds over {MAX_CODE_CHARACTERS:,} characters of code. Remove any pasted data.")
    if sum(cell.source.count("\n") for cell in cells if cell.kind in ("markdown", "raw")) > MAX_TEXT_LINES:
        raise Refused(f"holds over {MAX_TEXT_LINES:,} lines of text. Remove any pasted data.")
    sides = [_sides(cell.source) if "<<<<<<<" in cell.source else [cell.source] * 2 for cell in cells]
    if all(ours == theirs == cell.source for cell, (ours, theirs) in zip(cells, sides, strict=True)):
        return [cells]
    return [
        [replace(cell, source=ours) for cell, (ours, _) in zip(cells, sides, strict=True)],
        [replace(cell, source=theirs) for cell, (_, theirs) in zip(cells, sides, strict=True)],
    ]


def _parse(text: str) -> dict[str, Any]:
    start = text[:1000].lstrip().lower()
    if not text.strip():
        raise Refused(f"is empty. {AGAIN}")
    if start.startswith("<"):
        raise Refused(f"is a web page, not a notebook. {AGAIN}")
    if start.startswith("version https://git-lfs"):
        raise Refused("is a Git LFS pointer, not a notebook. Commit the notebook itself, without LFS.")
    try:
        notebook = json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        problem = "is cut short or damaged" if start.startswith("{") else "is not a notebook"
        raise Refused(f"{problem}. {AGAIN}") from error
    if not isinstance(notebook, dict) or not isinstance(notebook.get("cells"), list):
        raise Refused(f"is not a notebook in Jupyter's format 4. {AGAIN}")
    return notebook


def _sides(text: str) -> list[str]:
    """Return the text as each side of its git conflicts has it: ours, then theirs."""
    ours, theirs = [], []
    state = ">"  # the first character of the last marker; ">" is outside a conflict
    for line in text.split("\n"):
        marker = _MARKER.fullmatch(line)
        # Outside a conflict, a row of equals signs is just an underline.
        if marker and (state != ">" or marker[1][0] == "<"):
            state = marker[1][0]
            continue
        if state in "<>":
            ours.append(line)
        if state in "=>":
            theirs.append(line)
    return ["\n".join(ours), "\n".join(theirs)]


def _cell(number: int, raw: object) -> Cell:
    source = _get(raw, "source")
    if isinstance(source, list):
        source = "".join(line for line in source if isinstance(line, str))
    source = _text(source) or ""
    kind = _text(_get(raw, "cell_type")) or "code"
    if kind == "code" and len(source) > MAX_CELL_CHARACTERS:
        kind = "oversized"
    identity = _text(_get(raw, "metadata", "id")) or _text(_get(raw, "id"))
    grade_id = _text(_get(raw, "metadata", "nbgrader", "grade_id"))
    return Cell(number, kind, re.sub(r"\r\n?", "\n", source), grade_id, identity)


def _get(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _text(value: object) -> str | None:
    # JSON can spell half a surrogate pair, which no later step could encode.
    return value.encode(errors="replace").decode() if isinstance(value, str) else None
