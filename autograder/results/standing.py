"""Where each student stands on a lab."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from typing import Literal

from autograder.lab import Lab
from autograder.platforms.nbgrader.marks import Mark
from autograder.report import Receipt, Report, read_report
from autograder.results.lateness import Lateness
from autograder.results.roster import Student

Reason = Literal[
    "refused",
    "grader error",
    "out of date",
    "missing",
    "handed in twice",
    "lateness",
    "invalid mark",
    "unmarked",
]
NEXT_STEPS: dict[Reason, str] = {
    "refused": "Ask for the file again, and grade it.",
    "grader error": "Mend the cause, and grade again.",
    "out of date": "Grade again.",
    "missing": "Grade their work when it comes, or enter their grade in the LMS yourself.",
    "handed in twice": "Delete the submission that should not count, and its file in reports/.",
    "lateness": "In course.toml, give the lab `due` and a table of `times` or Moodle's `worksheet`, "
    'or give the student the extension "waived".',
    "invalid mark": "Correct it in formgrader.",
    "unmarked": "Mark them in formgrader.",
}


@dataclass(frozen=True)
class Standing:
    id: str  # the submission's, or the roster's where there is no submission
    student: Student | None
    receipt: Receipt | None  # None where nothing was handed in
    aliases: tuple[str, ...] = ()  # all that the instructor may call this student
    marks: Mapping[str, Mark] = field(default_factory=dict)  # empty unless the report is graded and current
    lateness: Lateness = field(default_factory=Lateness)
    holds: Mapping[Reason, str] = field(default_factory=dict)  # what keeps the grade from being final

    @property
    def name(self) -> str:
        return (self.student and self.student.name) or (self.receipt and self.receipt.name) or ""

    @property
    def label(self) -> str:
        return f"{self.name} ({self.id})" if self.name else self.id

    @property
    def platform(self) -> str | None:
        return self.receipt.platform if self.receipt else None

    @property
    def has_feedback(self) -> bool:
        return bool(self.receipt) and "out of date" not in self.holds

    def subtotal(self, names: Sequence[str]) -> float | None:
        scores = [self.marks[name].score for name in names if self.marks]
        return None if not self.marks or None in scores else round(sum(filter(None, scores)), 2)

    @property
    def earned(self) -> float:
        """So far, and before any penalty."""
        return round(sum(mark.score or 0 for mark in self.marks.values()), 2)

    @property
    def penalty(self) -> float:
        exact = Decimal(str(self.earned)) * Decimal(str(self.lateness.percent)) / 100
        return float(exact.quantize(Decimal("0.01"), ROUND_HALF_UP))

    @property
    def final(self) -> float | None:
        return None if self.holds else round(self.earned - self.penalty, 2)


@dataclass(frozen=True)
class Results:
    lab: Lab
    standings: Sequence[Standing]
    warnings: Sequence[str]  # these hold back no grade
    reports: Path

    @property
    def max_score(self) -> float:
        return self.lab.max_score + sum(question.points for question in self.lab.questions)

    def report(self, standing: Standing) -> Report:
        """Read on demand: a large class's reports would take hundreds of MB."""
        return read_report(self.reports / f"{standing.id}.json")

    def held(self) -> dict[Reason, list[Standing]]:
        groups = {reason: [each for each in self.standings if reason in each.holds] for reason in NEXT_STEPS}
        return {reason: group for reason, group in groups.items() if group}
