"""A lab as students see it: its exercises, written questions and given code. Holds no solution."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

CHECK_PREFIX = "check_"
GIVEN_TAG = "given"
TEXT_STUB = "YOUR ANSWER HERE"


@dataclass(frozen=True)
class Cell:
    number: int  # position in the notebook, from 1
    kind: str  # "code", "markdown" or "raw"
    source: str
    grade_id: str | None = None
    id: str | None = None
    is_given: bool = False  # known only of the lab's own cells


@dataclass(frozen=True)
class Exercise:
    name: str
    points: float
    starter: str
    visible_check: str


@dataclass(frozen=True)
class Question:
    """What a person marks: a written answer, a code cell, or a task that has no cell for its answer."""

    name: str
    points: float
    prompt: str
    starter: str  # for a task, its own text
    kind: Literal["text", "code", "task"] = "text"


@dataclass(frozen=True)
class Lab:
    name: str
    cells: tuple[Cell, ...]
    given: tuple[str, ...]
    exercises: tuple[Exercise, ...]
    questions: tuple[Question, ...]
    # The exercise names of the course's other labs, by which a notebook for one of them is recognised.
    other_labs: tuple[tuple[str, tuple[str, ...]], ...] = ()
    runs: bool = False  # its notebooks are run from the top, and not sliced
    files: tuple[tuple[str, str], ...] = ()  # those beside the master: relative path and digest
    notebooks: tuple[str, ...] = ()  # of an adopted lab: the names of its masters
    # The other versions of this lab that were handed out. A notebook is read against the likeliest.
    earlier: tuple["Lab", ...] = field(default=(), compare=False, repr=False)

    @property
    def digest(self) -> str:
        """A short name for this version, made from what students see: the cells, their ids and the points."""
        cells = [(cell.kind, cell.source, cell.grade_id, cell.id) for cell in self.cells]
        points = [exercise.points for exercise in self.exercises]
        points += [question.points for question in self.questions]
        return hashlib.sha256(json.dumps([cells, points]).encode()).hexdigest()[:12]

    @property
    def names(self) -> tuple[str, ...]:
        """The exercises' names, in order."""
        return tuple(exercise.name for exercise in self.exercises)

    @property
    def max_score(self) -> float:
        """The points of all exercises, without the questions'."""
        return sum(exercise.points for exercise in self.exercises)


def joined(source: str | list[str]) -> str:
    """Return a cell's text, which a notebook stores as one string or as a list of lines."""
    return source if isinstance(source, str) else "".join(source)


def lab_from_release(name: str, notebook: Mapping[str, Any]) -> Lab:
    """Describe the lab in a released notebook, given as parsed JSON."""
    cells: list[Cell] = []
    given, exercises, questions = [], [], []
    for number, raw in enumerate(notebook["cells"], start=1):
        role = raw["metadata"].get("nbgrader", {})
        is_given = GIVEN_TAG in raw["metadata"].get("tags", ())
        cell = Cell(
            number, raw["cell_type"], joined(raw["source"]), role.get("grade_id"), raw.get("id"), is_given
        )
        if is_given:
            given.append(cell.source)
        elif role.get("task"):
            questions.append(
                Question(role["grade_id"], float(role["points"]), cell.source, cell.source, "task")
            )
        elif role.get("grade") and role.get("solution"):
            prompt = cells[-1].source if cells else ""
            kind: Literal["code", "text"] = "code" if cell.kind == "code" else "text"
            questions.append(Question(role["grade_id"], float(role["points"]), prompt, cell.source, kind))
        elif role.get("grade"):
            exercise = role["grade_id"].removeprefix(CHECK_PREFIX)
            starter = next(earlier.source for earlier in cells if earlier.grade_id == exercise)
            exercises.append(Exercise(exercise, float(role["points"]), starter, cell.source))
        cells.append(cell)
    return Lab(name, tuple(cells), tuple(given), tuple(exercises), tuple(questions))
