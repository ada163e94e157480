"""Works out a lab's grades from its reports, its log, the roster and course.toml. Writes nothing."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from autograder.errors import CourseError
from autograder.lab import Lab
from autograder.results.choice import Choice, choose_submissions
from autograder.results.currency import Present, outdated, present, unusable
from autograder.results.entries import Clearance, Filing, Mark, Ruling
from autograder.results.holds import ABOUT_A_MARK, NEXT_STEPS, Hold, Reason
from autograder.results.lateness import due_date
from autograder.results.log import Log
from autograder.results.nbgrader_dates import date_hold, date_warnings
from autograder.results.people import find_people, lab_worksheet
from autograder.results.records import Records, lost_labs
from autograder.results.scores import Score, lab_maxima, scores_of
from autograder.results.shelf import Summary, graded_labs
from autograder.results.slip_days import EarlierLab, due_before, spend_slip_days
from autograder.results.standing import LabGrades, Standing
from autograder.results.tables import points

Holds = dict[Reason, Hold]


def work_out_grades(records: Records, worksheet: Path | None = None) -> LabGrades:
    """Work out every student's standing. `worksheet` replaces the one that course.toml names."""
    grades, settings = _before_slip_days(records, worksheet), records.course.settings
    if not settings.late.slip_days:
        return grades
    graded = graded_labs(records.course)
    earlier = [
        EarlierLab(lab, _before_slip_days(records.of_lab(lab)).standings if lab in graded else None)
        for lab in due_before(settings, records.lab.name)
    ]
    standings = []
    for standing in grades.standings:
        spent, hold = spend_slip_days(settings, standing, earlier)
        standings.append(_with_holds(spent, {"slip days": hold}, records) if hold else spent)
    return replace(grades, standings=standings)


def _before_slip_days(records: Records, worksheet: Path | None = None) -> LabGrades:
    course, lab, log = records.course, records.lab, records.log
    if unknown := sorted(course.settings.labs.keys() - set(course.lab_names)):
        labs = ", ".join(course.lab_names)
        raise CourseError(f"course.toml has [labs.{unknown[0]}], but the labs are {labs}.")
    summaries = records.shelf.summaries()
    receipts = {submission: summary.report.receipt for submission, summary in summaries.items()}
    people = find_people(course, lab.name, receipts, lab_worksheet(course, lab.name, worksheet))
    today, due = present(course, lab, summaries), due_date(course.settings, lab.name)

    standings = []
    for choice in choose_submissions(people.standings, records):
        person = choice.standing
        holds: Holds = {"handed in twice": choice.hold} if choice.hold else {}
        scores: Mapping[str, Score] = {}
        if person.submission:
            scores, found = _from_report(summaries[person.submission], log, today)
            holds |= found
            if scores:
                holds |= _time_holds(choice, people.worksheet_times, due, log)
        elif not holds:
            holds["missing"] = Hold("Nothing was handed in.")
            if time := people.worksheet_times.get(person.id):
                detail = f"Moodle's worksheet has a submission of {time:%Y-%m-%d %H:%M}, which is not graded."
                holds["newer work"] = Hold(detail, str(time))
        standings.append(_with_holds(replace(person, scores=scores), holds, records))
    warnings = [*people.warnings, *date_warnings(due, log), *_not_asked(summaries), *_idle(summaries, log)]
    warnings += lost_labs(course)
    return LabGrades(lab, standings, warnings)


def _idle(summaries: Mapping[str, Summary], log: Log) -> list[str]:
    """Warn of rulings that apply to no answer, as when a changed suite has renamed a check."""
    warnings = []
    for name, ruling in log.rulings.items():
        answers = [summary.answers[name] for summary in summaries.values() if name in summary.answers]
        faults = {fault for answer in answers for fault in answer.faults}
        if answers and (idle := {*ruling.costs, *ruling.void} - faults):
            warnings.append(
                f"{len(idle)} of your costs and void checks for {name} no longer apply to any answer. "
                "Look at its mistakes in `autograder mark`, and save that page."
            )
    return warnings


def _not_asked(summaries: Mapping[str, Summary]) -> list[str]:
    """Return a warning for each exercise or question that some students' notebooks are too old to have."""
    lacking = Counter(name for summary in summaries.values() for name in summary.report.not_asked)
    return [
        f"{count} of the notebooks come from a release without {name}, and get 0 for it unless you mark it."
        for name, count in lacking.items()
    ]


def _from_report(summary: Summary, log: Log, today: Present) -> tuple[dict[str, Score], Holds]:
    """Return a submission's scores, and the holds that its report and its marks give."""
    report, lab = summary.report, today.lab
    if report.status != "graded":
        reason: Reason = "refused" if report.status == "refused" else "grader error"
        return {}, {reason: Hold(" ".join(report.notes), " ".join(report.notes))}
    filing = log.filing(report.student)
    if hold := unusable(summary, filing, lab):
        return {}, {"out of date": hold}
    assert filing
    scores, holds = scores_of(lab, summary, log), Holds()
    if hold := outdated(summary, filing, today):
        holds["out of date"] = hold
    if report.doubts:
        holds["doubt"] = Hold(" ".join(report.doubts), " ".join([summary.file, *report.doubts]))
    if hold := _stray_marks(summary, lab, log):
        holds["stray mark"] = hold
    for reason in ABOUT_A_MARK:
        if details := sorted(score.detail for score in scores.values() if score.hold == reason):
            holds[reason] = Hold(", ".join(details))
    return scores, holds


def _stray_marks(summary: Summary, lab: Lab, log: Log) -> Hold | None:
    """Return a hold for marks and rulings on an exercise or question that the lab no longer has."""
    names, marks = lab_maxima(lab), log.marks.get(summary.report.student, {})
    entries: list[Mark | Ruling] = [
        marks[name][-1] for name in sorted(marks) if any(mark.gives_points for mark in marks[name])
    ]
    # A ruling matters only to those with a fault that it names, in an exercise that may be the renamed one.
    unruled = (answer for name, answer in summary.answers.items() if name not in log.rulings)
    faults = {fault for answer in unruled for fault in answer.faults}
    entries += [ruling for ruling in log.rulings.values() if faults & {*ruling.costs, *ruling.void}]
    strays = [
        entry
        for entry in entries
        if entry.name not in names and not ((move := log.moves.get(entry.name)) and move.id > entry.id)
    ]
    if not strays:
        return None
    listed = ", ".join(f"a {entry.kind} for {entry.name}" for entry in strays)
    return Hold(f"It has {listed}, which the lab does not have.", repr([entry.id for entry in strays]))


def _time_holds(
    choice: Choice, worksheet_times: Mapping[str, datetime], due: datetime | None, log: Log
) -> Holds:
    """Return the holds that come from which file was graded, and from when it was handed in."""
    holds: Holds = {}
    for sender in choice.senders:
        filing, time = log.filing(sender.id), worksheet_times.get(sender.id)
        if not filing:
            continue
        if filing.why_older:
            holds["older file"] = Hold(filing.why_older, filing.file)
        if time and _is_later_than_the_file(time, filing):
            detail = f"Moodle's worksheet has a submission of {time:%Y-%m-%d %H:%M}, after the graded one."
            holds["newer work"] = Hold(detail, f"{filing.file} {time}")
        if doubt := choice.standing.lateness.doubt:
            holds["lateness"] = Hold(doubt, f"{filing.file} {doubt}")
    if hold := date_hold(choice.senders[0], due, log):
        holds["nbgrader date"] = hold
    return holds


def _is_later_than_the_file(time: datetime, filing: Filing) -> bool:
    if filing.worksheet_time and time > filing.worksheet_time:
        return True
    downloaded = filing.arrival.downloaded_at
    known_since = datetime.fromtimestamp(downloaded, UTC) if downloaded else filing.time
    # A time that has not come yet is from another clock than this machine's, so it proves nothing.
    return known_since < time <= datetime.now(UTC)


def _with_holds(standing: Standing, holds: Holds, records: Records) -> Standing:
    """Add those of the holds that no one has cleared. An excused student gets none."""
    if standing.is_excused:
        return standing
    remaining, cleared = Holds(), list(standing.cleared)
    for reason in NEXT_STEPS:
        if hold := holds.get(reason) or standing.holds.get(reason):
            clearance = records.log.clearance(standing.cleared_as(reason), reason, hold.facts)
            if not clearance:
                remaining[reason] = hold
            elif why := _why_lapsed(clearance, standing, records):
                remaining[reason] = replace(hold, detail=f"{hold.detail} {why}")
            else:
                cleared.append(clearance)
    return replace(standing, holds=remaining, cleared=cleared)


def _why_lapsed(clearance: Clearance, standing: Standing, records: Records) -> str | None:
    """Return why a grade by hand no longer counts: it was for another file, or out of other points."""
    if clearance.score is None:
        return None
    given, most = points(clearance.score), sum(records.maxima.values())
    file = standing.submission and records.shelf.summary(standing.submission).report.sha256
    if file and records.log.file_when(clearance.submission, clearance.id) not in (file, None):
        return f"An earlier file was given {given}."
    if clearance.score and clearance.out_of and points(clearance.out_of) != points(most):
        return f"It was given {given} of {points(clearance.out_of)}, but the lab is out of {points(most)}."
    return None
