"""One lab's rows in nbgrader's gradebook."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from autograder.lab import CHECK_PREFIX
from autograder.platforms.nbgrader.cells import add_blank_marks, register_cells
from autograder.platforms.nbgrader.database import Database

_ROWS = """
SELECT s.student_id, b.name, g.id, c.id, coalesce(gc.max_score, tc.max_score), g.auto_score, c.auto_comment,
       g.manual_score, g.extra_credit, g.needs_manual_grade, nullif(c.manual_comment, ''),
       o.submission, o.version, o.out_of, o.mark_id, o.readers,
       o.manual_score, o.extra_credit, o.is_open, o.comment
FROM submitted_notebook n
JOIN submitted_assignment s ON s.id = n.assignment_id
JOIN grade g ON g.notebook_id = n.id
LEFT JOIN grade_cells gc ON gc.id = g.cell_id
LEFT JOIN task_cells tc ON tc.id = g.cell_id
JOIN base_cell d ON d.id = g.cell_id
JOIN base_cell b ON b.notebook_id = n.notebook_id AND b.type IN ('SolutionCell', 'TaskCell')
     AND b.name IN (d.name, substr(d.name, :after_prefix)) AND d.name IN (b.name, :prefix || b.name)
JOIN comment c ON c.notebook_id = n.id AND c.cell_id = b.id
LEFT JOIN autograder_shown o ON o.grade_id = g.id
WHERE n.notebook_id = :notebook
"""


class Boxes(NamedTuple):
    """What a person can change about one answer in nbgrader."""

    manual_score: float | None
    extra_credit: float | None
    is_open: bool  # nbgrader's "needs manual grade"
    comment: str | None


class Shown(NamedTuple):
    """What the engine last wrote to an answer's row, and which answer and mark that stood for."""

    submission: str
    version: str
    out_of: float
    mark_id: int  # 0 for no mark
    readers: str  # the programs that had the gradebook open when the answer last changed
    boxes: Boxes


class Row(NamedTuple):
    grade_id: str
    comment_id: str
    max_score: float
    auto_score: float | None
    hint: str | None  # formgrader shows it in the empty comment box
    boxes: Boxes
    shown: Shown | None


class SubmissionRow(NamedTuple):
    extension: float | None  # in seconds
    flagged: bool


def gradebook_id(submission: str) -> str:
    """Return a submission's id with its unsafe characters percent-encoded.

    Formgrader puts an id into its pages unescaped, and uses it as a folder's name.
    """
    return re.sub(r'^\.|[%<>"\\]', lambda match: f"%{ord(match[0]):02X}", submission)


class Gradebook:
    """One lab's rows. Use it inside one transaction. Submissions go by their `gradebook_id`."""

    def __init__(self, db: Database, lab: str) -> None:
        self.db, self.lab = db, lab
        db.row("course", {"id": "default_course"})
        self._assignment = db.row("assignment", {"name": lab}, course_id="default_course")
        self._notebook = db.row("notebook", {"name": lab, "assignment_id": self._assignment})

    def match_release(self, release: Mapping[str, Any]) -> str:
        """Give the assignment the release's cells. Return a digest of those cells."""
        version = hashlib.sha256(json.dumps(release["cells"], sort_keys=True).encode()).hexdigest()
        cells = self.db.execute("SELECT 1 FROM base_cell WHERE notebook_id = ?", (self._notebook,)).fetchall()
        if not cells or not self._has_version(version):
            register_cells(self.db, self._notebook, release)
            self._note_version(version)
        return version

    def _has_version(self, version: str) -> bool:
        query = "SELECT 1 FROM autograder_lab WHERE lab = ? AND version = ?"
        return bool(self.db.execute(query, (self.lab, version)).fetchall())

    def _note_version(self, version: str) -> None:
        self.db.execute("REPLACE INTO autograder_lab VALUES (?, ?)", (self.lab, version))

    def notebook_stamps(self) -> dict[str, str]:
        """Return what the notebooks in autograded/ were made from, by the submission's own id."""
        query = "SELECT submission, made_from FROM autograder_notebook WHERE lab = ?"
        return dict(self.db.execute(query, (self.lab,)).fetchall())

    def note_notebook(self, submission: str, stamp: str) -> None:
        """Remember what a submission's notebooks were made from."""
        self.db.execute("REPLACE INTO autograder_notebook VALUES (?, ?, ?)", (self.lab, submission, stamp))

    def rows(self) -> dict[str, dict[str, Row]]:
        """Return the rows by submission, and by the name of the exercise or question."""
        rows: dict[str, dict[str, Row]] = defaultdict(dict)
        values = {"notebook": self._notebook, "prefix": CHECK_PREFIX, "after_prefix": len(CHECK_PREFIX) + 1}
        for student, name, *fields in self.db.execute(_ROWS, values):
            shown = Shown._make([*fields[9:14], Boxes(*fields[14:])]) if fields[9] is not None else None
            rows[student][name] = Row._make([*fields[:5], Boxes(*fields[5:9]), shown])
        return dict(rows)

    def write(self, row: Row, auto_score: float | None, hint: str | None, shown: Shown) -> None:
        """Store an answer's score, hint and boxes, where they differ from what `row` has."""
        manual, extra, is_open, comment = shown.boxes
        if (row.auto_score, row.hint, row.boxes) != (auto_score, hint, shown.boxes):
            scores = {"auto_score": auto_score, "manual_score": manual, "extra_credit": extra}
            self.db.update("grade", row.grade_id, needs_manual_grade=is_open, **scores)
            self.db.update("comment", row.comment_id, manual_comment=comment, auto_comment=hint)
        if row.shown != shown:
            values = (row.grade_id, *shown[:-1], *shown.boxes)
            self.db.execute("REPLACE INTO autograder_shown VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)

    def add_submission(self, student: str) -> None:
        """Give a student the rows that they lack."""
        self.db.row("student", {"id": student})
        add_blank_marks(self.db, self._notebook, self._submitted(student)[1])

    def submissions(self) -> dict[str, SubmissionRow]:
        """Return each submission's extension and flag."""
        query = """SELECT s.student_id, s.extension, n.flagged FROM submitted_assignment s
        LEFT JOIN submitted_notebook n ON n.assignment_id = s.id WHERE s.assignment_id = ?"""
        rows = self.db.execute(query, (self._assignment,))
        return {student: SubmissionRow(_seconds(late) or None, bool(flag)) for student, late, flag in rows}

    def due(self) -> float | None:
        """Return the due date in seconds since 1970, or None."""
        query = "SELECT duedate FROM assignment WHERE id = ?"
        return _seconds(self.db.execute(query, (self._assignment,)).fetchone()[0])

    def noted_dates(self) -> dict[str, float | None]:
        """Return the due date and the extensions as the engine last left them, by the submission's own id."""
        query = "SELECT submission, seconds FROM autograder_date WHERE lab = ?"
        return dict(self.db.execute(query, (self.lab,)).fetchall())

    def note_dates(self, dates: Mapping[str, float | None]) -> None:
        """Remember the dates that the engine wrote, so that a person's change to them can be seen."""
        values = [(self.lab, submission, seconds) for submission, seconds in dates.items()]
        self.db.executemany("REPLACE INTO autograder_date VALUES (?, ?, ?)", values)

    def set_due(self, seconds: float | None) -> None:
        """Set the due date, in seconds since 1970."""
        self.db.update("assignment", self._assignment, duedate=_stored(seconds))

    def set_name(self, student: str, name: str, email: str) -> None:
        """Set a student's name and email. `name` is "First Last" or "Last, First"."""
        # Formgrader shows "last, first" unescaped, and only where it has both.
        name = name.replace("<", "‹").replace(">", "›")
        if ", " in name:
            last, _, first = name.partition(", ")
        else:
            first, _, last = name.rpartition(" ")
        self.db.update("student", student, first_name=first or None, last_name=last, email=email or None)

    def set_lateness(
        self, student: str, time: datetime | None, extension: float | None, penalty: float
    ) -> None:
        """Set a submission's time, its extension in seconds, and its late penalty in points."""
        submission, notebook = self._submitted(student)
        timestamp = _stored(time.timestamp() if time else None)
        self.db.update("submitted_assignment", submission, timestamp=timestamp, extension=_stored(extension))
        self.db.update("submitted_notebook", notebook, late_submission_penalty=penalty or None)

    def _submitted(self, student: str) -> tuple[str, str]:
        """Return the ids of the student's submission and of its notebook."""
        key = {"assignment_id": self._assignment, "student_id": student}
        submission = self.db.row("submitted_assignment", key)
        key = {"assignment_id": submission, "notebook_id": self._notebook}
        return submission, self.db.row("submitted_notebook", key, flagged=False)


# SQLAlchemy stores a time in UTC, and an interval as the time that long after 1970.
def _stored(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%S.%f")


def _seconds(stored: str | None) -> float | None:
    return datetime.fromisoformat(stored).replace(tzinfo=UTC).timestamp() if stored else None
