"""What the machine does wrong never becomes a score."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from typer.testing import CliRunner

from autograder.cli import app
from autograder.errors import GraderError
from autograder.grading.grader import Grader
from autograder.sandbox import client, confinement

pytestmark = pytest.mark.skipif(len(confinement.offered()) < 3, reason="this machine can't confine answers")
MEAN = "    return sum(doses) / max(len(doses), 1)"
# Says that it is running, and waits to be let go.
WAITING = f"""import os, time
def mean_dose(doses):
    if doses:
        open(f'{{os.getpid()}}.pid', 'w').close()
        while not os.path.exists('go'):
            time.sleep(0.01)
{MEAN}"""


def grade(grader, code):
    return grader.grade(grader.with_answer("mean_dose", code), only=["mean_dose"])[0]


@pytest.fixture
def grade_with_kills(toy, tmp_path, monkeypatch):
    """Grades WAITING, and gives `kill` each of its first `times` workers."""
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    toy.save("course.toml", b"seed = 1\n[limits]\ncpu_seconds = 60\n")

    def run(kill, times, code=WAITING):
        seen = set()
        with Grader(toy.course, "toy", confinement.offered(), jobs=1) as grader, ThreadPoolExecutor() as pool:
            report = pool.submit(grade, grader, code)
            while not report.done():
                for sign in {Path(folder, name) for folder, _, names in os.walk(temporary) for name in names}:
                    if sign.suffix == ".pid" and sign not in seen:
                        seen.add(sign)
                        if len(seen) <= times:
                            kill(psutil.Process(int(sign.stem)))
                        else:
                            sign.with_name("go").touch()
                time.sleep(0.01)
            return report.result().score, len(seen)

    return run


def kill_all_but_the_grader(worker):
    spawner = worker.parent()
    for process in (spawner.parent(), spawner):
        process.kill()


def kill_the_suite_process(worker):
    (process,) = [
        child
        for child in psutil.Process().children()
        if "autograder.grading.suite_process" in child.cmdline()
    ]
    process.kill()


@pytest.mark.parametrize(
    "kill",
    [
        psutil.Process.kill,
        lambda worker: worker.send_signal(signal.SIGINT),
        kill_all_but_the_grader,
        kill_the_suite_process,
    ],
    ids=["the worker", "the worker, gently", "its spawner and the warm parent", "the suite process"],
)
def test_a_run_that_loses_a_process_is_tried_again(grade_with_kills, kill):
    assert grade_with_kills(kill, times=1) == (4, 2)


@pytest.mark.parametrize(
    "victim",
    [lambda worker: worker, psutil.Process.parent, lambda worker: worker.parent().parent()],
    ids=["the worker", "the spawner's twin", "the spawner"],
)
def test_so_is_a_run_of_an_answer_with_a_slow_import(grade_with_kills, victim):
    code = WAITING.replace("    if doses:", "    import tqdm\n    if doses:")
    assert grade_with_kills(lambda worker: victim(worker).kill(), times=1, code=code) == (4, 2)


def test_a_worker_that_is_killed_every_time_is_our_error_and_is_not_cached(grade_with_kills):
    with pytest.raises(GraderError, match=r"ended by a signal \(Killed\)"):
        grade_with_kills(psutil.Process.kill, times=3)
    assert grade_with_kills(None, times=0) == (4, 1)


def test_a_thread_that_waits_its_turn_on_a_busy_core_is_charged_only_for_its_work(toy):
    code = f"""import threading, time
def work():
    while time.thread_time() < 0.7:
        pass
def mean_dose(doses):
    if doses:
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
{MEAN}"""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})  # inherited by all that starts here
    try:
        with (
            Grader(toy.course, "toy", confinement.offered(), jobs=1, cache=False) as grader,
            subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy,
        ):
            try:
                assert grade(grader, code).score == 4
            finally:
                busy.kill()
    finally:
        os.sched_setaffinity(0, cores)


@pytest.fixture
def unreadable_library(tmp_path, monkeypatch):
    """Workers find einops in a folder that Landlock's rules don't cover."""
    (tmp_path / "einops.py").touch()
    variables = client.environment()
    variables["PYTHONPATH"] += f":{tmp_path}"
    monkeypatch.setattr(client, "environment", lambda: variables)


def test_nothing_is_scored_where_a_worker_cannot_read_a_library(toy, unreadable_library):
    with (
        Grader(toy.course, "toy", confinement.offered(), jobs=1) as grader,
        pytest.raises(GraderError, match=r"can't read .*einops.py \(Permission denied\)"),
    ):
        grade(grader, toy.right["mean_dose"])


def test_doctor_finds_that_too(unreadable_library):
    error = CliRunner().invoke(app, ["doctor"]).exception
    assert isinstance(error, GraderError)
    assert "einops.py (Permission denied)" in str(error)


def test_doctor_is_content_with_a_sound_machine(toy):
    doctor = toy.run("doctor")
    assert doctor.returncode == 0
    assert "A confined answer can read the libraries." in doctor.stdout
