"""Decides which of a submission's files is the student's work on a lab, or why none can be graded."""

import contextlib
import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

from autograder.errors import Refused
from autograder.intake.answers import Answers
from autograder.intake.beside import is_lab_file, listed, own_files
from autograder.intake.budget import MAX_STEPS, Budget
from autograder.intake.edition import Edition, edition_of
from autograder.intake.entries import Entry, zip_entries
from autograder.intake.notebook import AGAIN, MAX_CELL_CHARACTERS, cell_versions, conflict, read_versions
from autograder.intake.origins import find_origins
from autograder.intake.run_answers import answers_in
from autograder.intake.statements import statements_of
from autograder.intake.syntax import canonical
from autograder.intake.written import Additions, Writing, find_writing
from autograder.lab import Cell, Lab

MAX_NOTEBOOKS = 50
MAX_SUBMISSION_STEPS = 5 * MAX_STEPS
# What Jupyter, editors and git's merge tools save beside a notebook.
BACKUP = re.compile(r"(-checkpoint\.ipynb|_(BACKUP|BASE|LOCAL|REMOTE)_\d+\.ipynb|~|\.bak|\.orig)$")
# Pages printed from a notebook carry its name: "lab.ipynb - Colab.pdf".
_EXPORTS = (".pdf", ".html", ".py", ".docx")


class _NotThisLab(Refused):
    """The file is in order, but it is not what was asked for."""


@dataclass(frozen=True)
class Work:
    """The notebook that counts, with all that was read from it."""

    file: str
    sha256: str
    notebook: dict[str, Any]  # as the student saved it, outputs and all; not validated
    cells: Sequence[Cell]
    answers: Answers
    edition: Edition  # the version of the lab that the notebook was read against
    origins: Mapping[int, Cell]  # by a cell's number, the cell of that version which it began as
    writing: Writing  # under the questions' present names
    notes: tuple[str, ...]
    files: Sequence[Entry] = ()  # all that was handed in
    beside: Sequence[PurePosixPath] = ()  # the student's own files among them that were not read

    @property
    def written(self) -> dict[str, str]:
        """The text of each written answer; empty where the student wrote nothing."""
        return {name: answer.text for name, answer in self.writing.answers.items()}


def read_work(lab: Lab, entries: Iterable[Entry]) -> Work:
    """Find and read the one notebook that counts. Raise `Refused` with what the student should do."""
    readable: list[Work] = []
    damaged: list[str] = []
    foreign: list[str] = []
    files = [entry for entry in entries if not entry.is_folder]
    unpacked: list[Entry] = []
    for entry in files:
        try:
            unpacked += [entry] if is_lab_file(entry, lab) else opened(entry)
        except Refused as error:
            damaged.append(f"{entry.path} {error}")
    own = [entry for entry in unpacked if not is_lab_file(entry, lab)]
    steps = 0
    for entry in candidates(own):
        if steps > MAX_SUBMISSION_STEPS:
            raise Refused("The notebooks hold too much code to read. Hand in only the one that should count.")
        budget = Budget()
        try:
            work = _read(lab, entry, budget)
        except _NotThisLab as error:
            foreign.append(f"{entry.path} {error}")
        except Refused as error:
            if is_named_notebook(entry) or entry.reader is None:
                damaged.append(f"{entry.path} {error}")
        else:
            readable.append(work)
        steps += budget.spent

    worked = [work for work in readable if _is_worked(lab, work)]
    worked = [work for work in worked if not BACKUP.search(work.file)] or worked
    if len(worked) > 1 and len({_fingerprint(lab, work) for work in worked}) > 1:
        names = " and ".join(work.file for work in worked)
        raise Refused(f"{names} hold different answers. Hand in only the notebook that should count.")
    # If only an untouched starter can be read, the student's work is in the damaged file.
    if not worked and (damaged or not readable):
        found = ", ".join(str(entry.path) for entry in (unpacked or files)[:5]) or "no file"
        raise Refused(" ".join(damaged or foreign) or f"There is no notebook (found {found}). {AGAIN}")
    beside = own_files(own, {PurePosixPath(work.file) for work in readable})
    likely = worked or [work for work in readable if _has_additions(work)]
    if beside and not worked:
        raise Refused(
            f"{readable[0].file} holds no answer, and only notebooks are graded, not {listed(beside)}. "
            f"{AGAIN}"
        )
    work = min(likely or readable, key=lambda work: (not work.file.endswith(f"{lab.name}.ipynb"), work.file))
    usual = (f"{lab.name}.ipynb", f"{lab.name}/{lab.name}.ipynb")  # the second is nbgrader's layout
    notes = [f"Not graded: {problem}" for problem in damaged + ([] if worked else foreign)]
    if len(readable) + len(damaged) + len(foreign) > 1 or work.file not in usual:
        notes.insert(0, f"Graded the file {work.file}.")
    return replace(work, notes=(*notes, *work.notes), files=unpacked, beside=beside)


def file_digests(entries: Iterable[Entry]) -> Iterator[str]:
    """Yield the SHA-256 of each file that `read_work` might choose, without parsing any."""
    for entry in entries:
        if entry.is_folder:
            continue
        with contextlib.suppress(Refused):
            for file in candidates(opened(entry)):
                with contextlib.suppress(Refused):
                    yield hashlib.sha256(file.read()).hexdigest()


def candidates(files: list[Entry]) -> list[Entry]:
    """Return the files that may be notebooks. Raise `Refused` if too many are named like one."""
    named = [entry for entry in files if is_named_notebook(entry)]
    # A browser or a cloud drive may have dropped or changed the ending.
    others = [entry for entry in files if entry.path.suffix.lower() in ("", ".json", ".txt")]
    if len(named) > MAX_NOTEBOOKS:
        raise Refused(
            f"There are more than {MAX_NOTEBOOKS} notebooks. Hand in only the one that should count."
        )
    readable_others = [entry for entry in others if entry not in named and entry.reader]
    return (named + readable_others[:MAX_NOTEBOOKS]) or others


def opened(entry: Entry) -> list[Entry]:
    """Return the files in a zip, or any other entry by itself."""
    if entry.path.suffix.lower() != ".zip":
        return [entry]
    inner = zip_entries(entry.read())
    return [replace(member, path=entry.path / member.path) for member in inner if not member.is_folder]


def is_named_notebook(entry: Entry) -> bool:
    """Tell whether a file's name holds ".ipynb", and is not that of a page printed from a notebook."""
    return ".ipynb" in entry.path.name.lower() and entry.path.suffix.lower() not in _EXPORTS


def _read(lab: Lab, entry: Entry, budget: Budget) -> Work:
    content = entry.read()
    digest = hashlib.sha256(content).hexdigest()
    versions = []
    for notebook in read_versions(content):
        for found in cell_versions(notebook):
            edition = edition_of(lab, found)
            cells, notes = _with_retyped_answers(edition.lab, found, budget)
            answers = answers_in(edition.lab, cells, budget)
            notes += _notes(edition.lab, cells, answers)
            origins = find_origins(edition.lab, cells)
            exercise_cells = {cell.number for cell in map(answers.cell, lab.names) if cell}
            writing = under_present_names(
                lab, edition, find_writing(edition.lab, cells, origins, exercise_cells)
            )
            versions.append(
                Work(str(entry.path), digest, notebook, cells, answers, edition, origins, writing, (*notes,))
            )
    work = versions[0]
    if len(versions) > 1:
        if len({_fingerprint(lab, version) for version in versions}) > 1:
            raise Refused(conflict("hold different answers"))
        work = replace(
            work, notes=(*work.notes, "The file holds a git conflict, with the same answers on both sides.")
        )
    _require_this_lab(work.edition.lab, work)
    return work


def under_present_names(lab: Lab, edition: Edition, writing: Writing) -> Writing:
    """Put the answers under their present names. An answer to a question that was dropped becomes loose."""
    left = dict(writing.answers)
    answers = {}
    for question in lab.questions:
        asked = edition.asked.get(question.name)
        answers[question.name] = left.pop(asked.name) if asked else Additions()
    loose = [writing.loose, *left.values()]
    passages = dict.fromkeys(passage for additions in loose for passage in additions.passages)
    return Writing(
        answers, Additions(list(passages), [cell for additions in loose for cell in additions.code])
    )


def _with_retyped_answers(lab: Lab, cells: list[Cell], budget: Budget) -> tuple[list[Cell], list[str]]:
    """Treat a text cell as code where it is nothing but code, and holds the only attempt at an exercise."""
    printed = {cell.source for cell in lab.cells}
    texts = [cell for cell in cells if cell.kind in ("markdown", "raw") and cell.source not in printed]
    texts = [cell for cell in texts if len(cell.source) < MAX_CELL_CHARACTERS and "def " in cell.source]
    if not texts:
        return cells, []
    answers, notes = answers_in(lab, cells, budget), []
    missing = {name for name in lab.names if not answers.attempted(name)}
    cells = list(cells)
    for cell in texts:
        pieces = [piece for statement in statements_of(cell.source, budget) for piece in statement.pieces]
        defined = {name for piece in pieces for name in piece.names.binds}
        is_code = all(piece.kind != "broken" for piece in pieces) or {cell.grade_id, cell.id} & missing
        if is_code and defined & missing:
            cells[cell.number - 1] = replace(cell, kind="code")
            notes.append(
                f"Cell {cell.number} is a {cell.kind} cell that holds an answer; it was read as code."
            )
    return cells, notes


def _notes(lab: Lab, cells: Sequence[Cell], answers: Answers) -> list[str]:
    notes = []
    found = [cell.grade_id for cell in cells if cell.grade_id]
    if not found:
        notes.append("Cell metadata was missing; answers were found by name.")
    elif found != [cell.grade_id for cell in lab.cells if cell.grade_id]:
        repeated = any(count > 1 for count in Counter(found).values())
        change = "copied" if repeated else "moved, deleted or typed anew"
        notes.append(f"Some of the lab's cells were {change}; answers were found by name.")
    for name in lab.names:
        cell = answers.cell(name)
        if not cell:
            if numbers := [other.number for other in cells if other.grade_id == name]:
                notes.append(
                    f"Cell {numbers[0]} does not define {name}. Keep that name: answers are found by it."
                )
        elif verdict := answers.which_counts(name):
            notes.append(f"{name} is defined more than once; {verdict}")
        elif found and cell.grade_id != name and answers.attempted(name):
            notes.append(f"{name} was found by name, in cell {cell.number}.")
    for cell in cells:
        if cell.kind == "oversized":
            notes.append(f"Cell {cell.number} has over {MAX_CELL_CHARACTERS:,} characters, and was not read.")
    return notes


def _require_this_lab(lab: Lab, work: Work) -> None:
    def defined(names: Iterable[str]) -> int:
        return sum(map(work.answers.defines, names))

    printed = {cell.source for cell in lab.cells}
    if 2 * len(printed & {cell.source for cell in work.cells}) > len(printed):
        return
    for other, names in lab.other_labs:
        if defined(names) > defined(lab.names):
            raise _NotThisLab(f"is the lab {other}. Hand in your notebook for {lab.name}.")
    if not any(map(work.answers.cell, lab.names)):
        raise _NotThisLab(f"holds none of the exercises of {lab.name}. Hand in that lab's notebook.")


def _is_worked(lab: Lab, work: Work) -> bool:
    return any(map(work.answers.attempted, lab.names)) or any(work.written.values())


def _has_additions(work: Work) -> bool:
    everything = [work.writing.loose, *work.writing.answers.values()]
    return any(additions.passages or additions.code for additions in everything)


def _fingerprint(lab: Lab, work: Work) -> tuple[object, ...]:
    """Return a value that is equal for notebooks whose answers differ only in place, layout and comments."""
    answers, attempted = work.answers, filter(work.answers.attempted, lab.names)
    programs = [
        program for name in attempted for program in (answers.program(name), *answers.alternatives(name))
    ]
    code = [frozenset(canonical(step.source) for step in program.steps) for program in programs]
    return (*code, *work.written.values())
