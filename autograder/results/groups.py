"""The table that says who works with whom on a lab."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.course import Course
from autograder.errors import CourseError
from autograder.results.matching import index, names_of
from autograder.results.roster import Student, id_key
from autograder.results.tables import Row, Table, read_table

_HEADINGS = {
    "group": ("group", "group name", "team", "team name"),
    "id": (
        *("id", "student id", "identifier", "id number", "student number", "sid"),
        *("canvas user id", "username", "login", "email", "email address", "github", "github username"),
    ),
    "canvas": ("canvas group id",),
}


@dataclass(frozen=True)
class Group:
    name: str
    members: tuple[Student, ...]  # in the table's order


def lab_groups(course: Course, lab: str, roster: Sequence[Student]) -> list[Group]:
    """Return the groups of the table that course.toml names for this lab. Whoever is in none works alone."""
    path = course.settings.of_lab(lab).groups
    return read_groups(course.root / path, roster) if path else []


def read_groups(path: Path, roster: Sequence[Student]) -> list[Group]:
    """Read a table with a row for each member. Without a roster, its ids are taken as they stand."""
    table = read_table(path, _HEADINGS)
    for column in ("group", "id"):
        if column not in table.columns:
            raise table.lacks(f"`{column}`: it needs `group` and `id`, and a row for each member")
    known = index(roster, names_of) | index(roster, lambda student: [student.id])
    names: dict[str, str] = {}  # each group's first spelling
    members: dict[str, list[Student]] = {}
    first_rows: dict[Student, Row] = {}
    for row in table.rows:
        # Canvas's table lists those who are in no group. In another, the cell may be a merged one.
        if row["id"] and not row["group"] and "canvas" not in table.columns:
            raise table.error(
                row, f"{row['id']} has no group. Name it on every row, and leave out those who work alone."
            )
        if not row["group"]:
            continue
        name = names.setdefault(id_key(row["group"]), row["group"])
        for identity in re.split(r"\s*[,;]\s*", row["id"]):
            if identity and not roster:
                known.setdefault(id_key(identity), [Student(identity)])
            student = _member(table, row, identity, known.get(id_key(identity), []))
            first = first_rows.setdefault(student, row)
            if id_key(first["group"]) != id_key(name):
                raise table.error(
                    row, f"{identity} is in {name}, and in {first['group']} on line {first.line}. Keep one."
                )
            if student not in members.setdefault(name, []):
                members[name].append(student)
    if not members:
        raise CourseError(f"{path} lists no group. Add a row for each member, or drop it from course.toml.")
    return [Group(name, tuple(students)) for name, students in members.items()]


def _member(table: Table, row: Row, identity: str, candidates: Sequence[Student]) -> Student:
    if not identity:
        raise table.error(row, f"a member of {row['group']} has no id. Give it one, or remove the row.")
    if not candidates:
        raise table.error(row, f"{identity} is not on the roster. Correct the id, or add the student there.")
    if len(candidates) > 1:
        ids = " or ".join(student.id for student in candidates)
        raise table.error(row, f"{identity} could be {ids}. Use the roster's id.")
    return candidates[0]
