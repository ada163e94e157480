"""Final grades as a table of our own, and what Canvas's and Moodle's tables share."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from autograder.results.matching import index
from autograder.results.roster import id_key
from autograder.results.standing import LabGrades, Standing
from autograder.results.tables import Row, Table, Value, points


class Gap(NamedTuple):
    """A grade that a sheet lacks."""

    student: str
    reason: str
    detail: str


@dataclass(frozen=True)
class Sheet:
    rows: list[list[Value]]
    gaps: list[Gap]


def plain_sheet(grades: LabGrades) -> Sheet:
    code, written = grades.lab.names, [question.name for question in grades.lab.questions]
    header = ["id", "name", "email", "submission", "score", "max_score", "status", "code", "written"]
    rows: list[list[Value]] = [[*header, "penalty", "days_late", "submitted_at", *code, *written]]
    for each in grades.standings:
        student, late = each.student, each.lateness
        rows.append(
            [
                student.id if student else each.id,
                each.name,
                student.email if student else "",
                each.id if each.receipt else "",
                each.final,
                grades.max_score,
                ", ".join(each.holds) or "final",
                each.subtotal(code),
                each.subtotal(written),
                None if each.holds else each.penalty,
                late.days if each.is_scored and "lateness" not in each.holds else None,
                late.submitted_at.isoformat(timespec="seconds") if late.submitted_at else None,
                *(each.subtotal([name]) for name in (*code, *written)),
            ]
        )
    return Sheet(rows, gaps_of(grades.standings))


def gaps_of(standings: Iterable[Standing]) -> list[Gap]:
    return [Gap(each.label, reason, hold.detail) for each in standings for reason, hold in each.holds.items()]


class Owners:
    """Finds whose row it is: by the LMS's own id where that is known, or else by any other."""

    def __init__(self, standings: Sequence[Standing], lms_ids: Sequence[str]) -> None:
        pairs = list(zip(standings, lms_ids, strict=True))
        self._by_id = {
            key: [each for each, _ in found] for key, found in index(pairs, lambda p: p[1:]).items()
        }
        # An id that another platform made up may equal a student's number.
        self._by_alias = index(
            (each for each, lms_id in pairs if not lms_id),
            lambda each: each.aliases[1:] if each.platform in ("canvas", "moodle") else each.aliases,
        )

    def find(self, lms_id: str, aliases: Iterable[str]) -> Standing | None:
        candidates = [
            self._by_id.get(id_key(lms_id)),
            *(self._by_alias.get(id_key(each)) for each in aliases),
        ]
        found = next(filter(None, candidates), [])
        return found[0] if len(found) == 1 else None


def fill(
    grades: LabGrades, table: Table, target: int, owners: Mapping[int, Standing | None]
) -> tuple[dict[int, Value], list[Gap]]:
    """The grade for each line. Someone who handed in nothing keeps what the sheet gives them, as "EX"."""
    cells: dict[int, Value] = {}
    gaps, placed, excused = [], set(), set()
    for row in (row for row in table.rows if row.line in owners):
        owner = owners[row.line]
        if owner and (owner.receipt or owner.final is not None):
            if owner.id in placed:
                raise table.error(row, f"this is a second row for {owner.label}. Keep one.")
            cells[row.line] = owner.final
            placed.add(owner.id)
        elif cells.setdefault(row.line, row.cells[target]):
            excused.add(owner and owner.student)
        elif not owner:
            who = " ".join(row.cells[:2])
            gaps.append(Gap(who, "missing", f"Line {row.line} of {table.path.name} has no submission."))
    for each in grades.standings:
        if each.receipt and each.id not in placed:
            gaps.append(Gap(each.label, "no row", f"No row of {table.path.name} is known to be theirs."))
    return cells, gaps_of(
        each for each in grades.standings if each.receipt or each.student not in excused
    ) + gaps


def require_maximum(table: Table, row: Row, text: str, max_score: float) -> None:
    if re.fullmatch(r"\d+([.,]\d+)?", text) and abs(float(text.replace(",", ".")) - max_score) > 0.005:
        raise table.error(
            row,
            f"the assignment is out of {text}, but the lab is out of {points(max_score)}. "
            "Change the assignment's maximum, and download the sheet again.",
        )
