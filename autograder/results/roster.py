"""The roster: who is in the class, and the names that each student goes by."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from autograder.errors import CourseError
from autograder.results.tables import Row, Table, read_table, squashed

_HEADINGS = {
    "id": ("id", "student id", "identifier", "id number", "student number", "sid"),
    "name": ("name", "full name", "student name", "student"),
    "first": ("first name", "given name"),
    "last": ("last name", "surname", "family name"),
    "email": ("email", "email address"),
    "github": ("github", "github username", "github login", "github handle"),
    "canvas": ("canvas id", "canvas user id", "lms user id"),
    "login": ("username", "login", "sis login id", "netid"),
    "number": ("sis user id", "id number"),
    "github_id": ("github id",),
    "section": ("section",),
    "role": ("role",),
}
_STAFF = {"teacher", "instructor", "ta", "hta", "teachingassistant", "observer", "designer", "staff"}


@dataclass(frozen=True)
class Student:
    id: str
    name: str = ""
    email: str = ""
    github: str = ""  # the user name; empty where the roster gives none
    canvas: str = ""  # Canvas's user id
    aliases: tuple[str, ...] = ()  # a login name, a university number


def id_key(text: str) -> str:
    """Return one key for all spellings of an id. Spreadsheets drop leading zeros, or add decimals."""
    number = re.fullmatch(r"0*(\d+)(\.0+)?", text.strip())
    return number[1] if number else folded(text.strip())


def folded(text: str) -> str:
    """Return one key for names that differ only in case, or in how their accents are stored."""
    return unicodedata.normalize("NFC", text).casefold()


def is_canvas_extra(name: str, identity: str) -> bool:
    """Say whether a row of Canvas's gradebook is no student's."""
    return not (name or identity) or squashed(name) in ("pointspossible", "studenttest", "teststudent")


def read_roster(path: Path) -> list[Student]:
    """Read a plain list of students, or an export of Canvas, Moodle, GitHub Classroom or Classroom 50."""
    table = read_table(path, _HEADINGS)
    if not {"id", "login", "github", "email", "canvas"} & table.columns.keys():
        raise table.lacks("that identifies a student (id, username, email or github_username)")
    students, lines = [], dict[tuple[str, str], int]()
    for row in table.rows:
        if student := _student(table, row):
            students.append(student)
            for field in ("id", "github", "canvas"):
                value = getattr(student, field)
                if value and (first := lines.setdefault((field, id_key(value)), row.line)) != row.line:
                    raise table.error(row, f"{value!r} is on line {first} too. Give each student one row.")
    if not students:
        raise CourseError(f"{path} lists no student. Add a row for each, or remove the file.")
    return students


def _student(table: Table, row: Row) -> Student | None:
    headings = set(map(squashed, table.header))
    is_canvas = (
        bool({"sisuserid", "sisloginid"} & headings)
        or {"student", "id", "section"} <= headings
        or table.header[:3] == ("LastName", "FirstName", "ID")
    )
    name = row["name"] or f"{row['first']} {row['last']}".strip()
    if squashed(row["role"]) in _STAFF or (is_canvas and is_canvas_extra(name, row["id"])):
        return None
    # In Classroom 50's roster, "username" is the one on GitHub.
    github = row["github"] or (row["login"] if "github_id" in table.columns else "")
    github = re.sub(r"^(@|(https?://)?(www\.)?github\.com/)|/$", "", github)
    identity = row["id"] or row["login"] or github or row["email"] or row["canvas"]
    if not identity:
        raise table.error(row, f"{name or 'this row'} has no id. Give it one, or remove the row.")
    if re.fullmatch(r"\d[.,]\d+E\+\d+", identity, re.IGNORECASE):
        raise table.error(row, f"the spreadsheet rounded the id to {identity}. Format that column as text.")
    canvas = row["canvas"] or (row["id"] if is_canvas else "")
    aliases = tuple(filter(None, (row["login"], row["number"])))
    return Student(identity, name, row["email"], github, canvas, aliases)
