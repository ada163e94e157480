"""Final grades in Moodle's grading worksheet."""

from pathlib import Path

from autograder.results.sheets import Gap, Owners, Sheet, fill, require_maximum
from autograder.results.standing import LabGrades
from autograder.results.tables import Value, points, squashed
from autograder.results.times import read_worksheet


def moodle_sheet(grades: LabGrades, path: Path, column: str | None) -> Sheet:
    table, participants = read_worksheet(path)
    headings = list(map(squashed, table.header))
    if squashed(column or "Grade") not in headings:
        raise table.lacks(f"{column or 'Grade'}: name the one for the grade with --column")
    target = headings.index(squashed(column or "Grade"))
    numbers = [each.id if each.platform == "moodle" else "" for each in grades.standings]
    known, owners = Owners(grades.standings, numbers), {}
    for each in participants:
        # In every language, the maximum follows the grade.
        maximum = each.row["maximum"] or "".join(each.row.cells[target + 1 : target + 2])
        require_maximum(table, each.row, maximum, grades.max_score)
        owners[each.row.line] = known.find(each.id, [*each.aliases, f"Participant {each.id}"])
    cells, gaps = fill(grades, table, target, owners)
    for line, owner in owners.items():
        if owner and (final := owner.final or 0) > grades.max_score:
            detail = (
                f"Moodle would skip {points(final)} of {points(grades.max_score)}. Lower the extra credit."
            )
            gaps.append(Gap(owner.label, "above the maximum", detail))
            cells[line] = None
    rows: list[list[Value]] = [
        [*row.cells[:target], cells[row.line], *row.cells[target + 1 :]] for row in table.rows
    ]
    return Sheet([list(table.header), *rows], gaps)
