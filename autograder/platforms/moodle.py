"""Final grades in Moodle's grading worksheet."""

from pathlib import Path

from autograder.results.sheets import Gap, Owners, Sheet, fill, require_maximum
from autograder.results.standing import Results
from autograder.results.tables import Value, points, squashed
from autograder.results.times import read_worksheet


def moodle_sheet(results: Results, path: Path, column: str | None) -> Sheet:
    table, participants = read_worksheet(path)
    headings = list(map(squashed, table.header))
    if squashed(column or "Grade") not in headings:
        raise table.lacks(f"{column or 'Grade'}: name the one for the grade with --column")
    target = headings.index(squashed(column or "Grade"))
    numbers = [each.id if each.platform == "moodle" else "" for each in results.standings]
    known, owners = Owners(results.standings, numbers), {}
    for each in participants:
        # In every language, the maximum follows the grade.
        maximum = each.row["maximum"] or "".join(each.row.cells[target + 1 : target + 2])
        require_maximum(table, each.row, maximum, results.max_score)
        owners[each.row.line] = known.find(each.id, [*each.aliases, f"Participant {each.id}"])
    grades, gaps = fill(results, table, target, owners)
    for line, owner in owners.items():
        if owner and (final := owner.final or 0) > results.max_score:
            detail = (
                f"Moodle would skip {points(final)} of {points(results.max_score)}. Lower the extra credit."
            )
            gaps.append(Gap(owner.label, "above the maximum", detail))
            grades[line] = None
    rows: list[list[Value]] = [
        [*row.cells[:target], grades[row.line], *row.cells[target + 1 :]] for row in table.rows
    ]
    return Sheet([list(table.header), *rows], gaps)
