"""From the submissions to an adopted lab to their reports."""

import re
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from autograder.adopted.credit import credit
from autograder.adopted.files import sort_files
from autograder.adopted.findings import Runs, report_test
from autograder.adopted.order import Placed
from autograder.adopted.programs import script_of
from autograder.adopted.reading import StudentCopy
from autograder.adopted.runs import ScriptRunner
from autograder.course import Course
from autograder.errors import GraderError, Refused
from autograder.grading.grader import default_jobs
from autograder.grading.loaded_notebook import StepOutcome
from autograder.intake.submission import Submission
from autograder.lab import Cell
from autograder.master.nbgrader_notebook import MasterCell, MasterNotebook
from autograder.report import ExerciseReport, Provenance, Report
from autograder.settings import Scoring

# Of the files that a student adds beside a notebook, a worker gets this many.
MAX_OWN_FILES, MAX_OWN_MB = 100, 8
# A cell may raise these only because it runs confined, or on another machine than the student's.
_MACHINE_ERRORS = {"ModuleNotFoundError", "PermissionError", "URLError", "ConnectionError", "MemoryError"}
_HISTORY = re.compile(r"name '(_{1,3}|_i*\d*|In|Out)' is not defined")


class AdoptedGrader:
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
        scoring: Scoring | None = None,
    ) -> None:
        """Prepare to grade one adopted lab.

        Reports record the rule `scoring`, or else the course's. A test cell earns the same under either rule.
        """
        self._scoring = scoring or course.settings.scoring
        self.assignment = course.assignment(lab)
        self.layers = layers
        self.jobs = jobs or default_jobs()
        digests = self.assignment.digests(course.settings.limits_of(lab))
        self._provenance = Provenance(
            seed=course.settings.seed, suites=digests, release=self.assignment.lab.digest
        )
        self._runner = ScriptRunner(course, self.assignment, layers, self.jobs, cache, protected)
        self._solved: dict[MasterNotebook, dict[MasterCell, StepOutcome]] = {}
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self._runner.close()

    def grade(self, submission: Submission) -> Report:
        """Return the report on one submission, with all that marking and feedback need of it."""
        lab = self.assignment.lab
        fields: dict[str, Any] = {"lab": lab.name, "student": submission.id, "max_score": lab.max_score}
        fields |= {"receipt": submission.receipt, "confinement": list(self.layers), "scoring": self._scoring}
        try:
            handed_in = sort_files(self.assignment, submission.entries)
            files = handed_in.notebooks.values()
            fields["file"] = ", ".join(str(file.path) for file in files)
            fields["sha256"] = " ".join(file.sha256 for file in files)
            copies = [
                StudentCopy(self.assignment, master, handed_in) for master in self.assignment.graded_notebooks
            ]
            exercises, doubts = [], []
            for copy in copies:
                test_reports, test_doubts = self._grade_tests(copy)
                exercises += test_reports
                doubts += test_doubts
            doubts += [doubt for copy in copies for doubt in copy.view.doubts]
            if not all(copy.file for copy in copies):
                doubts += [f"A notebook is missing, and {problem}" for problem in handed_in.unread]
            return Report(
                status="graded",
                score=round(sum(exercise.score for exercise in exercises), 2),
                notes=[
                    *handed_in.notes,
                    *(note for copy in copies for note in copy.notes()),
                    *submission.notes,
                ],
                exercises=exercises,
                written=[answer for copy in copies for answer in copy.written()],
                provenance=self._provenance,
                doubts=doubts,
                unclaimed=[cell for copy in copies for cell in copy.view.unclaimed],
                notebook=[cell for copy in copies for cell in copy.shown()],
                **fields,
            )
        except Refused as error:
            notes = [str(error), *submission.notes]
            return Report(status="refused", notes=notes, provenance=self._provenance, **fields)
        except Exception as error:
            cause = str(error) if isinstance(error, GraderError) else f"{type(error).__name__}: {error}"
            notes = [f"The grader failed, not the submission. {cause}"]
            return Report(status="grader_error", notes=notes, **fields)

    def run_solutions(self) -> None:
        """Run each master as it is. Raises `GraderError` if this machine can't run any notebook."""
        for master in self.assignment.graded_notebooks:
            self._solution(master)

    def unsolved(self) -> list[str]:
        """Return a line for each test of which the master's own solution does not earn all points."""
        problems = []
        for master in self.assignment.graded_notebooks:
            for test, outcome in self._solution(master).items():
                earned = credit(outcome, outcome, test.points)
                place = f"{self.assignment.name}/{master.name}.ipynb, cell {test.grade_id!r}"
                if outcome.problem:
                    cause = outcome.problem.split("\n")[0].replace("Your code", "It")
                    problems.append(f"{place}: the solution fails it. {cause}")
                elif earned.doubt or earned.score < test.points:
                    problems.append(
                        f"{place}: it ends on {outcome.value}, and its points are {test.points:g}."
                    )
        return problems

    def earned_by_blanks(self) -> list[str]:
        """Return a line for each test that gives points to a notebook with nothing typed into it."""
        remarks = []
        for master in self.assignment.graded_notebooks:
            solved = self._solution(master)
            for test, outcome in self._run_master(master, lambda cell: cell.released, {}).items():
                if score := credit(outcome, solved[test], test.points).score:
                    place = f"{self.assignment.name}/{master.name}.ipynb, cell {test.grade_id!r}"
                    remarks.append(f"{place}: an untouched notebook earns {score:g} of {test.points:g}.")
        return remarks

    def _grade_tests(self, copy: StudentCopy) -> tuple[list[ExerciseReport], list[str]]:
        """Return the reports on a notebook's tests, and the doubts about them."""
        tests = [cell for cell in copy.master.cells if cell.role == "test"]
        if not copy.file or not tests:
            return [_not_handed_in(copy, test) for test in tests], []
        files, left_out = self._own_files(copy)
        solved = self._solution(copy.master)
        try:
            runs = self._runner.run(script_of(self.assignment.name, copy.placed, files))
        except Refused as error:
            raise Refused(f"{copy.file.path} {error}") from error
        reports, doubts = [], []
        for number, test in runs.script.tests.items():
            earned = credit(runs.scored[number], solved[test], test.points)
            reports.append(report_test(copy, runs, number, earned.score))
            if earned.doubt and test.points:
                doubts.append(f"The test {copy.name_of(test.grade_id)} {earned.doubt}.")
            if earned.score < test.points:
                doubts += _other_causes(copy, runs, number, left_out)
        return reports, list(dict.fromkeys(doubts))

    def _own_files(self, copy: StudentCopy) -> tuple[dict[str, bytes], list[str]]:
        """Return the student's own files beside a notebook, and the names of those past the limits."""
        assert copy.file
        folder = copy.file.path.parent
        replaced = {path.as_posix() for path in self.assignment.files}
        replaced -= set(self.assignment.config.students_files(self.assignment.name))
        entries = [entry for entry in copy.handed_in.files if entry.path.is_relative_to(folder)]
        # Modules get their room first, and then the smallest files.
        entries.sort(key=lambda entry: (entry.path.suffix != ".py", entry.size, entry.path))
        files: dict[str, bytes] = {}
        left_out = []
        room = MAX_OWN_MB * 1024 * 1024
        for entry in entries:
            name = entry.path.relative_to(folder).as_posix()
            if name in replaced or entry.path.suffix == ".ipynb":
                continue
            if len(files) < MAX_OWN_FILES and entry.size <= room:
                with suppress(Refused):
                    files[name] = entry.read()
                    room -= entry.size
            if name not in files:
                left_out.append(entry.path.name)
        return files, left_out

    def _solution(self, master: MasterNotebook) -> dict[MasterCell, StepOutcome]:
        """Return how each test ends for the master's own solution."""
        with self._lock:
            if master not in self._solved:
                folder = self.assignment.folder
                names = self.assignment.config.students_files(self.assignment.name)
                files = {name: (folder / name).read_bytes() for name in names if (folder / name).is_file()}
                self._solved[master] = self._run_master(master, lambda cell: cell.solved, files)
            return self._solved[master]

    def _run_master(
        self, master: MasterNotebook, source_of: Callable[[MasterCell], str], files: dict[str, bytes]
    ) -> dict[MasterCell, StepOutcome]:
        numbered = enumerate(master.cells, start=1)
        placed = [Placed(Cell(number, cell.kind, source_of(cell)), cell) for number, cell in numbered]
        script = script_of(self.assignment.name, placed, files)
        if not script.tests:
            return {}
        outcomes = self._runner.outcomes(script, list(script.cells), hidden=True)
        return {test: outcomes[number] for number, test in script.tests.items()}


def _not_handed_in(copy: StudentCopy, test: MasterCell) -> ExerciseReport:
    name = copy.name_of(test.grade_id)
    return ExerciseReport(
        name=name,
        outcome="not_attempted",
        score=0,
        max_score=test.points,
        notes=[f"{copy.master.name}.ipynb was not handed in."],
        version=copy.versions[name],
    )


def _other_causes(copy: StudentCopy, runs: Runs, number: int, left_out: list[str]) -> Iterator[str]:
    """Yield a doubt for each thing besides a wrong answer that may have cost the test its points."""
    script, name = runs.script, f"{copy.master.name}.ipynb"
    test = script.tests[number]
    released = {cell.grade_id for cell in copy.edition.lab.cells}
    if any(answer.grade_id not in released for answer in copy.master.answers_under(test)):
        yield f"{name} comes from a release that lacks the answer to {copy.name_of(test.grade_id)}."
    for cell in copy.placed:
        if cell.own and cell.own.kind == "oversized":
            yield f"Cell {cell.own.number} of {name} is too long to read, and was not run."
    numbers = list(script.cells)
    for above in numbers[: numbers.index(number)]:
        is_typed = script.cells[above].is_work
        if is_typed and (errors := _MACHINE_ERRORS.intersection(runs.scored[above].raised)):
            yield f"Cell {above} of {name} raised {min(errors)}, which may be due to the grader's machine."
        if is_typed and (magic := script.unrun_magic(above)):
            yield f"Cell {above} of {name} has `{magic[:60]}`, which the grader does not run."
        if is_typed and _HISTORY.fullmatch(runs.scored[above].text):
            yield f"Cell {above} of {name} uses Jupyter's history of inputs or outputs, which is not kept."
        for file in left_out:
            if file in script.source(above, hidden=False):
                yield f"{name} was run without {file}, which is a link or is past the limits on files."
