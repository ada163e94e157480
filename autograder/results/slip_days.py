"""Spends each student's free late days for the term, in the order of the labs' due dates."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from autograder.results.holds import ABOUT_TIME, Hold
from autograder.results.lateness import due_date, penalty_percent
from autograder.results.standing import Standing
from autograder.settings import Settings


def by_due_date(settings: Settings, labs: Iterable[str]) -> list[str]:
    """Return the labs in the order of their due dates, and then those that have none. Names break a tie."""
    times = {lab: due.timestamp() if (due := due_date(settings, lab)) else float("inf") for lab in labs}
    return sorted(times, key=lambda lab: (times[lab], lab))


def due_before(settings: Settings, lab: str) -> list[str]:
    """Return the labs that get a student's slip days before this one does."""
    order = by_due_date(settings, {lab, *(name for name, own in settings.labs.items() if own.due)})
    return order[: order.index(lab)]


class EarlierLab:
    """How late each student was with a lab that was due before. `standings` is None until it is graded."""

    def __init__(self, name: str, standings: Sequence[Standing] | None) -> None:
        self.name, self._is_graded = name, standings is not None
        self._own = {standing.person: standing for standing in standings or () if standing.person}
        self._late_strangers = [
            standing
            for standing in standings or ()
            if not standing.student and (standing.lateness.days or standing.lateness.doubt)
        ]

    def days(self, student: Standing) -> int:
        """Return how many late days the student was charged on this lab."""
        own = self._own.get(student.person or "")
        return _days_charged(own) if own else 0

    def doubt(self, student: Standing) -> str | None:
        """Return why the student's days on this lab are not certain."""
        if not self._is_graded:
            return f"{self.name} was due before, and is not graded."
        if not student.person:
            return f"The roster has no one for it, so its days on {self.name} are unknown."
        own = self._own.get(student.person)
        if own and own.holds.keys() & set(ABOUT_TIME):
            return f"Their time on {self.name} is not settled."
        if own and own.holds and not own.scores and (own.lateness.days or own.lateness.doubt):
            return f"Their late work on {self.name} has no scores yet."
        if not own or "missing" in own.holds:
            # Without a roster, ids tell students apart only within one platform.
            for other in self._late_strangers:
                if not other.person or other.platform != student.platform:
                    return f"{other.label} was late with {self.name}, and may be this student."
        return None


def spend_slip_days(
    settings: Settings, standing: Standing, earlier: Sequence[EarlierLab]
) -> tuple[Standing, Hold | None]:
    """Spend the days that earlier labs left. Return the standing, and a hold if that rests on a guess."""
    available = max(settings.late.slip_days - sum(lab.days(standing) for lab in earlier), 0)
    days = _days_charged(standing)
    used = min(days, available)
    percent = penalty_percent(settings, days - used)
    doubts = " ".join(filter(None, (lab.doubt(standing) for lab in earlier)))
    is_guess = days and doubts and settings.late.percent_per_day
    hold = Hold(doubts, f"{used} of {days} days. {doubts}") if is_guess else None
    # Without a hold, nobody would check the number before the student reads it.
    left = None if doubts and not hold else available - used
    lateness = replace(standing.lateness, percent=percent, slip_days=used, slip_days_left=left)
    return replace(standing, lateness=lateness), hold


def _days_charged(standing: Standing) -> int:
    """Count the late days that cost something: none if the lab is excused, or a person set its grade."""
    return standing.lateness.days if standing.scores and not standing.is_excused else 0
