"""Which rule scores a lab's code. A graded lab keeps its rule, whatever course.toml says since."""

from collections.abc import Iterable

from autograder.course import Course
from autograder.report import Report
from autograder.results.shelf import Shelf, reports_folder
from autograder.settings import Scoring


def lab_scoring(course: Course, lab: str) -> Scoring:
    """Return the rule of the lab's reports, or the course's while nothing is graded."""
    shelf = Shelf(reports_folder(course, lab), lab, {})
    return scoring_of(course, (shelf.read(submission)[0] for submission in shelf.submissions()))


def scoring_of(course: Course, reports: Iterable[Report]) -> Scoring:
    """Return the rule of the first graded report. Any with another rule is out of date."""
    return next((report.scoring for report in reports if report.status == "graded"), course.settings.scoring)
