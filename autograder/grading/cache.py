"""Remembers outcomes and diagnoses, each under a hash of everything that could change it."""

import hashlib
import sqlite3
import sys
import threading
from collections.abc import Iterable, Mapping
from importlib import metadata
from pathlib import Path

from autograder.errors import CourseError
from autograder.program import Program
from autograder.sandbox.parent import Setup

_LIBRARIES = (
    "nltk",
    "numpy",
    "pytest",
    "scikit-learn",
    "scipy",
    "tokenizers",
    "torch",
    "tqdm",
    "transformers",
)


def versions() -> list[str]:
    """Of Python, the libraries that answers use, and the engine, whose source stands for its version."""
    engine = Path(__file__).parents[1]
    sources = [*engine.glob("*.py"), *engine.glob("grading/*.py"), *engine.glob("sandbox/*.py")]
    installed = [each.version for name in _LIBRARIES for each in metadata.distributions(name=name)]
    return [sys.version, *installed, _hash_files(sources)]


class Cache:
    def __init__(self, path: Path, suite_digests: Mapping[str, str], setup: Setup) -> None:
        machine = repr((versions(), setup.policy.layers, setup.policy.models))
        self._contexts = {exercise: digest + machine for exercise, digest in suite_digests.items()}
        self._lock = threading.Lock()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
            self._database.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS results (key TEXT PRIMARY KEY, result TEXT NOT NULL)"
            )
        except (OSError, sqlite3.DatabaseError) as error:
            raise CourseError(
                f"Can't use the cache {path} ({error}). Delete it, or pass --no-cache."
            ) from error

    def key(self, program: Program, *details: object) -> str:
        return hashlib.sha256(repr((self._contexts[program.exercise], program, details)).encode()).hexdigest()

    def get(self, key: str) -> str | None:
        with self._lock:
            row = self._database.execute("SELECT result FROM results WHERE key = ?", (key,)).fetchone()
        return str(row[0]) if row else None

    def put(self, key: str, result: str) -> None:
        with self._lock:
            self._database.execute("INSERT OR REPLACE INTO results VALUES (?, ?)", (key, result))

    def close(self) -> None:
        with self._lock:
            self._database.close()


def _hash_files(files: Iterable[Path]) -> str:
    hashes = sorted((file.name, hashlib.sha256(file.read_bytes()).hexdigest()) for file in files)
    return hashlib.sha256(repr(hashes).encode()).hexdigest()
