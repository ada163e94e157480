"""Commands that visit every student's repository."""

import os
import re
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autograder.commands.console import problem, progress, say, table
from autograder.commands.options import LabName
from autograder.errors import CourseError

if TYPE_CHECKING:
    from autograder.course import Course
    from autograder.platforms.github.repositories import Clone, Outcome, Repositories
    from autograder.results.roster import Student

app = typer.Typer()

API = "https://api.github.com"
Org = Annotated[str, typer.Option(help="The organisation that holds the students' repositories.")]
Prefix = Annotated[str | None, typer.Option(help="Repositories are PREFIX-USERNAME. By default, the lab.")]
Roster = Annotated[Path | None, typer.Option(help="By default, the course's roster.")]
Only = Annotated[list[str] | None, typer.Option("--student", help="Only this student. May be repeated.")]
ApiUrl = Annotated[str, typer.Option(envvar="GITHUB_API_URL", help="The address of GitHub's REST API.")]


@app.command()
def collect(
    lab: LabName,
    org: Org,
    prefix: Prefix = None,
    cutoff: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Ignore later pushes. A student's extension moves it for them."),
    ] = None,
    roster: Roster = None,
    only: Only = None,
    api_url: ApiUrl = API,
) -> None:
    """Copy each student's notebook from GitHub into submitted/. The token is read from GH_TOKEN."""
    from autograder.course import find_course
    from autograder.platforms.github import collect
    from autograder.platforms.github.cutoff import cutoffs

    course = find_course()
    described = course.lab(lab)
    everyone = _roster(course, roster)
    limits = cutoffs(course.settings, lab, cutoff, everyone) if cutoff else {}
    repositories = _repositories(course, api_url, org, prefix or lab)
    submitted = course.root / "submitted"

    def task(clone: "Clone") -> "Outcome":
        return collect.collect(described, repositories.github, clone, submitted, limits.get(clone.student))

    _visit(repositories, _chosen(everyone, only), task, f"Collecting {lab}")
    say(f"Grade them with: autograder grade {lab} submitted")


@app.command("return")
def return_(
    lab: LabName,
    org: Org,
    prefix: Prefix = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would change, and push nothing.")
    ] = False,
    branch: Annotated[str, typer.Option(help="The branch that holds feedback.")] = "graded",
    roster: Roster = None,
    only: Only = None,
    api_url: ApiUrl = API,
) -> None:
    """Push each student's feedback page to a branch of its own in their repository."""
    from autograder.course import find_course
    from autograder.platforms.github.feedback import return_feedback
    from autograder.usecases.github import feedback_to_return

    course = find_course()
    course.master(lab)
    if not re.fullmatch(r"[A-Za-z0-9][\w-]*", branch, re.ASCII):
        raise CourseError(f"--branch takes letters, digits, - and _, not {branch!r}.")
    everyone = _roster(course, roster)
    pages, reports = feedback_to_return(course, lab, everyone)

    def task(clone: "Clone") -> "Outcome":
        return return_feedback(clone, reports.get(clone.student, []), pages, branch, dry_run)

    repositories = _repositories(course, api_url, org, prefix or lab)
    _visit(repositories, _chosen(everyone, only), task, f"Returning {lab}")


def _roster(course: "Course", path: Path | None) -> list["Student"]:
    from autograder.results.roster import read_roster

    path = path or course.root / (course.settings.roster or "roster.csv")
    if not path.is_file():
        raise CourseError(f"There is no roster at {path}. Save one there, with a column github_username.")
    students = read_roster(path)
    if not any(student.github for student in students):
        raise CourseError(f"{path} gives no GitHub user name. Add them in a column github_username.")
    return students


def _chosen(students: list["Student"], only: Sequence[str] | None) -> list["Student"]:
    from autograder.results.roster import id_key

    named = {id_key(name): each for each in students for name in (each.id, each.github) if name}
    for name in only or ():
        if id_key(name) not in named:
            raise CourseError(f"The roster has no student with the id or GitHub user name {name!r}.")
    return list(dict.fromkeys(named[id_key(name)] for name in only)) if only else students


def _repositories(course: "Course", api_url: str, org: str, prefix: str) -> "Repositories":
    from autograder.platforms.github.api import GitHub
    from autograder.platforms.github.repositories import Repositories

    def wait(seconds: float) -> None:
        problem(f"GitHub is busy. Trying again in {seconds:.0f} s.")
        time.sleep(seconds)

    token = (os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN") or "").strip()
    if not token:
        raise CourseError(
            "Set GH_TOKEN to a token for the students' repositories: export GH_TOKEN=$(gh auth token)"
        )
    return Repositories(GitHub(api_url, token, wait), org, prefix.removesuffix("-"), course.state / "clones")


def _visit(
    repositories: "Repositories", students: list["Student"], task: Callable[["Clone"], "Outcome"], title: str
) -> None:
    from autograder.platforms.github.repositories import FAILED, MISSING

    outcomes = list(progress(repositories.each(students, task), len(students), title))
    pairs = zip(students, outcomes, strict=True)
    table(
        ["student", "status", "detail"], [[who.github or who.id, it.status, it.detail] for who, it in pairs]
    )
    counts = Counter(outcome.status for outcome in outcomes)
    say(", ".join(f"{count} {status}" for status, count in counts.most_common()) + ".")
    if set(counts) == {MISSING}:
        raise CourseError("No repository was found. Check --org and --prefix, and what the token may read.")
    if counts[FAILED]:
        problem("Some repositories failed. It is safe to run this again.")
        raise typer.Exit(1)
