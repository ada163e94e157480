import json
import zipfile

import pytest
from typer.testing import CliRunner

from autograder.authoring.leaks import require_no_leak
from autograder.cli import app
from autograder.errors import CourseError

MASTER = "source/toy/toy.ipynb"


def release(toy, monkeypatch, *arguments):
    monkeypatch.chdir(toy.root)
    return CliRunner().invoke(app, ["release", "toy", *arguments])


def trees(toy):
    files = [*(toy.root / "release").rglob("*.*"), *(toy.root / "solutions").rglob("*.*")]
    return {str(file.relative_to(toy.root)): file.read_bytes() for file in files}


def sources(content):
    return {cell["id"]: "".join(cell["source"]) for cell in json.loads(content)["cells"]}


@pytest.fixture(scope="module")
def released(module_toy):
    result = module_toy.run("release", "toy")
    assert result.returncode == 0, result.stderr
    return trees(module_toy)


def test_what_students_and_staff_get(released):
    student, staff = sources(released["release/toy/toy.ipynb"]), sources(released["solutions/toy/toy.ipynb"])
    assert student["mean_dose"].endswith("    total = ???\n    return ???")
    assert student["statement_spread"] == "## `spread` (6 points)"
    assert student["reflection_1"] == "**Your answer to Reflection 1**\n\nYOUR ANSWER HERE"
    assert "total = sum(doses)\n" in staff["mean_dose"]
    assert "**Marking guide**\n\nGive all five points" in staff["reflection_1"]
    assert all(
        cell["metadata"]["id"] == cell["id"]
        for cell in json.loads(released["release/toy/toy.ipynb"])["cells"]
    )


def test_another_build_gives_the_same_bytes(released, toy, monkeypatch):
    assert release(toy, monkeypatch, "--check").exit_code == 1
    assert release(toy, monkeypatch).exit_code == 0
    assert trees(toy) == released
    assert release(toy, monkeypatch, "--check").exit_code == 0


def test_plain_nbgrader_gives_the_same_notebook(released, toy):
    result = toy.run("generate_assignment", "toy", program="nbgrader")
    assert result.returncode == 0, result.stderr
    assert (toy.root / "release/toy/toy.ipynb").read_bytes() == released["release/toy/toy.ipynb"]


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        (
            MASTER,
            "(doses)  # SOLUTION",
            "(doses)  # SOLUTOIN",
            "cell 'mean_dose', line 3: `# SOLUTOIN` is not a marker",
        ),
        (MASTER, "    ### END SOLUTION", "", "cell 'spread', line 2: `### BEGIN SOLUTION` is never closed"),
        (MASTER, "def spread", "def spraed", "cell 'spread': an answer cell must define"),
        (MASTER, '"check_spread"', '"test_spread"', "cell 'test_spread': a visible check is called"),
        (MASTER, '"id": "training"', '"id": "title"', "is invalid"),
        (
            MASTER,
            "total = sum(doses)",
            "total = max(doses, default=0)",
            "cell 'mean_dose': the solution fails",
        ),
        (MASTER, ")  # SOLUTION\\n\\n", ")\\n\\n", "the starter code passes 'Counts the notes'"),
        (
            MASTER,
            "# Doses",
            "Try max( abs(dose-centre) for dose in doses )",
            "gives away the solution of cell 'spread'",
        ),
        (
            "source/toy/README.md",
            "# toy",
            "one huge dose drags the MEAN far from every usual dose",
            "'reflection_1'",
        ),
        ("source/toy/draft.ipynb", "", "{}", "source/toy/draft.ipynb is a second notebook"),
        ("tests/hidden/toy/test_sprad.py", "", "", "test_sprad.py has no exercise"),
    ],
)
def test_a_failed_build_names_the_cause_and_keeps_the_old_release(
    released, toy, monkeypatch, file, old, new, cause
):
    for name, content in released.items():
        toy.save(name, content)
    path = toy.root / file
    path.touch()
    path.write_text(path.read_text().replace(old, new))
    error = release(toy, monkeypatch).exception
    assert isinstance(error, CourseError)
    assert cause in str(error)
    assert trees(toy) == released


def test_an_exercise_without_a_suite_stops_the_build(toy, monkeypatch):
    (toy.root / "tests/hidden/toy/test_Chart.py").unlink()
    assert "cell 'Chart': it has no suite" in str(release(toy, monkeypatch).exception)


def test_the_leak_check_looks_inside_archives(toy):
    with zipfile.ZipFile(toy.root / "bundle.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("deep/work.ipynb", json.dumps(toy.solved()))
    with pytest.raises(CourseError, match=r"bundle\.zip/deep/work\.ipynb, cell 'mean_dose', gives away"):
        require_no_leak(toy.course, "toy", toy.root / "bundle.zip")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('forbid = ["sum"]', "the solution uses sum, which answers/mean_dose.toml forbids, in 'total = sum("),
        ('blank_costs = {"sum = ???" = 0.4}', "`blank_costs` has 'sum = ???', but"),
    ],
)
def test_known_answers_that_contradict_the_master_are_refused(toy, monkeypatch, setting, message):
    toy.save("tests/hidden/toy/answers/mean_dose.toml", setting.encode())
    result = release(toy, monkeypatch)
    assert isinstance(result.exception, CourseError) and message in str(result.exception)
    assert not trees(toy)


def test_a_solution_may_build_on_an_answer_that_uses_what_it_forbids(toy, monkeypatch):
    toy.save("tests/hidden/toy/answers/spread.toml", b'forbid = ["sum"]')
    toy.save("tests/hidden/toy/answers/mean_dose.toml", b'blank_costs = {"total = ???" = 0.4}')
    assert release(toy, monkeypatch).exit_code == 0
