"""A small course as nbgrader would have it, with markers and stubs of its own.

`hw` has two notebooks, which both have a cell `why`. `sums`: total (2 points), its_mean (3, in part),
why (1), plot (2, code), extend (4, a task). `words`: cell-0a1b (1), why (2).
"""

import copy
import json
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from typer.testing import CliRunner

from autograder.adopted.grader import AdoptedGrader
from autograder.cli import app
from autograder.course import find_course
from autograder.platforms.downloads import find_submissions
from autograder.platforms.nbgrader.adopt import adopt
from autograder.sandbox.confinement import offered

CONFIG = """c.CourseDirectory.course_id = "stats"
c.CourseDirectory.db_url = "sqlite:///{root}/marks.db"
c.IncludeHeaderFooter.header = "source/header.ipynb"
c.ClearSolutions.begin_solution_delimeter = "ANSWER FROM"
c.ClearSolutions.end_solution_delimeter = "ANSWER TO"
c.ClearSolutions.code_stub = {{"python": "raise NotImplementedError  # yours"}}
c.ClearSolutions.text_stub = "Write here."
c.ClearHiddenTests.begin_test_delimeter = "SECRET FROM"
c.ClearHiddenTests.end_test_delimeter = "SECRET TO"
c.Execute.timeout = 1
"""
RIGHT = {
    "sum_cell": "def total(xs):\n    return sum(xs)",
    "mean_cell": "mean = total(doses) / len(doses)",
    "why": "Because one dose is large.",
    "plot": "print(sorted(doses))",
    "shout_cell": "def shout(word):\n    return word.upper()",
}


def cell(kind, source, name=None, **role):
    flags = {"grade": False, "solution": False, "locked": False, "task": False, "schema_version": 3}
    metadata = {"nbgrader": {**flags, "grade_id": name, **role}} if name else {}
    unrun = {"execution_count": None, "outputs": []} if kind == "code" else {}
    return {"cell_type": kind, "metadata": metadata, "source": source, **unrun}


def notebook(*cells, language="python"):
    kernel = {
        "name": "python3" if language == "python" else "ir",
        "display_name": language,
        "language": language,
    }
    return {"nbformat": 4, "nbformat_minor": 2, "metadata": {"kernelspec": kernel}, "cells": list(cells)}


def masters():
    total = '"""Adds numbers."""\nassert total([1, 2]) == 3\n'
    total += "# SECRET FROM\nassert total([7001]) == 7001\n# SECRET TO"
    guide = "## Extend\n\nTry other doses.\n\n"
    guide += "=== BEGIN MARK SCHEME ===\nAny trial will do.\n=== END MARK SCHEME ==="
    sums = notebook(
        cell("code", 'doses = [int(line) for line in open("data/doses.txt")]', "load", locked=True),
        cell("markdown", "## Add the numbers up"),
        cell(
            "code",
            "def total(xs):\n    # ANSWER FROM\n    return sum(xs)\n    # ANSWER TO",
            "sum_cell",
            solution=True,
        ),
        cell("code", total, "total", grade=True, locked=True, points=2),
        cell("markdown", "## Find their mean"),
        cell("code", RIGHT["mean_cell"], "mean_cell", solution=True),
        cell("code", "3 if mean == 4 else 1.5 * (mean > 0)", "its_mean", grade=True, locked=True, points=3),
        cell("markdown", "Why is the mean above the median?"),
        cell("markdown", "The 9 pulls it up.", "why", grade=True, solution=True, points=1),
        cell("markdown", "Show the doses."),
        cell("code", "print(doses)", "plot", grade=True, solution=True, points=2),
        cell("markdown", guide, "extend", task=True, locked=True, points=4),
    )
    words = notebook(
        cell("markdown", "## Shout a word"),
        cell("code", RIGHT["shout_cell"], "shout_cell", solution=True),
        cell(
            "code",
            '# SECRET FROM\nassert shout("qz") == "QZ"\n# SECRET TO',
            "cell-0a1b",
            grade=True,
            points=1,
        ),
        cell("markdown", "Why do capitals matter?"),
        cell("markdown", "They split a word in two.", "why", grade=True, solution=True, points=2),
    )
    return {"sums": sums, "words": words}


@dataclass
class Stats:
    root: Path

    def save(self, path, content):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(content if isinstance(content, str) else json.dumps(content))
        return self.root / path

    def handed_out(self, name, **answers):
        """The student's version of a notebook, with the right answers but for these."""
        (master,) = [each for each in find_course(self.root).assignment("hw").notebooks if each.name == name]
        answers = RIGHT | answers
        return copy.deepcopy(master.version(lambda cell: answers.get(cell.grade_id) or cell.released))

    def hand_in(self, student, folder="submitted", **answers):
        for name in masters():
            self.save(f"{folder}/{student}/hw/{name}.ipynb", self.handed_out(name, **answers))

    def run(self, *args):
        """Run a command in this process, which saves importing nbgrader each time."""
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(self.root)
            flags = ["--unconfined"] if args[0] == "grade" else []
            return CliRunner().invoke(app, [*args, *flags], catch_exceptions=False)


def make_stats(root):
    stats = Stats(root)
    stats.save("nbgrader_config.py", CONFIG.format(root=root))
    stats.save("source/header.ipynb", notebook(cell("code", 'NAME = ""')))
    stats.save("source/hw/data/doses.txt", "1\n2\n9\n")
    for name, master in masters().items():
        stats.save(f"source/hw/{name}.ipynb", master)
    return stats


@pytest.fixture
def stats(tmp_path, monkeypatch):
    """A course that is not adopted yet."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")  # nbgrader runs `alembic`
    return make_stats(tmp_path / "course")


@pytest.fixture
def build():
    """The functions that make a master, for tests that write their own."""
    return notebook, cell


@pytest.fixture(scope="module")
def adopted(tmp_path_factory):
    stats = make_stats(tmp_path_factory.mktemp("course"))
    adopt(stats.root)
    return stats


@pytest.fixture(scope="module")
def grade(adopted):
    """Grades one student's files, given by name. The notebook `words` is right unless it is given."""
    with AdoptedGrader(find_course(adopted.root), "hw", offered(), jobs=1, cache=False) as grader:

        def grade(files):
            shutil.rmtree(adopted.root / "submitted", ignore_errors=True)
            for name, content in ({"words.ipynb": adopted.handed_out("words")} | files).items():
                if content is not None:
                    adopted.save(f"submitted/ann/hw/{name}", content)
            (submission,) = find_submissions(grader.assignment.lab, [adopted.root / "submitted"]).submissions
            return grader.grade(submission)

        yield grade
