import math

import numpy as np

from autograder.suite import check, oracle


@oracle
def attention(Q, K, V):
    output, weights = np.zeros((len(Q), V.shape[1])), np.zeros((len(Q), len(K)))
    for i, query in enumerate(Q):
        scores = [math.fsum(query * key) / math.sqrt(len(key)) for key in K]
        for j, score in enumerate(scores):
            weights[i, j] = 1 / math.fsum(math.exp(min(other - score, 700)) for other in scores)
            output[i] += weights[i, j] * V[j]
    return output, weights


def draw(rng, n_q=2, n_k=3, d_k=5, d_v=4):
    return [rng.normal(size=shape).round(2) for shape in ((n_q, d_k), (n_k, d_k), (n_k, d_v))]


def draw_huge(rng, levels):
    """Row i of the scores is `levels[i]`, plus steps of 0.5 to 1.5 that keep its weights far from 0 and 1."""
    Q, K, V = draw(rng, n_q=len(levels), d_k=4, d_v=5)
    Q[:, 0], K[:, 0] = np.array(levels) / 25, 50
    Q[:, 1], K[:, 1] = rng.choice([1, 2, 3], len(levels), replace=False), rng.permutation(3)
    K[:, 2:] = K[0, 2:]
    return Q, K, V


def expect_both(answer, Q, K, V, atol=1e-5):
    output, weights = answer(Q, K, V).unpack("output", "weights")
    right_output, right_weights = attention(Q, K, V)
    weights.expect(right_weights, atol=atol)
    output.expect(right_output, atol=atol)


def expect_stable(answer, Q, K, V):
    # Float32 holds a score of 5,000 to 0.0005, and its errors reach the weights undiminished.
    expect_both(answer, Q, K, V, atol=4e-3)


@check(
    weight=2, hint="Each query's row of weights adds up to 1, and the output averages the rows of V by it."
)
def test_average(answer, rng):
    """The output is an average of the values, weighted towards the keys that match."""
    Q, K, V = draw(rng)
    K /= np.linalg.norm(K, axis=1, keepdims=True)
    Q = K[[2, 0]]  # among keys of one length, a query's best match is its own copy
    output, weights = answer(Q, K, V).unpack("output", "weights")
    rows = weights.array((2, 3))
    weights.about("the sum of each row of weights", rows.sum(axis=1)).expect(np.ones(2))
    weights.about("each query's heaviest key", rows.argmax(axis=1)).expect(np.array([2, 0]))
    output.expect(rows @ V)


@check(
    weight=4, hint="Divide the scores by the square root of a key's width, and normalise each query's row."
)
def test_weights(answer, rng):
    """The weights are the softmax, over keys, of the scaled scores."""
    for Q, K, V in (draw(rng), draw(rng, n_q=7, n_k=4, d_k=3, d_v=2)):
        _, weights = answer(Q, K, V).unpack("output", "weights")
        weights.expect(attention(Q, K, V)[1])


@check(weight=4, hint="The output is the product of the final weights with V, and has a row for each query.")
def test_output(answer, rng):
    """The output is the weights times V."""
    for Q, K, V in (draw(rng), draw(rng, n_q=4, n_k=4, d_k=4, d_v=4)):
        output, _ = answer(Q, K, V).unpack("output", "weights")
        output.expect(attention(Q, K, V)[0])


@check(weight=2, hint="Both results have two axes, even where a size is 1.")
def test_sizes_of_one(answer, rng):
    """Any of the four sizes may be 1."""
    for size in ("n_q", "n_k", "d_k", "d_v"):
        expect_both(answer, *draw(rng, **{size: 1}))


@check(weight=2, hint="exp overflows above about 700. Shift the scores first, and do not clip them.")
def test_large_scores(answer, rng):
    """Scores in the thousands give the right weights."""
    expect_stable(answer, *draw_huge(rng, [3000, 3000]))


@check(weight=1, hint="If every exponential in a row rounds to 0, nothing is left to normalise.")
def test_negative_scores(answer, rng):
    """Scores in the negative thousands give the right weights."""
    expect_stable(answer, *draw_huge(rng, [-3000, -3000]))


@check(weight=2, hint="No one shift suits rows that are far apart: each row needs its own.")
def test_rows_far_apart(answer, rng):
    """One row's scores may be far from another's."""
    expect_stable(answer, *draw_huge(rng, [-4000, 5000]))


@check(weight=1, hint="After the shift, no exponent in a row is above 0, and one of them is 0.")
def test_keys_far_apart(answer, rng):
    """Scores within a row may be thousands apart."""
    Q, K, V = draw_huge(rng, [2000, 2000])
    K[rng.integers(3), 0] = -100
    expect_stable(answer, Q, K, V)


@check(weight=1, hint="Return two NumPy arrays: the output, then the weights.", supporting=True)
def test_types(answer, rng):
    """Both results are NumPy arrays."""
    Q, K, V = draw(rng)
    for result in answer(Q=Q, K=K, V=V).unpack("output", "weights"):
        result.expect_type(np.ndarray)


@check(weight=1, hint="An operator such as /= writes into the caller's array.", supporting=True)
def test_arguments(answer, rng):
    """The arguments are left as they were."""
    answer(*draw(rng)).expect_unchanged()
