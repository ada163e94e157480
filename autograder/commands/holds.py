"""Commands that list held grades, and clear their holds."""

from typing import Annotated

import typer

from autograder.commands.console import say, table
from autograder.commands.options import LabName
from autograder.errors import CourseError

app = typer.Typer()


@app.command()
def holds(lab: LabName) -> None:
    """List every grade that is not final, with the way to clear its hold."""
    from autograder.course import find_course
    from autograder.results.holds import NEXT_STEPS
    from autograder.usecases.grades import lab_grades

    grades = lab_grades(find_course(), lab)
    for warning in grades.warnings:
        say(warning, style="yellow")
    held = grades.held()
    if not held:
        say("Every grade is final.")
        return
    rows = [
        [standing.label, reason, standing.holds[reason].detail]
        for reason in held
        for standing in held[reason]
    ]
    table(["student", "hold", "details"], rows)
    for reason in held:
        say(f"{reason.capitalize()}: {NEXT_STEPS[reason]}")
    say(f'To clear a hold: autograder clear {lab} STUDENT --reason "WHY"')


@app.command()
def clear(
    lab: LabName,
    reason: Annotated[str, typer.Option(help="Why. It goes into the log.")],
    students: Annotated[
        list[str] | None,
        typer.Argument(metavar="[STUDENT]...", help="A submission's id, or any id in the roster."),
    ] = None,
    hold: Annotated[str | None, typer.Option(help="Which hold, where a student has several.")] = None,
    everyone: Annotated[bool, typer.Option("--all", help="Clear --hold for everyone who has it.")] = False,
    score: Annotated[
        str | None,
        typer.Option(metavar="POINTS", help="For --answer; or the grade of work that has no scores."),
    ] = None,
    answer: Annotated[
        str | None, typer.Option(metavar="NAME", help="The exercise or question to give --score.")
    ] = None,
) -> None:
    """Clear a hold, so that the grade counts as it stands or with a score of yours."""
    from autograder.course import find_course
    from autograder.results.marks import parse_points
    from autograder.results.records import local_user
    from autograder.results.tables import points
    from autograder.usecases import holds

    if everyone == bool(students):
        raise CourseError("Name the students, or pass --all with --hold.")
    request = holds.ClearRequest(
        students or (), reason, local_user(), hold, answer, parse_points(score or "")
    )
    for standing in holds.clear(find_course(), lab, request):
        if standing.is_excused:
            say(f"{standing.label}: done, but they are excused.")
        elif standing.final is None:
            say(f"{standing.label}: done, but the grade is still held as: {', '.join(standing.holds)}.")
        else:
            say(f"{standing.label}: the final grade is {points(standing.final)}.")


@app.command()
def rescale(
    lab: LabName, name: Annotated[str, typer.Argument(help="The question or exercise whose points changed.")]
) -> None:
    """Scale a question's marks and rubric to its new points."""
    from autograder.course import find_course
    from autograder.usecases import holds

    say(f"Marks scaled: {holds.rescale(find_course(), lab, name)}.")


@app.command("move-marks")
def move_marks(
    lab: LabName,
    old: Annotated[str, typer.Argument(help="The id that the question or exercise had.")],
    new: Annotated[str, typer.Argument(help="The id that it has now.")],
) -> None:
    """Move the marks of a renamed question or exercise to its new id."""
    from autograder.course import find_course
    from autograder.usecases import holds

    say(f"Marks moved: {holds.move_marks(find_course(), lab, old, new)}.")


@app.command()
def history(
    lab: LabName, student: Annotated[str, typer.Argument(help="A submission's id, or any id in the roster.")]
) -> None:
    """Show who gave a student which mark and cleared which hold, and when."""
    from autograder.course import find_course
    from autograder.results.history import history_of
    from autograder.usecases.grades import graded_lab
    from autograder.usecases.holds import find_standing

    course = find_course()
    with graded_lab(course, lab) as opened:
        standing = find_standing(opened.sync(), student)
        events = history_of(opened.records.log, standing.id, standing.submission)
    local = course.settings.local
    rows = [
        [f"{local(event.time):%Y-%m-%d %H:%M}", event.author, event.about, event.what] for event in events
    ]
    table(["when", "who", "about", "what"], rows)
