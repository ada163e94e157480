"""Which of a repository's files are handed in. The student's check and `collect` both ask here."""

from collections.abc import Iterable

from autograder.intake.entries import MAX_FILE_MB, Entry
from autograder.intake.work import MAX_NOTEBOOKS


def notebooks_among(entries: Iterable[Entry]) -> list[Entry]:
    files = sorted(entries, key=lambda entry: (len(entry.path.parts), entry.path))
    named = [entry for entry in files if not entry.is_folder and ".ipynb" in entry.path.name.lower()]
    # Colab saves under whatever name is typed, with or without the ending. Only those nearest the top are
    # opened, since a repository may hold a whole corpus of text files.
    others = [entry for entry in files if entry.reader and entry.path.suffix.lower() in ("", ".json", ".txt")]
    return named + [entry for entry in others[:MAX_NOTEBOOKS] if entry not in named and _is_notebook(entry)]


def _is_notebook(entry: Entry) -> bool:
    return entry.size <= MAX_FILE_MB << 20 and b'"nbformat"' in entry.read()
