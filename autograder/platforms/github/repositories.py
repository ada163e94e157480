"""A class's repositories for one lab, and one task done in each of them."""

import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from autograder.errors import CourseError
from autograder.platforms.github.api import GitHub, GitHubError, Repository
from autograder.platforms.github.git import Git, GitError, mirror
from autograder.platforms.github.teams import ACCOUNT_NAME, Team, alone, unnamed

FAILED, MISSING = "failed", "missing"
_THREADS = 8


@dataclass(frozen=True)
class Outcome:
    status: str
    detail: str = ""


@dataclass(frozen=True)
class Clone:
    team: Team
    repository: Repository
    git: Git


@dataclass(frozen=True)
class Repositories:
    """A lab's repositories, each named `<org>/<prefix>-<user name>` or `<org>/<prefix>-<group>`."""

    github: GitHub
    org: str
    prefix: str
    clones: Path

    def __post_init__(self) -> None:
        if not ACCOUNT_NAME.fullmatch(self.org):
            raise CourseError(f"--org takes the organisation's name, such as ml4h-2027, not {self.org!r}.")
        if not re.fullmatch(r"[\w.-]+", self.prefix, re.ASCII):
            raise CourseError(
                f"--prefix takes what comes before -USERNAME, such as lab1, not {self.prefix!r}."
            )

    def name(self, team: Team) -> str:
        """Return the full name of a team's repository."""
        return f"{self.org}/{self.prefix}-{team.name}"

    def visit(self, teams: Sequence[Team], task: Callable[[Clone], Outcome]) -> Iterator[dict[Team, Outcome]]:
        """Do `task` in each team's repository, and yield the outcomes in order.

        One repository's trouble doesn't stop the others.
        """
        threads = ThreadPoolExecutor(_THREADS)
        try:
            yield from threads.map(lambda team: self._visit_team(team, task), teams)
        finally:
            threads.shutdown(cancel_futures=True)

    def _visit_team(self, team: Team, task: Callable[[Clone], Outcome]) -> dict[Team, Outcome]:
        """Visit a team's repository. A group that has none may hand in through its members' own."""
        outcome = self._visit_repository(team, task)
        if not (team.is_group and outcome.status == MISSING):
            return {team: outcome}
        own = {single: self._visit_repository(single, task) for single in map(alone, team.members)}
        return {single: found for single, found in own.items() if found.status != MISSING} or {team: outcome}

    def _visit_repository(self, team: Team, task: Callable[[Clone], Outcome]) -> Outcome:
        if not team.named_members:
            return Outcome(MISSING, unnamed(team.members[0]))
        name = self.name(team)
        folder = self.clones / f"{name.lower()}.git"
        try:
            repository = self.github.repository(name)
            if repository is None:
                return Outcome(MISSING, f"There is no {name} that the token can see.")
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.with_suffix(".lock")):
                return task(Clone(team, repository, mirror(folder, repository.clone_url, self.github.token)))
        except (GitError, GitHubError, OSError) as error:
            return Outcome(FAILED, str(error))
