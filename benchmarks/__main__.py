"""`make bench`."""

import importlib.util
import tempfile
from dataclasses import astuple
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer

from autograder.authoring.scaffold import start_course
from autograder.commands.console import say, table
from autograder.commands.options import Labs
from autograder.course import Course, find_course
from autograder.grading.grader import default_jobs
from autograder.report import read_reports
from benchmarks import readmission
from benchmarks.adopted import bench_adopted
from benchmarks.marking import bench_marking
from benchmarks.measure import Cost, cost_row, extrapolated, measure, ratios
from benchmarks.peers import Peers, Scores
from benchmarks.synthetic import draw_class, write_class


def main(
    labs: Labs = None,
    students: Annotated[int, typer.Option(min=3, help="The size of the class.")] = 120,
    sample: Annotated[int, typer.Option(min=3, help="How many of them the peers grade.")] = 6,
    extras: Annotated[
        bool, typer.Option(help="Also time a class with repeated answers, the gradebook and regrades.")
    ] = True,
    large: Annotated[bool, typer.Option("--large", help="Also grade a class ten times the size.")] = False,
) -> None:
    """Time each command from its start to its end, on a synthetic class with a fifth of its answers wrong."""
    say(f"We grade on {default_jobs()} cores, with confinement. A peer's command grades on one, without.")
    for lab in labs or [*find_course().lab_names, readmission.LAB, "marking"]:
        with tempfile.TemporaryDirectory() as name:
            if lab == readmission.LAB:
                bench_adopted(Path(name), students, min(sample, students))
                continue
            start_course(Path(name))
            if lab == "marking":
                bench_marking(find_course(Path(name)), 10 * students)
            else:
                _bench(find_course(Path(name)), lab, students, min(sample, students), extras, large)


def _bench(course: Course, lab: str, size: int, sample: int, extras: bool, large: bool) -> None:
    root, rows = course.root, []

    def ours(*args: object) -> Cost:
        return measure(root, "autograder", *args)

    def row(work: str, cost: Cost, comparison: str = "") -> None:
        rows.append(cost_row(work, cost, comparison))

    def regrade(work: str, *options: str) -> None:
        cost = ours("grade", lab, "class", *options)
        row(work, cost, f"{cost.wall / whole.wall:.1%} of the first run")

    say(f"Timing {lab} ...")
    ours("release", lab)
    answers = draw_class(course, lab, size)
    write_class(course, lab, answers, root / "class")
    for file in course.state.glob("cache.db*"):
        file.unlink()
    whole = ours("grade", lab, "class", "--out", "out")  # with an empty cache, which it fills
    row(f"{size} submissions", whole)
    one = ours("grade", lab, next((root / "class").glob(f"{min(answers)}/*/*")), "--out", "one", "--no-cache")

    peers, sampled = Peers(course, lab, root / "peers"), dict(islice(answers.items(), sample))
    first, rest, scores = peers.nbgrader(sampled)
    nbgrader = extrapolated(first, rest, sample, size)
    row(f"nbgrader, {size} (from {sample})", nbgrader, ratios(nbgrader, whole))
    agreement = [f"nbgrader {_agreement(root / 'out', scores)}"]
    if (cores := default_jobs()) > 1:
        first_of_each, rest_of_each, _ = peers.nbgrader(sampled, commands=cores)
        shared = extrapolated(first_of_each, rest_of_each, sample, size / cores)
        row(f"The same, as {cores} commands at once", shared, f"At equal cores: {ratios(shared, whole)}")
    if importlib.util.find_spec("otter"):
        costs, scores = peers.otter(sampled)
        wall, cpu, memory = map(fmean, zip(*map(astuple, costs), strict=True))
        otter = Cost(wall * size, cpu * size, memory)
        row(f"Otter, {size} (from {sample})", otter, ratios(otter, whole))
        agreement += [f"Otter {_agreement(root / 'out', scores)}"]
    else:
        say("otter-grader is not installed, so it is left out.")
    row("1 submission", one)
    row("nbgrader, 1", first, ratios(first, one))

    if extras:
        write_class(course, lab, draw_class(course, lab, size, repeated=True), root / "repeated")
        cost = ours("grade", lab, "repeated", "--out", "repeated-out", "--no-cache")
        row(f"{size} with repeated answers", cost, f"nbgrader: {ratios(nbgrader, cost)}")
        row("Fill the gradebook", ours("record", lab, "class", "--reports", "out"))
        row("Write the feedback", ours("feedback", lab))
        regrade("Regrade, nothing changed", "--out", "out")
        regrade("The same, into the gradebook")
        exercise = course.lab(lab).names[0]
        with (course.suites(lab) / f"test_{exercise}.py").open("a", encoding="utf-8") as suite:
            suite.write("# changed\n")
        regrade(f"Regrade, {exercise}'s suite changed", "--out", "out")
    if large:
        write_class(course, lab, draw_class(course, lab, 10 * size), root / "large")
        cost = ours("grade", lab, "large", "--out", "large-out", "--no-cache")
        row(f"{10 * size} submissions", cost, f"{cost.wall / whole.wall:.1f} times the time of {size}")
    table([lab, "wall s", "CPU s", "peak GB", "against ours"], rows)
    say(f"Answers on which a peer agrees with us, right or not: {'; '.join(agreement)}.")


def _agreement(reports: Path, scores: Scores) -> str:
    """Count the answers that a peer and we both find right, or both wrong.

    A peer that failed early would look fast. Peers do differ from us where we grade over a stand-in.
    """
    exercises = {
        (report.student, exercise.name): exercise
        for report in read_reports(reports)
        for exercise in report.exercises
    }
    same = [
        (score == exercises[key].max_score) == (exercises[key].outcome == "passed")
        for key, score in scores.items()
    ]
    return f"{sum(same)} of {len(same)}"


typer.run(main)
