"""The report: one JSON file a submission, from which every other output derives."""

from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError

from autograder.errors import CourseError
from autograder.files import write_whole


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Location(_Record):
    cell: int
    line: int


class CheckReport(_Record):
    name: str
    outcome: Literal["passed", "failed"]
    score: float
    max_score: float
    message: str = ""
    hint: str | None = None  # only on a failed check, and only where the exercise has no diagnosis
    location: Location | None = None  # the student's line, where one is to blame


class Listing(_Record):
    """One of the student's cells."""

    cell: int
    source: str


class ExerciseReport(_Record):
    name: str
    outcome: Literal["passed", "partial", "failed", "not_attempted"]
    score: float
    max_score: float
    diagnosis: str | None = None
    checks: list[CheckReport] = []
    notes: list[str] = []
    code: list[Listing] = []  # the answer's cell, and any other that a check points into


class WrittenAnswer(_Record):
    name: str
    max_score: float
    text: str  # empty where the student wrote nothing


class Receipt(_Record):
    """Who handed in a submission and when, as far as the way it arrived tells."""

    platform: Literal["canvas", "moodle", "github"] | None = None
    name: str | None = None
    submitted_at: AwareDatetime | None = None
    time_source: Literal["push", "commit", "timestamp.txt"] | None = None
    marked_late: bool = False  # Canvas says that a file is late, but not by how much
    repository: str | None = None
    commit: str | None = None


class Report(_Record):
    format: Literal[1] = 1
    lab: str
    student: str
    status: Literal["graded", "refused", "grader_error"]
    score: float | None = None
    max_score: float
    notes: list[str] = []
    exercises: list[ExerciseReport] = []
    written: list[WrittenAnswer] = []
    file: str | None = None
    sha256: str | None = None
    receipt: Receipt = Receipt()
    confinement: list[str] = []


def write_report(report: Report, folder: Path) -> None:
    write_whole(folder / f"{report.student}.json", report.model_dump_json(indent=1) + "\n")


def read_report(path: Path) -> Report:
    try:
        return Report.model_validate_json(path.read_bytes())
    except ValidationError as error:
        problem = error.errors()[0]["msg"]
        raise CourseError(f"{path} is not a report ({problem}). Remove it and grade again.") from error


def read_reports(folder: Path) -> list[Report]:
    return [read_report(path) for path in sorted(folder.glob("*.json"))]
