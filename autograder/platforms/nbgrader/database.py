"""The file gradebook.db.

nbgrader's models make the tables; the rows are written in plain SQL, because its own interface commits once a
cell, can't import a class in one transaction, and takes longer to import than a regrade does.
"""

import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

from autograder.errors import CourseError

_OWN_TABLES = (
    # The version of each lab whose cells the gradebook has.
    "TABLE IF NOT EXISTS autograder_lab (lab TEXT PRIMARY KEY, version TEXT)",
    # What was last written to each grade, by which a person's change is told from our own.
    """TABLE IF NOT EXISTS autograder_shown (grade_id TEXT PRIMARY KEY, submission TEXT, version TEXT,
    out_of REAL, mark_id INTEGER, readers TEXT, manual_score REAL, extra_credit REAL, is_open INTEGER,
    comment TEXT)""",
    # The same for the due date and each extension.
    """TABLE IF NOT EXISTS autograder_date (lab TEXT, submission TEXT, seconds REAL,
    PRIMARY KEY (lab, submission))""",
    # What each notebook in autograded/ was made from.
    """TABLE IF NOT EXISTS autograder_notebook (lab TEXT, submission TEXT, made_from TEXT,
    PRIMARY KEY (lab, submission))""",
    "INDEX IF NOT EXISTS autograder_grade ON grade (notebook_id)",
)


class Database(sqlite3.Connection):
    """A connection to the gradebook."""

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Hold the write lock, and commit at the end unless there is an error.

        Add the engine's own tables.
        """
        self.execute("BEGIN IMMEDIATE")
        with self:
            for definition in _OWN_TABLES:
                self.execute(f"CREATE {definition}")
            yield

    def row(self, table: str, key: Mapping[str, object], **defaults: object) -> str:
        """Return the id of the row that has `key`, which is added if there is none."""
        condition = " AND ".join(f"{column} = :{column}" for column in key)
        if found := self.execute(f"SELECT id FROM {table} WHERE {condition}", dict(key)).fetchone():
            return str(found[0])
        values = {"id": uuid4().hex, **key, **defaults}
        self.execute(f"INSERT INTO {table} ({', '.join(values)}) VALUES (:{', :'.join(values)})", values)
        return str(values["id"])

    def update(self, table: str, identity: str, **values: object) -> None:
        """Set columns of the row whose id is `identity`."""
        changes = ", ".join(f"{column} = ?" for column in values)
        self.execute(f"UPDATE {table} SET {changes} WHERE id = ?", (*values.values(), identity))

    def copy_once(self, path: Path) -> None:
        """Copy the database to `path` in one step, unless there is a file already."""
        if path.exists():
            return
        partial = path.with_name(f"{path.name}.partial")
        partial.unlink(missing_ok=True)
        with closing(sqlite3.connect(partial)) as copy:
            self.backup(copy)
        os.replace(partial, path)


@contextmanager
def open_database(path: Path) -> Iterator[Database]:
    """Open the gradebook, and create it if need be. Other commands wait until it is closed."""
    with FileLock(f"{path}.lock"):
        if not path.exists() or not path.stat().st_size:
            _create(path)
        try:
            with closing(sqlite3.connect(path, 30, isolation_level=None, factory=Database)) as database:
                yield database
        except sqlite3.DatabaseError as error:
            raise CourseError(
                f"Can't use {path} ({error}). Close any program that has it open, check that the disk has "
                "room, or restore a copy."
            ) from error


def _create(path: Path) -> None:
    """Create an empty gradebook in one step.

    nbgrader's own way needs `alembic` on the PATH, and leaves half a gradebook when interrupted.
    """
    from alembic.runtime.migration import MigrationContext
    from alembic.script import ScriptDirectory
    from nbgrader.api import Base
    from nbgrader.dbutil import ALEMBIC_DIR
    from sqlalchemy import URL, NullPool, create_engine
    from sqlalchemy.exc import DBAPIError

    partial = path.with_name(f"{path.name}.partial")
    partial.unlink(missing_ok=True)
    engine = create_engine(URL.create("sqlite", database=str(partial)), poolclass=NullPool)
    try:
        with engine.begin() as connection:
            connection.exec_driver_sql("BEGIN")  # or SQLite commits each table by itself
            Base.metadata.create_all(connection)
            MigrationContext.configure(connection).stamp(ScriptDirectory(ALEMBIC_DIR), "head")
    except DBAPIError as error:
        raise CourseError(f"Can't create {path} ({error.orig}). Check that the disk has room.") from error
    os.replace(partial, path)
