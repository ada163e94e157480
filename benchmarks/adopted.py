"""Times a pandas and scikit-learn assignment in nbgrader's format, against stock nbgrader."""

import shutil
from pathlib import Path

from nbgrader.api import Gradebook

from autograder.commands.console import say, table
from autograder.report import read_reports
from benchmarks.measure import Cost, measure
from benchmarks.readmission import LAB, NOTEBOOK, write_course, write_submissions


def bench_adopted(root: Path, size: int, sample: int) -> None:
    """Grade a class of `size` in an adopted course, and `sample` of them with nbgrader in a copy of it."""
    say(f"Timing {LAB} ...")
    ours, theirs = root / "ours", root / "theirs"
    write_course(ours)
    measure(ours, "nbgrader", "generate_assignment", LAB)
    shutil.copytree(ours, theirs)
    students = write_submissions(ours, size)
    measure(ours, "autograder", "adopt")
    # Like nbgrader's command, this one also fills the gradebook and autograded/.
    whole = measure(ours, "autograder", "grade", LAB, "submitted", "--no-cache")

    costs = []
    for group in (students[:1], students[1:sample]):
        for student in group:
            shutil.copytree(ours / "submitted" / student, theirs / "submitted" / student)
        costs.append(measure(theirs, "nbgrader", "autograde", LAB))  # it skips those already graded
    first, rest = costs
    # Both commands pay for one start, so their difference is the cost of students alone.
    wall = first.wall + (rest.wall - first.wall) / (sample - 2) * (size - 1)
    cpu = first.cpu + (rest.cpu - first.cpu) / (sample - 2) * (size - 1)
    ratios = f"{wall / whole.wall:.1f} times the wall time, {cpu / whole.cpu:.1f} times the CPU"
    rows = [
        _row(f"{size} submissions", whole, ""),
        _row(f"nbgrader, {size} (from {sample})", Cost(wall, cpu, rest.memory), ratios),
    ]
    table([LAB, "wall s", "CPU s", "peak GB", "against ours"], rows)

    with Gradebook(f"sqlite:///{theirs / 'gradebook.db'}") as book:
        same = [
            book.find_grade(exercise.name, NOTEBOOK, LAB, report.student).score == exercise.score
            for report in read_reports(ours / "reports" / LAB)
            if report.student in students[:sample]
            for exercise in report.exercises
        ]
    say(f"Test cells to which nbgrader gives the same score as we do: {sum(same)} of {len(same)}.")


def _row(work: str, cost: Cost, comparison: str) -> list[str]:
    return [work, f"{cost.wall:.1f}", f"{cost.cpu:.1f}", f"{cost.memory:.2f}", comparison]
