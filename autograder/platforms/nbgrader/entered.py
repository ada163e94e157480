"""Reads what people changed in nbgrader's gradebook into the log, as marks like any other."""

from collections.abc import Mapping

from autograder.platforms.nbgrader.gradebook import Boxes, Gradebook, Row, Shown, gradebook_id
from autograder.results.entries import Mark, NbgraderFlag
from autograder.results.log import Log
from autograder.results.records import Records

AUTHOR = "nbgrader"  # it keeps no marker's name
_BLANK = Boxes(None, None, True, None)
_UNREAD = "it came from a formgrader that was started before the answer changed"
_CLASH = "it was entered in nbgrader without sight of a later mark by {author}"
LEFT_OPEN = "nbgrader says that it needs a manual grade"
_UNKNOWN = "it was entered in nbgrader before the engine had put this answer there"


def read_in(book: Gradebook, rows: Mapping[str, Mapping[str, Row]], records: Records) -> None:
    """Append a mark for each row that differs from what the engine wrote, and note flagged notebooks."""
    with records.writing() as entries:
        log = records.log
        submissions = {gradebook_id(submission): submission for submission in log.filings}
        for student, own in rows.items():
            for name, row in own.items():
                if row.shown:
                    mark = _mark_from_boxes(name, row.boxes, row.shown, log)
                else:
                    mark = _mark_in_unknown_row(submissions.get(student), name, row, log)
                if mark:
                    entries.append(mark)
        for student, submitted in book.submissions().items():
            submission = submissions.get(student)
            if submission and submitted.flagged != log.nbgrader_flags.get(submission, False):
                entries.append(NbgraderFlag(author=AUTHOR, submission=submission, flagged=submitted.flagged))


def _mark_from_boxes(name: str, boxes: Boxes, shown: Shown, log: Log) -> Mark | None:
    """Return the mark that a row's boxes amount to, if a person has changed them."""
    if shown.mark_id and all(mark.id != shown.mark_id for mark in log.history(shown.submission, name)):
        # The log was lost, or is an older copy, so the gradebook has the only record of this mark.
        present = log.mark(shown.submission, name, shown.version)
        shown = shown._replace(boxes=_BLANK._replace(is_open=False), mark_id=present.id if present else 0)
    if boxes == shown.boxes:
        return None
    present = log.mark(shown.submission, name, shown.version)
    before = present or Mark(
        author=AUTHOR, submission=shown.submission, name=name, version=shown.version, out_of=shown.out_of
    )
    changes = _changed_fields(boxes, shown, is_marked=present is not None)
    if present and present.id != shown.mark_id:
        if all(getattr(present, field) == value for field, value in changes.items() if field != "doubt"):
            return None
        changes["doubt"] = _CLASH.format(author=present.author)
    if shown.readers:
        changes["doubt"] = _UNREAD
    if present and all(getattr(present, field) == value for field, value in changes.items()):
        return None
    kept = before.model_dump(exclude={"id", "time", "reason", "request"})
    return Mark.model_validate(kept | changes | {"author": AUTHOR})


def _changed_fields(boxes: Boxes, shown: Shown, is_marked: bool) -> dict[str, object]:
    """Return the fields of the mark that the person changed."""
    was = shown.boxes
    changes: dict[str, object] = {}
    if boxes.comment != was.comment:
        changes["comment"] = boxes.comment or ""
    if boxes.extra_credit != was.extra_credit:
        changes |= {"extra_credit": boxes.extra_credit, "confirmed": False}
    # Formgrader saves a box that was only passed through, so an unchanged number keeps its old maximum.
    if boxes.manual_score != was.manual_score or not is_marked:
        changes |= {"score": boxes.manual_score, "items": None, "out_of": shown.out_of}
    is_resolved = not boxes.is_open and was.is_open
    if is_resolved or boxes.manual_score != was.manual_score:
        changes |= {"doubt": None, "flagged": False}
    left_open = boxes.is_open and boxes.manual_score is not None
    if left_open and not (was.is_open and (is_marked or boxes.manual_score != was.manual_score)):
        changes["doubt"] = LEFT_OPEN
    return changes


def _mark_in_unknown_row(submission: str | None, name: str, row: Row, log: Log) -> Mark | None:
    """Return the mark in a row that the engine never wrote. It has a doubt, since its answer is unknown."""
    filing = log.filing(submission) if submission else None
    manual, extra, is_open, comment = row.boxes
    if not filing or name not in filing.versions or is_open or (manual is None and not extra and not comment):
        return None
    version = filing.versions[name]
    present = log.mark(filing.submission, name, version)
    if present and (present.score, present.extra_credit, present.comment) == (manual, extra, comment or ""):
        return None
    return Mark(
        author=AUTHOR,
        submission=filing.submission,
        name=name,
        version=version,
        out_of=row.max_score,
        score=manual,
        extra_credit=extra,
        comment=comment or "",
        doubt=_UNKNOWN,
    )
