"""What the log says about one submission, in words."""

from dataclasses import dataclass
from datetime import datetime
from itertools import zip_longest

from autograder.results.entries import Mark, Rubric, Ruling
from autograder.results.log import Log
from autograder.results.scores import rubric_total
from autograder.results.tables import points


@dataclass(frozen=True)
class Event:
    id: int
    time: datetime
    author: str
    about: str
    what: str


def history_of(log: Log, submission: str, shared: str | None = None) -> list[Event]:
    """List all that bears on a student's grade, oldest first. `shared` is a partner's submission."""
    events = _class_events(log)
    for name in {submission, shared or submission}:
        events += _own_events(log, name)
    return sorted(events, key=lambda event: event.id)


def _class_events(log: Log) -> list[Event]:
    """List the rulings and the edits of rubrics, which can move anyone's score."""
    changes: list[tuple[Ruling | Rubric, str]] = [
        (ruling, "Changed its mistakes' costs or texts, or its void checks, for the class.")
        for ruling in log.all_rulings
    ]
    changes += [
        (rubric, "Changed its rubric, for the class.")
        for rubric in log.all_rubrics
        if log.rubric_when(rubric.name, rubric.id)
    ]
    return [Event(entry.id, entry.time, entry.author, entry.name, what) for entry, what in changes]


def _own_events(log: Log, submission: str) -> list[Event]:
    """List a submission's files, marks and clearances."""
    events = []
    file = None
    for filing in log.filings.get(submission, ()):
        what = "Graded again." if filing.file == file else f"Graded the file {filing.file[:8]}."
        events.append(Event(filing.id, filing.time, filing.author, "the submission", what))
        file = filing.file
    for name in log.marks.get(submission, ()):
        events += mark_history(log, submission, name)
    for clearance in log.clearances.get(submission, ()):
        grade = "" if clearance.score is None else f" with the grade {points(clearance.score)}"
        what = f"Cleared{grade}. Reason: {clearance.reason}"
        events.append(Event(clearance.id, clearance.time, clearance.author, clearance.hold, what))
    return events


def mark_history(log: Log, submission: str, name: str) -> list[Event]:
    """Return each mark on one answer, oldest first."""
    filing = log.filing(submission)
    versions = log.names_of_version(submission, filing.versions.get(name, "")) if filing else set()
    marks = log.history(submission, name)
    return [
        Event(mark.id, mark.time, mark.author, name, _in_words(mark, log, mark.version in versions))
        for mark, later in zip_longest(marks, marks[1:])
        if not (later and _is_typed_on(mark, later))
    ]


def _is_typed_on(mark: Mark, later: Mark) -> bool:
    """Tell whether the later mark only goes on with a comment that was saved while it was being typed."""
    ignored = {"id", "time", "request", "comment"}
    is_longer = bool(mark.comment) and later.comment.startswith(mark.comment)
    return is_longer and mark.model_dump(exclude=ignored) == later.model_dump(exclude=ignored)


def _in_words(mark: Mark, log: Log, is_current: bool) -> str:
    given = mark.score
    if given is None and mark.items is not None and (rubric := log.rubric_when(mark.name, mark.id)):
        given = rubric_total(rubric.items, mark.items, mark.out_of)
    parts = [
        "" if is_current else "On another version of the answer:",
        "No score." if given is None else f"{points(given)} of {points(mark.out_of)}.",
        f"Extra credit {points(mark.extra_credit)}." if mark.extra_credit else "",
        "Flagged." if mark.flagged else "",
        f"Held: {mark.doubt}." if mark.doubt else "",
        f"Comment: {mark.comment}" if mark.comment else "",
        f"Reason: {mark.reason}" if mark.reason else "",
    ]
    return " ".join(filter(None, parts))
