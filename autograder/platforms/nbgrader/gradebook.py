"""One lab's part of nbgrader's gradebook."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any

from autograder.course import Course
from autograder.master.versions import student_version
from autograder.platforms.nbgrader.cells import register_cells
from autograder.platforms.nbgrader.database import Database, open_database
from autograder.platforms.nbgrader.marks import Answer, Mark, add_blank_marks, read_marks, store_answer


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def gradebook_id(student: str) -> str:
    """Formgrader puts an id into its pages unescaped, and uses it as a folder's name."""
    return re.sub(r'^\.|[%<>"\\]', lambda match: f"%{ord(match[0]):02X}", student)


class Gradebook:
    """Students are named by their `gradebook_id`."""

    def __init__(self, db: Database, lab: str, release: Mapping[str, Any]) -> None:
        """Makes the assignment match `release`, whatever grades it has."""
        self._db, self._lab, self.release, self.transaction = db, lab, release, db.transaction
        self.version = digest(json.dumps(release["cells"], sort_keys=True))
        with db.transaction():
            db.row("course", {"id": "default_course"})
            self._assignment = db.row("assignment", {"name": lab}, course_id="default_course")
            self._notebook = db.row("notebook", {"name": lab, "assignment_id": self._assignment})
            known = db.execute("SELECT version FROM autograder_lab WHERE lab = ?", (lab,)).fetchone()
            cells = db.execute("SELECT 1 FROM base_cell WHERE notebook_id = ?", (self._notebook,)).fetchall()
            if not cells or known != (self.version,):
                register_cells(db, lab, self._notebook, release)
                db.execute("REPLACE INTO autograder_lab VALUES (?, ?)", (lab, self.version))

    def marks(self) -> dict[str, dict[str, Mark]]:
        return read_marks(self._db, self._notebook)

    def imports(self) -> dict[str, tuple[str, str]]:
        """For each student, the digest of the report that was imported last and the lab's version then."""
        query = "SELECT student, report, version FROM autograder_import WHERE lab = ?"
        return {row[0]: row[1:] for row in self._db.execute(query, (self._lab,))}

    def note_import(self, student: str, report_digest: str) -> None:
        values = (self._lab, student, report_digest, self.version)
        self._db.execute("REPLACE INTO autograder_import VALUES (?, ?, ?, ?)", values)

    def add_submission(self, student: str) -> None:
        self._db.row("student", {"id": student})
        add_blank_marks(self._db, self._notebook, self._submitted(student)[1])

    def store(self, student: str, name: str, mark: Mark, answer: Answer) -> bool:
        """Whether this opens a person's mark again."""
        return store_answer(self._db, (self._lab, student, name), mark, answer)

    def withdraw(self, mark: Mark) -> None:
        """The latest submission could not be graded. A person's mark waits for the next."""
        self._db.update("grade", mark.grade_id, auto_score=None)

    def set_due(self, due: datetime | None) -> None:
        self._db.update("assignment", self._assignment, duedate=_stored(due))

    def set_name(self, student: str, name: str, email: str) -> None:
        # Formgrader shows "last, first" unescaped, and only where it has both.
        name = name.replace("<", "‹").replace(">", "›")
        last, first = name.split(", ", 1) if ", " in name else name.rpartition(" ")[::-2]
        self._db.update("student", student, first_name=first or None, last_name=last, email=email or None)

    def set_lateness(self, student: str, time: datetime | None, extension: timedelta, penalty: float) -> None:
        submission, notebook = self._submitted(student)
        # SQLAlchemy stores an interval as the time that long after 1970.
        interval = _stored(datetime.fromtimestamp(0, UTC) + extension) if extension else None
        self._db.update("submitted_assignment", submission, timestamp=_stored(time), extension=interval)
        self._db.update("submitted_notebook", notebook, late_submission_penalty=penalty or None)

    def _submitted(self, student: str) -> tuple[str, str]:
        """The ids of the student's submission and of its notebook."""
        key = {"assignment_id": self._assignment, "student_id": student}
        submission = self._db.row("submitted_assignment", key)
        key = {"assignment_id": submission, "notebook_id": self._notebook}
        return submission, self._db.row("submitted_notebook", key, flagged=False)


@contextmanager
def open_gradebook(course: Course, lab: str) -> Iterator[Gradebook]:
    """Until the end, no other command touches the gradebook, the reports or what is made from them."""
    release = student_version(lab, course.master(lab))
    with open_database(course.root / "gradebook.db") as db:
        yield Gradebook(db, lab, release)


def register_lab(course: Course, lab_name: str) -> None:
    """Make the gradebook's assignment match the lab, keeping every grade."""
    with open_gradebook(course, lab_name):
        pass


def _stored(time: datetime | None) -> str | None:
    return time.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S.%f") if time else None
