"""Section 5's model in NF4, through the master's own code: BioMedLM on a GPU, and GPT-2 on the CPU."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import nbformat
import pytest
import torch
from bitsandbytes.nn import Linear4bit
from transformers import GPT2Config, GPT2LMHeadModel

MASTER = Path(__file__).parents[2] / "source" / "language_models" / "language_models.ipynb"
SENTENCES = {
    "admission": "The patient was admitted with ST-elevation myocardial infarction.",
    "troponin": "Troponin levels were elevated consistent with acute coronary syndrome.",
    "drugs": "The patient was started on aspirin, heparin, and nitroglycerin.",
    "everyday": "The quick brown fox jumps over the lazy dog.",
    "gibberish": "xkzqfm blorf phtns wqertz lopkm dtqrs mnbzx.",
    "scrambled": "with was infarction patient ST-elevation admitted myocardial The.",
}


@dataclass(frozen=True)
class Expected:
    name: str
    device: str
    parameters: int
    layers: int
    heads: int
    tokens: int
    max_bytes: float
    tiers: list  # every sentence of a tier has a lower perplexity than every sentence of the next


BIOMEDLM = Expected(
    name="stanford-crfm/BioMedLM",
    device="cuda",
    parameters=2_594_247_680,
    layers=32,
    heads=20,
    tokens=28_895,
    max_bytes=3e9,
    tiers=[["admission", "troponin", "drugs"], ["everyday"], ["gibberish"], ["scrambled"]],
)
GPT2 = Expected(
    name="openai-community/gpt2",
    device="cpu",
    parameters=124_439_808,
    layers=12,
    heads=12,
    tokens=50_257,
    max_bytes=210e6,
    tiers=[["admission"], ["drugs"], ["everyday", "troponin"], ["gibberish", "scrambled"]],
)
needs_gpu = pytest.mark.skipif(
    not torch.cuda.is_available(), reason="BioMedLM needs a CUDA GPU; none was found"
)


@pytest.fixture(
    scope="module",
    params=[
        pytest.param(BIOMEDLM, id="BioMedLM", marks=[pytest.mark.gpu, needs_gpu]),
        pytest.param(GPT2, id="GPT-2"),
    ],
)
def expected(request):
    return request.param


@pytest.fixture(scope="module")
def lab():
    sources = {cell.id: cell.source for cell in nbformat.read(MASTER, as_version=4).cells}
    namespace = {}
    loaders = ["libraries", "pretrained_loader", "quantized_loader"]
    for name in ["given_imports", "given_toy_model", *loaders, "compute_perplexity"]:
        exec(sources[name], namespace)
    return namespace


@pytest.fixture(scope="module")
def loaded(lab, expected):
    return lab["load_quantized"](expected.name, torch.device(expected.device))


def test_every_linear_layer_of_every_block_is_in_nf4(loaded, expected):
    model, _ = loaded
    weights = [layer.weight for layer in model.modules() if isinstance(layer, Linear4bit)]
    assert len(weights) == 4 * expected.layers
    found = {(w.quant_state.quant_type, w.quant_state.nested, w.dtype, w.device.type) for w in weights}
    assert found == {("nf4", True, torch.uint8, expected.device)}


def test_it_fits_in_its_memory(loaded, expected):
    model, _ = loaded
    assert expected.parameters / 2 < model.get_memory_footprint() < expected.max_bytes


def test_it_has_the_stated_shape(loaded, expected):
    model, tokenizer = loaded
    assert model.num_parameters() == expected.parameters
    assert (model.config.n_layer, model.config.n_head) == (expected.layers, expected.heads)
    assert tokenizer.vocab_size == expected.tokens


def test_it_returns_a_causal_attention_map_for_each_head(loaded, expected):
    model, tokenizer = loaded
    ids = tokenizer(SENTENCES["admission"], return_tensors="pt").input_ids.to(model.device)
    with torch.no_grad():
        maps = torch.cat(model(ids, output_attentions=True).attentions).float().cpu()
    length = ids.shape[1]
    assert maps.shape == (expected.layers, expected.heads, length, length)
    assert not maps.triu(diagonal=1).any()
    assert torch.allclose(maps.sum(dim=-1), torch.tensor(1.0), atol=5e-3)  # float16 on a GPU


def test_perplexity_orders_the_sentences(lab, loaded, expected):
    perplexity = {name: lab["compute_perplexity"](*loaded, text) for name, text in SENTENCES.items()}
    for lower, higher in pairwise(expected.tiers):
        assert max(map(perplexity.get, lower)) < min(map(perplexity.get, higher)), perplexity


def test_greedy_decoding_gives_the_same_text_twice(loaded):
    model, tokenizer = loaded
    prompt = tokenizer("The patient presented with chest pain and", return_tensors="pt").to(model.device)
    options = {"do_sample": False, "min_new_tokens": 4, "max_new_tokens": 4}
    first, second = (
        model.generate(**prompt, **options, pad_token_id=tokenizer.eos_token_id) for _ in range(2)
    )
    assert first.shape[1] == prompt.input_ids.shape[1] + 4
    assert torch.equal(first, second)


def test_a_small_checkpoint_in_the_format_of_biomedlm_loads_and_writes(lab, tmp_path):
    """BioMedLM, unlike GPT-2, is one pickled .bin that scales attention by depth and has its cache off."""
    torch.manual_seed(0)
    shape = {"vocab_size": 6, "n_embd": 64, "n_layer": 2, "n_head": 2, "bos_token_id": 1, "eos_token_id": 1}
    config = GPT2Config(**shape, scale_attn_by_inverse_layer_idx=True, use_cache=False)
    original, (_, tokenizer) = GPT2LMHeadModel(config).eval(), lab["make_toy_model"]()
    config.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    torch.save(original.state_dict(), tmp_path / "pytorch_model.bin")

    model, _ = lab["load_quantized"](str(tmp_path), torch.device("cpu"))
    assert sum(isinstance(layer, Linear4bit) for layer in model.modules()) == 8
    ids = torch.tensor([[2, 3, 4, 5]])
    with torch.no_grad():
        assert torch.allclose(model(ids).logits, original(ids).logits, atol=0.05)
    options = {"do_sample": False, "min_new_tokens": 3, "max_new_tokens": 3, "pad_token_id": 0}
    assert torch.equal(model.generate(ids, **options, use_cache=True), model.generate(ids, **options))
