"""Lays out a student's work for a marker: each answer with its version, the rest, and the whole notebook."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from unicodedata import normalize

from autograder.intake.beside import CODE, DOCUMENTS, doubt_about
from autograder.intake.pictures import (
    MAX_NOTEBOOK_PICTURES_MB,
    MAX_OUTPUT_CHARACTERS,
    MAX_PICTURE_MB,
    Pictures,
    with_addresses,
)
from autograder.intake.run_answers import RunAnswers
from autograder.intake.work import Work
from autograder.intake.written import Additions, Passage
from autograder.lab import CHECK_PREFIX, Cell, Lab
from autograder.program import BLANK, Step
from autograder.shown import Role, ShownCell

_SETUP_LINE = re.compile(r"\s*(?:[!%#]|import\s|from\s|$)")


@dataclass(frozen=True)
class WrittenView:
    question: str  # as it was asked
    text: str
    pictures: dict[str, str]
    cells: list[ShownCell]
    version: str


@dataclass(frozen=True)
class CodeView:
    program: list[Step]
    version: str
    renamed: Cell | None  # the exercise's own cell, where no cell defines the exercise


@dataclass(frozen=True)
class View:
    written: dict[str, WrittenView]
    code: dict[str, CodeView]
    unclaimed: list[ShownCell]
    notebook: list[ShownCell]
    doubts: list[str]
    not_asked: list[str]  # what is unanswered, and missing from the release that the notebook comes from


def view_of(lab: Lab, work: Work) -> View:
    """Return all that a marker is shown of `work`, under the names of the present `lab`."""
    return _Viewer(lab, work).view()


class _Viewer:
    def __init__(self, lab: Lab, work: Work) -> None:
        self._lab, self._work = lab, work
        self._pictures = Pictures(work.notebook, work.file, work.files)
        self._steps = {name: _steps(work, name) for name in lab.names}
        self._helpers = {step.cell for steps in self._steps.values() for step in steps}
        self._copies: dict[int, list[Cell]] = defaultdict(list)  # by the number of the lab's cell
        for cell in work.cells:
            if origin := work.origins.get(cell.number):
                self._copies[origin.number].append(cell)
        self._kinds = {question.name: question.kind for question in lab.questions}
        self._numbers = {cell.grade_id: cell.number for cell in work.edition.lab.cells if cell.grade_id}

    def view(self) -> View:
        work = self._work
        parts = {name: self._answer(name, answer) for name, answer in work.writing.answers.items()}
        too_large = sorted(self._pictures.too_large)
        unclaimed = self._unclaimed()
        written = {}
        for question in self._lab.questions:
            text, pictures, cells = parts[question.name]
            seen = [ShownCell("answer", "text", text, pictures=pictures), *cells]
            is_answered = text or (cells and question.kind == "code")
            if not is_answered:
                seen += unclaimed
            if question.kind == "task":
                seen += self._own_cells()
            asked = work.edition.asked.get(question.name, question)
            written[question.name] = WrittenView(asked.prompt, text, pictures, cells, _version(seen))
        code = {name: self._code_view(name) for name in self._lab.names}
        notebook = self._notebook(written)

        doubts = self._doubts()
        if too_large:
            doubts.append(
                f"Cell {too_large[0]} of {work.file} has a picture in an answer that is past the limits "
                f"({MAX_PICTURE_MB} MB each, {MAX_NOTEBOOK_PICTURES_MB} MB in all). Mark it from the file."
            )
        answered = [name for name in self._lab.names if work.answers.attempted(name)]
        answered += [name for name, text in work.written.items() if text]
        not_asked = [name for name in work.edition.lacking if name not in answered]
        return View(written, code, unclaimed, notebook, doubts, not_asked)

    def _doubts(self) -> list[str]:
        work, doubts = self._work, []
        unanswered = [name for name in self._lab.names if not work.answers.attempted(name)]
        unread = [cell.number for cell in work.cells if cell.kind == "oversized"]
        if unanswered and unread:
            doubts.append(f"Cell {unread[0]} is too long to read. See whether it holds {unanswered[0]}.")
        empty = [name for name, text in work.written.items() if not text]
        files = [path for path in work.beside if path not in self._pictures.files_shown]
        doubts += doubt_about(files, CODE, unanswered) + doubt_about(files, DOCUMENTS, empty)
        return doubts

    def _answer(self, name: str, answer: Additions) -> tuple[str, dict[str, str], list[ShownCell]]:
        """Return a written answer's text, pictures and code cells."""
        texts: list[str] = []
        pictures: dict[str, str] = {}
        is_code = self._kinds[name] == "code"
        for passage in answer.passages:
            if is_code and passage.cell in answer.code:
                continue
            own = self._pictures.in_text(passage.cell, passage.text)
            # Jupyter gives the pictures that are pasted into different cells the same name.
            clashes = [address for address, url in own.items() if pictures.get(address, url) != url]
            renamed = {address: f"{address}-{len(texts) + 1}" for address in clashes}
            texts.append(with_addresses(passage.text, renamed))
            pictures |= {renamed.get(address, address): url for address, url in own.items()}
        copies = self._copies_of(name) if is_code else []
        cells = [self._code("answer", cell, name) for cell in answer.code if cell in copies]
        others = [cell for cell in answer.code if cell not in copies]
        if self._kinds[name] == "text":
            others = [cell for cell in others if cell.number not in self._helpers]
        return "\n\n".join(texts), pictures, cells + [self._code("added", cell, name) for cell in others]

    def _own_cells(self) -> list[ShownCell]:
        """Return every cell that the student added or changed. A task may be about any of them."""
        origins = self._work.origins
        printed = {number: origin.source.strip() for number, origin in origins.items()}
        own = [cell for cell in self._work.cells if cell.source.strip() != printed.get(cell.number, "")]
        return [self._code("added", cell) for cell in own]

    def _unclaimed(self) -> list[ShownCell]:
        loose = self._work.writing.loose
        shown = [self._text(passage) for passage in loose.passages]
        for cell in loose.code:
            is_setup = all(map(_SETUP_LINE.match, cell.source.split("\n")))
            if cell.number not in self._helpers and not is_setup and self._pictures.outputs(cell):
                shown.append(self._code("added", cell))
        return sorted(shown, key=lambda cell: cell.number or 0)

    def _code_view(self, exercise: str) -> CodeView:
        steps = self._steps[exercise]
        cells = [self._work.answers.cell(exercise), *([] if steps else self._copies_of(exercise))]
        sources = [cell.source for cell in dict.fromkeys(cells) if cell] + [step.source for step in steps]
        if self._lab.runs and steps:
            # Any statement above the answer may bear on its value, and so may the lab's files.
            answers = self._work.answers
            programs = [answers.program(exercise), *answers.alternatives(exercise)]
            sources += [step.source for program in programs for step in program.steps]
            sources += [f"{path} {digest}" for path, digest in self._lab.files]
        version = _version(ShownCell("exercise", "code", source) for source in sources)
        return CodeView(steps, version, renamed=None if cells[0] else next(filter(None, cells), None))

    def _copies_of(self, name: str) -> list[Cell]:
        """Return the student's cells that began as the lab's cell with this grade_id."""
        return self._copies[self._numbers.get(name, 0)]

    def _notebook(self, written: dict[str, WrittenView]) -> list[ShownCell]:
        """Return the lab's cells in order, each followed by the cells that the student added below it."""
        work = self._work
        renamed = {question.name: name for name, question in work.edition.asked.items()}
        checks = {CHECK_PREFIX + name: name for name in self._lab.names}
        filled: dict[int, ShownCell] = {}
        for printed in work.edition.lab.cells:
            name = printed.grade_id or ""
            if name in self._lab.names:
                filled[printed.number] = self._exercise(name)
            elif name in checks:
                filled[printed.number] = self._printed(printed, checks[name])
            elif name in renamed:
                filled[printed.number] = self._written(renamed[name], written, self._copies_of(name))
            else:
                filled[printed.number] = self._printed(printed)

        added = self._added(filled)
        notebook = added[0]
        for number, shown in filled.items():
            if shown.role == "answer" and self._kinds[shown.name or ""] == "task":
                notebook.append(self._printed(work.edition.lab.cells[number - 1]))
            notebook += [shown, *added[number]]
        for exercise in self._lab.exercises:
            if exercise.name in work.edition.lacking:
                check = ShownCell("check", "code", exercise.visible_check, name=exercise.name)
                notebook += [self._exercise(exercise.name), check]
        return notebook + [
            self._written(name, written, []) for name in work.edition.lacking if name in written
        ]

    def _added(self, filled: dict[int, ShownCell]) -> dict[int, list[ShownCell]]:
        """Return what the lab's filled cells do not show, by the number of the lab's cell above it."""
        work = self._work
        places = {shown.number: number for number, shown in filled.items()}
        claimed = {
            passage.cell.number for answer in work.writing.answers.values() for passage in answer.passages
        }
        owners = {cell.number: name for name, answer in work.writing.answers.items() for cell in answer.code}
        loose = defaultdict(list)
        for passage in work.writing.loose.passages:
            loose[passage.cell.number].append(passage)
        for name, answer in work.writing.answers.items():
            if self._kinds[name] != "code":
                continue
            # A code answer's cell can't show the text that goes with it, so that text gets cells of its own.
            for passage in answer.passages:
                if passage.cell not in answer.code:
                    loose[passage.cell.number].append(passage)
                    claimed.discard(passage.cell.number)
        code = {cell.number for cell in work.writing.loose.code} | owners.keys() | self._helpers

        added: dict[int, list[ShownCell]] = defaultdict(list)
        place = 0
        for cell in work.cells:
            place = places.get(cell.number, place)
            if cell.number in code and cell.number not in places:
                owner = None if cell.number in self._helpers else owners.get(cell.number)
                added[place].append(self._code("added", cell, owner))
            elif cell.number not in claimed:
                added[place] += map(self._text, loose[cell.number])
        return added

    def _exercise(self, name: str) -> ShownCell:
        cell = self._work.answers.cell(name) or next(iter(self._copies_of(name)), None)
        return self._code("exercise", cell, name) if cell else ShownCell("exercise", "code", "", name=name)

    def _written(self, name: str, written: dict[str, WrittenView], copies: list[Cell]) -> ShownCell:
        if copies and copies[0].kind == self._kinds[name] == "code":
            return self._code("answer", copies[0], name)
        cells = copies or [passage.cell for passage in self._work.writing.answers[name].passages]
        number = cells[0].number if cells else None
        return ShownCell("answer", "text", written[name].text, number, name, pictures=written[name].pictures)

    def _printed(self, printed: Cell, checked: str | None = None) -> ShownCell:
        """Return one of the lab's own cells. Code is shown as the student left it, with its outputs."""
        own = next(iter(self._copies[printed.number]), None)
        role: Role = "check" if checked else "lab"
        if printed.kind != "code":
            return ShownCell(role, "text", printed.source, own.number if own else None)
        if not own:
            return ShownCell(role, "code", printed.source, name=checked)
        is_edited = not checked and _code_lines(own.source) != _code_lines(printed.source)
        return self._code("edited" if is_edited else role, own, checked)

    def _code(self, role: Role, cell: Cell, name: str | None = None) -> ShownCell:
        source = cell.source[:MAX_OUTPUT_CHARACTERS] + "\n[cut]" if cell.kind == "oversized" else cell.source
        return ShownCell(role, "code", source, cell.number, name, self._pictures.outputs(cell))

    def _text(self, passage: Passage) -> ShownCell:
        pictures = self._pictures.in_text(passage.cell, passage.text)
        return ShownCell("added", "text", passage.text, passage.cell.number, pictures=pictures)


def _steps(work: Work, exercise: str) -> list[Step]:
    """Return the statements of an answer and its helpers, with `???` as the student sees it."""
    if not work.answers.attempted(exercise):
        return []
    if isinstance(work.answers, RunAnswers):
        steps = work.answers.own_statements(exercise)
    else:
        programs = [work.answers.program(exercise), *work.answers.alternatives(exercise)]
        by_place = {
            (step.cell, step.line, step.source): step for program in programs for step in program.steps
        }
        steps = [by_place[place] for place in sorted(by_place)]
    return [Step(step.source.replace(BLANK, "???"), step.cell, step.line, step.names) for step in steps]


def _version(cells: Iterable[ShownCell]) -> str:
    """Return a digest of what the cells show, whatever their places and spacing."""
    content = [
        (
            _code_lines(cell.source) if cell.kind == "code" else normalize("NFC", cell.source).split(),
            list(cell.pictures.values()),
            [(output.text.split(), output.picture) for output in cell.outputs],
        )
        for cell in cells
    ]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


def _code_lines(source: str) -> list[str]:
    return [line.rstrip() for line in source.split("\n") if line.strip()]
