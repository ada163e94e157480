"""Lets the instructor price or name a mistake for the whole class, and void a check."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from autograder.errors import CourseError
from autograder.report import ExerciseReport, Mistake
from autograder.results.entries import Ruling
from autograder.results.marks import StaleMark
from autograder.results.previews import Rescore, preview_digest
from autograder.results.records import Records
from autograder.results.ruled import ruled_exercise
from autograder.results.tables import points

MAX_TEXT_CHARACTERS = 2000


@dataclass
class MistakeGroup:
    """The students who made one mistake. The first one's answer serves as the example."""

    mistake: Mistake
    example: ExerciseReport
    submissions: list[str] = field(default_factory=list)


def current_ruling(records: Records, name: str) -> Ruling:
    """Return the exercise's ruling, or else one that changes nothing, whose id is 0."""
    return records.log.rulings.get(name, Ruling(author="the grader", name=name))


def faulty_answers(records: Records, name: str) -> dict[str, ExerciseReport]:
    """Return, by submission, the answers to an exercise that a ruling could change, as they were graded."""
    return {
        submission: next(found for found in records.shelf.read(submission)[0].exercises if found.name == name)
        for submission, score in records.scores_for(name).items()
        if score.answer.faults
    }


def mistake_groups(answers: Mapping[str, ExerciseReport]) -> list[MistakeGroup]:
    """Group the answers by each of their mistakes, the commonest first."""
    groups: dict[str, MistakeGroup] = {}
    # A mistake is easiest to see in an answer that has no other.
    for submission, answer in sorted(answers.items(), key=lambda pair: len(pair[1].mistakes)):
        for mistake in {mistake.group: mistake for mistake in answer.mistakes}.values():
            groups.setdefault(mistake.group, MistakeGroup(mistake, answer)).submissions.append(submission)
    return sorted(groups.values(), key=lambda group: -len(group.submissions))


def failed_checks(answers: Mapping[str, ExerciseReport]) -> Counter[str]:
    """Count, by a check's title, the answers that fail it."""
    return Counter(
        check.name for answer in answers.values() for check in answer.checks if check.outcome == "failed"
    )


def make_ruling(records: Records, new: Ruling, seen: int, previewed: str = "") -> list[Rescore]:
    """Store `new`, unless it changes scores in a way that was not previewed. Then return those changes.

    `seen` is the id of the ruling that its author saw.
    """
    if not all(0 <= share <= 1 for share in new.costs.values()):
        raise CourseError(f"A cost must be from 0 to {points(records.maxima[new.name])}.")
    if any(len(text) > MAX_TEXT_CHARACTERS for text in new.texts.values()):
        raise CourseError(f"A mistake's text has at most {MAX_TEXT_CHARACTERS:,} characters.")
    with records.writing() as entries:
        old = current_ruling(records, new.name)
        if old.id != seen:
            raise StaleMark(f"{old.author} has changed this page meanwhile. Open it again.")
        changes = _rescores(records, new)
        if changes and preview_digest(changes) != previewed:
            return changes
        entries.append(new)
    return []


def _rescores(records: Records, new: Ruling) -> list[Rescore]:
    """Find whose score the ruling would change. A person's override stands."""
    scores, changes = records.scores_for(new.name), []
    for submission, answer in faulty_answers(records, new.name).items():
        before, after = scores[submission].answer.auto_score or 0, ruled_exercise(answer, new).score
        if before != after and scores[submission].given is None:
            changes.append(Rescore(submission, before, after))
    return changes
