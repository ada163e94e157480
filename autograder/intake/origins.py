"""Tells which of the lab's cells each cell of a notebook began as. The rest are the student's own."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from autograder.lab import TEXT_STUB, Cell, Lab, Question

Key = TypeVar("Key")
Words = tuple[str, ...]


@dataclass(frozen=True)
class _Index:
    """A lab's cells, by each sign that belongs to one cell alone."""

    by_heading: dict[Words, Cell]  # the cells for written answers
    by_identity: dict[str | None, Cell]
    by_source: dict[str, list[Cell]]  # all the cells with that text
    by_title: dict[Words, Cell]  # the cells that ask questions
    by_line: dict[str, Cell]
    line_counts: dict[int, int]


def find_origins(lab: Lab, cells: Sequence[Cell]) -> dict[int, Cell]:
    """Return the lab's cell for the number of each cell that is a copy, a part or an edit of one."""
    index = _index(lab)
    origins: dict[int, Cell] = {}
    reached = 0
    for cell in cells:
        alike = index.by_source.get(cell.source.strip(), [])
        origin = (
            index.by_heading.get(words(first_line(cell.source)))
            or index.by_identity.get(cell.grade_id)
            or index.by_identity.get(cell.id)
            or next((printed for printed in alike if printed.number > reached), alike[0] if alike else None)
        )
        if origin:
            origins[cell.number] = origin
            reached = origin.number

    # An edited cell that lost its metadata can only be one that is not yet accounted for.
    found = {origin.number for origin in origins.values()}
    for cell in cells:
        origin = None if cell.number in origins else _resembled(index, cell)
        if origin and origin.number not in found:
            origins[cell.number] = origin
            found.add(origin.number)
    return origins


def question_cells(lab: Lab) -> dict[str, tuple[Cell | None, Cell]]:
    """Return, by each question's name, the text cell that asks it, if any, and the cell for its answer."""
    names = {question.name for question in lab.questions}
    tasks = {question.name for question in lab.questions if question.kind == "task"}
    pairs = {}
    for above, cell in zip((None, *lab.cells), lab.cells, strict=False):
        if cell.grade_id in names:
            asks = (
                above and above.kind != "code" and above.grade_id not in names and cell.grade_id not in tasks
            )
            pairs[cell.grade_id] = (above if asks else None), cell
    return pairs


def words(text: str) -> Words:
    """Return the words and numbers of a text in lower case, without punctuation or markup."""
    return tuple(re.findall(r"[^\W_]+", text.casefold()))


def cells_under_tasks(lab: Lab) -> dict[int, str]:
    """Return the task's name for each plain cell of the lab between a task and the next heading or role."""
    tasks = {question.name for question in lab.questions if question.kind == "task"}
    under: dict[int, str] = {}
    task = None
    for cell in lab.cells:
        if cell.grade_id or (cell.kind == "markdown" and cell.source.lstrip().startswith("#")):
            task = cell.grade_id if cell.grade_id in tasks else None
        elif task:
            under[cell.number] = task
    return under


def heading_of(question: Question) -> str:
    """Return the heading that a written answer's cell was handed out with, or "" for other questions."""
    return first_line(question.starter).replace(TEXT_STUB, "") if question.kind == "text" else ""


def first_line(text: str) -> str:
    """Return the first line that is not blank, stripped."""
    return text.strip().split("\n", 1)[0].strip()


def _resembled(index: _Index, cell: Cell) -> Cell | None:
    """Return the lab's cell that has this cell's title, or most of whose lines this cell holds."""
    if titled := index.by_title.get(words(first_line(cell.source))):
        return titled
    votes = Counter(index.by_line[line] for line in _lines(cell) if line in index.by_line)
    likely = [origin for origin, count in votes.items() if 2 * count > index.line_counts[origin.number]]
    return min(likely, key=lambda origin: (-votes[origin], origin.number), default=None)


@functools.cache
def _index(lab: Lab) -> _Index:
    asking = question_cells(lab).values()
    # The first line of a code cell or of a task is no heading for an answer.
    written = {question.name for question in lab.questions if question.kind == "text"}
    stubs = [stub for _, stub in asking if stub.grade_id in written]
    by_source = defaultdict(list)
    for cell in lab.cells:
        if cell.source.strip():
            by_source[cell.source.strip()].append(cell)
    return _Index(
        by_heading=_unique((words(first_line(stub.source).replace(TEXT_STUB, "")), stub) for stub in stubs),
        by_identity={name: cell for cell in lab.cells for name in (cell.id, cell.grade_id) if name},
        by_source=dict(by_source),
        by_title=_unique((words(first_line(prompt.source)), prompt) for prompt, _ in asking if prompt),
        by_line=_unique((line, cell) for cell in lab.cells if cell not in stubs for line in _lines(cell)),
        line_counts={cell.number: len(_lines(cell)) for cell in lab.cells},
    )


def _unique(pairs: Iterable[tuple[Key, Cell]]) -> dict[Key, Cell]:
    listed = list(pairs)
    counts = Counter(key for key, _ in listed)
    return {key: cell for key, cell in listed if key and counts[key] == 1}


def _lines(cell: Cell) -> set[str]:
    return {line.strip() for line in cell.source.split("\n")} - {""}
