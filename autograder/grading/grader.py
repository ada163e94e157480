"""Scores the answers of one notebook after another, for one lab."""

import os
import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Literal, Self

from autograder.course import Course
from autograder.errors import CourseError, GraderError
from autograder.grading.cache import Cache
from autograder.grading.diagnosis import Suspects
from autograder.grading.known import Known, answers_from, read_known
from autograder.grading.outcome import SuiteOutcome
from autograder.grading.runner import Runner
from autograder.grading.worker_setup import sandbox_setup
from autograder.intake.answers import Answers
from autograder.lab import Cell, Exercise, Lab
from autograder.master.versions import solutions
from autograder.program import Program
from autograder.report import CheckReport, ExerciseReport, Listing, Location


def default_jobs() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 16)


class Grader:
    """Holds the warm processes, so use it in a `with`. Its methods may be called from several threads."""

    def __init__(
        self,
        course: Course,
        lab: str,
        layers: tuple[str, ...],
        *,
        jobs: int | None = None,
        cache: bool = True,
        protected: Iterable[Path] = (),
    ) -> None:
        """`layers` is the confinement to use; `protected` adds folders that answers must not read."""
        self.lab, self.layers, self.jobs = course.lab(lab), layers, jobs or default_jobs()
        self.seed = course.settings.seed
        self.solutions = solutions(course.master(lab))
        self._suites = course.suites(lab)
        _require_a_suite_each(self.lab, self._suites)
        self.known: dict[str, Known] = {
            name: read_known(self._suites, name, self.solutions[name]) for name in self.lab.names
        }
        setup = sandbox_setup(course, self.lab, layers, protected)
        self._cache = Cache(course.state / "cache.db", self._suites, setup) if cache else None
        self.runner = Runner(self._suites, setup, self.jobs, self._cache)
        self._solved: dict[tuple[str, int], Future[SuiteOutcome]] = {}
        self._suspects: dict[tuple[str, int], Suspects] = {}
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.runner.close()

    def grade(
        self,
        answers: Answers,
        cells: Sequence[Cell] = (),
        *,
        only: Sequence[str] | None = None,
        seed: int | None = None,
        explain: bool = True,
    ) -> list[ExerciseReport]:
        """Report on every exercise, or `only` some. `cells` are the notebook's, to quote from."""
        seed = self.seed if seed is None else seed
        exercises = [each for each in self.lab.exercises if only is None or each.name in only]
        uses = {each.name: answers.builds_on(each.name) for each in exercises if answers.attempted(each.name)}
        needed = {*uses, *(name for names in uses.values() for name in names)}
        programs = {name: answers.program(name) for name in self.lab.names if name in needed}
        started = {
            name: self.runner.submit(programs[name], seed) for name in programs if answers.attempted(name)
        }
        own = {name: future.result() for name, future in started.items()}

        reports = []
        for exercise in exercises:
            name = exercise.name
            if name not in uses:
                reports.append(_not_attempted(exercise, answers))
                continue
            program, trial, diagnosis, notes = programs[name], own[name], None, []
            faulty = [earlier for earlier in uses[name] if earlier not in own or not own[earlier].passed]
            # A right answer can still fail its caller, as one in float64 does a float32 layer.
            suspect = faulty or (uses[name] if any(verdict.raised for verdict in trial.verdicts) else [])
            stand_ins = {earlier: code for earlier in suspect if (code := self.known[earlier].stand_in)}
            if not trial.passed and stand_ins:
                mended = answers.program(name, stand_ins)
                second = self.runner.submit(mended, seed).result()
                if second.share > trial.share or (faulty and second.share == trial.share):
                    program, trial = mended, second
                    notes.append(_stand_in_note(list(stand_ins), bool(faulty)))
                    faulty = [earlier for earlier in faulty if earlier not in stand_ins]
            if not trial.passed:
                self._require_sound_suite(name, seed)
                # Over another faulty answer, the results say nothing certain about this one.
                diagnosis = self._diagnose(program, trial, seed) if explain and not faulty else None
            reports.append(_report(exercise, trial, diagnosis, notes, answers.cell(name), cells))
        return reports

    def with_answer(self, exercise: str, code: str) -> Answers:
        """The solutions, with `code` as the answer to one exercise."""
        return answers_from(self.lab, {**self.solutions, exercise: code})

    def suspects(self, exercise: str, seed: int) -> Suspects:
        with self._lock:
            if (exercise, seed) not in self._suspects:
                known = self.known[exercise].wrong
                wrong = [
                    (self.with_answer(exercise, each.code).program(exercise), each.diagnosis)
                    for each in known
                ]
                self._suspects[exercise, seed] = Suspects(self.runner, seed, wrong)
            return self._suspects[exercise, seed]

    def _require_sound_suite(self, exercise: str, seed: int) -> None:
        """No one loses a point to a check that the solution fails too, as after a library's upgrade."""
        with self._lock:
            if (exercise, seed) not in self._solved:
                program = answers_from(self.lab, self.solutions).program(exercise)
                self._solved[exercise, seed] = self.runner.submit(program, seed)
        for verdict in self._solved[exercise, seed].result().verdicts:
            if not verdict.passed:
                raise GraderError(
                    f"The solution of {exercise} fails its own check {verdict.title!r}. "
                    f"Run `pytest tests/hidden/{self.lab.name}` to see why."
                )

    def _diagnose(self, program: Program, trial: SuiteOutcome, seed: int) -> str | None:
        exercise = program.exercise
        if not self._cache:
            return self.suspects(exercise, seed).diagnose(trial)
        key = self._cache.key(program, seed, self.known[exercise].wrong, self.solutions)
        if (diagnosis := self._cache.get(key)) is None:
            diagnosis = self.suspects(exercise, seed).diagnose(trial) or ""
            self._cache.put(key, diagnosis)
        return diagnosis or None


def _require_a_suite_each(lab: Lab, suites: Path) -> None:
    found = {path.stem.removeprefix("test_"): path for path in suites.glob("test_*.py")}
    for name in lab.names:
        if name not in found:
            raise CourseError(f"{lab.name}, cell {name!r}: it has no suite. Write {suites}/test_{name}.py.")
    for name in found.keys() - set(lab.names):
        raise CourseError(
            f"{found[name]} has no exercise: {lab.name} has no answer cell {name!r}. Rename one."
        )


def _stand_in_note(names: list[str], faulty: bool) -> str:
    if faulty:
        return f"Graded over a correct {' and '.join(names)}, so as not to charge you twice."
    return f"Graded over another {' and '.join(names)}, since it raises an error over yours."


def _not_attempted(exercise: Exercise, answers: Answers) -> ExerciseReport:
    cell = answers.cell(exercise.name)
    note = f"Cell {cell.number} still holds the starter code." if cell else "The notebook does not define it."
    return ExerciseReport(
        name=exercise.name, outcome="not_attempted", score=0, max_score=exercise.points, notes=[note]
    )


def _report(
    exercise: Exercise,
    trial: SuiteOutcome,
    diagnosis: str | None,
    notes: list[str],
    home: Cell | None,
    cells: Sequence[Cell],
) -> ExerciseReport:
    checks = []
    for verdict in trial.verdicts:
        worth = round(exercise.points * verdict.weight / trial.total_weight, 2)
        unearned = verdict.passed and not trial.earns(verdict)
        checks.append(
            CheckReport(
                name=verdict.title,
                outcome="passed" if verdict.passed else "failed",
                score=worth if trial.earns(verdict) else 0,
                max_score=worth,
                message="This counts once a check of the results passes too."
                if unearned
                else verdict.message,
                hint=verdict.hint if verdict.wants_hint and not diagnosis else None,
                location=verdict.location and Location(cell=verdict.location[0], line=verdict.location[1]),
            )
        )
    quoted = {check.location.cell for check in checks if check.location} | ({home.number} if home else set())
    outcome: Literal["passed", "partial", "failed"]
    outcome = "passed" if trial.passed else "partial" if trial.share else "failed"
    return ExerciseReport(
        name=exercise.name,
        outcome=outcome,
        score=round(exercise.points * trial.share, 2),
        max_score=exercise.points,
        diagnosis=diagnosis,
        checks=checks,
        notes=notes,
        code=[Listing(cell=cell.number, source=cell.source) for cell in cells if cell.number in quoted],
    )
