"""Who shares a repository: the members of a group, or one student alone."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from autograder.errors import CourseError
from autograder.results.groups import Group
from autograder.results.roster import Student

ACCOUNT_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,38}")


@dataclass(frozen=True)
class Team:
    name: str  # what follows the prefix in its repository's name
    members: tuple[Student, ...]
    is_group: bool = False

    @property
    def named_members(self) -> list[Student]:
        """The members for whom the roster gives a GitHub user name."""
        return [member for member in self.members if ACCOUNT_NAME.fullmatch(member.github)]


def alone(student: Student) -> Team:
    """Return the team of a student who has a repository of their own."""
    return Team(student.github, (student,))


def teams(roster: Sequence[Student], groups: Sequence[Group]) -> list[Team]:
    """Return each group and each student who is in none, in the roster's order."""
    users = {student.github.lower(): student for student in roster if student.github}
    taken: dict[str, Group] = {}
    team_of: dict[Student, Team] = {}
    for group in groups:
        name = _slug(group.name)
        if not name:
            raise CourseError(
                f"The group {group.name!r} needs a Latin letter or a digit, to name its repository."
            )
        if (other := taken.setdefault(name, group)) is not group:
            raise CourseError(
                f"The groups {other.name!r} and {group.name!r} would share a repository. Rename one."
            )
        if name in users and users[name] not in group.members:
            raise CourseError(
                f"The group {group.name!r} would get the repository of the user {name}. Rename it."
            )
        team_of |= dict.fromkeys(group.members, Team(name, group.members, is_group=True))
    return list(dict.fromkeys(team_of.get(student) or alone(student) for student in roster))


def unnamed(student: Student) -> str:
    """Return what is wrong with a student's user name in the roster."""
    given = f"{student.github!r} is no" if student.github else "The roster gives no"
    return f"{given} GitHub user name."


def _slug(name: str) -> str:
    """Return "Équipe 7" as "equipe-7"."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return re.sub(r"[^a-z0-9_]+", "-", plain.lower()).strip("-")
