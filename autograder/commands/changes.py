"""What the instructor is told once grades are recorded."""

from collections.abc import Mapping, Sequence

from autograder.commands.console import say, table
from autograder.results.record import Change
from autograder.results.standing import NEXT_STEPS, Results
from autograder.results.tables import points


def say_changes(changes: Sequence[Change], names: Mapping[str, str | None]) -> None:
    """Who gains and who loses what."""
    if not changes:
        say("No earlier score changed.")
        return
    rows = [_row(each, names[each.student]) for each in changes]
    table(["regraded", "code before", "now", "change", "details"], rows)


def say_holds(results: Results) -> None:
    """Who is late, and who needs a person."""
    if late := [each for each in results.standings if each.lateness.percent]:
        costs = (f"{each.label} -{points(each.lateness.percent)}%" for each in late)
        say(f"Late: {', '.join(costs)}.")
    for warning in results.warnings:
        say(warning, style="yellow")
    for reason, group in results.held().items():
        who = ", ".join(each.label for each in group)
        if reason == "unmarked":
            who = f"answers of {len(group)} of {len(results.standings)} students"
        say(f"{reason.capitalize()}: {who}. {NEXT_STEPS[reason]}", style="yellow")


def _row(change: Change, name: str | None) -> list[str]:
    before, after = _total(change.before), _total(change.after)
    difference, details = "", []
    if before is not None and after is not None:
        difference = f"{round(after - before, 2) + 0.0:+g}"
        for exercise, score in change.after.items():
            if score != change.before[exercise]:
                stands = " (your mark stands)" if exercise in change.overridden else ""
                details.append(f"{exercise} {_shown(change.before[exercise])} → {_shown(score)}{stands}")
    details += [f"{answer} was rewritten, so its mark no longer counts" for answer in change.reopened]
    who = f"{name} ({change.student})" if name else change.student
    return [who, _shown(before), _shown(after), difference, "; ".join(details)]


def _total(scores: Mapping[str, float | None]) -> float | None:
    known = [score for score in scores.values() if score is not None]
    return sum(known) if known else None


def _shown(score: float | None) -> str:
    return "no score" if score is None else points(score)
