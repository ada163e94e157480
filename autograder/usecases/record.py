"""Takes reports into the course, and finds what that changed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.course import Course
from autograder.errors import CourseError
from autograder.intake.submission import Submission
from autograder.intake.work import file_digests
from autograder.platforms.nbgrader.readers import readers
from autograder.platforms.nbgrader.sync import open_lab
from autograder.report import Report, read_report
from autograder.results.filing import file_reports
from autograder.results.roster import folded
from autograder.results.ruled import ruled_report
from autograder.results.scores import Score
from autograder.results.scoring_rule import lab_scoring
from autograder.results.standing import LabGrades


@dataclass(frozen=True)
class Change:
    """What a regrade did to one submission. A score is None where the submission could not be graded."""

    submission: str
    before: dict[str, float | None]  # by exercise
    after: dict[str, float | None]
    reopened: list[str]  # answers whose mark no longer counts
    overridden: list[str]  # exercises whose score changed under a person's mark


@dataclass(frozen=True)
class Recorded:
    count: int
    known: int  # how many of the submissions had been recorded before
    changes: list[Change]
    kept: list[str]  # submissions on which the grader failed, and whose earlier report stays
    formgrader_is_running: bool  # only looked at where something changed
    grades: LabGrades


def record(
    course: Course,
    lab: str,
    submissions: Sequence[Submission],
    reports: Iterable[Report],
    change_rule: bool = False,
) -> Recorded:
    """File a report for each submission, and bring nbgrader's gradebook up to date.

    With `change_rule`, the lab takes course.toml's rule of scoring. Show `preview_rule` to a person first.
    """
    with open_lab(course, lab) as opened:
        opened.read_in()
        records = opened.records
        arrivals = {submission.id: submission.arrival for submission in submissions}
        scoring = course.settings.scoring if change_rule else lab_scoring(course, lab)
        filed = file_reports(records, reports, arrivals, scoring)
        grades = opened.sync()
        found = [
            _change(name, records.lab.names, old, records.scores(name)) for name, old in filed.before.items()
        ]
    changes = [change for change in found if change.before != change.after or change.reopened]
    is_running = bool(filed.before and readers(course.gradebook))
    return Recorded(len(submissions), filed.known, changes, filed.kept, is_running, grades)


def preview_rule(course: Course, lab: str, reports: Iterable[Report]) -> list[Change]:
    """Return what the reports, made by another rule, would do to the scores. Nothing is filed."""
    changes = []
    with open_lab(course, lab) as opened:
        opened.read_in()
        records = opened.records
        summaries = records.shelf.summaries()
        left = {
            folded(name): name for name, summary in summaries.items() if summary.report.status == "graded"
        }
        for report in reports:
            if report.status == "graded" and (submission := left.pop(folded(report.student), None)):
                old = records.scores(submission)
                before = {
                    name: score.answer.auto_score for name, score in old.items() if name in records.lab.names
                }
                exercises = ruled_report(report, records.log.rulings).exercises
                after: dict[str, float | None] = {exercise.name: exercise.score for exercise in exercises}
                overridden = [name for name, score in old.items() if score.given is not None]
                changes.append(Change(submission, dict.fromkeys(after) | before, after, [], overridden))
    if left:
        raise CourseError(
            f"The rule changes for the whole class at once, and {', '.join(left.values())} "
            "would keep the old rule. Grade every submission of the lab in one command."
        )
    return [change for change in changes if change.before != change.after]


def reports_on(submissions: Sequence[Submission], folder: Path) -> dict[Path, str]:
    """Check that the reports in `folder` are on just these submissions, and return each one's status."""
    by_id = {submission.id: submission for submission in submissions}
    statuses: dict[Path, str] = {}
    found = []
    for path in sorted(folder.glob("*.json")):
        report = read_report(path)
        statuses[path] = report.status
        found.append(report.student)
        submission = by_id.get(report.student)
        if (
            submission
            and report.status == "graded"
            and not set((report.sha256 or "").split(" ")) <= set(file_digests(submission.entries))
        ):
            raise CourseError(
                f"The report on {report.student} is for another file than theirs here. Grade it again."
            )
    if lacking := [name for name in by_id if name not in found]:
        raise CourseError(f"{folder} has no report on {', '.join(lacking)}. Grade them first.")
    if surplus := sorted(set(found) - by_id.keys()):
        raise CourseError(f"There is a report but no submission for {', '.join(surplus)}. Add their PATH.")
    if len(found) > len(by_id):
        raise CourseError(f"{folder} has two reports on one student. Remove the copy.")
    return statuses


def _change(
    submission: str, exercises: Sequence[str], old: Mapping[str, Score], new: Mapping[str, Score]
) -> Change:
    before = {name: old[name].answer.auto_score if name in old else None for name in exercises}
    after = {name: new[name].answer.auto_score if name in new else None for name in exercises}
    reopened = [
        name
        for name, score in new.items()
        if name in old and (mark := old[name].mark) and mark.gives_points and not score.mark
    ]
    overridden = [name for name in new if before.get(name) != after.get(name) and new[name].given is not None]
    return Change(submission, before, after, reopened, overridden)
