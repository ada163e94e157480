"""Commands for the term's bookkeeping."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autograder.commands.console import problem, say, table
from autograder.commands.options import LabName
from autograder.errors import CourseError

if TYPE_CHECKING:
    from autograder.course import Course
    from autograder.intake.find import Submission
    from autograder.report import Report
    from autograder.results.record import Change
    from autograder.results.standing import Results

app = typer.Typer()


class Format(StrEnum):
    CSV = "csv"
    CANVAS = "canvas"
    MOODLE = "moodle"
    FEEDBACK = "feedback"


@app.command()
def record(
    lab: LabName,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="The submissions that were graded.")],
    reports: Annotated[Path, typer.Option(metavar="DIR", help="Their reports, from `grade --out`.")],
) -> None:
    """Fill the gradebook from reports that were graded elsewhere."""
    from autograder.course import find_course
    from autograder.intake.find import find_submissions
    from autograder.report import read_reports

    course = find_course()
    submissions = find_submissions(course.lab(lab), paths).submissions
    found = {report.student: report for report in read_reports(reports)}
    if lacking := [each.student for each in submissions if each.student not in found]:
        raise CourseError(f"{reports} has no report on {', '.join(lacking)}. Grade them first.")
    if surplus := found.keys() - {each.student for each in submissions}:
        raise CourseError(
            f"There is a report but no submission for {', '.join(sorted(surplus))}. Add their PATH."
        )
    record_grades(course, lab, submissions, list(found.values()))
    raise typer.Exit(0 if all(report.status == "graded" for report in found.values()) else 1)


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
    from autograder.results.formgrader import serve
    from autograder.results.record import reports_folder
    from autograder.results.standing import settle

    course = find_course()
    labs = [lab] if lab else [name for name in course.lab_names if reports_folder(course, name).exists()]
    if not labs:
        raise CourseError("Nothing has been graded. Run `autograder grade LAB PATH` first.")
    for name in labs:
        settle(course, name)
    say("Starting formgrader. Marks are saved as you enter them; Ctrl-C twice stops it.")
    serve(course, lab, port, browser)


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
    from autograder.results import export as exports
    from autograder.results.standing import settle
    from autograder.settings import LabSettings
    from autograder.tables import write_table

    course = find_course()
    gradebook = sheet if sheet and exports.is_canvas_sheet(sheet) else None
    named = course.settings.labs.get(lab, LabSettings()).worksheet
    worksheet = sheet if sheet and not gradebook else named and course.root / named
    results = settle(course, lab, worksheet)
    if not formats:
        formats = [Format.CSV, Format.FEEDBACK, *([Format.MOODLE] if worksheet else [])]
        formats += [Format.CANVAS] if gradebook or any(map(exports.canvas_id, results.standings)) else []
    sheets = {}
    if Format.CANVAS in formats:
        sheets["canvas.csv"] = exports.canvas_sheet(results, sheet, column)
    if Format.MOODLE in formats:
        if not worksheet:
            raise CourseError(
                "Download the assignment's grading worksheet from Moodle, and pass it with --sheet."
            )
        sheets["moodle.csv"] = exports.moodle_sheet(results, worksheet, column)
    plain = exports.plain_sheet(results)
    # The LMS's sheet may already settle someone who is missing here.
    gaps = list(dict.fromkeys(gap for each in list(sheets.values()) or [plain] for gap in each.gaps))
    if Format.CSV in formats:
        sheets["grades.csv"] = plain

    for warning in results.warnings:
        problem(warning)
    if gaps:
        table(["student", "has no final grade", "details"], gaps)
        _say_next_steps(reason for _, reason, _ in gaps)
        if not leave_empty:
            problem("Nothing was exported. Settle these, or pass --leave-empty to leave their cells empty.")
            raise typer.Exit(1)
    folder = _exports(course, lab)
    for name, each in sheets.items():
        write_table(folder / name, each.rows)
        say(f"Wrote {folder / name}")
    if Format.FEEDBACK in formats:
        exports.write_feedback_zip(results, folder / "feedback.zip")
        say(f"Wrote {folder / 'feedback.zip'}")


def record_grades(
    course: "Course", lab_name: str, submissions: Sequence["Submission"], reports: Sequence["Report"]
) -> None:
    """Take the reports into the course, and say what changed and who needs a person."""
    from autograder.results.record import record as record_reports
    from autograder.results.standing import settle

    changes = record_reports(course, course.lab(lab_name), submissions, reports)
    say(f"Recorded {len(reports)} in the gradebook and in reports/{lab_name}/.")
    if changes:
        table(["regraded", "code before", "now", "change", "details"], map(_change_row, changes))
    else:
        say("No earlier score changed.")
    _say_holds(settle(course, lab_name))


def write_feedback(course: "Course", lab_name: str) -> Path:
    """The folder of the pages."""
    from autograder.results.feedback import has_page, write_pages
    from autograder.results.standing import settle

    results = settle(course, lab_name)
    folder = write_pages(course, results)
    if early := sum(bool(each.holds) for each in results.standings if has_page(each)):
        say(f"{early} of the pages say that the grade is not final. Write them again when it is.")
    if outdated := results.held().get("out of date"):
        problem(f"No page for {', '.join(each.label for each in outdated)}: grade them again first.")
    return folder


def write_summary(course: "Course", lab_name: str) -> Path:
    """The class report's file."""
    from autograder.files import write_whole
    from autograder.results.standing import settle
    from autograder.results.summary import class_report

    path = _exports(course, lab_name) / "class-report.html"
    write_whole(path, class_report(settle(course, lab_name)))
    return path


def _exports(course: "Course", lab: str) -> Path:
    return course.root / "exports" / lab


def _change_row(change: "Change") -> list[str]:
    from autograder.tables import points

    def total(scores: dict[str, float | None]) -> float | None:
        known = [score for score in scores.values() if score is not None]
        return sum(known) if known else None

    def shown(score: float | None) -> str:
        return "no score" if score is None else points(score)

    before, after = total(change.before), total(change.after)
    difference, details = "", []
    if before is not None and after is not None:
        difference = f"{round(after - before, 2) + 0.0:+g}"
        for name, score in change.after.items():
            if score != change.before[name]:
                stands = " (your mark stands)" if name in change.overridden else ""
                details.append(f"{name} {shown(change.before[name])} → {shown(score)}{stands}")
    details += [f"{name} was rewritten, so its mark no longer counts" for name in change.reopened]
    return [change.student, shown(before), shown(after), difference, "; ".join(details)]


def _say_holds(results: "Results") -> None:
    from autograder.results.standing import NEXT_STEPS

    for warning in results.warnings:
        say(warning, style="yellow")
    for reason, group in results.held().items():
        who = ", ".join(each.label for each in group)
        if reason == "unmarked":
            who = f"answers of {len(group)} of {len(results.standings)} students"
        say(f"{reason.capitalize()}: {who}. {NEXT_STEPS[reason]}", style="yellow")


def _say_next_steps(reasons: Iterable[str]) -> None:
    from autograder.results.standing import NEXT_STEPS

    present = set(reasons)
    for reason, step in NEXT_STEPS.items():
        if reason in present:
            say(f"{reason.capitalize()}: {step}")
