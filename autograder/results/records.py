"""All that is stored about one lab: its reports and its log."""

import getpass
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager

from autograder.course import Course
from autograder.lab import Lab
from autograder.report import Report
from autograder.results.entries import Entry, Ruling
from autograder.results.log import Log
from autograder.results.ruled import ruled_report
from autograder.results.scores import Score, lab_maxima, score_of, scores_of
from autograder.results.shelf import Shelf, Summary, reports_folder
from autograder.results.store import Store, store_path


def local_user() -> str:
    """Return the name that the log gives to whoever runs a command."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container may run under a number that has no name
        return "instructor"


class Records:
    """Holds the store open, so close it. Threads that share it must take turns."""

    def __init__(self, course: Course, lab: str) -> None:
        self.course, self.lab = course, course.lab(lab)
        self.maxima = lab_maxima(self.lab)
        self.log = Log()
        self.shelf = Shelf(reports_folder(course, lab), lab, self.log.rulings)
        self._store = Store(course.root)
        self._others: dict[str, Records] = {}
        self.catch_up()

    def of_lab(self, lab: str) -> "Records":
        """Return another lab's records, up to date. They stay open until these are closed."""
        if lab not in self._others:
            self._others[lab] = Records(self.course, lab)
        self._others[lab].catch_up()
        return self._others[lab]

    def catch_up(self) -> None:
        """Read what has been added to the log, by any process."""
        self.log.extend(self._store.read(self.lab.name, after=self.log.last_id))

    @contextmanager
    def writing(self) -> Iterator[list[Entry]]:
        """Give a list to add entries to, and store all of them or none. Meanwhile `log` is up to date."""
        entries: list[Entry] = []
        with self._store.transaction():
            self.catch_up()
            yield entries
            for entry in entries:
                self._store.append(self.lab.name, entry)
        self.catch_up()

    def report(self, submission: str) -> Report:
        """Return a submission's report, with the instructor's rulings applied."""
        return ruled_report(self.shelf.read(submission)[0], self.log.rulings)

    def release(self, digest: str) -> Lab:
        """Return the version of the lab with this digest, or else the present one."""
        return next((lab for lab in self.lab.earlier if lab.digest == digest), self.lab)

    def scores(self, submission: str) -> dict[str, Score]:
        """Return the score of each of a submission's answers, by name."""
        return scores_of(self.lab, self.shelf.summary(submission), self.log)

    def scores_for(self, name: str, among: Mapping[str, Summary] | None = None) -> dict[str, Score]:
        """Return the score of each answer to `name` by submission, in all reports or just `among` these."""
        summaries = self.shelf.summaries() if among is None else among
        found = {key: score_of(name, self.maxima, summary, self.log) for key, summary in summaries.items()}
        return {submission: score for submission, score in found.items() if score}

    def close(self) -> None:
        """Close the store, and those of any other labs that were opened through this one."""
        for other in self._others.values():
            other.close()
        self._store.close()


def lost_labs(course: Course) -> list[str]:
    """Return a warning for each lab that was graded, and has since been renamed or removed."""
    folders = {folder.name for folder in course.root.glob("reports/*") if any(folder.glob("*.json"))}
    if not (others := folders - set(course.lab_names)):
        return []
    with closing(Store(course.root)) as store:
        lost = [lab for lab in store.labs() if lab in others]  # `grade --out` may have made the rest
    return [
        f"reports/{lab}/ holds the grades of a lab that the course no longer has. Its marks stay under that "
        "name, and count for no other lab. Give the lab its name back, or delete that folder."
        for lab in lost
    ]


def lab_rulings(course: Course, lab: str) -> dict[str, Ruling]:
    """Return the lab's rulings, by exercise, without making a store in a course that has none."""
    if not store_path(course.root).exists():
        return {}
    with closing(Records(course, lab)) as records:
        return records.log.rulings
