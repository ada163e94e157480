import numpy as np
import pytest

from autograder.grading.compare import mismatch
from autograder.grading.draws import Draws
from autograder.grading.failure import Call, CheckFailed
from autograder.sandbox.wire import Opaque, Tensor


@pytest.mark.parametrize(
    ("got", "expected", "stage"),
    [
        (Tensor(np.ones((2, 3), np.float32)), np.ones((2, 3)), None),
        ([[1, 1]], np.ones((1, 2)), None),
        (Opaque("csr_matrix"), np.ones(2), "type"),
        (np.ones((3, 1)), np.ones(3), "shape"),
        (1.0, np.ones(3), "shape"),
        (np.array([np.nan]), np.ones(1), "values"),
        (np.array([100_001]), np.array([100_000]), "values"),
        (True, 1, "type"),
        (float("nan"), 1.0, "value"),
        (1.0, float("inf"), "value"),
        ({"a": 0.5, "b": 0.0}, {"a": 0.5}, "keys"),
        ([("a", 1.0)], [("a", 2.0)], "value"),
        ("ab", ["a", "b"], "type"),
    ],
)
def test_the_first_stage_that_differs(got, expected, stage):
    found = mismatch(got, expected, 1e-4, 1e-5)
    assert (found and found.stage) == stage


def passes_and_draws(actual, stated, runs=300):
    """How many runs pass, and the mean number of draws."""
    rng, passed, drawn = np.random.default_rng(0), 0, []

    def draw(times):
        drawn.append(times)
        return rng.choice(len(actual), times, p=actual).tolist()

    for _ in range(runs):
        try:
            Draws(Call(1, lambda: "sample()"), draw).expect(dict(enumerate(stated)))
            passed += 1
        except CheckFailed:
            continue
    return passed, sum(drawn) / runs


def test_a_right_sampler_always_passes_and_mostly_early():
    passed, draws = passes_and_draws([0.2] * 5, [0.2] * 5)
    assert passed == 300
    assert draws < 1000


@pytest.mark.parametrize(
    ("actual", "stated"),
    [([0.62, 0.38], [0.5, 0.5]), ([0.5, 0.5, 0], [0.49, 0.49, 0.02]), ([0.49, 0.49, 0.02], [0.5, 0.5, 0])],
    ids=["skewed", "never draws a rare outcome", "draws an impossible one"],
)
def test_a_wrong_sampler_fails(actual, stated):
    assert passes_and_draws(actual, stated)[0] == 0
