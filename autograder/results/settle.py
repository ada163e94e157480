"""Joins the reports with the marks, the roster and the late policy."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from autograder.course import Course
from autograder.errors import CourseError
from autograder.lab import Lab
from autograder.platforms.nbgrader.gradebook import Gradebook, gradebook_id, open_gradebook
from autograder.platforms.nbgrader.marks import Mark
from autograder.report import Report, read_report
from autograder.results.lateness import due_date, lateness
from autograder.results.matching import index, match, names_of
from autograder.results.record import fits, graded_labs, report_digest, reports_folder
from autograder.results.roster import Student, id_key, read_roster
from autograder.results.standing import Reason, Results, Standing
from autograder.results.tables import points
from autograder.results.times import read_times, read_worksheet, time_in
from autograder.settings import LabSettings

T = TypeVar("T")


@contextmanager
def settled(course: Course, name: str, worksheet: Path | None = None) -> Iterator[Results]:
    """No other command changes them until the end. Also updates the penalties that nbgrader shows."""
    lab = course.lab(name)
    for unknown in sorted(course.settings.labs.keys() - set(course.lab_names)):
        raise CourseError(
            f"course.toml has [labs.{unknown}], but the labs are {', '.join(course.lab_names)}."
        )
    if name not in graded_labs(course):
        raise CourseError(f"Nothing of {name} has been graded. Run `autograder grade {name} PATH` first.")
    with open_gradebook(course, name) as book:
        results = _results(course, lab, list(_submissions(course, lab, book)), worksheet)
        with book.transaction():
            book.set_due(due_date(course.settings, name))
            for each in (each for each in results.standings if each.marks):
                student, late = gradebook_id(each.id), each.lateness
                book.set_lateness(student, late.submitted_at, late.extension, each.penalty)
                if each.name:
                    book.set_name(student, each.name, each.student.email if each.student else "")
        yield results


def settle(course: Course, name: str) -> Results:
    """For a caller that writes nothing and reads no report."""
    with settled(course, name) as results:
        return results


def _submissions(course: Course, lab: Lab, book: Gradebook) -> Iterator[Standing]:
    marks, imports = book.marks(), book.imports()
    for path in sorted(reports_folder(course, lab.name).glob("*.json")):
        report = read_report(path)
        if (report.student, report.lab) != (path.stem, lab.name):
            raise CourseError(f"{path} is the report on {report.student} for {report.lab}. Remove it.")
        student = gradebook_id(report.student)
        is_imported = imports.get(student, [""])[0] == report_digest(report) and student in marks
        holds = _report_holds(report, lab, is_imported)
        own = {} if holds else marks[student]
        yield Standing(report.student, None, report.receipt, marks=own, holds=holds | _mark_holds(own))


def _results(course: Course, lab: Lab, submissions: Sequence[Standing], worksheet: Path | None) -> Results:
    settings, zone = course.settings.labs.get(lab.name, LabSettings()), course.settings.timezone or UTC
    roster_path = course.root / (course.settings.roster or "roster.csv")
    roster = read_roster(roster_path) if course.settings.roster or roster_path.exists() else []
    aliases: dict[str, tuple[str, ...]] = {}
    moodle_times: dict[str, datetime | None] = {}
    if worksheet := worksheet or (settings.worksheet and course.root / settings.worksheet):
        table, participants = read_worksheet(worksheet)
        aliases = {each.id: each.aliases for each in participants}
        moodle_times = {each.id: time_in(table, each.row, zone) for each in participants if settings.due}

    people = _people(submissions, roster, aliases)
    extensions, strays = _assigned(settings.extensions, people, "an extension in course.toml")
    warnings = [f"The extension for {key!r} matches no student." for key in strays]
    times: dict[str, datetime] = {}
    if settings.times:
        given = read_times(course.root / settings.times, zone)
        times, unused = _assigned(given, people, f"a row of {settings.times}")
        warnings += [f"The time for {key!r} in {settings.times} matches no student." for key in unused]
    if unmatched := [each.label for each in people if roster and not each.student]:
        warnings.append(
            f"Not matched to the roster: {', '.join(unmatched)}. "
            "Add them, or their Canvas id or email address, to the roster."
        )

    by_student = defaultdict(list)
    for each in people:
        by_student[each.student].append(each.id)
    standings = []
    for each in people:
        holds, late = dict(each.holds), each.lateness
        if each.receipt:
            time = times.get(each.id) or (moodle_times.get(each.id) if each.platform == "moodle" else None)
            late = lateness(course.settings, lab.name, each.receipt, time, extensions.get(each.id))
        if each.student and len(twins := by_student[each.student]) > 1:
            holds["handed in twice"] = f"{' and '.join(twins)} are both {each.student.id} of the roster."
        if each.marks and late.doubt:
            holds["lateness"] = late.doubt
        elif each.marks and late.percent and roster and strays:
            holds["lateness"] = (
                f"It is late, and the extension for {strays[0]!r} may be meant for it. Correct that id."
            )
        standings.append(replace(each, lateness=late, holds=holds))
    return Results(lab, standings, warnings, reports_folder(course, lab.name))


def _people(
    submissions: Sequence[Standing], roster: Sequence[Student], participants: Mapping[str, tuple[str, ...]]
) -> list[Standing]:
    """Those who handed something in, and then the rest of the roster."""
    matched = match({each.id: each.receipt for each in submissions if each.receipt}, roster, participants)
    people = []
    for each in submissions:
        student = matched.get(each.id)
        aliases = participants.get(each.id, ()) if each.platform == "moodle" else ()
        known = (each.id, *aliases, *(names_of(student) if student else ()))
        people.append(replace(each, student=student, aliases=known))
    present = set(matched.values())
    return people + [
        Standing(each.id, each, None, tuple(names_of(each)), holds={"missing": "Nothing was handed in."})
        for each in roster
        if each not in present
    ]


def _assigned(
    values: Mapping[str, T], people: Sequence[Standing], what: str
) -> tuple[dict[str, T], list[str]]:
    """The values under the ids of the submissions that they are for, and the keys that name no one."""
    known = index(people, lambda each: each.aliases)
    assigned: dict[str, T] = {}
    for key, value in values.items():
        named = known.get(id_key(key), [])
        if len({each.student or each.id for each in named}) > 1:
            labels = " or ".join(each.label for each in named)
            raise CourseError(f"{key!r}, {what}, could be {labels}. Use the student's email address.")
        for each in (each for each in named if each.receipt):
            if assigned.setdefault(each.id, value) != value:
                raise CourseError(f"{key!r}, {what}, is the second for {each.label}. Keep one.")
    return assigned, [key for key in values if id_key(key) not in known]


def _report_holds(report: Report, lab: Lab, is_imported: bool) -> dict[Reason, str]:
    if report.status != "graded":
        return {"refused" if report.status == "refused" else "grader error": " ".join(report.notes)}
    if not fits(report, lab):
        return {"out of date": "The lab has changed since it was graded."}
    return {} if is_imported else {"out of date": "The gradebook does not hold the scores of its report."}


def _mark_holds(marks: Mapping[str, Mark]) -> dict[Reason, str]:
    holds: dict[Reason, str] = {}
    invalid = {name: mark for name, mark in sorted(marks.items()) if mark.is_out_of_range}
    if invalid:
        holds["invalid mark"] = ", ".join(
            f"{name} has {points(mark.extra_credit or 0)} of extra credit"
            if (mark.extra_credit or 0) < 0
            else f"{name} has {points(mark.manual_score or 0)} of {points(mark.max_score)}"
            for name, mark in invalid.items()
        )
    if unmarked := sorted(name for name, mark in marks.items() if mark.score is None and name not in invalid):
        holds["unmarked"] = ", ".join(unmarked)
    return holds
