"""Builds the part of a report that is about one exercise."""

from collections.abc import Sequence
from dataclasses import dataclass

from autograder.grading import scoring
from autograder.grading.findings import Findings
from autograder.grading.folding import folded_checks, misleading_hints
from autograder.grading.outcome import CheckOutcome, SuiteOutcome
from autograder.grading.pricing import rescored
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
    exercise: Exercise,
    graded: GradedProgram,
    diagnosis: str | None,
    findings: Findings,
    home: Cell | None,
    cells: Sequence[Cell],
) -> ExerciseReport:
    """Report on an answer, which stands in the cell `home`. `cells` are the notebook's, to quote from."""
    outcome, mistakes = graded.outcome, findings.mistakes
    proved = mistakes if findings.basis in ("repair", "match") else []
    folded = folded_checks(outcome, proved)
    named = {mistake.shown_check for mistake in proved if mistake.text}
    unhinted = folded | named | misleading_hints(outcome)
    checks = []
    for check in outcome.checks:
        shows_hint = check.wants_hint and not diagnosis and check.title not in unhinted
        display = {"folded": check.title in folded, "hint": check.hint if shows_hint else None}
        checks.append(_report_check(check, outcome, exercise.points).model_copy(update=display))
    quoted = {check.location.cell for check in checks if check.location} | ({home.number} if home else set())
    quoted |= {mistake.cell for mistake in mistakes if mistake.cell}
    unscored = ExerciseReport(
        name=exercise.name,
        outcome="failed",
        score=0,
        max_score=exercise.points,
        diagnosis=diagnosis,
        basis=findings.basis,
        mistakes=mistakes,
        repair_runs=findings.runs,
        doubts=findings.doubts,
        checks=checks,
        notes=list(graded.notes),
        code=[Listing(cell=cell.number, source=cell.source) for cell in cells if cell.number in quoted],
    )
    return rescored(unscored)


def _report_check(check: CheckOutcome, outcome: SuiteOutcome, points: float) -> CheckReport:
    """Report on one check, but for its score and its hint."""
    report = CheckReport(
        name=check.title,
        outcome="passed" if check.passed else "failed",
        score=0,
        max_score=scoring.worth(check, outcome, points),
        weight=check.weight,
        supporting=check.supporting,
    )
    failure = check.failure
    if failure is None:
        remark = check.metric if scoring.earns(check, outcome) else _NOT_YET
        return report.model_copy(update={"message": remark or "", "headline": remark})
    return report.model_copy(
        update={
            "message": failure.message,
            "headline": failure.headline,
            "call": failure.call,
            "got": failure.got,
            "expected": failure.expected,
            "line": failure.line,
            "location": failure.location and Location(cell=failure.location[0], line=failure.location[1]),
        }
    )
