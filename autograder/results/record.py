"""Takes a batch of reports into the course: reports/, autograded/ and the gradebook."""

import json
import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autograder.course import Course
from autograder.errors import CourseError, Refused
from autograder.intake.submission import Submission
from autograder.lab import Lab
from autograder.platforms.nbgrader.gradebook import Gradebook, digest, gradebook_id, open_gradebook
from autograder.platforms.nbgrader.marks import Answer
from autograder.report import Receipt, Report, read_report, write_report


@dataclass(frozen=True)
class Change:
    """What a regrade did to one student. A score is None where the submission could not be graded."""

    student: str
    before: dict[str, float | None]  # by exercise
    after: dict[str, float | None]
    reopened: list[str]
    overridden: list[str]  # exercises whose score changed under a person's mark


@dataclass(frozen=True)
class Recorded:
    new: int  # students whom the gradebook did not know
    changes: list[Change]


@dataclass(frozen=True)
class _Staged:
    student: str
    digest: str
    answers: dict[str, Answer]  # empty where the submission could not be graded


def reports_folder(course: Course, lab: str) -> Path:
    return course.root / "reports" / lab


def graded_labs(course: Course) -> list[str]:
    return [lab for lab in course.lab_names if any(reports_folder(course, lab).glob("*.json"))]


def notebook_path(course: Course, lab: str, student: str) -> Path:
    return course.root / "autograded" / gradebook_id(student) / lab / f"{lab}.ipynb"


def report_digest(report: Report) -> str:
    # Without defaults, so that a field added to the format later leaves the digest as it is.
    return digest(report.model_dump_json(exclude_defaults=True))


def fits(report: Report, lab: Lab) -> bool:
    """False once the lab has other exercises, points or questions than when the report was made."""
    exercises = {each.name: each.max_score for each in report.exercises}
    return report.status != "graded" or (
        exercises == {each.name: each.points for each in lab.exercises}
        and {each.name for each in report.written} == {each.name for each in lab.questions}
    )


def record(
    course: Course, lab: Lab, submissions: Sequence[Submission], reports: Iterable[Report]
) -> Recorded:
    """Touches only the students whose report has changed, and holds one report at a time."""
    folder, stage = reports_folder(course, lab.name), course.state / "import"
    by_student = {submission.id: submission for submission in submissions}
    with open_gradebook(course, lab.name) as book:
        imports, present, staged = book.imports(), set(book.marks()), []
        shutil.rmtree(stage, ignore_errors=True)
        for report in reports:
            if report.lab != lab.name or not fits(report, lab):
                raise CourseError(
                    f"The report on {report.student} is not for {lab.name} as it is now. Grade it again."
                )
            student, earlier = report.student, _earlier(folder / f"{report.student}.json")
            report = _succeeding(earlier, report) if earlier else report
            identity, is_graded = report_digest(report), report.status == "graded"
            is_there = gradebook_id(student) in present and notebook_path(course, lab.name, student).exists()
            is_imported = imports.get(gradebook_id(student)) == (identity, book.version)
            if report == earlier and is_imported and (is_there or not is_graded):
                continue
            write_report(report, stage)
            out = stage / f"{student}.ipynb"
            answers = _prepare(lab, book.release, by_student[student], report, out) if is_graded else {}
            staged.append(_Staged(student, identity, answers))

        # Nothing has changed up to here. The reports go first: until the gradebook names their digests,
        # every other command sees that an import did not finish.
        for each in staged:
            _move(stage / f"{each.student}.json", folder / f"{each.student}.json")
            if each.answers:
                _move(stage / f"{each.student}.ipynb", notebook_path(course, lab.name, each.student))
            else:
                notebook_path(course, lab.name, each.student).unlink(missing_ok=True)
        with book.transaction():
            changes = _store(book, lab, staged)
    return Recorded(sum(gradebook_id(each.student) not in imports for each in staged), changes)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    os.replace(source, target)


def _earlier(path: Path) -> Report | None:
    try:
        return read_report(path)
    except (FileNotFoundError, CourseError):
        return None


def _succeeding(earlier: Report, report: Report) -> Report:
    """Grading a file by itself must not lose when and how the student's work arrived."""
    if report.sha256 and report.sha256 == earlier.sha256 and report.receipt == Receipt():
        return report.model_copy(update={"receipt": earlier.receipt})
    lms = earlier.receipt.platform
    if lms in ("canvas", "moodle") and report.receipt.platform != lms:
        raise CourseError(
            f"Nothing was recorded: {report.student} is the id of {earlier.receipt.name or 'a student'} in "
            f"{lms.capitalize()}'s download. To replace their file, unzip the download, put the new file in "
            "its place under its name, and grade that folder."
        )
    return report


def _prepare(
    lab: Lab, release: Mapping[str, Any], submission: Submission, report: Report, out: Path
) -> dict[str, Answer]:
    from autograder.intake.work import read_work
    from autograder.platforms.nbgrader.notebook import repaired

    try:
        work = read_work(lab, submission.entries)
    except Refused:
        work = None
    if work is None or work.sha256 != report.sha256:
        raise CourseError(
            f"The report on {report.student} is for another file than theirs here. Grade it again."
        )
    out.write_text(json.dumps(repaired(lab, release, work, report)), encoding="utf-8")
    answers = {}
    for exercise in report.exercises:
        cell = work.answers.cell(exercise.name)
        lines = [line.rstrip() for line in (cell.source if cell else "").split("\n") if line.strip()]
        score = min(max(exercise.score, 0), exercise.max_score)
        answers[exercise.name] = Answer(digest("\n".join(lines)), score, is_written=False)
    for written in report.written:
        words = " ".join(written.text.split())
        answers[written.name] = Answer(digest(words), None if words else 0, is_written=True)
    return answers


def _store(book: Gradebook, lab: Lab, staged: Sequence[_Staged]) -> list[Change]:
    known = book.imports()
    for each in staged:
        if each.answers:
            book.add_submission(gradebook_id(each.student))
    marks, changes = book.marks() if staged else {}, []
    for each in staged:
        student, answers = gradebook_id(each.student), each.answers
        own = marks.get(student, {})
        reopened = [name for name, answer in answers.items() if book.store(student, name, own[name], answer)]
        for mark in () if answers else own.values():
            book.withdraw(mark)
        book.note_import(student, each.digest)
        before = {name: own[name].auto_score if own else None for name in lab.names}
        after = {name: answers[name].auto_score if answers else None for name in lab.names}
        if student in known and (before != after or reopened):
            moved = [name for name in lab.names if before[name] != after[name] and name not in reopened]
            overridden = [name for name in moved if answers and own[name].manual_score is not None]
            changes.append(Change(each.student, before, after, reopened, overridden))
    return changes
