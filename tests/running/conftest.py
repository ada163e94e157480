"""A lab that runs, and needs only NumPy.

Lab `ward`: doses (a variable, 2 points), total (4, builds on doses), share (a function, 3, uses total), the
code question `listing` (3) and the task `essay` (2).
"""

import pytest

from autograder.grading.batch import grade_submission
from autograder.grading.grader import Grader
from autograder.master.versions import solution_version, solutions
from autograder.platforms.downloads import find_submissions
from autograder.sandbox.confinement import offered
from tests.conftest import cell, exercise, make_toy, masters

GIVEN = "import numpy as np\n\nimport units\n\nrows = np.loadtxt('data/doses.csv')\nrows /= units.PER_GRAM"
TASK = (
    "Say how you would check the doses.\n\n=== BEGIN MARK SCHEME ===\nAny plan that names a second source.\n"
)
CHECK = '\n\n@check(weight=1, hint="Look again.")\ndef test_{}(answer):\n    """{}."""\n    {}\n'
SUITES = {
    "doses": [("values", "Right", "answer.value().expect([1.0, 3.0])")],
    "total": [("value", "Right", "answer.value().expect(4.0)")],
    "share": [("one", "One", "answer(1).expect(0.25)"), ("two", "Two", "answer(2).expect(0.5)")],
}
SETTINGS = "seed = 1\n[labs.ward]\nrun = true\n[labs.ward.limits]\ncpu_seconds = 0.25\nmemory_mb = 256\n"


def make_ward(root):
    toy = make_toy(root)
    cells = [
        cell("markdown", "title", "# Ward"),
        cell("code", "given_data", GIVEN, locked=True),
        *exercise(
            "doses", 2, "doses = rows[rows > 0].tolist()  # SOLUTION", "assert isinstance(doses, list)"
        ),
        *exercise("total", 4, "total = sum(doses)  # SOLUTION", "assert total > 0"),
        *exercise(
            "share", 3, "def share(dose):\n    return dose / total  # SOLUTION", "assert callable(share)"
        ),
        cell("markdown", "ask_listing", "Print the doses.", locked=True),
        cell("code", "listing", "print(sorted(doses))  # SOLUTION", grade=True, solution=True, points=3),
        cell("markdown", "essay", TASK + "=== END MARK SCHEME ===", task=True, locked=True, points=2),
        cell("code", "room", "# Room for your work"),
    ]
    toy.save("source/ward/ward.ipynb", masters()["toy"] | {"cells": cells})
    files = {"README.md": "# ward\n", "requirements.txt": "numpy\n", "units.py": "PER_GRAM = 1000\n"}
    for name, text in (files | {"data/doses.csv": "1000\n-1000\n3000\n"}).items():
        toy.save(f"source/ward/{name}", text.encode())
    for name, checks in SUITES.items():
        suite = "from autograder.suite import check\n" + "".join(CHECK.format(*parts) for parts in checks)
        toy.save(f"tests/hidden/ward/test_{name}.py", suite.encode())
    toy.save("tests/hidden/ward/answers/doses.toml", b'stand_in = "doses = [1.0, 3.0]"')
    toy.save("tests/hidden/ward/answers/total.toml", b'stand_in = "total = 4.0"')
    toy.save("course.toml", SETTINGS.encode())
    return toy


@pytest.fixture
def ward(tmp_path):
    """A course of this test's own, with the lab `ward`."""
    return make_ward(tmp_path / "course")


@pytest.fixture(scope="session")
def shared_ward(tmp_path_factory):
    return make_ward(tmp_path_factory.mktemp("course"))


@pytest.fixture(scope="module")
def ward_grader(shared_ward):
    with Grader(shared_ward.course, "ward", offered(), jobs=1, cache=False) as grader:
        yield grader


@pytest.fixture(scope="session")
def solved(shared_ward):
    """Makes the students' notebook with these answers, and the solutions for the other exercises."""
    right = solutions(solution_version("ward", shared_ward.course.master("ward")))

    def make(after=None, **answers):
        """`after` gives code for a new cell below each of the lab's cells that it names."""
        notebook = shared_ward.notebook("ward", **right | answers)
        for name, source in (after or {}).items():
            place = [raw.get("id") for raw in notebook["cells"]].index(name) + 1
            notebook["cells"].insert(place, cell("code", f"below_{name}", source))
        return notebook

    return make


@pytest.fixture(scope="module")
def grade(shared_ward, ward_grader, tmp_path_factory):
    """Grades one notebook, with any other files that are handed in beside it."""

    def run(notebook, files=None):
        folder = tmp_path_factory.mktemp("class")
        for name, content in {"ward.ipynb": notebook, **(files or {})}.items():
            shared_ward.save(folder / "student" / name, content)
        (submission,) = find_submissions(ward_grader.lab, [folder]).submissions
        report = grade_submission(ward_grader, submission)
        assert report.status == "graded", report.notes
        return report

    return run
