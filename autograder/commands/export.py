"""The command that hands final grades to a spreadsheet or an LMS."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autograder.commands.console import problem, say, table
from autograder.commands.options import LabName
from autograder.errors import CourseError

if TYPE_CHECKING:
    from autograder.results.sheets import Gap

app = typer.Typer()


class Format(StrEnum):
    CSV = "csv"
    CANVAS = "canvas"
    MOODLE = "moodle"
    FEEDBACK = "feedback"


@app.command()
def export(
    lab: LabName,
    formats: Annotated[
        list[Format] | None, typer.Option("--format", help="May be repeated. By default, all that apply.")
    ] = None,
    sheet: Annotated[
        Path | None,
        typer.Option(help="Canvas's exported gradebook or Moodle's grading worksheet, to fill in."),
    ] = None,
    column: Annotated[str | None, typer.Option(help="The heading under which the grades go.")] = None,
    leave_empty: Annotated[
        bool,
        typer.Option("--leave-empty", help="Go on, with an empty cell for each grade that is not final."),
    ] = False,
) -> None:
    """Write the final grades for a spreadsheet, Canvas or Moodle, and the feedback as a zip."""
    from autograder.course import find_course
    from autograder.pages import feedback
    from autograder.platforms import canvas, moodle
    from autograder.results import sheets
    from autograder.results.settle import settled
    from autograder.results.tables import write_table
    from autograder.settings import LabSettings

    course = find_course()
    folder, settings = course.root / "exports" / lab, course.settings.labs.get(lab, LabSettings())
    gradebook = sheet if sheet and canvas.is_canvas_sheet(sheet) else None
    worksheet = sheet if sheet and not gradebook else settings.worksheet and course.root / settings.worksheet
    if Format.MOODLE in (formats or ()) and not worksheet:
        raise CourseError(
            "Download the assignment's grading worksheet from Moodle, and pass it with --sheet."
        )
    with settled(course, lab, worksheet) as results:
        if not formats:
            is_canvas = gradebook or (not worksheet and any(map(canvas.canvas_id, results.standings)))
            formats = [Format.CSV, Format.FEEDBACK, *([Format.CANVAS] if is_canvas else [Format.MOODLE])]
        files = {}
        if Format.CANVAS in formats and gradebook:
            files["canvas.csv"] = canvas.filled_canvas_sheet(results, gradebook, column)
        elif Format.CANVAS in formats:
            files["canvas.csv"] = canvas.new_canvas_sheet(results, column or lab)
        if Format.MOODLE in formats and worksheet:
            files["moodle.csv"] = moodle.moodle_sheet(results, worksheet, column)
        plain = sheets.plain_sheet(results)
        # The LMS's sheet may already settle someone who is missing here.
        gaps = list(dict.fromkeys(gap for each in list(files.values()) or [plain] for gap in each.gaps))
        if Format.CSV in formats:
            files["grades.csv"] = plain

        for warning in results.warnings:
            problem(warning)
        if worksheet and settings.due and not settings.worksheet:
            problem(f"Only this export uses the times in {worksheet}. Name it as `worksheet` in course.toml.")
        if gaps:
            _say_gaps(gaps)
        if gaps and not leave_empty:
            problem("Nothing was exported. Settle these, or pass --leave-empty to leave their cells empty.")
            raise typer.Exit(1)
        for name, each in files.items():
            write_table(folder / name, each.rows)
            say(f"Wrote {folder / name}")
        if Format.FEEDBACK in formats:
            feedback.write_zip(results, folder / "feedback.zip")
            say(f"Wrote {folder / 'feedback.zip'}")


def _say_gaps(gaps: list["Gap"]) -> None:
    from autograder.results.standing import NEXT_STEPS

    table(["student", "has no final grade", "details"], gaps)
    for reason, step in NEXT_STEPS.items():
        if any(gap.reason == reason for gap in gaps):
            say(f"{reason.capitalize()}: {step}")
