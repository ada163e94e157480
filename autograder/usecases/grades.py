"""A lab's grades as they stand, and the pages that are made from them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from autograder.course import Course
from autograder.errors import CourseError
from autograder.files import write_whole
from autograder.pages.class_report import class_report
from autograder.pages.feedback import feedback_folder, write_pages
from autograder.platforms.nbgrader.sync import OpenLab, open_lab
from autograder.results.shelf import graded_labs
from autograder.results.standing import LabGrades


@contextmanager
def graded_lab(course: Course, lab: str) -> Iterator[OpenLab]:
    """Open a lab that has reports. No other command changes it until the end."""
    course.master(lab)
    if lab not in graded_labs(course):
        raise CourseError(f"Nothing of {lab} has been graded. Run `autograder grade {lab} PATH` first.")
    with open_lab(course, lab) as opened:
        yield opened


def lab_grades(course: Course, lab: str) -> LabGrades:
    """Return every student's standing, with what was entered in nbgrader taken in."""
    with graded_lab(course, lab) as opened:
        return opened.sync()


def write_feedback(course: Course, lab: str) -> tuple[Path, LabGrades]:
    """Write a page for each submission. Return their folder, and the grades that they show."""
    with graded_lab(course, lab) as opened:
        grades = opened.sync()
        write_pages(opened.records, grades)
    return feedback_folder(course, lab), grades


def write_class_report(course: Course, lab: str) -> Path:
    """Write the class report, and return its path."""
    path = course.root / "exports" / lab / "class-report.html"
    with graded_lab(course, lab) as opened:
        write_whole(path, class_report(opened.records, opened.sync()))
    return path
