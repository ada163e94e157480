"""Each rule has its own check. The others keep clear of it: most leave column 0 empty and repeat no token."""

import numpy as np

from autograder.suite import Shown, check, oracle

from .words import SPECIAL, draw_words, numbered, tokens_of, untidy


@oracle
def bag_of_words(documents, vocab):
    table = np.zeros((len(documents), len(vocab)), dtype=int)
    for token, column in vocab.items():
        for row, document in enumerate(documents):
            table[row, column] = tokens_of(document).count(token)
    return table


def expect_counts(answer, documents, vocab):
    answer(documents, vocab).expect(bag_of_words(documents, vocab))


@check(weight=3, hint="Row i belongs to document i, and every token of vocab has a column, used or not.")
def test_table(answer, rng):
    """Each document has a row, and each token of vocab a column."""
    unused, a, b, c, d = draw_words(rng, 5)
    expect_counts(answer, [f"{c} {a}", f"{b} {d} {a}", d, f"{c} {a}"], numbered([unused, a, b, c, d]))


@check(weight=4, hint="An entry is a count: every further occurrence adds to it.")
def test_repeats(answer, rng):
    """A token counts as often as it occurs."""
    unused, a, b, c = draw_words(rng, 4)
    expect_counts(answer, [f"{a} {b} {a} {a}", f"{c} {c} {a} {b} {c} {b} {c}"], numbered([unused, a, b, c]))


@check(weight=1, hint="0 is a column like any other, though Python treats it as false.")
def test_first_column(answer, rng):
    """The token of column 0 is counted too."""
    a, b, c = draw_words(rng, 3)
    expect_counts(answer, [f"{b} {a}", f"{a} {c}"], numbered([a, b, c]))


@check(weight=2, hint="Split each document with simple_tokenize, and count whole tokens.")
def test_tokens(answer, rng):
    """Documents are split as simple_tokenize splits them."""
    documents = untidy(rng)
    expect_counts(answer, documents, numbered(["0", *sorted(set(tokens_of(" ".join(documents))))]))


@check(weight=2, hint="A token's column is its value in vocab, not its place among the keys.")
def test_column_order(answer, rng):
    """Columns follow the values of vocab."""
    unused, *words = draw_words(rng, 4)
    a, b, c = sorted(words)
    documents = [f"{a} {b}", f"{c} {a}"]
    expect_counts(answer, documents, {a: 3, b: 1, unused: 0, c: 2})
    expect_counts(answer, documents, {c: 1, unused: 0, b: 3, a: 2})


@check(weight=2, hint="A token with no column changes nothing, and the tokens after it still count.")
def test_unknown(answer, rng):
    """Tokens outside vocab are ignored."""
    unused, a, b, c, x, y = draw_words(rng, 6)
    expect_counts(answer, [f"{a} {x} {b} {y}", f"{y} {x}", f"{x} {c}"], numbered([unused, a, b, c]))


@check(weight=1, hint="In this exercise nothing is counted under <UNK>, but its column is still there.")
def test_unk_column(answer, rng):
    """Unknown tokens are ignored even where vocab has <UNK>."""
    a, b, x, y = draw_words(rng, 4)
    expect_counts(answer, [f"{a} {x} {y}", f"{b} {x} {a}"], SPECIAL | numbered([a, b], start=2))


@check(weight=1, hint="A document with no tokens still has its row, in its place.")
def test_empty_documents(answer, rng):
    """An empty document gives a row of zeros."""
    unused, a, b = draw_words(rng, 3)
    expect_counts(answer, ["", f"{a} {b}", " ", b, ""], numbered([unused, a, b]))


@check(weight=1, hint="With no documents the shape is still (len(documents), len(vocab)).", supporting=True)
def test_empty_list(answer, rng):
    """An empty list gives an array with no rows."""
    expect_counts(answer, [], numbered(draw_words(rng, 3)))


@check(weight=1, hint="Read the whole document, and choose a dtype that holds counts in the hundreds.")
def test_long_document(answer, rng):
    """A count can be in the hundreds."""
    unused, a, b = draw_words(rng, 3)
    times = int(rng.integers(650, 750))  # past 8 bits, and where a signed byte wraps unlike an unsigned one
    documents, vocab = [f"{a} " * times + b, b], numbered([unused, a, b])
    shown = Shown(documents, f"['{a} ' * {times} + '{b}', '{b}']")
    answer(shown, vocab).expect(bag_of_words(documents, vocab))


@check(weight=1, hint="Return a dense NumPy array, not a list, a tensor or a sparse matrix.", supporting=True)
def test_type(answer, rng):
    """The result is a NumPy array."""
    words = draw_words(rng, 3)
    answer(documents=words[1:], vocab=numbered(words)).expect_type(np.ndarray)


@check(weight=1, hint="Read documents and vocab, and store nothing in either.", supporting=True)
def test_arguments(answer, rng):
    """The arguments are left as they were."""
    a, b, x = draw_words(rng, 3)
    answer([f"{b.title()} {x}.", a, ""], SPECIAL | numbered([a, b], start=2)).expect_unchanged()
