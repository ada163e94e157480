"""What was found wrong with an answer beyond its failed checks: its mistakes, and uses of forbidden names."""

from collections.abc import Sequence

from pydantic import BaseModel

from autograder.grading.known import Known
from autograder.intake.forbidden import ForbiddenUse
from autograder.report import Basis, Mistake


class Findings(BaseModel):
    """An answer's mistakes, how they were found, and what a person should look at."""

    basis: Basis = "checks"
    mistakes: list[Mistake] = []
    runs: int = 0  # of repaired programs, cached or not
    doubts: list[str] = []


def with_forbidden_uses(
    findings: Findings, exercise: str, uses: Sequence[ForbiddenUse], known: Known
) -> Findings:
    """Add what the answer uses of its exercise's forbidden names, as one mistake or as a doubt."""
    if not uses:
        return findings
    names = ", ".join(dict.fromkeys(use.name for use in uses))
    first = uses[0]
    if known.forbid_cost == "flag":
        place = f"line {first.line} of cell {first.cell}"
        doubt = f"{exercise} uses {names} at {place}, which the exercise forbids."
        return findings.model_copy(update={"doubts": [doubt]})
    mistake = Mistake(
        id="forbidden",
        text=f"You use {names}, which this exercise forbids.",
        cell=first.cell,
        lines=sorted({use.line for use in uses if use.cell == first.cell}),
        group="forbidden",
        share=known.forbid_cost,
        kind="forbidden",
    )
    return findings.model_copy(update={"mistakes": [*findings.mistakes, mistake]})
