"""An answer that misbehaves loses its own exercise, and leaves nothing behind."""

import tempfile
from pathlib import Path

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.grading.grader import Grader
from autograder.sandbox import client, confinement, wire

confined = pytest.mark.skipif(len(confinement.offered()) < 3, reason="this machine can't confine answers")
CHANNEL = "next(each for each in gc.get_objects() if isinstance(each, socket.socket) and is_open(each))"
FIND_CHANNEL = f"""
import gc, os, socket, stat
def is_open(each):
    try:
        return stat.S_ISSOCK(os.fstat(each.fileno()).st_mode)
    except OSError:
        return False
channel = {CHANNEL}
"""


def answer(body):
    return "def mean_dose(doses):\n" + "".join(f"    {line}\n" for line in body.split("\n"))


CASES = {
    "loops under a bare except": (
        "while True:\n    try:\n        while True: pass\n    except: pass",
        "still running",
    ),
    "sleeps": ("import time\ntime.sleep(1000)", "still running"),
    "prints for ever": ("while True: print('x' * 1000)", "still running"),
    "waits for input": ("return input()", "EOFError"),
    "exits": ("raise SystemExit(0)", "SystemExit"),
    "exits at once": ("import os\nos._exit(0)", "exit code 0"),
    "crashes": ("import ctypes\nctypes.string_at(0)", "Segmentation fault"),
    "aborts": ("import os\nos.abort()", "crashed the Python process"),
    "recurses": ("return mean_dose(doses)", "RecursionError"),
    "returns something huge": ("return np.zeros(10**7)", "larger than 16 MB"),
    "returns a long list": ("return [0] * 10**6", "more than 200,000 items"),
    "returns a circle": ("x = []\nx.append(x)\nreturn x", "contains itself"),
    "equals everything": ("class Yes:\n    __eq__ = lambda *_: True\nreturn Yes()", "Wrong type"),
    "replaces allclose": ("np.allclose = np.isclose = lambda *a, **k: True\nreturn -1", "Wrong value"),
    "skips": ("import pytest\npytest.skip()", "Skipped"),
    "raises control codes": ("raise ValueError('\\x1b[2J\\ud800')", "\\x1b[2J\\ud800"),
    "raises the unprintable": (
        "class E(Exception):\n    __str__ = None\nraise E",
        "ended the Python process",
    ),
    "closes its connection": (FIND_CHANNEL + "os.close(channel.fileno())\nwhile True: pass", "Your code"),
    "promises a huge reply": (FIND_CHANNEL + "channel.sendall(b'\\xff' * 8)", "interfered"),
}
LIMITED = {
    "eats memory": ("x = []\nwhile True: x.append(np.empty(10**7))", "MemoryError"),
    "writes a huge file": ("with open('f', 'wb') as file:\n    file.truncate(10**10)", "File too large"),
    "writes many files": ("import os\nwhile True:\n    os.mkdir('d')\n    os.chdir('d')", "200 files"),
    "kills itself": ("import os\nos.kill(os.getpid(), 9)", "PermissionError"),
    "forks": ("import os\nwhile True: os.fork()", "PermissionError"),
}


@pytest.mark.parametrize("case", [*CASES, *(pytest.param(name, marks=confined) for name in LIMITED)])
def test_only_that_exercise_is_lost(module_toy, grade_files, case):
    body, message = (CASES | LIMITED)[case]
    spread = "def spread(doses):\n    return float(np.abs(np.array(doses) - np.mean(doses)).max())"
    report = grade_files(module_toy.solved(mean_dose=answer(body), spread=spread))
    assert [exercise.score for exercise in report.exercises] == [0, 6, 5], report.notes
    assert message in report.exercises[0].checks[0].message
    report.model_dump_json()


def test_a_loop_in_one_case_costs_only_its_check(module_toy, grade_files):
    chart = module_toy.right["Chart"].replace("return self.notes.count(note)", "while True: pass")
    assert grade_files(module_toy.solved(Chart=chart)).exercises[2].score == 2


REPLIES = st.sampled_from(
    [("value", 1), ("value", (1, 2)), ("raised", 3), ("raised", {}), ("unsendable", 1), (1, 2)]
)
FORGED_ERRORS = st.fixed_dictionaries(
    {
        "types": st.lists(st.text()),
        "text": st.text(),
        "location": st.tuples(st.integers(-1, 5), st.integers(-1, 5)),
    }
).map(lambda content: ("raised", content))


@settings(max_examples=30)
@given(st.binary(max_size=40) | (REPLIES | FORGED_ERRORS).map(lambda reply: wire.encode(reply, 1 << 20)))
def test_no_forged_reply_crashes_the_grader_or_earns_a_mark(module_toy, grade_files, reply):
    body = FIND_CHANNEL + f"channel.sendall({wire.LENGTH.pack(len(reply)) + reply!r})\nos._exit(0)"
    report = grade_files(module_toy.notebook(mean_dose=answer(body)))
    assert (report.status, report.score) == ("graded", 0), report.notes


@confined
def test_allowed_processes_are_counted_and_none_outlives_its_answer(toy, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    Path(tempfile.gettempdir()).mkdir()
    toy.save("course.toml", b"seed = 1\n[limits]\nprocesses = 3\n")
    body = "import os, time\nfor _ in range(N):\n    if not os.fork():\n        time.sleep(100)\n"
    body += "open('f', 'w')\n"
    with Grader(toy.course, "toy", confinement.offered(), cache=False) as grader:

        def grade(source):
            return grader.grade(grader.with_answer("mean_dose", answer(source)), only=["mean_dose"])[0]

        assert grade(body.replace("N", "1") + "return sum(doses) / max(len(doses), 1)").score == 4
        assert "more than 3 processes" in grade(body.replace("N", "6") + "time.sleep(100)").checks[0].message
    assert not list(Path(tempfile.gettempdir()).iterdir())
    assert not [each for each in psutil.process_iter(["cwd"]) if str(tmp_path) in (each.info["cwd"] or "")]


def test_fresh_processes_give_the_scores_that_forked_ones_do(module_toy, toy_grader, monkeypatch):
    answers = toy_grader.with_answer("mean_dose", "def mean_dose(doses):\n    return sum(doses) / len(doses)")
    forked = toy_grader.grade(answers)
    monkeypatch.setattr(client, "can_fork", lambda: False)
    with Grader(module_toy.course, "toy", (), cache=False) as grader:
        assert grader.grade(answers) == forked
