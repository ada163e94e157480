"""Section 5's model in NF4, through the master's own code: BioMedLM on a GPU, and GPT-2 on the CPU."""

import threading
from dataclasses import dataclass
from hashlib import sha256
from itertools import pairwise
from pathlib import Path

import httpx2
import huggingface_hub
import nbformat
import pytest
import torch
from bitsandbytes.nn import Linear4bit
from huggingface_hub.utils._http import default_client_factory
from transformers import GPT2Config, GPT2LMHeadModel, modeling_utils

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
    assert torch.allclose(maps.sum(dim=-1), torch.tensor(1.0), atol=1e-4)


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


def save_like_biomedlm(lab, folder, query_and_key=0):
    """BioMedLM, unlike GPT-2, is one pickled .bin that scales attention by depth and has its cache off."""
    torch.manual_seed(0)
    shape = {"vocab_size": 6, "n_embd": 64, "n_layer": 2, "n_head": 2, "bos_token_id": 1, "eos_token_id": 1}
    config = GPT2Config(**shape, scale_attn_by_inverse_layer_idx=True, use_cache=False)
    original, (_, tokenizer) = GPT2LMHeadModel(config).eval(), lab["make_toy_model"]()
    original.transformer.h[1].attn.c_attn.bias.data[:128] = query_and_key
    config.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    torch.save(original.state_dict(), folder / "pytorch_model.bin")
    return original


def test_a_small_checkpoint_in_the_format_of_biomedlm_loads_and_writes(lab, tmp_path):
    original = save_like_biomedlm(lab, tmp_path)
    model, _ = lab["load_quantized"](str(tmp_path), torch.device("cpu"))
    assert sum(isinstance(layer, Linear4bit) for layer in model.modules()) == 8
    ids = torch.tensor([[2, 3, 4, 5]])
    with torch.no_grad():
        assert torch.allclose(model(ids).logits, original(ids).logits, atol=0.05)
    options = {"do_sample": False, "min_new_tokens": 3, "max_new_tokens": 3, "pad_token_id": 0}
    assert torch.equal(model.generate(ids, **options, use_cache=True), model.generate(ids, **options))


def test_the_settings_for_a_gpu_keep_large_attention_scores_finite(lab, tmp_path, monkeypatch):
    original = save_like_biomedlm(lab, tmp_path, query_and_key=50)  # 32 * 50 * 50 is past float16's 65,504
    load, ids = lab["load_pretrained"], torch.tensor([[2, 3, 4, 5]])

    def load_on_the_cpu(*arguments, **options):
        return load(*arguments, **options | {"device_map": "cpu"})

    monkeypatch.setitem(lab, "load_pretrained", load_on_the_cpu)
    model, _ = lab["load_quantized"](str(tmp_path), torch.device("cuda"))
    in_float16, _ = load(str(tmp_path), "", dtype=torch.float16, attn_implementation="eager")
    assert {layer.compute_dtype for layer in model.modules() if isinstance(layer, Linear4bit)} == {
        torch.float32
    }
    with torch.no_grad():
        assert in_float16(ids).logits.isnan().all()
        assert torch.allclose(model(ids).logits, original(ids).logits, atol=0.1)


@pytest.fixture
def second_downloads(lab, tmp_path, monkeypatch):
    """A function that counts the requests for a converted copy, on a stand-in hub with one .bin model."""
    folder, calls = tmp_path / "repository", []
    save_like_biomedlm(lab, folder)

    def serve(request):
        file, headers = folder / request.url.path.rpartition("/")[2], {"X-Repo-Commit": "a" * 40}
        if not file.is_file():
            return httpx2.Response(404, headers=headers | {"X-Error-Code": "EntryNotFound"})
        content = file.read_bytes()
        return httpx2.Response(200, headers=headers | {"ETag": sha256(content).hexdigest()}, content=content)

    def count():
        for thread in threading.enumerate():
            if thread.name == "Thread-auto_conversion":
                thread.join()
        return len(calls)

    monkeypatch.setenv("DISABLE_SAFETENSORS_CONVERSION", "0")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(modeling_utils, "auto_conversion", lambda name, **options: calls.append(name))
    huggingface_hub.set_client_factory(lambda: httpx2.Client(transport=httpx2.MockTransport(serve)))
    yield count
    huggingface_hub.set_client_factory(default_client_factory)


def test_a_model_that_is_one_bin_is_downloaded_once(lab, second_downloads):
    GPT2LMHeadModel.from_pretrained("course/only-bin")
    assert second_downloads() == 1, "left alone, transformers asks for a second copy"
    lab["load_pretrained"]("course/only-bin", "LAB_MODEL")
    assert second_downloads() == 1
