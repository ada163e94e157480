"""The class report: who needs a person, how the class did, and what to teach again."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from autograder.report import ExerciseReport
from autograder.results.pages import render
from autograder.results.standing import NEXT_STEPS, Results


@dataclass(frozen=True)
class Distribution:
    max_score: float
    count: int
    mean: float
    median: float
    tenths: list[int]  # students in each tenth of the maximum; the last includes it


@dataclass(frozen=True)
class ExerciseRates:
    name: str
    points: float
    mean: float
    outcomes: Counter[str]
    checks: list[tuple[str, int, int]]  # title, passed, tried; the most failed first


def class_report(results: Results) -> str:
    lab, graded = results.lab, [each for each in results.standings if each.marks]
    answers = [answer for each in graded if each.report for answer in each.report.exercises]
    diagnoses = Counter((each.name, each.diagnosis) for each in answers if each.diagnosis)
    marks = {question: [each.marks[question.name].score for each in graded] for question in lab.questions}
    return render(
        "summary.html",
        results=results,
        graded=graded,
        next_steps=NEXT_STEPS,
        code=_distribution([each.subtotal(lab.names) for each in graded], lab.max_score),
        final=_distribution([each.final for each in graded], results.max_score),
        exercises=[_rates([each for each in answers if each.name == name]) for name in lab.names if graded],
        questions=[(question, _distribution(scores, question.points)) for question, scores in marks.items()],
        diagnoses=diagnoses.most_common(15),
    )


def _distribution(scores: Sequence[float | None], max_score: float) -> Distribution | None:
    known = [score for score in scores if score is not None]
    if not known:
        return None
    tenths = Counter(min(int(round(10 * score / (max_score or 1), 6)), 9) for score in known)
    mean, median = statistics.mean(known), statistics.median(known)
    return Distribution(max_score, len(known), mean, median, [tenths[k] for k in range(10)])


def _rates(answers: Sequence[ExerciseReport]) -> ExerciseRates:
    tried = Counter(check.name for answer in answers for check in answer.checks)
    passed = Counter(check.name for answer in answers for check in answer.checks if check.outcome == "passed")
    checks = sorted(
        ((title, passed[title], n) for title, n in tried.items()), key=lambda row: row[1] / row[2]
    )
    mean = statistics.mean(answer.score for answer in answers)
    outcomes = Counter[str](answer.outcome for answer in answers)
    return ExerciseRates(answers[0].name, answers[0].max_score, mean, outcomes, checks)
