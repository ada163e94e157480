"""Works out each student's total for the course from the labs' grades. Writes nothing."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from autograder.course import Course
from autograder.errors import CourseError
from autograder.results.records import lost_labs
from autograder.results.roster import Student
from autograder.results.slip_days import by_due_date
from autograder.results.standing import LabGrades, Standing
from autograder.settings import Settings


@dataclass(frozen=True)
class CountedLab:
    name: str
    max_score: float  # 0 until it is graded
    weight: float


@dataclass(frozen=True)
class Part:
    """What one lab gives to one student's total."""

    lab: CountedLab
    standing: Standing | None  # None where the lab knows nothing of the student
    points: float | None  # None where it is held or excused
    holds: Mapping[str, str]  # for each reason, the details
    is_dropped: bool = False

    @property
    def is_excused(self) -> bool:
        """Whether the student is excused from the lab."""
        return bool(self.standing and self.standing.is_excused)

    @property
    def counts(self) -> bool:
        """Whether it enters the total: the lab has weight, and is neither excused nor dropped."""
        return bool(self.lab.weight) and not (self.is_excused or self.is_dropped)

    @property
    def share(self) -> Fraction:
        """The points as a share of the lab's."""
        return Fraction(str(self.points or 0)) / Fraction(str(self.lab.max_score or 1))


@dataclass(frozen=True)
class Term:
    """One student's whole term."""

    key: str
    known_from: Standing  # gives their id and name
    parts: Sequence[Part]

    @property
    def student(self) -> Student:
        """The student, from the roster or else from a submission."""
        return self.known_from.student or Student(self.known_from.id, self.known_from.name)

    @property
    def label(self) -> str:
        """The name and the id, as messages and pages show a student."""
        return f"{self.student.name} ({self.student.id})" if self.student.name else self.student.id

    @property
    def held(self) -> list[Part]:
        """The parts that keep the total from being final."""
        return [part for part in self.parts if part.holds]

    @property
    def status(self) -> str:
        """The word for a sheet: "final", "excused", or each lab's holds."""
        reasons = "; ".join(f"{part.lab.name}: {', '.join(part.holds)}" for part in self.held)
        return reasons or ("excused" if self.total is None else "final")

    @property
    def total(self) -> float | None:
        """The total in percent, rounded half up. None while a part is held, or if no lab counts."""
        weights = [(Fraction(str(part.lab.weight)), part.share) for part in self.parts if part.counts]
        if self.held or not weights:
            return None
        mean = sum(weight * share for weight, share in weights) / sum(weight for weight, _ in weights)
        return math.floor(mean * 10_000 + Fraction(1, 2)) / 100

    @property
    def slip_days(self) -> int | None:
        """How many they have used. None while that is not certain."""
        standings = [part.standing for part in self.parts if part.standing]
        if not all(standing.knows_slip_days for standing in standings):
            return None
        return sum(standing.lateness.slip_days for standing in standings)


@dataclass(frozen=True)
class CourseGrades:
    labs: Sequence[CountedLab]  # in the order of their due dates
    terms: Sequence[Term]
    slip_days: int  # each student's budget


def work_out_totals(course: Course, grades: Mapping[str, LabGrades]) -> CourseGrades:
    """Return every student's term. `grades` has each lab that is graded."""
    if lost := lost_labs(course):
        raise CourseError("\n".join(lost))
    labs = _counted_labs(course, grades)
    found: dict[str, dict[str, Standing]] = defaultdict(dict)
    for name in (lab.name for lab in labs if lab.name in grades):
        for standing in grades[name].standings:
            found[standing.person or f"{name}/{standing.id}"].setdefault(name, standing)
    terms = []
    for key, standings in sorted(found.items()):
        first = next(iter(standings.values()))
        parts = []
        for lab in labs:
            own = standings.get(lab.name)
            if lab.name not in grades:
                holds = {"not graded": f"Grade it, or set labs.{lab.name}.weight = 0 in course.toml."}
                parts.append(Part(lab, None, None, holds))
            elif own and "missing" not in own.holds:
                parts.append(Part(lab, own, own.final, _details(own)))
            else:
                others = _may_be_theirs(standings, grades[lab.name], found)
                parts.append(_missing_part(course.settings, lab, own, others))
        parts = [part if part.lab.weight else replace(part, holds={}) for part in parts]
        if not first.person:
            unknown = {"not on the roster": "Add the student, or their id on the platform, to the roster."}
            parts = [replace(part, holds=unknown if part.standing else {}, points=None) for part in parts]
        terms.append(Term(key, first, _with_lowest_dropped(parts, course.settings.total.drop_lowest)))
    return CourseGrades(labs, terms, course.settings.late.slip_days)


def _counted_labs(course: Course, grades: Mapping[str, LabGrades]) -> list[CountedLab]:
    names = by_due_date(course.settings, course.lab_names)
    given = {name: course.settings.of_lab(name).weight for name in names}
    if any(given.values()) and (lacking := [name for name in names if given[name] is None]):
        raise CourseError(
            f"In course.toml some labs have a `weight`, but not {', '.join(lacking)}. Give each one, or 0."
        )
    labs = []
    for name, weight in given.items():
        most = grades[name].max_score if name in grades else 0
        if weight is None:
            weight = most if name in grades else 1  # any weight holds the totals until it is graded
        labs.append(CountedLab(name, most, weight))
    if not any(lab.weight for lab in labs):
        raise CourseError("No lab counts towards the total. Give one a `weight` above 0 in course.toml.")
    return labs


def _details(standing: Standing) -> dict[str, str]:
    return {reason: hold.detail for reason, hold in standing.holds.items()}


def _may_be_theirs(
    own: Mapping[str, Standing], lab: LabGrades, everyone: Mapping[str, Mapping[str, Standing]]
) -> list[str]:
    """Name the lab's submissions that may be from the student whose standings, by lab, are `own`."""
    platforms = {standing.platform for standing in own.values()}
    # Without a roster, ids tell students apart only within one platform.
    return [
        other.label
        for other in lab.standings
        if not other.person
        or (not other.student and other.platform not in platforms and not everyone[other.person].keys() & own)
    ]


def _missing_part(
    settings: Settings, lab: CountedLab, standing: Standing | None, others: Sequence[str]
) -> Part:
    """Return the part of a student with no submission. `others` are submissions that may be theirs."""
    holds = _details(standing) if standing else {}
    if others:
        holds["missing"] = f"Nothing was handed in, unless it is {' or '.join(others)}."
    elif settings.total.missing == "zero":
        holds.pop("missing", None)
    else:
        holds["missing"] = 'Nothing was handed in. Clear that, excuse them, or set total.missing = "zero".'
    return Part(lab, standing, None if holds else 0.0, holds)


def _with_lowest_dropped(parts: Sequence[Part], count: int) -> Sequence[Part]:
    """Drop the lowest shares, of equal ones the heaviest first. One lab always stays."""
    if any(part.holds for part in parts):
        return parts
    ranked = sorted((part for part in parts if part.counts), key=lambda part: (part.share, -part.lab.weight))
    dropped = {part.lab for part in ranked[:-1][:count]}
    return [replace(part, is_dropped=part.lab in dropped) for part in parts]
