"""Final grades in Moodle's grading worksheet, and feedback under the names that Moodle's import wants."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

from autograder.files import write_whole
from autograder.results.sheets import Gap, Owners, Sheet, require_maximum, row_gaps
from autograder.results.standing import LabGrades, Standing
from autograder.results.store import marks_folder
from autograder.results.tables import Table, Value, points, squashed
from autograder.results.times import Participant, read_worksheet

HOW_TO_UPLOAD = (
    'Tick "Offline grading worksheet" and "Feedback files" in the assignment\'s settings. Upload the grades '
    "before the feedback: Moodle skips a student whose record changed after the worksheet was downloaded."
)


def moodle_sheet(grades: LabGrades, path: Path, column: str | None) -> Sheet:
    """Fill in the worksheet. Moodle leaves a grade alone where the cell is empty."""
    table, participants = read_worksheet(path)
    headings = list(map(squashed, table.header))
    if squashed(column or "Grade") not in headings:
        raise table.lacks(f"{column or 'Grade'}: name the one for the grade with --column")
    target = headings.index(squashed(column or "Grade"))
    for row in table.rows:
        # In every language, the maximum follows the grade.
        maximum = row["maximum"] or "".join(row.cells[target + 1 : target + 2])
        require_maximum(table, row, maximum, grades.max_score)
    owners = _owners(grades, participants)
    gaps, kept = row_gaps(grades, table, target, owners), _without_comments(table, target)
    rows: list[list[Value]] = [[table.header[index] for index in kept]]
    for row in table.rows:
        cells: list[Value] = list(row.cells)
        owner = owners[row.line]
        if owner and (owner.submission or owner.final is not None):
            cells[target] = owner.final
        if owner and (final := owner.final or 0) > grades.max_score:
            detail = (
                f"Moodle would skip {points(final)} of {points(grades.max_score)}. Lower the extra credit."
            )
            gaps.append(Gap(owner.label, "above the maximum", detail))
            cells[target] = None
        rows.append([cells[index] for index in kept])
    excused = ", ".join(owner.label for owner in owners.values() if owner and owner.is_excused)
    warning = f"A worksheet can't excuse anyone. Exclude these grades in Moodle's gradebook: {excused}."
    return Sheet(rows, gaps, [warning] if excused else [])


def feedback_names(grades: LabGrades, worksheet: Path | None) -> dict[str, str]:
    """Return, by a standing's id, the file name under which Moodle hands feedback to that student."""
    from_moodle = [standing for standing in grades.standings if standing.platform == "moodle"]
    numbers = {standing.id: (standing.name, standing.id) for standing in from_moodle}
    if worksheet:
        _, participants = read_worksheet(worksheet)
        owners = _owners(grades, participants)
        for participant in participants:
            if owner := owners[participant.row.line]:
                numbers[owner.id] = participant.row["name"] or owner.name, participant.id
    return {key: _file_name(name, number) for key, (name, number) in numbers.items()}


def note_use(root: Path, lab: str, worksheet: Path) -> list[str]:
    """Remember that this worksheet was used for an export. Return a warning if it had been before."""
    table, _ = read_worksheet(worksheet)
    digest = hashlib.sha256(repr((lab, sorted(row.cells for row in table.rows))).encode()).hexdigest()
    path = marks_folder(root) / "worksheets.txt"
    used = path.read_text().split() if path.exists() else []
    if digest not in used:
        write_whole(path, "\n".join([*used, digest, ""]))
        return []
    return [
        f"{worksheet.name} was used for an export before. If you have uploaded grades or feedback since you "
        "downloaded it, Moodle will skip those students. Download the worksheet again, and export again."
    ]


def _owners(grades: LabGrades, participants: Sequence[Participant]) -> dict[int, Standing | None]:
    """Return, by the number of each line of the worksheet, the standing of its student, or None."""
    numbers = [standing.id if standing.platform == "moodle" else "" for standing in grades.standings]
    known = Owners(grades.standings, numbers)
    return {
        person.row.line: known.find(person.id, [*person.aliases, f"Participant {person.id}"])
        for person in participants
    }


def _without_comments(table: Table, target: int) -> list[int]:
    """Return the columns to upload: all but the comments, which Moodle would replace with our copy."""
    columns = range(len(table.header))
    if "graded" in table.columns or "comments" in table.columns:
        return [index for index in columns if index != table.columns.get("comments")]
    # In every language, the comments follow the last column of times.
    times = [index for index in columns[target:] if all(_is_time(row.cells[index]) for row in table.rows)]
    return list(columns[: times[-1] + 1] if times else columns)


def _is_time(text: str) -> bool:
    return text == "-" or bool(re.search(r"\d{4}.*\d[:.h]\d\d", text))


def _file_name(name: str, number: str) -> str:
    # Moodle splits this at its underscores.
    person = re.sub(r"[\W_]+", " ", name).strip() or "Participant"
    return f"{person}_{number}_assignsubmission_file_feedback.html"
