"""What the log of a lab can hold. An entry is never changed: a later one takes its place."""

from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, TypeAdapter

from autograder.intake.submission import Arrival
from autograder.report import Provenance


class _Frozen(BaseModel):
    # nbgrader accepts an infinite score, and the log must be able to say so.
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="constants")


class _Entry(_Frozen):
    id: int = 0  # its place in the log; 0 until it is stored
    time: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    author: str
    reason: str = ""


class Filing(_Entry):
    """A report was taken into the course."""

    kind: Literal["filing"] = "filing"
    submission: str
    digest: str  # of the report's bytes
    file: str  # the notebook's digest, or the report's where no notebook could be read
    submitted_at: AwareDatetime | None = None
    arrival: Arrival = Arrival()
    worksheet_time: AwareDatetime | None = None  # what Moodle's worksheet said of this file
    why_older: str | None = None  # set where the file seems older than one that was filed before
    versions: dict[str, str] = {}  # of the answers, by name
    same_as: dict[str, str] = {}  # for a version of an answer, what the same answer was called before
    provenance: Provenance | None = None  # for a report that states none: the course as it stood then


class Mark(_Entry):
    """What a person gave to one version of one answer."""

    kind: Literal["mark"] = "mark"
    submission: str
    name: str  # of the exercise or question
    version: str
    out_of: float
    score: float | None = None  # comes before `items` and before an exercise's automatic score
    items: tuple[str, ...] | None = None  # the ids of the rubric items that the answer meets
    extra_credit: float | None = None
    comment: str = ""
    flagged: bool = False  # the marker wants a second look
    doubt: str | None = None  # why the engine is unsure that the mark is meant for this answer
    confirmed: bool = False  # a person has vouched for an unusual amount of extra credit
    request: str = ""  # the sender's name for this change, by which one that is sent twice is recognised

    @property
    def gives_points(self) -> bool:
        """Whether it holds a score, rubric items or extra credit, and not just a comment or a flag."""
        return self.score is not None or self.items is not None or bool(self.extra_credit)


class Move(_Entry):
    """The marks of a question or exercise were copied to its new name."""

    kind: Literal["move"] = "move"
    old: str
    new: str | None  # None where the marks were dropped


class Clearance(_Entry):
    """A person lifted a hold. It stays lifted while the facts that caused it stay the same."""

    kind: Literal["clearance"] = "clearance"
    submission: str  # or the student's id, where nothing was handed in
    hold: str
    facts: str
    score: float | None = None  # the lab's whole grade, for work that has no scores
    out_of: float | None = None  # the lab's points when `score` was given


class NbgraderDate(_Entry):
    """Someone set a due date or an extension in nbgrader, where it has no effect on a grade."""

    kind: Literal["nbgrader date"] = "nbgrader date"
    submission: str  # empty for the lab's due date
    theirs: float | None  # in seconds: since 1970 for a due date, and in all for an extension
    ours: float | None  # the same, by course.toml at that time


class NbgraderFlag(_Entry):
    """Someone flagged a whole notebook in formgrader, or took the flag off."""

    kind: Literal["nbgrader flag"] = "nbgrader flag"
    submission: str
    flagged: bool


class RubricItem(_Frozen):
    id: str
    group: str = ""  # the sub-question
    text: str  # for students
    points: float
    note: str = ""  # for markers only
    expected: bool = True  # a full answer meets it, so feedback lists it also where it is missed


class Rubric(_Entry):
    """A question's rubric from here on."""

    kind: Literal["rubric"] = "rubric"
    name: str
    out_of: float
    items: tuple[RubricItem, ...]


class Ruling(_Entry):
    """What the instructor has decided about one exercise's mistakes and checks, from here on."""

    kind: Literal["ruling"] = "ruling"
    name: str  # of the exercise
    costs: dict[str, float] = {}  # by the group of a mistake, as a share of the exercise's points
    texts: dict[str, str] = {}  # by the group of a mistake: what students are told
    void: tuple[str, ...] = ()  # the titles of the checks by which nobody loses


class Upgrade(_Entry):
    """The marks that the first release kept in nbgrader's gradebook were taken into the log."""

    kind: Literal["upgrade"] = "upgrade"


Entry = Filing | Mark | Move | Clearance | NbgraderDate | NbgraderFlag | Rubric | Ruling | Upgrade
ENTRY: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="kind")])
