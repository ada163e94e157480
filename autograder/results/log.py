"""A lab's log in memory, arranged for looking things up."""

from collections import defaultdict
from collections.abc import Iterable

from autograder.results.entries import (
    Clearance,
    Entry,
    Filing,
    Mark,
    Move,
    NbgraderDate,
    NbgraderFlag,
    Rubric,
    Ruling,
    Upgrade,
)


class Log:
    def __init__(self) -> None:
        self.last_id = 0
        self.last_filing = 0
        self.is_upgraded = False
        self.filings: dict[str, list[Filing]] = {}  # by submission, oldest first
        self.marks: dict[str, dict[str, list[Mark]]] = {}  # by submission and name, oldest first
        self.moves: dict[str, Move] = {}  # by the old name
        self.clearances: dict[str, list[Clearance]] = {}  # by submission, oldest first
        self.nbgrader_dates: dict[str, NbgraderDate] = {}  # by submission
        self.nbgrader_flags: dict[str, bool] = {}  # by submission
        self.rubrics: dict[str, Rubric] = {}  # by question
        self.all_rubrics: list[Rubric] = []
        self.rulings: dict[str, Ruling] = {}  # by exercise
        self.all_rulings: list[Ruling] = []
        self._same_as: dict[str, dict[str, str]] = defaultdict(dict)

    def extend(self, entries: Iterable[Entry]) -> None:
        """Take in the entries that follow `last_id`."""
        for entry in entries:
            self.last_id = entry.id
            match entry:
                case Mark():
                    self.marks.setdefault(entry.submission, {}).setdefault(entry.name, []).append(entry)
                case Filing():
                    self.filings.setdefault(entry.submission, []).append(entry)
                    self.last_filing = entry.id
                    self._same_as[entry.submission] |= entry.same_as
                case Move():
                    self.moves[entry.old] = entry
                case Clearance():
                    self.clearances.setdefault(entry.submission, []).append(entry)
                case NbgraderDate():
                    self.nbgrader_dates[entry.submission] = entry
                case NbgraderFlag():
                    self.nbgrader_flags[entry.submission] = entry.flagged
                case Rubric():
                    self.rubrics[entry.name] = entry
                    self.all_rubrics.append(entry)
                case Ruling():
                    self.rulings[entry.name] = entry
                    self.all_rulings.append(entry)
                case Upgrade():
                    self.is_upgraded = True

    def filing(self, submission: str) -> Filing | None:
        """Return the submission's latest filing."""
        filings = self.filings.get(submission)
        return filings[-1] if filings else None

    def file_when(self, submission: str, entry: int) -> str | None:
        """Return the digest of the file that counted when the entry with this id was made."""
        earlier = [filing.file for filing in self.filings.get(submission, ()) if filing.id < entry]
        return earlier[-1] if earlier else None

    def history(self, submission: str, name: str) -> list[Mark]:
        """Return every mark on any version of one answer, oldest first."""
        return self.marks.get(submission, {}).get(name, [])

    def mark(self, submission: str, name: str, version: str) -> Mark | None:
        """Return the mark that applies to this version of the answer: the latest that was given to it."""
        history = self.history(submission, name)
        if not history:
            return None
        versions = self.names_of_version(submission, version)
        return next((mark for mark in reversed(history) if mark.version in versions), None)

    def names_of_version(self, submission: str, version: str) -> set[str]:
        """Return the version, and any that an earlier way of reading gave the same answer."""
        same_as, versions = self._same_as.get(submission, {}), {version}
        while (version := same_as.get(version, version)) not in versions:
            versions.add(version)
        return versions

    def rubric_when(self, name: str, entry: int) -> Rubric | None:
        """Return the question's rubric as it stood when the entry with this id was made."""
        earlier = [rubric for rubric in self.all_rubrics if rubric.name == name and rubric.id < entry]
        return earlier[-1] if earlier else None

    def clearance(self, submission: str, hold: str, facts: str) -> Clearance | None:
        """Return the latest clearance of this hold under these facts."""
        for clearance in reversed(self.clearances.get(submission, ())):
            if (clearance.hold, clearance.facts) == (hold, facts):
                return clearance
        return None
