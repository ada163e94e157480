"""Builds the part of a report that is about one exercise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from autograder.grading import scoring
from autograder.grading.outcome import CheckOutcome, SuiteOutcome
from autograder.lab import Cell, Exercise
from autograder.program import Program
from autograder.report import CheckReport, ExerciseReport, Listing, Location

_NOT_YET = "This counts once a check of the results passes too."


@dataclass(frozen=True)
class GradedProgram:
    """A program made from an answer, and how it did."""

    program: Program
    outcome: SuiteOutcome
    notes: tuple[str, ...] = ()  # for the student: how the program differs from the notebook as it stands


def report_not_attempted(exercise: Exercise, home: Cell | None) -> ExerciseReport:
    """Report on an exercise that has no answer. `home` is the cell that holds its starter code."""
    note = f"Cell {home.number} still holds the starter code." if home else "The notebook does not define it."
    return ExerciseReport(
        name=exercise.name, outcome="not_attempted", score=0, max_score=exercise.points, notes=[note]
    )


def report_exercise(
    exercise: Exercise, graded: GradedProgram, diagnosis: str | None, home: Cell | None, cells: Sequence[Cell]
) -> ExerciseReport:
    """Report on an answer, which stands in the cell `home`. `cells` are the notebook's, to quote from."""
    outcome = graded.outcome
    checks = [_report_check(check, outcome, exercise.points, hints=not diagnosis) for check in outcome.checks]
    quoted = {check.location.cell for check in checks if check.location} | ({home.number} if home else set())
    return ExerciseReport(
        name=exercise.name,
        outcome=_in_a_word(outcome),
        score=scoring.score(outcome, exercise.points),
        max_score=exercise.points,
        diagnosis=diagnosis,
        checks=checks,
        notes=list(graded.notes),
        code=[Listing(cell=cell.number, source=cell.source) for cell in cells if cell.number in quoted],
    )


def _in_a_word(outcome: SuiteOutcome) -> Literal["passed", "partial", "failed"]:
    if outcome.passed:
        return "passed"
    return "partial" if scoring.share(outcome) else "failed"


def _report_check(check: CheckOutcome, outcome: SuiteOutcome, points: float, hints: bool) -> CheckReport:
    worth = scoring.worth(check, outcome, points)
    if scoring.earns(check, outcome):
        passed = CheckReport(name=check.title, outcome="passed", score=worth, max_score=worth)
        return passed.model_copy(update={"message": check.metric or "", "headline": check.metric})
    failure = check.failure
    if failure is None:
        return CheckReport(
            name=check.title, outcome="passed", score=0, max_score=worth, message=_NOT_YET, headline=_NOT_YET
        )
    return CheckReport(
        name=check.title,
        outcome="failed",
        score=0,
        max_score=worth,
        message=failure.message,
        headline=failure.headline,
        call=failure.call,
        got=failure.got,
        expected=failure.expected,
        line=failure.line,
        hint=check.hint if hints and check.wants_hint else None,
        location=failure.location and Location(cell=failure.location[0], line=failure.location[1]),
    )
