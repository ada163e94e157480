"""Final grades in the format that Canvas's gradebook imports."""

import re
from collections.abc import Sequence
from pathlib import Path

from autograder.errors import CourseError
from autograder.results.roster import is_canvas_extra
from autograder.results.sheets import EXCUSED, Gap, Owners, Sheet, gaps_of, require_maximum, row_gaps
from autograder.results.standing import LabGrades, Standing
from autograder.results.tables import FOR_EXCEL, Table, Value, read_table, squashed

_HEADINGS = {
    "name": ("Student", "LastName"),
    "first": ("FirstName",),
    "id": ("ID",),
    "number": ("SIS User ID",),
    "login": ("SIS Login ID",),
    "section": ("Section",),
}


def is_canvas_sheet(path: Path) -> bool:
    """Tell whether a table has the name and id columns of Canvas's gradebook."""
    return {"name", "id"} <= read_table(path, _HEADINGS).columns.keys()


def canvas_id(standing: Standing) -> str:
    """Return a student's id in Canvas, from their download or else the roster, or "" if it is unknown."""
    if standing.platform == "canvas" and standing.id.isdigit():
        return standing.id
    return standing.student.canvas if standing.student else ""


def filled_canvas_sheet(grades: LabGrades, path: Path, column: str | None) -> Sheet:
    """Fill in the lab's column of an exported gradebook, and drop the other assignments.

    Canvas takes an empty cell as "erase", so a student without a final grade gets no row.
    """
    table = read_table(path, _HEADINGS)
    if "section" not in table.columns:
        raise table.lacks("Section, which Canvas's import needs")
    target = _assignment_column(table, column, grades.lab.name)
    # Canvas reads the columns from the name to the section by their position.
    identity = table.columns["section"] + 1
    if not table.columns["name"] == 0 < table.columns["id"] < identity <= target:
        raise CourseError(f"The columns of {path} have been moved. Export Canvas's gradebook again.")
    rows: list[list[Value]] = [[*table.header[:identity], table.header[target]]]
    known, owners = Owners(grades.standings, list(map(canvas_id, grades.standings))), {}
    for row in table.rows:
        if squashed(row["name"]) == "pointspossible":
            require_maximum(table, row, row.cells[target], grades.max_score)
            rows.append([*row.cells[:identity], grades.max_score])
        elif not is_canvas_extra(row["name"] + row["first"], row["id"]):
            owners[row.line] = known.find(row["id"], [row["login"], row["number"]])
    gaps = row_gaps(grades, table, target, owners)
    written, left_excused = [], []
    for row in table.rows:
        owner = owners.get(row.line)
        if owner and row.cells[target].upper() == EXCUSED and not owner.is_excused:
            left_excused.append(owner.label)
        elif owner and _cell(owner) is not None:
            written.append(owner)
            rows.append([*row.cells[:identity], _cell(owner)])
    warnings = _late_policy_warnings(written)
    if left_excused:
        warnings.append(
            f"Excused in Canvas, and left so: {', '.join(left_excused)}. For the course's total, add them to "
            f"labs.{grades.lab.name}.excused. To give a grade instead, delete the EX in {path.name}."
        )
    # Canvas knows separate name columns only by a first heading that is exactly "LastName".
    return Sheet(rows, gaps, warnings, "utf-8" if "first" in table.columns else FOR_EXCEL)


def new_canvas_sheet(grades: LabGrades, title: str) -> Sheet:
    """Return a gradebook with one column, `title`, for the students whose Canvas id is known."""
    known = [standing for standing in grades.standings if canvas_id(standing)]
    if not known:
        raise CourseError(
            "No student's Canvas id is known. Export Canvas's gradebook, and pass it with --sheet."
        )
    rows: list[list[Value]] = [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", title],
        ["Points Possible", "", "", "", "", grades.max_score],
    ]
    written = [standing for standing in known if _cell(standing) is not None]
    rows += [
        [standing.name or standing.id, canvas_id(standing), "", "", "", _cell(standing)]
        for standing in written
    ]
    unknown = [
        standing
        for standing in grades.standings
        if (standing.submission or standing.final is not None)
        and not (canvas_id(standing) or standing.is_excused)
    ]
    gaps = [
        Gap(standing.label, "no row", "Their Canvas id is unknown. Pass --sheet.") for standing in unknown
    ]
    blind = "canvas.csv replaces any EX that these students have in Canvas. To keep those, pass --sheet."
    return Sheet(rows, gaps_of(grades.standings) + gaps, [*_late_policy_warnings(written), blind])


def _cell(standing: Standing) -> Value:
    return EXCUSED if standing.is_excused else standing.final


def _late_policy_warnings(standings: Sequence[Standing]) -> list[str]:
    if not any(standing.lateness.days and not standing.is_excused for standing in standings):
        return []
    return [
        "These grades already allow for lateness, by a penalty or slip days. Canvas applies its own late "
        "policy to an imported score, so turn that off before you import."
    ]


def _assignment_column(table: Table, column: str | None, lab: str) -> int:
    """Return the index of the lab's column. Canvas heads an assignment's column "Title (12345)"."""
    matches = [re.fullmatch(r"(.*) \(\d+\)", heading) for heading in table.header]
    titles = {index: match[1] for index, match in enumerate(matches) if match}
    wanted = squashed(column or lab)
    exact = [
        index for index, title in titles.items() if wanted in (squashed(title), squashed(table.header[index]))
    ]
    # A part of a title, but whole words of it: "Lab 1" is not "Lab 10".
    words = re.compile(r"(?<![^\W_])" + r"[\W_]*".join(map(re.escape, wanted)) + r"(?![^\W_])", re.IGNORECASE)
    found = exact or [index for index, title in titles.items() if words.search(title)]
    if len(found) != 1:
        raise CourseError(
            f"Can't tell which column of {table.path} is {column or lab}. Name it with --column. "
            f"Its assignments are: {', '.join(table.header[index] for index in titles) or 'none'}."
        )
    return found[0]
