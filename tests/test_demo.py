"""The whole path on the real labs, with the real model."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from autograder.authoring.scaffold import start_course
from autograder.report import read_reports

pytestmark = pytest.mark.slow
SCORES = {
    "text_classification": {
        "all_right": 60,
        "blank": 0,
        "half_done": 20,
        "endless_loop": 50,
        "typical_mistakes": 46,
    },
    "language_models": {
        "all_right": 95,
        "blank": 0,
        "half_done": 60,
        "endless_loop": 90,
        "typical_mistakes": 78.7,
    },
}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    root = tmp_path_factory.mktemp("course")
    start_course(root)
    settings = root / "course.toml"
    settings.write_text(f'roster = "class.csv"\n{settings.read_text()}')
    command = [sys.executable, "-m", "autograder", "demo"]
    result = subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return root / "build/demo", result.stdout


def reports(demo, lab):
    return {report.student: report for report in read_reports(demo[0] / "reports" / lab)}


@pytest.mark.parametrize("lab", SCORES)
def test_scores(demo, lab):
    assert {student: report.score for student, report in reports(demo, lab).items()} == SCORES[lab]


@pytest.mark.parametrize("lab", SCORES)
def test_every_typical_mistake_is_named_on_the_screen(demo, lab):
    for exercise in reports(demo, lab)["typical_mistakes"].exercises:
        assert exercise.diagnosis and exercise.diagnosis in demo[1]


@pytest.mark.parametrize("lab", SCORES)
def test_a_loop_is_stopped(demo, lab):
    check = reports(demo, lab)["endless_loop"].exercises[0].checks[0]
    assert check.message.startswith("Your code was still running after 5 s, and was stopped.")


@pytest.mark.parametrize("lab", SCORES)
def test_the_release_is_the_committed_one(demo, lab):
    for tree in ("release", "solutions"):
        notebook = Path(tree, lab, f"{lab}.ipynb")
        assert (demo[0] / notebook).read_bytes() == (Path(__file__).parents[1] / notebook).read_bytes()


def test_it_ends_with_where_the_pages_are(demo):
    places = [Path(re.split(r": +", line)[1]) for line in demo[1].splitlines()[-5:-1]]
    assert [len(list(folder.glob("*.html"))) for folder in places[::2]] == [5, 5]
    assert all(page.is_file() for page in places[1::2])
    assert re.fullmatch(
        r"To try marking: cd \S+/build/demo && \S+ -m autograder mark", demo[1].splitlines()[-1]
    )


def test_the_real_course_gains_no_student(demo):
    assert not (demo[0].parents[1] / "gradebook.db").exists()
