"""The file marks/marks.db: an append-only log for each lab, in SQLite."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pydantic import ValidationError

from autograder.errors import CourseError
from autograder.files import write_whole
from autograder.results.entries import ENTRY, Entry

_SCHEMA = """
CREATE TABLE IF NOT EXISTS log (id INTEGER PRIMARY KEY, lab TEXT NOT NULL, entry TEXT NOT NULL);
CREATE TRIGGER IF NOT EXISTS no_update BEFORE UPDATE ON log
    BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
CREATE TRIGGER IF NOT EXISTS no_delete BEFORE DELETE ON log
    BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END;
"""


def store_path(root: Path) -> Path:
    """Return the file that holds a course's logs."""
    return root / "marks/marks.db"


def marks_folder(root: Path) -> Path:
    """Make the course's folder marks/, which git ignores whatever the course's own .gitignore says."""
    write_whole(root / "marks/.gitignore", "*\n")
    return root / "marks"


class Store:
    """An open connection to the file. Threads that share it must take turns."""

    def __init__(self, root: Path) -> None:
        marks_folder(root)
        self.path = store_path(root)
        with self._errors():
            self._db = sqlite3.connect(self.path, timeout=60, isolation_level=None, check_same_thread=False)
            self._db.executescript(_SCHEMA)

    def read(self, lab: str, after: int) -> list[Entry]:
        """Return the lab's entries that come after the one with the id `after`."""
        query = "SELECT id, entry FROM log WHERE id > ? AND lab = ? ORDER BY id"
        with self._errors():
            rows = self._db.execute(query, (after, lab)).fetchall()
        try:
            return [ENTRY.validate_json(text).model_copy(update={"id": number}) for number, text in rows]
        except ValidationError as error:
            raise CourseError(f"{self.path} was written by a later release. Install that release.") from error

    def labs(self) -> list[str]:
        """List the labs that have a log."""
        with self._errors():
            return [lab for (lab,) in self._db.execute("SELECT DISTINCT lab FROM log ORDER BY lab")]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Keep other writers waiting. When it ends, all that was appended is on disk, or none of it."""
        with self._errors():
            self._db.execute("BEGIN IMMEDIATE")
            with self._db:
                yield

    def append(self, lab: str, entry: Entry) -> None:
        """Add an entry. Call this inside a transaction."""
        text = entry.model_dump_json(exclude={"id"})
        self._db.execute("INSERT INTO log (lab, entry) VALUES (?, ?)", (lab, text))

    def close(self) -> None:
        """Close the connection."""
        self._db.close()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise CourseError(
                f"Can't use {self.path} ({error}). Check that the disk has room, or restore a copy."
            ) from error
