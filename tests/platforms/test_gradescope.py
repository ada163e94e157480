"""The Gradescope zip, unpacked and run as Gradescope runs it."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

import pytest

from autograder.platforms.gradescope import archive

NO_LANDLOCK = """
from autograder.sandbox import landlock
assert landlock.__file__.endswith("/source/engine/autograder/sandbox/landlock.py")
landlock.abi = lambda: 0
"""


@pytest.fixture(scope="module")
def shared():
    """In place of what setup.sh installs: a copy of Python and NumPy that every user can read."""
    # Not under tmp_path, which is closed to other users.
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        stdlib, packages = Path(sysconfig.get_path("stdlib")), Path(sysconfig.get_path("purelib"))
        copied = Path(name, "venv", sys.platlibdir, stdlib.name)
        unused = shutil.ignore_patterns("*-packages", "test", "tests", "config-*", "idlelib", "*.opt-?.pyc")
        shutil.copytree(stdlib, copied, ignore=unused)
        for folder in packages.glob("numpy*"):
            shutil.copytree(folder, copied / "site-packages" / folder.name, ignore=unused)
        (copied / "site-packages/rest.pth").write_text(str(packages))
        Path(name, "venv/bin").mkdir()
        shutil.copy(sys.executable, Path(name, "venv/bin/python"))
        yield Path(name), copied / "site-packages/sitecustomize.py"


@pytest.fixture
def gradescope(toy, cli, shared):
    folder, customize = shared
    root = folder / "autograder"

    def run(notebook, landlock=True):
        assert cli("gradescope", "toy")[0] == 0
        with zipfile.ZipFile(toy.root / "build/gradescope/toy.zip") as zipped:
            zipped.extractall(root / "source")
            script = Path(shutil.copy(root / "source/run_autograder", root))
            script.chmod(zipped.getinfo("run_autograder").external_attr >> 16)
        toy.save(root / "submission/my work.ipynb", notebook)
        customize.write_text("" if landlock else NO_LANDLOCK)
        variables = os.environ | {"AUTOGRADER_ROOT": str(root), "AUTOGRADER_SHARED": str(folder)}
        done = subprocess.run([script], cwd=root, env=variables, capture_output=True, text=True)
        results = root / "results/results.json"
        return done, json.loads(results.read_text()) if results.exists() else None

    run.root = root
    yield run
    shutil.rmtree(root)


def test_hidden_results_wait_for_the_due_date_and_stay_text(toy, gradescope):
    chart = "class Chart:\n    def __init__(self):\n        raise ValueError('<b>bold</b>')"
    done, results = gradescope(toy.solved(Chart=chart))
    assert done.returncode == 0, done.stderr
    assert (results["score"], results["visibility"]) == (10, "after_due_date")
    receipt, *tests = results["tests"]
    assert [(test["score"], test["max_score"], test["status"]) for test in tests] == [
        (4, 4, "passed"),
        (6, 6, "passed"),
        (0, 5, "failed"),
    ]
    assert {(test["visibility"], test["output_format"]) for test in tests} == {("after_due_date", "text")}
    assert "<b>bold</b>" in tests[2]["output"]
    assert (receipt["visibility"], receipt["output_format"]) == ("visible", "text")
    assert "empty: reflection_1, reflection_2" in receipt["output"]
    assert "Chart" not in receipt["output"]


def test_a_refusal_is_shown_at_once(toy, gradescope):
    results = gradescope(toy.notebook("other"))[1]
    assert (results["visibility"], results["output_format"]) == ("visible", "text")
    assert "was not graded" in results["output"]
    assert "is the lab other" in results["output"]


def test_a_fault_of_the_grader_is_never_a_score(toy, gradescope):
    toy.save("tests/hidden/toy/test_spread.py", b"import a_library_that_is_not_installed")
    done, results = gradescope(toy.solved())
    assert (done.returncode, results) == (1, None)
    assert "The grader failed" in done.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can run answers as a second user")
def test_without_landlock_answers_run_as_a_user_who_can_reach_nothing(toy, gradescope):
    reads = ["source/course/source/toy/toy.ipynb", "source/course/tests/hidden/toy/test_spread.py"]
    attempts = [(name, "r") for name in (*reads, "submission/my work.ipynb")] + [("results.json", "w")]
    probe = f"""import os
def mean_dose(doses):
    refused = 0
    for name, mode in {attempts}:
        try:
            open("{gradescope.root}/" + name, mode)
        except PermissionError:
            refused += 1
    raise ValueError(f"user {{os.getuid()}} was refused {{refused}} times")"""
    done, results = gradescope(toy.solved(mean_dose=probe), landlock=False)
    assert "Confinement: seccomp, rlimits, second-user." in done.stdout
    assert "user 65534 was refused 4 times" in results["tests"][1]["output"]
    assert results["score"] == 11


def test_an_installed_packages_own_labs_stay_out_of_the_zip(toy, monkeypatch, tmp_path):
    engine = shutil.copytree(archive._ENGINE, tmp_path / "site-packages/autograder")
    expected = archive.build_zip(toy.course, "toy", "after_published")
    toy.save(engine / "starter/tests/hidden/lab/test_answer.py", b"")
    monkeypatch.setattr(archive, "_ENGINE", engine)
    assert archive.build_zip(toy.course, "toy", "after_published") == expected
