"""A small course that needs only NumPy, for the engine's own tests.

Lab `toy`: mean_dose (4 points), spread (6, builds on mean_dose), Chart (5), and reflection_1 and
reflection_2 (5 each). Lab `other`: double (1 point).
"""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from autograder.authoring.samples import filled
from autograder.cli import skip_slow_imports
from autograder.course import find_course
from autograder.grading.batch import grade_submission
from autograder.grading.grader import Grader
from autograder.master.versions import solution_version, solutions, student_version
from autograder.platforms.downloads import find_submissions
from autograder.sandbox.confinement import LANDLOCK, SECCOMP, offered

ROOT = Path(__file__).parents[1]
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests already run on every core
skip_slow_imports()
# The same for the programs that tests start.
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [os.getenv("PYTHONPATH"), str(ROOT / "tests/absent")])
)
CONFINED = {LANDLOCK, SECCOMP} <= set(offered())
collect_ignore = ["toy_suites"]
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

GIVEN = """import random

import numpy as np

UNIT = "mg"


def tidy(note):
    return note.strip().lower()"""
MEAN_DOSE = '''def mean_dose(doses):
    """The mean, or 0 for no doses."""
    total = sum(doses)  # SOLUTION
    return total / len(doses) if len(doses) > 0 else 0.0  # SOLUTION'''
SPREAD = """def spread(doses):
    ### BEGIN SOLUTION
    centre = mean_dose(doses)
    return max(abs(dose - centre) for dose in doses)
    ### END SOLUTION"""
CHART = """class Chart:
    def __init__(self):
        self.notes = []

    def add(self, note):
        self.notes.append(tidy(note))  # SOLUTION

    def count(self, note):
        return self.notes.count(note)  # SOLUTION

    def pick(self):
        return random.choice(self.notes)  # SOLUTION"""
DOUBLE_SUITE = '''from autograder.suite import check


@check(weight=1, hint="Multiply.")
def test_double(answer):
    """Doubles."""
    answer(21).expect(42)
'''


def cell(kind, name, source, **role):
    raw = {"cell_type": kind, "id": name, "metadata": {}, "source": source}
    if role:
        flags = {"grade": False, "solution": False, "locked": False, "task": False}
        raw["metadata"]["nbgrader"] = {**flags, "schema_version": 3, "grade_id": name, **role}
    if name.startswith("given"):
        raw["metadata"]["tags"] = ["given"]
    return raw | ({"execution_count": None, "outputs": []} if kind == "code" else {})


def exercise(name, points, source, check):
    return [
        cell("markdown", f"statement_{name}", f"## `{name}` ({{points}} points)", locked=True),
        cell("code", name, source, solution=True),
        cell("code", f"check_{name}", check, grade=True, locked=True, points=points),
    ]


def reflection(number, question, answer):
    source = (
        f"**Your answer to Reflection {number}**\n\n### BEGIN SOLUTION\n{answer}\n### END SOLUTION\n\n"
        "=== BEGIN MARK SCHEME ===\nGive all five points for naming the reason and one example of it.\n"
        "=== END MARK SCHEME ==="
    )
    return [
        cell("markdown", f"questions_{number}", f"### Reflection {number}\n\n{question}", locked=True),
        cell("markdown", f"reflection_{number}", source, grade=True, solution=True, points=5),
    ]


def masters():
    chart_check = 'chart = Chart()\nchart.add(" Fever")\nassert chart.count("fever") == 1, "expected 1"'
    toy = [
        cell("markdown", "title", "# Doses"),
        cell("code", "given_setup", GIVEN, locked=True),
        *exercise("mean_dose", 4, MEAN_DOSE, 'assert mean_dose([1, 3]) == 2, "expected 2"'),
        *exercise("spread", 6, SPREAD, 'assert spread([1, 3]) == 1, "expected 1"'),
        cell("code", "training", "for scale in (1, 2):\n    print(mean_dose([scale]), UNIT)"),
        *reflection(
            1, "When does a mean mislead?", "One huge dose drags the mean far from every usual dose."
        ),
        *exercise("Chart", 5, CHART, chart_check),
        *reflection(
            2, "Why tidy a note?", "Spaces and capitals would otherwise split one finding into many."
        ),
    ]
    other = exercise("double", 1, "def double(x):\n    return 2 * x  # SOLUTION", "assert double(1) == 2")
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    return {
        name: {"nbformat": 4, "nbformat_minor": 5, "metadata": metadata, "cells": cells}
        for name, cells in {"toy": toy, "other": other}.items()
    }


@dataclass
class Toy:
    root: Path

    @property
    def course(self):
        """Read anew, so that it reflects edits to course.toml."""
        return find_course(self.root)

    @property
    def right(self):
        """The solution of each exercise of `toy`."""
        return solutions(solution_version("toy", self.course.master("toy")))

    def notebook(self, lab="toy", **answers):
        """The student's version with these answers, code or written."""
        return filled(student_version(lab, self.course.master(lab)), answers)

    def solved(self, **answers):
        """The same, with every other code answer right."""
        return self.notebook(**self.right | answers)

    def save(self, path, notebook):
        path = self.root / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(notebook if isinstance(notebook, bytes) else json.dumps(notebook, indent=1).encode())
        return path

    def run(self, *args, program="autograder", **options):
        """Run a command in the course, as an instructor would."""
        command = [sys.executable, "-m", program, *map(str, args)]
        if args[0] == "grade" and not CONFINED:
            command.append("--unconfined")
        return subprocess.run(command, cwd=self.root, capture_output=True, text=True, check=False, **options)


def make_toy(root):
    toy = Toy(root)
    for name, master in masters().items():
        toy.save(f"source/{name}/{name}.ipynb", master)
        toy.save(f"source/{name}/README.md", f"# {name}\n".encode())
        toy.save(f"source/{name}/requirements.txt", b"numpy\n")
    shutil.copytree(ROOT / "tests/toy_suites", root / "tests/hidden/toy")
    toy.save("tests/hidden/other/test_double.py", DOUBLE_SUITE.encode())
    toy.save("course.toml", b"seed = 1\n\n[limits]\ncpu_seconds = 1\nmemory_mb = 256\n")
    shutil.copy(ROOT / "nbgrader_config.py", root)
    return toy


@pytest.fixture
def toy(tmp_path):
    """A course of this test's own, not yet released."""
    return make_toy(tmp_path / "course")


@pytest.fixture(scope="module")
def module_toy(tmp_path_factory):
    """A course for the tests of one file to share."""
    return make_toy(tmp_path_factory.mktemp("course"))


@pytest.fixture(scope="module")
def toy_grader(module_toy):
    with Grader(module_toy.course, "toy", offered(), cache=False) as grader:
        yield grader


@pytest.fixture(scope="module")
def grade_files(module_toy, toy_grader, tmp_path_factory):
    """Grades one student's folder, given as {path: notebook or bytes}, or just one notebook."""

    def grade(files):
        folder = tmp_path_factory.mktemp("class")
        for name, content in (
            {"toy.ipynb": files} if isinstance(files, bytes) or "cells" in files else files
        ).items():
            module_toy.save(folder / "student" / name, content)
        (submission,) = find_submissions(toy_grader.lab, [folder]).submissions
        return grade_submission(toy_grader, submission)

    return grade
