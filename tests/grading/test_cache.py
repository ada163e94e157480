"""A result is reused until something that could change it does."""

import json

import pytest

from autograder.grading import cache
from autograder.grading.grader import Grader
from autograder.grading.known import answers_from
from autograder.sandbox import libraries
from autograder.sandbox.confinement import offered

EVERY = {"mean_dose", "spread", "Chart"}
MEAN = "FLOOR = 1\ndef mean_dose(doses):\n    return sum(doses) / max(len(doses), FLOOR)"


def rerun(toy, layers=None, **sources):
    """The exercises that had to run."""
    with Grader(toy.course, "toy", offered() if layers is None else layers, jobs=1) as grader:
        reports = grader.grade(answers_from(grader.lab, grader.solutions | {"mean_dose": MEAN} | sources))
        assert [report.outcome for report in reports] == ["passed"] * 3
        return set(grader.runner.ran)


@pytest.fixture(scope="module")
def graded(module_toy):
    assert rerun(module_toy) == EVERY
    return module_toy


def test_nothing_changed(graded):
    assert rerun(graded) == set()


def test_an_answer_changed(graded):
    assert rerun(graded, Chart=graded.right["Chart"].replace("notes", "entries")) == {"Chart"}


def test_what_an_answer_loads_changed(graded):
    assert rerun(graded, mean_dose=MEAN.replace("= 1", "= 1.0")) == {"mean_dose", "spread"}


def test_what_no_answer_loads_changed(graded):
    assert rerun(graded, mean_dose=MEAN + "\nprint('done')") == set()


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        ("tests/hidden/toy/test_spread.py", "weight=5", "weight=4", {"spread"}),
        ("tests/hidden/toy/helpers.py", "", "SHARED = 1", EVERY),
        ("course.toml", "seed = 1", "seed = 2", EVERY),
        ("course.toml", "memory_mb = 256", "memory_mb = 300", EVERY),
        ("source/toy/toy.ipynb", json.dumps('"mg"')[1:-1], "'g'", EVERY),
    ],
    ids=["one suite", "a shared helper", "the seed", "a limit", "the given code"],
)
def test_the_course_changed(graded, file, old, new, expected):
    rerun(graded)
    path = graded.root / file
    path.touch()
    path.write_text(path.read_text().replace(old, new))
    assert rerun(graded) == expected


def test_a_version_changed(graded, monkeypatch):
    rerun(graded)
    versions = cache.versions()
    assert f"numpy-{__import__('numpy').__version__}.dist-info" in versions
    monkeypatch.setattr(cache, "versions", lambda: [*versions, "newer"])
    assert rerun(graded) == EVERY


def test_a_package_was_installed(graded, monkeypatch, tmp_path):
    folders = [*libraries.folders(), tmp_path]
    monkeypatch.setattr(libraries, "folders", lambda: folders)
    rerun(graded)
    (tmp_path / "dosetools.py").touch()
    assert rerun(graded) == EVERY


def test_a_suite_that_another_imports_was_mended(graded):
    suites = graded.root / "tests/hidden/toy"
    for name, line in [("spread", "FEVERS = 2"), ("Chart", "from .test_spread import FEVERS")]:
        (suites / f"test_{name}.py").write_text(f"{line}\n" + (suites / f"test_{name}.py").read_text())
    rerun(graded)
    (suites / "test_spread.py").write_text((suites / "test_spread.py").read_text().replace("= 2", "= 3"))
    assert rerun(graded) == {"spread", "Chart"}


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database" * 500,
        lambda data: data[:4096] + b"\xff" * (len(data) - 4096),
        lambda data: data[:4096],
        lambda data: data.replace(b'"weight": ', b'"weight":-'),
    ],
    ids=["all of it", "past the first page", "cut short", "inside an entry"],
)
def test_a_damaged_cache_is_rebuilt(graded, damage):
    rerun(graded)
    path = graded.course.state / "cache.db"
    path.write_bytes(damage(path.read_bytes()))
    assert rerun(graded) == EVERY
    assert rerun(graded) == set()


@pytest.mark.skipif(not offered(), reason="this machine has no confinement to turn off")
def test_the_confinement_changed(graded):
    rerun(graded)
    assert rerun(graded, layers=()) == EVERY
