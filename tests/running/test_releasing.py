"""The gate, the handouts and the scaffold, for a lab with data."""

import io
import json
import subprocess
import sys
import zipfile

import pytest

from autograder.authoring.audit import Audit, audit_answers
from autograder.authoring.leaks import leaks_in_master
from autograder.authoring.release import install, staged
from autograder.authoring.scaffold import start_lab
from autograder.errors import CourseError
from autograder.grading.grader import Grader
from autograder.platforms.gradescope.archive import build_zip
from autograder.platforms.handouts import write_classroom50, write_template
from autograder.sandbox.confinement import offered
from tests.conftest import cell, exercise


def problems(course, lab="ward"):
    with pytest.raises(CourseError) as raised, staged(course, [lab], with_scores=True):
        pass
    return str(raised.value)


def edit(ward, *pairs):
    path = ward.root / "source/ward/ward.ipynb"
    text = path.read_text()
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    path.write_text(text)


def test_the_gate_lists_every_problem_at_once(ward):
    edit(
        ward,
        ("sum(doses)  # SOLUTION", "sum(doses)  # SOLUTOIN"),
        ("def share", "def shear"),
        (
            "# Ward",
            "![plan](img/ward%20plan.png) <img src='attachment:a.png'> `![](x.png)` ![](https://a.b/c)",
        ),
        ("data/doses.csv", "data/dose.csv"),
        ("Print the doses.", "As in rows[rows > 0].tolist()"),
    )
    (ward.root / "tests/hidden/ward/test_doses.py").unlink()
    ward.save("course.toml", b"seed = 1\n[labs.ward.exercise_limits.sum]\ncpu_seconds = 9\n")
    expected = [
        "cell 'share': an answer cell must define",
        "`# SOLUTOIN` is not a marker",
        "cell 'doses': it has no suite",
        "cell 'doses': the answer is a variable",
        "cell 'total': the answer is a variable",
        "exercise_limits.sum, and ward has no such exercise",
        "the picture 'img/ward plan.png' is not in source/ward/",
        "the picture 'attachment:a.png' is not attached",
        "it reads 'data/dose.csv', which is not in source/ward/",
        "gives away the solution of cell 'doses'",
    ]
    lines = problems(ward.course).split("\n")
    assert len(lines) == len(expected), lines
    assert all(text in line for text, line in zip(expected, lines, strict=True)), lines


def test_the_gate_runs_every_cell_of_the_solution(ward):
    edit(ward, ("# Room for your work", "name = 'gone'\\nopen(name + '.csv')"), ("sum(doses)", "max(doses)"))
    text = problems(ward.course)
    assert "cell 'room': the solution does not run. Your code raised FileNotFoundError" in text
    assert "cell 'total': the solution fails" in text


def test_a_notebook_with_another_name_than_its_folder_is_named(ward):
    ward.save("source/ps1/problem1.ipynb", ward.notebook())
    assert "source/ps1/ holds problem1.ipynb" in problems(ward.course, "ps1")


LONG = "the share of the positive calls that are right"


@pytest.mark.parametrize(
    ("right", "check", "leaks"),
    [
        ('"B"', 'assert best in ("A", "B", "C")', False),
        (f'"{LONG}"', f'assert best in ["recall", "{LONG}"]', False),
        ('{"A", "C"}', 'assert set(best) <= {"A", "B", "C"}', False),
        ("1", "assert len([best]) == 1", False),
        ('"B"', 'assert best.upper() == "B"', True),
        ('"B"', "assert best in ['b']", True),
        ('"B"', "# Write best = 'B'", True),
        (f'"{LONG}"', f'print("{LONG}")', True),
        ('{"A", "C"}', 'assert sorted(best) == ["A", "C"]', True),
        ("True", "assert best is True", True),
    ],
)
def test_the_leak_check_tells_options_from_the_right_one(right, check, leaks):
    master = {
        "cells": [
            cell("markdown", "title", "# Quiz"),
            *exercise("best", 1, f"best = {right}  # SOLUTION", check),
        ]
    }
    assert bool(leaks_in_master("quiz", master)) == leaks


def test_the_files_reach_every_handout_and_the_students_check_runs(ward, solved, tmp_path):
    ward.save("source/ward/.env", b"for staff")
    ward.save("source/ward/img/plan.png", b"\x89PNG\r\n")
    edit(ward, ("# Ward", "# Ward ![plan](img/plan.png)"))
    course = ward.course
    with staged(course, ["ward"]) as stage:
        install(course, ["ward"], stage)
    template, classroom = tmp_path / "template", tmp_path / "classroom"
    write_template(course, "ward", template)
    write_classroom50(course, "ward", classroom)
    for folder in (ward.root / "release/ward", template, classroom / "checks/files"):
        assert (folder / "data/doses.csv").read_text() == "1000\n-1000\n3000\n"
        assert (folder / "img/plan.png").read_bytes() == b"\x89PNG\r\n"
        assert not (folder / ".env").exists()
    bundle = zipfile.ZipFile(io.BytesIO(build_zip(course, "ward", "after_due_date")))
    assert "course/source/ward/data/doses.csv" in bundle.namelist()

    notebook = solved(total="total = doses.sum()", after={"title": "import os\nos._exit(1)"})
    (template / "ward.ipynb").write_text(json.dumps(notebook))
    result = subprocess.run(
        [sys.executable, "check.py"], cwd=template, capture_output=True, text=True, check=False
    )
    assert "ok    doses (2/2)\nFAIL  total (0/4)\n    | AttributeError" in result.stdout, result.stderr
    assert "ok    share" in result.stdout
    assert "still empty: listing." in result.stdout

    ward.save("source/ward/data/doses.csv", b"1\n")
    with pytest.raises(CourseError, match="differs from its master"):
        write_template(course, "ward", tmp_path / "stale")


def test_code_cells_and_tasks_are_marked_and_count_in_the_maximum(ward, solved):
    from nbgrader.api import Gradebook

    ward.save("class/ada.ipynb", solved(listing="print(doses)"))
    result = ward.run("grade", "ward", "class")
    assert result.returncode == 0, result.stderr
    with Gradebook(f"sqlite:///{ward.root}/gradebook.db") as book:
        submission = book.find_submission("ward", "ada")
        assert (submission.score, submission.max_score) == (9, 14)
        assert book.find_grade("essay", "ward", "ward", "ada").needs_manual_grade
    shown = json.loads((ward.root / "autograded/ada/ward/ward.ipynb").read_text())["cells"]
    assert next(raw["source"] for raw in shown if raw["id"] == "listing") == "print(doses)"


def test_the_example_with_data_passes_the_gate_and_the_audit_as_it_is(toy):
    toy.save("course.toml", b"seed = 1\n[labs.risk]\nassume_on_time = true")
    start_lab(toy.course, "risk", with_data=True)
    with staged(toy.course, ["risk"], with_scores=True) as stage:
        assert {path.name for path in stage.glob("release/risk/*.csv")} == {"patients.csv"}
    with Grader(toy.course, "risk", offered(), jobs=1) as grader:
        for name in grader.lab.names:
            audit = Audit(name)
            audit_answers(grader, audit, grader.seed)
            assert not audit.problems
            assert audit.diagnosed.good == audit.diagnosed.total > 0
