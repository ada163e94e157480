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
from autograder.results.roster import Student

FAILED, MISSING = "failed", "missing"
_USER = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,38}")
_THREADS = 8


@dataclass(frozen=True)
class Outcome:
    status: str
    detail: str = ""


@dataclass(frozen=True)
class Clone:
    student: Student
    repository: Repository
    git: Git


@dataclass(frozen=True)
class Repositories:
    """A student's is `<org>/<prefix>-<user name>`."""

    github: GitHub
    org: str
    prefix: str
    clones: Path

    def __post_init__(self) -> None:
        if not _USER.fullmatch(self.org):
            raise CourseError(f"--org takes the organisation's name, such as ml4h-2027, not {self.org!r}.")
        if not re.fullmatch(r"[\w.-]+", self.prefix, re.ASCII):
            raise CourseError(
                f"--prefix takes what comes before -USERNAME, such as lab1, not {self.prefix!r}."
            )

    def each(self, students: Sequence[Student], task: Callable[[Clone], Outcome]) -> Iterator[Outcome]:
        """The outcomes, in the students' order. One repository's trouble doesn't stop the others."""
        threads = ThreadPoolExecutor(_THREADS)
        try:
            yield from threads.map(lambda student: self._visit(student, task), students)
        finally:
            threads.shutdown(cancel_futures=True)

    def _visit(self, student: Student, task: Callable[[Clone], Outcome]) -> Outcome:
        if not _USER.fullmatch(student.github):
            given = f"{student.github!r} is no" if student.github else "The roster gives no"
            return Outcome(MISSING, f"{given} GitHub user name.")
        name = f"{self.org}/{self.prefix}-{student.github}"
        folder = self.clones / f"{name.lower()}.git"
        try:
            repository = self.github.repository(name)
            if repository is None:
                return Outcome(MISSING, f"There is no {name} that the token can see.")
            folder.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(folder.with_suffix(".lock")):
                return task(
                    Clone(student, repository, mirror(folder, repository.clone_url, self.github.token))
                )
        except (GitError, GitHubError, OSError) as error:
            return Outcome(FAILED, str(error))
