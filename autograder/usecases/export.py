"""Writes a lab's final grades for a spreadsheet or an LMS, its feedback as a zip, and the course's totals."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from autograder.course import Course
from autograder.errors import CourseError
from autograder.pages.feedback import write_zip
from autograder.platforms import canvas, moodle
from autograder.results.sheets import Gap, course_sheet, plain_sheet
from autograder.results.shelf import graded_labs
from autograder.results.tables import write_table
from autograder.results.totals import work_out_totals
from autograder.usecases.grades import graded_lab, lab_grades


@dataclass(frozen=True)
class Exported:
    files: list[Path]  # empty where the gaps stopped the export
    gaps: list[Gap]
    warnings: list[str]
    next_step: str = ""


def export_course(course: Course, leave_empty: bool = False) -> Exported:
    """Write exports/course.csv, or nothing if a total is not final, unless `leave_empty`."""
    grades = {lab: lab_grades(course, lab) for lab in graded_labs(course)}
    if not grades:
        raise CourseError("Nothing has been graded. Run `autograder grade LAB PATH` first.")
    sheet = course_sheet(work_out_totals(course, grades))
    warnings = [f"{lab}: {warning}" for lab in grades for warning in grades[lab].warnings]
    if sheet.gaps and not leave_empty:
        return Exported([], sheet.gaps, warnings)
    path = course.root / "exports/course.csv"
    write_table(path, sheet.rows)
    return Exported([path], sheet.gaps, warnings)


def export_lab(
    course: Course,
    lab: str,
    formats: Collection[str] = (),
    sheet: Path | None = None,
    column: str | None = None,
    leave_empty: bool = False,
) -> Exported:
    """Write nothing if a grade is not final, unless `leave_empty`. Without `formats`, all that apply."""
    folder, settings = course.root / "exports" / lab, course.settings.of_lab(lab)
    gradebook = sheet if sheet and canvas.is_canvas_sheet(sheet) else None
    worksheet = sheet if sheet and not gradebook else settings.worksheet and course.root / settings.worksheet
    if "moodle" in formats and not worksheet:
        raise CourseError(
            "Download the assignment's grading worksheet from Moodle, and pass it with --sheet."
        )
    with graded_lab(course, lab) as opened:
        grades = opened.sync(worksheet)
        if not formats:
            is_canvas = gradebook or (not worksheet and any(map(canvas.canvas_id, grades.standings)))
            formats = ["csv", "feedback", "canvas" if is_canvas else "moodle"]
        sheets = {}
        if "canvas" in formats and gradebook:
            sheets["canvas.csv"] = canvas.filled_canvas_sheet(grades, gradebook, column)
        elif "canvas" in formats:
            sheets["canvas.csv"] = canvas.new_canvas_sheet(grades, column or lab)
        if "moodle" in formats and worksheet:
            sheets["moodle.csv"] = moodle.moodle_sheet(grades, worksheet, column)
        plain = plain_sheet(grades)
        # The LMS's sheet may already have a grade for someone who is missing here.
        gaps = list(dict.fromkeys(gap for table in list(sheets.values()) or [plain] for gap in table.gaps))
        if "csv" in formats:
            sheets["grades.csv"] = plain

        warnings = list(grades.warnings)
        if worksheet and settings.due and not settings.worksheet:
            warnings.append(
                f"Only this export uses the times in {worksheet}. Name it as `worksheet` in course.toml."
            )
        if gaps and not leave_empty:
            return Exported([], gaps, warnings)
        files = [folder / name for name in sheets]
        for name, table in sheets.items():
            write_table(folder / name, table.rows, table.encoding)
            warnings += table.warnings
        if "feedback" in formats:
            files.append(folder / "feedback.zip")
            names = moodle.feedback_names(grades, worksheet)
            write_zip(opened.records, grades, files[-1], names)
        if worksheet and {"moodle", "feedback"} & set(formats):
            used_before = moodle.note_use(course.root, lab, worksheet)
            if "moodle" in formats:
                warnings += used_before
    return Exported(files, gaps, warnings, moodle.HOW_TO_UPLOAD if "moodle.csv" in sheets else "")
