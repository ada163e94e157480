"""The pages about the whole course: every student's total, and one student's term."""

from flask import Blueprint, abort

from autograder.marking.desk import answer_key
from autograder.marking.web import at_desk, instructors_only, office, page
from autograder.results.grades import work_out_grades
from autograder.results.shelf import graded_labs
from autograder.results.totals import CourseGrades, work_out_totals

blueprint = Blueprint("terms", __name__, url_prefix="/course")


@blueprint.get("/")
@instructors_only
def totals() -> str:
    """List each student's grades and total for the course."""
    return page("totals.html", course=_course_grades(), key=answer_key)


@blueprint.get("/<key>")
@instructors_only
def term(key: str) -> str:
    """Show one student's labs, with what each cost in lateness and gives to the total."""
    course = _course_grades()
    found = next((term for term in course.terms if answer_key("", term.key) == key), None) or abort(404)
    return page("term.html", course=course, term=found, key=answer_key)


def _course_grades() -> CourseGrades:
    course, grades = office().course, {}
    for lab in graded_labs(course):
        office().read_in(lab)
        with at_desk(lab) as desk:
            grades[lab] = work_out_grades(desk.records)
    return work_out_totals(course, grades)
