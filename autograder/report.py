"""The report: one JSON file a submission, from which every other output derives."""

from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, ValidationError

from autograder.errors import CourseError
from autograder.files import write_whole
from autograder.settings import Scoring
from autograder.shown import ShownCell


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
    message: str = ""  # all that is said of the outcome, as text; the next fields hold its parts
    headline: str | None = None
    call: str | None = None
    got: str | None = None
    expected: str | None = None
    line: str | None = None  # the text of the line at `location`
    hint: str | None = None  # only on a failed check, and only where the exercise has no diagnosis
    location: Location | None = None  # the student's line, where one is to blame
    weight: float | None = None  # None in reports of the first release
    supporting: bool = False  # it counts only if another kind of check passes too
    folded: bool = False  # it failed only as a result of a mistake that another check shows
    void: bool = False  # the instructor has ruled that nobody loses by it


class Listing(_Record):
    """One of the student's cells."""

    cell: int
    source: str


class Statement(_Record):
    """A top-level statement of the student's that an answer consists of or needs."""

    cell: int
    line: int
    source: str


class Mistake(_Record):
    """One thing that is wrong with an answer, however many checks it fails."""

    id: str | None = None  # of the known mistake; None if unnamed
    text: str | None = None
    cell: int | None = None
    lines: list[int] = []  # in that cell, from 1; empty if not located
    missing: bool = False  # those lines are sound, and a statement is missing after them
    cost: float = 0  # the points charged for it
    group: str  # the id, or else a digest of its behaviour: equal for all who made this mistake
    share: float  # its price at grading, as a share of the exercise's points
    # "unwritten" is a blank or a placeholder; "forbidden" is a use of what the exercise forbids.
    kind: Literal["wrong", "unwritten", "forbidden"] = "wrong"
    checks: list[str] = []  # the checks that fail when this is the only mistake
    shown_check: str | None = None  # the failed check of the answer as handed in that shows it best


# How a score was reached. The first is the rule "checks"; the others belong to the rule "mistakes".
#   repair: each mistake was proved by mending it
#   match: the whole answer behaves as a known wrong answer does
#   weights: no small repair exists, so the checks' weights decide, up to what one mistake would leave
#   little_work: likewise, since too little of the repaired answer is the student's
Basis = Literal["checks", "repair", "match", "weights", "little_work"]


class ExerciseReport(_Record):
    name: str
    outcome: Literal["passed", "partial", "failed", "not_attempted"]
    score: float
    max_score: float
    diagnosis: str | None = None
    basis: Basis = "checks"
    mistakes: list[Mistake] = []
    repair_runs: int = 0  # how many repaired programs it took to find them, cached or not
    doubts: list[str] = []  # those of the report's doubts that are about this answer
    checks: list[CheckReport] = []
    notes: list[str] = []
    code: list[Listing] = []  # the answer's cell, and any other that a check points into
    program: list[Statement] = []  # the answer with its helpers
    version: str | None = None  # a digest of all that a marker sees of the answer


class WrittenAnswer(_Record):
    name: str
    max_score: float
    text: str  # empty where the student wrote nothing
    # "code": a code cell, which is the first of `cells`. "task": the work may be anywhere in the notebook.
    kind: Literal["text", "code", "task"] = "text"
    question: str | None = None  # as the student was asked it
    pictures: dict[str, str] = {}  # data: URLs, by the address that `text` gives
    cells: list[ShownCell] = []  # code cells that the student added to the answer, with their outputs
    version: str | None = None  # a digest of all that a marker sees of the answer


class Receipt(_Record):
    """Who handed in a submission and when, as far as the way it arrived tells."""

    platform: Literal["canvas", "moodle", "blackboard", "github"] | None = None
    name: str | None = None
    submitted_at: AwareDatetime | None = None
    time_source: Literal["push", "commit", "timestamp.txt", "blackboard"] | None = None
    marked_late: bool = False  # Canvas says that a file is late, but not by how much
    repository: str | None = None
    commit: str | None = None


class Provenance(_Record):
    """What produced a report."""

    seed: int
    suites: dict[str, str]  # for each exercise, a digest of all in the course that decides its score
    release: str  # the digest of the version of the lab that the notebook was read against


class Report(_Record):
    format: Literal[1] = 1
    lab: str
    student: str
    status: Literal["graded", "refused", "grader_error"]
    score: float | None = None
    max_score: float
    scoring: Scoring = "checks"
    notes: list[str] = []
    exercises: list[ExerciseReport] = []
    written: list[WrittenAnswer] = []
    file: str | None = None
    sha256: str | None = None  # for a lab with several notebooks, those of all, with spaces between them
    receipt: Receipt = Receipt()
    confinement: list[str] = []
    provenance: Provenance | None = None  # None in reports of the first release
    doubts: list[str] = []  # where reading or grading had to guess; each holds the grade
    not_asked: list[str] = []  # exercises and questions that came with a later release than this notebook
    unclaimed: list[ShownCell] = []  # what the student added that belongs to no answer
    notebook: list[ShownCell] = []  # the lab's cells in order, filled with the student's work


def report_bytes(report: Report) -> bytes:
    """Return the content of a report's file."""
    return (report.model_dump_json(indent=1) + "\n").encode()


def write_report(report: Report, folder: Path) -> None:
    """Write a report into `folder`, as STUDENT.json."""
    write_whole(folder / f"{report.student}.json", report_bytes(report))


def read_report(path: Path) -> Report:
    """Read a report's file. Raise `CourseError` if it holds something else."""
    return parse_report(path.read_bytes(), path)


def parse_report(content: bytes, path: Path) -> Report:
    """Return the report in `content`, which was read from `path`."""
    try:
        return Report.model_validate_json(content)
    except ValidationError as error:
        problem = error.errors()[0]["msg"]
        raise CourseError(f"{path} is not a report ({problem}). Remove it and grade again.") from error


def read_reports(folder: Path) -> list[Report]:
    """Read every report in a folder, in the order of the files' names."""
    return [read_report(path) for path in sorted(folder.glob("*.json"))]
