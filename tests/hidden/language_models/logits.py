"""Logits for the decoders' suites, and the distributions that follow from them."""

import math

import numpy as np

from autograder.suite import Result, Shown, tensor

from .sampling import is_plain


def logits_for(rng, probabilities, temperature=1.0, level=None):
    """Logits near `level` whose softmax at this temperature is `probabilities`, in another order."""
    level = rng.uniform(1, 2) if level is None else level
    ranked = [level + temperature * math.log(each) if each else -math.inf for each in probabilities]
    # One cycle through all places: no token's index is its rank, and the order is not its own inverse.
    cycle = rng.permutation(len(ranked))
    values = np.empty(len(ranked))
    values[np.roll(cycle, 1)] = np.array(ranked)[cycle]
    return tensor(values)


def softmax(logits, temperature=1.0):
    """Each token's probability, by index."""
    values = logits.array.tolist()
    top = max(values)
    weights = [math.exp((value - top) / temperature) for value in values]
    total = math.fsum(weights)
    return {index: weight / total for index, weight in enumerate(weights)}


def nearly_level(rng, size):
    """Logits that fall evenly by 0.2 in all, shuffled; and each token's rank, 0 for the most probable."""
    ranks = rng.permutation(size)
    logits = tensor(1 - 0.2 * ranks / size)
    return logits, ranks


def described(logits):
    return Shown(logits, f"<{logits.array.size:,} nearly equal logits>")


def expect_depth(draws, ranks, depth):
    """Two different tokens from beyond the `depth` most probable are drawn.

    Callers give those tokens a probability of 0.35 or more, so a right sampler fails 80 draws less than
    once in 1e12. Draws come in pairs, each with its own time limit, because a loop over tensors is slow here.
    """
    deep = set(np.flatnonzero(ranks >= depth).tolist())
    drawn = []
    while len(deep.intersection(filter(is_plain, drawn))) < 2 and len(drawn) < 80:
        drawn += draws.draw(2)
    Result(drawn, draws.call, f"{len(drawn)} draws").expect_that(
        len(deep.intersection(filter(is_plain, drawn))) >= 2,
        f"various tokens, over a third of them from outside the {depth:,} most probable",
        seen="only the most probable",
    )
