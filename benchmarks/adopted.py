"""Times a pandas and scikit-learn assignment in nbgrader's format, against stock nbgrader."""

import shutil
from pathlib import Path

from nbgrader.api import Gradebook

from autograder.commands.console import say, table
from autograder.report import read_reports
from benchmarks.measure import cost_row, extrapolated, measure, ratios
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
    nbgrader = extrapolated(first, rest, sample, size)
    rows = [
        cost_row(f"{size} submissions", whole),
        cost_row(f"nbgrader, {size} (from {sample})", nbgrader, ratios(nbgrader, whole)),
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
