"""Takes a batch of reports into the course: reports/, autograded/ and the gradebook."""

import json
import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autograder.authoring.master import student_version
from autograder.course import Course
from autograder.errors import CourseError, Refused
from autograder.intake.find import Submission
from autograder.lab import Lab
from autograder.report import Receipt, Report, read_report, write_report
from autograder.results.gradebook import Answer, Gradebook, Mark, digest, gradebook_id, open_gradebook


@dataclass(frozen=True)
class Change:
    """What a regrade did to one student. A score is None where the submission could not be graded."""

    student: str
    before: dict[str, float | None]  # by exercise
    after: dict[str, float | None]
    reopened: list[str]
    overridden: list[str]  # exercises whose score changed under a person's mark


def reports_folder(course: Course, lab: str) -> Path:
    return course.root / "reports" / lab


def notebook_path(course: Course, lab: str, student: str) -> Path:
    return course.root / "autograded" / gradebook_id(student) / lab / f"{lab}.ipynb"


def report_digest(report: Report) -> str:
    return digest(report.model_dump_json(exclude_defaults=True))


def fits(report: Report, lab: Lab) -> bool:
    """False once the lab has other exercises, points or questions than when the report was made."""
    exercises = {each.name: each.max_score for each in report.exercises}
    return report.status != "graded" or (
        exercises == {each.name: each.points for each in lab.exercises}
        and {each.name for each in report.written} == {each.name for each in lab.questions}
    )


def record(
    course: Course, lab: Lab, submissions: Sequence[Submission], reports: Sequence[Report]
) -> list[Change]:
    """Touches only the students whose report has changed."""
    release, folder = student_version(lab.name, course.master(lab.name)), reports_folder(course, lab.name)
    by_student = {submission.student: submission for submission in submissions}
    with open_gradebook(course, lab.name) as book:
        imports, marks = book.imports(), book.marks()
        stage = course.state / "import"
        shutil.rmtree(stage, ignore_errors=True)
        stage.mkdir(parents=True)
        changed: list[tuple[Report, dict[str, Answer]]] = []
        for report in reports:
            if report.lab != lab.name or not fits(report, lab):
                raise CourseError(
                    f"The report on {report.student} is not for {lab.name} as it is now. Grade it again."
                )
            student, earlier = gradebook_id(report.student), _earlier(folder / f"{report.student}.json")
            if earlier and report.sha256 and report.sha256 == earlier.sha256 and report.receipt == Receipt():
                # Grading the same file again by itself must not lose when and how it arrived.
                report = report.model_copy(update={"receipt": earlier.receipt})
            is_there = student in marks and notebook_path(course, lab.name, report.student).exists()
            is_imported = imports.get(student) == (report_digest(report), book.version)
            if report == earlier and is_imported and (is_there or report.status != "graded"):
                continue
            answers = {}
            if report.status == "graded":
                answers = _prepare(lab, release, by_student[report.student], report, stage / student)
            changed.append((report, answers))

        # Nothing has changed up to here. The reports go first: until the gradebook names their digests,
        # every other command sees that an import did not finish.
        for report, answers in changed:
            write_report(report, folder)
            path = notebook_path(course, lab.name, report.student)
            if answers:
                path.parent.mkdir(parents=True, exist_ok=True)
                os.replace(stage / gradebook_id(report.student), path)
            else:
                path.unlink(missing_ok=True)
        with book.transaction():
            return _store(book, lab, changed)


def _earlier(path: Path) -> Report | None:
    try:
        return read_report(path)
    except (FileNotFoundError, CourseError):
        return None


def _prepare(
    lab: Lab, release: Mapping[str, Any], submission: Submission, report: Report, out: Path
) -> dict[str, Answer]:
    from autograder.intake.work import read_work
    from autograder.results.notebook import repaired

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
        score = min(max(exercise.score, 0), exercise.max_score)
        answers[exercise.name] = Answer(_identity(cell.source if cell else ""), score, is_written=False)
    for written in report.written:
        answers[written.name] = Answer(_identity(written.text), None if written.text else 0, is_written=True)
    return answers


def _identity(answer: str) -> str:
    return digest(" ".join(answer.split()))


def _store(book: Gradebook, lab: Lab, changed: Sequence[tuple[Report, dict[str, Answer]]]) -> list[Change]:
    known = book.imports()
    for report, answers in changed:
        if answers:
            book.add_submission(gradebook_id(report.student))
    marks, changes = book.marks(), []
    for report, answers in changed:
        student = gradebook_id(report.student)
        own: dict[str, Mark] = marks.get(student, {})
        reopened = [name for name, answer in answers.items() if book.store(student, name, own[name], answer)]
        for mark in () if answers else own.values():
            book.withdraw(mark)
        book.note_import(student, report_digest(report))
        before = {name: own[name].auto_score if own else None for name in lab.names}
        after = {name: answers[name].auto_score if answers else None for name in lab.names}
        if student in known and (before != after or reopened):
            moved = [name for name in lab.names if before[name] != after[name] and name not in reopened]
            overridden = [name for name in moved if answers and own[name].manual_score is not None]
            changes.append(Change(report.student, before, after, reopened, overridden))
    return changes
