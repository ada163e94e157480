"""What students are given: the template and the Classroom 50 grader."""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace

import pytest

from autograder.platforms.libraries import for_grading, for_visible_checks
from autograder.student.checks import load_lab


def test_the_template_has_one_commit_and_only_the_engine_that_the_checks_need(released, cli):
    assert cli("template", "toy")[0] == 0
    folder = released.root / "build/template/toy"

    def git(*args):
        return subprocess.check_output(["git", *args], cwd=folder, text=True).split()

    assert git("rev-list", "--all", "--count") == ["1"]
    engine = {name.split("/")[2] for name in git("ls-files", ".checks/autograder")}
    assert engine == {
        "__init__.py",
        "errors.py",
        "lab.py",
        "program.py",
        "shown.py",
        "no_gpu.py",
        "running.py",
        "intake",
        "student",
    }
    rest = {name for name in git("ls-files") if not name.startswith(".checks/")}
    expected = {"toy.ipynb", "README.md", "requirements.txt", "check.py", ".gitignore"}
    assert rest == expected | {".github/workflows/classroom.yml"}
    assert load_lab(folder / ".checks") == released.course.lab("toy")
    assert sys.version.startswith((folder / ".checks/.python-version").read_text().strip() + ".")

    # Without site-packages, neither the installed engine nor any library can be what makes it work.
    done = subprocess.run([sys.executable, "-S", "check.py"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 1
    assert "Provisional score for toy: 0/15" in done.stdout
    assert done.stdout.count("still holds the starter code") == 3

    assert "is in the way" in cli("template", "toy")[1]
    cli("template", "toy", "--no-workflow", "--out", "plain")
    assert not (released.root / "plain/.github").exists()


@pytest.mark.parametrize("command", ["template", "classroom50"])
def test_a_leak_leaves_no_folder(released, cli, command):
    for place in ("source", "release"):
        path = released.root / place / "toy/toy.ipynb"
        path.write_text(path.read_text().replace("# Doses", "Try max(abs(dose - centre) for dose in doses)"))
    status, output = cli(command, "toy", "--out", "public/toy")
    assert status == 2
    assert "gives away the solution" in output
    assert not any((released.root / "public").iterdir())


def test_the_release_must_exist_and_be_current(released, cli):
    assert "has no release" in cli("template", "other")[1]
    master = released.course.master_path("toy")
    master.write_text(master.read_text().replace("expected 2", "two was expected"))
    assert "differs from its master" in cli("template", "toy")[1]


def test_a_visible_check_that_needs_the_rest_of_the_notebook_is_not_handed_out(released, cli):
    for place in ("source", "release"):
        path = released.root / place / "toy/toy.ipynb"
        path.write_text(path.read_text().replace("spread([1, 3]) == 1", "spread([1, 3]) == scale - 1"))
    status, output = cli("template", "toy")
    assert status == 2
    assert "the solution of spread fails its visible check" in output
    assert "'scale' is not defined" in output


def test_other_machines_install_only_what_is_used_there(toy):
    listed = b"jupyterlab>=4\r\n# Models\nTorch>=2.6  # big\n\ndatasets\nnumpy\nPyYAML"
    toy.save("source/toy/requirements.txt", listed)
    lab = replace(toy.course.lab("toy"), given=("import yaml",))
    lines = for_visible_checks(toy.course, lab).decode().split()
    assert [line.split("==")[0] for line in lines] == ["ipython", "numpy", "pyyaml", "torch"]
    assert all(re.fullmatch(r"\w+==[\d.]+", line) for line in lines)
    grading = {line.split("==")[0] for line in for_grading(toy.course, lab).decode().split()}
    assert {"pytest", "pyyaml", "torch"} <= grading
    assert not {"jupyterlab", "datasets"} & grading


WINDOWS = """
import os, signal, sys
sys.modules.update(dict.fromkeys(["resource", "pwd", "grp", "nbgrader", "nbformat", "pydantic", "psutil"]))
for name in ("fork", "setsid", "killpg", "getuid", "geteuid", "sched_getaffinity"):
    vars(os).pop(name, None)
for name in ("SIGALRM", "alarm", "setitimer"):
    delattr(signal, name)
"""


def test_the_check_needs_nothing_that_a_windows_laptop_lacks(released, cli, tmp_path):
    cli("template", "toy", "--out", "my lab")
    chart = "class Chart:\n    def __init__(self):\n        raise ValueError('5 \u03bcg')"
    notebook = released.solved(Chart=chart, spread="%time x = 1\n" + released.right["spread"])
    released.save("my lab/toy.ipynb", json.dumps(notebook, indent=1).replace("\n", "\r\n").encode())
    released.save("my lab/numpy.py", b"raise ImportError")
    released.save(tmp_path / "windows/sitecustomize.py", WINDOWS.encode())
    variables = os.environ | {"PYTHONPATH": str(tmp_path / "windows"), "PYTHONIOENCODING": "cp1252"}
    script = released.root / "my lab/check.py"
    done = subprocess.run([sys.executable, script], env=variables, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "")
    assert "Provisional score for toy: 10/15" in done.stdout
    assert r"ValueError: 5 \u03bcg" in done.stdout


@pytest.mark.parametrize(("damaged", "score"), [(False, 10), (True, 0)])
def test_the_classroom50_result_meets_its_contract(released, cli, tmp_path, damaged, score):
    assert cli("classroom50", "toy")[0] == 0
    checkout = tmp_path / "checkout"
    released.save(checkout / "toy.ipynb", b"{" if damaged else released.solved(Chart="class Chart: pass"))
    variables = {"CLASSROOM": "ml4h", "ASSIGNMENT": "toy", "OWNER": "ada", "ASSIGNMENT_TYPE": "individual"}
    variables |= {"SUBMISSION_TAG": "submit/1", "COMMIT_URL": "c", "RELEASE_URL": "r", "REVIEW_URL": ""}
    grader = released.root / "build/classroom50/toy/autograder.py"
    subprocess.run([sys.executable, grader], cwd=checkout, env=os.environ | variables, check=True)

    result = json.loads((checkout / "result.json").read_text())
    tests = result.pop("tests")
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", result.pop("datetime"))
    assert result == {
        "schema": "classroom50/result/v1",
        **{"classroom": "ml4h", "assignment": "toy", "assignment_type": "individual", "owner": "ada"},
        **{"submission": "submit/1", "commit": "c", "release": "r", "review": "c"},
        **{"score": score, "max-score": 15},
    }
    assert {type(each[key]) for each in (result, *tests) for key in ("score", "max-score")} == {int}
    assert sum(test["score"] for test in tests) == score
    assert [test["passed"] for test in tests[:3]] == [not damaged, not damaged, False]
    assert tests[0]["test-name"] == "mean_dose (provisional)"
    assert "provisional" in (checkout / "release-body.md").read_text()


def test_the_kit_tells_a_student_of_a_forbidden_name(released, cli):
    released.save("tests/hidden/toy/answers/mean_dose.toml", b'forbid = ["statistics"]')
    assert cli("template", "toy")[0] == 0
    answer = "from statistics import fmean as mean\ndef mean_dose(doses):\n    return mean(doses or [0])"
    folder = released.save("build/template/toy/toy.ipynb", released.solved(mean_dose=answer)).parent
    done = subprocess.run([sys.executable, "check.py"], cwd=folder, capture_output=True, text=True)
    assert "FAIL  mean_dose" in done.stdout and "ok    spread" in done.stdout
    assert "line 3 uses statistics, which this exercise forbids: return mean(doses or [0])" in done.stdout
