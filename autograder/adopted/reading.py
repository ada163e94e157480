"""Reads a student's copy of one of an adopted lab's notebooks, and lays it out for a marker."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import PurePosixPath

from autograder.adopted.files import HandedIn, NotebookFile, sort_files
from autograder.adopted.order import Placed, in_order
from autograder.intake.answers import Answers
from autograder.intake.beside import own_files
from autograder.intake.edition import edition_of
from autograder.intake.entries import Entry
from autograder.intake.origins import find_origins, words
from autograder.intake.pictures import Pictures
from autograder.intake.view import View, WrittenView, view_of
from autograder.intake.work import Work, under_present_names
from autograder.intake.written import find_writing
from autograder.lab import Cell, Lab, Question
from autograder.master.assignment import Assignment
from autograder.master.nbgrader_notebook import MasterCell, MasterNotebook
from autograder.report import WrittenAnswer
from autograder.shown import Role, ShownCell


def heading(notebook: MasterNotebook) -> ShownCell:
    """Return the cell that stands above a notebook in a report, which has the notebooks one after another."""
    return ShownCell("lab", "text", f"# `{notebook.name}.ipynb`")


def answer_versions(assignment: Assignment, entries: Iterable[Entry]) -> dict[str, str]:
    """Return the version of each answer in the notebooks among these files. Runs nothing."""
    handed_in = sort_files(assignment, entries)
    copies = [StudentCopy(assignment, master, handed_in) for master in assignment.graded_notebooks]
    return {name: version for copy in copies if copy.file for name, version in copy.versions.items()}


class StudentCopy:
    """A student's copy of one master. If it was not handed in, it reads as having nothing typed into it."""

    def __init__(self, assignment: Assignment, master: MasterNotebook, handed_in: HandedIn) -> None:
        self.assignment, self.master, self.handed_in = assignment, master, handed_in
        self.file = handed_in.notebooks.get(master.name)
        self._printed = assignment.printed[master.name]
        self._file = self.file or NotebookFile(PurePosixPath(f"{master.name}.ipynb"), "", {"cells": []}, [])
        # A missing notebook is read against the present release alone.
        releases = self._printed if self.file else replace(self._printed, earlier=())
        self.edition = edition_of(releases, self._file.cells)
        self._origins = _origins(self.edition.lab, self._file.cells)
        self._cells = self._with_their_types(self._file.cells)
        self.placed = in_order(master, self._cells, self._origins)
        self._places = {cell.fixed: place for place, cell in enumerate(self.placed) if cell.fixed}

    def name_of(self, grade_id: str) -> str:
        """Return the name that a cell of this notebook has in reports."""
        return self.assignment.answer_name(self.master.name, grade_id)

    def _with_their_types(self, cells: list[Cell]) -> list[Cell]:
        """Make the only copy of a code answer's cell a code cell again, as nbgrader does."""
        answers = {
            cell.grade_id for cell in self.master.cells if cell.role == "answer" and cell.kind == "code"
        }
        copies = Counter(cell.grade_id for cell in cells)
        retyped = {grade_id for grade_id in answers if copies[grade_id] == 1}
        return [
            replace(cell, kind="code")
            if cell.grade_id in retyped and cell.kind in ("markdown", "raw")
            else cell
            for cell in cells
        ]

    def answer_to(self, test: MasterCell) -> list[Placed]:
        """Return the cells that a test is about: its answer cells, and what the student typed around them."""
        answers = self.master.answers_under(test)
        above = self.master.cells[: self.master.cells.index(answers[0] if answers else test)]
        start = max((self._places[cell] for cell in above if cell.role == "test"), default=0)
        # What stands above the statement, such as the student's name, is no part of the answer.
        statement = next((cell for cell in reversed(above) if cell.kind == "markdown"), None)
        before_test = self.placed[: self._places[test]]
        places = [place for place, cell in enumerate(before_test) if statement and cell.master is statement]
        section = before_test[max([start, *places]) :]
        code = [cell for cell in section if cell.own and cell.own.kind == "code"]
        return [cell for cell in code if cell.is_work or cell.master in answers]

    def notes(self) -> Iterator[str]:
        """Say how the notebook that was graded differs from the file."""
        if not self.file:
            return
        name = self.file.path.name
        released = {cell.grade_id for cell in self.edition.lab.cells}
        if not any(cell.grade_id for cell in self._cells):
            yield f"{name} had lost its cells' metadata, so they were recognised by their text."
        elif any(cell.fixed and not cell.own and cell.fixed.grade_id in released for cell in self.placed):
            yield f"In {name}, test cells or read-only cells were moved or deleted, and were put back."
        for cell in self.placed:
            own = cell.own if cell.fixed and cell.fixed.kind == "code" else None
            if own and own.source.split() != self._origins[own.number].source.split():
                yield f"Cell {own.number} of {name} is read-only, so the lab's own was run."

    @cached_property
    def versions(self) -> dict[str, str]:
        """Return a digest of each answer, by its name.

        It covers the code that an output comes from, and not the output, which nbgrader makes anew.
        """
        versions = {}
        for test in self.master.cells:
            if test.role == "test":
                above = self.placed[: self._places[test]]
                versions[self.name_of(test.grade_id)] = _digest(_typed(above, only_code=True))
        for question in self._printed.questions:
            view = self.view.written[question.name]
            content = [view.text.split(), list(view.pictures.values()), self._work_behind(question, view)]
            versions[self.name_of(question.name)] = _digest(content)
        return versions

    def _work_behind(self, question: Question, view: WrittenView) -> list[list[str]]:
        if question.kind == "task" or not (view.text or view.cells):
            return _typed(self.placed, only_code=False)  # the answer may be anywhere
        last = max((cell.number or 0 for cell in view.cells), default=0)
        return _typed([cell for cell in self.placed if cell.own and cell.own.number <= last], only_code=True)

    @cached_property
    def _work(self) -> Work:
        file, files, lab = self._file, self.handed_in.files, self.edition.lab
        answers = {cell.own.number for cell in self.placed if cell.own and _is_code_answer(cell)}
        writing = find_writing(lab, self._cells, self._origins, answers)
        writing = under_present_names(self._printed, self.edition, writing)
        supplied = {path.name for path in self.assignment.files}
        beside = [path for path in own_files(files, ()) if path.name not in supplied]
        return Work(
            file=str(file.path),
            sha256=file.sha256,
            notebook=file.notebook,
            cells=self._cells,
            answers=Answers(lab, []),
            edition=self.edition,
            origins=self._origins,
            writing=writing,
            notes=(),
            files=files,
            beside=beside,
        )

    @cached_property
    def view(self) -> View:
        """Return what a marker sees of the answers that are marked by hand."""
        return view_of(self._printed, self._work)

    def written(self) -> Iterator[WrittenAnswer]:
        """Yield the answer to each manually graded cell and each task."""
        for question in self._printed.questions:
            name, view = self.name_of(question.name), self.view.written[question.name]
            cells = [replace(cell, name=name) for cell in view.cells]
            if question.kind == "task" and not (view.text or cells):
                # A task may be about any of the work, so only a person can say that it is not done.
                cells = [self._shown(cell, "added", name) for cell in self.placed if cell.is_work]
            fields = vars(view) | {"cells": cells, "version": self.versions[name]}
            yield WrittenAnswer(name=name, max_score=question.points, kind=question.kind, **fields)

    def shown(self) -> list[ShownCell]:
        """Return the notebook as it was graded, with each test as students see it."""
        answers = {cell.name: cell for cell in self.view.notebook if cell.role == "answer" and cell.name}
        in_answers = {
            passage.cell.number
            for answer in self._work.writing.answers.values()
            for passage in answer.passages
        }
        tests = {answer: test for test, cells in self.master.commented.items() for answer in cells}
        shown = [heading(self.master)]
        for cell in self.placed:
            grade_id = cell.master.grade_id if cell.master else ""
            if cell.fixed and cell.fixed.role == "test":
                number = cell.own.number if cell.own else None
                shown.append(ShownCell("check", "code", cell.fixed.released, number, self.name_of(grade_id)))
            elif cell.fixed and not (cell.own and cell.fixed.kind == "code"):
                is_code = cell.fixed.kind == "code"
                shown.append(ShownCell("lab", "code" if is_code else "text", cell.fixed.released))
            elif _is_code_answer(cell) and self.name_of(tests.get(grade_id, "")) in self.assignment.lab.names:
                shown.append(self._shown(cell, "exercise", self.name_of(tests[grade_id])))
            elif cell.own and cell.own.source.strip() and grade_id not in answers:
                is_in_answer = cell.own.number in in_answers and cell.own.kind != "code"
                if not is_in_answer:
                    shown.append(self._shown(cell, _role(cell), None))
            if grade_id in answers:
                shown.append(replace(answers.pop(grade_id), name=self.name_of(grade_id)))
        return shown + [replace(cell, name=self.name_of(grade_id)) for grade_id, cell in answers.items()]

    @cached_property
    def _pictures(self) -> Pictures:
        return Pictures(self._file.notebook, str(self._file.path), self.handed_in.files)

    def _shown(self, placed: Placed, role: Role, name: str | None) -> ShownCell:
        cell = placed.own
        assert cell
        if cell.kind in ("markdown", "raw"):
            pictures = {} if role == "lab" else self._pictures.in_text(cell, cell.source)
            return ShownCell(role, "text", cell.source, cell.number, name, pictures=pictures)
        if cell.kind == "oversized":
            source = "[This cell is too long to show.]"
        elif placed.fixed:
            source = placed.fixed.released
        else:
            source = cell.source
        return ShownCell(role, "code", source, cell.number, name, self._pictures.outputs(cell))


def _origins(lab: Lab, cells: list[Cell]) -> dict[int, Cell]:
    """Find what each cell began as. Older notebooks have no cell ids, so prose also goes by its words."""
    origins = find_origins(lab, cells)
    found = {origin.number for origin in origins.values()}
    missing = [cell for cell in lab.cells if cell.number not in found and not cell.grade_id]
    prose = {words(cell.source): cell for cell in missing if cell.kind == "markdown" and words(cell.source)}
    for cell in cells:
        if cell.number not in origins and cell.kind == "markdown" and words(cell.source) in prose:
            origins[cell.number] = prose.pop(words(cell.source))
    return origins


def _is_code_answer(cell: Placed) -> bool:
    return bool(cell.master and cell.master.role == "answer" and cell.master.kind == "code")


def _role(cell: Placed) -> Role:
    assert cell.own
    if cell.fixed or (cell.master and not cell.is_work):
        return "lab"
    return "edited" if cell.master and cell.own.kind == "code" else "added"


def _typed(cells: Iterable[Placed], only_code: bool) -> list[list[str]]:
    """Return the lines of the cells that the student typed into, whatever their spacing."""
    own = [cell.own for cell in cells if cell.own and cell.is_work]
    sources = [cell.source for cell in own if cell.kind == "code" or not only_code]
    return [[line.rstrip() for line in source.split("\n") if line.strip()] for source in sources]


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]
