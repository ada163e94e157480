"""Each check trains one model and asks one method, so that a mistake or a blank elsewhere costs it nothing.

Four tests of draws at 5e-9 each (see sampling.py): a right answer fails less than twice in 1e8.
"""

import contextlib
import math
from dataclasses import replace

import pytest

from autograder.suite import AnswerRaised, Shown, check

from .ngrams import Trained
from .sampling import expect_frequencies, expect_support
from .words import BOS, EOS, WORDS, Words, as_text

# After ab come c c c d; after eb, f d; after b, all six; after cab, c c d. The text lacks u, v and w.
TEXT = "s abc abc abc abd ebf ebd g a z"
# With two tokens of context there is only one way through, and with one token there are several.
CHAIN = "a b c a d b e"


@pytest.fixture
def words(rng):
    return Words(rng)


@pytest.fixture
def trained(answer, rng, words):
    drawn = int(rng.integers(30, 46)) / 100
    return lambda n, pattern=TEXT, alpha=drawn: Trained(answer, words, n, pattern, alpha)


@check(weight=2, hint="The vocabulary is a set of the training tokens, as they are, and both markers.")
def test_vocab(answer, words):
    """vocab is the set of the training tokens, <BOS> and <EOS>."""
    tokens = [*words("abcab"), words["a"].upper(), ".", *words("d")]
    model = answer.make(1)  # pads with no <BOS>, which belongs to the vocabulary all the same
    model.do("train", as_text(tokens))
    model.get("vocab").expect({*tokens, BOS, EOS})


@check(weight=2, hint="V counts each different token once, and both markers.")
def test_vocabulary_size(trained, words):
    """V is the size of the vocabulary."""
    trained(3).model.get("V").expect(len(set(words(TEXT))) + 2)


@check(weight=1, hint="Pad a new list, and not the caller's.", supporting=True)
def test_train_arguments(trained):
    """train leaves its list alone."""
    trained(3).training.expect_unchanged()


@check(weight=4, hint="Add alpha to the word's count, and alpha times V to the context's.")
def test_prob(trained):
    """prob is the add-alpha estimate."""
    trained(3).expect("prob", "c|ab", "d|ab", "f|eb", "f|ab", "u|ab")


@check(
    weight=2,
    hint="prob never backs off. In an unseen context both counts are 0, and the formula still holds.",
)
def test_prob_unseen(trained):
    """prob does not back off from an unseen context."""
    trained(3).expect("prob", "c|gb", "c|ub", "u|vw")


@check(weight=2, hint="train counts contexts of every length, and prob takes a short one as it is.")
def test_prob_short(trained):
    """prob takes a shorter context as it is."""
    trained(4).expect("prob", "c|ab", "c|b", "b|", "c|cab")


@check(weight=1, hint="Of a long context, keep the n - 1 newest tokens.")
def test_prob_long(trained):
    """prob reads only the last n - 1 tokens."""
    trained(2).expect("prob", "c|ab", "d|uveb")


@check(weight=1, hint="With n = 1 no token of the context is read. What does a slice from -0 keep?")
def test_prob_unigram(trained):
    """prob ignores the context when n is 1."""
    trained(1).expect("prob", "b|", "b|a", "c|ab")


@check(
    weight=2,
    hint="Put n - 1 copies of <BOS> in front. They stand in contexts, but are never counted as words.",
)
def test_start(trained):
    """The first token is counted after <BOS>, and <BOS> after nothing (seen through prob)."""
    trained(3).expect("prob", "s|^^", "a|^s", "s|^", "^|^", "^|")


@check(weight=2, hint="Put one <EOS> behind the last token, and count it like any other word.")
def test_end(trained):
    """One <EOS> is counted after the last token (seen through prob)."""
    trained(3).expect("prob", "z|ga", "$|az", "$|z$")


@check(weight=1, hint="Keep the default from the starter code.")
def test_default_alpha(trained):
    """alpha is 0.01 by default (seen through prob)."""
    trained(2, alpha=None).expect("prob", "a|b")


@check(weight=4, hint="Drop the oldest token, one at a time, until training has seen what is left.")
def test_backoff(trained):
    """backoff_context is the longest suffix that training saw."""
    trained(4).expect("backoff_context", "cab", "uab", "gab", "ugb", "cbe")


@check(weight=2, hint="If not even the last token was followed by a word, the answer is the empty context.")
def test_backoff_to_nothing(trained):
    """backoff_context falls back to the empty context."""
    trained(3).expect("backoff_context", "au", "uv", "", "ub", "z$")


@check(weight=2, hint="Keep at most the n - 1 newest tokens, and never pad a shorter context.")
def test_backoff_lengths(trained):
    """backoff_context takes long and short contexts."""
    trained(4).expect("backoff_context", "abcab", "ab", "s", "^^s")


@check(weight=1, hint="A context is a tuple, even of one token or of none.", supporting=True)
def test_backoff_type(trained):
    """backoff_context returns a tuple."""
    model = trained(3)
    for context in ("ab", "ub", "uv"):
        model.ask("backoff_context", context).expect_type(tuple)


@check(
    weight=3,
    hint="If the word was seen after the context, its score is a ratio of two counts, with no alpha.",
)
def test_score(trained):
    """score is the relative frequency of a word seen after the context."""
    trained(3).expect("score", "c|ab", "d|ab", "f|eb")


@check(
    weight=4,
    hint="While this word was not seen after the context, drop its oldest token and multiply by 0.4.",
)
def test_score_backoff(trained):
    """score backs off, at a factor of 0.4 for each step."""
    trained(4).expect("score", "c|uab", "c|deb", "f|cab", "c|uvb")


@check(
    weight=2, hint="The empty context counts every token and the <EOS>. A word that is not there scores 0."
)
def test_score_empty(trained):
    """score ends at the empty context, where an unseen word scores 0."""
    trained(3).expect("score", "u|ab", "u|", "b|", "e|ab", "$|uv", "^|^^")


@check(
    weight=2, hint="Tokens before the last n - 1 are not read, and missing ones not added: neither costs 0.4."
)
def test_score_lengths(trained):
    """score takes long and short contexts."""
    trained(4).expect("score", "d|abcab", "c|ab", "c|b")


@check(weight=1, hint="With n = 1 no token of the context is read. What does a slice from -0 keep?")
def test_score_unigram(trained):
    """score ignores the context when n is 1."""
    trained(1).expect("score", "b|a", "c|ab")


@check(
    weight=4,
    hint="Take only the words seen after the context, add alpha to each count, and scale to sum to 1.",
)
def test_distribution(trained):
    """next_word_distribution is in proportion to count plus alpha."""
    trained(3).expect("next_word_distribution", "ab", "eb", "bc")


@check(
    weight=3, hint="Use the words and counts of the backoff context. <EOS> may be among them, <BOS> never."
)
def test_distribution_backoff(trained):
    """next_word_distribution backs off from an unseen context."""
    trained(4).expect("next_word_distribution", "uab", "ugb", "uvz", "abu")


@check(weight=1, hint="Keep at most the n - 1 newest tokens, and never pad a shorter context.")
def test_distribution_lengths(trained):
    """next_word_distribution takes long and short contexts."""
    trained(4).expect("next_word_distribution", "sabcab", "ab", "b", "")


def expect_samples(model, context, expect):
    draws = model.model.method("sample_next").draws(*model.arguments(context))
    expect(draws, model.expected("next_word_distribution", context))


@check(weight=4, hint="Draw one word at random, with the probabilities of next_word_distribution as weights.")
def test_sample(trained):
    """sample_next draws from the next-word distribution."""
    # At this alpha, raw counts and equal weights are both 0.25 away.
    expect_samples(trained(2, "ac" + "ab" * 9 + "ad ae", alpha=3.0), "a", expect_frequencies)


@check(weight=2, hint="sample_next backs off as next_word_distribution does, and may return <EOS>.")
def test_sample_backoff(trained):
    """sample_next backs off from an unseen context."""
    expect_samples(trained(3, "c ab ad a"), "cua", expect_support)


def tidy(text):
    """The words of a generated text. Its form has a check of its own, and costs nothing elsewhere."""
    words = text.split() if isinstance(text, str) else text
    if isinstance(words, list | tuple) and all(isinstance(word, str) for word in words):
        return " ".join(word for word in words if word not in (BOS, EOS))
    return text


def expect_text(model, expected, **options):
    """Every one of 24 calls gives these words. Of random texts, only where they stray is evidence."""
    results = model.method("generate").repeat(24, **options)
    texts = list(map(tidy, results.value))
    if not all(isinstance(text, str) for text in texts) or len(set(texts)) == 1:
        results.about("the text", next((t for t in texts if not isinstance(t, str)), texts[0])).expect(
            " ".join(expected)
        )
        return

    def agreement(text):
        pairs = zip([*text.split(), None], [*expected, ""], strict=False)
        return next(place for place, (got, wanted) in enumerate(pairs) if got != wanted)

    worst = min((text for text in texts if text.split() != expected), key=agreement)
    seen = f"random after {agreement(worst)} words"
    results.about("the text, in one of 24 calls", worst).expect_that(False, repr(" ".join(expected)), seen)


@check(weight=4, hint="Start from the <BOS> padding, give each draw all that came before, and stop at <EOS>.")
def test_generate(trained, words):
    """generate starts from the padding and stops at <EOS>."""
    expect_text(trained(3, CHAIN).model, words(CHAIN), max_tokens=20)


@check(
    weight=3, hint="The seed follows the padding, is context for the first draw, and is part of the result."
)
def test_generate_seed(trained, words):
    """generate continues a seed."""
    model = trained(4, CHAIN).model
    for seed, text in [("abca", CHAIN), ("a", CHAIN), ("uvc", "uvc adbe"), ("", CHAIN), ("dbe", "dbe")]:
        expect_text(model, words(text), max_tokens=20, seed_text=words(seed))


@check(weight=2, hint="max_tokens counts new words only: neither the padding nor the seed.")
def test_generate_limit(trained, words):
    """generate draws at most max_tokens new words."""
    model = trained(3, "abcdefgh").model
    expect_text(model, words("abc"), max_tokens=3)
    expect_text(model, words("abcde"), max_tokens=2, seed_text=words("abc"))
    expect_text(model, words("ab"), max_tokens=0, seed_text=words("ab"))
    expect_text(model, [], max_tokens=0)


@check(weight=1, hint="Keep the defaults from the starter code.")
def test_generate_default(answer, rng):
    """generate draws at most 50 words by default."""
    word = rng.choice(WORDS)
    tokens = [f"{word}{number}" for number in range(1, 71)]
    model = answer.make(2, 0.5)
    model.do("train", Shown(tokens, f"['{word}1', '{word}2', ..., '{word}70']"))
    result = model.method("generate")()
    text = tidy(result.value)
    result.about("the number of words", len(text.split()) if isinstance(text, str) else text).expect(50)


def tidied(draws):
    return replace(draws, draw=lambda times: list(map(tidy, draws.draw(times))))


@check(weight=2, hint="Draw each word with sample_next, and end the text the first time that it gives <EOS>.")
def test_generate_draws(trained, words):
    """generate draws its words at random, <EOS> among them."""
    model = trained(2, "ac ab ab ab ab a", alpha=0.1)
    after = model.expected("next_word_distribution", "a")
    texts = {
        " ".join(words(text)): after[words[second]]
        for text, second in [("aba", "b"), ("aca", "c"), ("a", "$")]
    }
    expect_frequencies(tidied(model.model.method("generate").draws(max_tokens=3)), texts)


@check(weight=1, hint="With n = 1 there is no padding to add or to take off, and no context to read.")
def test_generate_unigram(trained, words):
    """generate works when n is 1."""
    model = trained(1, "ab")
    texts = {" ".join(words(text)): 1 / 3 for text in ("uaa", "uab", "ua")}
    expect_support(tidied(model.model.method("generate").draws(1, words("ua"))), texts)


@check(weight=1, hint="Join the words with single spaces, and leave both markers out.", supporting=True)
def test_generate_form(trained):
    """generate returns one string of words, without <BOS> or <EOS>."""
    result = trained(3, CHAIN).model.method("generate")(max_tokens=20).expect_type(str)
    for marker in (BOS, EOS):
        result.expect_that(marker not in result.value, f"a text without {marker}", seen=marker)
    result.expect_that(result.value == tidy(result.value), "single spaces, between words only", seen="spaces")


@check(weight=1, hint="Add the new words to a list of your own.", supporting=True)
def test_generate_arguments(trained, words):
    """generate leaves its seed alone."""
    trained(3, CHAIN).model.method("generate")(max_tokens=3, seed_text=words("ab")).expect_unchanged()


# The last two checks compare a model with itself, and pass over any method that raises an error.
CONTEXTS = ("ub", "ab")
QUESTIONS = {
    "backoff_context": CONTEXTS[:1],
    "next_word_distribution": CONTEXTS,
    "score": ("c|ub", "c|ab"),
    "prob": ("c|ub", "c|ab"),
}


def replies(model, methods):
    """What the model says now, by method and question."""
    found = {}
    for method in methods:
        with contextlib.suppress(AnswerRaised):
            for question in QUESTIONS[method]:
                found[method, question] = model.ask(method, question)
    return found


def vocabulary(model):
    """Its `vocab` and `V`, as far as it has them."""
    found = []
    with contextlib.suppress(AnswerRaised):
        found += [model.model.get("vocab")]
        found += [model.model.get("V")]
    return found


def expect_same(before, after):
    if repr(before.value) != repr(after.value):
        again = after.about("the result, which was different at first", after.value)
        try:
            again.expect(before.value)
        except AssertionError:
            again.expect_that(False, f"as before, {before.value!r:.400}", seen="changed")


@check(
    weight=2,
    hint="Only train may write to the model. Reading a missing key of a defaultdict adds that key.",
    supporting=True,
)
def test_queries_change_nothing(trained, words):
    """Asking the model questions does not change its later answers."""
    others = [("prob", "v|ub"), ("prob", "v|ab"), ("score", "v|ub"), ("score", "v|ab")]
    others += [
        (method, context) for method in ("next_word_distribution", "sample_next") for context in CONTEXTS
    ]
    others += [("backoff_context", "ub")]
    for method in QUESTIONS:
        model = trained(3)
        known, before = vocabulary(model), replies(model, [method])
        for other, question in others:
            with contextlib.suppress(AnswerRaised):
                model.model.do(other, *model.arguments(question))
        with contextlib.suppress(AnswerRaised):
            model.model.do("generate", 2, words("wub"))
        for key, result in before.items():
            expect_same(result, model.ask(*key))
        for pair in zip(known, vocabulary(model), strict=False):
            expect_same(*pair)


@check(
    weight=2,
    hint="Create every table in __init__, on self: not in the class body or as a default.",
    supporting=True,
)
def test_models_share_nothing(trained):
    """Two models do not affect each other."""
    first = trained(3)
    replies(first, QUESTIONS)  # a model that its own queries change is another check's concern
    known, before = vocabulary(first), replies(first, ["score", "prob"])
    trained(2, "abu abv w", alpha=2.0)
    for key, result in before.items():
        expect_same(result, first.ask(*key))
    for pair in zip(known, vocabulary(first), strict=False):
        expect_same(*pair)
    # Two texts of one pattern, of which only the first has words that the other models have met.
    familiar, strange = trained(3, "abd abd abc"), trained(3, "hik hik hij")
    for method in ("score", "prob"):
        with contextlib.suppress(AnswerRaised):
            expected, result = strange.ask(method, "j|hi"), familiar.ask(method, "c|ab")
            if isinstance(expected.value, float) and math.isfinite(expected.value):
                result.about("the result, after other models have met these words", result.value).expect(
                    expected.value
                )
