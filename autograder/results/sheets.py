"""Final grades as a table of our own, and what Canvas's and Moodle's tables share."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from autograder.results.matching import index
from autograder.results.roster import id_key
from autograder.results.standing import LabGrades, Standing
from autograder.results.tables import FOR_EXCEL, Row, Table, Value, points
from autograder.results.totals import CourseGrades

EXCUSED = "EX"  # as Canvas writes it


class Gap(NamedTuple):
    """A grade that a sheet lacks."""

    student: str
    reason: str
    detail: str


@dataclass(frozen=True)
class Sheet:
    rows: list[list[Value]]
    gaps: list[Gap]
    warnings: Sequence[str] = ()
    encoding: str = FOR_EXCEL


def plain_sheet(grades: LabGrades) -> Sheet:
    """Return the rows of grades.csv: a header, and a row for each student."""
    code, written = grades.lab.names, [question.name for question in grades.lab.questions]
    header = ["id", "name", "email", "submission", "score", "max_score", "status", "code", "written"]
    further = _further_columns(grades.standings)
    rows: list[list[Value]] = [[*header, "penalty", "days_late", "submitted_at", *further, *code, *written]]
    for standing in grades.standings:
        student, late = standing.student, standing.lateness
        rows.append(
            [
                student.id if student else standing.id,
                standing.name,
                student.email if student else "",
                standing.submission,
                standing.final,
                grades.max_score,
                standing.status,
                standing.subtotal(code),
                standing.subtotal(written),
                None if standing.final is None else standing.penalty,
                late.days if standing.is_scored and "lateness" not in standing.holds else None,
                late.submitted_at.isoformat(timespec="seconds") if late.submitted_at else None,
                *(cell(standing) for cell in further.values()),
                *(standing.subtotal([name]) for name in (*code, *written)),
            ]
        )
    return Sheet(rows, gaps_of(grades.standings))


def _further_columns(standings: Sequence[Standing]) -> dict[str, Callable[[Standing], Value]]:
    """Return, by heading, the columns for what only some courses use."""
    columns: dict[str, Callable[[Standing], Value]] = {}
    if any(standing.group for standing in standings):
        columns["group"] = lambda standing: standing.group.name if standing.group else ""
    if any(standing.adjustment for standing in standings):
        columns["adjustment"] = lambda standing: standing.adjustment
    if any(standing.lateness.slip_days_left is not None for standing in standings):
        columns["slip_days_used"] = lambda standing: (
            standing.lateness.slip_days if standing.knows_slip_days else None
        )
        columns["slip_days_left"] = lambda standing: (
            standing.lateness.slip_days_left if standing.knows_slip_days else None
        )
    return columns


def course_sheet(course: CourseGrades) -> Sheet:
    """Return a row for each student, with their points on each lab and their total in percent."""
    header = ["id", "name", "email", *(lab.name for lab in course.labs), "total", "status", "dropped"]
    rows: list[list[Value]] = [[*header, *(["slip_days_used", "slip_days_left"] if course.slip_days else [])]]
    gaps = []
    for term in course.terms:
        student, used = term.student, term.slip_days
        labs = [EXCUSED if part.is_excused else part.points for part in term.parts]
        dropped = ", ".join(part.lab.name for part in term.parts if part.is_dropped)
        rows.append([student.id, student.name, student.email, *labs, term.total, term.status, dropped])
        if course.slip_days:
            rows[-1] += [used, None if used is None else course.slip_days - used]
        for part in term.held:
            for reason, detail in part.holds.items():
                who = "everyone" if reason == "not graded" else term.label
                gaps.append(Gap(who, f"{part.lab.name}: {reason}", detail))
    return Sheet(rows, list(dict.fromkeys(gaps)))


def gaps_of(standings: Iterable[Standing]) -> list[Gap]:
    """List each hold of these standings as a gap in a sheet."""
    return [
        Gap(standing.label, reason, hold.detail)
        for standing in standings
        for reason, hold in standing.holds.items()
    ]


class Owners:
    """Finds whose row it is: by the LMS's own id where that is known, or else by any other."""

    def __init__(self, standings: Sequence[Standing], lms_ids: Sequence[str]) -> None:
        pairs = list(zip(standings, lms_ids, strict=True))
        self._by_id: dict[str, list[Standing]] = {}
        for standing, lms_id in pairs:
            if lms_id:
                self._by_id.setdefault(id_key(lms_id), []).append(standing)
        # An id that another platform made up may equal a student's number.
        self._by_alias = index(
            (standing for standing, lms_id in pairs if not lms_id),
            lambda standing: (
                standing.aliases[1:] if standing.platform in ("canvas", "moodle") else standing.aliases
            ),
        )

    def find(self, lms_id: str, aliases: Iterable[str]) -> Standing | None:
        """Return the standing that a row of an LMS's sheet is for, unless none or several fit."""
        candidates = [self._by_id.get(id_key(lms_id))]
        candidates += [self._by_alias.get(id_key(alias)) for alias in aliases]
        found = next(filter(None, candidates), [])
        return found[0] if len(found) == 1 else None


def row_gaps(
    grades: LabGrades, table: Table, target: int, owners: Mapping[int, Standing | None]
) -> list[Gap]:
    """List the grades that an LMS's sheet will lack. For missing work, its own grade or "EX" will do."""
    gaps, placed, settled = [], set(), set()
    for row in table.rows:
        if row.line not in owners:
            continue
        owner = owners[row.line]
        if owner and (owner.submission or owner.final is not None):
            if owner.id in placed:
                raise table.error(row, f"this is a second row for {owner.label}. Keep one.")
            placed.add(owner.id)
        elif owner and row.cells[target]:
            settled.add(owner.id)
        elif not owner and not row.cells[target]:
            who = " ".join(row.cells[:2])
            gaps.append(Gap(who, "missing", f"Line {row.line} of {table.path.name} has no submission."))
    for standing in grades.standings:
        if (standing.submission or standing.final) and standing.id not in placed and not standing.is_excused:
            gaps.append(Gap(standing.label, "no row", f"No row of {table.path.name} is known to be theirs."))
    held = (
        standing
        for standing in grades.standings
        if standing.id not in settled or "missing" not in standing.holds
    )
    return gaps_of(held) + gaps


def require_maximum(table: Table, row: Row, text: str, max_score: float) -> None:
    """Raise an error if the LMS has the assignment out of other points than the lab."""
    if re.fullmatch(r"\d+([.,]\d+)?", text) and abs(float(text.replace(",", ".")) - max_score) > 0.005:
        raise table.error(
            row,
            f"the assignment is out of {text}, but the lab is out of {points(max_score)}. "
            "Change the assignment's maximum, and download the sheet again.",
        )
