"""Commands that start a course or a lab."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from autograder.commands.console import say
from autograder.commands.options import LabName

app = typer.Typer()


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR", help="The course's folder.")]) -> None:
    """Start a course from the two labs."""
    from autograder.authoring.scaffold import start_course

    start_course(folder)
    say(f"{folder} holds a course, with its solutions and hidden suites. Keep it private.")
    say(
        f"Choose a seed of your own in course.toml, then: cd {shlex.quote(str(folder))} && autograder release"
    )


@app.command()
def new(
    lab: LabName,
    data: Annotated[
        bool, typer.Option("--data", help="A lab with a table, variables, a model and a figure.")
    ] = False,
) -> None:
    """Start a lab with one working exercise, its suite and its known answers."""
    from autograder.authoring.scaffold import start_lab
    from autograder.course import find_course

    course = find_course()
    for path in start_lab(course, lab, data):
        say(f"Wrote {path.relative_to(course.root)}")
    say(f"Edit them, then run `autograder audit {lab}` and `autograder release {lab}`.")
