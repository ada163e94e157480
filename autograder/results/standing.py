"""Where each student stands on a lab: the reports joined with the marks, the roster and the late policy."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from typing import Literal, TypeVar

from autograder.course import Course
from autograder.errors import CourseError
from autograder.lab import Lab
from autograder.report import Report, read_reports
from autograder.results.gradebook import Gradebook, Mark, gradebook_id, open_gradebook
from autograder.results.lateness import Lateness, due_date, lateness
from autograder.results.matching import index, match, names_of
from autograder.results.record import fits, report_digest, reports_folder
from autograder.results.times import read_times, read_worksheet, time_in
from autograder.roster import Student, id_key, read_roster
from autograder.settings import LabSettings
from autograder.tables import points

T = TypeVar("T")
Reason = Literal[
    "refused",
    "grader error",
    "out of date",
    "missing",
    "handed in twice",
    "lateness",
    "invalid mark",
    "unmarked",
]
NEXT_STEPS: dict[Reason, str] = {
    "refused": "Ask for the file again, and grade it.",
    "grader error": "Mend the cause, and grade again.",
    "out of date": "Grade again.",
    "missing": "Grade their work when it comes, or enter their grade in the LMS yourself.",
    "handed in twice": "Delete the submission that should not count, and its file in reports/.",
    "lateness": "In course.toml, give the lab `due` and one of `times`, `worksheet` or `assume_on_time`, "
    'or give the student the extension "waived".',
    "invalid mark": "Correct it in formgrader.",
    "unmarked": "Mark them in formgrader.",
}


@dataclass(frozen=True)
class Standing:
    id: str  # the submission's, or the roster's where there is no submission
    student: Student | None
    report: Report | None
    aliases: tuple[str, ...] = ()  # all that the instructor may call this student
    marks: Mapping[str, Mark] = field(default_factory=dict)  # empty unless the report is graded and current
    lateness: Lateness = field(default_factory=Lateness)
    holds: Mapping[Reason, str] = field(default_factory=dict)  # what keeps the grade from being final

    @property
    def name(self) -> str:
        return (self.student and self.student.name) or (self.report and self.report.receipt.name) or ""

    @property
    def label(self) -> str:
        return f"{self.name} ({self.id})" if self.name else self.id

    def subtotal(self, names: Sequence[str]) -> float | None:
        scores = [self.marks[name].score for name in names if self.marks]
        return None if not self.marks or None in scores else round(sum(filter(None, scores)), 2)

    @property
    def earned(self) -> float:
        """So far, and before any penalty."""
        return round(sum(mark.score or 0 for mark in self.marks.values()), 2)

    @property
    def penalty(self) -> float:
        exact = Decimal(str(self.earned)) * Decimal(str(self.lateness.percent)) / 100
        return float(exact.quantize(Decimal("0.01"), ROUND_HALF_UP))

    @property
    def final(self) -> float | None:
        return None if self.holds else round(self.earned - self.penalty, 2)


@dataclass(frozen=True)
class Results:
    lab: Lab
    standings: Sequence[Standing]
    warnings: Sequence[str]  # these hold back no grade

    @property
    def max_score(self) -> float:
        return self.lab.max_score + sum(question.points for question in self.lab.questions)

    def held(self) -> dict[Reason, list[Standing]]:
        groups = {reason: [each for each in self.standings if reason in each.holds] for reason in NEXT_STEPS}
        return {reason: group for reason, group in groups.items() if group}


def settle(course: Course, name: str, worksheet: Path | None = None) -> Results:
    """Also brings the names, times and penalties that nbgrader shows up to date."""
    lab = course.lab(name)
    for unknown in sorted(course.settings.labs.keys() - set(course.lab_names)):
        raise CourseError(
            f"course.toml has [labs.{unknown}], but the labs are {', '.join(course.lab_names)}."
        )
    if not any(reports_folder(course, name).glob("*.json")):
        raise CourseError(f"Nothing of {name} has been graded. Run `autograder grade {name} PATH` first.")
    with open_gradebook(course, name) as book:
        results = _results(course, lab, book, worksheet)
        with book.transaction():
            book.set_due(due_date(course.settings, name))
            for each in (each for each in results.standings if each.marks):
                student, late = gradebook_id(each.id), each.lateness
                book.set_lateness(student, late.submitted_at, late.extension, each.penalty)
                if each.name:
                    book.set_name(student, each.name, each.student.email if each.student else "")
    return results


def _results(course: Course, lab: Lab, book: Gradebook, worksheet: Path | None) -> Results:
    settings, zone = course.settings.labs.get(lab.name, LabSettings()), course.settings.timezone or UTC
    reports = read_reports(reports_folder(course, lab.name))
    roster_path = course.root / (course.settings.roster or "roster.csv")
    roster = read_roster(roster_path) if course.settings.roster or roster_path.exists() else []
    aliases: dict[str, tuple[str, ...]] = {}
    moodle_times: dict[str, datetime | None] = {}
    if worksheet := worksheet or (settings.worksheet and course.root / settings.worksheet):
        table, participants = read_worksheet(worksheet)
        aliases = {each.id: each.aliases for each in participants}
        moodle_times = {each.id: time_in(table, each.row, zone) for each in participants if settings.due}

    people = _people(reports, roster, aliases)
    extensions, strays = _assigned(settings.extensions, people, "an extension in course.toml")
    warnings = [f"The extension for {key!r} matches no student." for key in strays]
    times: dict[str, datetime] = {}
    if settings.times:
        times, unused = _assigned(
            read_times(course.root / settings.times, zone), people, f"a row of {settings.times}"
        )
        warnings += [f"The time for {key!r} in {settings.times} matches no student." for key in unused]
    if unmatched := [each.label for each in people if roster and not each.student]:
        warnings.append(f"Not matched to the roster: {', '.join(unmatched)}.")

    marks, imports = book.marks(), book.imports()
    handed_in = Counter(each.student for each in people if each.student)
    standings = []
    for each in people:
        if not (report := each.report):
            standings.append(replace(each, holds={"missing": "Nothing was handed in."}))
            continue
        receipt, student = report.receipt, gradebook_id(each.id)
        time = times.get(each.id) or (receipt.submitted_at if receipt.time_source != "commit" else None)
        time = time or (moodle_times.get(each.id) if receipt.platform == "moodle" else None)
        late = lateness(course.settings, lab.name, receipt, time, extensions.get(each.id))
        is_imported = imports.get(student, [""])[0] == report_digest(report) and student in marks
        holds = _report_holds(report, lab, is_imported)
        own = {} if holds else marks[student]
        holds |= _mark_holds(own)
        if each.student and handed_in[each.student] > 1:
            twins = [other.id for other in people if other.student == each.student]
            holds["handed in twice"] = f"{' and '.join(twins)} are both {each.student.id} of the roster."
        if own and late.doubt:
            holds["lateness"] = late.doubt
        elif own and late.percent and roster and strays:
            holds["lateness"] = (
                f"It is late, and the extension for {strays[0]!r} may be meant for it. Correct that id."
            )
        standings.append(replace(each, marks=own, lateness=late, holds=holds))
    return Results(lab, standings, warnings)


def _people(
    reports: Sequence[Report], roster: Sequence[Student], participants: Mapping[str, tuple[str, ...]]
) -> list[Standing]:
    matched, people = match(reports, roster, participants), []
    for report in reports:
        student = matched.get(report.student)
        aliases = participants.get(report.student, ()) if report.receipt.platform == "moodle" else ()
        known = (report.student, *aliases, *(names_of(student) if student else ()))
        people.append(Standing(report.student, student, report, known))
    present = set(matched.values())
    return people + [
        Standing(each.id, each, None, tuple(names_of(each))) for each in roster if each not in present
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
        for each in (each for each in named if each.report):
            if assigned.setdefault(each.id, value) != value:
                raise CourseError(f"{key!r}, {what}, is the second for {each.label}. Keep one.")
    return assigned, [key for key in values if id_key(key) not in known]


def _report_holds(report: Report, lab: Lab, is_imported: bool) -> dict[Reason, str]:
    if report.status != "graded":
        return {"refused" if report.status == "refused" else "grader error": " ".join(report.notes)}
    if not fits(report, lab):
        return {"out of date": "The lab has changed since it was graded."}
    return {} if is_imported else {"out of date": "Its report has not reached the gradebook."}


def _mark_holds(marks: Mapping[str, Mark]) -> dict[Reason, str]:
    holds: dict[Reason, str] = {}
    invalid = {name: mark for name, mark in sorted(marks.items()) if mark.is_out_of_range}
    if invalid:
        holds["invalid mark"] = ", ".join(
            f"{name} has {points(mark.manual_score or mark.extra_credit or 0)} of {points(mark.max_score)}"
            for name, mark in invalid.items()
        )
    if unmarked := sorted(name for name, mark in marks.items() if mark.score is None and name not in invalid):
        holds["unmarked"] = ", ".join(unmarked)
    return holds
