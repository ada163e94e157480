"""The files that stand beside a master: data, pictures and modules, which students get with the notebook."""

import functools
import hashlib
from pathlib import Path

from autograder.errors import CourseError

# Every lab has these, and no notebook reads them.
COMPANIONS = ("README.md", "requirements.txt")
MAX_FILES, MAX_MB = 2000, 500


def lab_files(folder: Path) -> dict[str, Path]:
    """Return a lab's files by their relative paths, without notebooks, hidden files and what tools leave."""
    files = {}
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        is_clutter = any(part.startswith((".", "__pycache__")) or part.endswith("~") for part in name.parts)
        if path.is_file() and not is_clutter and path.suffix != ".ipynb" and str(name) not in COMPANIONS:
            files[name.as_posix()] = path
    if len(files) > MAX_FILES or sum(path.stat().st_size for path in files.values()) > MAX_MB << 20:
        raise CourseError(
            f"{folder} holds more than {MAX_FILES:,} files or {MAX_MB} MB. Every submission is graded beside "
            "a copy of them, so hand out a sample."
        )
    return files


def folder_content(folder: Path) -> dict[Path, bytes]:
    """Return each file's content by its relative path, without Jupyter's checkpoints."""
    files = [file for file in folder.rglob("*") if file.is_file() and ".ipynb_checkpoints" not in file.parts]
    return {file.relative_to(folder): file.read_bytes() for file in files}


def file_digests(folder: Path) -> tuple[tuple[str, str], ...]:
    """Return the relative path and a short digest of each of a lab's files."""
    files = lab_files(folder)
    details = {name: path.stat() for name, path in files.items()}
    return tuple(
        (name, _short_digest(path, details[name].st_size, details[name].st_ctime_ns))
        for name, path in files.items()
    )


def file_digest(path: Path) -> str:
    """Return a file's SHA-256, which is the same with either kind of line end."""
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


@functools.cache
def _short_digest(path: Path, size: int, changed: int) -> str:
    """Return the start of a file's digest. `size` and `changed` make a changed file miss the cache."""
    return file_digest(path)[:16]
