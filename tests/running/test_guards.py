"""Runaway and escaping answers, and hidden data, in a lab that runs."""

import textwrap

import pytest

from autograder.grading.grader import Grader
from autograder.sandbox.confinement import offered
from tests.sandbox.test_misbehaviour import CASES, LIMITED, confined

pytestmark = confined
BODIES = {name: (body.replace("mean_dose", "wild"), text) for name, (body, text) in (CASES | LIMITED).items()}
BODIES["forks by the C library"] = (
    "import ctypes, time\nfor _ in range(2): ctypes.CDLL(None).fork()\ntime.sleep(100)",
    "more than 1 processes",
)
# These are at fault only in what they return, and a cell returns nothing.
RETURNED = [name for name in BODIES if name.startswith(("returns", "equals", "replaces"))]


def wild(body):
    return "def wild(doses=()):\n" + textwrap.indent(body, "    ")


@pytest.mark.parametrize("case", BODIES)
def test_a_function_that_misbehaves_loses_only_its_exercise(solved, grade, case):
    body, message = BODIES[case]
    report = grade(solved(share=wild(body) + "\nshare = wild"))
    assert [exercise.score for exercise in report.exercises] == [2, 4, 0]
    assert message in report.exercises[2].checks[0].message


@pytest.mark.parametrize("case", [name for name in BODIES if name not in RETURNED])
def test_a_cell_that_misbehaves_loses_only_its_exercise(solved, grade, case):
    body, message = BODIES[case]
    report = grade(solved(total=wild(body) + "\ntotal = wild()"))
    assert [exercise.score for exercise in report.exercises] == [2, 0, 3]
    assert message in report.exercises[1].checks[0].message


@pytest.mark.parametrize(
    "statement",
    [
        "open({course!r} + '/source/ward/ward.ipynb')",
        "open({course!r} + '/source/ward/data/doses.csv', 'w')",
        "open({course!r} + '/tests/hidden/ward/test_total.py')",
        "os.listdir('..')",
        "os.setsid()",
        "socket.socket()",
        "subprocess.run(['true'])",
    ],
)
def test_a_cell_is_denied(shared_ward, solved, grade, statement):
    code = "import os, socket, subprocess\ntotal = " + statement.format(course=str(shared_ward.root))
    assert "raised PermissionError" in grade(solved(total=code)).exercises[1].checks[0].message


HIDDEN_SUITE = '''from autograder.suite import check

@check(weight=2, hint="Double it.", hidden=True)
def test_hidden(answer):
    """Is close on hidden data."""
    result = answer(7654321)
    result.expect_type(int)
    answer.expect_metric("error", abs(result.value / 7654321 - 2), at_most=0.5)

@check(weight=1, hint="Double it.")
def test_open(answer):
    """Doubles."""
    answer(1).expect(2)
'''
# Memory that a fork shares, in which one check could leave the data for the next.
KEEPS = "import mmap\nkept = mmap.mmap(-1, 7)\ndef doses(x):\n    if x > 9:\n        kept[:] = b'%d' % x\n"
TELLS = [
    "def doses(x):\n    raise type(f'E{x}', (Exception,), {})(x)",
    "def doses(x):\n    return [x]",
    KEEPS + "    raise ValueError(kept[:])",
]


def test_a_check_on_hidden_data_shows_only_its_metric(ward):
    ward.save("tests/hidden/ward/test_doses.py", HIDDEN_SUITE.encode())
    ward.save("tests/hidden/ward/answers/doses.toml", b"")
    with Grader(ward.course, "ward", offered(), jobs=1, cache=False) as grader:

        def graded(code):
            sources = {"doses": code, "total": "total = int(kept[:])"}
            grader.solutions |= sources
            return grader.runner.run_together(
                [grader.with_answer("doses", code).program(name) for name in sources], grader.seed
            )

        good, poor = (graded(f"def doses(x): return {times} * x")[0].checks[0] for times in (2, 3))
        assert (good.passed, good.metric) == (True, "error: 0")
        assert poor.failure.message == "The error misses its target.\nGot:      1\nExpected: at most 0.5"
        for code in TELLS:
            outcomes = graded(code)
            assert (
                outcomes[0]
                .checks[0]
                .failure.headline.startswith(("Your code raised an error.", "The result"))
            )
            assert "7654321" not in "".join(outcome.to_json() for outcome in outcomes)


def test_on_hidden_data_an_error_is_unnamed_and_a_known_metric_has_its_price(ward):
    known = 'wrong = [{name = "3", code = "doses = lambda x: 3 * x", cost = 0.25, diagnosis = "Thrice."}]'
    ward.save("tests/hidden/ward/test_doses.py", HIDDEN_SUITE.split("\n\n@check(weight=1")[0].encode())
    ward.save("tests/hidden/ward/answers/doses.toml", known.encode())
    with Grader(ward.course, "ward", offered(), jobs=1, cache=False, scoring="mistakes") as grader:
        grader.solutions["doses"] = "def doses(x): return 2 * x"
        raised, priced = (
            grader.grade(grader.with_answer("doses", f"def doses(x): return {value}"), only=["doses"])[0]
            for value in ("{}[x]", "x + x + x")
        )
    assert (raised.score, [mistake.text for mistake in raised.mistakes]) == (0, [None])
    assert "7654321" not in raised.model_dump_json()
    assert (priced.score, [mistake.text for mistake in priced.mistakes]) == (1.5, ["Thrice."])


def test_an_exercise_has_its_own_time_and_a_notebook_a_total(ward):
    limits = "notebook_seconds = 0.7\n[labs.ward.exercise_limits.total]\ncpu_seconds = 5\n"
    ward.save("course.toml", (ward.root / "course.toml").read_bytes() + limits.encode())
    with Grader(ward.course, "ward", offered(), jobs=1, cache=False) as grader:

        def graded(seconds):
            code = f"import time\ntotal = time.sleep({seconds}) or sum(doses)"
            return grader.grade(grader.with_answer("total", code))

        assert [report.score for report in graded(0.45)] == [2, 4, 3]
        assert "the notebook had used its 0.7 s" in graded(1.5)[2].checks[0].headline
