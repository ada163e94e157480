"""Reads each question's model answer and marking guide from the master."""

import hashlib
import math
import re
from dataclasses import dataclass

from autograder.errors import CourseError
from autograder.lab import joined
from autograder.master import blanks
from autograder.master.versions import POINTS, Notebook, RawCell

_GROUP = re.compile(r"#+\s+(.+)|\*\*([^*]+)\*\*:?")
_BULLET = re.compile(r"(?:[-*+]|\d+[.)])\s+(.*)")
_NUMBER, _UNIT = r"(\d*[.,]?\d+)", r"\s*(?:points?|pts?|marks?)"
# "0.5 points: text", "0,5: text", "(1 pt) text" or "[1] text", with or without bold. In "2 reasons are
# given", the number is part of the text.
_ITEM = re.compile(
    rf"\**(?:[(\[]{_NUMBER}(?:{_UNIT})?[)\]][*:]*|{_NUMBER}(?:{_UNIT})?\**:\**)\s+(\S.*)", re.IGNORECASE
)
_NOTE_LABEL = re.compile(r"\**(?:for markers|note)\**:\**\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Item:
    """One thing that a good answer does."""

    id: str  # depends on the group and the text alone
    group: str  # the sub-question, or ""
    text: str  # students read this
    points: float
    note: str  # only markers read this


@dataclass(frozen=True)
class Guide:
    model_answer: str
    notes: str  # the guide's prose, for markers
    items: tuple[Item, ...]


def marking_guides(lab: str, master: Notebook) -> dict[str, Guide]:
    """Return the guide of each question, by the question's name. A guide in plain prose has no items."""
    guides = {}
    for name, points, cell in _questions(master):
        source = joined(cell["source"])
        if cell["cell_type"] == "code":
            guides[name] = Guide(f"````python\n{blanks.without_markers(source, 'code')}\n````", "", ())
            continue
        try:
            model_answer, guide = blanks.marked_text(source.replace(POINTS, f"{points:g}"))
            notes, *rubric = blanks.RUBRIC_LINE.split(guide)
            guides[name] = Guide(model_answer, notes.strip(), _items("\n".join(rubric)) if rubric else ())
        except (blanks.MarkerError, _RubricError) as error:
            raise CourseError(f"{lab}, cell {name!r}, {error}.") from error
    return guides


def require_items_add_up(lab: str, master: Notebook) -> None:
    """Stop unless the items of each guide that has any add up to the question's points."""
    guides = marking_guides(lab, master)
    for name, points, _ in _questions(master):
        total = sum(item.points for item in guides[name].items)
        if guides[name].items and not math.isclose(total, points):
            raise CourseError(
                f"{lab}, cell {name!r}: the rubric's items add up to {total:g}, and the cell's points are "
                f"{points:g}. Make them equal."
            )


class _RubricError(Exception):
    def __init__(self, problem: str) -> None:
        super().__init__(f"rubric: {problem}")


@dataclass
class _Draft:
    """An item whose lines are still being read."""

    group: str
    points: float
    text: list[str]
    note: list[str]


def _questions(master: Notebook) -> list[tuple[str, float, RawCell]]:
    questions = []
    for cell in master["cells"]:
        role = cell["metadata"].get("nbgrader", {})
        if role.get("task") or (role.get("grade") and role.get("solution")):
            questions.append((role["grade_id"], float(role["points"]), cell))
    return questions


def _items(rubric: str) -> tuple[Item, ...]:
    items: dict[str, Item] = {}
    for draft in _drafts(rubric):
        text = " ".join(" ".join(draft.text).split())
        digest = hashlib.sha256(f"{draft.group}\n{text}".encode()).hexdigest()[:12]
        if digest in items:
            raise _RubricError(f"two items of one group read `{text}`; word them differently")
        items[digest] = Item(digest, draft.group, text, draft.points, " ".join(draft.note))
    if not items:
        raise _RubricError("it has no items")
    return tuple(items.values())


def _drafts(rubric: str) -> list[_Draft]:
    """Read the rubric line by line, and refuse a line that is neither a heading nor part of an item."""
    drafts: list[_Draft] = []
    group, item_indent = "", None
    paragraph: list[str] | None = None  # what a wrapped line would continue
    for line in rubric.expandtabs(4).split("\n"):
        content, indent = line.strip(), len(line) - len(line.lstrip())
        bullet = _BULLET.fullmatch(content)
        words = bullet[1] if bullet else content
        label = _NOTE_LABEL.match(words)
        if not content:
            paragraph = None
        elif item_indent is not None and (label or (bullet and indent >= item_indent + 2)):
            paragraph = drafts[-1].note
            paragraph.append(words[label.end() :] if label else words)
        elif heading := _GROUP.fullmatch(content):
            group, item_indent, paragraph = (heading[1] or heading[2]).strip("*: "), None, None
        elif bullet and (item := _ITEM.fullmatch(words)):
            points = float((item[1] or item[2]).replace(",", "."))
            drafts.append(_Draft(group, points, [item[3]], []))
            item_indent, paragraph = indent, drafts[-1].text
        elif paragraph is not None and not bullet and indent > (item_indent or 0):
            paragraph.append(content)
        else:
            raise _RubricError(
                f"`{content}` is not a heading, an item such as `- 0.5 points: Gives a reason`, or a bullet "
                "indented under an item"
            )
    return drafts
