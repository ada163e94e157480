"""Final grades in the format that Canvas's gradebook imports."""

import re
from pathlib import Path

from autograder.errors import CourseError
from autograder.results.roster import is_canvas_extra
from autograder.results.sheets import Gap, Owners, Sheet, fill, gaps_of, require_maximum
from autograder.results.standing import LabGrades, Standing
from autograder.results.tables import Table, Value, read_table, squashed

_HEADINGS = {
    "name": ("Student", "LastName"),
    "id": ("ID",),
    "number": ("SIS User ID",),
    "login": ("SIS Login ID",),
    "section": ("Section",),
}


def is_canvas_sheet(path: Path) -> bool:
    return {"name", "id"} <= read_table(path, _HEADINGS).columns.keys()


def canvas_id(standing: Standing) -> str:
    if standing.platform == "canvas" and standing.id.isdigit():
        return standing.id
    return standing.student.canvas if standing.student else ""


def filled_canvas_sheet(grades: LabGrades, path: Path, column: str | None) -> Sheet:
    """Fills in the lab's column of an exported gradebook, and drops the other assignments."""
    table = read_table(path, _HEADINGS)
    if "section" not in table.columns:
        raise table.lacks("Section, which Canvas's import needs")
    target = _assignment_column(table, column, grades.lab.name)
    # Canvas reads these by position.
    identity = table.columns["section"] + 1
    if not table.columns["name"] == 0 < table.columns["id"] < identity <= target:
        raise CourseError(f"The columns of {path} have been moved. Export Canvas's gradebook again.")
    rows: list[list[Value]] = [[*table.header[:identity], table.header[target]]]
    known, owners = Owners(grades.standings, list(map(canvas_id, grades.standings))), {}
    for row in table.rows:
        if squashed(row["name"]) == "pointspossible":
            require_maximum(table, row, row.cells[target], grades.max_score)
            rows.append([*row.cells[:identity], grades.max_score])
        elif not is_canvas_extra(row["name"], row["id"]):
            owners[row.line] = known.find(row["id"], [row["login"], row["number"]])
    cells, gaps = fill(grades, table, target, owners)
    rows += [[*row.cells[:identity], cells[row.line]] for row in table.rows if row.line in cells]
    return Sheet(rows, gaps)


def new_canvas_sheet(grades: LabGrades, title: str) -> Sheet:
    known = [each for each in grades.standings if canvas_id(each)]
    if not known:
        raise CourseError(
            "No student's Canvas id is known. Export Canvas's gradebook, and pass it with --sheet."
        )
    rows: list[list[Value]] = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", title],
        ["Points Possible", "", "", "", "", grades.max_score],
    ]
    rows += [[each.name or each.id, canvas_id(each), "", "", "", each.final] for each in known]
    unknown = [each for each in grades.standings if each.receipt and not canvas_id(each)]
    gaps = [Gap(each.label, "no row", "Their Canvas id is unknown. Pass --sheet.") for each in unknown]
    return Sheet(rows, gaps_of(grades.standings) + gaps)


def _assignment_column(table: Table, column: str | None, lab: str) -> int:
    """Canvas heads an assignment's column "Title (12345)"."""
    titles = {
        k: match[1] for k, each in enumerate(table.header) if (match := re.fullmatch(r"(.*) \(\d+\)", each))
    }
    wanted = squashed(column or lab)
    exact = [k for k, title in titles.items() if wanted in (squashed(title), squashed(table.header[k]))]
    # A part of a title, but whole words of it: "Lab 1" is not "Lab 10".
    words = re.compile(r"(?<![^\W_])" + r"[\W_]*".join(map(re.escape, wanted)) + r"(?![^\W_])", re.IGNORECASE)
    found = exact or [k for k, title in titles.items() if words.search(title)]
    if len(found) != 1:
        raise CourseError(
            f"Can't tell which column of {table.path} is {column or lab}. Name it with --column. "
            f"Its assignments are: {', '.join(table.header[k] for k in titles) or 'none'}."
        )
    return found[0]
