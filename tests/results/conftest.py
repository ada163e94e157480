"""A term of the toy course. Its lab is out of 25: 15 for code, and two reflections of 5."""

import contextlib
import csv
import io
import json
import re
import shutil
import sys
import zipfile
from dataclasses import dataclass
from unittest import mock

import pytest

from autograder.cli import main
from autograder.commands.changes import say_recorded
from autograder.grading.batch import grade_class
from autograder.grading.grader import Grader
from autograder.grading.provenance import suite_digests
from autograder.platforms.downloads import find_submissions
from autograder.sandbox.confinement import offered
from autograder.usecases.grades import lab_grades
from autograder.usecases.record import record

DEADLINE = """timezone = "America/New_York"
{top}
[late]
grace_minutes = 15
percent_per_day = 10

[labs.toy]
due = 2027-02-01T23:59:00
"""
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@dataclass
class Outcome:
    code: int
    text: str


class Term:
    # Each costs its exercise one known amount.
    unguarded = "def mean_dose(doses):\n    total = sum(doses)\n    return total / len(doses)"  # 3 of 4
    signed = "def spread(doses):\n    return max(dose - mean_dose(doses) for dose in doses)"  # 0 of 6

    def __init__(self, toy, grader):
        self.toy, self.root, self.grader = toy, toy.root, grader

    def call(self, *args):
        """Run a command in this process."""
        text = io.StringIO()
        with (
            contextlib.chdir(self.root),
            contextlib.redirect_stdout(text),
            contextlib.redirect_stderr(text),
            mock.patch.object(sys, "argv", ["autograder", *map(str, args)]),
            pytest.raises(SystemExit) as stop,
        ):
            main()
        return Outcome(stop.value.code or 0, text.getvalue())

    def write(self, path, text):
        return self.toy.save(path, text.encode())

    def deadline(self, more="", top=""):
        """Due on 1 February 2027 at 23:59 in New York. `more` continues the lab's part of course.toml."""
        limits = "\n[limits]\ncpu_seconds = 1\nmemory_mb = 256\n"
        self.write("course.toml", "seed = 1\n" + DEADLINE.format(top=top) + more + limits)

    def hand_in(self, student, time=None, notebook=None, **answers):
        self.toy.save(
            f"submitted/{student}/toy/toy.ipynb", self.toy.solved(**answers) if notebook is None else notebook
        )
        if time:
            self.write(f"submitted/{student}/toy/timestamp.txt", time)

    def download(self, notebooks):
        with zipfile.ZipFile(self.root / "download.zip", "w") as archive:
            for name, notebook in notebooks.items():
                archive.writestr(name, json.dumps(notebook))
        return "download.zip"

    def graded(self, path="submitted"):
        submissions = find_submissions(self.grader.lab, [self.root / path]).submissions
        return submissions, list(grade_class(self.grader, submissions))

    def grade(self, path="submitted"):
        """What `autograder grade` prints of the gradebook, without starting a grader each time."""
        submissions, reports = self.graded(path)
        with contextlib.redirect_stdout(io.StringIO()) as text:
            say_recorded(record(self.toy.course, "toy", submissions, reports))
        return text.getvalue()

    def add_lab(self, name):
        """A copy of the toy lab."""
        self.toy.save(f"source/{name}/{name}.ipynb", self.toy.course.master("toy"))
        shutil.copytree(self.root / "tests/hidden/toy", self.root / "tests/hidden" / name)

    def grade_copy(self, lab, times, **answers):
        """Record a copy of the toy lab, handed in by these students at these times, with the toy's grader."""
        for student, time in times.items():
            self.toy.save(f"{lab}/{student}/toy/toy.ipynb", self.toy.solved(**answers))
            if time:
                self.write(f"{lab}/{student}/toy/timestamp.txt", time)
        submissions, reports = self.graded(lab)
        course = self.toy.course
        origin = reports[0].provenance.model_copy(update={"suites": suite_digests(course, course.lab(lab))})
        copies = [report.model_copy(update={"lab": lab, "provenance": origin}) for report in reports]
        record(course, lab, submissions, copies)

    def gradebook(self):
        from nbgrader.api import Gradebook

        return Gradebook(f"sqlite:///{self.root / 'gradebook.db'}")

    def mark(self, student, cell, score, comment=None, extra=None):
        """Store what formgrader does, through nbgrader's own interface."""
        with self.gradebook() as book:
            grade = book.find_grade(cell, "toy", "toy", student)
            grade.manual_score, grade.extra_credit, grade.needs_manual_grade = score, extra, False
            book.find_comment(cell.removeprefix("check_"), "toy", "toy", student).manual_comment = comment
            book.db.commit()

    def standings(self, lab="toy"):
        return {each.id: each for each in lab_grades(self.toy.course, lab).standings}

    def holds(self, student):
        return {reason: hold.detail for reason, hold in self.standings()[student].holds.items()}

    def regrade(self, path="submitted"):
        """The real command, which sees changes to the master and the suites."""
        return self.call("grade", "toy", path, "--unconfined", "--jobs", 1)

    def clear(self, *args):
        outcome = self.call("clear", "toy", *args, "--reason", "Checked by hand.")
        assert outcome.code == 0, outcome.text
        return outcome.text

    def finals(self, lab="toy"):
        """Each student's final grade, or else why there is none."""
        return {id: ", ".join(each.holds) or each.final for id, each in self.standings(lab).items()}

    def rows(self, name, lab="toy"):
        with (self.root / "exports" / lab / name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file, strict=True))

    @contextlib.contextmanager
    def master(self):
        notebook = self.toy.course.master("toy")
        yield notebook["cells"]
        self.toy.save("source/toy/toy.ipynb", notebook)


@pytest.fixture(scope="module")
def cached_grader(module_toy):
    with Grader(module_toy.course, "toy", offered(), jobs=1) as grader:
        yield grader


@pytest.fixture
def term(toy, cached_grader):
    return Term(toy, cached_grader)


@pytest.fixture(scope="module")
def module_term(module_toy, cached_grader):
    return Term(module_toy, cached_grader)


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on the PATH, such as Debian's package chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)


@pytest.fixture
def page(browser):
    """Reaches this machine only. `page.outside` lists what else it asked for."""
    with browser.new_context() as context:
        page = context.new_page()
        page.outside = []
        page.set_default_timeout(120_000)

        def refuse(route):
            page.outside.append(route.request.url)
            route.abort()

        page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), refuse)
        yield page
