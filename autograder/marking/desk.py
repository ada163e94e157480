"""One lab as the server holds it between requests: its records, its guides, and who has which answer open."""

import hashlib
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from autograder.course import find_course
from autograder.marking.order import alike_order
from autograder.master.rubric import Guide, marking_guides
from autograder.master.versions import solution_version, solutions
from autograder.results.grades import work_out_grades
from autograder.results.records import Records
from autograder.results.scores import Score
from autograder.results.shelf import Summary

# An open page renews its claim every few seconds, and one in the background every minute.
CLAIM_SECONDS = 150


def answer_key(lab: str, submission: str) -> str:
    """Stand for a submission in addresses and sheets, which must not give away whose it is."""
    return hashlib.sha256(f"{lab}/{submission}".encode()).hexdigest()[:12]


def needs_marking(score: Score) -> bool:
    """Tell whether an answer is handed out to markers. A flagged one waits for whoever reads the flags."""
    return score.hold not in (None, "flagged")


@dataclass(frozen=True)
class Pile:
    """The answers to one exercise or question."""

    order: list[str]  # submissions
    scores: Mapping[str, Score]  # by submission

    @property
    def waiting(self) -> int:
        """How many answers still need marking."""
        return sum(map(needs_marking, self.scores.values()))

    @property
    def flagged(self) -> list[str]:
        """The submissions whose answer is flagged, in order."""
        return [submission for submission in self.order if self.scores[submission].hold == "flagged"]


class Desk:
    """Use it only inside `with desk.in_use()`."""

    def __init__(self, root: Path, lab: str) -> None:
        self._root, self.lab = root, lab
        self._lock = threading.Lock()
        self._course_stamp: object = None
        self._masters = find_course(root).masters_folder(lab)
        self._shelf_stamp: object = None
        self._summaries: dict[str, Summary] = {}
        self._orders: dict[str, tuple[object, list[str]]] = {}
        self._labels: tuple[object, dict[str, str]] = None, {}
        self._claims: dict[tuple[str, str], tuple[str, float]] = {}  # by name and marker
        self.submissions: dict[str, str] = {}  # by `answer_key`

    @contextmanager
    def in_use(self) -> Iterator["Desk"]:
        """Wait for other requests, and take in whatever other commands have changed."""
        with self._lock:
            self._follow_the_course()
            self.records.catch_up()
            self._follow_the_reports()
            yield self

    def key(self, submission: str) -> str:
        """Return the key that stands for a submission in addresses and sheets."""
        return answer_key(self.lab, submission)

    def label(self, submission: str) -> str:
        """Return the student's name and the submission's id."""
        roster = self.records.course.roster_path
        stamp = (self._shelf_stamp, roster.stat().st_mtime_ns if roster.exists() else None)
        if stamp != self._labels[0]:
            standings = work_out_grades(self.records).standings
            self._labels = stamp, {standing.id: standing.label for standing in standings}
        return self._labels[1].get(submission, submission)

    def scores(self, name: str) -> dict[str, Score]:
        """Return the score of each answer to `name`, by submission."""
        return self.records.scores_for(name, self._summaries)

    def pile(self, name: str) -> Pile:
        """Return the answers to `name`, with alike ones next to each other."""
        scores = self.scores(name)
        stamp = [(submission, score.version, score.answer.auto_score) for submission, score in scores.items()]
        if name not in self._orders or self._orders[name][0] != stamp:
            keys = alike_order({self.key(submission): score.answer for submission, score in scores.items()})
            self._orders[name] = stamp, [self.submissions[key] for key in keys]
        return Pile(self._orders[name][1], scores)

    def hand_out(self, name: str, marker: str, after: str | None) -> str | None:
        """Give the marker the next answer that needs marking and that no one else has open."""
        pile, taken = self.pile(name), self._taken(name, marker)
        start = pile.order.index(after) + 1 if after and after in pile.scores else 0
        for submission in pile.order[start:] + pile.order[:start]:
            if submission != after and submission not in taken and needs_marking(pile.scores[submission]):
                self.claim(name, marker, submission)
                return submission
        self._claims.pop((name, marker), None)
        return None

    def claim(self, name: str, marker: str, submission: str) -> str | None:
        """Note that the marker has this answer open. Return another marker who has it open too."""
        self._claims[name, marker] = submission, time.monotonic() + CLAIM_SECONDS
        return self._taken(name, marker).get(submission)

    def close(self) -> None:
        """Close the lab's records."""
        with self._lock:
            if self._course_stamp:
                self.records.close()

    def _taken(self, name: str, marker: str) -> dict[str, str]:
        """Return the other markers, by the submission whose answer to `name` they have open."""
        now = time.monotonic()
        return {
            submission: other
            for (claimed, other), (submission, until) in self._claims.items()
            if claimed == name and other != marker and until > now
        }

    def _follow_the_course(self) -> None:
        # A regrade may follow a change to a lab's data, or to an earlier lab that slip days depend on.
        graded = sorted(self._root.glob("reports/*"))
        files = [self._root / "course.toml", *sorted(self._masters.glob("*.ipynb")), *graded]
        stamp = [(path, path.stat().st_mtime_ns) for path in files]
        if stamp != self._course_stamp:
            course = find_course(self._root)
            master = course.master(self.lab)
            self.guides: dict[str, Guide] = marking_guides(self.lab, master)
            self.solutions: dict[str, str] = (
                course.assignment(self.lab).solutions(with_tests=True)
                if course.is_adopted(self.lab)
                else solutions(solution_version(self.lab, master))
            )
            records = Records(course, self.lab)
            if self._course_stamp:
                records.shelf = self.records.shelf  # which spares reading every report again
                records.shelf.rulings = records.log.rulings
                self.records.close()
            self.records: Records = records
            self._course_stamp = stamp

    def _follow_the_reports(self) -> None:
        # Filing a report changes the log, and removing one changes the folder.
        folder = self.records.shelf.folder
        log, course = self.records.log, self.records.course
        files = [folder]
        if groups := course.settings.of_lab(self.lab).groups:
            files += [self._root / groups, course.roster_path]
        times = [(path, path.stat().st_mtime_ns) for path in files if path.exists()]
        # A clearance can change which of a group's submissions counts.
        clearances = sum(map(len, log.clearances.values())) if groups else None
        stamp = (log.last_filing, len(log.all_rulings), times, clearances)
        if stamp != self._shelf_stamp:
            self._summaries = self.records.shelf.summaries()
            if groups:  # a group's work is marked once, however many of them handed it in
                counting = work_out_grades(self.records).submissions
                self._summaries = {
                    key: summary for key, summary in self._summaries.items() if key in counting
                }
            self.submissions = {self.key(submission): submission for submission in self._summaries}
            self._shelf_stamp = stamp
