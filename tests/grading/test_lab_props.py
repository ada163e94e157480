"""What `language_models` works out before the workers are forked gives what the model itself would."""

import json
import runpy
from pathlib import Path

import pytest
import torch

from autograder.suite import fetch_model

pytestmark = pytest.mark.slow
SUITES = Path(__file__).parents[1] / "hidden/language_models"


def test_remembered_layers_give_the_models_own_logits():
    props = runpy.run_path(str(SUITES / "props.py"))
    assert props["REAL_TEXTS"] == list(json.loads((SUITES / "distilgpt2_reference.json").read_bytes()))
    folders = {name: fetch_model(name) for name in props["MODELS"]}
    props["warm"](folders)
    model, tokenizer = props["distilgpt2"](), props["distilgpt2_tokenizer"]()
    known, other = (tokenizer(text, return_tensors="pt") for text in (props["REAL_TEXTS"][3], "No fever."))
    with torch.no_grad():
        expected = [model(**batch).logits for batch in (known, other)]
        props["precompute"](folders)
        model(**known).logits.zero_()  # an answer may change its result in place
        assert all(map(torch.equal, [model(**batch).logits for batch in (known, other)], expected))
    assert model(**known).logits.requires_grad
    with torch.no_grad():
        model.lm_head.weight = None  # only a remembered output needs no weights
        assert torch.equal(model(**known).logits, expected[0])
