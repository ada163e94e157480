"""Makes nbgrader's gradebook and the log agree. Each command takes this step before it reads a lab."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from autograder.course import Course
from autograder.master.versions import student_version
from autograder.platforms.nbgrader import inherited, upgrade
from autograder.platforms.nbgrader.adopted_gradebook import AdoptedGradebook
from autograder.platforms.nbgrader.adopted_notebooks import write_adopted_notebooks
from autograder.platforms.nbgrader.database import Database, open_database
from autograder.platforms.nbgrader.entered import AUTHOR, read_in
from autograder.platforms.nbgrader.gradebook import Gradebook, gradebook_id
from autograder.platforms.nbgrader.mirror import write_marks, write_notebooks
from autograder.results.entries import NbgraderDate
from autograder.results.grades import work_out_grades
from autograder.results.lateness import due_date
from autograder.results.nbgrader_dates import WHOLE_LAB, extension_seconds, unanswered
from autograder.results.records import Records
from autograder.results.standing import LabGrades, Standing


@dataclass(frozen=True)
class OpenLab:
    """A lab's records and its gradebook, while no other command can change them."""

    records: Records
    _db: Database

    def read_in(self) -> None:
        """Take what people entered in nbgrader into the log, and change nothing that they see."""
        self._exchange(write=False)

    def sync_marks(self) -> None:
        """Read in what people entered, and then write the marks and the scores to the gradebook."""
        self._exchange(write=True)

    def sync(self, worksheet: Path | None = None) -> LabGrades:
        """Exchange marks, names and dates with the gradebook. Return the grades as they then stand."""
        self.sync_marks()
        grades = work_out_grades(self.records, worksheet)
        with self._db.transaction():
            course, name = self.records.course, self.records.lab.name
            if course.is_adopted(name):
                book: Gradebook = AdoptedGradebook(self._db, course.assignment(name))
            else:
                book = Gradebook(self._db, name)
            if _read_in_dates(book, self.records, grades):
                grades = work_out_grades(self.records, worksheet)
            _write_dates(book, self.records, grades)
        return grades

    def _exchange(self, write: bool) -> None:
        course, name = self.records.course, self.records.lab.name
        if write:
            self.records.shelf.summaries()  # read now, since formgrader can't save during the transaction
        if course.is_adopted(name):
            self._exchange_adopted(write)
            return
        is_old = upgrade.needs_upgrade(self._db, name)
        if is_old:
            self._db.copy_once(course.root / upgrade.COPY)
        with self._db.transaction():
            book = Gradebook(self._db, name)
            if is_old:
                upgrade.upgrade(book, self.records)
            read_in(book, book.rows(), self.records)
            if write or is_old:
                release = student_version(name, course.master(name))
                version = book.match_release(release)
                write_marks(book, self.records)
                write_notebooks(book, self.records, release, version)

    def _exchange_adopted(self, write: bool) -> None:
        course = self.records.course
        inherited.keep_a_copy(self._db, course.gradebook)
        with self._db.transaction():
            book = AdoptedGradebook(self._db, course.assignment(self.records.lab.name))
            inherited.inherit_marks(book, self.records)
            read_in(book, book.rows(), self.records)
            if write:
                version = book.match_masters()
                write_marks(book, self.records)
                write_adopted_notebooks(book, self.records, version)


@contextmanager
def open_lab(course: Course, lab: str) -> Iterator[OpenLab]:
    """Open a lab. Until the end, no other command changes the gradebook, the reports or what they yield."""
    course.master(lab)  # raises an error for an unknown lab, before any file is made
    with open_database(course.gradebook) as db, closing(Records(course, lab)) as records:
        yield OpenLab(records, db)


def register_lab(course: Course, lab: str) -> None:
    """Make the gradebook's assignment match the lab, and keep every mark."""
    with open_lab(course, lab) as opened:
        opened.sync_marks()


def _in_the_gradebook(grades: LabGrades) -> list[Standing]:
    """Return the standings whose own submission has scores. nbgrader knows no groups."""
    return [
        standing for standing in grades.standings if standing.scores and standing.id == standing.submission
    ]


def _our_dates(records: Records, grades: LabGrades) -> dict[str, float | None]:
    """Return the due date and each extension, by course.toml."""
    due = due_date(records.course.settings, records.lab.name)
    extensions = {standing.id: extension_seconds(standing) for standing in _in_the_gradebook(grades)}
    return {WHOLE_LAB: due.timestamp() if due else None, **extensions}


def _read_in_dates(book: Gradebook, records: Records, grades: LabGrades) -> bool:
    """Log the dates that someone changed in nbgrader, and tell whether there were any."""
    noted, rows = book.noted_dates(), book.submissions()
    with records.writing() as entries:
        for submission, ours in _our_dates(records, grades).items():
            theirs = book.due() if submission == WHOLE_LAB else rows[gradebook_id(submission)].extension
            if theirs != noted.get(submission):
                entries.append(NbgraderDate(author=AUTHOR, submission=submission, theirs=theirs, ours=ours))
    return bool(entries)


def _write_dates(book: Gradebook, records: Records, grades: LabGrades) -> None:
    """Write names, times and penalties. A date that a person set stays until course.toml answers it."""
    dates = _our_dates(records, grades)
    for submission, ours in dates.items():
        if entry := unanswered(records.log, submission, ours):
            dates[submission] = entry.theirs
    book.set_due(dates[WHOLE_LAB])
    for standing in _in_the_gradebook(grades):
        student = gradebook_id(standing.id)
        book.set_lateness(student, standing.lateness.submitted_at, dates[standing.id], standing.penalty)
        if standing.name:
            book.set_name(student, standing.name, standing.student.email if standing.student else "")
    book.note_dates(dates)
