"""Final grades as a CSV, for Canvas and for Moodle, and the feedback as a zip."""

import re
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.errors import CourseError
from autograder.results.feedback import feedback_page, has_page
from autograder.results.matching import index
from autograder.results.standing import Results, Standing
from autograder.results.times import read_worksheet
from autograder.roster import id_key, is_canvas_extra
from autograder.tables import Row, Table, Value, points, read_table, squashed

_CANVAS = {
    "name": ("Student", "LastName"),
    "id": ("ID",),
    "number": ("SIS User ID",),
    "login": ("SIS Login ID",),
    "section": ("Section",),
}


@dataclass(frozen=True)
class Sheet:
    rows: list[list[Value]]
    gaps: list[tuple[str, str, str]]  # student, reason and detail of each grade that it lacks


def plain_sheet(results: Results) -> Sheet:
    code, written = results.lab.names, [question.name for question in results.lab.questions]
    header = ["id", "name", "email", "submission", "score", "max_score", "status", "code", "written"]
    rows: list[list[Value]] = [[*header, "penalty", "days_late", "submitted_at", *code, *written]]
    for each in results.standings:
        student, late, is_final = each.student, each.lateness, each.final is not None
        rows.append(
            [
                *(student.id if student else each.id, each.name, student.email if student else ""),
                *(
                    each.id if each.report else "",
                    each.final,
                    results.max_score,
                    ", ".join(each.holds) or "final",
                ),
                *(each.subtotal(code), each.subtotal(written), each.penalty if is_final else None),
                late.days if each.marks and "lateness" not in each.holds else None,
                late.submitted_at.isoformat(timespec="seconds") if late.submitted_at else None,
                *(each.subtotal([name]) for name in (*code, *written)),
            ]
        )
    return Sheet(rows, _gaps(results.standings))


def is_canvas_sheet(path: Path) -> bool:
    return {"name", "id", "section"} <= read_table(path, _CANVAS).columns.keys()


def canvas_id(standing: Standing) -> str:
    if _platform(standing) == "canvas" and standing.id.isdigit():
        return standing.id
    return standing.student.canvas if standing.student else ""


def canvas_sheet(results: Results, path: Path | None, column: str | None) -> Sheet:
    """Fills in the lab's column of the gradebook at `path`, and drops the other assignments."""
    if path is None:
        return _new_canvas_sheet(results, column or results.lab.name)
    table = read_table(path, _CANVAS)
    if not is_canvas_sheet(path):
        raise table.lacks("Student, ID or Section, as Canvas's gradebook has")
    identity, target = table.columns["section"] + 1, _assignment_column(table, column, results.lab.name)
    rows: list[list[Value]] = [[*table.header[:identity], table.header[target]]]
    by_id = index(results.standings, lambda each: [canvas_id(each)])
    by_alias = index((each for each in results.standings if not canvas_id(each)), _own_aliases)
    owners = {}
    for row in table.rows:
        if squashed(row["name"]) == "pointspossible":
            _require_maximum(table, row, row.cells[target], results.max_score)
            rows.append([*row.cells[:identity], results.max_score])
        elif not is_canvas_extra(row["name"]):
            owners[row.line] = _owner(by_id, [row["id"]]) or _owner(by_alias, [row["login"], row["number"]])
    grades, gaps = _fill(results, table, target, owners)
    return Sheet(
        rows + [[*row.cells[:identity], grades[row.line]] for row in table.rows if row.line in grades], gaps
    )


def moodle_sheet(results: Results, path: Path, column: str | None) -> Sheet:
    table, participants = read_worksheet(path)
    headings = list(map(squashed, table.header))
    if squashed(column or "Grade") not in headings:
        raise table.lacks(f"{column or 'Grade'}: name the one for the grade with --column")
    target = headings.index(squashed(column or "Grade"))
    by_id = index(results.standings, lambda each: [each.id] if _platform(each) == "moodle" else [])
    by_alias = index((each for each in results.standings if _platform(each) != "moodle"), _own_aliases)
    owners = {}
    for each in participants:
        # In every language, the maximum follows the grade.
        maximum = each.row["maximum"] or "".join(each.row.cells[target + 1 : target + 2])
        _require_maximum(table, each.row, maximum, results.max_score)
        owners[each.row.line] = _owner(by_id, [each.id]) or _owner(
            by_alias, [*each.aliases, f"Participant {each.id}"]
        )
    grades, gaps = _fill(results, table, target, owners)
    rows: list[list[Value]] = [
        [*row.cells[:target], grades[row.line], *row.cells[target + 1 :]] for row in table.rows
    ]
    return Sheet([list(table.header), *rows], gaps)


def write_feedback_zip(results: Results, path: Path) -> None:
    partial = path.with_name(f".{path.name}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
        for each in filter(has_page, results.standings):
            name = f"{each.id}.html"
            if _platform(each) == "moodle":
                # Moodle splits this at its underscores to hand each file to its participant.
                person = re.sub(r"[\W_]+", " ", each.name).strip() or "Participant"
                name = f"{person}_{each.id}_assignsubmission_file_feedback.html"
            archive.writestr(name, feedback_page(results, each))
    partial.replace(path)


def _new_canvas_sheet(results: Results, title: str) -> Sheet:
    known = [each for each in results.standings if canvas_id(each)]
    if not known:
        raise CourseError(
            "No student's Canvas id is known. Export Canvas's gradebook, and pass it with --sheet."
        )
    rows: list[list[Value]] = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", title],
        ["Points Possible", "", "", "", "", results.max_score],
    ]
    rows += [[each.name or each.id, canvas_id(each), "", "", "", each.final] for each in known]
    unknown = [each for each in results.standings if each.report and not canvas_id(each)]
    gaps = [(each.label, "no row", "Their Canvas id is unknown. Pass --sheet.") for each in unknown]
    return Sheet(rows, _gaps(results.standings) + gaps)


def _assignment_column(table: Table, column: str | None, lab: str) -> int:
    """Canvas heads an assignment's column "Title (12345)"."""
    titles = {
        k: match[1] for k, each in enumerate(table.header) if (match := re.fullmatch(r"(.*) \(\d+\)", each))
    }
    wanted = squashed(column or lab)
    exact = [k for k, title in titles.items() if wanted in (squashed(title), squashed(table.header[k]))]
    found = exact or [k for k, title in titles.items() if wanted in squashed(title)]
    if len(found) != 1:
        raise CourseError(
            f"Can't tell which column of {table.path} is {column or lab}. Name it with --column. "
            f"Its assignments are: {', '.join(table.header[k] for k in titles) or 'none'}."
        )
    return found[0]


def _require_maximum(table: Table, row: Row, text: str, max_score: float) -> None:
    if re.fullmatch(r"\d+([.,]\d+)?", text) and abs(float(text.replace(",", ".")) - max_score) > 0.005:
        raise table.error(
            row,
            f"the assignment is out of {text}, but the lab is out of {points(max_score)}. "
            "Change the assignment's maximum, and download the sheet again.",
        )


def _fill(
    results: Results, table: Table, target: int, owners: Mapping[int, Standing | None]
) -> tuple[dict[int, Value], list[tuple[str, str, str]]]:
    """The grade for each line. Someone who handed in nothing keeps what the sheet gives them, as "EX"."""
    grades: dict[int, Value] = {}
    gaps, settled, placed = [], [], []
    for row in (row for row in table.rows if row.line in owners):
        owner = owners[row.line]
        if owner and owner.report:
            if owner.id in placed:
                raise table.error(row, f"this is a second row for {owner.label}. Keep one.")
            grades[row.line] = owner.final
            placed.append(owner.id)
        elif grades.setdefault(row.line, row.cells[target]):
            settled.append(owner)
        elif not owner:
            gaps.append(
                (
                    " ".join(row.cells[:2]),
                    "missing",
                    f"Line {row.line} of {table.path.name} has no submission.",
                )
            )
    lost = [each for each in results.standings if each.report and each.id not in placed]
    gaps += [(each.label, "no row", f"{table.path.name} has no row for this submission.") for each in lost]
    return grades, _gaps([each for each in results.standings if each not in settled]) + gaps


def _gaps(standings: Sequence[Standing]) -> list[tuple[str, str, str]]:
    return [(each.label, reason, detail) for each in standings for reason, detail in each.holds.items()]


def _owner(known: Mapping[str, list[Standing]], names: Sequence[str]) -> Standing | None:
    found = next(filter(None, (known.get(id_key(name)) for name in names)), [])
    return found[0] if len(found) == 1 else None


def _own_aliases(standing: Standing) -> Sequence[str]:
    """Without an id that a platform made up, which may equal another student's number."""
    return standing.aliases[1:] if _platform(standing) else standing.aliases


def _platform(standing: Standing) -> str | None:
    return standing.report.receipt.platform if standing.report else None
