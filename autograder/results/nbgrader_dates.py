"""Due dates and extensions that someone set in nbgrader. They hold grades, since only course.toml counts."""

from datetime import UTC, datetime

from autograder.results.entries import NbgraderDate
from autograder.results.holds import Hold
from autograder.results.log import Log
from autograder.results.standing import Standing
from autograder.results.tables import points

WHOLE_LAB = ""  # in place of a submission's id, for the due date


def extension_seconds(standing: Standing) -> float | None:
    """Return the extension that course.toml gives, as the log states one."""
    return standing.lateness.extension.total_seconds() or None


def unanswered(log: Log, submission: str, ours: float | None) -> NbgraderDate | None:
    """Return nbgrader's date if it differs from `ours`, unless course.toml was changed since."""
    entry = log.nbgrader_dates.get(submission)
    return entry if entry and entry.ours == ours != entry.theirs else None


def date_warnings(due: datetime | None, log: Log) -> list[str]:
    """Warn if someone set the lab's due date in nbgrader, where it has no effect."""
    entry = unanswered(log, WHOLE_LAB, due.timestamp() if due else None)
    return [f"{_due_text(entry)} Only the one in course.toml counts."] if entry else []


def date_hold(standing: Standing, due: datetime | None, log: Log) -> Hold | None:
    """Return a hold where a date from nbgrader might change this student's grade."""
    texts, entries = [], []
    if entry := unanswered(log, standing.id, extension_seconds(standing)):
        days = points((entry.theirs or 0) / 86_400)
        texts.append(f"Its extension was set to {days} days in nbgrader, and course.toml differs.")
        entries.append(entry.id)
    if entry := unanswered(log, WHOLE_LAB, due.timestamp() if due else None):
        time = standing.lateness.submitted_at
        earlier = min(date for date in (entry.ours, entry.theirs) if date is not None)
        if not time or time.timestamp() > earlier:
            texts.append(_due_text(entry))
            entries.append(entry.id)
    return Hold(" ".join(texts), repr(entries)) if texts else None


def _due_text(entry: NbgraderDate) -> str:
    if entry.theirs is None:
        return "The due date was removed in nbgrader."
    return (
        f"The due date was set to {datetime.fromtimestamp(entry.theirs, UTC):%Y-%m-%d %H:%M} UTC in nbgrader."
    )
