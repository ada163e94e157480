"""Each rule has its own check. The others keep clear of it: most texts have `max_len` known tokens."""

import numpy as np

from autograder.suite import Tensor, check, oracle

from .words import SPECIAL, draw_words, tokens_of, untidy


@oracle
def encoded(texts, vocab, max_len):
    ids, lengths = np.zeros((len(texts), max_len), dtype=int), np.zeros(len(texts), dtype=int)
    for row, text in enumerate(texts):
        for place, token in zip(range(max_len), tokens_of(text), strict=False):
            ids[row, place] = vocab[token] if token in vocab else SPECIAL["<UNK>"]
            lengths[row] += 1
    return ids, lengths


def vocab_of(rng, tokens):
    """Ids from 2 up, none of them at its token's place in the dict."""
    ids = np.roll(np.arange(2, len(tokens) + 2), rng.integers(1, len(tokens)))
    return SPECIAL | dict(zip(tokens, ids.tolist(), strict=True))


def expect_ids(answer, *arguments):
    ids, _ = answer(*arguments).unpack("ids", "lengths")
    ids.expect(encoded(*arguments)[0])


def expect_both(answer, *arguments):
    results = answer(*arguments).unpack("ids", "lengths")
    for result, expected in zip(results, encoded(*arguments), strict=True):
        result.expect(expected)


@check(weight=4, hint="Row i holds the id of each token of text i, in order, repeats included.")
def test_ids(answer, rng):
    """Each token becomes its id in vocab."""
    a, b, c, d = words = draw_words(rng, 4)
    texts = [f"{c} {a} {d} {b}", f"{b} {b} {d} {b}", f"{c} {a} {d} {b}"]
    expect_ids(answer, texts, vocab_of(rng, words), 4)
    expect_ids(answer, texts, vocab_of(rng, [*words, "no"]), 4)


@check(weight=2, hint="Split each text with simple_tokenize.")
def test_tokens(answer, rng):
    """Texts are split as simple_tokenize splits them."""
    texts = untidy(rng)
    expect_ids(answer, texts, vocab_of(rng, sorted(set(tokens_of(" ".join(texts))))), 7)


@check(weight=3, hint="An unknown token keeps its place, with the id of <UNK>, and counts in the length.")
def test_unknown(answer, rng):
    """An unknown token becomes 1."""
    a, b, x, y = draw_words(rng, 4)
    expect_both(answer, [f"{a} {x} {b} {y}", f"{y} {x} {x} {a}"], vocab_of(rng, [a, b]), 4)


@check(weight=2, hint="The real tokens come first, and the id of <PAD> fills the rest of the row.")
def test_padding(answer, rng):
    """Short texts are padded on the right with 0."""
    a, b, c, d = words = draw_words(rng, 4)
    expect_ids(answer, [f"{b} {a}", f"{d} {c} {a} {b}", c], vocab_of(rng, words), 4)


@check(weight=1, hint="The width is max_len, however short the texts of this call are.")
def test_width(answer, rng):
    """Rows are padded to max_len, even where no text is that long."""
    a, b, c = words = draw_words(rng, 3)
    expect_ids(answer, [f"{c} {a} {b}", b], vocab_of(rng, words), 6)


@check(weight=2, hint="Cut the list of tokens, not the text, and keep its beginning.")
def test_truncation(answer, rng):
    """A long text keeps its first max_len tokens."""
    a, b, c, d, e = words = draw_words(rng, 5)
    expect_ids(answer, [f"{e} {b} {a} {d} {c}", f"{a} {c} {d} {b}"], vocab_of(rng, words), 3)


@check(weight=2, hint="A length counts the real tokens of its row, without the padding.")
def test_lengths(answer, rng):
    """Lengths leave out the padding."""
    a, b, c, d = words = draw_words(rng, 4)
    expect_both(answer, [f"{a}-{c}", f"{d} {b} {d} {a}", b], vocab_of(rng, words), 4)


@check(weight=2, hint="Count the tokens that you kept: no length is above max_len.")
def test_truncated_lengths(answer, rng):
    """Lengths are counted after truncation."""
    a, b, c = words = draw_words(rng, 3)
    expect_both(answer, [f"{a} {b} {c} {a} {b} {c}", f"{c} {c} {c} {c}"], vocab_of(rng, words), 3)


@check(weight=2, hint="A text with no tokens keeps its row, which is all padding, and has length 0.")
def test_empty(answer, rng):
    """An empty text has length 0."""
    a, b = words = draw_words(rng, 2)
    vocab = vocab_of(rng, words)
    expect_both(answer, ["", f"{b} {a}", " "], vocab, 2)
    expect_both(answer, ["", "?!", ""], vocab, 2)


@check(weight=1, hint="The shapes are (N, max_len) and (N,) even where N or max_len is 1.")
def test_smallest(answer, rng):
    """One text, or a max_len of 1, keeps both axes."""
    a, b = words = draw_words(rng, 2)
    vocab = vocab_of(rng, words)
    expect_both(answer, [f"{b} {a}"], vocab, 2)
    expect_both(answer, [a, b, a], vocab, 1)


@check(weight=2, hint="Both results are tensors of dtype torch.long, which is int64.", supporting=True)
def test_types(answer, rng):
    """Both results are torch.long tensors."""
    a, b = words = draw_words(rng, 2)
    vocab = vocab_of(rng, words)
    for texts in ([f"{a} {b} {a}", b], ["", ""]):
        for result in answer(texts=texts, vocab=vocab, max_len=3).unpack("ids", "lengths"):
            result.expect_type(Tensor, dtype="int64")


@check(weight=1, hint="Read texts and vocab, and store nothing in either.", supporting=True)
def test_arguments(answer, rng):
    """The arguments are left as they were."""
    a, b, x = draw_words(rng, 3)
    answer([f"{b.title()} {x}.", f"{a} {b} {a} {b}"], vocab_of(rng, [a, b]), 3).expect_unchanged()
