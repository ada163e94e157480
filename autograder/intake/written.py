"""Finds the written answers: by their cell's identity or heading, or by their place after the question."""

from collections.abc import Sequence
from itertools import takewhile

from autograder.lab import TEXT_STUB, Cell, Lab, Question


def written_answers(lab: Lab, cells: Sequence[Cell]) -> dict[str, str]:
    """What the student wrote for each question; empty where nothing."""
    headings = {_heading(question) for question in lab.questions} - {""}
    texts = {cell.source.strip() for cell in lab.cells}
    identities = {name for cell in lab.cells for name in (cell.id, cell.grade_id) if name}

    def is_added_text(cell: Cell) -> bool:
        known = cell.source.strip() in texts or cell.id in identities or cell.grade_id in identities
        return cell.kind != "code" and not known and _first_line(cell.source) not in headings

    def text_after(cell: Cell) -> list[str]:
        following = (each for each in cells[cell.number :] if each.source.strip())
        return [each.source for each in takewhile(is_added_text, following)]

    answers = {}
    for question in lab.questions:
        homes = [cell for cell in cells if _holds(cell, question, headings)]
        # A copied cell repeats its identity, so of several the last that says anything counts.
        drafts = [[_own_words(cell.source, question), *text_after(cell)] for cell in homes]
        draft = next((each for each in reversed(drafts) if any(each)), [])
        if not draft:
            asked = [
                cell
                for cell in cells
                if question.prompt and _first_line(cell.source) == _first_line(question.prompt)
            ]
            for cell in asked:
                printed = set(question.prompt.split("\n"))
                draft += ["\n".join(line for line in cell.source.split("\n") if line not in printed)]
                draft += text_after(cell)
        answers[question.name] = "\n\n".join(filter(None, map(str.strip, draft)))
    return answers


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
