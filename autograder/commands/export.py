"""The command that hands final grades to a spreadsheet or an LMS."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autograder.commands.console import problem, say, table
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
    lab: Annotated[
        str | None, typer.Argument(metavar="[LAB]", help="Without one, the totals of the whole course.")
    ] = None,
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
        typer.Option("--leave-empty", help="Go on without the grades that are not final."),
    ] = False,
) -> None:
    """Write the final grades for a spreadsheet, Canvas or Moodle, and the feedback as a zip."""
    from autograder.course import find_course
    from autograder.usecases.export import export_course, export_lab

    if lab:
        exported = export_lab(find_course(), lab, formats or (), sheet, column, leave_empty)
    elif sheet or column or set(formats or ()) - {Format.CSV}:
        raise CourseError("Name the lab. The course's totals are written only as exports/course.csv.")
    else:
        exported = export_course(find_course(), leave_empty)
    for warning in exported.warnings:
        problem(warning)
    if exported.gaps:
        _say_gaps(exported.gaps, lab or "LAB")
    if exported.gaps and not leave_empty:
        problem("Nothing was exported. Settle these, or pass --leave-empty to leave them out.")
        raise typer.Exit(1)
    for path in exported.files:
        say(f"Wrote {path}")
    if exported.next_step:
        say(exported.next_step)


def _say_gaps(gaps: list["Gap"], lab: str) -> None:
    from autograder.results.holds import NEXT_STEPS

    table(["student", "has no final grade", "details"], gaps)
    # In the course's totals, a reason has its lab in front. Some reasons, such as "no row", are not holds.
    reasons = {gap.reason.rpartition(": ")[2] for gap in gaps}
    holds = [hold for hold in NEXT_STEPS if hold in reasons]
    for hold in holds:
        say(f"{hold.capitalize()}: {NEXT_STEPS[hold]}")
    if holds:
        say(f'To clear a hold: autograder clear {lab} STUDENT --reason "WHY"')
