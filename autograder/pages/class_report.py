"""The class report: who needs a person, how the class did, and what to teach again."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from autograder.pages.render import render
from autograder.report import ExerciseReport
from autograder.results.standing import NEXT_STEPS, Results


@dataclass(frozen=True)
class Distribution:
    max_score: float
    count: int
    mean: float
    median: float
    tenths: list[int]  # students in each tenth of the maximum; the last includes it


@dataclass
class Rates:
    """How the class did on one exercise."""

    name: str
    points: float
    total: float = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    tried: Counter[str] = field(default_factory=Counter)  # by the check's title
    passed: Counter[str] = field(default_factory=Counter)

    def add(self, answer: ExerciseReport) -> None:
        self.total += answer.score
        self.outcomes[answer.outcome] += 1
        self.tried.update(check.name for check in answer.checks)
        self.passed.update(check.name for check in answer.checks if check.outcome == "passed")

    @property
    def checks(self) -> list[tuple[str, int, int]]:
        """Title, passed and tried; the most failed first."""
        rows = [(title, self.passed[title], tried) for title, tried in self.tried.items()]
        return sorted(rows, key=lambda row: row[1] / row[2])


def class_report(results: Results) -> str:
    lab, graded = results.lab, [each for each in results.standings if each.marks]
    rates = {each.name: Rates(each.name, each.points) for each in lab.exercises}
    diagnoses = Counter[tuple[str, str]]()
    for answer in (answer for each in graded for answer in results.report(each).exercises):
        rates[answer.name].add(answer)
        if answer.diagnosis:
            diagnoses[answer.name, answer.diagnosis] += 1
    marks = {question: [each.marks[question.name].score for each in graded] for question in lab.questions}
    return render(
        "summary.html",
        results=results,
        graded=graded,
        next_steps=NEXT_STEPS,
        code=_distribution([each.subtotal(lab.names) for each in graded], lab.max_score),
        final=_distribution([each.final for each in graded], results.max_score),
        exercises=rates.values(),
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
