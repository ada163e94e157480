"""Reads a student's notebook as the grader will, and says what is still to do."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.errors import GraderError, Refused
from autograder.intake.answers import Answers
from autograder.intake.entries import folder_entries
from autograder.intake.forbidden import uses_in_answer
from autograder.intake.run_answers import RunAnswers
from autograder.intake.work import read_work
from autograder.lab import Cell, Exercise, Lab, Question
from autograder.program import BLANK
from autograder.student.notebooks import notebooks_among
from autograder.student.process import Job, run_checks
from autograder.student.running_checks import run_notebook_checks

LAB_FILE = "lab.json"
SECONDS = 20.0
Forbidden = Mapping[str, Sequence[str]]  # the names that each exercise's answer may not use


@dataclass(frozen=True)
class Item:
    """An exercise, or a written answer, which earns no points here."""

    name: str
    points: float
    problem: str | None

    @property
    def score(self) -> float:
        """All of the points, or none if there is a problem."""
        return 0 if self.problem else self.points


@dataclass(frozen=True)
class Checked:
    """What the visible checks found in one notebook."""

    lab: str
    file: str | None  # None where no notebook can be graded; the notes then say why
    notes: tuple[str, ...]
    exercises: tuple[Item, ...]
    written: tuple[Item, ...]

    @property
    def items(self) -> tuple[Item, ...]:
        """The exercises, then the written answers."""
        return self.exercises + self.written

    @property
    def score(self) -> float:
        """The points of the exercises that pass."""
        return sum(item.score for item in self.exercises)

    @property
    def max_score(self) -> float:
        """The points of all exercises."""
        return sum(item.points for item in self.exercises)

    @property
    def complete(self) -> bool:
        """Whether every exercise passes and every written answer has text."""
        return not any(item.problem for item in self.items)


def load_lab(folder: Path) -> Lab:
    """Read the lab that lab.json in `folder` describes."""
    fields = json.loads((folder / LAB_FILE).read_bytes())
    return Lab(
        name=fields["name"],
        cells=tuple(Cell(**cell) for cell in fields["cells"]),
        given=tuple(fields["given"]),
        exercises=tuple(Exercise(**exercise) for exercise in fields["exercises"]),
        questions=tuple(Question(**question) for question in fields["questions"]),
        other_labs=tuple((name, tuple(exercises)) for name, exercises in fields["other_labs"]),
        runs=fields["runs"],
        files=tuple((path, digest) for path, digest in fields["files"]),
    )


def load_forbidden(folder: Path) -> Forbidden:
    """Read from lab.json the names that each exercise forbids."""
    forbidden: Forbidden = json.loads((folder / LAB_FILE).read_bytes())["forbid"]
    return forbidden


def load_seconds(folder: Path) -> float:
    """Return the time limit of a check, which is longer where the lab's own limits are."""
    return float(json.loads((folder / LAB_FILE).read_bytes())["seconds"])


def check_folder(
    lab: Lab,
    folder: Path,
    seconds: float = SECONDS,
    files: Path | None = None,
    forbidden: Forbidden | None = None,
) -> Checked:
    """Check the notebook in `folder`. The lab's files are taken from `files`, or else from there too."""
    try:
        work = read_work(lab, notebooks_among(folder_entries(folder)))
    except Refused as error:
        problem = "The notebook can't be read."
        unread = tuple(Item(exercise.name, exercise.points, problem) for exercise in lab.exercises)
        return Checked(lab.name, None, (str(error),), unread, ())
    # The work for a task may be anywhere.
    asked = [question.name for question in lab.questions if question.kind != "task"]
    written = tuple(Item(name, 0, None if work.written[name] else "Empty.") for name in asked)
    exercises = check_answers(lab, work.answers, files or folder, seconds, forbidden)
    return Checked(lab.name, work.file, work.notes, exercises, written)


def check_answers(
    lab: Lab, answers: Answers, folder: Path, seconds: float = SECONDS, forbidden: Forbidden | None = None
) -> tuple[Item, ...]:
    """Run the visible checks, beside a copy of the lab's files in `folder`."""
    files = {path: folder / path for path, _ in lab.files}
    if missing := [name for name, path in files.items() if not path.is_file()]:
        raise GraderError(
            f"The lab's file {missing[0]} is missing. Get it back with: git restore {missing[0]}"
        )

    def run(jobs: list[Job]) -> list[str | None]:
        if lab.runs:
            return run_notebook_checks(jobs, files, seconds)
        return run_checks(lab.given, jobs, seconds, files)

    problems = {name: _unfinished(answers, name) for name in lab.names}
    ready = [exercise for exercise in lab.exercises if not problems[exercise.name]]
    jobs = [Job(answers.program(exercise.name), exercise.visible_check) for exercise in ready]
    problems.update(zip((exercise.name for exercise in ready), run(jobs), strict=True))
    # As in grading, an answer passes if it does under any reading of the notebook.
    failed = [exercise for exercise in ready if problems[exercise.name]]
    retries = [
        Job(program, exercise.visible_check)
        for exercise in failed
        for program in answers.alternatives(exercise.name)
    ]
    for job, problem in zip(retries, run(retries), strict=True):
        if not problem:
            problems[job.program.exercise] = None
    for name, forbid in (forbidden or {}).items():
        if answers.attempted(name):
            lines = [*_forbidden_lines(lab, answers, name, forbid), problems[name]]
            problems[name] = "\n".join(filter(None, lines)) or None
    return tuple(Item(exercise.name, exercise.points, problems[exercise.name]) for exercise in lab.exercises)


def _forbidden_lines(lab: Lab, answers: Answers, exercise: str, forbid: Sequence[str]) -> list[str]:
    program = answers.program(exercise)
    return [
        f"Cell {use.cell}, line {use.line} uses {use.name}, which this exercise forbids: "
        + (program.line(use.cell, use.line) or "")[:200]
        for use in uses_in_answer(lab, answers, program, forbid)[:10]
    ]


def _unfinished(answers: Answers, exercise: str) -> str | None:
    if not answers.attempted(exercise):
        cell = answers.cell(exercise)
        return f"Cell {cell.number} still holds the starter code." if cell else "The notebook lacks it."
    if isinstance(answers, RunAnswers):
        # A blank above the answer matters only if the answer then fails.
        home = answers.cell(exercise)
        steps = [step for step in answers.own_statements(exercise) if home and step.cell == home.number]
    else:
        steps = list(answers.program(exercise).steps)
    blanks = [
        f"Cell {step.cell}, line {number} still has a blank: {line.replace(BLANK, '???').strip()[:200]}"
        for step in steps
        for number, line in enumerate(step.source.split("\n"), start=step.line)
        if BLANK in line
    ]
    return "\n".join(blanks[:10]) or None
