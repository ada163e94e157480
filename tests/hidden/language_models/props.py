"""The models and tokenizers that the perplexity suites hand to answers.

This runs in the warm parent, where an answer can read it, so it holds no seeded input and no expected value.
"""

import copy
import hashlib
import types

import torch
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast
from transformers.pytorch_utils import Conv1D

MODELS = ["distilbert/distilgpt2"]
# The texts of distilgpt2_reference.json. One that is missing here is only slower to check.
REAL_TEXTS = [
    "She denies chest pain.",
    "His fever settled overnight.",
    "The wound is clean.",
    "Blood cultures were negative.",
    "Her pulse is irregular.",
    "He takes insulin daily.",
    "Both lungs sound clear.",
    "The rash has spread.",
    "Kidney function improved.",
    "No fracture was seen.",
    "She remains on oxygen.",
    "The MRI was normal.",
    "His cough is dry.",
    "Bleeding has stopped.",
    "Start oral antibiotics today.",
    "He reports blurred vision.",
]

_GPT2_SPECIAL = "<|endoftext|>"
_TINY_COPIES = 11  # as many as one suite asks for
_shared = {}
_spare_tiny_models = []


def warm(folders):
    # oneDNN compiles a kernel for each shape, which takes far longer than these small inputs do.
    torch.backends.mkldnn.enabled = False
    folder = folders[MODELS[0]]
    # The weights stay memory-mapped, so they cost nothing to load or to fork.
    _shared["distilgpt2"] = GPT2LMHeadModel.from_pretrained(folder).eval()
    _shared["distilgpt2_tokenizer"] = PreTrainedTokenizerFast(
        tokenizer_file=str(folder / "tokenizer.json"),
        model_max_length=_shared["distilgpt2"].config.n_positions,
        model_input_names=["input_ids", "attention_mask"],
        **dict.fromkeys(["bos_token", "eos_token", "unk_token"], _GPT2_SPECIAL),
    )
    sizes = {"vocab_size": 39, "n_positions": 528, "n_embd": 8, "n_inner": 12, "n_layer": 1, "n_head": 1}
    config = GPT2Config(**sizes, bos_token_id=37, eos_token_id=38, tie_word_embeddings=False)
    _shared["tiny_gpt2"] = GPT2LMHeadModel(config).eval()

    # A first call imports and caches things that every worker would otherwise pay for.
    batch = tokenizer(["a"])("aa", return_tensors="pt")
    with torch.no_grad():
        _shared["tiny_gpt2"](**batch, labels=batch["input_ids"])


def precompute(folders):
    """Do once the work that would be the same in every worker."""
    _remember_real_texts(folders[MODELS[0]])
    _spare_tiny_models.extend(copy.deepcopy(_shared["tiny_gpt2"]) for _ in range(_TINY_COPIES))
    # torch looks up each operation at its first use, and Python tunes a function during its first calls.
    for _ in range(10):
        batch = tokenizer(["a"])("aa", return_tensors="pt")
        with torch.no_grad():
            logits = _shared["tiny_gpt2"](**batch).logits[0]
        torch.nn.functional.cross_entropy(logits, batch["input_ids"][0]).exp().item()
        shares, _ = logits[0].softmax(-1).sort(descending=True)
        torch.multinomial(shares.masked_fill(shares.cumsum(-1) > 2, 0), 1)
        layers = torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.LayerNorm(2), torch.nn.Dropout())
        layers.eval()(torch.ones(1, 2, 2) @ torch.ones(2, 2).tril())


def _remember_real_texts(folder):
    """Give distilgpt2's linear layers their outputs for REAL_TEXTS. Those layers are most of its time."""
    # A second copy does the work. It is dropped afterwards, and with it 330 MB of weights in memory.
    working = GPT2LMHeadModel.from_pretrained(folder).eval()
    for name, layer in _shared["distilgpt2"].named_modules():
        if isinstance(layer, Conv1D | torch.nn.Linear):
            layer.remembered = {}
            layer.forward = types.MethodType(_recall_or_compute, layer)

            def remember(_, inputs, output, remembered=layer.remembered):
                remembered[_key(inputs[0])] = output.clone()

            working.get_submodule(name).register_forward_hook(remember)
    with torch.no_grad():
        for text in REAL_TEXTS:
            working(**distilgpt2_tokenizer()(text, return_tensors="pt"))


def _recall_or_compute(layer, x):
    """Return what the layer gives for `x`. Only an input that is equal bit for bit is looked up."""
    is_plain = (
        x.dtype == torch.float32 and not torch.is_grad_enabled() and not torch.is_autocast_enabled("cpu")
    )
    output = layer.remembered.get(_key(x)) if is_plain else None
    return type(layer).forward(layer, x) if output is None else output.clone()


def _key(x):
    return x.shape, hashlib.sha256(x.detach().numpy().tobytes()).digest()


def distilgpt2():
    return _shared["distilgpt2"].eval()


def distilgpt2_tokenizer():
    return _shared["distilgpt2_tokenizer"]


def tiny_gpt2(weights):
    """A copy, so that what an answer does to it in one check can't fail another."""
    model = _spare_tiny_models.pop() if _spare_tiny_models else copy.deepcopy(_shared["tiny_gpt2"])
    for name, parameter in model.named_parameters():
        parameter.data = torch.from_numpy(weights[name]).float()
    return model


def tokenizer(words):
    """As in GPT-2, case matters and a word owns the space before it."""
    return _tokenizer(words, "$A", pad_token="<pad>")


def tokenizer_that_adds_special_tokens(words):
    return _tokenizer(words, "<s> $A </s>", pad_token="<pad>")


def tokenizer_without_pad_token(words):
    return _tokenizer(words, "$A")


def _tokenizer(words, template, **special):
    ids = {word: number for number, word in enumerate([*words, "<unk>", "<pad>", "<s>", "</s>"])}
    backend = Tokenizer(models.WordLevel(ids, unk_token="<unk>"))
    backend.pre_tokenizer = pre_tokenizers.Split(Regex(r" ?\w+|\W"), "isolated")
    backend.post_processor = processors.TemplateProcessing(
        single=template, special_tokens=[(token, ids[token]) for token in ("<s>", "</s>")]
    )
    backend.decoder = decoders.Fuse()
    return PreTrainedTokenizerFast(
        tokenizer_object=backend,
        model_max_length=_shared["tiny_gpt2"].config.n_positions,
        model_input_names=["input_ids", "attention_mask"],
        unk_token="<unk>",
        bos_token="<s>",
        eos_token="</s>",
        **special,
    )
