"""What the instructor is told of a lab's grades."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import typer

from autograder.commands.console import problem, say, table
from autograder.course import Course
from autograder.errors import CourseError
from autograder.intake.submission import Submission
from autograder.report import read_report
from autograder.results.holds import NEXT_STEPS
from autograder.results.standing import LabGrades
from autograder.results.tables import points
from autograder.usecases.record import Change, Recorded, preview_rule, record


def record_and_say(
    course: Course, lab: str, submissions: Sequence[Submission], files: Sequence[Path], change_rule: bool
) -> None:
    """Record the reports in `files`. A change of rule is previewed, and made only if a person agrees."""
    if change_rule:
        changes = preview_rule(course, lab, map(read_report, files))
        rows = [_row(change, change.submission) for change in changes]
        table(["preview", "code now", "by the new rule", "change", "details"], rows)
        say(f"The score of {len(changes)} of the submissions would change. Marks and overrides stay.")
        if not typer.confirm(f'Score {lab} by the rule "{course.settings.scoring}" from now on?'):
            raise CourseError("Nothing was changed.")
    say_recorded(record(course, lab, submissions, map(read_report, files), change_rule))


def say_recorded(recorded: Recorded) -> None:
    """Say who gains and who loses what, and who needs a person."""
    grades = recorded.grades
    say(f"Recorded {recorded.count - len(recorded.kept)} in the gradebook and in reports/{grades.lab.name}/.")
    if recorded.kept:
        problem(f"The grader failed on {', '.join(recorded.kept)}. Their earlier reports are kept.")
    labels = {standing.id: standing.label for standing in grades.standings}
    if recorded.changes:
        rows = [_row(change, labels.get(change.submission, change.submission)) for change in recorded.changes]
        table(["regraded", "code before", "now", "change", "details"], rows)
    elif recorded.known:
        say("No earlier score changed.")
    if recorded.formgrader_is_running:
        advice = "Start it again, or its marks on the changed answers will be held."
        say(f"Formgrader is running. {advice}", style="yellow")
    say_holds(grades)


def say_holds(grades: LabGrades) -> None:
    """Say who is late, and who needs a person."""
    if late := [
        standing for standing in grades.standings if standing.lateness.percent and not standing.is_excused
    ]:
        costs = (f"{standing.label} -{points(standing.lateness.percent)}%" for standing in late)
        say(f"Late: {', '.join(costs)}.")
    if slipped := [standing for standing in grades.standings if standing.lateness.slip_days]:
        uses = (f"{standing.label} {standing.lateness.slip_days}" for standing in slipped)
        say(f"Slip days used: {', '.join(uses)}.")
    for warning in grades.warnings:
        say(warning, style="yellow")
    held = grades.held()
    for reason, group in held.items():
        who = ", ".join(standing.label for standing in group)
        if reason == "unmarked":
            who = f"answers of {len(group)} of {len(grades.standings)} students"
        say(f"{reason.capitalize()}: {who}. {NEXT_STEPS[reason]}", style="yellow")
    if held.keys() - {"unmarked"}:
        say(f"`autograder holds {grades.lab.name}` has the details, and how to clear a hold.")


def _row(change: Change, label: str) -> list[str]:
    before, after = _total(change.before), _total(change.after)
    difference, details = "", []
    if before is not None and after is not None:
        difference = f"{round(after - before, 2) + 0.0:+g}"
        for exercise, score in change.after.items():
            if score != change.before[exercise]:
                stands = " (your mark stands)" if exercise in change.overridden else ""
                details.append(f"{exercise} {_shown(change.before[exercise])} → {_shown(score)}{stands}")
    details += [f"{answer} was rewritten, so its mark no longer counts" for answer in change.reopened]
    return [label, _shown(before), _shown(after), difference, "; ".join(details)]


def _total(scores: Mapping[str, float | None]) -> float | None:
    known = [score for score in scores.values() if score is not None]
    return sum(known) if known else None


def _shown(score: float | None) -> str:
    return "no score" if score is None else points(score)
