"""The command that looks for copied work."""

from pathlib import Path
from typing import Annotated

import typer

from autograder.commands.console import problem, say, table
from autograder.commands.options import LabName

app = typer.Typer()


@app.command()
def similar(
    lab: LabName,
    earlier: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="An earlier term's notebooks or reports. May be repeated."),
    ] = None,
    top: Annotated[int, typer.Option(min=1, help="Pairs to show side by side.")] = 30,
) -> None:
    """Rank the pairs of submissions that may be copies. It changes no grade and no feedback."""
    from autograder.course import find_course
    from autograder.usecases.similar import write_similar

    found = write_similar(find_course(), lab, earlier or (), top)
    for warning in found.warnings:
        problem(warning)
    if found.pairs:
        rows = [[pair.first.id, pair.second.id, f"{pair.score:.0f}"] for pair in found.pairs[: min(top, 10)]]
        table(["first", "second", "score"], rows)
        say("Some pair comes first in an honest class too. Read the page before you conclude anything.")
    else:
        say("No pair shares more than chance explains.")
    for path in found.files:
        say(f"Wrote {path}")
