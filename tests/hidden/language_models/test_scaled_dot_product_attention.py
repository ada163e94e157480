import numpy as np

from autograder.suite import Shown, Tensor, check, oracle, tensor

from .attention import attend, attention, mask_argument, random_mask

B, H, N_Q, N_K, D_K, D_V = 2, 3, 4, 5, 10, 7
SCORES = (B, H, N_Q, N_K)
# Float32 rounds a score near 8,000 by 0.0005, and the weights inherit that.
LARGE_TOLERANCE = 0.01


def inputs(rng, b=B, h=H, n_q=N_Q, n_k=N_K, d_k=D_K, d_v=D_V):
    return [rng.normal(size=(b, h, *sizes)) for sizes in ((n_q, d_k), (n_k, d_k), (n_k, d_v))]


def large_inputs(rng, apart):
    """Each row's scores lie around its own level, from -9,998 to 8,000, and float32 holds them exactly.

    With `apart`, keys 0 and 1 score thousands above or below the other three, which compete closely.
    """
    Q, K, V = inputs(rng, n_q=6, d_k=4)
    Q, K = np.round(Q * 4) / 4, np.round(K * 4) / 4
    # The first two features alone add level + gap * side to a score.
    level = [-9998, 8000, -3000, 2000, 0, -7000] if apart else [8000, -8000, 2000, -3000, 0, 5000]
    gap = [17000, -15000, 2000, -4000, 3000, 6000] if apart else 0
    side = [1, 0.5, 0, 0, 0]
    Q[..., 0], K[..., 0] = level, 2
    Q[..., 1], K[..., 1] = gap, np.multiply(side, 2)
    return Q, K, V


def arguments(arrays, mask=None, dtype="bool", note="", requires_grad=False):
    tensors = [
        Shown(tensor(array, requires_grad=requires_grad), f"<{name} of shape {array.shape}{extra}>")
        for name, array, extra in zip("QKV", arrays, (note, "", ""), strict=True)
    ]
    return tensors if mask is None else [*tensors, mask_argument(mask, dtype)]


def expect_results(answer, arrays, mask=None, dtype="bool", note="", atol=1e-4):
    output, weights = answer(*arguments(arrays, mask, dtype, note)).unpack("output", "weights")
    expected_output, expected_weights = attention(*arrays, mask)
    weights.expect(expected_weights, atol=atol)
    output.expect(expected_output, atol=4 * atol)


@oracle
def slopes(arrays, mask, upstream, which, directions):
    """Derivatives of the sum of `upstream` times the output, as one of Q, K and V moves in each direction."""
    step, found = 1e-20, []
    for direction in directions:
        moved = [array.astype(complex) for array in arrays]
        moved[which] += 1j * step * direction
        found.append((attend(*moved, mask)[0] * upstream).sum().imag / step)
    return np.array(found)


def expect_gradients(answer, rng, arrays, mask=None, note="", tolerance=0.002):
    upstream = rng.normal(size=(*arrays[0].shape[:3], arrays[2].shape[3]))
    gradient_of = answer.gradients([upstream], *arguments(arrays, mask, note=note, requires_grad=True))
    for which, name in enumerate("QKV"):
        result = gradient_of(which, name)
        gradient = result.array(arrays[which].shape)
        broken = result.about(
            f"the number of NaN or infinite entries in {result.label}", (~np.isfinite(gradient)).sum()
        )
        broken.expect_that(broken.value == 0, "0", seen="not finite")
        # The tolerance is over 50 times the rounding error of a typical slope, so a right answer fails only
        # if all six slopes are a tenth of the typical one or less: under three times in ten million.
        directions = rng.normal(size=(6, *gradient.shape))
        expected = slopes(arrays, mask, upstream, which, directions)
        along = result.about(f"{result.label}, along six directions", np.tensordot(directions, gradient, 4))
        along.expect(expected, rtol=0, atol=tolerance * np.abs(expected).max())


@check(weight=4, hint="Scale by the root of a key's width, and let each query's weights sum to 1.")
def test_weights(answer, rng):
    """Weights are the softmax over keys of the scaled scores."""
    arrays = inputs(rng)
    _, weights = answer(*arguments(arrays)).unpack("output", "weights")
    weights.expect(attention(*arrays)[1])


@check(weight=4, hint="Each query's output is the average of the values under that query's weights.")
def test_output(answer, rng):
    """The output is the weighted average of the values."""
    arrays = inputs(rng)
    output, _ = answer(*arguments(arrays), mask=None).unpack("output", "weights")
    output.expect(attention(*arrays)[0], atol=1e-4)


@check(weight=2, hint="Read every size from the arguments, and keep all four axes, whatever their length.")
def test_other_sizes(answer, rng):
    """Works when sizes are equal, and when they are 1."""
    expect_results(answer, inputs(rng, 2, 2, 3, 3, 3, 3))
    expect_results(answer, inputs(rng, 1, 1, 1, 4, 2, 1))
    expect_results(answer, inputs(rng, 2, 1, 3, 1, 1, 2))


@check(weight=4, hint="False hides a key. The keys that remain share a total weight of 1.")
def test_boolean_mask(answer, rng):
    """A boolean mask hides keys."""
    arrays = inputs(rng)
    arrays[0][-1, -1, -1] = 0  # a score of 0 does not mean that a key is hidden
    expect_results(answer, arrays, random_mask(rng, SCORES))


@check(
    weight=2, hint="The mask may hold integers or floats, for which ~, & and masked_fill behave differently."
)
def test_numeric_mask(answer, rng):
    """A mask of zeros and ones hides keys too."""
    arrays, mask = inputs(rng), random_mask(rng, SCORES)
    expect_results(answer, arrays, mask, "float32")
    expect_results(answer, arrays, mask, "int64")


@check(weight=2, hint="Broadcasting lines shapes up from the right. The mask needs no new axes of yours.")
def test_broadcast_mask(answer, rng):
    """The mask may have any shape that broadcasts."""
    arrays = inputs(rng)
    for shape in ((N_Q, N_K), (B, 1, 1, N_K), (B, 1, N_Q, N_K), (H, N_Q, N_K), (N_K,)):
        expect_results(answer, arrays, random_mask(rng, shape))


@check(
    weight=2, hint="What does a softmax give when every score in a row has been replaced by the same value?"
)
def test_all_keys_hidden(answer, rng):
    """A query with every key hidden gets zero weights and a zero output."""
    arrays, mask = inputs(rng), random_mask(rng, SCORES)
    mask[0, 0, 0] = mask[1, 2, 1] = False
    expect_results(answer, arrays, mask, note=", two of whose rows see no key")
    padding = random_mask(rng, (B, 1, 1, N_K))
    padding[1] = False
    expect_results(answer, arrays, padding, note=", whose second sequence sees no key")


@check(weight=2, hint="exp overflows above 88 and vanishes below -104. Each row needs its own protection.")
def test_large_scores(answer, rng):
    """Stays right when scores are in the thousands."""
    for apart in (False, True):
        expect_results(answer, large_inputs(rng, apart), note=", giving huge scores", atol=LARGE_TOLERANCE)


@check(weight=2, hint="A hidden key must lose even if its own score is huge and all the others are very low.")
def test_large_scores_with_mask(answer, rng):
    """Hidden keys stay hidden when scores are in the thousands."""
    mask = np.ones((B, H, 6, N_K), bool)
    mask[..., :2], mask[..., 2:] = False, random_mask(rng, (B, H, 6, 3))
    mask[0, 0, :, 2:] = True
    expect_results(answer, large_inputs(rng, True), mask, note=", giving huge scores", atol=LARGE_TOLERANCE)


@check(weight=2, hint="detach, item, no_grad and NumPy all cut the path that gradients take.")
def test_gradients(answer, rng):
    """Gradients with respect to Q, K and V are right."""
    expect_gradients(answer, rng, inputs(rng))
    expect_gradients(answer, rng, inputs(rng), random_mask(rng, SCORES))


@check(weight=1, hint="Replacing a NaN after it has arisen mends the result, but not always the gradient.")
def test_gradients_with_all_keys_hidden(answer, rng):
    """Gradients are finite and right when a query has every key hidden."""
    mask = random_mask(rng, SCORES)
    mask[0, 1, 2] = False
    expect_gradients(answer, rng, inputs(rng), mask, note=", one of whose rows sees no key")


@check(weight=1, hint="An exp that overflows spoils the gradient even if its result is thrown away.")
def test_gradients_with_large_scores(answer, rng):
    """Gradients are finite and right when scores are in the thousands."""
    mask = np.array([False, False, True, True, True])
    expect_gradients(answer, rng, large_inputs(rng, True), mask, ", giving huge scores", tolerance=0.05)


@check(weight=1, hint="Return both results as torch tensors.", supporting=True)
def test_types(answer, rng):
    """Returns two tensors."""
    for result in answer(*arguments(inputs(rng))).unpack("output", "weights"):
        result.expect_type(Tensor)


@check(weight=1, hint="/=, *= and methods that end in _ change the caller's tensor.", supporting=True)
def test_arguments_unchanged(answer, rng):
    """Leaves its arguments alone."""
    arrays, mask = inputs(rng), random_mask(rng, SCORES)
    mask[0, 0, 0] = False
    answer(*arguments(arrays, mask)).expect_unchanged()
    answer(*arguments(arrays, mask, "float32")).expect_unchanged()
