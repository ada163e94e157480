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
    from autograder.platforms.github.teams import Team
    from autograder.results.roster import Student

app = typer.Typer()

API = "https://api.github.com"
Org = Annotated[str, typer.Option(help="The organisation that holds the students' repositories.")]
Prefix = Annotated[str | None, typer.Option(help="Repositories are PREFIX-USERNAME. By default, the lab.")]
Roster = Annotated[Path | None, typer.Option(help="By default, the course's roster.")]
Only = Annotated[
    list[str] | None, typer.Option("--student", help="Only this student, or their group. May be repeated.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say what would change, and change nothing.")]
ApiUrl = Annotated[str, typer.Option(envvar="GITHUB_API_URL", help="The address of GitHub's REST API.")]


@app.command()
def assign(
    lab: LabName,
    org: Org,
    template: Annotated[
        str | None, typer.Option(metavar="OWNER/NAME", help="The template repository. By default, ORG/LAB.")
    ] = None,
    prefix: Prefix = None,
    dry_run: DryRun = False,
    roster: Roster = None,
    only: Only = None,
    api_url: ApiUrl = API,
) -> None:
    """Make each student's or group's private repository, and invite them. It is safe to run again."""
    from autograder.course import find_course
    from autograder.platforms.github.assign import LEFT, SERVED, Assignment, find_template
    from autograder.platforms.github.repositories import Outcome

    course = find_course()
    course.master(lab)
    teams = _teams(course, lab, _roster(course, roster), only)
    repositories = _repositories(course, api_url, org, prefix or lab)
    assignment = Assignment(
        repositories, find_template(repositories.github, template or f"{org}/{lab}"), dry_run
    )
    outcomes = {member: Outcome(LEFT) for team in teams for member in team.members}
    try:
        for team in progress(teams, len(teams), f"Assigning {lab}"):
            outcomes.update(assignment.give(team))
    finally:  # who is left matters most when GitHub or Ctrl-C has stopped the run
        _list([(student.github or student.id, outcome) for student, outcome in outcomes.items()])
    if any(outcome.status not in SERVED for outcome in outcomes.values()):
        problem("Some students have no invitation. Mend what their rows say, and run this again.")
        raise typer.Exit(1)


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
    from autograder.platforms.github.cutoff import cutoffs, latest

    course = find_course()
    described = course.lab(lab)
    everyone = _roster(course, roster)
    limits = cutoffs(course.settings, lab, cutoff, everyone) if cutoff else {}
    repositories = _repositories(course, api_url, org, prefix or lab)
    submitted = course.root / "submitted"

    def task(clone: "Clone") -> "Outcome":
        limit = latest(limits, clone.team.members)
        return collect.collect(described, repositories.github, clone, submitted, limit)

    _visit(repositories, _teams(course, lab, everyone, only), task, f"Collecting {lab}")
    say(f"Grade them with: autograder grade {lab} submitted")


@app.command("return")
def return_(
    lab: LabName,
    org: Org,
    prefix: Prefix = None,
    dry_run: DryRun = False,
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
    pages = feedback_to_return(course, lab, everyone)

    def task(clone: "Clone") -> "Outcome":
        own = [page for member in clone.team.members for page in pages.get(member, [])]
        return return_feedback(repositories, clone, own, branch, dry_run)

    repositories = _repositories(course, api_url, org, prefix or lab)
    _visit(repositories, _teams(course, lab, everyone, only), task, f"Returning {lab}")


def _roster(course: "Course", path: Path | None) -> list["Student"]:
    from autograder.results.roster import read_roster

    path = path or course.roster_path
    if not path.is_file():
        raise CourseError(f"There is no roster at {path}. Save one there, with a column github_username.")
    students = read_roster(path)
    if not any(student.github for student in students):
        raise CourseError(f"{path} gives no GitHub user name. Add them in a column github_username.")
    return students


def _teams(course: "Course", lab: str, students: list["Student"], only: Sequence[str] | None) -> list["Team"]:
    from autograder.platforms.github.teams import teams
    from autograder.results.groups import lab_groups
    from autograder.results.roster import id_key

    named = {id_key(name): student for student in students for name in (student.id, student.github) if name}
    for name in only or ():
        if id_key(name) not in named:
            raise CourseError(f"The roster has no student with the id or GitHub user name {name!r}.")
    chosen = {named[id_key(name)] for name in only} if only else set(students)
    return [team for team in teams(students, lab_groups(course, lab, students)) if chosen & set(team.members)]


def _repositories(course: "Course", api_url: str, org: str, prefix: str) -> "Repositories":
    from autograder.platforms.github.api import GitHub
    from autograder.platforms.github.repositories import Repositories

    def wait(seconds: float) -> None:
        problem(f"Waiting {seconds:.0f} s for GitHub. It is safe to stop, and to run this again later.")
        time.sleep(seconds)

    token = (os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN") or "").strip()
    if not token:
        raise CourseError(
            "Set GH_TOKEN to a token for the students' repositories: export GH_TOKEN=$(gh auth token)"
        )
    return Repositories(GitHub(api_url, token, wait), org, prefix.removesuffix("-"), course.state / "clones")


def _visit(
    repositories: "Repositories", teams: list["Team"], task: Callable[["Clone"], "Outcome"], title: str
) -> None:
    from autograder.platforms.github.repositories import FAILED, MISSING

    visits = progress(repositories.visit(teams, task), len(teams), title)
    counts = _list(
        [(team.name or team.members[0].id, outcome) for visit in visits for team, outcome in visit.items()]
    )
    if set(counts) == {MISSING}:
        raise CourseError("No repository was found. Check --org and --prefix, and what the token may read.")
    if counts[FAILED]:
        problem("Some repositories failed. It is safe to run this again.")
        raise typer.Exit(1)


def _list(outcomes: Sequence[tuple[str, "Outcome"]]) -> Counter[str]:
    """Print each name's outcome, and return how many there are of each status."""
    table(
        ["student", "status", "detail"],
        [[name, outcome.status, outcome.detail] for name, outcome in outcomes],
    )
    counts = Counter(outcome.status for _, outcome in outcomes)
    say(", ".join(f"{count} {status}" for status, count in counts.most_common()) + ".")
    return counts
