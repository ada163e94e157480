"""Recomputes the perplexities in distilgpt2_reference.json. To add a text, give it any number there first.

Run it as `python tests/hidden/language_models/regenerate_reference.py`. It shares no code with the
solution: it runs GPT-2 in float64 NumPy, from the model's files, without torch or transformers.
"""

import json
import math
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from autograder.suite import fetch_model

MODEL = "distilbert/distilgpt2"
REFERENCE = Path(__file__).with_name("distilgpt2_reference.json")
# An answer may run the model once for each token, at a tenth of a second a time.
MAX_TOKENS = 6


def perplexity(weights, config, tokens):
    def norm(name, x):
        centred = x - x.mean(axis=1, keepdims=True)
        standard = centred / np.sqrt(x.var(axis=1, keepdims=True) + config["layer_norm_epsilon"])
        return standard * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def linear(name, x):
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def softmax(scores):
        shares = np.exp(scores - scores.max(axis=1, keepdims=True))
        return shares / shares.sum(axis=1, keepdims=True)

    x = weights["wte.weight"][tokens].astype(np.float64) + weights["wpe.weight"][: len(tokens)]
    future = np.triu(np.full((len(tokens), len(tokens)), -np.inf), k=1)
    for layer in (f"h.{number}" for number in range(config["n_layer"])):
        projected = np.hsplit(linear(f"{layer}.attn.c_attn", norm(f"{layer}.ln_1", x)), 3)
        heads = [
            softmax(queries @ keys.T / math.sqrt(keys.shape[1]) + future) @ values
            for queries, keys, values in zip(
                *(np.hsplit(each, config["n_head"]) for each in projected), strict=True
            )
        ]
        x = x + linear(f"{layer}.attn.c_proj", np.hstack(heads))
        hidden = linear(f"{layer}.mlp.c_fc", norm(f"{layer}.ln_2", x))
        gelu = hidden * (1 + np.tanh(math.sqrt(2 / math.pi) * (hidden + 0.044715 * hidden**3))) / 2
        x = x + linear(f"{layer}.mlp.c_proj", gelu)
    probabilities = softmax(norm("ln_f", x) @ weights["wte.weight"].T)
    chances = [probabilities[t - 1, tokens[t]] for t in range(1, len(tokens))]
    return math.prod(chances) ** (-1 / len(chances))


def load():
    """The model's weights, its configuration and its tokenizer."""
    folder = fetch_model(MODEL)
    stored = load_file(folder / "model.safetensors")
    weights = {name.removeprefix("transformer."): array for name, array in stored.items()}
    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    return weights, config, Tokenizer.from_file(str(folder / "tokenizer.json"))


def main():
    weights, config, tokenizer = load()
    found = {}
    for text in json.loads(REFERENCE.read_text(encoding="utf-8")):
        tokens = tokenizer.encode(text, add_special_tokens=False).ids
        if not 2 <= len(tokens) <= MAX_TOKENS:
            raise SystemExit(f"{text!r} has {len(tokens)} tokens. Use a text of 2 to {MAX_TOKENS}.")
        found[text] = float(f"{perplexity(weights, config, tokens):.6g}")
    REFERENCE.write_text(json.dumps(found, indent=2) + "\n", encoding="utf-8")
    print(f"Wrote {len(found)} perplexities to {REFERENCE}.")


if __name__ == "__main__":
    main()
