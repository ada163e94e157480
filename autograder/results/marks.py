"""Gives marks. Each one names the version and the last mark that its author saw, and is refused if stale."""

import math
import re
import unicodedata
from collections.abc import Sequence

from autograder.errors import CourseError
from autograder.results.entries import Entry, Mark, Move, Rubric, Ruling
from autograder.results.records import Records
from autograder.results.scores import Score, score_of, usual_extra_credit
from autograder.results.tables import points

MAX_COMMENT_CHARACTERS = 20_000


class StaleMark(CourseError):
    """The answer, or its mark, is no longer the one that the author saw."""


def parse_points(text: str) -> float | None:
    """Read a number as people type one, such as "0,5" or "−1". Return None for an empty text."""
    plain = unicodedata.normalize("NFKC", text).replace("−", "-").strip()
    if not plain:
        return None
    if not re.fullmatch(r"[-+]?([0-9]{1,6}([.,][0-9]{0,2})?|[.,][0-9]{1,2})", plain):
        raise CourseError(f"{text[:40]!r} is not a score. Type a number such as 3 or 2.5.")
    return float(plain.replace(",", "."))


def current_score(records: Records, submission: str, name: str) -> Score:
    """Return where an answer stands now. Raise an error if it can't be marked."""
    _require_name(records, name)
    try:
        score = score_of(name, records.maxima, records.shelf.summary(submission), records.log)
    except FileNotFoundError:
        score = None
    if not score:
        raise StaleMark(f"{submission} has no graded answer to {name}. Grade the submission again.")
    return score


def checked(records: Records, mark: Mark, seen: int) -> Mark:
    """Return `mark` if it may be stored. `seen` is the id of the mark that its author saw, or 0 for none.

    Call this inside `records.writing()`, so that nothing changes between the check and the write.
    """
    score = current_score(records, mark.submission, mark.name)
    if mark.version not in records.log.names_of_version(mark.submission, score.version):
        raise StaleMark("The student has handed in another answer since you read this one.")
    if score.mark_id != seen:
        raise StaleMark(f"{score.mark.author if score.mark else 'Someone'} has marked this answer meanwhile.")
    if mark.out_of != score.max_score:
        raise StaleMark(f"The answer is out of {points(score.max_score)} now.")
    if mark.score is not None and not 0 <= mark.score <= score.max_score:
        raise CourseError(f"The score must be from 0 to {points(score.max_score)}, not {points(mark.score)}.")
    usual = usual_extra_credit(mark.name, records.maxima)
    most = math.inf if mark.confirmed else usual
    if not 0 <= (mark.extra_credit or 0) <= most:
        raise CourseError(f"Extra credit must be from 0 to {points(usual)}.")
    if len(mark.comment) > MAX_COMMENT_CHARACTERS:
        raise CourseError(f"A comment has at most {MAX_COMMENT_CHARACTERS:,} characters.")
    return mark


def revised(score: Score, submission: str, author: str, /, **changes: object) -> Mark:
    """Return a copy of the answer's mark with `changes`, out of today's points and with no doubt."""
    kept = score.mark.model_dump(exclude={"id", "time", "reason", "request", "doubt"}) if score.mark else {}
    place = {"submission": submission, "name": score.name, "version": score.version}
    return Mark.model_validate(kept | place | {"author": author, "out_of": score.max_score} | changes)


def rescale(records: Records, name: str, author: str) -> int:
    """Scale the marks that were given out of other points than `name` has today. Return how many."""
    _require_name(records, name)
    most = records.maxima[name]
    with records.writing() as entries:
        marks = [mark for mark in _last_of_each_version(records, name) if 0 < mark.out_of != most]
        for mark in marks:
            score = mark.score and round(mark.score * most / mark.out_of, 2)
            entries.append(
                _copy(mark, author, f"Scaled from {points(mark.out_of)}.", score=score, out_of=most)
            )
        rubric = records.log.rubrics.get(name)
        if rubric and 0 < rubric.out_of != most:
            factor = most / rubric.out_of
            items = [item.model_copy(update={"points": item.points * factor}) for item in rubric.items]
            entries.insert(0, Rubric(author=author, name=name, out_of=most, items=tuple(items)))
    return len(marks)


def move_marks(records: Records, old: str, new: str, author: str) -> int:
    """Copy the marks, rubric and ruling of a renamed exercise or question. Return how many marks."""
    if old in records.maxima or new not in records.maxima:
        names = ", ".join(records.maxima)
        raise CourseError(f"Marks move from a name that {records.lab.name} no longer has to one of: {names}.")
    with records.writing() as entries:
        marks, ruling = _last_of_each_version(records, old), records.log.rulings.get(old)
        if not marks and not ruling:
            raise CourseError(f"There is no mark for {old!r}.")
        # A mark that was given under the new name is the later word.
        marks = [mark for mark in marks if not records.log.mark(mark.submission, new, mark.version)]
        moved: list[Entry] = [_copy(mark, author, f"Moved from {old}.", name=new) for mark in marks]
        if (rubric := records.log.rubrics.get(old)) and new not in records.log.rubrics:
            moved.insert(0, Rubric(author=author, name=new, out_of=rubric.out_of, items=rubric.items))
        if ruling and new not in records.log.rulings:
            kept = ruling.model_dump(include={"costs", "texts", "void"})
            moved.append(Ruling(author=author, name=new, **kept))
        entries += [*moved, Move(author=author, old=old, new=new)]
    return len(marks)


def marks_to_take_over(records: Records, submission: str, rivals: Sequence[str], author: str) -> list[Mark]:
    """Copy the marks that `rivals` got for the very answers that `submission` has.

    A mark of its own stays, unless a person has since made the rival count.
    """
    log, filing, taken = records.log, records.log.filing(submission), []

    def picked_at(rival: str) -> int:
        picks = (pick.id for pick in log.clearances.get(rival, ()) if pick.hold == "handed in twice")
        return max(picks, default=0)

    for name, version in filing.versions.items() if filing else ():
        own = log.mark(submission, name, version)
        found = [
            mark
            for rival in rivals
            if rival != submission
            and (mark := log.mark(rival, name, version))
            and (not own or picked_at(rival) > own.id)
        ]
        if found:
            mark = max(found, key=lambda mark: (picked_at(mark.submission), mark.id))
            what = f"Given to the same answer from {mark.submission}. {mark.reason}".strip()
            taken.append(_copy(mark, author, what, submission=submission, version=version))
    return taken


def _require_name(records: Records, name: str) -> None:
    if name not in records.maxima:
        raise CourseError(f"{records.lab.name} has no {name!r}. It has: {', '.join(records.maxima)}.")


def _last_of_each_version(records: Records, name: str) -> Sequence[Mark]:
    """List the last mark on each version, in the log's order. An earlier answer may come back."""
    last = {
        (mark.submission, mark.version): mark
        for marks in records.log.marks.values()
        for mark in marks.get(name, ())
    }
    replaced = {
        (mark.submission, version)
        for mark in last.values()
        for version in records.log.names_of_version(mark.submission, mark.version)
        if last.get((mark.submission, version), mark).id < mark.id
    }
    return sorted((last[key] for key in last.keys() - replaced), key=lambda mark: mark.id)


def _copy(mark: Mark, author: str, what: str, **changes: object) -> Mark:
    """Copy a mark under its marker's name, with a reason that says who made the copy."""
    kept = mark.model_dump(exclude={"id", "time", "request"})
    return Mark.model_validate(kept | {"reason": f"{what} ({author})"} | changes)
