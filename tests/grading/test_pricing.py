"""A score is a pure function of the exercise's report."""

import itertools
import subprocess
import sys

import pytest

from autograder.grading.pricing import rescored, score_step
from autograder.report import CheckReport, ExerciseReport, Mistake


def report(*mistakes, basis="repair", points=10, failed="ab", supporting=""):
    checks = [
        CheckReport(
            name=name,
            outcome="failed" if name in failed else "passed",
            score=0,
            max_score=round(points / 3, 2),
            weight=1,
            supporting=name in supporting,
        )
        for name in "abc"
    ]
    return ExerciseReport(
        name="f", outcome="failed", score=0, max_score=points, basis=basis, checks=checks, mistakes=mistakes
    )


def slip(group="g", share=0.25, checks=("a",), **fields):
    return Mistake(group=group, share=share, checks=checks, **fields)


@pytest.mark.parametrize(("count", "score"), [(1, 7.5), (2, 5.5), (3, 3.5), (9, 0)])
def test_slips_follow_the_markers_scale_and_their_costs_add_up(count, score):
    scored = rescored(report(*[slip()] * count))
    assert scored.score == score
    assert sum(mistake.cost for mistake in scored.mistakes) == 10 - score


@pytest.mark.parametrize("points", [1, 2, 5, 13, 25])
def test_a_wrong_answer_loses_whole_steps_and_mending_never_lowers_a_score(points):
    shares = [0.001, 0.1, 0.17, 0.25, 0.5, 1]
    for first, second in itertools.product(shares, shares):
        alone = rescored(report(slip(share=first), points=points)).score
        both = rescored(report(slip(share=first), slip(share=second), points=points)).score
        assert 0 <= both <= alone < points
        assert alone / score_step(points) == pytest.approx(round(alone / score_step(points)))


def test_a_changed_cost_applies_to_its_group_and_can_be_taken_back():
    graded = rescored(report(slip("g"), slip("h")))
    changed = rescored(graded, {"g": 0.5})
    assert [mistake.cost for mistake in changed.mistakes] == [5, 2]
    assert rescored(changed) == graded


def test_a_mistake_that_fails_only_void_checks_costs_nothing():
    graded = report(slip("g", checks=["a"]), slip("h", checks=["a", "b"]))
    assert [mistake.cost for mistake in rescored(graded, void=["a"]).mistakes] == [0, 2.5]
    assert (rescored(graded, void="ab").score, rescored(graded, void="ab").outcome) == (10, "passed")


def test_without_a_repair_weights_decide_up_to_what_one_mistake_leaves():
    whole = slip(share=0.5, checks=["a", "b"])
    assert rescored(report(whole, basis="weights")).score == 3.5
    assert rescored(report(whole, basis="weights"), void=["a"]).score == 5
    assert rescored(report(whole, basis="weights"), {"g": 0.1}).score == 9


def test_under_checks_a_void_check_counts_as_passed():
    assert rescored(report(basis="checks")).score == 3.33
    assert rescored(report(basis="checks"), void=["a"]).score == 6.67
    assert rescored(report(basis="checks"), void=["c"]).score == 3.33
    assert rescored(report(basis="checks", supporting="c")).score == 0


def test_a_report_without_weights_keeps_its_score_until_a_failed_check_is_void():
    checks = [check.model_copy(update={"weight": None}) for check in report().checks]
    stored = report(basis="checks").model_copy(update={"checks": checks, "score": 3.34})
    assert rescored(stored, void=["c"]).score == 3.34
    assert rescored(stored, void=["a"]).score == 6.67


@pytest.mark.parametrize("basis", ["checks", "repair"])
def test_a_forbidden_name_costs_points_though_every_check_passes(basis):
    scored = rescored(report(slip(share=1, checks=[], kind="forbidden"), basis=basis, failed=""), void="abc")
    assert (scored.score, scored.outcome) == (0, "failed")


def test_pricing_imports_no_heavy_library():
    code = "import sys, autograder.grading.pricing; print({'numpy', 'pytest'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
