"""What each answer of a submission is worth, by its report and its marks. Reads and writes no file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from autograder.lab import Lab
from autograder.results.entries import Mark, RubricItem
from autograder.results.holds import Reason
from autograder.results.log import Log
from autograder.results.shelf import AnswerSummary, Summary
from autograder.results.tables import points


@dataclass(frozen=True, slots=True)
class Score:
    """Where one answer stands."""

    name: str
    version: str
    max_score: float
    answer: AnswerSummary
    mark: Mark | None  # the one for this version
    earlier: Mark | None  # where this version has none: the last mark, if it gave another version points
    given: float | None  # by the mark, without extra credit
    hold: Reason | None = None
    detail: str = ""

    @property
    def value(self) -> float | None:
        """The points that count; None while the answer is held."""
        return None if self.hold else self.so_far

    @property
    def so_far(self) -> float | None:
        """The points as they would count without any hold; None if the answer has none yet."""
        base = self.answer.auto_score if self.given is None else self.given
        return None if base is None else base + self.extra_credit

    @property
    def mark_id(self) -> int:
        """The id of the mark in the log, or 0 for no mark."""
        return self.mark.id if self.mark else 0

    @property
    def extra_credit(self) -> float:
        """The mark's extra credit, or 0."""
        return (self.mark.extra_credit or 0) if self.mark else 0

    @property
    def comment(self) -> str:
        """The mark's comment for the student, if any."""
        return self.mark.comment if self.mark else ""


def scores_of(lab: Lab, summary: Summary, log: Log) -> dict[str, Score]:
    """Return the scores, by name, of the answers that the lab and the report both have."""
    maxima = lab_maxima(lab)
    found = {name: score_of(name, maxima, summary, log) for name in maxima}
    return {name: score for name, score in found.items() if score}


def lab_maxima(lab: Lab) -> dict[str, float]:
    """Return the points of each exercise and question."""
    exercises = {exercise.name: exercise.points for exercise in lab.exercises}
    return exercises | {question.name: question.points for question in lab.questions}


def score_of(name: str, maxima: Mapping[str, float], summary: Summary, log: Log) -> Score | None:
    """Return one answer's score, or None if the report lacks the answer or is not the one filed."""
    submission = summary.report.student
    answer, filing = summary.answers.get(name), log.filing(submission)
    if not answer or not filing or filing.digest != summary.digest:
        return None
    version = filing.versions.get(name, "")
    mark, history = log.mark(submission, name, version), log.history(submission, name)
    earlier = history[-1] if history and not mark and history[-1].gives_points else None
    given = points_given(mark, log) if mark else None

    hold: Reason | None = None
    detail = name
    if mark and (fault := _fault(mark, given, maxima)):
        hold, detail = fault
    elif given is None and answer.auto_score is None:
        hold = "unmarked"
        if answer.is_empty:
            detail = f"{name} (empty, but the answer may be in another cell)"
    elif earlier and not answer.is_written:
        hold = "unmarked"  # only a person can say whether their override is right for the new code
    return Score(name, version, maxima[name], answer, mark, earlier, given, hold, detail if hold else "")


def points_given(mark: Mark, log: Log) -> float | None:
    """Return the typed score, or else what the rubric's items come to; None if the mark has neither."""
    if mark.score is not None or mark.items is None:
        return mark.score
    rubric = log.rubrics.get(mark.name)
    return rubric_total(rubric.items if rubric else (), mark.items, mark.out_of)


def rubric_total(items: Sequence[RubricItem], met: Sequence[str], out_of: float) -> float:
    """Return the points of the items that are met, kept between 0 and the question's."""
    return round(min(max(sum(item.points for item in items if item.id in met), 0), out_of), 2)


def usual_extra_credit(name: str, maxima: Mapping[str, float]) -> float:
    """Return the most extra credit that one answer gets without a hold."""
    return max(maxima[name], sum(maxima.values()) / 4)


def _fault(mark: Mark, given: float | None, maxima: Mapping[str, float]) -> tuple[Reason, str] | None:
    name, extra = mark.name, mark.extra_credit or 0
    if mark.doubt:
        return "unconfirmed mark", f"{name}: {mark.doubt}"
    if given and mark.out_of != maxima[name]:
        change = f"has {points(given)} of {points(mark.out_of)}, but is out of {points(maxima[name])}"
        return "points changed", f"{name} {change}"
    if given and not 0 <= given <= maxima[name]:
        return "invalid mark", f"{name} has {points(given)} of {points(maxima[name])}"
    if extra and (extra < 0 or (extra > usual_extra_credit(name, maxima) and not mark.confirmed)):
        return "invalid mark", f"{name} has {points(extra)} of extra credit"
    return ("flagged", f"{name}, by {mark.author}") if mark.flagged else None
