"""An endless loop gets less time as its checks go by, and slow code never does."""

import pytest

from autograder.grading.grader import Grader
from autograder.grading.loops import LoopDetector
from autograder.sandbox.confinement import offered

CHART = """import time
class Chart:
    def count(self):
        while True: pass
    def pick(self):
        time.sleep(0.25)
        return 1"""
CHECK = '''
@check(weight={weight}, hint="Look again.")
def test_{method}_{number}(answer):
    """{method} {number}."""
    answer.make().method("{method}")().expect(1)
'''
LOOPING = [CHECK.format(method="count", number=number, weight=1) for number in range(4)]
SLOW = [CHECK.format(method="pick", number=0, weight=1)]


@pytest.mark.parametrize("checks", [LOOPING + SLOW, SLOW + LOOPING[::-1]], ids=["slow last", "slow first"])
def test_a_slow_method_beside_an_endless_one_earns_the_same_in_any_order(toy, checks):
    toy.save("course.toml", b"seed = 1\n[limits]\ncpu_seconds = 0.5\n")
    toy.save(
        "tests/hidden/toy/test_Chart.py", "".join(["from autograder.suite import check", *checks]).encode()
    )
    with Grader(toy.course, "toy", offered(), jobs=1, cache=False) as grader:
        outcome = grader.runner.submit(grader.with_answer("Chart", CHART).program("Chart"), 1).result()
    assert [check.title for check in outcome.checks] == [text.split('"""')[1][:-1] for text in checks]
    stopped = "Your code was still running after {} s, and was stopped.".format
    assert {check.title: check.failure and check.failure.headline for check in outcome.checks} == {
        "count 0": stopped(0.5),
        "count 1": stopped(0.5),
        "count 2": stopped(0.02),
        "count 3": stopped(0.02),
        "pick 0": None,
    }


@pytest.mark.parametrize(("seconds", "loops"), [(0.01, True), (3, False)])
def test_a_function_that_has_finished_slowly_keeps_the_whole_limit(seconds, loops):
    detector = LoopDetector(limit=5)
    detector.timed_out("score")
    assert not detector.loops("score")
    detector.finished("score", seconds)
    detector.timed_out("score")
    assert detector.loops("score") == loops
