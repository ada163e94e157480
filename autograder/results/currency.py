"""Whether a report is what grading the same file would give today."""

from collections.abc import Mapping
from dataclasses import dataclass

from autograder.course import Course
from autograder.grading.provenance import suite_digests
from autograder.lab import Lab
from autograder.results.entries import Filing
from autograder.results.holds import Hold
from autograder.results.scoring_rule import scoring_of
from autograder.results.shelf import Summary


@dataclass(frozen=True)
class Present:
    """What decides the lab's scores today."""

    lab: Lab
    seed: int
    suites: Mapping[str, str]
    checks: Mapping[str, int]  # for each exercise, the hash of its checks in a report that is up to date


def present(course: Course, lab: Lab, summaries: Mapping[str, Summary]) -> Present:
    """Gather what would decide the lab's scores if it were graded today."""
    scoring = scoring_of(course, (summary.report for summary in summaries.values()))
    suites, checks = suite_digests(course, lab, scoring), {}
    for summary in summaries.values():
        if origin := summary.report.provenance:
            for name, answer in summary.answers.items():
                if answer.checks and origin.suites.get(name) == suites.get(name):
                    checks[name] = answer.checks
    return Present(lab, course.settings.seed, suites, checks)


def has_the_labs_answers(summary: Summary, lab: Lab) -> bool:
    """Tell whether the report has the lab's present exercises, exercise points and questions."""
    answers = summary.answers
    exercises = {name: answer.max_score for name, answer in answers.items() if not answer.is_written}
    return exercises == {exercise.name: exercise.points for exercise in lab.exercises} and (
        answers.keys() - exercises.keys() == {question.name for question in lab.questions}
    )


def unusable(summary: Summary, filing: Filing | None, lab: Lab) -> Hold | None:
    """Return why a graded report's scores don't add up to a grade at all."""
    if not has_the_labs_answers(summary, lab):
        return Hold("The lab's exercises or questions have changed since it was graded.", summary.digest)
    if not filing or filing.digest != summary.digest:
        return Hold("Its report was edited, or was not recorded to the end.", summary.digest)
    return None


def outdated(summary: Summary, filing: Filing, today: Present) -> Hold | None:
    """Return why a usable report's scores might come out differently today."""
    origin = summary.report.provenance or filing.provenance
    facts = repr((summary.file, today.seed, sorted(today.suites.items())))
    if not origin or origin.seed != today.seed:
        return Hold("It was graded with another seed.", facts)
    changed = [name for name in today.lab.names if origin.suites.get(name) != today.suites.get(name)]
    if not summary.report.provenance:
        # Its provenance is only what stood in the course at the upgrade, but its checks can still tell.
        ran = {name: answer.checks for name, answer in summary.answers.items() if answer.checks}
        changed = changed or [name for name in ran if ran[name] != today.checks.get(name, ran[name])]
    if changed:
        return Hold(f"What decides the score of {', '.join(changed)} has changed since it was graded.", facts)
    return None
