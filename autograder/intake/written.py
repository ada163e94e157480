"""Finds the written answers: by their cell's identity, by a heading, or by their place after the question."""

import functools
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile

from autograder.intake.statements import statements_of
from autograder.lab import TEXT_STUB, Cell, Lab, Question

_QUOTED = re.compile(r"(\"{3}|'{3})(.*)\1", re.DOTALL)


def written_answers(lab: Lab, cells: Sequence[Cell]) -> dict[str, str]:
    """What the student wrote for each question; empty where nothing."""
    headings = {_heading(question) for question in lab.questions} - {""}
    prompts = {_first_line(question.prompt) for question in lab.questions} - {""}
    texts = {cell.source.strip() for cell in lab.cells}
    identities = {name for cell in lab.cells for name in (cell.id, cell.grade_id) if name}

    def is_added(cell: Cell) -> bool:
        known = cell.source.strip() in texts or cell.id in identities or cell.grade_id in identities
        return not known and _first_line(cell.source) not in headings | prompts

    added = {cell.number: _sections(lab, text) for cell in cells if is_added(cell) and (text := _prose(cell))}

    def text_after(cell: Cell) -> list[str]:
        following = (each.number for each in cells[cell.number :] if each.source.strip())
        return [added[number].get("", "") for number in takewhile(added.__contains__, following)]

    answers = {}
    for question in lab.questions:
        homes = [cell for cell in cells if _holds(cell, question, headings)]
        # A copied cell repeats its identity, so of several the last that says anything counts.
        drafts = [[_own_words(cell.source, question), *text_after(cell)] for cell in homes]
        draft = next((each for each in reversed(drafts) if any(each)), [])
        if not draft and question.prompt:
            printed = set(question.prompt.split("\n"))
            for cell in cells:
                if _first_line(cell.source) == _first_line(question.prompt):
                    draft += ["\n".join(line for line in cell.source.split("\n") if line not in printed)]
                    draft += text_after(cell)
        draft += [_own_words(sections.get(question.name, ""), question) for sections in added.values()]
        answers[question.name] = "\n\n".join(filter(None, map(str.strip, draft)))
    return answers


def _prose(cell: Cell) -> str:
    """A text cell's text, or that of a code cell which holds only comments, a string or sentences."""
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


def _sections(lab: Lab, text: str) -> dict[str, str]:
    """The text under each heading that names a question. What stands before the first is under ""."""
    sections: dict[str, list[str]] = defaultdict(list)
    labels, current = _labels(lab), ""
    for line in text.split("\n"):
        name, rest = next(
            ((name, label.sub("", line)) for name, label in labels if label.match(line)), ("", line)
        )
        current = name or current
        sections[current].append(rest)
    return {name: "\n".join(lines).strip() for name, lines in sections.items()}


@functools.cache
def _labels(lab: Lab) -> list[tuple[str, re.Pattern[str]]]:
    """A question's name or its answer's heading, in any markup, where it does not begin a sentence."""

    def pattern(question: Question) -> re.Pattern[str]:
        titles = [re.findall(r"[^\W_]+", title) for title in (_heading(question), question.name)]
        either = "|".join("[ _]*".join(words) for words in titles if words)
        return re.compile(rf"^[\s#*_]*(?:{either})\s*(?:(?:[*_:)-]|\.(?!\d))+\s*|$)", re.IGNORECASE)

    return [(question.name, pattern(question)) for question in lab.questions]


def _holds(cell: Cell, question: Question, headings: set[str]) -> bool:
    if (first := _first_line(cell.source)) in headings:
        return first == _heading(question)
    return question.name in (cell.grade_id, cell.id)


def _own_words(source: str, question: Question) -> str:
    printed = {line.strip() for line in question.starter.split("\n")} - {""}
    lines = [line for line in source.split("\n") if line.strip() not in printed]
    return "\n".join(lines).replace(TEXT_STUB, "").strip()


def _heading(question: Question) -> str:
    return _first_line(question.starter).replace(TEXT_STUB, "")


def _first_line(text: str) -> str:
    return text.strip().split("\n", 1)[0].strip()
