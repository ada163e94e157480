"""Commands for the term's bookkeeping."""

from pathlib import Path
from typing import Annotated

import typer

from autograder.commands import export, holds
from autograder.commands.console import problem, say
from autograder.commands.options import ChangeRule, FromPlatform, LabName
from autograder.errors import CourseError

app = typer.Typer()


@app.command()
def record(
    lab: LabName,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="The submissions that were graded.")],
    reports: Annotated[Path, typer.Option(metavar="DIR", help="Their reports, from `grade --out`.")],
    platform: FromPlatform = None,
    change_rule: ChangeRule = False,
) -> None:
    """Fill the gradebook from reports that were graded elsewhere."""
    from autograder.commands.changes import record_and_say
    from autograder.course import find_course
    from autograder.platforms.downloads import find_submissions
    from autograder.usecases.record import reports_on

    course = find_course()
    submissions = find_submissions(course.lab(lab), paths, platform, course.settings.timezone).submissions
    statuses = reports_on(submissions, reports)
    record_and_say(course, lab, submissions, list(statuses), change_rule)
    raise typer.Exit(0 if set(statuses.values()) == {"graded"} else 1)


@app.command()
def formgrader(
    lab: Annotated[
        str | None, typer.Argument(metavar="[LAB]", help="Open at this lab's submissions.")
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="Or the next free one.")] = 8888,
    browser: Annotated[bool, typer.Option(help="Open a browser.")] = True,
) -> None:
    """Mark the written answers in nbgrader's formgrader."""
    from autograder.course import find_course
    from autograder.platforms.nbgrader.formgrader import serve
    from autograder.results.shelf import graded_labs
    from autograder.usecases.grades import lab_grades

    course = find_course()
    labs = [lab] if lab else graded_labs(course)
    if not labs:
        raise CourseError("Nothing has been graded. Run `autograder grade LAB PATH` first.")
    for name in labs:
        if outdated := lab_grades(course, name).held().get("out of date"):
            problem(f"Before you mark {name}, grade it again: {len(outdated)} submissions are out of date.")
    problem(
        "Formgrader is for one person, in one tab: two overwrite each other. `autograder mark` serves a team."
    )
    say("Starting formgrader. Marks are saved as you enter them; Ctrl-C twice stops it.")
    serve(course, labs[0] if len(labs) == 1 else None, port, browser)


@app.command()
def feedback(lab: LabName) -> None:
    """Write a feedback page for each student."""
    from autograder.course import find_course
    from autograder.usecases.grades import write_feedback

    folder, grades = write_feedback(find_course(), lab)
    if early := sum(bool(standing.holds) for standing in grades.standings if standing.has_feedback):
        say(f"The grade is not final on {early} of the pages, which say so. Write them again when it is.")
    if outdated := grades.held().get("out of date"):
        problem(f"No page for {', '.join(standing.label for standing in outdated)}: grade them again first.")
    say(f"The feedback pages are in {folder}")


@app.command()
def summary(lab: LabName) -> None:
    """Write the class report: who needs you, how the class did, and what to teach again."""
    from autograder.course import find_course
    from autograder.usecases.grades import write_class_report

    say(f"The class report is {write_class_report(find_course(), lab)}")


app.add_typer(export.app)
app.add_typer(holds.app)
