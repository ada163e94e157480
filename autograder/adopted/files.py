"""Decides which of a submission's files is which of an assignment's notebooks."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from autograder.errors import Refused
from autograder.intake.edition import features_of
from autograder.intake.entries import Entry
from autograder.intake.notebook import AGAIN, cell_versions, conflict, read_versions
from autograder.intake.work import BACKUP, candidates, is_named_notebook, opened
from autograder.lab import Cell, Lab
from autograder.master.assignment import Assignment

# A file is taken for a notebook if it has this share of the lines and ids that only that notebook has.
_RESEMBLANCE = 0.3


@dataclass(frozen=True)
class NotebookFile:
    path: PurePosixPath
    sha256: str
    notebook: dict[str, Any]  # as the student saved it; not validated
    cells: list[Cell]


@dataclass
class HandedIn:
    notebooks: dict[str, NotebookFile] = field(default_factory=dict)  # by the master's name
    files: list[Entry] = field(default_factory=list)  # all that was handed in, with zips opened
    unread: list[str] = field(default_factory=list)  # a sentence for each notebook that can't be used
    notes: list[str] = field(default_factory=list)


def sort_files(assignment: Assignment, entries: Iterable[Entry]) -> HandedIn:
    """Find the file that counts for each notebook. Raises `Refused` with what the student should do."""
    found = HandedIn()
    supplied = {path.name for path in assignment.files}
    for entry in entries:
        if entry.is_folder:
            continue
        if entry.path.name in supplied:
            found.files.append(entry)  # a zip of the lab's own stays closed
            continue
        try:
            found.files += opened(entry)
        except Refused as error:
            found.unread.append(f"{entry.path} {error}")
    copies: dict[str, list[NotebookFile]] = {name: [] for name in assignment.printed}
    for entry in candidates([entry for entry in found.files if entry.path.name not in supplied]):
        try:
            file = _read(entry)
            copies[_master_of(assignment, file)].append(file)
        except Refused as error:
            if is_named_notebook(entry):
                found.unread.append(f"{entry.path} {error}")

    for notebook in assignment.graded_notebooks:
        usual = f"{notebook.name}.ipynb"
        if own := copies[notebook.name]:
            file = _choose(own, usual, assignment.printed[notebook.name])
            found.notebooks[notebook.name] = file
            if len(own) > 1 or file.path.name != usual:
                found.notes.append(f"Graded the file {file.path} as {usual}.")
        else:
            found.notes.append(f"{usual} was not handed in.")
    if assignment.graded_notebooks and not found.notebooks:
        names = ", ".join(str(entry.path) for entry in found.files[:5]) or "no file"
        raise Refused(" ".join(found.unread) or f"There is no notebook to grade (found {names}). {AGAIN}")
    found.notes += [f"Not graded: {problem}" for problem in found.unread]
    return found


def _read(entry: Entry) -> NotebookFile:
    content = entry.read()
    versions = [(side, cells) for side in read_versions(content) for cells in cell_versions(side)]
    if len({_text(cells) for _, cells in versions}) > 1:
        raise Refused(conflict("differ"))
    notebook, cells = versions[0]
    return NotebookFile(entry.path, hashlib.sha256(content).hexdigest(), notebook, cells)


def _master_of(assignment: Assignment, file: NotebookFile) -> str:
    """Return the name of the notebook that a file resembles most, or else the one that it is named after."""
    found = features_of(file.cells)
    printed = {name: features_of(lab.cells) for name, lab in assignment.printed.items()}
    shares = {}
    for name, lab in assignment.printed.items():
        in_others = {feature for other in printed if other != name for feature in printed[other]}
        versions = [features_of(version.cells) - in_others for version in (lab, *lab.earlier)]
        shares[name] = max(len(own & found) / max(len(own), 1) for own in versions)
    named = file.path.name.removesuffix(".ipynb")
    likeliest = max(shares, key=lambda name: shares[name])
    if named in shares and (shares[named] >= _RESEMBLANCE or shares[likeliest] < _RESEMBLANCE):
        return named
    if shares[likeliest] < _RESEMBLANCE:
        raise Refused(f"is none of the notebooks of {assignment.name}. Hand in those that you were given.")
    return likeliest


def _choose(copies: Sequence[NotebookFile], usual: str, printed: Lab) -> NotebookFile:
    """Return the copy with the usual name, as nbgrader would, unless only another one has work in it."""
    blanks = {_text(version.cells) for version in (printed, *printed.earlier)}
    worked = [file for file in copies if _text(file.cells) not in blanks]
    worked = [file for file in worked if not BACKUP.search(file.path.name)] or worked
    likely = worked or copies
    likely = [file for file in likely if file.path.name == usual] or likely
    if worked and len({_text(file.cells) for file in likely}) > 1:
        names = " and ".join(str(file.path) for file in likely)
        raise Refused(f"{names} hold different answers. Hand in only the notebook that should count.")
    return min(likely, key=lambda file: (len(file.path.parts), file.path))


def _text(cells: Iterable[Cell]) -> tuple[str, ...]:
    return tuple(cell.source.strip() for cell in cells if cell.source.strip())
