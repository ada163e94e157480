"""Commands for the term's bookkeeping."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autograder.commands import export
from autograder.commands.console import problem, say
from autograder.commands.options import FromPlatform, LabName
from autograder.errors import CourseError

if TYPE_CHECKING:
    from autograder.course import Course
    from autograder.intake.submission import Submission
    from autograder.report import Report

app = typer.Typer()


@app.command()
def record(
    lab: LabName,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="The submissions that were graded.")],
    reports: Annotated[Path, typer.Option(metavar="DIR", help="Their reports, from `grade --out`.")],
    platform: FromPlatform = None,
) -> None:
    """Fill the gradebook from reports that were graded elsewhere."""
    from autograder.course import find_course
    from autograder.platforms.downloads import find_submissions
    from autograder.report import read_report

    course = find_course()
    submissions = find_submissions(course.lab(lab), paths, platform, course.settings.timezone).submissions
    files = sorted(reports.glob("*.json"))
    found = {report.student: report.status for report in map(read_report, files)}
    if lacking := [each.id for each in submissions if each.id not in found]:
        raise CourseError(f"{reports} has no report on {', '.join(lacking)}. Grade them first.")
    if surplus := found.keys() - {each.id for each in submissions}:
        raise CourseError(
            f"There is a report but no submission for {', '.join(sorted(surplus))}. Add their PATH."
        )
    if len(files) > len(found):
        raise CourseError(f"{reports} has two reports on one student. Remove the copy.")
    record_grades(course, lab, submissions, map(read_report, files))
    raise typer.Exit(0 if set(found.values()) == {"graded"} else 1)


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
    from autograder.results.record import graded_labs
    from autograder.results.settle import settle

    course = find_course()
    labs = [lab] if lab else graded_labs(course)
    if not labs:
        raise CourseError("Nothing has been graded. Run `autograder grade LAB PATH` first.")
    for name in labs:
        if outdated := settle(course, name).held().get("out of date"):
            problem(f"Before you mark {name}, grade it again: {len(outdated)} submissions are out of date.")
    say("Starting formgrader. Marks are saved as you enter them; Ctrl-C twice stops it.")
    serve(course, labs[0] if len(labs) == 1 else None, port, browser)


@app.command()
def feedback(lab: LabName) -> None:
    """Write a feedback page for each student."""
    from autograder.course import find_course

    say(f"The feedback pages are in {write_feedback(find_course(), lab)}")


@app.command()
def summary(lab: LabName) -> None:
    """Write the class report: who needs you, how the class did, and what to teach again."""
    from autograder.course import find_course

    say(f"The class report is {write_summary(find_course(), lab)}")


app.add_typer(export.app)


def record_grades(
    course: "Course", lab_name: str, submissions: Sequence["Submission"], reports: Iterable["Report"]
) -> None:
    """Take the reports into the course, and say what changed and who needs a person."""
    from autograder.commands.changes import say_changes, say_holds
    from autograder.results.record import record as record_reports
    from autograder.results.settle import settle

    recorded = record_reports(course, course.lab(lab_name), submissions, reports)
    say(f"Recorded {len(submissions)} in the gradebook and in reports/{lab_name}/.")
    if recorded.new < len(submissions):
        say_changes(recorded.changes, {each.id: each.receipt.name for each in submissions})
    say_holds(settle(course, lab_name))


def write_feedback(course: "Course", lab_name: str) -> Path:
    """The folder of the pages."""
    from autograder.pages.feedback import write_pages
    from autograder.results.settle import settled

    folder = course.root / "feedback" / lab_name
    with settled(course, lab_name) as results:
        write_pages(results, folder)
    if early := sum(bool(each.holds) for each in results.standings if each.has_feedback):
        say(f"The grade is not final on {early} of the pages, which say so. Write them again when it is.")
    if outdated := results.held().get("out of date"):
        problem(f"No page for {', '.join(each.label for each in outdated)}: grade them again first.")
    return folder


def write_summary(course: "Course", lab_name: str) -> Path:
    """The class report's file."""
    from autograder.files import write_whole
    from autograder.pages.class_report import class_report
    from autograder.results.settle import settled

    path = course.root / "exports" / lab_name / "class-report.html"
    with settled(course, lab_name) as results:
        write_whole(path, class_report(results))
    return path
