"""Prepares what goes back to students' repositories."""

from collections.abc import Sequence
from pathlib import Path

from autograder.course import Course
from autograder.errors import CourseError
from autograder.pages.feedback import feedback_folder, write_pages
from autograder.report import Report
from autograder.results.matching import match
from autograder.results.roster import Student
from autograder.usecases.grades import graded_lab


def feedback_to_return(
    course: Course, lab: str, roster: Sequence[Student]
) -> tuple[Path, dict[Student, list[Report]]]:
    """Updates the feedback pages. Returns their folder, and each student's reports without the answers."""
    folder = feedback_folder(course, lab)
    if not any(folder.glob("*.html")):
        raise CourseError(f"{folder} holds no feedback. Run `autograder feedback {lab}` first.")
    with graded_lab(course, lab) as opened:
        grades = opened.sync()
        write_pages(opened.records, grades)
        reports = [opened.records.shelf.summary(each.id).report for each in grades.standings if each.receipt]
    # A page is named after the submission, whose id may be any of its student's names, or another's.
    owners = match({report.student: report.receipt for report in reports}, roster, {})
    own: dict[Student, list[Report]] = {}
    for report in reports:
        if report.student in owners:
            own.setdefault(owners[report.student], []).append(report)
    return folder, own
