"""The folder reports/LAB/, read into summaries: a large class's whole reports would take hundreds of MB."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from autograder.course import Course
from autograder.errors import CourseError
from autograder.report import ExerciseReport, Report, parse_report
from autograder.results.entries import Ruling
from autograder.results.ruled import ruled_report


@dataclass(frozen=True, slots=True)
class AnswerSummary:
    max_score: float
    auto_score: float | None  # None where a person has to mark the answer
    is_written: bool
    is_empty: bool
    words: str = ""  # of a written answer
    checks: int = 0  # a hash of the checks' titles and points; 0 where none ran
    faults: tuple[str, ...] = ()  # the titles of its failed checks, and the groups of its mistakes


@dataclass(frozen=True, slots=True)
class Summary:
    """What grades need of one report."""

    digest: str
    report: Report  # without its answers and its notebook
    answers: Mapping[str, AnswerSummary]

    @property
    def file(self) -> str:
        """Tell one handed-in file from another."""
        return self.report.sha256 or self.digest


def reports_folder(course: Course, lab: str) -> Path:
    """Return the folder that holds a lab's recorded reports."""
    return course.root / "reports" / lab


def graded_labs(course: Course) -> list[str]:
    """List the labs that have a recorded report."""
    return [lab for lab in course.lab_names if any(reports_folder(course, lab).glob("*.json"))]


def summarise(report: Report, content: bytes) -> Summary:
    """Summarise a report, whose file holds `content`."""
    answers = {exercise.name: _of_exercise(exercise) for exercise in report.exercises}
    for written in report.written:
        is_empty = not (written.text.strip() or written.pictures or written.cells)
        # What the student added elsewhere may be this answer, and a task may be about any cell.
        auto_score = 0.0 if is_empty and not report.unclaimed and written.kind != "task" else None
        code = [cell.source for cell in written.cells] if written.kind == "code" else []
        words = " ".join(" ".join([written.text, *code]).split())
        answers[written.name] = AnswerSummary(
            written.max_score, auto_score, is_written=True, is_empty=is_empty, words=words
        )
    light = report.model_copy(update={"exercises": [], "written": [], "unclaimed": [], "notebook": []})
    return Summary(hashlib.sha256(content).hexdigest(), light, answers)


def _of_exercise(exercise: ExerciseReport) -> AnswerSummary:
    checks = tuple((check.name, check.max_score) for check in exercise.checks)
    failed = [check.name for check in exercise.checks if check.outcome == "failed"]
    return AnswerSummary(
        exercise.max_score,
        min(max(exercise.score, 0), exercise.max_score),
        is_written=False,
        is_empty=exercise.outcome == "not_attempted",
        checks=hash(checks) if checks else 0,
        faults=(*failed, *(mistake.group for mistake in exercise.mistakes)),
    )


class Shelf:
    """Reads a report again only when its file, or one of the lab's `rulings`, has changed."""

    def __init__(self, folder: Path, lab: str, rulings: Mapping[str, Ruling]) -> None:
        self.folder, self._lab, self.rulings = folder, lab, rulings
        self._known: dict[str, tuple[tuple[int, ...], Summary]] = {}

    def path(self, submission: str) -> Path:
        """Return the file of a submission's report."""
        return self.folder / f"{submission}.json"

    def submissions(self) -> list[str]:
        """Return the ids that have a report, in order."""
        names = os.listdir(self.folder) if self.folder.is_dir() else []
        # macOS writes a hidden twin of each file to a drive of another format.
        reports = [name for name in names if name.endswith(".json") and not name.startswith("._")]
        return [name.removesuffix(".json") for name in sorted(reports)]

    def summaries(self) -> dict[str, Summary]:
        """Summarise every report, by submission and in order."""
        return {submission: self.summary(submission) for submission in self.submissions()}

    def summary(self, submission: str) -> Summary:
        """Summarise a submission's report, with the rulings applied."""
        status = os.stat(f"{self.folder}/{submission}.json")
        rulings = (ruling.id for ruling in self.rulings.values())
        stamp = (status.st_ino, status.st_mtime_ns, status.st_size, *rulings)
        if submission not in self._known or self._known[submission][0] != stamp:
            report, content = self.read(submission)
            self._known[submission] = stamp, summarise(ruled_report(report, self.rulings), content)
        return self._known[submission][1]

    def read(self, submission: str) -> tuple[Report, bytes]:
        """Return the whole report as the grader wrote it, and its file's content."""
        path = self.path(submission)
        content = path.read_bytes()
        report = parse_report(content, path)
        if (report.student, report.lab) != (submission, self._lab):
            raise CourseError(f"{path} is the report on {report.student} for {report.lab}. Remove it.")
        return report, content
