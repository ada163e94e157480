"""Reads the rate of a model's dropout from its results, wherever it acts and however it is written.

Under `probe_weights` for one unit, a text of one token depends on one number of its embedding and one of the
joined state. So its result is one of at most three values, which tell what was dropped and how the rest was
scaled.
"""

import math

import numpy as np

from autograder.suite import oracle

from .bilstm import DIRECTIONS, draw_weights, probability

ROWS = 200
# Right dropout is this far from its distribution, in total variation, less than once in 10^8 probes
# (Hoeffding's inequality, over the 2^3 sets of outcomes). It is 0.23; the scale gives the rate exactly.
LIMIT = math.sqrt(math.log(2**3 / 1e-8) / (2 * ROWS))


def probe_weights(rng, sizes, units):
    """Every token has one vector, and both directions read it alike. Only `units` of the state count."""
    weights = draw_weights(rng, sizes)
    weights["Embedding"]["weight"][1:] = np.eye(sizes[1])[0]
    for name, low, high in (("weight_ih", 0.4, 0.6), ("bias_ih", 0.1, 0.2), ("bias_hh", 0.1, 0.2)):
        value = rng.uniform(low, high)
        for direction in DIRECTIONS:
            weights["LSTM"][name + direction][:] = value
    weight = 2 * np.eye(2 * sizes[2])[units].mean(axis=0, keepdims=True)
    weights["Linear"] = {"weight": weight, "bias": np.array([-1.0])}
    return weights


@oracle
def distributions(weights, rate):
    """The values of a row and their chances, with dropout on the embedding, on the state, and on both."""
    kept = 1 / (1 - rate)
    placements = (
        {(0, 1): rate, (kept, 1): 1 - rate} if rate else {(1, 1): 1},
        {(1, 0): rate, (1, kept): 1 - rate},
        {(1, 0): rate, (0, kept): rate * (1 - rate), (kept, kept): (1 - rate) ** 2},
    )
    return [
        (np.array([probability(weights, [1], *scales) for scales in each]), np.array(list(each.values())))
        for each in placements
    ]


def fits(rows, weights, rate):
    for values, chances in distributions(weights, rate):
        matches = np.abs(rows[:, None] - values) < 1e-4
        if matches.any(axis=1).all() and np.abs(matches.mean(axis=0) - chances).sum() / 2 <= LIMIT:
            return True
    return False


def describe_dropout(rows, weights, rate):
    """What a probe shows, in words that don't depend on which numbers happened to be dropped."""
    # After the right rate: none, the exercise's default, torch's default, and the chance of keeping.
    for candidate in (rate, 0, 0.3, 0.5, 1 - rate):
        if fits(rows, weights, candidate):
            return f"dropout at rate {candidate:.2g}" if candidate else "no dropout"
    return "results that fit no dropout on the embeddings or the joined state"
