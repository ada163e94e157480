import math

import numpy as np

from autograder.suite import Shown, check, tensor


def largest(values):
    best = 0
    for index, value in enumerate(values):
        if value > values[best]:
            best = index
    return best


def close_race(rng, size, winner, level):
    """Values within 1 of `level`. The largest is at `winner`, and the smallest is at neither end."""
    values = level + rng.permutation(size) / size * 0.8
    values[winner] = level + 0.9
    values[2 if winner == 1 else 1] = level - 0.1
    return values


def expect_largest(answer, values):
    """Asks eight times, so that an answer which samples does not get through by luck."""
    logits = tensor(values)
    shown = Shown(logits, f"<{len(values):,} logits>") if len(values) > 24 else logits
    results = answer.repeat(8, shown)
    same = len(set(map(repr, results.value))) == 1
    results.expect_that(same, "the same index every time", seen="random")
    results.about("the result", results.value[0]).expect(largest(logits.array))


@check(weight=5, hint="Return the position of the largest logit, not the logit itself.")
def test_largest(answer, rng):
    """Returns the index of the largest logit."""
    for size, winner in [(7, 4), (5, 2), (9, 3)]:
        expect_largest(answer, close_race(rng, size, winner, level=2))


@check(weight=2, hint="Every position can hold the largest logit, and there may be one token or thousands.")
def test_any_position(answer, rng):
    """Finds it at either end, in a vocabulary of any size."""
    expect_largest(answer, close_race(rng, 6, 0, level=2))
    expect_largest(answer, close_race(rng, 8, 7, level=2))
    expect_largest(answer, rng.uniform(1, 2, size=1))
    expect_largest(answer, close_race(rng, 1500, int(rng.integers(1100, 1400)), level=2))


@check(weight=2, hint="Logits may all be negative, or far from 0. Only their order matters.")
def test_any_level(answer, rng):
    """Finds it among negative logits and among very large ones."""
    for level, winner in [(-4, 3), (300, 4), (-20_000, 5)]:
        expect_largest(answer, close_race(rng, 7, winner, level))


@check(weight=2, hint="A banned token keeps its place in `logits`, but is never the answer.")
def test_banned(answer, rng):
    """Passes over logits of -inf."""
    values = close_race(rng, 7, 5, level=2)
    values[[0, 3]] = -math.inf
    expect_largest(answer, values)
    expect_largest(answer, np.where(np.arange(4) == 2, rng.uniform(-3, -1), -math.inf))


@check(weight=2, hint="A tensor that holds one integer is still a tensor.", supporting=True)
def test_type(answer, rng):
    """Returns an integer."""
    answer(logits=tensor(close_race(rng, 5, 3, level=2))).expect_type(int)


@check(
    weight=1, hint="Operations such as `-=` and item assignment change the caller's tensor.", supporting=True
)
def test_arguments(answer, rng):
    """Leaves the logits alone."""
    answer(tensor([*close_race(rng, 5, 3, level=2), -math.inf])).expect_unchanged()
