"""The models and tokenizers that the perplexity suites hand to answers.

This runs in the warm parent, where an answer can read it, so it holds no weights, texts or expected values.
"""

import copy

import torch
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast

MODELS = ["distilbert/distilgpt2"]

_GPT2_SPECIAL = "<|endoftext|>"
_shared = {}


def warm(folders):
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


def distilgpt2():
    return _shared["distilgpt2"].eval()


def distilgpt2_tokenizer():
    return _shared["distilgpt2_tokenizer"]


def tiny_gpt2(weights):
    """A copy, so that what an answer does to it in one check can't fail another."""
    model = _shared["tiny_gpt2"]
    # deepcopy takes these for copies that it has already made, and so skips copying the old weights.
    replacements = {
        id(parameter): torch.nn.Parameter(torch.from_numpy(weights[name]).float())
        for name, parameter in model.named_parameters()
    }
    return copy.deepcopy(model, replacements)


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
