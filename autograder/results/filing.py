"""Takes reports into the course: into reports/LAB/, with an entry in the log for each."""

import contextlib
import os
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from autograder.errors import CourseError
from autograder.files import write_whole
from autograder.intake.submission import Arrival
from autograder.report import ExerciseReport, Receipt, Report, WrittenAnswer, report_bytes
from autograder.results import first_release
from autograder.results.arrivals import why_older
from autograder.results.currency import has_the_labs_answers
from autograder.results.entries import Filing
from autograder.results.people import lab_worksheet
from autograder.results.records import Records, local_user
from autograder.results.roster import folded
from autograder.results.scores import Score
from autograder.results.shelf import Summary, summarise
from autograder.settings import Scoring


@dataclass
class Filed:
    """What filing a batch of reports did."""

    known: int = 0  # how many of the submissions had been filed before
    before: dict[str, dict[str, Score]] = field(default_factory=dict)  # for each that changed, its old scores
    kept: list[str] = field(default_factory=list)  # those whose good report outlasted a fault of the grader


def file_reports(
    records: Records, reports: Iterable[Report], arrivals: Mapping[str, Arrival], scoring: Scoring
) -> Filed:
    """File the reports that differ from those in the course, with one in memory at a time.

    Files none if one of them was graded by another rule than `scoring`.
    """
    course, lab, filed, filings = records.course, records.lab, Filed(), []
    stage = course.state / "import"
    shutil.rmtree(stage, ignore_errors=True)
    spellings = {folded(name): name for name in (*records.log.filings, *records.shelf.submissions())}
    worksheet_times: Mapping[str, datetime] = {}
    with contextlib.suppress(CourseError):  # working out the grades names a worksheet that can't be read
        worksheet_times = lab_worksheet(course, lab.name).times

    for report in reports:
        if report.status == "graded" and report.scoring != scoring:
            raise CourseError(
                f'The report on {report.student} was graded by the rule "{report.scoring}", and {lab.name} '
                f'by "{scoring}". Grade it here, or preview the change with --change-rule.'
            )
        arrival = arrivals[report.student]
        if report.student not in records.log.filings:
            report = report.model_copy(
                update={"student": spellings.get(folded(report.student), report.student)}
            )
        submission, earlier = report.student, _earlier(records, report.student)
        if submission in records.log.filings:
            filed.known += 1
        if earlier and _is_a_fault_on_the_same_file(report, earlier.report):
            filed.kept.append(submission)
            continue
        report = _with_known_receipt(report, earlier.report) if earlier else report
        content = report_bytes(report)
        summary = summarise(report, content)
        if report.lab != lab.name or (report.status == "graded" and not has_the_labs_answers(summary, lab)):
            raise CourseError(
                f"The report on {submission} is not for {lab.name} as it is now. Grade it again."
            )
        filing = _filing(records, report, summary, arrival, worksheet_times.get(submission))
        last = records.log.filing(submission)
        is_same = last and (last.digest, last.worksheet_time) == (filing.digest, filing.worksheet_time)
        if is_same and earlier and earlier.digest == summary.digest and not _is_new_download(filing, last):
            continue
        if last and earlier:
            filed.before[submission] = records.scores(submission)
        write_whole(stage / f"{submission}.json", content)
        filings.append(filing)

    # Nothing has changed up to here. Until the log names a report's digest, the report counts as out of date.
    if filings:
        course.remember_releases(lab.name)
    for filing in filings:
        _put_in_place(stage, records.shelf.path(filing.submission))
    with records.writing() as entries:
        entries += filings
    return filed


def _put_in_place(stage: Path, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    os.replace(stage / path.name, path)


def _earlier(records: Records, submission: str) -> Summary | None:
    try:
        return records.shelf.summary(submission)
    except (FileNotFoundError, CourseError):
        return None


def _is_a_fault_on_the_same_file(report: Report, earlier: Report) -> bool:
    return (report.status, earlier.status) == ("grader_error", "graded") and report.sha256 == earlier.sha256


def _with_known_receipt(report: Report, earlier: Report) -> Report:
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


def _filing(
    records: Records, report: Report, summary: Summary, arrival: Arrival, worksheet_time: datetime | None
) -> Filing:
    earlier = records.log.filings.get(report.student, [])
    answers: list[ExerciseReport | WrittenAnswer] = [*report.exercises, *report.written]
    old_versions = first_release.old_versions(report)
    versions = {answer.name: answer.version or old_versions[answer.name] for answer in answers}
    is_old = bool(answers) and not report.provenance
    filing = Filing(
        author=local_user(),
        submission=report.student,
        digest=summary.digest,
        file=summary.file,
        submitted_at=report.receipt.submitted_at,
        arrival=arrival,
        versions=versions,
        same_as=_same_answers(report, versions, earlier),
        provenance=first_release.assumed_provenance(records.course, records.lab) if is_old else None,
    )
    if last := records.log.filing(report.student):
        if last.file != filing.file:
            # A worksheet that still gives the last file's time was downloaded before this file came.
            worksheet_time = None if worksheet_time == last.worksheet_time else worksheet_time
        elif last.worksheet_time and not _is_new_download(filing, last):
            worksheet_time = last.worksheet_time
    facts = {"worksheet_time": worksheet_time, "why_older": why_older(filing, report.receipt, earlier)}
    return filing.model_copy(update=facts)


def _is_new_download(filing: Filing, last: Filing | None) -> bool:
    """Tell whether the file came in a later zip, which shows that nothing newer was handed in by then."""
    return bool(last and (filing.arrival.downloaded_at or 0) > (last.arrival.downloaded_at or 0))


def _same_answers(report: Report, versions: Mapping[str, str], earlier: list[Filing]) -> dict[str, str]:
    """Tie an answer to its marks where its version has changed and the answer has not."""
    same_file = next((filing for filing in reversed(earlier) if filing.file == report.sha256), None)
    before = same_file.versions if same_file else {}
    same_as = {}
    if any(filing.provenance for filing in earlier):
        old_versions = first_release.old_versions(report)
        answers: list[ExerciseReport | WrittenAnswer] = [*report.exercises, *report.written]
        for answer in answers:
            old = old_versions[answer.name]
            if old in before.values() or first_release.is_only_text(answer, report):
                same_as[versions[answer.name]] = old
    # The engine, or the lab's given code, may cut the same file into other programs.
    for exercise in report.exercises:
        if before.get(exercise.name, versions[exercise.name]) != versions[exercise.name]:
            same_as[versions[exercise.name]] = before[exercise.name]
    return {version: old for version, old in same_as.items() if version != old}
