"""Each rule has its own check. The others keep clear of it: dropout is 0, lengths are sorted, and so on."""

import numpy as np

from autograder.suite import Shown, Tensor, as_array, check, tensor

from .bilstm import draw_weights, expect_layers, load, probabilities, probability
from .dropout import ROWS, describe_dropout, probe_weights

VOCAB, EMBED, HIDDEN = SIZES = (11, 7, 3)
T = 5


def evaluating(answer, rng, dropout=0.0, order_matters=False):
    """A model in evaluation mode, and its weights."""
    weights = draw_weights(rng, SIZES)
    if not order_matters:
        weights["Linear"]["weight"][0, HIDDEN:] = weights["Linear"]["weight"][0, :HIDDEN]
    model = answer.make(*SIZES, dropout)
    load(model, SIZES, weights)
    model.do("eval")
    return model, weights


def draw_ids(rng, lengths):
    """Rows of distinct ids, padded with 0."""
    return np.array([[*rng.permutation(VOCAB - 1)[:n] + 1, *[0] * (T - n)] for n in lengths])


def flat(result, size):
    """A stray axis of size 1 is charged by the checks of shape alone."""
    numbers = as_array(result.value)
    fits = numbers is not None and numbers.size == size
    return result.about("the probabilities", numbers.ravel() if fits else result.value)


def expect_probabilities(model, weights, ids, lengths):
    first, second = (flat(model(tensor(ids), tensor(lengths)), len(ids)) for _ in range(2))
    once, again = first.array((len(ids),)), second.array((len(ids),))
    second.about("two identical calls", [once.tolist(), again.tolist()]).expect_that(
        np.allclose(once, again, atol=1e-6, equal_nan=True),
        "the same probabilities twice, in evaluation mode",
        seen="they differ",
    )
    first.expect(probabilities(weights, ids, lengths))


def expect_for_lengths(answer, rng, lengths, **options):
    expect_probabilities(*evaluating(answer, rng, **options), draw_ids(rng, lengths), lengths)


def arrived(gradient):
    numbers = as_array(gradient)
    return numbers is not None and numbers.any() and np.isfinite(numbers).all()


def probe_training(answer, rng, units, **options):
    """The probabilities of many equal texts in training mode, which depend on these units of the state."""
    sizes = (ROWS + 1, EMBED, HIDDEN)
    model, weights = answer.make(*sizes, **options), probe_weights(rng, sizes, units)
    load(model, sizes, weights)
    model.do("eval")
    model.do("train")
    ids = Shown(tensor(np.arange(1, ROWS + 1)[:, None]), f"<{ROWS} texts of one token>")
    return flat(model(ids, Shown(tensor([1] * ROWS), "<their lengths>")), ROWS), weights


def expect_dropout(answer, rng, rate, unit, **options):
    result, weights = probe_training(answer, rng, [unit], **options)
    seen = describe_dropout(result.array((ROWS,)), weights, rate)
    result.about("the dropout seen in training mode", seen).expect(f"dropout at rate {rate}")


@check(
    weight=4, hint="Compare each layer's sizes and options with the statement. Nothing else has parameters."
)
def test_layers(answer):
    """The parameters are one embedding, one bidirectional LSTM and one linear layer."""
    expect_layers(answer.make(*SIZES), SIZES, exactly=True)


@check(weight=3, hint="Tell the embedding which id is padding, so that its vector stays at zero.")
def test_padding_idx(answer):
    """The embedding has padding_idx 0."""
    layers, result = answer.make(vocab_size=VOCAB, embed_dim=EMBED, hidden_dim=HIDDEN).layers()
    found = [layer.settings.get("padding_idx") for layer in layers if layer.kind == "Embedding"]
    padding_idx = found[0] if found else "no nn.Embedding"
    result.about("the embedding's padding_idx", padding_idx).expect_that(padding_idx == 0, "0")


@check(weight=2, hint="Keep the defaults that the statement gives to embed_dim and hidden_dim.")
def test_default_sizes(answer):
    """Both sizes are 128 by default."""
    expect_layers(answer.make(VOCAB), (VOCAB, 128, 128))


@check(weight=22, hint="Join each direction's final hidden state, then apply the linear layer and a sigmoid.")
def test_full_rows(answer, rng):
    """Rows without padding get the right probabilities."""
    expect_for_lengths(answer, rng, [T] * 4)


@check(weight=8, hint="The first half of the joined state is the forward direction's.")
def test_order_of_states(answer, rng):
    """The forward state comes before the backward state."""
    expect_for_lengths(answer, rng, [T] * 4, order_matters=True)


@check(
    weight=10,
    hint="The forward direction ends at a row's last real token, and the backward one starts there.",
)
def test_padded_rows(answer, rng):
    """The LSTM does not read the padding."""
    expect_for_lengths(answer, rng, [T, 3, 2, 1])


@check(weight=6, hint="Only lengths says where a row ends: not its ids, and not the longest row.")
def test_beyond_the_length(answer, rng):
    """Ids beyond a row's length make no difference."""
    ids = draw_ids(rng, [T] * 4)
    ids[0, 1] = 0  # within the length, so it is read
    expect_probabilities(*evaluating(answer, rng), ids, [4, 3, 3, 2])


@check(weight=6, hint="A batch need not be sorted by length, and result i belongs to row i.")
def test_any_order(answer, rng):
    """Lengths may come in any order."""
    expect_for_lengths(answer, rng, [2, T, 1, 4])  # the sort is not its own inverse


@check(weight=6, hint="A row of length 0 is read for one step. Other rows keep their lengths.")
def test_length_zero(answer, rng):
    """A length of 0 counts as 1."""
    model, weights = evaluating(answer, rng)
    expect_probabilities(model, weights, draw_ids(rng, [T, 1, 1, 0]), [T, 1, 0, 0])
    expect_probabilities(model, weights, draw_ids(rng, [0, 0]), [0, 0])


@check(weight=5, hint="Without an axis named, squeeze also removes the batch axis when B is 1.")
def test_one_row(answer, rng):
    """A batch of one row gives one probability, of shape (1,)."""
    model, weights = evaluating(answer, rng)
    ids = draw_ids(rng, [T])
    model(tensor(ids), tensor([T])).array((1,))
    expect_probabilities(model, weights, ids, [T])


@check(
    weight=3, hint="The linear layer gives (B, 1). Return a tensor without that last axis.", supporting=True
)
def test_shape(answer, rng):
    """The result is a tensor of shape (B,)."""
    model = answer.make(*SIZES)
    result = model(input_ids=tensor(draw_ids(rng, [T] * 4)), lengths=tensor([T] * 4))
    result.expect_type(Tensor).array((4,))


@check(
    weight=5,
    hint="Dropout must know the model's mode. A layer made in __init__ does; F.dropout must be told.",
)
def test_evaluation_mode(answer, rng):
    """Dropout does nothing in evaluation mode."""
    expect_for_lengths(answer, rng, [T] * 4, dropout=0.5)


@check(weight=8, hint="Apply dropout at the constructor's rate to the embeddings, the joined state, or both.")
def test_dropout_rate(answer, rng):
    """Dropout acts at the given rate in training mode."""
    rate = int(rng.integers(12, 19)) / 100
    expect_dropout(answer, rng, rate, unit=0, dropout=rate)
    # At a rate of 0.3, eight of 200 rows lose all six numbers of their state less than once in 10^11.
    result, weights = probe_training(answer, rng, list(range(2 * HIDDEN)), dropout=0.3)
    emptied = np.isclose(result.array((ROWS,)), probability(weights, [1], state_scale=0), atol=1e-4).sum()
    result.about("the number of texts whose whole state was dropped", emptied).expect_that(
        emptied < 8, "next to none, as each number is dropped on its own", seen="whole states are dropped"
    )


@check(weight=4, hint="Keep the default that the statement gives to dropout.")
def test_default_dropout(answer, rng):
    """The rate of dropout is 0.3 by default."""
    expect_dropout(answer, rng, 0.3, unit=-1)


@check(weight=6, hint="detach, no_grad, item and torch.tensor(...) all cut the path that gradients take.")
def test_gradients(answer, rng):
    """Gradients reach all three layers."""
    model = answer.make(*SIZES, 0.0)
    layers = expect_layers(model, SIZES)
    # A linear layer that starts at zero passes back a gradient of zero, and is right all the same.
    model.load({layers["Linear"].path("weight"): rng.uniform(0.5, 1, (1, 2 * HIDDEN))})
    gradient = model.gradients([np.ones(1)], tensor(draw_ids(rng, [T] * 4)), tensor([T] * 4))
    unreached = []
    for kind, layer in sorted(layers.items()):
        results = [gradient(layer.path(name), name) for name in layer.parameters]
        if not all(arrived(result.value) for result in results):
            unreached.append(kind)
    results[0].about("the layers that lack a gradient", unreached).expect_that(not unreached, "none")


@check(
    weight=2,
    hint="A method that ends in _, or an assignment to an index, changes its tensor.",
    supporting=True,
)
def test_arguments(answer, rng):
    """The arguments are left as they were."""
    answer.make(*SIZES)(tensor(draw_ids(rng, [T] * 4)), tensor([2, T, 0, 3])).expect_unchanged()
