"""Seeded weights and texts for the tiny GPT-2 of props.py, and that model's perplexity in NumPy."""

import math
import re

import numpy as np

from autograder.suite import Shown, oracle

FIRST = ["The", "Her", "His", "No", "the", "her", "his", "no"]
WORDS = [
    f" {word}"
    for word in """
        patient nurse fever cough pain dose rash pulse scan wound
        has had was is with without and mild severe new stable today
    """.split()
]
RARE = " zebra"  # has a probability of about e^-35 wherever it stands
VOCABULARY = [*WORDS, *FIRST, RARE, ".", ",", " ", "\n"]
SIZE = len(VOCABULARY) + 4  # the tokenizers add four special tokens
WINDOW, WIDTH, HIDDEN = 528, 8, 12
BLOCK = "transformer.h.0"


def random_weights(rng):
    weights = {
        "transformer.wte.weight": rng.normal(size=(SIZE, WIDTH)),
        "transformer.wpe.weight": rng.normal(size=(WINDOW, WIDTH)) / 2,
        "lm_head.weight": rng.normal(size=(SIZE, WIDTH)) * 0.7,
    }
    for norm in (f"{BLOCK}.ln_1", f"{BLOCK}.ln_2", "transformer.ln_f"):
        weights[f"{norm}.weight"] = rng.uniform(0.7, 1.3, WIDTH)
        weights[f"{norm}.bias"] = rng.uniform(-0.3, 0.3, WIDTH)
    for layer, (rows, columns) in {
        "attn.c_attn": (WIDTH, 3 * WIDTH),
        "attn.c_proj": (WIDTH, WIDTH),
        "mlp.c_fc": (WIDTH, HIDDEN),
        "mlp.c_proj": (HIDDEN, WIDTH),
    }.items():
        weights[f"{BLOCK}.{layer}.weight"] = rng.normal(size=(rows, columns)) / math.sqrt(rows)
        weights[f"{BLOCK}.{layer}.bias"] = rng.uniform(-0.3, 0.3, columns)
    # The last norm holds feature 0 at 1, which turns column 0 of the head into a bias for each token.
    weights["transformer.ln_f.weight"][0], weights["transformer.ln_f.bias"][0] = 0, 1
    weights["lm_head.weight"][VOCABULARY.index(RARE)] = [-30] + [0] * (WIDTH - 1)
    return weights


def make_model(answer, weights):
    return answer.prop("tiny_gpt2", weights)


def make_tokenizer(answer, kind="tokenizer"):
    return answer.prop(kind, VOCABULARY)


def random_text(rng, length):
    """Of `length` tokens, in lower case and with single spaces, so that tidying it up changes nothing."""
    return "".join([rng.choice(FIRST[4:]), *rng.choice(WORDS, length - 1)])


def long_text(rng):
    """Fills the window, and ends on surprises, so that cutting off either end changes its perplexity."""
    text = random_text(rng, WINDOW - 12) + RARE * 12
    return Shown(text, f"<a text of {WINDOW} tokens>")


def tokens_of(text):
    return [VOCABULARY.index(token) for token in re.findall(r" ?\w+|\W", text)]


@oracle
def perplexity(weights, text):
    def norm(name, vector):
        standard = (vector - vector.mean()) / math.sqrt(vector.var() + 1e-5)
        return standard * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def linear(name, vector):
        return vector.dot(weights[f"{BLOCK}.{name}.weight"]) + weights[f"{BLOCK}.{name}.bias"]

    tokens = tokens_of(text)
    keys, values = np.zeros((2, len(tokens), WIDTH))
    surprise = 0.0
    for t, token in enumerate(tokens[:-1]):
        x = weights["transformer.wte.weight"][token] + weights["transformer.wpe.weight"][t]
        query, keys[t], values[t] = linear("attn.c_attn", norm(f"{BLOCK}.ln_1", x)).reshape(3, WIDTH)
        shares = np.exp(keys[: t + 1].dot(query) / math.sqrt(WIDTH))
        x = x + linear("attn.c_proj", shares.dot(values[: t + 1]) / shares.sum())
        hidden = linear("mlp.c_fc", norm(f"{BLOCK}.ln_2", x))
        gelu = hidden * (1 + np.tanh(math.sqrt(2 / math.pi) * (hidden + 0.044715 * hidden**3))) / 2
        x = x + linear("mlp.c_proj", gelu)
        odds = np.exp(weights["lm_head.weight"].dot(norm("transformer.ln_f", x)))
        surprise -= math.log(odds[tokens[t + 1]] / odds.sum())
    return math.exp(surprise / (len(tokens) - 1))
