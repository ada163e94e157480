"""Prepares what goes back to students' repositories."""

from collections import defaultdict
from collections.abc import Sequence

from autograder.course import Course
from autograder.errors import CourseError
from autograder.files import write_whole
from autograder.pages.feedback import feedback_folder, grades_differ, group_page, write_pages
from autograder.platforms.github.feedback import Page
from autograder.results.matching import match
from autograder.results.roster import Student, id_key
from autograder.usecases.grades import graded_lab


def feedback_to_return(course: Course, lab: str, roster: Sequence[Student]) -> dict[Student, list[Page]]:
    """Bring the feedback pages up to date, and return each student's."""
    folder = feedback_folder(course, lab)
    if not any(folder.glob("*.html")):
        raise CourseError(f"{folder} holds no feedback. Run `autograder feedback {lab}` first.")
    own: dict[Student, list[Page]] = {}
    with graded_lab(course, lab) as opened:
        grades, records = opened.sync(), opened.records
        write_pages(records, grades)
        # A page is named after the submission, whose id may be any of its student's names, or another's.
        receipts = {standing.id: standing.receipt for standing in grades.standings if standing.receipt}
        owners = match(receipts, roster, {})
        by_id = {id_key(student.id): student for student in roster}
        teams = defaultdict(list)
        for standing in grades.standings:
            teams[standing.group].append(standing)
        written = set()
        for standing in grades.standings:
            owner = owners.get(standing.id) if standing.receipt else by_id.get(standing.person or "")
            if not owner or not standing.submission:
                continue
            page = Page(records.shelf.summary(standing.submission).report, folder / standing.page_name)
            if standing.partners and standing.has_feedback:
                members = teams[standing.group]
                shared = course.state / "group-pages" / lab / f"{standing.submission}.html"
                if shared not in written:
                    write_whole(shared, group_page(records, grades, standing.submission, members))
                    written.add(shared)
                page = Page(page.report, page.path, standing.partners, shared, grades_differ(members))
            own.setdefault(owner, []).append(page)
    return own
