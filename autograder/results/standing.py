"""Where each student stands on a lab."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal

from autograder.lab import Lab
from autograder.report import Receipt
from autograder.results.entries import Clearance
from autograder.results.groups import Group
from autograder.results.holds import ABOUT_TIME, NEXT_STEPS, Hold, Reason
from autograder.results.lateness import Lateness
from autograder.results.roster import Student
from autograder.results.scores import Score, lab_maxima


@dataclass(frozen=True)
class Standing:
    """One row of a grade sheet: a student, their submission, or both."""

    id: str  # of their own submission, or the roster's where they handed in none
    student: Student | None  # None where the roster has no one for the submission
    receipt: Receipt | None  # None where they handed in nothing themselves
    aliases: tuple[str, ...] = ()  # all that the instructor may call this student
    submission: str | None = None  # the one that counts for them, which may be a partner's
    person: str | None = None  # the same in every lab; None where it is unknown who they are
    rivals: Sequence[str] = ()  # the submissions among which a person has to pick, if there are several
    group: Group | None = None
    adjustment: float = 0  # points added to this student's grade alone
    is_excused: bool = False  # they then have no grade, and no holds
    scores: Mapping[str, Score] = field(default_factory=dict)  # by name; empty unless it was graded
    lateness: Lateness = field(default_factory=Lateness)
    holds: Mapping[Reason, Hold] = field(default_factory=dict)  # what keeps the grade from being final
    cleared: Sequence[Clearance] = ()  # of the holds that would otherwise apply

    @property
    def name(self) -> str:
        """The student's name, from the roster or else from the platform."""
        return (self.student and self.student.name) or (self.receipt and self.receipt.name) or ""

    @property
    def label(self) -> str:
        """The name and the id, as messages and pages show a student."""
        return f"{self.name} ({self.id})" if self.name else self.id

    @property
    def platform(self) -> str | None:
        """Where the work was handed in, if that is known."""
        return self.receipt.platform if self.receipt else None

    @property
    def has_feedback(self) -> bool:
        """Whether a feedback page can be written: there is a submission, and its report is up to date."""
        return bool(self.submission) and "out of date" not in self.holds

    @property
    def page_name(self) -> str:
        """The name of the student's feedback file. A roster's id may hold any character."""
        return re.sub(r"[/\\\0]", "_", self.id) + ".html"

    @property
    def partners(self) -> list[Student]:
        """The other members of the student's group."""
        return [member for member in self.group.members if member != self.student] if self.group else []

    def cleared_as(self, reason: Reason) -> str:
        """Return the id under which the log keeps a clearance of this hold. Most serve the whole group."""
        return self.id if reason == "slip days" else self.submission or self.id

    def facts_of(self, reason: Reason) -> str:
        """Return the facts behind a hold, which may have been cleared."""
        if reason in self.holds:
            return self.holds[reason].facts
        return next(clearance.facts for clearance in self.cleared if clearance.hold == reason)

    @property
    def knows_slip_days(self) -> bool:
        """Whether the slip days that this lab took are certain."""
        return self.holds.keys().isdisjoint((*ABOUT_TIME, "slip days"))

    @property
    def status(self) -> str:
        """The word for a sheet: "final", "excused", or the holds."""
        return "excused" if self.is_excused else ", ".join(self.holds) or "final"

    @property
    def is_scored(self) -> bool:
        """Whether it has scores that are up to date."""
        return bool(self.scores) and "out of date" not in self.holds

    def subtotal(self, names: Sequence[str]) -> float | None:
        """Return the points for these answers; None unless each of them has its points."""
        if not self.is_scored:
            return None
        values = [self.scores[name].value for name in names]
        return None if None in values else round(sum(filter(None, values)), 2)

    @property
    def grade_by_hand(self) -> float | None:
        """What a person gave for work that has no scores. No penalty is taken from it."""
        return next((clearance.score for clearance in self.cleared if clearance.score is not None), None)

    @property
    def earned(self) -> float:
        """The points so far, before any penalty."""
        return round(sum(score.value or 0 for score in self.scores.values()), 2)

    @property
    def penalty(self) -> float:
        """The points that lateness costs, rounded half up."""
        exact = Decimal(str(self.earned)) * Decimal(str(self.lateness.percent)) / 100
        return float(exact.quantize(Decimal("0.01"), ROUND_HALF_UP))

    @property
    def so_far(self) -> float:
        """The grade as it would be without its holds. An adjustment takes it no lower than 0."""
        base = self.earned - self.penalty if self.grade_by_hand is None else self.grade_by_hand
        return max(round(base + self.adjustment, 2), 0)

    @property
    def final(self) -> float | None:
        """The grade; None while it is held, and for an excused student."""
        return None if self.holds or self.is_excused else self.so_far


@dataclass(frozen=True)
class LabGrades:
    """The whole class's standings on one lab."""

    lab: Lab
    standings: Sequence[Standing]
    warnings: Sequence[str]  # these hold back no grade

    @property
    def max_score(self) -> float:
        """The lab's points, for code and written answers together."""
        return sum(lab_maxima(self.lab).values())

    @property
    def submissions(self) -> set[str]:
        """Those that count for someone, or still may."""
        return {standing.submission for standing in self.standings if standing.submission}

    def held(self) -> dict[Reason, list[Standing]]:
        """Return the standings under each hold that any of them has."""
        groups = {
            reason: [standing for standing in self.standings if reason in standing.holds]
            for reason in NEXT_STEPS
        }
        return {reason: group for reason, group in groups.items() if group}
