"""Compares a lab's submissions. It reads the reports, and writes only to exports/."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from autograder.course import Course
from autograder.errors import CourseError
from autograder.files import write_whole
from autograder.master.rubric import marking_guides
from autograder.master.versions import solution_version, solutions
from autograder.pages.similar import reason, similar_page
from autograder.platforms.earlier import read_earlier
from autograder.results.groups import lab_groups
from autograder.results.matching import match
from autograder.results.people import course_roster, lab_worksheet
from autograder.results.shelf import Shelf, reports_folder
from autograder.results.tables import write_table
from autograder.similarity.comparison import Comparison, Pair
from autograder.similarity.entrants import Entrant, from_report

SOLUTIONS = "(solutions)"


@dataclass(frozen=True)
class Similar:
    pairs: list[Pair]
    files: list[Path]
    warnings: list[str]


def write_similar(course: Course, lab: str, earlier: Sequence[Path] = (), top: int = 30) -> Similar:
    """Write the table of all pairs, and a page that shows the `top` pairs side by side."""
    described = course.lab(lab)
    students = _students(course, lab)
    terms = [read_earlier(described, path) for path in dict.fromkeys(earlier)]
    sources = [solutions_entrant(course, lab), *(entrant for term in terms for entrant in term.entrants)]
    comparison = Comparison(described, students, sources)
    pairs = comparison.pairs()

    folder = course.root / "exports" / lab
    rows = [(pair.first.id, pair.second.id, pair.score, reason(pair)) for pair in pairs]
    write_table(folder / "similar.csv", [("first", "second", "score", "reason"), *rows])
    write_whole(folder / "similar.html", similar_page(lab, comparison, pairs, top))
    warnings = [warning for term in terms for warning in term.warnings]
    return Similar(pairs, [folder / "similar.html", folder / "similar.csv"], warnings)


def _students(course: Course, lab: str) -> list[Entrant]:
    """Return each graded submission, with its student's name and its team."""
    shelf = Shelf(reports_folder(course, lab), lab, {})
    entrants, receipts = [], {}
    for submission in shelf.submissions():
        report, _ = shelf.read(submission)
        receipts[submission] = report.receipt
        if report.status == "graded":
            entrants.append(from_report(report))
    if not entrants:
        raise CourseError(f"Nothing of {lab} has been graded. Run `autograder grade {lab} PATH` first.")
    roster = course_roster(course)
    groups = lab_groups(course, lab, roster)
    teams = {member: f"group {group.name}" for group in groups for member in group.members}
    owners = match(receipts, roster or list(teams), lab_worksheet(course, lab).aliases)

    def placed(entrant: Entrant) -> Entrant:
        if student := owners.get(entrant.id):
            team = teams.get(student, f"student {student.id}")
            return replace(entrant, name=student.name or entrant.name, team=team)
        return entrant

    return list(map(placed, entrants))


def solutions_entrant(course: Course, lab: str) -> Entrant:
    """Return the solutions and the model answers, as one more source that could have been copied."""
    master = course.master(lab)
    written = {name: guide.model_answer for name, guide in marking_guides(lab, master).items()}
    if course.is_adopted(lab):
        return Entrant(SOLUTIONS, written, course.assignment(lab).solutions(with_tests=False))
    return Entrant(SOLUTIONS, written, solutions(solution_version(lab, master), with_questions=True))
