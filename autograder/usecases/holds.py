"""The ways out of a hold: clearing it, giving a score, scaling marks and moving them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from autograder.course import Course
from autograder.errors import CourseError
from autograder.results import marks
from autograder.results.clearing import clearing, marking
from autograder.results.entries import Entry
from autograder.results.grades import work_out_grades
from autograder.results.holds import NEXT_STEPS, Reason
from autograder.results.matching import index
from autograder.results.records import Records, local_user
from autograder.results.roster import id_key
from autograder.results.standing import LabGrades, Standing
from autograder.usecases.grades import graded_lab


@dataclass(frozen=True)
class ClearRequest:
    students: Sequence[str]  # by any of their names; none for everyone who has `hold`
    reason: str
    author: str
    hold: str | None = None  # may be left out where each student has just one
    answer: str | None = None  # the exercise or question that `score` is for
    score: float | None = None  # without `answer`, the whole lab's grade
    facts: str | None = None  # the hold's facts as its author saw them


def clear(course: Course, lab: str, request: ClearRequest) -> list[Standing]:
    """Clear a hold for each student, or for none. Return where they and their partners then stand."""
    with graded_lab(course, lab) as opened:
        opened.sync()
        cleared = clear_holds(opened.records, request)
        standings = opened.sync().standings
    return [standing for standing in standings if standing.id in cleared or standing.submission in cleared]


def clear_holds(records: Records, request: ClearRequest) -> list[str]:
    """Write the clearances to the log alone. Return the ids under which the log keeps them."""
    if not request.reason.strip():
        raise CourseError("Give a reason. It goes into the log.")
    hold = _hold_named(request.hold) if request.hold else None
    found: dict[tuple[str, str], list[Entry]] = {}  # once for a group
    with records.writing() as entries:
        for standing in _chosen(work_out_grades(records), request.students, hold):
            if request.answer and request.score is not None:
                found[standing.submission or standing.id, request.answer] = [
                    marking(records, standing, request.answer, request.score, request.author, request.reason)
                ]
            elif request.answer:
                raise CourseError(f"Give the score for {request.answer}.")
            else:
                own = _hold_of(standing, hold, request.score)
                if request.facts not in (None, standing.facts_of(own)):
                    raise CourseError(f"The hold on {standing.label} has changed. Look at it again.")
                found[standing.cleared_as(own), own] = clearing(
                    records, standing, own, request.author, request.reason, request.score
                )
        entries += chain.from_iterable(found.values())
    return [owner for owner, _ in found]


def rescale(course: Course, lab: str, name: str) -> int:
    """Scale the marks of a question whose points have changed. Return how many."""
    with graded_lab(course, lab) as opened:
        opened.read_in()
        count = marks.rescale(opened.records, name, local_user())
        opened.sync()
    return count


def move_marks(course: Course, lab: str, old: str, new: str) -> int:
    """Move the marks of a question or exercise that was renamed. Return how many."""
    with graded_lab(course, lab) as opened:
        opened.read_in()
        count = marks.move_marks(opened.records, old, new, local_user())
        opened.sync()
    return count


def find_standing(grades: LabGrades, name: str) -> Standing:
    """Return the standing of the student or submission that goes by `name`."""
    found = [standing for standing in grades.standings if standing.id == name]
    found = found or index(grades.standings, lambda standing: standing.aliases).get(id_key(name), [])
    if not found:
        raise CourseError(f"{grades.lab.name} has no student or submission {name!r}.")
    if len(found) > 1:
        labels = " or ".join(standing.label for standing in found)
        raise CourseError(f"{name!r} could be {labels}. Use the submission's id.")
    return found[0]


def _hold_named(text: str) -> Reason:
    for reason in NEXT_STEPS:
        if reason == text.casefold().replace("-", " ").replace("_", " "):
            return reason
    raise CourseError(f"There is no hold {text!r}. The holds are: {', '.join(NEXT_STEPS)}.")


def _chosen(grades: LabGrades, students: Sequence[str], hold: Reason | None) -> list[Standing]:
    if students:
        named = [find_standing(grades, name) for name in students]
        return list({standing.id: standing for standing in named}.values())
    if not hold:
        raise CourseError("Name the students, or the hold to clear for everyone.")
    if hold == "handed in twice":
        raise CourseError("Name the submissions that should count.")
    if hold not in grades.held():
        raise CourseError(f"No grade is held as {hold!r}.")
    return grades.held()[hold]


def _hold_of(standing: Standing, hold: Reason | None, score: float | None) -> Reason:
    # A new grade by hand takes the place of the last.
    by_hand = [_hold_named(clearance.hold) for clearance in standing.cleared if clearance.score is not None]
    if score is not None and by_hand and hold in (None, by_hand[0]):
        return by_hand[0]
    # Marking is what ends "unmarked", so another hold beside it is the one that is meant.
    holds = list(standing.holds)
    if len(holds) > 1:
        holds = [reason for reason in holds if reason != "unmarked"]
    if hold in standing.holds or (not hold and len(holds) == 1):
        return hold or holds[0]
    if not standing.holds:
        raise CourseError(f"The grade of {standing.label} is not held.")
    raise CourseError(
        f"The grade of {standing.label} is held as: {', '.join(standing.holds)}. Name one with --hold."
    )
