"""Which of a repository's files are handed in. The student's check and `collect` both ask here."""

from collections.abc import Iterable

from autograder.intake.beside import CODE, DOCUMENTS, PICTURES, is_supplied
from autograder.intake.entries import MAX_FILE_MB, Entry
from autograder.intake.work import MAX_NOTEBOOKS

MAX_COMPANIONS = 30
MAX_COMPANION_MB = 10


def notebooks_among(entries: Iterable[Entry]) -> list[Entry]:
    """Return the notebooks, followed by the files that go with them. Without a notebook, return nothing."""
    files = sorted(entries, key=lambda entry: (len(entry.path.parts), entry.path))
    named = [entry for entry in files if not entry.is_folder and ".ipynb" in entry.path.name.lower()]
    # Colab saves under whatever name is typed, with or without the ending. Only those nearest the top are
    # opened, since a repository may hold a whole corpus of text files.
    others = [entry for entry in files if entry.reader and entry.path.suffix.lower() in ("", ".json", ".txt")]
    named += [entry for entry in others[:MAX_NOTEBOOKS] if entry not in named and _is_notebook(entry)]
    return named + _companions(files, set(named)) if named else []


def _companions(entries: list[Entry], notebooks: set[Entry]) -> list[Entry]:
    """Return the small files near the top that a notebook may show, or that may hold work that it lacks."""
    endings = (CODE | DOCUMENTS | PICTURES) - {".txt"}  # text files in a repository are mostly data
    files = [entry for entry in entries if entry.reader and entry.size <= MAX_COMPANION_MB << 20]
    near = [entry for entry in files if len(entry.path.parts) <= 3 and entry.path.suffix.lower() in endings]
    own = [entry for entry in near if not is_supplied(entry) and entry not in notebooks]
    # A script that defines nothing holds no answer.
    return [entry for entry in own[:MAX_COMPANIONS] if entry.path.suffix != ".py" or b"def " in entry.read()]


def _is_notebook(entry: Entry) -> bool:
    return entry.size <= MAX_FILE_MB << 20 and b'"nbformat"' in entry.read()
