"""Which of a repository's files are handed in. The student's check and `collect` both ask here."""

from collections.abc import Iterable

from autograder.intake.entries import MAX_FILE_MB, Entry


def notebooks_among(entries: Iterable[Entry]) -> list[Entry]:
    return [entry for entry in entries if not entry.is_folder and _is_notebook(entry)]


def _is_notebook(entry: Entry) -> bool:
    if ".ipynb" in entry.path.name.lower():
        return True
    # Colab saves under whatever name is typed, with or without the ending.
    if entry.path.suffix.lower() not in ("", ".json", ".txt") or entry.reader is None:
        return False
    return entry.size <= MAX_FILE_MB << 20 and b'"nbformat"' in entry.read()
