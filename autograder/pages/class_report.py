"""The class report: who needs a person, how the class did, and what to teach again."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from autograder.pages.feedback import feedback_folder
from autograder.pages.render import render
from autograder.report import ExerciseReport, Report
from autograder.results.entries import RubricItem
from autograder.results.holds import NEXT_STEPS
from autograder.results.records import Records
from autograder.results.standing import LabGrades, Standing


@dataclass(frozen=True)
class Distribution:
    max_score: float
    count: int
    mean: float
    median: float
    tenths: list[int]  # students in each tenth of the maximum; the last includes it


@dataclass
class Rates:
    """How the class did on one exercise's checks."""

    outcomes: Counter[str] = field(default_factory=Counter)
    tried: Counter[str] = field(default_factory=Counter)  # by the check's title
    passed: Counter[str] = field(default_factory=Counter)

    def add(self, answer: ExerciseReport) -> None:
        """Count one student's answer."""
        self.outcomes[answer.outcome] += 1
        self.tried.update(check.name for check in answer.checks)
        self.passed.update(check.name for check in answer.checks if check.outcome == "passed")

    @property
    def checks(self) -> list[tuple[str, int, int]]:
        """Title, passed and tried; the most failed first."""
        rows = [(title, self.passed[title], tried) for title, tried in self.tried.items()]
        return sorted(rows, key=lambda row: row[1] / row[2])


@dataclass(frozen=True)
class MissedItem:
    question: str
    item: RubricItem
    missed: int
    marked: int  # answers that were marked by the rubric


def class_report(records: Records, grades: LabGrades) -> str:
    """Return the class report's HTML."""
    lab, graded = grades.lab, [standing for standing in grades.standings if standing.is_scored]
    rates = {name: Rates() for name in lab.names}
    diagnoses = Counter[tuple[str, str]]()
    worth_a_look: dict[str, list[tuple[Standing, str]]] = defaultdict(list)
    # A group's answers count once.
    works = {standing.submission: standing for standing in reversed(graded) if standing.submission}
    for submission, standing in reversed(works.items()):
        report = records.report(submission)
        for answer in report.exercises:
            rates[answer.name].add(answer)
            texts = dict.fromkeys([answer.diagnosis, *(mistake.text for mistake in answer.mistakes)])
            diagnoses.update((answer.name, text) for text in texts if text)
        for title, detail in _oddities(records, standing, report).items():
            worth_a_look[title].append((standing, detail))
    folder = feedback_folder(records.course, lab.name)
    return render(
        "summary.html",
        grades=grades,
        graded=graded,
        next_steps=NEXT_STEPS,
        worth_a_look=worth_a_look,
        with_page={path.name for path in folder.glob("*.html")},
        code=_distribution([standing.subtotal(lab.names) for standing in graded], lab.max_score),
        final=_distribution([standing.final for standing in grades.standings], grades.max_score),
        rates=rates,
        answers={
            name: _distribution([standing.subtotal([name]) for standing in graded], most)
            for name, most in records.maxima.items()
        },
        diagnoses=diagnoses.most_common(15),
        missed=_most_missed(records, list(works.values()))[:15],
    )


def _oddities(records: Records, standing: Standing, report: Report) -> dict[str, str]:
    """Find what holds no grade, but may mean that the student needs a word: a title and its details."""
    found = {}
    if all(score.answer.is_empty for score in standing.scores.values()):
        found["Blank"] = "No exercise was attempted, and no question answered."
    looping = [
        answer.name
        for answer in report.exercises
        if any("was still running after" in check.message.partition("\n")[0] for check in answer.checks)
    ]
    if looping:
        found["Ran out of time"] = ", ".join(looping)
    if records.log.nbgrader_flags.get(report.student):
        found["Flagged in formgrader"] = "A marker flagged the notebook."
    return found


def _most_missed(records: Records, graded: Sequence[Standing]) -> list[MissedItem]:
    """Return the expected rubric items that some answer missed, the most often missed first."""
    found = []
    for name, rubric in records.log.rubrics.items():
        marks = [standing.scores[name].mark for standing in graded if name in standing.scores]
        marked = [mark.items for mark in marks if mark and mark.items is not None]
        for item in rubric.items:
            if item.expected and (missed := sum(item.id not in met for met in marked)):
                found.append(MissedItem(name, item, missed, len(marked)))
    return sorted(found, key=lambda row: -row.missed / row.marked)


def _distribution(scores: Sequence[float | None], max_score: float) -> Distribution | None:
    known = [score for score in scores if score is not None]
    if not known:
        return None
    tenths = Counter(min(int(round(10 * score / (max_score or 1), 6)), 9) for score in known)
    mean, median = statistics.mean(known), statistics.median(known)
    return Distribution(max_score, len(known), mean, median, [tenths[k] for k in range(10)])
