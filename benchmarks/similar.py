"""`python -m benchmarks.similar`: how well `autograder similar` finds planted copies, and how fast."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median
from typing import Annotated

import typer

from autograder.authoring.scaffold import start_course
from autograder.commands.console import say, table
from autograder.course import Course, find_course
from autograder.report import write_report
from autograder.results.shelf import reports_folder
from autograder.similarity.comparison import WORDS_IN_A_RUN, Comparison
from autograder.similarity.entrants import Entrant, from_report
from autograder.similarity.runs import RunFinder
from autograder.similarity.tokens import code_tokens, word_tokens
from autograder.usecases.similar import solutions_entrant
from benchmarks.copies import LAB, ClassMaker
from benchmarks.measure import measure

INDEPENDENT = 120


@dataclass(frozen=True)
class Ranking:
    planted: list[tuple[str, float]]  # what was copied, and the pair's score
    innocent: float  # the highest score of any other pair
    same_code: float  # the share of the independent answers that another student has, token for token
    same_words: float  # the share of their runs of words that another student has


def rank_class(course: Course, seed: int) -> Ranking:
    """Make one class, and return how its planted pairs and its innocent ones score."""
    made = ClassMaker(course, seed).planted(INDEPENDENT)
    students = list(map(from_report, made.reports))
    sources = [solutions_entrant(course, LAB), *map(from_report, made.earlier)]
    pairs = Comparison(course.lab(LAB), students, sources).pairs()
    scores = {frozenset((pair.first.id, pair.second.id)): pair.score for pair in pairs}
    return Ranking(
        [(what, scores.get(pair, 0)) for pair, what in made.copies.items()],
        max(score for pair, score in scores.items() if pair not in made.copies),
        *_convergence(students[:INDEPENDENT]),
    )


def _convergence(students: Sequence[Entrant]) -> tuple[float, float]:
    sources = [source for student in students for source in student.code.values() if source]
    answers = Counter(tuple(token.value for token in code_tokens(source)) for source in sources)
    finder = RunFinder(word_tokens, WORDS_IN_A_RUN, students[0].questions)
    runs = Counter(
        run for student in students for text in student.written.values() for run in finder.runs(text)
    )
    return 1 - [*answers.values()].count(1) / answers.total(), 1 - [*runs.values()].count(1) / runs.total()


def _say_ranks(rankings: Sequence[Ranking]) -> None:
    scores, above = defaultdict(list), Counter[str]()
    for ranking in rankings:
        for what, score in ranking.planted:
            scores[what].append(score)
            above[what] += score > ranking.innocent
    rows = [[what, f"{above[what]} of {len(own)}", f"{median(own):.0f}"] for what, own in scores.items()]
    table(["copied", "above every innocent pair", "median score"], rows)
    clean = sum(all(score > ranking.innocent for _, score in ranking.planted) for ranking in rankings)
    innocent = [ranking.innocent for ranking in rankings]
    say(f"Every planted pair is above every innocent one in {clean} of {len(rankings)} classes.")
    say(f"A class's highest innocent score: median {median(innocent):.0f}, at most {max(innocent):.0f}.")
    say(f"Independent code that another has too: {fmean(ranking.same_code for ranking in rankings):.0%}.")
    say(f"Independent runs of words likewise: {fmean(ranking.same_words for ranking in rankings):.0%}.")


def _say_time(size: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        start_course(Path(name))
        course = find_course(Path(name))
        for report in ClassMaker(course, 0, len(course.lab(LAB).questions)).planted(size).reports:
            write_report(report, reports_folder(course, LAB))
        cost = measure(course.root, "autograder", "similar", LAB)
    say(f"{size} students: {cost.wall:.1f} s, {cost.cpu:.1f} s of CPU, {cost.memory:.2f} GB.")


def main(
    classes: Annotated[int, typer.Option(min=0, help="How many classes to rank.")] = 50,
    first_seed: Annotated[int, typer.Option(help="The weights were chosen on seeds below 2000.")] = 2000,
    timed: Annotated[
        int, typer.Option(min=0, help="The size of the class that is timed; 0 for none.")
    ] = 1200,
) -> None:
    """Rank synthetic classes with planted copies, and time the command on a large one."""
    if classes:
        course = find_course()
        _say_ranks([rank_class(course, seed) for seed in range(first_seed, first_seed + classes)])
    if timed:
        _say_time(timed)


if __name__ == "__main__":
    typer.run(main)
