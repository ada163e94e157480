"""Takes the marks that were given in nbgrader, before the engine had graded a submission, into the log.

nbgrader does not say which answer a mark is for. Its markers saw the notebooks in autograded/, so the mark
goes to the answer that stands there.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from autograder.adopted.reading import answer_versions
from autograder.errors import CourseError, Refused
from autograder.intake.entries import folder_entries
from autograder.platforms.downloads import find_submissions
from autograder.platforms.nbgrader.adopted_gradebook import AdoptedGradebook
from autograder.platforms.nbgrader.database import Database
from autograder.platforms.nbgrader.entered import AUTHOR, LEFT_OPEN
from autograder.platforms.nbgrader.gradebook import Row, Shown
from autograder.results.entries import Mark
from autograder.results.records import Records

COPY_ENDING = ".before-adopt"
_UNSEEN = "it was given in nbgrader, and autograded/ lacks the notebook that its marker saw"


def keep_a_copy(db: Database, path: Path) -> None:
    """Copy a gradebook that has students' work in it, before the engine first writes to it."""
    is_ours = db.execute("SELECT 1 FROM sqlite_master WHERE name = 'autograder_shown'").fetchall()
    if not is_ours and db.execute("SELECT 1 FROM submitted_assignment").fetchall():
        db.copy_once(path.with_name(path.name + COPY_ENDING))


def inherit_marks(book: AdoptedGradebook, records: Records) -> None:
    """Append a mark for each row that has one and that the engine has never written."""
    for student, rows in book.rows().items():
        marked = {name: row for name, row in rows.items() if not row.shown and _is_marked(row)}
        if not marked:
            continue
        versions, doubt = _versions_marked(book, student, records)
        marks = {name: _mark(student, name, row, versions.get(name), doubt) for name, row in marked.items()}
        with records.writing() as entries:
            entries += [mark for mark in marks.values() if not _is_known(mark, records)]
        for name, row in marked.items():
            present = records.log.mark(student, name, marks[name].version)
            shown = Shown(
                student, marks[name].version, row.max_score, present.id if present else 0, "", row.boxes
            )
            book.write(row, row.auto_score, row.hint, shown)
            book.db.update("comment", row.comment_id, manual_comment=row.boxes.comment)


def _is_marked(row: Row) -> bool:
    return row.boxes.manual_score is not None or bool(row.boxes.extra_credit or row.boxes.comment)


def _versions_marked(
    book: AdoptedGradebook, student: str, records: Records
) -> tuple[Mapping[str, str], str | None]:
    """Return the versions of the answers that a student's marks were given to, and why that is a guess."""
    assignment = book.assignment
    with suppress(OSError, Refused):
        entries = list(folder_entries(assignment.config.folder("autograded") / student / assignment.name))
        return answer_versions(assignment, entries), None
    with suppress(OSError, Refused, CourseError):
        folder = assignment.config.folder("submitted") / student / assignment.name
        (submission,) = find_submissions(assignment.lab, [folder]).submissions
        time = submission.receipt.submitted_at
        is_same = time is not None and time == book.handed_in_at(student)
        return answer_versions(assignment, submission.entries), None if is_same else _UNSEEN
    filing = records.log.filing(student)
    return filing.versions if filing else {}, _UNSEEN


def _mark(student: str, name: str, row: Row, version: str | None, doubt: str | None) -> Mark:
    score, extra_credit, is_open, comment = row.boxes
    if is_open and score is not None:
        doubt = LEFT_OPEN  # as nbgrader says when it has graded a marked submission again
    return Mark(
        author=AUTHOR,
        submission=student,
        name=name,
        version=version or "unknown",
        out_of=row.max_score,
        score=score,
        extra_credit=extra_credit,
        comment=comment or "",
        doubt=doubt,
    )


def _is_known(mark: Mark, records: Records) -> bool:
    """Tell whether the log has the mark already, as when a copy of the gradebook was put back."""
    given = (mark.score, mark.extra_credit, mark.comment)
    history = records.log.history(mark.submission, mark.name)
    return any((old.score, old.extra_credit, old.comment) == given for old in history)
