"""Works out a lab's grades from its reports, its log, the roster and course.toml. Writes nothing."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from autograder.errors import CourseError
from autograder.lab import Lab
from autograder.results.currency import Present, outdated, present, unusable
from autograder.results.entries import Filing
from autograder.results.holds import ABOUT_A_MARK, NEXT_STEPS, Hold, Reason
from autograder.results.lateness import due_date
from autograder.results.log import Log
from autograder.results.nbgrader_dates import date_hold, date_warnings
from autograder.results.people import find_people, lab_worksheet
from autograder.results.records import Records
from autograder.results.roster import folded
from autograder.results.scores import Score, lab_maxima, scores_of
from autograder.results.shelf import Summary
from autograder.results.standing import LabGrades, Standing

Holds = dict[Reason, Hold]


def work_out_grades(records: Records, worksheet: Path | None = None) -> LabGrades:
    """Every student's standing. `worksheet` takes the place of the one that course.toml names."""
    course, lab, log = records.course, records.lab, records.log
    if unknown := sorted(course.settings.labs.keys() - set(course.lab_names)):
        labs = ", ".join(course.lab_names)
        raise CourseError(f"course.toml has [labs.{unknown[0]}], but the labs are {labs}.")
    summaries = records.shelf.summaries()
    receipts = {submission: summary.report.receipt for submission, summary in summaries.items()}
    people = find_people(course, lab.name, receipts, lab_worksheet(course, lab.name, worksheet))
    today, due = present(course, lab, summaries), due_date(course.settings, lab.name)

    standings = []
    for person, twice in _one_submission_each(people.standings, summaries, log):
        holds: Holds = {"handed in twice": twice} if twice else {}
        scores: Mapping[str, Score] = {}
        if not person.receipt:
            holds["missing"] = Hold("Nothing was handed in.")
        else:
            summary = summaries[person.id]
            scores, found = _from_report(summary, log, today)
            holds |= found
            if scores and (filing := log.filing(person.id)):
                holds |= _arrival_holds(person, filing, people.worksheet_times.get(person.id))
                if hold := date_hold(person, due, log):
                    holds["nbgrader date"] = hold
        standings.append(_with_clearances(replace(person, scores=scores), holds, log))
    warnings = [*people.warnings, *date_warnings(due, log), *_not_asked(summaries), *_idle(summaries, log)]
    return LabGrades(lab, standings, warnings)


def _idle(summaries: Mapping[str, Summary], log: Log) -> list[str]:
    """Warns of rulings that apply to no answer, as when a changed suite has renamed a check."""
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
    """A warning for each exercise or question that some students' notebooks are too old to have."""
    lacking = Counter(name for summary in summaries.values() for name in summary.report.not_asked)
    return [
        f"{count} of the notebooks come from a release without {name}, and get 0 for it unless you mark it."
        for name, count in lacking.items()
    ]


def _one_submission_each(
    people: Sequence[Standing], summaries: Mapping[str, Summary], log: Log
) -> list[tuple[Standing, Hold | None]]:
    """Holds the submissions of a student who has several, until a person picks the one that counts."""
    by_student: dict[object, list[Standing]] = defaultdict(list)
    for person in people:
        by_student[person.student or (person.platform, folded(person.id))].append(person)
    kept: list[tuple[Standing, Hold | None]] = []
    for person in people:
        twins = by_student[person.student or (person.platform, folded(person.id))]
        if len(twins) == 1:
            kept.append((person, None))
            continue
        owner = f"{person.student.id} of the roster" if person.student else "one student"
        facts = " ".join(summaries[twin.id].file for twin in twins)
        hold = Hold(f"{' and '.join(twin.id for twin in twins)} are both {owner}.", facts)
        picks = [pick for twin in twins if (pick := log.clearance(twin.id, "handed in twice", facts))]
        if not picks or max(picks, key=lambda pick: pick.id).submission == person.id:
            kept.append((person, hold))
    return kept


def _from_report(summary: Summary, log: Log, today: Present) -> tuple[dict[str, Score], Holds]:
    """A submission's scores, and the holds that its report and its marks give."""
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
    if hold := _stray_marks(report.student, lab, log):
        holds["stray mark"] = hold
    for reason in ABOUT_A_MARK:
        if details := sorted(score.detail for score in scores.values() if score.hold == reason):
            holds[reason] = Hold(", ".join(details))
    return scores, holds


def _stray_marks(submission: str, lab: Lab, log: Log) -> Hold | None:
    """A hold for marks on an exercise or question that the lab no longer has."""
    strays = []
    marks = log.marks.get(submission, {})
    for name in sorted(marks.keys() - lab_maxima(lab).keys()):
        last, move = marks[name][-1], log.moves.get(name)
        if any(mark.gives_points for mark in marks[name]) and not (move and move.id > last.id):
            strays.append(last)
    if not strays:
        return None
    names = ", ".join(mark.name for mark in strays)
    return Hold(
        f"It has a mark for {names}, which the lab does not have.", repr([mark.id for mark in strays])
    )


def _arrival_holds(person: Standing, filing: Filing, worksheet_time: datetime | None) -> Holds:
    """The holds that come from which file was graded, and from when it was handed in."""
    holds: Holds = {}
    if filing.why_older:
        holds["older file"] = Hold(filing.why_older, filing.file)
    if worksheet_time and _is_later_than_the_file(worksheet_time, filing):
        detail = (
            f"Moodle's worksheet has a submission of {worksheet_time:%Y-%m-%d %H:%M}, after the graded one."
        )
        holds["newer work"] = Hold(detail, f"{filing.file} {worksheet_time}")
    if doubt := person.lateness.doubt:
        holds["lateness"] = Hold(doubt, f"{filing.file} {doubt}")
    return holds


def _is_later_than_the_file(time: datetime, filing: Filing) -> bool:
    if filing.worksheet_time and time > filing.worksheet_time:
        return True
    downloaded = filing.arrival.downloaded_at
    known_since = datetime.fromtimestamp(downloaded, UTC) if downloaded else filing.time
    # A time that has not come yet is from another clock than this machine's, so it proves nothing.
    return known_since < time <= datetime.now(UTC)


def _with_clearances(standing: Standing, holds: Holds, log: Log) -> Standing:
    """Gives a standing those of its holds that no one has cleared."""
    remaining, cleared = Holds(), []
    for reason in NEXT_STEPS:
        if hold := holds.get(reason):
            if clearance := log.clearance(standing.id, reason, hold.facts):
                cleared.append(clearance)
            else:
                remaining[reason] = hold
    return replace(standing, holds=remaining, cleared=cleared)
