import itertools
import math

from autograder.suite import check

from .tiny_gpt2 import (
    RARE,
    long_text,
    make_model,
    make_tokenizer,
    perplexity,
    random_text,
    random_weights,
    tokens_of,
)

RTOL = 1e-3


def ranking(weights, texts):
    return sorted(((text, perplexity(weights, text)) for text in texts), key=lambda pair: pair[1])


def distinct_texts(rng, weights, count):
    """Of several lengths, with perplexities 2% or more apart, so that rounding can't decide their order."""
    found = {}
    while len(found) < count:
        text = random_text(rng, 3 + len(found) % 4)
        value = perplexity(weights, text)
        if all(abs(math.log(value / other)) > 0.02 for other in found.values()):
            found[text] = value
    return list(found)


def telling_texts(rng, weights):
    """Four texts that no other likely key puts in the order of their perplexities, or in its reverse."""
    while True:
        texts = rng.permutation(distinct_texts(rng, weights, 4)).tolist()
        values = {text: perplexity(weights, text) for text in texts}
        keys = [
            values.get,
            texts.index,
            str,
            lambda text: len(tokens_of(text)),
            {text: str(value) for text, value in values.items()}.get,
        ]
        orders = [tuple(sorted(values, key=key)) for key in keys]
        if all(one not in (other, other[::-1]) for one, other in itertools.combinations(orders, 2)):
            return texts


def rank(answer, weights, texts, kind="tokenizer"):
    return answer(make_model(answer, weights), make_tokenizer(answer, kind), texts)


def as_pairs(result):
    """A dict holds the same pairs, and only the check of the type charges for it."""
    return (
        result.about(result.label, list(result.value.items())) if isinstance(result.value, dict) else result
    )


@check(weight=6, hint="Sort by the number in each pair, and put the smallest first.")
def test_order(answer, rng):
    """Orders the texts from the lowest perplexity to the highest."""
    weights = random_weights(rng)
    texts = telling_texts(rng, weights)
    as_pairs(rank(answer, weights, texts)).expect(ranking(weights, texts), RTOL)


@check(weight=4, hint="Each pair is a text, exactly as it was given, and then that text's own perplexity.")
def test_pairs(answer, rng):
    """Pairs each text with its perplexity."""
    weights = random_weights(rng)
    texts = telling_texts(rng, weights)
    result = as_pairs(rank(answer, weights, texts))
    pairs = [pair.unpack("text", "perplexity") for pair in result.unpack(*["a pair"] * len(texts))]
    found = {text.expect_type(str).value: value.value for text, value in pairs}
    result.about("the perplexity of each text", found).expect(dict(ranking(weights, texts)), RTOL)


@check(weight=3, hint="A dict or a set keeps only one of two equal items.")
def test_repeats(answer, rng):
    """A text that is given twice appears twice."""
    weights = random_weights(rng)
    (low, _), (middle, _), (high, _) = ranking(weights, distinct_texts(rng, weights, 3))
    texts = [middle, high, middle, middle, low, high]
    as_pairs(rank(answer, weights, texts)).expect(ranking(weights, texts), RTOL)


@check(weight=1, hint="No text is left out or cut short, however many there are or however surprising.")
def test_many_texts(answer, rng):
    """Ranks many texts of very different lengths and perplexities."""
    weights = random_weights(rng)
    texts = ["no" + RARE, *distinct_texts(rng, weights, 17)]
    as_pairs(rank(answer, weights, texts)).expect(ranking(weights, texts), RTOL)


@check(weight=1, hint="Score and return each text as it is, whole and with no special token added.")
def test_texts_as_they_are(answer, rng):
    """Scores each text as compute_perplexity does."""
    weights = random_weights(rng)
    texts = [f"The{RARE}. \n", long_text(rng).value]
    result = rank(answer, weights, texts, "tokenizer_that_adds_special_tokens")
    as_pairs(result).expect(ranking(weights, texts), RTOL)


@check(weight=1, hint="GPT-2's tokenizer has no pad token, so it can't pad a batch for you.")
def test_no_pad_token(answer, rng):
    """Works with a tokenizer that has no pad token."""
    weights = random_weights(rng)
    texts = [text for text, _ in ranking(weights, distinct_texts(rng, weights, 2))][::-1]
    result = rank(answer, weights, texts, "tokenizer_without_pad_token")
    as_pairs(result).expect(ranking(weights, texts), RTOL)


@check(weight=2, hint="Start every call afresh, and assume nothing about the number of texts.")
def test_one_or_none(answer, rng):
    """Ranks a single text, and an empty list."""
    weights, texts = random_weights(rng), [random_text(rng, 4)]
    model, tokenizer = make_model(answer, weights), make_tokenizer(answer)
    as_pairs(answer(model, tokenizer, texts)).expect(ranking(weights, texts), RTOL)
    as_pairs(answer(model=model, tokenizer=tokenizer, texts=[])).expect([])


@check(weight=1, hint="Return a list, each of whose pairs holds a string and a float.", supporting=True)
def test_types(answer, rng):
    """Returns a list of (text, float) pairs."""
    result = rank(answer, random_weights(rng), [random_text(rng, 3)]).expect_type(list)
    text, value = result.unpack("a pair")[0].unpack("text", "perplexity")
    text.expect_type(str)
    value.expect_type(float)


@check(weight=1, hint="list.sort changes the caller's list, and sorted makes a new one.", supporting=True)
def test_arguments_unchanged(answer, rng):
    """Leaves the list of texts alone."""
    weights = random_weights(rng)
    rank(answer, weights, telling_texts(rng, weights)).expect_unchanged()
