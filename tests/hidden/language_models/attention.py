"""Oracles and inputs for the three exercises that make up a Transformer block."""

import math

import numpy as np

from autograder.suite import Shown, Tensor, oracle, tensor

PROJECTIONS = ("W_Q", "W_K", "W_V", "W_O")
STEP = 0.003  # of the finite differences


def attend(Q, K, V, mask=None):
    """One query at a time. It takes complex numbers too, for derivatives by a complex step."""
    shape = (*Q.shape[:3], K.shape[2])
    visible = np.broadcast_to(True if mask is None else mask, shape)
    weights = np.zeros(shape, Q.dtype)
    output = np.zeros((*Q.shape[:3], V.shape[3]), Q.dtype)
    for b, h, i in np.ndindex(shape[:3]):
        keys = np.flatnonzero(visible[b, h, i])
        if len(keys):
            scores = K[b, h, keys].dot(Q[b, h, i]) / math.sqrt(Q.shape[3])
            shares = np.exp(scores - scores.real.max())
            weights[b, h, i, keys] = shares / shares.sum()
            output[b, h, i] = weights[b, h, i].dot(V[b, h])
    return output, weights


attention = oracle(attend)


@oracle
def multi_head(matrices, num_heads, x, mask=None):
    """`matrices` holds the four weights as nn.Linear does: a row for each output feature."""
    width = x.shape[2] // num_heads
    runs = [slice(h * width, (h + 1) * width) for h in range(num_heads)]
    Q, K, V = (np.stack([x.dot(matrix[run].T) for run in runs], axis=1) for matrix in matrices[:3])
    heads, weights = attend(Q, K, V, mask)
    return sum(heads[:, h].dot(matrices[3][:, run].T) for h, run in enumerate(runs)), weights


def random_mask(rng, shape):
    """Each row shows a key and hides one, and neighbouring rows differ."""
    mask = rng.random(shape) < 0.6
    first = rng.integers(shape[-1])
    for number, row in enumerate(mask.reshape(-1, shape[-1])):
        row[(first + number) % len(row)], row[(first + number + 1) % len(row)] = True, False
    return mask


def mask_argument(mask, dtype="bool"):
    return Shown(tensor(mask, dtype), f"<{dtype} mask of shape {mask.shape}>")


def parameters_of(model):
    """Their shapes by path, and a result through which to expect things of them."""
    layers, result = model.layers()
    shapes = {layer.path(name): shape for layer in layers for name, shape in layer.parameters.items()}
    return shapes, result.about("the parameters", shapes)


def expect_parameters(result, expected):
    """The result of `parameters_of` includes these, so that weights can be loaded into them."""
    if wrong := {
        path: result.value.get(path) for path in expected if result.value.get(path) != expected[path]
    }:
        wanted = ", ".join(f"{path} of shape {expected[path]}" for path in wrong)
        result.expect_that(False, f"among them, each in a layer of its own: {wanted}", seen=str(wrong))


def expect_gradient(model, rng, x):
    """The gradient with respect to x agrees with how the model's own output changes when x moves.

    The oracle plays no part, so that a wrong output is not charged a second time here.
    """

    def output_at(point):
        return model(tensor(point)).unpack("output", "weights")[0].expect_type(Tensor).value.array

    output = output_at(x)
    if not np.allclose(output, output_at(x), atol=1e-5):
        return  # a random or undefined output has no slopes, and fails other checks
    upstream, directions = rng.normal(size=output.shape), rng.normal(size=(4, *x.shape))
    changes = [output_at(x + STEP * direction) - output_at(x - STEP * direction) for direction in directions]
    slopes = np.array([(change * upstream).sum() / (2 * STEP) for change in changes])
    result = model.gradients([upstream], tensor(x, requires_grad=True))(0, "x")
    along = np.tensordot(directions, result.array(x.shape), x.ndim)
    # Slopes are about 10, and float32 and the step's length move them by less than 0.02.
    result.about("the gradient of x, along four directions", along).expect(slopes, rtol=0.02, atol=0.2)


def random_matrix(rng, rows, columns):
    """Large enough that attention is far from uniform."""
    return rng.normal(size=(rows, columns)) * 1.2 / math.sqrt(columns)
