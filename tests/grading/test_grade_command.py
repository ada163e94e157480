import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from autograder.report import read_reports
from autograder.sandbox import confinement

GRADE = ["grade", "toy", "class", "--out", "out", "--unconfined"]


def test_a_class_with_one_unreadable_file(toy):
    toy.save("class/[red]good.ipynb", toy.solved())
    toy.save("class/::cut.ipynb", b"{")
    result = toy.run(*GRADE)
    assert result.returncode == 1
    assert "[red]good" in result.stdout
    assert not any(line.lstrip().startswith("::") for line in result.stdout.splitlines())
    cut, good = read_reports(toy.root / "out")
    assert (cut.status, cut.score, good.status, good.score) == ("refused", None, "graded", 15)
    assert good.confinement == list(confinement.offered())
    assert not (toy.root / "gradebook.db").exists()


def test_reports_are_the_same_at_any_number_of_jobs_and_from_the_cache(toy):
    for number, body in enumerate(["sum(doses)", "random.random()", "1 / 0"]):
        toy.save(f"class/s{number}.ipynb", toy.solved(mean_dose=f"def mean_dose(doses): return {body}"))
    runs = []
    for options in (["--jobs", "1", "--no-cache"], ["--jobs", "3"], []):
        assert toy.run(*GRADE, *options).returncode == 0
        runs.append([path.read_bytes() for path in sorted((toy.root / "out").iterdir())])
    assert runs[0] == runs[1] == runs[2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["grade", "tyo", "class"], "There is no lab 'tyo'. This course has: other, toy."),
        (["grade", "toy", "nowhere"], "There is no file or folder nowhere."),
        (["grade", "toy", "source/toy/toy.ipynb", "source/toy/toy.ipynb"], "both have the id 'toy'"),
        (["grade", "toy", "class", "--shard", "3/2"], "--shard takes I/N"),
        (["grade", "toy", "source/toy/toy.ipynb", "--out", "course.toml"], "course.toml"),
    ],
)
def test_a_wrong_call(toy, arguments, cause):
    result = toy.run(*arguments, "--unconfined")
    assert result.returncode == 2
    assert cause in result.stderr
    assert "Traceback" not in result.stderr


def test_help_imports_neither_torch_nor_nbgrader(toy):
    imports = toy.run("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "autograder.cli" in imports
    assert "torch" not in imports
    assert "nbgrader" not in imports


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_nothing_and_a_second_finishes(toy, tmp_path, interruption):
    (temporary := tmp_path / "temporary").mkdir()
    toy.save("course.toml", b"seed = 1\n[limits]\ncpu_seconds = 600\n")
    toy.save("class/a.ipynb", toy.solved())
    endless = "def spread(doses):\n    open('looping', 'w')\n    while True: pass"
    toy.save("class/b.ipynb", toy.solved(spread=endless))
    command = [sys.executable, "-m", "autograder", *GRADE]
    with subprocess.Popen(command, cwd=toy.root, env=os.environ | {"TMPDIR": str(temporary)}) as grader:
        wait_until(lambda: (toy.root / "out/a.json").exists() and list(temporary.glob("*/*/looping")))
        descendants = psutil.Process(grader.pid).children(recursive=True)
        grader.send_signal(interruption)
    wait_until(lambda: all(map(is_gone, descendants)))
    assert not list(temporary.iterdir())
    assert [report.student for report in read_reports(toy.root / "out")] == ["a"]

    toy.save("course.toml", b"seed = 1\n[limits]\ncpu_seconds = 0.5\n")
    assert toy.run(*GRADE).returncode == 0
    assert json.loads((toy.root / "out/b.json").read_text())["score"] == 9


def test_plain_pytest_runs_the_suites_on_the_solutions_or_a_submission(toy):
    toy.save("tests/hidden/other/numbers.py", b"TWO = 2")
    suite = toy.root / "tests/hidden/other/test_double.py"
    suite.write_text("from .numbers import TWO\n" + suite.read_text())
    assert "7 passed" in toy.run("tests/hidden", program="pytest").stdout
    submission = toy.save("s01.ipynb", toy.solved(spread="def spread(doses): return 0"))
    output = toy.run(
        "tests/hidden/toy", f"--submission={submission}", "--unconfined", program="pytest"
    ).stdout
    assert "1 failed, 5 passed" in output
    assert "Called:   spread([" in output
