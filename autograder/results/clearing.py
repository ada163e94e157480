"""Clears a hold on a person's word, which goes into the log with their reason."""

import math

from autograder.errors import CourseError
from autograder.results.entries import Clearance, Entry, Mark
from autograder.results.holds import ABOUT_A_MARK, WITHOUT_SCORES, Reason
from autograder.results.marks import checked, current_score, marks_to_take_over, revised
from autograder.results.records import Records
from autograder.results.scores import Score
from autograder.results.standing import Standing
from autograder.results.tables import points


def clearing(
    records: Records, standing: Standing, hold: Reason, author: str, reason: str, grade: float | None = None
) -> list[Entry]:
    """Return the entries that lift one hold. `grade` is a whole grade, for work without scores."""
    if hold == "handed in twice" and not standing.submission:
        raise CourseError(f"{standing.label} handed in nothing. Name the partner whose submission counts.")
    needs_grade = hold in WITHOUT_SCORES and not standing.scores
    most = sum(records.maxima.values())
    if needs_grade and grade is None:
        raise CourseError(
            f"{standing.label} has no scores ({hold}), so give a grade from 0 to {points(most)}."
        )
    if grade is not None and not needs_grade:
        raise CourseError(f"{standing.label} has scores. To change one, name its exercise or question.")
    if grade is not None and not (math.isfinite(grade) and 0 <= grade <= most):
        raise CourseError(f"The grade must be from 0 to {points(most)}, not {points(grade)}.")
    if hold in ABOUT_A_MARK:
        held = [score for score in standing.scores.values() if score.hold == hold]
        return [_confirmed(records, standing, score, author, reason) for score in held]
    owner = standing.cleared_as(hold)
    clearance = Clearance(
        author=author,
        reason=reason,
        submission=owner,
        hold=hold,
        facts=standing.facts_of(hold),
        score=grade,
        out_of=None if grade is None else most,
    )
    if hold == "handed in twice":
        return [*marks_to_take_over(records, owner, standing.rivals, author), clearance]
    return [clearance]


def marking(records: Records, standing: Standing, name: str, value: float, author: str, reason: str) -> Mark:
    """Return the mark that gives one answer this score, whatever held it."""
    submission = standing.submission or standing.id
    score = current_score(records, submission, name)
    extra = score.mark.extra_credit if score.mark and score.hold != "invalid mark" else None
    mark = revised(score, submission, author, score=value, extra_credit=extra, flagged=False, reason=reason)
    return checked(records, mark, score.mark_id)


def _confirmed(records: Records, standing: Standing, score: Score, author: str, reason: str) -> Mark:
    """Return the mark that lets an answer count as it stands."""
    changes: dict[str, object] = {"reason": reason, "flagged": False}
    if score.hold == "invalid mark":
        changes["confirmed"] = True
    elif score.hold == "points changed":
        changes["score"] = score.given
    elif score.hold == "unmarked" and score.answer.is_written:
        if not score.answer.is_empty:
            raise CourseError(f"{score.name} of {standing.label} has no mark to confirm. Give it a score.")
        changes["score"] = 0
    try:
        mark = revised(score, standing.submission or standing.id, author, **changes)
        return checked(records, mark, score.mark_id)
    except CourseError as error:
        raise CourseError(f"{score.name} of {standing.label} can't count as it stands. {error}") from error
