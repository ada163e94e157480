"""Finds the written answers, and whatever else a student added, so that all of it reaches a marker.

An answer is what the student typed into the question's cell and the answer's cell, every cell that they added
from there to the lab's next cell, and any text elsewhere under the question's name.
"""

import functools
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from autograder.intake.origins import cells_under_tasks, first_line, heading_of, question_cells, words
from autograder.intake.statements import statements_of
from autograder.lab import TEXT_STUB, Cell, Lab, Question

_QUOTED = re.compile(r"(\"{3}|'{3})(.*)\1", re.DOTALL)
_COLAB_BADGE = re.compile(r"\A\s*(?:<a |\[!\[).{0,1000}colab-badge\.svg.{0,1000}\Z")
_CORRECTED_WORDS = 4


@dataclass(frozen=True)
class Passage:
    """Text of the student's own, and the cell that holds it."""

    cell: Cell
    text: str


@dataclass
class Additions:
    """Prose and code cells that a student added."""

    passages: list[Passage] = field(default_factory=list)
    code: list[Cell] = field(default_factory=list)

    @property
    def text(self) -> str:
        """The passages, with a blank line between them."""
        return "\n\n".join(passage.text for passage in self.passages)


@dataclass(frozen=True)
class Writing:
    """All that a student added to a notebook, apart from the exercises' code."""

    answers: dict[str, Additions]  # by the question's name
    loose: Additions  # what belongs to no question, or may have been meant for one that has no answer


def find_writing(
    lab: Lab, cells: Sequence[Cell], origins: Mapping[int, Cell], exercise_cells: Collection[int]
) -> Writing:
    """Sort what a student added by question. `origins` and `exercise_cells` go by the cells' numbers."""
    reader = _Reader(lab, origins)
    for cell in cells:
        if cell.number in exercise_cells:
            reader.leave_question(origins.get(cell.number))
        elif cell.number in origins:
            reader.read_lab_cell(cell, origins[cell.number])
        else:
            reader.read_added_cell(cell)
    return reader.finish()


class _Reader:
    """Goes down a notebook, and knows under which question it stands."""

    def __init__(self, lab: Lab, origins: Mapping[int, Cell]) -> None:
        self._labels = _labels(lab)
        self._questions = {question.name: question for question in lab.questions}
        pairs = question_cells(lab)
        self._prompts = {prompt.number: name for name, (prompt, _) in pairs.items() if prompt}
        self._stubs = {stub.number: name for name, (_, stub) in pairs.items()}
        self._under_tasks = cells_under_tasks(lab)
        self._copies = Counter(origin.number for origin in origins.values())
        self._seen: set[int] = set()  # the lab's cells that have been passed
        self._answers = {name: Additions() for name in self._questions}
        self._loose = Additions()
        self._reworded: list[tuple[str, Passage, Cell]] = []
        # Where an added cell belongs depends on which questions have an answer in their own cells.
        self._added: list[tuple[str | None, list[Cell]]] = [(None, [])]

    def leave_question(self, origin: Cell | None) -> None:
        self._stand_under(None, origin)

    def read_added_cell(self, cell: Cell) -> None:
        if cell.source.strip() and not _COLAB_BADGE.match(cell.source):
            self._added[-1][1].append(cell)

    def read_lab_cell(self, cell: Cell, origin: Cell) -> None:
        """Take what was typed into one of the lab's cells. Splitting or copying a cell repeats its origin."""
        is_changed = cell.source.strip() != origin.source.strip()
        is_split = self._copies[origin.number] > 1
        has_heading = origin.number in self._stubs and first_line(cell.source) == first_line(origin.source)
        if origin.number in self._seen and is_changed and not has_heading and _is_code(cell):
            self.read_added_cell(cell)
        elif name := self._stubs.get(origin.number):
            self._stand_under(name, origin)
            is_answered = self._claim(name, cell, cell.source)
            if is_answered and (_is_code(cell) or self._questions[name].kind == cell.kind == "code"):
                self._answers[name].code.append(cell)  # for its outputs
        elif name := self._under_tasks.get(origin.number):
            self._stand_under(name, origin)
            if is_changed and _is_code(cell):
                self._answers[name].code.append(cell)
            elif is_changed:
                self._claim(name, cell, _typed_into(cell, origin))
        elif name := self._prompts.get(origin.number):
            self._stand_under(name, origin)
            if is_split or not _extra_words(origin, cell):
                self._claim(name, cell, _typed_into(cell, origin))
            else:
                self._reworded.append((name, Passage(cell, _typed_into(cell, origin)), origin))
        else:
            self._stand_under(None, origin)
            has_new_prose = is_changed and not (origin.kind == "code" and _is_code(cell))
            if (
                has_new_prose
                and _extra_words(cell, origin)
                and (is_split or not _is_correction(cell, origin))
            ):
                self._loose.passages.append(Passage(cell, _typed_into(cell, origin)))

    def finish(self) -> Writing:
        answered = {name for name, answer in self._answers.items() if answer.passages}
        hosts: dict[int, str | None] = {}
        for host, cells in self._added:
            for cell in cells:
                hosts[cell.number] = host
                host = self._sort_added(cell, host, answered)
        # A question whose own words changed may come from a version of the lab that was not kept.
        for name, passage, origin in self._reworded:
            if not self._answers[name].passages:
                self._claim(name, passage.cell, passage.text)
            elif _extra_words(passage.cell, origin) and not _is_correction(passage.cell, origin):
                self._loose.passages.append(passage)
        for name, answer in self._answers.items():
            # What stands under the question comes before what is elsewhere under its name.
            answer.passages.sort(
                key=lambda part: (hosts.get(part.cell.number, name) != name, part.cell.number)
            )
            answer.passages = _without_repeats(answer.passages)

        empty = {name for name, answer in self._answers.items() if not answer.passages}
        if not empty:
            return Writing(self._answers, self._loose)
        # A passage that names an unanswered question, or stands under it, may have been meant for it.
        for answer in self._answers.values():
            for passage in answer.passages:
                named = {_label(self._labels, line)[0] for line in passage.text.split("\n")}
                if not empty.isdisjoint({*named, hosts.get(passage.cell.number)}):
                    self._loose.passages.append(passage)
        return Writing(self._answers, self._loose)

    def _stand_under(self, name: str | None, origin: Cell | None) -> None:
        self._added.append((name, []))
        if origin:
            self._seen.add(origin.number)

    def _sort_added(self, cell: Cell, host: str | None, answered: set[str]) -> str | None:
        """Give an added cell to `host`, the question above it, or to those that it names. Return the last."""
        if _is_code(cell):
            owner = self._answers[host] if host else self._loose
            owner.code.append(cell)
            return host
        lines = _prose(cell).strip().split("\n")
        is_list = host is None or _label(self._labels, lines[0])[0] is not None
        sections: list[tuple[str | None, list[str]]] = [(host, [])]
        for index, line in enumerate(lines):
            current = sections[-1][0]
            name, rest = _label(self._labels, line)
            # "Reflection 5: as I said" may begin that answer, or only refer to it.
            adds_to_answer = current is None or (index == 0 and current in answered)
            begins_answer = not rest.strip() or (is_list and (name not in answered or adds_to_answer))
            if name and name != current and begins_answer:
                sections.append((name, []))
                answered.add(name)
            sections[-1][1].append(rest if name == sections[-1][0] else line)
        for name, section in sections:
            text = "\n".join(section).strip()
            if name and self._claim(name, cell, text):
                answered.add(name)
            elif not name and text:
                self._loose.passages.append(Passage(cell, text))
        return sections[-1][0]

    def _claim(self, name: str, cell: Cell, text: str) -> bool:
        """Add the student's own words in `text` to an answer, and tell whether there were any."""
        own = _own_words(text, self._questions[name])
        if own:
            self._answers[name].passages.append(Passage(cell, own))
        return bool(own)


def _without_repeats(passages: list[Passage]) -> list[Passage]:
    """Leave out a passage that a copy of its cell repeats or carries on."""
    kept: list[Passage] = []
    for passage in passages:
        if kept and _carries_on(passage, kept[-1]):
            kept.pop()
        kept.append(passage)
    return kept


def _carries_on(later: Passage, earlier: Passage) -> bool:
    heading = first_line(earlier.cell.source)
    is_copy = heading == first_line(later.cell.source) and heading != first_line(earlier.text)
    # Two pasted pictures may have the same text.
    return is_copy and later.text.startswith(earlier.text) and "attachment:" not in earlier.text


def _is_correction(cell: Cell, origin: Cell) -> bool:
    """Tell whether a cell is the lab's text with a few of its words replaced."""
    new, lost = _extra_words(cell, origin), _extra_words(origin, cell)
    return 0 < 2 * lost < len(words(origin.source)) and new <= _CORRECTED_WORDS


def _extra_words(cell: Cell, other: Cell) -> int:
    """Count the words of `cell` that `other` lacks."""
    if cell.source == other.source:
        return 0
    return (Counter(words(cell.source)) - Counter(words(other.source))).total()


def _typed_into(cell: Cell, origin: Cell) -> str:
    printed = {line.strip() for line in origin.source.split("\n")}
    return "\n".join(line for line in cell.source.split("\n") if line.strip() not in printed).strip()


def _own_words(text: str, question: Question) -> str:
    printed = {line.strip() for line in question.starter.split("\n")} - {""}
    heading = words(heading_of(question))
    lines = [line for line in text.split("\n") if line.strip() not in printed]
    lines = [line for line in lines if not heading or len(line) > 1000 or words(line) != heading]
    return "\n".join(lines).replace(TEXT_STUB, "").strip()


def _is_code(cell: Cell) -> bool:
    return cell.kind not in ("markdown", "raw") and not _prose(cell)


def _prose(cell: Cell) -> str:
    """Return a text cell's text, or that of a code cell which holds only comments, a string or sentences."""
    if cell.kind in ("markdown", "raw"):
        return cell.source
    if cell.kind != "code":
        return ""
    text = cell.source.strip()
    if quoted := _QUOTED.fullmatch(text):
        return quoted[2]
    text = re.sub(r"^[ \t]*#+ ?", "", text, flags=re.MULTILINE)
    pieces = [piece for statement in statements_of(cell.source) for piece in statement.pieces]
    has_code = any(piece.kind != "broken" or piece.names.binds for piece in pieces)
    return text if not has_code and re.search(r"\b(?:[^\W\d]+,? ){3}\w", text) else ""


def _label(labels: list[tuple[str, re.Pattern[str]]], line: str) -> tuple[str | None, str]:
    """Return the question whose name begins a line, if any, and the rest of the line."""
    for name, pattern in labels:
        if match := pattern.match(line):
            return name, line[match.end() :]
    return None, line


@functools.cache
def _labels(lab: Lab) -> list[tuple[str, re.Pattern[str]]]:
    """Return patterns for each question's title, heading and name, in any markup, but not in a sentence."""
    titles = [
        (question.name, gap.join(words(title)))
        for question in lab.questions
        for title, gap in (
            (first_line(question.prompt), r"[\W_]+"),
            (heading_of(question), "[ _]*"),
            (question.name, "[ _]*"),
        )
    ]
    owners = Counter(title for _, title in set(titles))
    end = r"\s*(?:(?:[*_:)?-]|\.(?!\d))+\s*|$)"
    return [
        (name, re.compile(rf"[\s#*_]*{title}{end}", re.IGNORECASE))
        for name, title in titles
        if title and owners[title] == 1
    ]
