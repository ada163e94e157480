"""Remembers outcomes and diagnoses, each under a hash of everything that could change it."""

import contextlib
import hashlib
import os
import sqlite3
import sys
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from autograder.errors import CourseError
from autograder.program import Program
from autograder.sandbox import libraries
from autograder.sandbox.confinement import Policy

_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def versions() -> list[str]:
    """Identify Python, everything that is installed, and the engine, whose source stands for its version."""
    # Beside each package lies a folder whose name holds its version.
    installed = [name for folder in libraries.folders() if folder.is_dir() for name in os.listdir(folder)]
    engine = Path(__file__).parents[1]
    sources = [*engine.glob("*.py"), *engine.glob("grading/**/*.py"), *engine.glob("sandbox/*.py")]
    hashes = [hashlib.sha256(file.read_bytes()).hexdigest() for file in sorted(sources)]
    return [sys.version, *sorted(set(installed) - {"__pycache__"}), *hashes]


class Cache:
    """Holds only what can be worked out again, so a read or a write that fails is just a miss."""

    def __init__(self, path: Path, suite_digests: Mapping[str, str], policy: Policy) -> None:
        self._path, self._suite_digests = path, suite_digests
        self._machine = _hash(versions(), policy.layers, policy.models)
        self._lock = threading.Lock()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._open()
        except (OSError, sqlite3.DatabaseError) as error:
            raise CourseError(
                f"Can't use the cache {path} ({error}). Delete it, or pass --no-cache."
            ) from error

    def key(self, program: Program, *details: object) -> str:
        """Return the key for a result of `program`. `details` are whatever else the result depends on."""
        return _hash(self._machine, self._suite_digests[program.exercise], program, details)

    def get(self, key: str) -> str | None:
        """Return the text stored under `key`, or None if there is none or it is damaged."""
        row = self._execute("SELECT value, checksum FROM entries WHERE key = ?", key)
        # SQLite notices damage to its own structures, but not to the text that they hold.
        return str(row[0]) if row and row[1] == _hash(key, row[0]) else None

    def put(self, key: str, value: str) -> None:
        """Store `value` under `key`, in place of any earlier value."""
        self._execute("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", key, value, _hash(key, value))

    def close(self) -> None:
        """Close the database."""
        with self._lock:
            self._database.close()

    def _execute(self, statement: str, *values: str) -> Any:
        with self._lock:
            try:
                return self._database.execute(statement, values).fetchone()
            except sqlite3.DatabaseError as error:
                if _shows_damage(error):
                    with contextlib.suppress(OSError, sqlite3.DatabaseError):
                        self._rebuild()
                return None

    def _open(self) -> None:
        try:
            self._connect()
        except sqlite3.DatabaseError as error:
            if not _shows_damage(error):
                raise
            self._rebuild()

    def _connect(self) -> None:
        self._database = sqlite3.connect(self._path, 60, isolation_level=None, check_same_thread=False)
        self._database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value TEXT, checksum TEXT)"
        )

    def _rebuild(self) -> None:
        self._database.close()
        for suffix in ("", "-wal", "-shm"):
            Path(f"{self._path}{suffix}").unlink(missing_ok=True)
        self._connect()


def _shows_damage(error: sqlite3.DatabaseError) -> bool:
    # The low byte is the kind of error. One that Python raised itself has no code.
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGED


def _hash(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()
