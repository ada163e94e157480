"""Tells which of the files beside a notebook may hold work that the notebook lacks."""

from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

from autograder.intake.entries import Entry
from autograder.lab import Lab

# What a release, a template repository or a platform puts beside a notebook.
_SUPPLIED = {"readme.md", "requirements.txt", "check.py", "license", "desktop.ini", "thumbs.db"}
_SUPPLIED |= {"receipt.json", "timestamp.txt", "result.json"}
_ARCHIVES = {".tar", ".gz", ".tgz", ".bz2", ".xz", ".7z", ".rar", ".zip"}
CODE = _ARCHIVES | {".py"}
DOCUMENTS = _ARCHIVES | {".pdf", ".doc", ".docx", ".odt", ".rtf", ".pages", ".md", ".txt", ".tex", ".html"}
DOCUMENTS |= {".png", ".jpg", ".jpeg", ".heic"}  # a photograph of handwriting
PICTURES = {".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg"}


def is_supplied(entry: Entry) -> bool:
    """Tell whether a file's name is one that the course or a platform gives, and no student."""
    return entry.path.name.lower() in _SUPPLIED


def is_lab_file(entry: Entry, lab: Lab) -> bool:
    """Tell whether a file has the path of one that was released beside the notebook."""
    return any(f"/{entry.path}".endswith(f"/{path}") for path, _ in lab.files)


def own_files(files: Iterable[Entry], read: Collection[PurePosixPath]) -> list[PurePosixPath]:
    """Return the files that the student added, but for empty ones and those that were `read`."""
    added = [entry for entry in files if not is_supplied(entry)]
    return [entry.path for entry in added if entry.path not in read and (entry.size or not entry.reader)]


def doubt_about(files: Iterable[PurePosixPath], endings: Collection[str], unanswered: list[str]) -> list[str]:
    """Return a doubt if a file with one of these endings may hold what is unanswered."""
    # Pages printed from a notebook carry its name, and hold nothing more.
    likely = [path for path in files if path.suffix.lower() in endings and ".ipynb" not in path.name.lower()]
    if not likely or not unanswered:
        return []
    return [f"The notebook has no answer to {', '.join(unanswered)}. Look for one in {listed(likely)}."]


def listed(paths: list[PurePosixPath]) -> str:
    """Name the first five paths, and count the rest."""
    more = f" and {len(paths) - 5} more" if len(paths) > 5 else ""
    return ", ".join(map(str, paths[:5])) + more
