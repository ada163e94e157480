"""The late policy of course.toml, applied to one submission."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from autograder.report import Receipt
from autograder.settings import Extension, Settings


@dataclass(frozen=True)
class Lateness:
    submitted_at: datetime | None = None  # in the course's time zone, like `due`
    due: datetime | None = None  # with any extension
    extension: timedelta = timedelta()
    days: int = 0
    percent: float = 0  # for the days that no slip day covers
    doubt: str | None = None  # why a person has to decide
    slip_days: int = 0  # used on this lab
    slip_days_left: int | None = None  # after this lab; None where the course gives none, or it is unknown


def due_date(settings: Settings, lab: str) -> datetime | None:
    """Return the lab's due date in the course's time zone, or None."""
    due = settings.of_lab(lab).due
    return due and settings.local(due)


def penalty_percent(settings: Settings, days: int) -> float:
    """Return the share of the score that this many late days cost."""
    return min(days * settings.late.percent_per_day, 100)


def longest(settings: Settings, lab: str, extensions: Sequence[Extension]) -> Extension | None:
    """Return the extension that ends last."""
    due = due_date(settings, lab)
    if not due or not extensions:
        return None
    dated = [extension for extension in extensions if extension != "waived"]
    if len(dated) < len(extensions):
        return "waived"
    return max(dated, key=lambda extension: _extended(settings, due, extension))


def _extended(settings: Settings, due: datetime, extension: datetime | float) -> datetime:
    return settings.local(extension if isinstance(extension, datetime) else due + timedelta(days=extension))


def lateness(
    settings: Settings, lab: str, receipt: Receipt, time: datetime | None, extension: Extension | None
) -> Lateness:
    """Work out how late a submission is. `time`, the instructor's or Moodle's, overrides the receipt's."""
    time = time or (receipt.submitted_at if receipt.time_source != "commit" else None)
    time, first_due = time and settings.local(time), due_date(settings, lab)
    if extension == "waived":
        return Lateness(time)
    due, extra = first_due, timedelta()
    if first_due and extension is not None:
        due = _extended(settings, first_due, extension)
        extra = _between(first_due, due)
    if time and due:
        late = _between(due, time)
        is_late = late > timedelta(minutes=settings.late.grace_minutes)
        days = math.ceil(late / timedelta(days=1)) if is_late else 0
        return Lateness(time, due, extra, days, penalty_percent(settings, days))
    doubt = None if time or not settings.late.percent_per_day else _doubt(settings, lab, receipt, due)
    return Lateness(time, due, extra, doubt=doubt)


def _doubt(settings: Settings, lab: str, receipt: Receipt, due: datetime | None) -> str | None:
    if receipt.marked_late:
        return "Canvas marks it late, but gives no time."
    if not due or receipt.platform == "canvas":
        return None
    if receipt.submitted_at and receipt.submitted_at > due:
        return "Its commit is dated after the due date, and the time of the push is unknown."
    if settings.labs[lab].assume_on_time:
        return None
    known = (
        "Only its commit's date is known, which a student can set"
        if receipt.submitted_at
        else "It has no time"
    )
    return f"{known}. With assume_on_time = true, it counts as on time."


def _between(start: datetime, end: datetime) -> timedelta:
    # Within one zone Python subtracts clock readings, which is an hour off across a change of the clocks.
    return end.astimezone(UTC) - start.astimezone(UTC)
