import json
from pathlib import Path

from autograder.suite import check

from .tiny_gpt2 import (
    FIRST,
    RARE,
    WORDS,
    long_text,
    make_model,
    make_tokenizer,
    perplexity,
    random_text,
    random_weights,
)

REFERENCE = json.loads(Path(__file__).with_name("distilgpt2_reference.json").read_text(encoding="utf-8"))
RTOL = 1e-3


def expect_perplexities(answer, rng, texts, kind="tokenizer"):
    """A wrong formula hits one text's value by chance about once in 500, so give it three."""
    weights = random_weights(rng)
    model, tokenizer = make_model(answer, weights), make_tokenizer(answer, kind)
    for text in texts:
        answer(model, tokenizer, text).expect(perplexity(weights, text), RTOL)
    return model, tokenizer


@check(weight=10, hint="The logits at one position predict the next token, so T tokens give T - 1 terms.")
def test_value(answer, rng):
    """Is the exponential of the mean negative log-probability of tokens 2 to T."""
    # WORDS[0] has the id 0, which is no less a token for that.
    texts = [random_text(rng, 4) + WORDS[0], random_text(rng, 8), random_text(rng, 3) + WORDS[0] * 3]
    expect_perplexities(answer, rng, texts)


@check(weight=3, hint="Use only what any Hugging Face model and tokenizer offer. GPT-2 has no pad token.")
def test_real_model(answer, rng):
    """Matches the reference value for distilgpt2."""
    text = str(rng.choice(sorted(REFERENCE)))
    model, tokenizer = answer.prop("distilgpt2"), answer.prop("distilgpt2_tokenizer")
    answer(model, tokenizer, text).expect(REFERENCE[text], RTOL)


@check(weight=3, hint="Some tokenizers add special tokens unless they are told not to.")
def test_no_special_tokens(answer, rng):
    """Adds no special token, even where the tokenizer would."""
    texts = [random_text(rng, length) for length in (5, 3, 4)]
    expect_perplexities(answer, rng, texts, "tokenizer_that_adds_special_tokens")


@check(weight=1, hint="Capitals, spaces, line breaks and punctuation all change the tokens.")
def test_text_as_it_is(answer, rng):
    """Tokenizes the text as it is."""
    first, second, third = rng.choice(WORDS, 3)
    spaced = [f"no{third} {first}\nthe{second}", f"{second}{first} ", f" {first}{third}\n"]
    capitals = [f"{start}{first},{second}." for start in FIRST[:3]]
    expect_perplexities(answer, rng, [*spaced, f"his{first}\n {third}", *capitals])


@check(weight=1, hint="Two tokens are enough for one prediction. Count tokens, not words.")
def test_two_tokens(answer, rng):
    """Scores a text of just two tokens."""
    expect_perplexities(answer, rng, [random_text(rng, 2), "no.", "her,"])


@check(weight=2, hint="Count the text's own tokens before running the model.", supporting=True)
def test_too_short(answer, rng):
    """Raises ValueError for a text of fewer than two tokens."""
    model, tokenizer = make_model(answer, random_weights(rng)), make_tokenizer(answer)
    answer.raises(ValueError, model, tokenizer, "her")
    answer.raises(ValueError, model, tokenizer, "")
    answer.raises(ValueError, model, make_tokenizer(answer, "tokenizer_that_adds_special_tokens"), "her")


@check(weight=1, hint="Cut nothing off, and add logarithms: a product of many probabilities rounds to 0.")
def test_long_text(answer, rng):
    """Scores the whole of a long text."""
    weights, text = random_weights(rng), long_text(rng)
    result = answer(make_model(answer, weights), make_tokenizer(answer), text)
    result.expect(perplexity(weights, text.value), RTOL)


@check(weight=1, hint="A constant added to a probability, or a cap on the result, distorts rare tokens.")
def test_improbable_token(answer, rng):
    """Stays right when a token is very improbable."""
    expect_perplexities(answer, rng, [random_text(rng, 2) + RARE])


@check(weight=1, hint="Results kept from one call are not valid for another model.")
def test_two_models(answer, rng):
    """Gives each model its own perplexity for the same text."""
    texts = [random_text(rng, 4), random_text(rng, 3)]
    for _ in range(2):
        expect_perplexities(answer, rng, texts)


@check(weight=1, hint="A tensor that holds one number is not yet a float.", supporting=True)
def test_type(answer, rng):
    """Returns a float."""
    model, tokenizer = make_model(answer, random_weights(rng)), make_tokenizer(answer)
    answer(model=model, tokenizer=tokenizer, text=random_text(rng, 4)).expect_type(float)


@check(weight=1, hint="The model arrives in evaluation mode, and needs no switching.", supporting=True)
def test_model_unchanged(answer, rng):
    """Leaves the model in evaluation mode."""
    model = make_model(answer, random_weights(rng))
    result = answer(model, make_tokenizer(answer), random_text(rng, 4))
    result.about("model.training after the call", model.get("training").value).expect(False)
