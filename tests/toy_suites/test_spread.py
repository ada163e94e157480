import numpy as np

from autograder.suite import check


@check(weight=5, hint="Measure each dose's distance from the mean, whichever side it is on.")
def test_spread(answer, rng):
    """Gives the largest distance from the mean."""
    doses = [0.0, *rng.uniform(7, 9, size=3).round(1).tolist()]
    answer(doses).expect(float(np.ptp([0, np.mean(doses)])))


@check(weight=1, hint="Work on a copy.", supporting=True)
def test_unchanged(answer):
    """Leaves its argument alone."""
    answer([3.0, 1.0, 2.0]).expect_unchanged()
