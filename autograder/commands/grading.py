"""Commands that grade."""

import contextlib
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from autograder.commands.console import problem, progress, say, table
from autograder.commands.options import ChangeRule, FromPlatform, Jobs, LabName, Unconfined
from autograder.errors import CourseError

if TYPE_CHECKING:
    from autograder.course import Course
    from autograder.report import Report

app = typer.Typer()


@app.command()
def grade(
    lab: LabName,
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="A notebook, or a class's folder or zip.")
    ],
    out: Annotated[
        Path | None, typer.Option(help="Write reports here, and leave the gradebook alone.")
    ] = None,
    jobs: Jobs = None,
    shard: Annotated[
        str | None, typer.Option(metavar="I/N", help="Grade every Nth student, from the Ith.")
    ] = None,
    cache: Annotated[bool, typer.Option(help="Reuse results that nothing has changed.")] = True,
    verbose: Annotated[bool, typer.Option("--verbose", help="Show what each student is told.")] = False,
    unconfined: Unconfined = False,
    platform: FromPlatform = None,
    change_rule: ChangeRule = False,
) -> None:
    """Grade submissions with the hidden suites, and write a report for each."""
    from autograder.course import find_course
    from autograder.sandbox import confinement

    layers = confinement.offered() if unconfined else confinement.required()
    part = _parse_shard(shard, out) if shard else None
    graded = grade_paths(
        find_course(),
        lab,
        paths,
        layers,
        out=out,
        jobs=jobs,
        shard=part,
        cache=cache,
        verbose=verbose,
        platform=platform,
        change_rule=change_rule,
    )
    raise typer.Exit(0 if graded else 1)


def grade_paths(
    course: "Course",
    lab: str,
    paths: Sequence[Path],
    layers: tuple[str, ...],
    *,
    out: Path | None = None,
    jobs: int | None = None,
    shard: tuple[int, int] | None = None,
    cache: bool = True,
    verbose: bool = False,
    platform: str | None = None,
    change_rule: bool = False,
) -> bool:
    """Grade and print. Return whether every submission was graded."""
    from autograder.platforms.downloads import find_submissions
    from autograder.report import read_report
    from autograder.results.records import lab_rulings
    from autograder.results.ruled import ruled_report
    from autograder.results.scoring_rule import lab_scoring
    from autograder.usecases.grade import GradeOptions, finish_shard, grade_into

    described = course.lab(lab)
    found = find_submissions(described, paths, platform, course.settings.timezone)
    for name in found.ignored:
        problem(f"Ignored {name}: it is no student's file.")
    submissions = found.submissions[shard[0] - 1 :: shard[1]] if shard else found.submissions
    scoring = course.settings.scoring if change_rule else lab_scoring(course, lab)
    if scoring != course.settings.scoring:
        say(f'{lab} keeps the rule "{scoring}", by which it was graded. --change-rule previews the other.')
    options, rulings, rows = GradeOptions(layers, jobs, cache, paths, scoring), lab_rulings(course, lab), []

    def watch(reports: Iterable["Report"]) -> Iterator["Report"]:
        for report in progress(reports, len(submissions), f"Grading {lab}"):
            rows.append(_row(ruled_report(report, rulings)))
            yield report

    with contextlib.ExitStack() as stack:
        # On their way to the gradebook, reports wait on disk: a large class's would take hundreds of MB.
        folder = out or stack.enter_context(course.scratch("reports"))
        files = grade_into(folder, course, lab, submissions, options, watch)
        if verbose:
            for file in files:
                _explain(ruled_report(read_report(file), rulings))
        table(["student", "status", f"score of {described.max_score:g}", "what to look at"], rows)
        if shard:
            finish_shard(folder, shard, submissions)
        if out:
            say(f"The reports are in {out}.")
        else:
            from autograder.commands.changes import record_and_say

            record_and_say(course, lab, submissions, files, change_rule)
    return all(status == "graded" for _, status, *_ in rows)


def _parse_shard(text: str, out: Path | None) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise CourseError(f"--shard takes I/N with I from 1 to N, such as 2/4, not {text!r}.")
    if not out:
        raise CourseError("--shard needs --out DIR. Join the shards afterwards with `autograder merge`.")
    return int(match[1]), int(match[2])


def _row(report: "Report") -> list[str]:
    if report.score is None:
        return [report.student, report.status, "", " ".join(report.notes)]
    faulty = [exercise for exercise in report.exercises if exercise.outcome in ("partial", "failed")]
    lost = [f"{exercise.name} {exercise.score:g}/{exercise.max_score:g}" for exercise in faulty]
    if skipped := sum(exercise.outcome == "not_attempted" for exercise in report.exercises):
        lost.append(f"{skipped} not attempted")
    return [report.student, report.status, f"{report.score:g}", ", ".join(lost)]


def _explain(report: "Report") -> None:
    """Print each exercise's mistakes, or else its first failed check. The report has the rest."""
    from autograder.grading.wording import further_diagnosis, mistake_texts

    score = report.status if report.score is None else f"{report.score:g} of {report.max_score:g}"
    say(f"\n{report.student}: {score}", style="bold")
    for note in report.notes:
        say(f"  {note}")
    for exercise in report.exercises:
        outcome = exercise.outcome.replace("_", " ")
        say(f"  {exercise.name}: {exercise.score:g} of {exercise.max_score:g}, {outcome}")
        lines = [*exercise.notes, further_diagnosis(exercise)]
        lines += mistake_texts(exercise)
        failed = [check for check in exercise.checks if check.outcome == "failed" and not check.folded]
        if failed and not any(mistake.shown_check for mistake in exercise.mistakes):
            check = failed[0]
            lines += [f"Failed: {check.name}", check.message, check.hint and f"Hint:     {check.hint}"]
        for line in filter(None, lines):
            say(textwrap.indent(line, "    | "))


@app.command()
def doctor() -> None:
    """Show what this machine offers to confine students' code, and try it."""
    import platform

    from autograder.sandbox import client, confinement, landlock
    from autograder.settings import Limits

    layers = confinement.offered()
    purposes = {
        confinement.LANDLOCK: "keeps the course, other submissions and your files from answers",
        confinement.SECCOMP: "keeps answers off the network, and from other processes",
        confinement.RLIMITS: "limits memory and file size",
    }
    say(f"Python {platform.python_version()} on {platform.system()} {platform.release()}")
    rows = [[layer, "yes" if layer in layers else "NO", purpose] for layer, purpose in purposes.items()]
    table(["layer", "here", "what it does"], rows)
    start = "are forked" if client.can_fork() else "start afresh"
    say(f"Landlock version: {landlock.abi() or 'none'}. Workers {start}.")
    try:
        confinement.required()
    except CourseError as error:
        problem(str(error))
        raise typer.Exit(1) from error
    client.prove_workers_start(confinement.Policy(layers, (), {}, **Limits().model_dump()))
    say("A confined answer can read the libraries.")
    say("`autograder grade` confines students' code here.")
