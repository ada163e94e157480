"""The classifier as arithmetic on named weights, and how to put those weights into an answer's model."""

import numpy as np

from autograder.suite import oracle

DIRECTIONS = ("_l0", "_l0_reverse")


def shapes_of(vocab_size, embed_dim, hidden_dim):
    """The parameters of each kind of layer, under torch's names."""
    gates = 4 * hidden_dim
    one_way = {
        "weight_ih": (gates, embed_dim),
        "weight_hh": (gates, hidden_dim),
        "bias_ih": (gates,),
        "bias_hh": (gates,),
    }
    return {
        "Embedding": {"weight": (vocab_size, embed_dim)},
        "LSTM": {name + direction: shape for direction in DIRECTIONS for name, shape in one_way.items()},
        "Linear": {"weight": (1, 2 * hidden_dim), "bias": (1,)},
    }


def draw_weights(rng, sizes):
    weights = {
        kind: {name: rng.normal(scale=0.7, size=shape) for name, shape in parameters.items()}
        for kind, parameters in shapes_of(*sizes).items()
    }
    weights["Embedding"]["weight"][0] = 0  # as padding_idx keeps it
    return weights


def describe(kind, parameters):
    """A layer as one would construct it, going by its parameters' shapes."""
    match kind, parameters:
        case "Embedding", {"weight": (rows, columns)}:
            return f"Embedding({rows}, {columns})"
        case "Linear", {"weight": (rows, columns)}:
            return f"Linear({columns}, {rows}{'' if 'bias' in parameters else ', bias=False'})"
        case "LSTM", {"weight_ih_l0": (gates, inputs)}:
            options = {
                "weight_ih_l1": ", stacked",
                "weight_hr_l0": ", projected",
                "weight_ih_l0_reverse": ", bidirectional=True",
            }
            text = "".join(words for name, words in options.items() if name in parameters)
            return f"LSTM({inputs}, {gates // 4}{text}{'' if 'bias_ih_l0' in parameters else ', bias=False'})"
    return "a loose Parameter" if kind == "Module" else kind


def expect_layers(model, sizes, exactly=False):
    """The three layers by kind, whatever their names.

    Unless `exactly`, the model may have slips that still let it be tried: a further layer, a linear layer
    with no bias, or an embedding with a spare row.
    """
    layers, result = model.layers()
    right = [describe(*each) for each in shapes_of(*sizes).items()]
    near = [f"Embedding({sizes[0] + 1}, {sizes[1]})", f"Linear({2 * sizes[2]}, 1, bias=False)"]
    present = [(describe(layer.kind, layer.parameters), layer) for layer in layers if layer.parameters]
    found = {layer.kind: layer for text, layer in present if text in right + near}
    texts = sorted(text for text, _ in present)
    result.about("the layers with parameters", texts).expect_that(
        texts == sorted(right) if exactly else len(found) == 3, repr(sorted(right))
    )
    return found


def load(model, sizes, weights):
    """Give the model these weights. A bias that it lacks becomes 0 in `weights`."""
    layers = expect_layers(model, sizes)
    weights["Linear"]["bias"] *= "bias" in layers["Linear"].parameters
    model.load(
        {
            layer.path(name): np.resize(weights[kind][name], shape)
            for kind, layer in layers.items()
            for name, shape in layer.parameters.items()
            if name in weights[kind]
        }
    )


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def final_state(lstm, direction, vectors):
    hidden = cell = np.zeros(lstm["weight_hh" + direction].shape[1])
    for vector in vectors:
        gates = lstm["weight_ih" + direction] @ vector + lstm["bias_ih" + direction]
        gates = gates + lstm["weight_hh" + direction] @ hidden + lstm["bias_hh" + direction]
        enter, forget, candidate, leave = np.split(gates, 4)
        cell = sigmoid(forget) * cell + sigmoid(enter) * np.tanh(candidate)
        hidden = sigmoid(leave) * np.tanh(cell)
    return hidden


def probability(weights, ids, embedding_scale=1.0, state_scale=1.0):
    """For one unpadded text. The scales stand for what dropout does."""
    vectors = [embedding_scale * weights["Embedding"]["weight"][each] for each in ids]
    forward = final_state(weights["LSTM"], DIRECTIONS[0], vectors)
    backward = final_state(weights["LSTM"], DIRECTIONS[1], vectors[::-1])
    joined = state_scale * np.array([*forward, *backward])
    return sigmoid(weights["Linear"]["weight"][0] @ joined + weights["Linear"]["bias"][0])


@oracle
def probabilities(weights, ids, lengths):
    return np.array([probability(weights, row[: n or 1]) for row, n in zip(ids, lengths, strict=True)])
