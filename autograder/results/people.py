"""Leads from submissions to students, with their extensions and their times of submission."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeVar

from autograder.course import Course
from autograder.errors import CourseError
from autograder.report import Receipt
from autograder.results.groups import Group, lab_groups
from autograder.results.lateness import lateness, longest
from autograder.results.matching import index, match, names_of
from autograder.results.roster import Student, folded, id_key, read_roster
from autograder.results.standing import Standing
from autograder.results.times import read_times, read_worksheet, time_in
from autograder.settings import LabSettings

T = TypeVar("T")


@dataclass(frozen=True)
class People:
    standings: list[Standing]  # with their lateness, and no scores or holds yet
    # By a standing's id: when Moodle last got work that may count for it.
    worksheet_times: dict[str, datetime]
    warnings: list[str]


@dataclass(frozen=True)
class Worksheet:
    """What Moodle's grading worksheet says of each participant number."""

    aliases: dict[str, tuple[str, ...]]
    times: dict[str, datetime]


def lab_worksheet(course: Course, lab: str, path: Path | None = None) -> Worksheet:
    """Read `path`, or else the worksheet that course.toml names. Empty if there is neither."""
    settings, zone = course.settings.of_lab(lab), course.settings.timezone or UTC
    path = path or (settings.worksheet and course.root / settings.worksheet)
    if not path:
        return Worksheet({}, {})
    table, participants = read_worksheet(path)
    times = {row.id: time for row in participants if settings.due and (time := time_in(table, row.row, zone))}
    return Worksheet({row.id: row.aliases for row in participants}, times)


def course_roster(course: Course) -> list[Student]:
    """Read the course's roster. Return no students if it has none."""
    path = course.roster_path
    return read_roster(path) if course.settings.roster or path.exists() else []


def find_people(course: Course, lab: str, receipts: Mapping[str, Receipt], worksheet: Worksheet) -> People:
    """Return a standing for each submission, and then one for each student of the roster who has none."""
    settings, roster = course.settings.of_lab(lab), course_roster(course)
    groups = lab_groups(course, lab, roster)
    people = _matched(receipts, roster or _named_students(groups, settings), worksheet.aliases, bool(roster))
    people = _with_arrangements(people, groups, settings, lab)
    extensions, strays = _assigned(settings.extensions, people, "an extension in course.toml")
    warnings = [f"The extension for {key!r} matches no student." for key in strays]
    times: dict[str, datetime] = {}
    if settings.times:
        given = read_times(course.root / settings.times, course.settings.timezone or UTC)
        times, unused = _assigned(given, people, f"a row of {settings.times}")
        warnings += [f"The time for {key!r} in {settings.times} matches no student." for key in unused]
    if unmatched := [person.label for person in people if roster and not person.student]:
        warnings.append(
            f"Not matched to the roster: {', '.join(unmatched)}. "
            "Add them, or their Canvas id or email address, to the roster."
        )
    teams = index(people, lambda person: [person.group.name] if person.group else [])

    def team_of(person: Standing) -> list[Standing]:
        return teams[id_key(person.group.name)] if person.group else [person]

    for person in people:
        # The table may give a group's time under a member who did not hand in.
        found = {times[other.id] for other in team_of(person) if not other.receipt and other.id in times}
        if person.receipt and len(found) == 1:
            times.setdefault(person.id, found.pop())
    worksheet_times = {
        submission: time
        for submission, time in worksheet.times.items()
        if submission in receipts and receipts[submission].platform == "moodle" and submission not in times
    }
    times |= worksheet_times
    ungraded = _ungraded_times(people, worksheet)
    for person in people:
        if theirs := [ungraded[other.id] for other in team_of(person) if other.id in ungraded]:
            worksheet_times[person.id] = max(*theirs, worksheet_times.get(person.id, theirs[0]))

    def with_lateness(person: Standing) -> Standing:
        if not person.receipt:
            return person
        granted = [extensions[member.id] for member in team_of(person) if member.id in extensions]
        extension = longest(course.settings, lab, granted)
        late = lateness(course.settings, lab, person.receipt, times.get(person.id), extension)
        if late.percent and strays:
            doubt = f"It is late, and the extension for {strays[0]!r} may be meant for it. Correct that id."
            late = replace(late, doubt=doubt)
        return replace(person, lateness=late)

    return People(list(map(with_lateness, people)), worksheet_times, warnings)


def _ungraded_times(people: Sequence[Standing], worksheet: Worksheet) -> dict[str, datetime]:
    """Return the times that Moodle's worksheet gives for students who have no graded file of their own."""
    absent = index((person for person in people if not person.receipt), lambda person: person.aliases)
    graded = {person.id for person in people if person.platform == "moodle"}
    return {
        person.id: time
        for number, time in worksheet.times.items()
        if number not in graded
        for alias in (*worksheet.aliases[number], f"Participant {number}")
        for person in absent.get(id_key(alias), ())
    }


def _named_students(groups: Sequence[Group], settings: LabSettings) -> list[Student]:
    """Stand in for a roster: the students of whom the lab knows without a submission of theirs."""
    named = [*map(Student, settings.excused), *(member for group in groups for member in group.members)]
    return list({id_key(student.id): student for student in named}.values())


def _matched(
    receipts: Mapping[str, Receipt],
    students: Sequence[Student],
    participants: Mapping[str, tuple[str, ...]],
    has_roster: bool,
) -> list[Standing]:
    owners = match(receipts, students, participants)
    people = []
    for submission, receipt in receipts.items():
        student, is_moodle = owners.get(submission), receipt.platform == "moodle"
        aliases = participants.get(submission, ()) if is_moodle else ()
        known_as = (submission, *aliases, *(names_of(student) if student else ()))
        person = None
        if student:
            person = id_key(student.id)
        elif not (has_roster or is_moodle):  # Moodle numbers its participants anew for each assignment
            person = id_key(submission)
        people.append(Standing(submission, student, receipt, known_as, submission, person))
    present, taken = set(owners.values()), set(map(folded, receipts))
    for student in students:
        if student not in present:
            # A platform's number for one student may be the roster's for another.
            own_id = f"roster-{student.id}" if folded(student.id) in taken else student.id
            people.append(Standing(own_id, student, None, tuple(names_of(student)), None, id_key(student.id)))
    return people


def _with_arrangements(
    people: Sequence[Standing], groups: Sequence[Group], settings: LabSettings, lab: str
) -> list[Standing]:
    """Give each person their group and their adjustment, and excuse those whom course.toml excuses."""
    group_of = {member: group for group in groups for member in group.members}
    adjustments, strays = _assigned(settings.adjustments, people, "an adjustment in course.toml")
    excused, more = _assigned(dict.fromkeys(settings.excused, True), people, "excused in course.toml")
    if strays or more:
        key = f"labs.{lab}.{'adjustments' if strays else 'excused'}"
        raise CourseError(
            f"{key} in course.toml names {(strays or more)[0]!r}, who is no student. Correct it."
        )
    return [
        replace(
            person,
            group=group_of.get(person.student) if person.student else None,
            adjustment=adjustments.get(person.id, 0),
            is_excused=person.id in excused,
        )
        for person in people
    ]


def _assigned(
    values: Mapping[str, T], people: Sequence[Standing], what: str
) -> tuple[dict[str, T], list[str]]:
    """Return the values under the ids of the standings that they are for, and the keys that name no one."""
    known = index(people, lambda person: person.aliases)
    assigned: dict[str, T] = {}
    for key, value in values.items():
        named = known.get(id_key(key), [])
        if len({person.student or id_key(person.id) for person in named}) > 1:
            labels = " or ".join(person.label for person in named)
            raise CourseError(f"{key!r}, {what}, could be {labels}. Use the student's email address.")
        for person in named:
            if assigned.setdefault(person.id, value) != value:
                raise CourseError(f"{key!r}, {what}, is the second for {person.label}. Keep one.")
    return assigned, [key for key in values if id_key(key) not in known]
