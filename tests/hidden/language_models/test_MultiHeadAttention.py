import numpy as np

from autograder.suite import Tensor, check, tensor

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
PATHS = [f"{name}.weight" for name in PROJECTIONS]


def build(answer, rng, d_model=D_MODEL, num_heads=H):
    """A model in evaluation mode, and its four matrices."""
    model = answer.make(d_model=d_model, num_heads=num_heads)
    shapes, result = parameters_of(model)
    expect_parameters(result, dict.fromkeys(PATHS, (d_model, d_model)))
    matrices = [random_matrix(rng, d_model, d_model) for _ in PATHS]
    # A bias is one mistake, so zeros keep it out of every check but the one of the parameters.
    biases = {path: np.zeros(shape) for path, shape in shapes.items() if path.endswith(".bias")}
    model.load(biases | dict(zip(PATHS, matrices, strict=True)))
    model.do("eval")
    return model, matrices


def expect_results(model, matrices, x, mask=None, dtype="bool", num_heads=H):
    keywords = {} if mask is None else {"mask": mask_argument(mask, dtype)}
    output, weights = model(tensor(x), **keywords).unpack("output", "weights")
    expected_output, expected_weights = multi_head(matrices, num_heads, x, mask)
    weights.expect(expected_weights, atol=1e-4)
    output.expect(expected_output, atol=1e-4)


@check(weight=2, hint="nn.Linear has a bias unless it is told otherwise.", supporting=True)
def test_parameters(answer):
    """Its only parameters are four linear layers without bias."""
    model = answer.make(D_MODEL, H)
    parameters_of(model)[1].expect(dict.fromkeys(PATHS, (D_MODEL, D_MODEL)))
    layers, result = model.layers()
    kinds = {layer.name: layer.kind for layer in layers if layer.parameters}
    result.about("the layers", kinds).expect(dict.fromkeys(PROJECTIONS, "Linear"))


@check(weight=3, hint="Split the last axis into heads first, and only then move the head axis forward.")
def test_weights(answer, rng):
    """Each head attends with its own run of query and key features."""
    model, matrices = build(answer, rng)
    x = rng.normal(size=(B, T, D_MODEL))
    _, weights = model(tensor(x)).unpack("output", "weights")
    weights.expect(multi_head(matrices, H, x)[1])


@check(weight=6, hint="Joining the heads undoes the split in reverse order. W_O comes last.")
def test_output(answer, rng):
    """The output is the joined heads, projected by W_O."""
    model, matrices = build(answer, rng)
    x = rng.normal(size=(B, T, D_MODEL))
    output, _ = model(tensor(x)).unpack("output", "weights")
    output.expect(multi_head(matrices, H, x)[0], atol=1e-4)


@check(weight=3, hint="The mask has to reach the attention of every head.")
def test_mask(answer, rng):
    """A mask hides keys."""
    model, matrices = build(answer, rng)
    x = rng.normal(size=(B, T, D_MODEL))
    expect_results(model, matrices, x, np.tri(T, dtype=bool))
    expect_results(model, matrices, x, random_mask(rng, (T, T)))
    expect_results(model, matrices, x)  # a mask holds for its own call only


@check(weight=2, hint="The mask already broadcasts to (B, H, T, T), whatever its type. It needs no change.")
def test_other_masks(answer, rng):
    """The mask may hold numbers, and have any shape that broadcasts."""
    model, matrices = build(answer, rng)
    x = rng.normal(size=(B, T, D_MODEL))
    for shape in ((B, 1, 1, T), (B, H, T, T), (H, T, T), (T,)):
        expect_results(model, matrices, x, random_mask(rng, shape))
    for dtype in ("float32", "int64"):
        expect_results(model, matrices, x, random_mask(rng, (T, T)), dtype)


@check(weight=1, hint="The mask means what it does in scaled_dot_product_attention, which handles this case.")
def test_all_keys_hidden(answer, rng):
    """A position with every key hidden gets zero weights and a zero output."""
    model, matrices = build(answer, rng)
    expect_results(model, matrices, rng.normal(size=(B, T, D_MODEL)), np.tri(T, k=-1, dtype=bool))


@check(weight=2, hint="Take every size from the arguments, and keep axes of length 1.")
def test_other_sizes(answer, rng):
    """Works for any number of heads, sequences and positions."""
    for d_model, num_heads, shapes in ((10, 2, [(1, 3), (4, 1)]), (5, 1, [(2, 3)]), (4, 4, [(2, 3)])):
        model, matrices = build(answer, rng, d_model, num_heads)
        for shape in shapes:
            expect_results(model, matrices, rng.normal(size=(*shape, d_model)), num_heads=num_heads)


@check(weight=1, hint="This module has no dropout.", supporting=True)
def test_training_mode(answer, rng):
    """Gives the same output in training mode."""
    model, _ = build(answer, rng)
    x = tensor(rng.normal(size=(B, 4 * T, D_MODEL)))
    before = model(x).unpack("output", "weights")[0].array(x.array.shape)
    model.do("train")
    output, _ = model(x).unpack("output", "weights")
    same = np.allclose(output.array(x.array.shape), before, atol=1e-4, equal_nan=True)
    output.expect_that(same, "the same numbers as in evaluation mode", seen="they differ")


@check(weight=1, hint="Return tensors. Avoid detach, +=, *= and methods that end in _.", supporting=True)
def test_types_and_arguments(answer, rng):
    """Returns two tensors, leaves its arguments alone, and lets gradients through."""
    model, _ = build(answer, rng)
    result = model(tensor(rng.normal(size=(B, T, D_MODEL))), mask_argument(random_mask(rng, (T, T))))
    for each in result.unpack("output", "weights"):
        each.expect_type(Tensor)
    result.expect_unchanged()
    expect_gradient(model, rng, rng.normal(size=(B, T, D_MODEL)))
