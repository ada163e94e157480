"""One master notebook of an adopted lab, read by nbgrader's own rules."""

import json
import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from autograder.errors import CourseError
from autograder.lab import joined
from autograder.master.nbgrader_config import Markers, NbgraderConfig

# In nbgrader's words: autograded answer, autograder tests, manually graded answer, task, read-only.
Role = Literal["answer", "test", "question", "task", "read-only", "plain"]
RawCell = dict[str, Any]


@dataclass(frozen=True, eq=False)
class MasterCell:
    """A master's cell, in each form that it takes."""

    raw: RawCell
    role: Role
    solved: str  # as the master has it
    tested: str  # without solutions
    released: str  # also without hidden tests and marking guides
    model_answer: str
    guide: str

    @property
    def kind(self) -> str:
        """The cell's type: "code", "markdown" or "raw"."""
        return str(self.raw["cell_type"])

    @property
    def grade_id(self) -> str:
        """The cell's id in nbgrader's metadata, or "" for a plain cell."""
        return "" if self.role == "plain" else str(self.raw["metadata"]["nbgrader"]["grade_id"])

    @property
    def points(self) -> float:
        """The cell's points, or 0 if it is not graded."""
        return float(self.raw["metadata"]["nbgrader"]["points"]) if self.is_graded else 0.0

    @property
    def is_graded(self) -> bool:
        """Whether the cell has points."""
        return self.role in ("test", "question", "task")

    @property
    def is_fixed(self) -> bool:
        """Whether the master's cell takes the place of the student's copy."""
        return self.role in ("test", "task", "read-only")


@dataclass(frozen=True, eq=False)
class MasterNotebook:
    name: str  # the file's, without its ending
    raw: Mapping[str, Any]
    cells: tuple[MasterCell, ...]  # with the course's header and footer

    def version(self, source_of: Callable[[MasterCell], str]) -> dict[str, Any]:
        """Return the notebook with these sources, and without outputs."""
        unrun: RawCell = {"outputs": [], "execution_count": None}
        cells = [
            cell.raw | {"source": source_of(cell)} | (unrun if cell.kind == "code" else {})
            for cell in self.cells
        ]
        return {**self.raw, "cells": cells}

    def answers_under(self, test: MasterCell) -> list[MasterCell]:
        """Return the code cells that a test is about: the nearest answers above it, up to an earlier test."""
        answers: list[MasterCell] = []
        for cell in reversed(self.cells[: self.cells.index(test)]):
            if cell.role == "test" and answers:
                break
            if cell.kind == "code" and cell.role in ("answer", "question"):
                answers.insert(0, cell)
        return answers

    @cached_property
    def commented(self) -> dict[str, list[str]]:
        """For each graded cell, the cells whose comments are about it. Its comment box is the last one's.

        nbgrader takes no comment on a test, but on the answer cells above it.
        """
        owned: dict[str, list[str]] = {}
        waiting: list[str] = []
        for cell in self.cells:
            if cell.role == "answer":
                waiting.append(cell.grade_id)
            elif cell.role == "test":
                owned[cell.grade_id], waiting = waiting, []
            elif cell.is_graded:
                owned[cell.grade_id] = [cell.grade_id]
        if owned:
            # Answers that no test follows go to the last graded cell.
            last = list(owned)[-1]
            owned[last] = waiting + owned[last]
        return owned


class _CellProblem(Exception):
    pass


def read_master(path: Path, config: NbgraderConfig) -> MasterNotebook:
    """Read a master. Raise `CourseError` with a line for each of its problems."""
    notebook = _parse(path)
    header, footer = (config.get("IncludeHeaderFooter", name) for name in ("header", "footer"))
    above = _parse(config.root / header)["cells"] if header else []
    below = _parse(config.root / footer)["cells"] if footer else []

    problems, cells = _kernel_problems(notebook), []
    for number, raw in enumerate([*above, *notebook["cells"], *below], start=1 - len(above)):
        try:
            cells.append(_read_cell(raw, config))
        except _CellProblem as problem:
            problems.append(f"cell {number} {problem}")
    for grade_id, count in Counter(cell.grade_id for cell in cells if cell.grade_id).items():
        if count > 1:
            problems.append(f"{count} cells have the id {grade_id!r}. Give each its own")
    if problems:
        place = f"{path.parent.name}/{path.name}"
        raise CourseError("\n".join(f"{place}: {problem}." for problem in problems))
    return MasterNotebook(path.stem, notebook, tuple(cells))


def role_of(raw: Mapping[str, Any]) -> Role:
    """Return what kind of cell this is, by its nbgrader metadata."""
    flags = raw["metadata"].get("nbgrader", {})
    if flags.get("task"):
        return "task"
    if flags.get("grade"):
        return "question" if flags.get("solution") else "test"
    if flags.get("solution"):
        return "answer"
    return "read-only" if flags.get("locked") and flags.get("grade_id") else "plain"


def _parse(path: Path) -> dict[str, Any]:
    try:
        notebook: dict[str, Any] = json.loads(path.read_bytes())
        for raw in notebook["cells"]:
            # Each of these raises an error on a cell of the wrong shape.
            role_of(raw), joined(raw["source"]), raw["cell_type"]
    except OSError as error:
        raise CourseError(f"Can't read {path} ({error.strerror}).") from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise CourseError(f"{path} is not a notebook in Jupyter's format 4. Save it from Jupyter.") from error
    return notebook


def _kernel_problems(notebook: Mapping[str, Any]) -> list[str]:
    kernel = notebook.get("metadata", {}).get("kernelspec", {})
    if kernel.get("language", "python").lower() == "python" and kernel.get("name") != "python2":
        return []
    name = kernel.get("display_name") or kernel.get("name")
    return [f"its kernel is {name}, and only Python 3 is served. Keep grading this assignment with nbgrader"]


def _read_cell(raw: RawCell, config: NbgraderConfig) -> MasterCell:
    role, source = role_of(raw), joined(raw["source"])
    _check_metadata(raw, role)
    autotest = re.escape(config.get("InstantiateTests", "autotest_delimiter", "AUTOTEST"))
    if role == "test" and re.search(rf"^\s*#+ *(\w+ )?{autotest}\b", source, re.MULTILINE):
        raise _CellProblem(
            "uses AUTOTEST, which is not served. `nbgrader generate_assignment --source_with_tests` writes "
            "a master with those tests spelled out: use that one"
        )
    if role == "test" and (magic := re.match(r"\s*(%%(?!time\b|capture\b|prun\b)\w+)", source)):
        raise _CellProblem(f"is a test under {magic[1]}, which is not served. Write the test in Python")
    stub = config.stub(raw["cell_type"])
    tested, solutions = _cut(source, config.solution_markers, stub)
    if role in ("answer", "question") and not solutions:
        tested, solutions = stub, [_cut(source, config.guide_markers)[0]]
    elif solutions and role not in ("answer", "question"):
        _require_allowed(config, "ClearSolutions", "a solution, but is not an answer cell")
    visible, hidden = _cut(tested, config.test_markers)
    if hidden and role not in ("test", "question"):
        _require_allowed(config, "ClearHiddenTests", "hidden tests, but is not a test cell")
    released, guides = _cut(visible, config.guide_markers)
    if guides and role != "task":
        _require_allowed(config, "ClearMarkScheme", "a mark scheme, but is not a task cell")
    guide = "\n\n".join(_cut(source, config.guide_markers)[1])
    return MasterCell(raw, role, source, tested, released, "\n\n".join(solutions), guide)


def _check_metadata(raw: RawCell, role: Role) -> None:
    flags = raw["metadata"].get("nbgrader", {})
    if role != "plain" and not re.fullmatch(r"[\w-]+", str(flags.get("grade_id", "")), re.ASCII):
        raise _CellProblem("needs an id of letters, digits, _ and -")
    if role == "test" and raw["cell_type"] != "code":
        raise _CellProblem("is a test cell, so it must be a code cell")
    # nbgrader's first format kept points as text.
    if role in ("test", "question", "task") and not re.fullmatch(r"\d*\.?\d+", str(flags.get("points"))):
        raise _CellProblem("is graded, so it needs a number of points")


def _require_allowed(config: NbgraderConfig, section: str, what: str) -> None:
    if config.get(section, "enforce_metadata", True):
        raise _CellProblem(f"holds {what}. Change its type in nbgrader's toolbar")


def _cut(source: str, markers: Markers, stub: str | None = None) -> tuple[str, list[str]]:
    """Return the source with `stub` in place of each marked region, and the text of those regions."""
    begin, end = markers
    kept: list[str] = []
    regions: list[list[str]] = []
    is_inside = False
    for line in source.split("\n"):
        if begin in line:
            if is_inside:
                raise _CellProblem(f"has a second {begin} before {end}")
            is_inside = True
            regions.append([])
            indent = line[: len(line) - len(line.lstrip())]
            if stub is not None:
                kept += [indent + stub_line for stub_line in stub.split("\n")]
        elif end in line:
            if not regions:
                # nbgrader would drop this line, and hand out all that stands above it.
                raise _CellProblem(f"has {end} without {begin}")
            is_inside = False
        elif is_inside:
            regions[-1].append(line)
        else:
            kept.append(line)
    if is_inside:
        raise _CellProblem(f"has {begin} without {end}")
    return "\n".join(kept), ["\n".join(region) for region in regions]
