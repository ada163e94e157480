"""Turns what a marker entered, on a page or in a sheet, into a mark."""

from typing import Annotated

from pydantic import BaseModel, Field

from autograder.errors import CourseError
from autograder.master.rubric import Guide
from autograder.results.entries import Entry, Mark
from autograder.results.marks import StaleMark, checked, current_score, parse_points, revised
from autograder.results.records import Records
from autograder.results.rubrics import current_rubric
from autograder.results.scores import Score
from autograder.results.tables import points


class Draft(BaseModel):
    """All that a marker can set on one answer, with what they saw when they set it."""

    version: str
    seen: int  # the id of the mark that they saw; 0 for none
    out_of: float
    items: list[str] | None = None
    score: str = ""
    extra_credit: str = ""
    comment: str = ""
    reason: Annotated[str, Field(max_length=2000)] = ""
    flagged: bool = False
    confirm: bool = False  # lets a held mark count as it is
    # A page numbers its changes. It may send one again, having missed the reply.
    sender: Annotated[str, Field(pattern=r"^\w{0,40}$")] = ""
    number: int = 0


def save(
    records: Records, guide: Guide | None, submission: str, name: str, draft: Draft, author: str
) -> bool:
    """Store the draft as a mark, and say whether that changed anything. An exercise has no `guide`."""
    with records.writing() as entries:
        score = current_score(records, submission, name)
        seen, before = draft.seen, score.mark
        if before and draft.sender and before.author == author:
            sender, _, number = before.request.partition(":")
            if sender == draft.sender and int(number) >= draft.number:
                return False
            seen = before.id if sender == draft.sender else seen
        mark = _as_mark(score, submission, draft, author)
        if draft.version == score.version and not draft.confirm and _says_the_same(mark, before):
            return False
        mark = checked(records, mark, seen)
        if guide:
            entries += _rubric_for(records, guide, mark)
        elif mark.score is not None and not mark.reason and mark.score != (before and before.score):
            raise CourseError("Give a reason for overriding the automatic score.")
        entries.append(mark if draft.confirm else _still_held(mark, score))
    return True


def _as_mark(score: Score, submission: str, draft: Draft, author: str) -> Mark:
    extra = parse_points(draft.extra_credit) or None
    return revised(
        score,
        submission,
        author,
        version=draft.version,
        out_of=draft.out_of,
        items=None if draft.items is None else tuple(sorted(set(draft.items))),
        score=parse_points(draft.score),
        extra_credit=extra,
        confirmed=bool(score.mark and score.mark.confirmed and extra == score.mark.extra_credit),
        comment=draft.comment.replace("\r\n", "\n").strip(),
        reason=draft.reason.strip(),
        flagged=draft.flagged,
        request=f"{draft.sender}:{draft.number}" if draft.sender else "",
    )


def _points_of(mark: Mark | None) -> tuple[object, ...]:
    return (mark.score, mark.items) if mark else (None, None)


def _says_the_same(mark: Mark, before: Mark | None) -> bool:
    rest = (before.extra_credit, before.comment, before.flagged) if before else (None, "", False)
    is_same_reason = not mark.reason or (before is not None and mark.reason == before.reason)
    return (
        _points_of(mark) == _points_of(before)
        and (mark.extra_credit, mark.comment, mark.flagged) == rest
        and is_same_reason
    )


def _rubric_for(records: Records, guide: Guide, mark: Mark) -> list[Entry]:
    """Check the mark's items. The first mark that uses the guide's rubric puts that rubric into the log."""
    if mark.items is None:
        return []
    rubric = current_rubric(records, mark.name, guide)
    if not set(mark.items) <= {item.id for item in rubric.items}:
        raise StaleMark("The rubric has changed, and no longer has an item that you chose.")
    if rubric.out_of != mark.out_of:
        raise CourseError(
            f"The rubric is out of {points(rubric.out_of)}, and the question out of {points(mark.out_of)}. "
            "Scale or edit the rubric first."
        )
    return [] if rubric.id else [rubric]


def _still_held(mark: Mark, score: Score) -> Mark:
    """Keep the score's hold on a mark that changes only a comment or a flag, and not the points."""
    if _points_of(mark) != _points_of(score.mark):
        return mark
    if score.mark:
        return mark.model_copy(update={"doubt": score.mark.doubt, "out_of": score.mark.out_of})
    if score.earlier and not score.answer.is_written:
        return mark.model_copy(update={"doubt": "the code has changed since its score was overridden"})
    return mark
