"""Compares the grader's scores and mistakes with a marker's: python -m benchmarks.fairness FILE.jsonl

Each line of the file is one wrong answer: `id`, `lab`, `exercise`, `code`, `shape` ("starter", "rewritten" or
"worthless"), the marker's `share` of the points, and `mistakes`, each with `lines` and `what`.
"""

import argparse
import ast
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from pydantic import BaseModel

from autograder.commands.console import table
from autograder.course import Course, find_course
from autograder.grading.batch import in_parallel
from autograder.grading.grader import Grader
from autograder.intake.syntax import parts_of
from autograder.report import ExerciseReport
from autograder.sandbox.confinement import offered
from autograder.settings import Scoring

NEXT_TO_NOTHING = 0.1


class MarkedMistake(BaseModel):
    lines: list[int]
    what: str


class MarkedAnswer(BaseModel):
    id: str
    lab: str
    exercise: str
    shape: str
    code: str
    share: float
    mistakes: list[MarkedMistake]

    def statements(self, lines: Iterable[int]) -> set[int]:
        """Return the first line of each statement that these lines belong to."""
        body = [node for part in parts_of(self.code) for node in part.body or ()]
        nodes = [node for top in body for node in ast.walk(top) if isinstance(node, ast.stmt)]
        spans = [range(node.lineno, (node.end_lineno or 0) + 1) for node in nodes]
        return {max((span.start for span in spans if line in span), default=line) for line in lines}


@dataclass(frozen=True)
class Graded:
    answer: MarkedAnswer
    report: ExerciseReport

    @property
    def share(self) -> float:
        return self.report.score / self.report.max_score

    @property
    def blamed(self) -> set[int]:
        return self.answer.statements(line for mistake in self.report.mistakes for line in mistake.lines)

    @property
    def names(self) -> list[str]:
        texts = [self.report.diagnosis, *(mistake.text for mistake in self.report.mistakes)]
        return list(dict.fromkeys(text for text in texts if text))


def grade_all(course: Course, answers: Sequence[MarkedAnswer], scoring: Scoring, jobs: int) -> list[Graded]:
    graded: list[Graded] = []
    for lab in sorted({answer.lab for answer in answers}):
        with Grader(course, lab, offered(), jobs=jobs, scoring=scoring) as grader:

            def grade(answer: MarkedAnswer, grader: Grader = grader) -> Graded:
                (report,) = grader.grade(
                    grader.with_answer(answer.exercise, answer.code), only=[answer.exercise]
                )
                return Graded(answer, report)

            graded += in_parallel(grader, grade, [answer for answer in answers if answer.lab == lab])
    return graded


def figures(graded: Sequence[Graded]) -> dict[str, str]:
    ours, theirs = [one.share for one in graded], [one.answer.share for one in graded]
    distances = [abs(one.share - one.answer.share) for one in graded]
    worthless = [one.share for one in graded if one.answer.shape == "worthless"]
    located = [
        bool(one.answer.statements(mistake.lines) & one.blamed)
        for one in graded
        for mistake in one.answer.mistakes
        if one.answer.shape == "starter"
    ]
    innocent = [
        statement
        not in one.answer.statements(line for mistake in one.answer.mistakes for line in mistake.lines)
        for one in graded
        for statement in one.blamed
    ]
    several = [one for one in graded if len(one.answer.mistakes) > 1]
    runs = [one.report.repair_runs for one in graded]
    return {
        "Mean distance from the marker's share": f"{statistics.mean(distances):.3f}",
        "Correlation": f"{statistics.correlation(ours, theirs):.2f}"
        if len({*ours}) > 1 < len({*theirs})
        else "none",
        "Next to nothing, where the marker gives half or more": _rate(
            [one.share <= NEXT_TO_NOTHING for one in graded if one.answer.share >= 0.5]
        ),
        "The most that a worthless answer earns": f"{max(worthless):.2f}" if worthless else "none",
        "Mistakes located, where the starter's shape is kept": _rate(located),
        "Blamed statements that are innocent": _rate(innocent),
        "Answers with several mistakes of which one is named": _rate([bool(one.names) for one in several]),
        "Repair runs for an answer: mean, most": f"{statistics.mean(runs):.1f}, {max(runs)}",
    }


def _rate(cases: Sequence[bool]) -> str:
    return f"{sum(cases)} of {len(cases)} ({statistics.mean(cases):.0%})" if cases else "none"


def describe(graded: Graded) -> str:
    """Set each mistake that the grader found beside the marker's, so that a person can judge the names."""
    answer, report = graded.answer, graded.report
    lines = [
        f"{answer.id} {answer.exercise} ({answer.shape}): marker {answer.share:.2f}, "
        f"grader {graded.share:.2f} by {report.basis} in {report.repair_runs} runs"
    ]
    lines += [f"  marker {mistake.lines}: {mistake.what}" for mistake in answer.mistakes]
    lines += [f"  grader {one.lines}, {one.share:.2f}: {one.text or 'unnamed'}" for one in report.mistakes]
    if report.diagnosis and report.diagnosis not in [mistake.text for mistake in report.mistakes]:
        lines.append(f"  diagnosis: {report.diagnosis}")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--verbose", action="store_true", help="list each answer's mistakes and names")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    lines = options.file.read_bytes().splitlines()
    answers = [MarkedAnswer.model_validate_json(line) for line in lines if line.strip()]
    graded = {rule: grade_all(find_course(), answers, rule, options.jobs) for rule in get_args(Scoring)}
    if options.verbose:
        print("\n".join(map(describe, graded["mistakes"])))
    columns = [figures(results) for results in graded.values()]
    table(
        [f"{len(answers)} answers", *graded],
        [[row, *(column[row] for column in columns)] for row in columns[0]],
    )


if __name__ == "__main__":
    main()
