"""Applies the instructor's rulings to a report. A report's file stays as the grader wrote it."""

from collections.abc import Mapping

from pydantic import TypeAdapter

from autograder.grading.pricing import rescored
from autograder.report import ExerciseReport, Report
from autograder.results.entries import Ruling

RULINGS = TypeAdapter(dict[str, Ruling])  # by exercise, as Gradescope's zip holds them


def ruled_report(report: Report, rulings: Mapping[str, Ruling]) -> Report:
    """Return the report with the scores and texts that the rulings, given by exercise, lead to."""
    if not rulings or report.score is None:
        return report
    exercises = [
        ruled_exercise(exercise, rulings[exercise.name]) if exercise.name in rulings else exercise
        for exercise in report.exercises
    ]
    score = round(sum(exercise.score for exercise in exercises), 2)
    return report.model_copy(update={"exercises": exercises, "score": score})


def ruled_exercise(exercise: ExerciseReport, ruling: Ruling) -> ExerciseReport:
    """Return one exercise's report with the ruling's costs, texts and void checks."""
    mistakes = [
        mistake.model_copy(update={"text": ruling.texts.get(mistake.group, mistake.text)})
        for mistake in exercise.mistakes
    ]
    reworded = {old.text: new.text for old, new in zip(exercise.mistakes, mistakes, strict=True) if old.text}
    diagnosis = exercise.diagnosis and reworded.get(exercise.diagnosis, exercise.diagnosis)
    named = exercise.model_copy(update={"mistakes": mistakes, "diagnosis": diagnosis})
    return rescored(named, ruling.costs, ruling.void)
