"""The late policy of course.toml, applied to one submission."""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from autograder.report import Receipt
from autograder.settings import Extension, LabSettings, Settings


@dataclass(frozen=True)
class Lateness:
    submitted_at: datetime | None = None  # in the course's time zone, like `due`
    due: datetime | None = None  # with any extension
    extension: timedelta = timedelta()
    days: int = 0
    percent: float = 0
    doubt: str | None = None  # why a person has to decide


def due_date(settings: Settings, lab: str) -> datetime | None:
    due = settings.labs.get(lab, LabSettings()).due
    return due and _local(due, settings)


def lateness(
    settings: Settings, lab: str, receipt: Receipt, time: datetime | None, extension: Extension | None
) -> Lateness:
    """`time` is one that the student could not have set."""
    time, first_due = time and _local(time, settings), due_date(settings, lab)
    if extension == "waived":
        return Lateness(time)
    due, extra = first_due, timedelta()
    if first_due and extension is not None:
        later = extension if isinstance(extension, datetime) else first_due + timedelta(days=extension)
        due = _local(later, settings)
        extra = _between(first_due, due)
    if time and due:
        late = _between(due, time)
        days = (
            math.ceil(late / timedelta(days=1))
            if late > timedelta(minutes=settings.late.grace_minutes)
            else 0
        )
        return Lateness(time, due, extra, days, min(days * settings.late.percent_per_day, 100))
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
    return (
        "Only its commit's date is known, which a student can set."
        if receipt.submitted_at
        else "It has no time."
    )


def _local(time: datetime, settings: Settings) -> datetime:
    zone = settings.timezone or UTC
    return time.astimezone(zone) if time.tzinfo else time.replace(tzinfo=zone)


def _between(start: datetime, end: datetime) -> timedelta:
    # Within one zone Python subtracts clock readings, which is an hour off across a change of the clocks.
    return end.astimezone(UTC) - start.astimezone(UTC)
