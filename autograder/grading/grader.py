"""Scores the answers of one notebook after another, for one lab."""

import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Self

from autograder.course import Course
from autograder.errors import CourseError, GraderError
from autograder.grading.cache import Cache
from autograder.grading.diagnosis import Diagnoser
from autograder.grading.exercise_report import GradedProgram, report_exercise, report_not_attempted
from autograder.grading.findings import Findings, with_forbidden_uses
from autograder.grading.known import Known, answers_from, read_known
from autograder.grading.notebook_runs import choose_runs
from autograder.grading.outcome import SuiteOutcome
from autograder.grading.provenance import suite_digests
from autograder.grading.repair.mistakes import Repairer
from autograder.grading.runner import Runner
from autograder.grading.scoring import share
from autograder.grading.worker_setup import sandbox_setup
from autograder.intake.answers import Answers
from autograder.intake.forbidden import uses_in_answer
from autograder.lab import Cell
from autograder.master.versions import solutions
from autograder.report import ExerciseReport
from autograder.settings import Scoring

_ALTERNATIVE_NOTE = (
    "Your notebook sets or changes something that this answer uses in more than one place. "
    "It was graded with the version that earns the most."
)


def default_jobs() -> int:
    """Return the number of cores that this process may use, but at most 16."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 16)


class Grader:
    """Grades answers to one lab. It holds processes, so use it in a `with`. Threads may share it."""

    def __init__(
        self,
        course: Course,
        lab: str,
        layers: tuple[str, ...],
        *,
        jobs: int | None = None,
        cache: bool = True,
        protected: Iterable[Path] = (),
        scoring: Scoring | None = None,
    ) -> None:
        """`layers` is the confinement to use; `protected` adds folders that answers must not read.

        `scoring` overrides the course's rule.
        """
        self.scoring = scoring or course.settings.scoring
        self.lab, self.layers, self.jobs = course.lab(lab), layers, jobs or default_jobs()
        self.seed = course.settings.seed
        self.solutions = solutions(course.master(lab), with_questions=self.lab.runs)
        self._suites = course.suites(lab)
        if problems := list(suite_problems(lab, self.lab.names, self._suites)):
            raise CourseError("\n".join(problems))
        self.known: dict[str, Known] = {
            name: read_known(self._suites, name, self.solutions[name]) for name in self.lab.names
        }
        self.suite_digests = suite_digests(course, self.lab, self.scoring)
        setup = sandbox_setup(course, self.lab, layers, protected)
        # Neither the scoring rule nor a mistake's cost changes a run, so the cache's keys leave them out.
        digests = suite_digests(course, self.lab, "checks")
        self._cache = Cache(course.state / "cache.db", digests, setup.policy) if cache else None
        self.runner = Runner(self._suites, setup, self.jobs, self._cache)
        self._solved: dict[tuple[str, int], Future[SuiteOutcome]] = {}
        self._diagnosers: dict[tuple[str, int], Diagnoser] = {}
        self._repairers: dict[tuple[str, int], Repairer] = {}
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
        repair: bool = True,
    ) -> list[ExerciseReport]:
        """Report on every exercise, or `only` some. `cells` are the notebook's, to quote from.

        Without `explain` there is no diagnosis, and without `repair` checks decide under either rule.
        """
        seed = self.seed if seed is None else seed
        exercises = [exercise for exercise in self.lab.exercises if only is None or exercise.name in only]
        attempted = [exercise.name for exercise in exercises if answers.attempted(exercise.name)]
        uses = {name: answers.builds_on(name) for name in attempted}
        needed = set(uses).union(*uses.values())
        names = [name for name in self.lab.names if name in needed]
        chosen = choose_runs(self.runner, answers, names, self.known, seed) if self.lab.runs else {}
        own = {} if self.lab.runs else self._run(answers, names, {}, seed)

        reports = []
        for exercise in exercises:
            name = exercise.name
            if name not in uses:
                reports.append(report_not_attempted(exercise, answers.cell(name)))
                continue
            if self.lab.runs:
                graded, faulty = chosen[name]
            else:
                faulty = [used for used in uses[name] if used not in own or not own[used].outcome.passed]
                graded, faulty = self._try_stand_ins(answers, own[name], uses[name], faulty, seed)
            diagnosis, findings = None, Findings()
            if not graded.outcome.passed:
                self._require_sound([name], seed)
                # Over another faulty answer, a failure says nothing certain about this one.
                diagnosis = self._diagnose(graded, seed) if explain and not faulty else None
                if repair and self.scoring == "mistakes":
                    findings = self._find_mistakes(graded, seed, bool(faulty))
            forbidden = uses_in_answer(self.lab, answers, graded.program, self.known[name].forbid)
            findings = with_forbidden_uses(findings, name, forbidden, self.known[name])
            reports.append(report_exercise(exercise, graded, diagnosis, findings, answers.cell(name), cells))
        return reports

    def require_sound_suites(self) -> None:
        """Raise `GraderError` unless every suite loads and the solution passes it. The runs are cached."""
        self._require_sound(self.lab.names, self.seed)

    def with_answer(self, exercise: str, code: str) -> Answers:
        """Return the solutions, with `code` as the answer to one exercise."""
        return answers_from(self.lab, {**self.solutions, exercise: code})

    def diagnoser(self, exercise: str, seed: int) -> Diagnoser:
        """Return the exercise's `Diagnoser`, which all submissions share."""
        with self._lock:
            if (exercise, seed) not in self._diagnosers:
                programs = [
                    (self.with_answer(exercise, wrong.code).program(exercise), wrong.diagnosis)
                    for wrong in self.known[exercise].wrong
                ]
                self._diagnosers[exercise, seed] = Diagnoser(self.runner, seed, programs)
            return self._diagnosers[exercise, seed]

    def _run(
        self, answers: Answers, names: Sequence[str], stand_ins: Mapping[str, str], seed: int
    ) -> dict[str, GradedProgram]:
        """Run the suites of the attempted exercises among `names`, and keep each answer's best program."""
        programs = {name: answers.program(name, stand_ins) for name in names if answers.attempted(name)}
        started = {name: self.runner.submit(program, seed) for name, program in programs.items()}
        return {
            name: self._try_alternatives(
                answers, GradedProgram(programs[name], run.result()), stand_ins, seed
            )
            for name, run in started.items()
        }

    def _try_alternatives(
        self, answers: Answers, best: GradedProgram, stand_ins: Mapping[str, str], seed: int
    ) -> GradedProgram:
        """Run the other programs that a faulty answer can be read as, and return the best of all."""
        forbid = self.known[best.program.exercise].forbid

        def merit(graded: GradedProgram) -> tuple[float, bool]:
            uses = uses_in_answer(self.lab, answers, graded.program, forbid)
            return share(graded.outcome), not uses

        perfect = (1, True)  # passes every check, and uses no forbidden name
        if merit(best) == perfect:
            return best
        for program in answers.alternatives(best.program.exercise, stand_ins):
            other = GradedProgram(program, self.runner.submit(program, seed).result(), (_ALTERNATIVE_NOTE,))
            best = max(best, other, key=merit)
            if merit(best) == perfect:
                break
        return best

    def _try_stand_ins(
        self, answers: Answers, own: GradedProgram, uses: list[str], faulty: list[str], seed: int
    ) -> tuple[GradedProgram, list[str]]:
        """Run a failed answer over stand-ins for the earlier answers that it `uses`, some of them `faulty`.

        Returns the program that counts, and the faulty answers that it still runs over.
        """
        # A right answer can still fail its caller, as one in float64 does a float32 layer.
        raised = any(check.raised for check in own.outcome.checks)
        replaceable = faulty or (uses if raised else [])
        stand_ins = {used: code for used in replaceable if (code := self.known[used].stand_in)}
        if own.outcome.passed or not stand_ins:
            return own, faulty
        name = own.program.exercise
        other = self._run(answers, [name], stand_ins, seed)[name]
        gain = share(other.outcome) - share(own.outcome)
        if gain < 0 or (gain == 0 and not faulty):
            return own, faulty
        notes = (*other.notes, _stand_in_note(list(stand_ins), bool(faulty)))
        return replace(other, notes=notes), [used for used in faulty if used not in stand_ins]

    def _require_sound(self, exercises: Sequence[str], seed: int) -> None:
        """Raise `GraderError` if the solution fails a check too, as it may after a library's upgrade."""
        with self._lock:
            if unknown := [name for name in exercises if (name, seed) not in self._solved]:
                solved = answers_from(self.lab, self.solutions)
                runs = self.runner.submit_all([solved.program(name) for name in unknown], seed)
                self._solved |= {(name, seed): run for name, run in zip(unknown, runs, strict=True)}
        for name in exercises:
            for check in self._solved[name, seed].result().checks:
                if check.failure:
                    raise GraderError(
                        f"The solution of {name} fails its own check {check.title!r}. "
                        f"Run `pytest tests/hidden/{self.lab.name}` to see why."
                    )

    def _diagnose(self, graded: GradedProgram, seed: int) -> str | None:
        exercise = graded.program.exercise
        if not self._cache:
            return self.diagnoser(exercise, seed).diagnose(graded.outcome)
        key = self._cache.key(graded.program, seed, self.known[exercise].wrong, self.solutions)
        if (diagnosis := self._cache.get(key)) is None:
            diagnoser = self.diagnoser(exercise, seed)
            diagnosis = diagnoser.diagnose(graded.outcome) or ""
            if not diagnoser.broken:
                self._cache.put(key, diagnosis)
        return diagnosis or None

    def _find_mistakes(self, graded: GradedProgram, seed: int, over_faulty: bool) -> Findings:
        name = graded.program.exercise
        if over_faulty:
            return self._repairer(name, seed).by_weights(graded.outcome)
        details = (seed, "mistakes", self.known[name], self.solutions, self.lab.exercises)
        key = self._cache.key(graded.program, *details) if self._cache else ""
        if self._cache and (stored := self._cache.get(key)):
            return Findings.model_validate_json(stored)
        findings = self._repairer(name, seed).find(graded.program, graded.outcome)
        if self._cache and not self.diagnoser(name, seed).broken:
            self._cache.put(key, findings.model_dump_json())
        return findings

    def _repairer(self, name: str, seed: int) -> Repairer:
        diagnoser, known = self.diagnoser(name, seed), self.known[name]
        with self._lock:
            if (name, seed) not in self._repairers:
                (starter,) = [exercise.starter for exercise in self.lab.exercises if exercise.name == name]
                sources = [starter, self.solutions[name], *known.right.values()]
                blank, *right = [self.with_answer(name, source).program(name) for source in sources]
                self._repairers[name, seed] = Repairer(
                    self.runner, seed, diagnoser, known, blank, right, self.lab.names
                )
            return self._repairers[name, seed]


def suite_problems(lab: str, exercises: Sequence[str], suites: Path) -> Iterator[str]:
    """Yield what keeps the exercises and the suites from matching one to one."""
    found = {path.stem.removeprefix("test_"): path for path in suites.glob("test_*.py")}
    for name in exercises:
        if name not in found:
            yield f"{lab}, cell {name!r}: it has no suite. Write {suites}/test_{name}.py."
    for name in sorted(found.keys() - set(exercises)):
        yield f"{found[name]} has no exercise: {lab} has no answer cell {name!r}. Rename one."


def _stand_in_note(names: list[str], faulty: bool) -> str:
    if faulty:
        return f"Graded over a correct {' and '.join(names)}, so as not to charge you twice."
    return f"Graded over another {' and '.join(names)}, since it raises an error over yours."
