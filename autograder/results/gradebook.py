"""nbgrader's SQLite gradebook.

nbgrader makes the tables; the rows are written here in plain SQL, because its own interface commits once a
cell, can't import a class in one transaction, and takes longer to import than a regrade does.
"""

import hashlib
import json
import os
import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from uuid import uuid4

from filelock import FileLock

from autograder.authoring.master import student_version
from autograder.course import Course
from autograder.errors import CourseError
from autograder.lab import CHECK_PREFIX

_OWN_TABLES = """
CREATE TABLE IF NOT EXISTS autograder_lab (lab TEXT PRIMARY KEY, version TEXT);
CREATE TABLE IF NOT EXISTS autograder_import (
    lab TEXT, student TEXT, report TEXT, version TEXT, PRIMARY KEY (lab, student));
-- Every answer that a student has handed in. One that is no longer current keeps its mark here.
CREATE TABLE IF NOT EXISTS autograder_answer (
    lab TEXT, student TEXT, name TEXT, digest TEXT, current INTEGER,
    manual_score REAL, extra_credit REAL, comment TEXT, PRIMARY KEY (lab, student, name, digest));
CREATE INDEX IF NOT EXISTS autograder_grade ON grade (notebook_id);
"""
_MARKS = """
SELECT s.student_id, b.name, g.id, c.id, gc.max_score,
       g.auto_score, g.manual_score, g.extra_credit, g.needs_manual_grade, c.manual_comment
FROM submitted_notebook n
JOIN submitted_assignment s ON s.id = n.assignment_id
JOIN grade g ON g.notebook_id = n.id
JOIN grade_cells gc ON gc.id = g.cell_id
JOIN base_cell d ON d.id = g.cell_id
JOIN base_cell b ON b.notebook_id = n.notebook_id AND b.type = 'SolutionCell'
     AND d.name IN (b.name, :prefix || b.name)
JOIN comment c ON c.notebook_id = n.id AND c.cell_id = b.id
WHERE n.notebook_id = :notebook
"""
_CELL_TYPES = {"grade": ("GradeCell", "grade_cells"), "solution": ("SolutionCell", "solution_cells")}


@dataclass(frozen=True)
class Mark:
    """What the gradebook holds on one student's answer to one exercise or question."""

    grade_id: str
    comment_id: str
    max_score: float
    auto_score: float | None
    manual_score: float | None
    extra_credit: float | None
    is_open: bool
    comment: str | None

    @property
    def is_out_of_range(self) -> bool:
        too_high = (self.manual_score or 0) > self.max_score
        return too_high or (self.manual_score or 0) < 0 or (self.extra_credit or 0) < 0

    @property
    def score(self) -> float | None:
        """None until it can be relied on."""
        score = self.auto_score if self.manual_score is None else self.manual_score
        if score is None or self.is_open or self.is_out_of_range:
            return None
        return score + (self.extra_credit or 0)


@dataclass(frozen=True)
class Answer:
    digest: str
    auto_score: float | None  # None where a person has to mark it
    is_written: bool


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def gradebook_id(student: str) -> str:
    """Formgrader puts an id into its pages unescaped, and uses it as a folder's name."""
    return re.sub(r'^\.|[%<>"]', lambda match: f"%{ord(match[0]):02X}", student)


class Gradebook:
    """One lab's part of the gradebook. Students are named by their `gradebook_id`."""

    def __init__(self, database: sqlite3.Connection, lab: str, release: Mapping[str, Any]) -> None:
        """Makes the assignment match `release`, whatever grades it has."""
        self._db, self._lab = database, lab
        self.version = digest(json.dumps(release["cells"], sort_keys=True))
        with self.transaction():
            self._row("course", {"id": "default_course"})
            self._assignment = self._row("assignment", {"name": lab}, course_id="default_course")
            self._notebook = self._row("notebook", {"name": lab, "assignment_id": self._assignment})
            known = self._db.execute("SELECT version FROM autograder_lab WHERE lab = ?", (lab,)).fetchone()
            has_cells = self._db.execute("SELECT 1 FROM base_cell WHERE notebook_id = ?", (self._notebook,))
            if not has_cells.fetchall() or known != (self.version,):
                self._register(release)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            yield

    def marks(self) -> dict[str, dict[str, Mark]]:
        """By student, and by the name of the exercise or question."""
        marks: dict[str, dict[str, Mark]] = defaultdict(dict)
        for student, name, *fields in self._db.execute(
            _MARKS, {"notebook": self._notebook, "prefix": CHECK_PREFIX}
        ):
            marks[student][name] = Mark(*fields)
        return dict(marks)

    def imports(self) -> dict[str, tuple[str, str]]:
        """For each student, the digest of the report that was imported last and the lab's version then."""
        query = "SELECT student, report, version FROM autograder_import WHERE lab = ?"
        return {row[0]: row[1:] for row in self._db.execute(query, (self._lab,))}

    def note_import(self, student: str, report_digest: str) -> None:
        values = (self._lab, student, report_digest, self.version)
        self._db.execute("INSERT OR REPLACE INTO autograder_import VALUES (?, ?, ?, ?)", values)

    def add_submission(self, student: str) -> None:
        self._row("student", {"id": student})
        submission = self._row(
            "submitted_assignment", {"assignment_id": self._assignment, "student_id": student}
        )
        key = {"assignment_id": submission, "notebook_id": self._notebook}
        self._add_blank_marks(self._row("submitted_notebook", key, flagged=False))

    def store(self, student: str, name: str, mark: Mark, answer: Answer) -> bool:
        """Whether this opens a mark again. A person's mark belongs to the very answer that they read."""
        key = (self._lab, student, name)
        query = "SELECT digest, current, manual_score, extra_credit, comment FROM autograder_answer"
        history = self._db.execute(f"{query} WHERE (lab, student, name) = (?, ?, ?)", key).fetchall()
        seen = next((row for row in history if row[0] == answer.digest), None)
        manual, extra, comment = mark.manual_score, mark.extra_credit, mark.comment
        was_marked = manual is not None or bool(extra)
        is_open, reopened = bool(mark.is_open) and manual is not None, False
        hint = "No response." if answer.is_written and answer.auto_score is not None else None
        if not (seen and seen[1]):
            self._set_aside(student, name, mark)
            if seen:
                (manual, extra, comment), is_open = seen[2:], False
            elif history and answer.is_written:
                if was_marked and answer.auto_score is None:
                    hint = f"Rewritten. The earlier answer got {manual or 0:g}. {comment or ''}".strip()
                manual, extra, comment, is_open, reopened = None, None, None, False, was_marked
            elif history:
                # Formgrader offers its Resolve button only beside a mark.
                is_open = reopened = manual is not None
            self._db.execute(
                "INSERT OR REPLACE INTO autograder_answer VALUES (?, ?, ?, ?, 1, NULL, NULL, NULL)",
                (*key, answer.digest),
            )
            self._update("comment", mark.comment_id, manual_comment=comment, auto_comment=hint)
        is_open = is_open or (manual is None and answer.auto_score is None)
        scores = {"auto_score": answer.auto_score, "manual_score": manual, "extra_credit": extra}
        self._update("grade", mark.grade_id, needs_manual_grade=is_open, **scores)
        return reopened

    def withdraw(self, mark: Mark) -> None:
        """The latest submission could not be graded. A person's mark waits for the next."""
        self._update("grade", mark.grade_id, auto_score=None)

    def set_due(self, due: datetime | None) -> None:
        self._update("assignment", self._assignment, duedate=_stored(due))

    def set_name(self, student: str, name: str, email: str) -> None:
        # Formgrader shows "last, first" unescaped, and only where it has both.
        name = name.replace("<", "‹").replace(">", "›")
        last, first = name.split(", ", 1) if ", " in name else name.rpartition(" ")[::-2]
        self._update("student", student, first_name=first or None, last_name=last, email=email or None)

    def set_lateness(self, student: str, time: datetime | None, extension: timedelta, penalty: float) -> None:
        submission = self._row(
            "submitted_assignment", {"assignment_id": self._assignment, "student_id": student}
        )
        # SQLAlchemy stores an interval as the time that long after 1970.
        interval = _stored(datetime.fromtimestamp(0, UTC) + extension) if extension else None
        self._update("submitted_assignment", submission, timestamp=_stored(time), extension=interval)
        self._db.execute(
            "UPDATE submitted_notebook SET late_submission_penalty = ? WHERE (assignment_id, notebook_id) = (?, ?)",
            (penalty, submission, self._notebook),
        )

    def _register(self, release: Mapping[str, Any]) -> None:
        import nbformat
        from nbgrader.utils import compute_checksum, is_locked

        cells = [cell for cell in nbformat.from_dict(release["cells"]) if cell.metadata.get("nbgrader")]
        roles = {cell.metadata.nbgrader.get("grade_id"): cell.metadata.nbgrader for cell in cells}
        for student, marks in self.marks().items():
            for name in marks.keys() - roles.keys():
                self._set_aside(student, name, marks[name])
        for role, (kind, table) in _CELL_TYPES.items():
            query = "SELECT id, name FROM base_cell WHERE notebook_id = ? AND type = ?"
            for identity, name in self._db.execute(query, (self._notebook, kind)).fetchall():
                if not roles.get(name, {}).get(role):
                    for place in ("grade WHERE cell_id", "comment WHERE cell_id", f"{table} WHERE id"):
                        self._db.execute(f"DELETE FROM {place} = ?", (identity,))
                    self._db.execute("DELETE FROM base_cell WHERE id = ?", (identity,))
        self._db.execute("DELETE FROM source_cell WHERE notebook_id = ?", (self._notebook,))
        for cell in (cell for cell in cells if cell.metadata.nbgrader.get("grade_id")):
            role = cell.metadata.nbgrader
            key = {"name": role.grade_id, "notebook_id": self._notebook}
            facts = {"source": cell.source, "checksum": compute_checksum(cell), "locked": is_locked(cell)}
            self._row("source_cell", key, cell_type=cell.cell_type, **facts)
            if role.get("solution"):
                self._row("solution_cells", {"id": self._row("base_cell", key | {"type": "SolutionCell"})})
            if role.get("grade"):
                values = (self._row("base_cell", key | {"type": "GradeCell"}), role.points, cell.cell_type)
                self._db.execute(
                    "REPLACE INTO grade_cells (id, max_score, cell_type) VALUES (?, ?, ?)", values
                )
        query = "SELECT id FROM submitted_notebook WHERE notebook_id = ?"
        for (submitted,) in self._db.execute(query, (self._notebook,)).fetchall():
            self._add_blank_marks(submitted)
        self._update(
            "notebook", self._notebook, kernelspec=json.dumps(release["metadata"].get("kernelspec", {}))
        )
        self._db.execute("REPLACE INTO autograder_lab VALUES (?, ?)", (self._lab, self.version))

    def _add_blank_marks(self, submitted: str) -> None:
        new, cells = (
            "SELECT lower(hex(randomblob(16))), ?, id",
            "FROM base_cell WHERE notebook_id = ? AND type",
        )
        for statement in (
            f"grade (id, notebook_id, cell_id, needs_manual_grade) {new}, 1 {cells} = 'GradeCell'",
            f"comment (id, notebook_id, cell_id) {new} {cells} = 'SolutionCell'",
        ):
            self._db.execute(f"INSERT OR IGNORE INTO {statement}", (submitted, self._notebook))

    def _set_aside(self, student: str, name: str, mark: Mark) -> None:
        # An open mark was given to an even earlier answer.
        given = (None, None) if mark.is_open else (mark.manual_score, mark.extra_credit)
        self._db.execute(
            "UPDATE autograder_answer SET current = 0, manual_score = ?, extra_credit = ?, comment = ? "
            "WHERE (lab, student, name) = (?, ?, ?) AND current",
            (*given, mark.comment, self._lab, student, name),
        )

    def _row(self, table: str, key: Mapping[str, object], **defaults: object) -> str:
        """The id of the row that has `key`, which is added if there is none."""
        condition = " AND ".join(f"{column} = :{column}" for column in key)
        if found := self._db.execute(f"SELECT id FROM {table} WHERE {condition}", dict(key)).fetchone():
            return str(found[0])
        values = {"id": uuid4().hex, **key, **defaults}
        self._db.execute(f"INSERT INTO {table} ({', '.join(values)}) VALUES (:{', :'.join(values)})", values)
        return str(values["id"])

    def _update(self, table: str, identity: str, **values: object) -> None:
        changes = ", ".join(f"{column} = ?" for column in values)
        self._db.execute(f"UPDATE {table} SET {changes} WHERE id = ?", (*values.values(), identity))


@contextmanager
def open_gradebook(course: Course, lab: str) -> Iterator[Gradebook]:
    """Waits for any other command, and keeps them off the gradebook, reports and notebooks until the end."""
    release, path = student_version(lab, course.master(lab)), course.root / "gradebook.db"
    with FileLock(f"{path}.lock"):
        if not path.exists():
            _create(path)
        try:
            with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as database:
                database.executescript(_OWN_TABLES)
                yield Gradebook(database, lab, release)
        except sqlite3.DatabaseError as error:
            raise CourseError(
                f"Can't use {path} ({error}). Close any program that has it open, or restore a copy."
            ) from error


def register_lab(course: Course, lab_name: str) -> None:
    """Make the gradebook's assignment match the lab, keeping every grade."""
    with open_gradebook(course, lab_name):
        pass


def _create(path: Path) -> None:
    """nbgrader's own way needs `alembic` on the PATH, and leaves half a gradebook when interrupted."""
    from alembic.runtime.migration import MigrationContext
    from alembic.script import ScriptDirectory
    from nbgrader.api import Base
    from nbgrader.dbutil import ALEMBIC_DIR
    from sqlalchemy import URL, NullPool, create_engine

    partial = path.with_name(f"{path.name}.partial")
    partial.unlink(missing_ok=True)
    with create_engine(URL.create("sqlite", database=str(partial)), poolclass=NullPool).begin() as connection:
        Base.metadata.create_all(connection)
        MigrationContext.configure(connection).stamp(ScriptDirectory(ALEMBIC_DIR), "head")
    os.replace(partial, path)


def _stored(time: datetime | None) -> str | None:
    return time.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S.%f") if time else None
