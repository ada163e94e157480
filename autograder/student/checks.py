"""Reads a student's notebook as the grader will, and says what is still to do."""

import json
from dataclasses import dataclass
from pathlib import Path

from autograder.errors import Refused
from autograder.intake.answers import Answers
from autograder.intake.entries import folder_entries
from autograder.intake.work import read_work
from autograder.lab import Cell, Exercise, Lab, Question
from autograder.program import BLANK
from autograder.student.notebooks import notebooks_among
from autograder.student.process import Job, run_checks

LAB_FILE = "lab.json"
SECONDS = 20.0


@dataclass(frozen=True)
class Item:
    """An exercise, or a written answer, which earns no points here."""

    name: str
    points: float
    problem: str | None

    @property
    def score(self) -> float:
        return 0 if self.problem else self.points


@dataclass(frozen=True)
class Checked:
    lab: str
    file: str | None  # None where no notebook can be graded; the notes then say why
    notes: tuple[str, ...]
    exercises: tuple[Item, ...]
    written: tuple[Item, ...]

    @property
    def items(self) -> tuple[Item, ...]:
        return self.exercises + self.written

    @property
    def score(self) -> float:
        return sum(item.score for item in self.exercises)

    @property
    def max_score(self) -> float:
        return sum(item.points for item in self.exercises)

    @property
    def complete(self) -> bool:
        return not any(item.problem for item in self.items)


def load_lab(folder: Path) -> Lab:
    fields = json.loads((folder / LAB_FILE).read_bytes())
    return Lab(
        name=fields["name"],
        cells=tuple(Cell(**each) for each in fields["cells"]),
        given=tuple(fields["given"]),
        exercises=tuple(Exercise(**each) for each in fields["exercises"]),
        questions=tuple(Question(**each) for each in fields["questions"]),
        other_labs=tuple((name, tuple(exercises)) for name, exercises in fields["other_labs"]),
    )


def check_folder(lab: Lab, folder: Path, seconds: float = SECONDS) -> Checked:
    try:
        work = read_work(lab, notebooks_among(folder_entries(folder)))
    except Refused as error:
        unread = tuple(Item(each.name, each.points, "The notebook can't be read.") for each in lab.exercises)
        return Checked(lab.name, None, (str(error),), unread, ())
    written = tuple(Item(name, 0, None if text else "Empty.") for name, text in work.written.items())
    return Checked(lab.name, work.file, work.notes, check_answers(lab, work.answers, seconds), written)


def check_answers(lab: Lab, answers: Answers, seconds: float = SECONDS) -> tuple[Item, ...]:
    problems = {name: _unfinished(answers, name) for name in lab.names}
    ready = [each for each in lab.exercises if not problems[each.name]]
    jobs = [Job(answers.program(each.name), each.visible_check) for each in ready]
    problems.update(zip((each.name for each in ready), run_checks(lab.given, jobs, seconds), strict=True))
    # As in grading, an answer passes if it does under any reading of the notebook.
    failed = [exercise for exercise in ready if problems[exercise.name]]
    retries = [
        Job(program, exercise.visible_check)
        for exercise in failed
        for program in answers.alternatives(exercise.name)
    ]
    for job, problem in zip(retries, run_checks(lab.given, retries, seconds), strict=True):
        if not problem:
            problems[job.program.exercise] = None
    return tuple(Item(each.name, each.points, problems[each.name]) for each in lab.exercises)


def _unfinished(answers: Answers, exercise: str) -> str | None:
    if not answers.attempted(exercise):
        cell = answers.cell(exercise)
        return f"Cell {cell.number} still holds the starter code." if cell else "The notebook lacks it."
    blanks = [
        f"Cell {step.cell}, line {number} still has a blank: {line.replace(BLANK, '???').strip()[:200]}"
        for step in answers.program(exercise).steps
        for number, line in enumerate(step.source.split("\n"), start=step.line)
        if BLANK in line
    ]
    return "\n".join(blanks[:10]) or None
