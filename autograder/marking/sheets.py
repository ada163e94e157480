"""A question as a sheet for a marker who can't reach the server, and that sheet taken back in."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from autograder.course import Course
from autograder.errors import CourseError
from autograder.files import write_whole
from autograder.marking.desk import Desk, needs_marking
from autograder.marking.saving import Draft, save
from autograder.marking.screen import reading
from autograder.pages.render import render
from autograder.results.entries import Rubric
from autograder.results.rubrics import current_rubric, guide_items
from autograder.results.tables import Row, Value, points, read_table, write_table
from autograder.usecases.grades import graded_lab

_HEADINGS = {"ticket": ("ticket",), "score": ("score",), "comment": ("comment",), "flag": ("flag",)}
# It starts with a letter, so that no spreadsheet takes it for a number.
_TICKET = re.compile(
    r"for (?P<name>.+)/(?P<key>\w+)/(?P<version>[\w:]+)/(?P<seen>\d{1,12})"
    r"/(?P<out_of>\d+\.\d+)/(?P<items>[\w-]*)"
)
_YES, _NO = ("x", "1", "y", "yes", "true", "✓"), ("", "0", "n", "no", "false", "-")
_MAX_CELL_CHARACTERS = 30_000  # Excel cuts a cell at 32,767


@dataclass
class Imported:
    saved: int = 0
    unchanged: int = 0
    problems: list[str] = field(default_factory=list)  # for each row that was not saved


@contextmanager
def open_desk(course: Course, lab: str) -> Iterator[Desk]:
    """Open a lab for one command. nbgrader's gradebook is read in before, and brought up to date after."""
    with graded_lab(course, lab) as opened, closing(Desk(course.root, lab)) as desk:
        opened.read_in()
        with desk.in_use():
            yield desk
        opened.sync_marks()


def write_sheet(desk: Desk, name: str, everything: bool) -> tuple[Path, Path, int]:
    """Write the sheet and a page to read beside it. Return both, and the number of answers."""
    if name not in desk.guides:
        raise CourseError(f"{desk.lab} has no question {name!r}. It has: {', '.join(desk.guides)}.")
    records, pile = desk.records, desk.pile(name)
    rubric = current_rubric(records, name, desk.guides[name])
    chosen = [submission for submission in pile.order if everything or needs_marking(pile.scores[submission])]
    titles = [
        f"item {number} ({points(item.points)}): {item.text}" for number, item in enumerate(rubric.items, 1)
    ]
    rows: list[list[Value]] = [["number", "answer", *titles, "score", "comment", "flag", "ticket"]]
    for number, submission in enumerate(chosen, start=1):
        score = pile.scores[submission]
        mark = score.mark
        met = ["x" if mark and item.id in (mark.items or ()) else "" for item in rubric.items]
        typed = mark.score if mark else None
        if mark and mark.items == () and mark.score is None:
            typed = 0  # it meets no item, which an empty row could not show
        facts = [name, desk.key(submission), score.version, score.mark_id, f"{score.max_score:f}"]
        ticket = "for " + "/".join(map(str, [*facts, _items_stamp(rubric)]))
        words = score.answer.words[:_MAX_CELL_CHARACTERS]
        rows.append([number, words, *met, typed, score.comment, "x" if mark and mark.flagged else "", ticket])
    sheet = records.course.root / "exports" / desk.lab / f"{name}.csv"
    write_table(sheet, rows)
    answers = (reading(desk, name, submission) for submission in chosen)
    page = render(
        "sheet.html",
        __package__,
        lab=desk.lab,
        name=name,
        guide=desk.guides[name],
        rubric=rubric,
        readings=answers,
    )
    write_whole(sheet.with_suffix(".html"), page)
    return sheet, sheet.with_suffix(".html"), len(chosen)


def import_sheet(desk: Desk, path: Path, author: str) -> Imported:
    """Save each row that passes the checks that a page's mark passes, and name the others."""
    table = read_table(path, _HEADINGS, prose=["comment"])
    for column in ("ticket", "score", "comment"):
        if column not in table.columns:
            raise table.lacks(column)
    numbers = {
        int(match[1]): column
        for column, title in enumerate(table.header)
        if (match := re.match(r"item\W*(\d+)", title, re.IGNORECASE))
    }
    imported = Imported()
    for row in table.rows:
        try:
            is_saved = _import_row(desk, row, numbers, author)
        except CourseError as error:
            imported.problems.append(str(table.error(row, str(error))))
        else:
            if is_saved:
                imported.saved += 1
            else:
                imported.unchanged += 1
    return imported


def _import_row(desk: Desk, row: Row, columns: dict[int, int], author: str) -> bool:
    ticket = _TICKET.fullmatch(row["ticket"])
    if not ticket or ticket["name"] not in desk.guides or ticket["key"] not in desk.submissions:
        raise CourseError(f"its ticket is not that of an answer in {desk.lab}. Leave that column as it was.")
    name, submission = ticket["name"], desk.submissions[ticket["key"]]
    guide = desk.guides[name]
    rubric = current_rubric(desk.records, name, guide)
    met = [number for number, column in columns.items() if _is_yes(row.cells[column])]
    comment = re.sub(r"^'(?=\s*[=+\-@])", "", row["comment"])  # the sheet guards what looks like a formula
    flagged = _is_yes(row["flag"])
    if not (met or row["score"] or comment or flagged):
        return False

    # The items are numbered as they stood when the sheet was written.
    versions = [
        rubric,
        *desk.records.log.all_rubrics,
        rubric.model_copy(update={"items": guide_items(guide)}),
    ]
    then = next((old for old in versions if old.name == name and _items_stamp(old) == ticket["items"]), None)
    if met and (not then or not all(0 < number <= len(then.items) for number in met)):
        raise CourseError("its items are not those of the rubric. Write the sheet again, or type a score.")
    items = [then.items[number - 1].id for number in met] if met and then else None
    score, present = row["score"], desk.scores(name).get(submission)
    if score == "0" and not met and rubric.items:
        score, items = "", []  # so that feedback lists what was missed
    draft = Draft(
        version=ticket["version"],
        seen=int(ticket["seen"]),
        out_of=float(ticket["out_of"]),
        items=items,
        score=score,
        extra_credit=points(present.extra_credit) if present else "",
        comment=comment,
        flagged=flagged,
    )
    return save(desk.records, guide, submission, name, draft, author)


def _items_stamp(rubric: Rubric) -> str:
    return hashlib.sha256(" ".join(item.id for item in rubric.items).encode()).hexdigest()[:8]


def _is_yes(text: str) -> bool:
    if text.casefold() not in _YES + _NO:
        raise CourseError(f"{text[:40]!r} is neither x nor empty. Put part marks under score.")
    return text.casefold() in _YES
