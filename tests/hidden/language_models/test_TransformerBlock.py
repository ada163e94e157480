import math

import numpy as np

from autograder.suite import Tensor, check, mismatch, oracle, tensor

from .attention import (
    PROJECTIONS,
    expect_gradient,
    expect_parameters,
    mask_argument,
    multi_head,
    parameters_of,
    random_mask,
    random_matrix,
)

B, H, T, D_MODEL = 2, 3, 5, 12
MATRICES = [f"attention.{name}.weight" for name in PROJECTIONS]
NORMS = [f"{norm}.{part}" for norm in ("norm1", "norm2") for part in ("weight", "bias")]
# With these weights at zero, a sublayer adds nothing, which lets a check look at the other one alone.
LAST_LAYER = {"attention": ["attention.W_O.weight"], "ffn": ["ffn.net.2.weight", "ffn.net.2.bias"]}
# Wide enough for any usual epsilon in the norms.
TOLERANCE = {"rtol": 1e-3, "atol": 2e-3}
# Dropout needs many entries. Short sequences and one head keep them cheap for attention in plain loops.
DROPOUT_INPUT, DROPOUT_HEADS = (80, 4, D_MODEL), 1


@oracle
def block(weights, x, mask=None, num_heads=H):
    def norm(name, values):
        centred = values - values.mean(axis=2, keepdims=True)
        standard = centred / np.sqrt((centred**2).mean(axis=2, keepdims=True) + 1e-5)
        return standard * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def linear(name, values):
        return values.dot(weights[f"{name}.weight"].T) + weights[f"{name}.bias"]

    gelu = np.vectorize(lambda value: value * (1 + math.erf(value / math.sqrt(2))) / 2)
    attended, attention = multi_head([weights[path] for path in MATRICES], num_heads, norm("norm1", x), mask)
    y = x + attended
    return y + linear("ffn.net.2", gelu(linear("ffn.net.0", norm("norm2", y)))), attention


def ffn_shapes(d_model, d_ff):
    return {
        "ffn.net.0.weight": (d_ff, d_model),
        "ffn.net.0.bias": (d_ff,),
        "ffn.net.2.weight": (d_model, d_ff),
        "ffn.net.2.bias": (d_model,),
    }


def build(answer, rng, d_model=D_MODEL, num_heads=H, *, silent=None, **settings):
    """A block in evaluation mode, and its weights. Those of the `silent` sublayer make it add nothing."""
    model = answer.make(d_model, num_heads, **settings)
    found, result = parameters_of(model)
    # A wrong hidden width, or a norm without weights, costs points only in the check of the members.
    d_ff = next(iter(found.get("ffn.net.0.bias", ())), 0)
    shapes = dict.fromkeys(MATRICES, (d_model, d_model))
    shapes |= ffn_shapes(d_model, d_ff if 0 < d_ff <= 16 * d_model else 4 * d_model)
    shapes |= {path: (d_model,) for path in NORMS if path in found}
    expect_parameters(result, shapes)
    weights = {path: np.full(d_model, float(path.endswith("weight"))) for path in NORMS}
    for path, shape in shapes.items():
        vector = len(shape) == 1
        change = rng.uniform(-0.5, 0.5, shape) if vector else random_matrix(rng, *shape)
        weights[path] = weights.get(path, 0) + change * (path not in LAST_LAYER.get(silent, []))
    model.load({path: weights[path] for path in shapes})
    model.do("eval")
    return model, weights


def random_input(rng, shape=(B, T, D_MODEL)):
    """Far from normalized already."""
    return rng.normal(1, 2, shape)


def run(model, x, **keywords):
    return model(tensor(x), **keywords).unpack("the output", "the attention weights")


def expect_results(model, weights, x, mask=None, dtype="bool", num_heads=H):
    keywords = {} if mask is None else {"mask": mask_argument(mask, dtype)}
    for result, expected in zip(run(model, x, **keywords), block(weights, x, mask, num_heads), strict=True):
        result.expect(expected, **TOLERANCE)


def in_both_modes(model, x):
    """The block's results in evaluation mode, and then in training mode."""
    evaluating = run(model, x)
    model.do("train")
    return evaluating, run(model, x)


def dropout_fault(x, steady, added, rate):
    """Words for how `added` differs from dropout of `steady`, which no random draw changes; or None."""
    clear = np.abs(steady) > 0.02
    if not np.isfinite([steady, added]).all() or clear.sum() < 3000:
        return "in evaluation mode the sublayer adds little or nothing that is finite"
    factors = added[clear] / steady[clear]
    kept = factors[np.abs(factors) > 0.002]
    if np.abs(factors - 1).max() < 0.002:
        return "nothing is dropped"
    if np.mean(np.abs(added + x) < 1e-4) > 0.02:
        return "entries of x itself are dropped"
    if not len(kept):
        return "everything is dropped"
    if np.ptp(kept) > 0.004 * np.abs(kept).max():
        return "entries change in other ways than being dropped or scaled up"
    if abs(np.median(kept) * (1 - rate) - 1) > 0.002:
        return f"the entries that are kept are multiplied by {np.median(kept):.2f}"
    # At a rate of 0.3, ten of 320 positions lose all 12 features less than once in 10^40.
    if (np.abs(added) < 1e-4).all(axis=2).sum() >= 10:
        return "whole positions are dropped together"
    # By Hoeffding's bound, a right answer strays this far in 3,000 entries less than once in a billion.
    if abs(1 - len(kept) / len(factors) - rate) > 0.06:
        return "the share of entries dropped is not the rate"
    return None


def expect_dropout(answer, rng, sublayer, rate, **settings):
    silent = "ffn" if sublayer == "attention" else "attention"
    model, _ = build(answer, rng, num_heads=DROPOUT_HEADS, silent=silent, **settings)
    x = random_input(rng, DROPOUT_INPUT)
    (steady, steady_weights), (output, weights) = in_both_modes(model, x)
    fault = dropout_fault(x, steady.array(x.shape) - x, output.array(x.shape) - x, rate)
    expected = f"about {rate:.0%} of its entries are dropped, and the rest multiplied by {1 / (1 - rate):.2f}"
    output.about(f"what {sublayer} adds to x in training mode", fault).expect_that(not fault, expected)
    if sublayer == "attention":
        same = not mismatch(weights.value, steady_weights.value, **TOLERANCE)
        weights.expect_that(same, "the same weights as in evaluation mode", seen="they differ")


@check(weight=2, hint="The block needs two separate layer norms, and passes d_ff on to ffn.", supporting=True)
def test_members(answer):
    """Has two layer norms, and a feed-forward network of width d_ff."""
    # The kinds come first: a norm of the student's own may well have weights, under other names.
    layers, result = answer.make(D_MODEL, H).layers()
    kinds = {layer.name: layer.kind for layer in layers if layer.name in ("norm1", "norm2")}
    result.about("the norms", kinds).expect({"norm1": "LayerNorm", "norm2": "LayerNorm"})
    for d_ff, given in ((4 * D_MODEL, ()), (7, (7,))):
        model = answer.make(D_MODEL, H, *given)
        expected = dict.fromkeys(NORMS, (D_MODEL,)) | ffn_shapes(D_MODEL, d_ff)
        expect_parameters(parameters_of(model)[1], expected)


@check(weight=3, hint="Attention reads a normalized copy of x, and its result is added to x itself.")
def test_attention_sublayer(answer, rng):
    """Adds the attention of norm1(x) to x."""
    model, weights = build(answer, rng, silent="ffn", dropout=0.0)
    x = random_input(rng)
    output, _ = run(model, x)
    output.about("the output when ffn gives zeros", output.value).expect(block(weights, x)[0], **TOLERANCE)


@check(weight=3, hint="The network reads a copy that norm2 has normalized, and its result is added back.")
def test_feed_forward_sublayer(answer, rng):
    """Adds the feed-forward network of norm2(y) to y."""
    model, weights = build(answer, rng, silent="attention", dropout=0.0)
    x = random_input(rng)
    output, _ = run(model, x)
    output.about("the output when attention gives zeros", output.value).expect(
        block(weights, x)[0], **TOLERANCE
    )


@check(weight=7, hint="The second line of the formula starts from the result of the first, in both places.")
def test_output(answer, rng):
    """Runs the two sublayers one after the other."""
    model, weights = build(answer, rng, dropout=0.0)
    x = random_input(rng)
    run(model, x)[0].expect(block(weights, x)[0], **TOLERANCE)


@check(weight=2, hint="Hand back the weights just as the attention gave them.", supporting=True)
def test_attention_weights(answer, rng):
    """Returns the attention weights of every head."""
    model, weights = build(answer, rng, dropout=0.0)
    x = random_input(rng)
    run(model, x)[1].expect(block(weights, x)[1], **TOLERANCE)


@check(weight=4, hint="The mask has to reach the attention, as it is.")
def test_mask(answer, rng):
    """A mask hides keys."""
    model, weights = build(answer, rng, dropout=0.0)
    x = random_input(rng)
    expect_results(model, weights, x, random_mask(rng, (T, T)))
    expect_results(model, weights, x, random_mask(rng, (B, 1, 1, T)), "float32")
    expect_results(model, weights, x, random_mask(rng, (H, T, T)), "int64")


@check(weight=2, hint="Take every size from the arguments, and keep axes of length 1.")
def test_other_sizes(answer, rng):
    """Works for any number of heads, sequences and positions."""
    model, weights = build(answer, rng, 10, 2, d_ff=7, dropout=0.0)
    for shape in ((1, 3, 10), (4, 1, 10)):
        expect_results(model, weights, random_input(rng, shape), num_heads=2)


@check(weight=2, hint="F.dropout, and an nn.Dropout made in forward, don't know the mode.", supporting=True)
def test_evaluation_mode(answer, rng):
    """Drops nothing in evaluation mode."""
    model, _ = build(answer, rng, dropout=0.3)
    x = random_input(rng)
    first, (second, _) = run(model, x)[0].array(x.shape), run(model, x)
    same = np.allclose(second.array(x.shape), first, atol=1e-4, equal_nan=True)
    second.about("two equal calls", "different outputs").expect_that(same, "the same output")


@check(weight=1.5, hint="Dropout acts on the attention's result, before that is added to x.", supporting=True)
def test_attention_dropout(answer, rng):
    """In training mode, dropout of the given rate acts on what attention adds."""
    expect_dropout(answer, rng, "attention", 0.3, dropout=0.3)


@check(weight=1.5, hint="Dropout acts on the network's result, before that is added to y.", supporting=True)
def test_feed_forward_dropout(answer, rng):
    """In training mode, dropout of the given rate acts on what the feed-forward network adds."""
    expect_dropout(answer, rng, "ffn", 0.3, dropout=0.3)


@check(weight=1, hint="Call dropout twice: once on what each sublayer adds.", supporting=True)
def test_separate_dropout(answer, rng):
    """In training mode, the two sublayers are not dropped together."""
    model, _ = build(answer, rng, num_heads=DROPOUT_HEADS, dropout=0.3)
    x = random_input(rng, DROPOUT_INPUT)
    (before, _), (output, _) = in_both_modes(model, x)
    steady, added = before.array(x.shape) - x, output.array(x.shape) - x
    untouched = np.mean((np.abs(added) < 1e-5) & (np.abs(steady) > 0.02))
    # Two draws both drop 9% of the 3,840 entries, and over 20% less than once in 10^40 (Hoeffding's bound).
    output.about("the share of x to which nothing is added", untouched).expect_that(
        not 0.2 < untouched < 0.4, "about 0.09, which is the rate squared", seen="about the rate itself"
    )


@check(weight=1, hint="Keep the default in the starter code's signature.", supporting=True)
def test_default_dropout(answer, rng):
    """The dropout rate is 0.1 by default."""
    expect_dropout(answer, rng, "attention", 0.1)


@check(
    weight=1,
    hint="x += ... changes a tensor that others still need, and detach cuts the path that gradients take.",
    supporting=True,
)
def test_types_and_arguments(answer, rng):
    """Returns two tensors, leaves its arguments alone, and lets gradients through."""
    model, _ = build(answer, rng)
    result = model(tensor(random_input(rng)), mask_argument(random_mask(rng, (T, T))))
    for each in result.unpack("the output", "the attention weights"):
        each.expect_type(Tensor)
    result.expect_unchanged()
    expect_gradient(model, rng, random_input(rng))
