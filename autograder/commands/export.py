"""The command that hands final grades to a spreadsheet or an LMS."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autograder.commands.console import problem, say, table
from autograder.commands.options import LabName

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
    from autograder.usecases.export import export_lab

    exported = export_lab(find_course(), lab, formats or (), sheet, column, leave_empty)
    for warning in exported.warnings:
        problem(warning)
    if exported.gaps:
        _say_gaps(exported.gaps)
    if exported.gaps and not leave_empty:
        say(f'To clear a hold: autograder clear {lab} STUDENT --reason "WHY"')
        problem("Nothing was exported. Settle these, or pass --leave-empty to leave their cells empty.")
        raise typer.Exit(1)
    for path in exported.files:
        say(f"Wrote {path}")


def _say_gaps(gaps: list["Gap"]) -> None:
    from autograder.results.holds import NEXT_STEPS

    table(["student", "has no final grade", "details"], gaps)
    for reason, step in NEXT_STEPS.items():
        if any(gap.reason == reason for gap in gaps):
            say(f"{reason.capitalize()}: {step}")
