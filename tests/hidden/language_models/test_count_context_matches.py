"""Only the checks that name them put a match at either end of the corpus, or let two overlap."""

import pytest

from autograder.suite import Shown, check

from .words import Words, as_text


def matches(corpus, query, excluded=None):
    count = 0
    for start in range(len(corpus)):
        same = [start + k < len(corpus) and corpus[start + k] == token for k, token in enumerate(query)]
        count += all(same) and start != excluded
    return count


@pytest.fixture
def expect_count(answer, rng):
    words = Words(rng)

    def expect(corpus, query, **options):
        corpus, query = words(corpus), words(query)
        answer(as_text(corpus), query, **options).expect(matches(corpus, query, options.get("exclude_start")))

    return expect


@check(weight=4, hint="Count every place where the query stands, and go on after the first.")
def test_counts(expect_count):
    """Counts each occurrence of the query."""
    expect_count("x ab y ab z ab yz", "ab")
    expect_count("x abc y abc zy", "abc")
    expect_count("x abcde yz", "abcde")


@check(weight=3, hint="A match needs all of the query's tokens, side by side and in the query's order.")
def test_near_misses(expect_count):
    """Counts no place that agrees with the query only in part."""
    expect_count("x abc y abz y abz y zbc y azc y cba y abc xyz", "abc")
    expect_count("x abcd y abcz y abzd y abcd y abcd xyzx", "abcd")
    expect_count("x ab y ba y azb yz", "ab")


@check(weight=2, hint="A query may be a list of just one token.")
def test_one_token(expect_count):
    """Counts a query of one token."""
    expect_count("x a y a z a y a zy", "a")
    expect_count("x a yz", "a")


@check(
    weight=1, hint="Where the query does not occur, or does not even fit, the count is 0.", supporting=True
)
def test_no_match(expect_count):
    """Gives 0 where there is no match."""
    expect_count("xyzxy", "ab")
    expect_count("c xyz ab", "abc")
    expect_count("ab", "abc")
    expect_count("", "a")


@check(weight=1, hint="Positions count from 0, and by default none is left out.")
def test_first_token(expect_count):
    """Counts a match that starts on the first token."""
    expect_count("abc xy", "abc", exclude_start=None)
    expect_count("ab x ab yz", "ab")


@check(weight=2, hint="What is the last position at which the query still fits? Does your loop reach it?")
def test_last_token(expect_count):
    """Counts a match that ends on the last token."""
    expect_count("x ab y ab", "ab")
    expect_count("xy a", "a")
    expect_count("abc", "abc")


@check(weight=2, hint="Any position may start a match, even one inside another match or a failed attempt.")
def test_overlaps(expect_count):
    """Counts matches that overlap or follow a false start."""
    expect_count("x aaaaa yz", "aa")
    expect_count("x abababa yz", "aba")
    expect_count("x aaab y aab yz", "aab")
    expect_count("x ab ab ab yz", "ab")


@check(weight=1, hint="Compare tokens with tokens, exactly as they are, and not text with text.")
def test_whole_tokens(answer, rng):
    """Matches whole tokens exactly."""
    a, b, x = Words(rng)("abx")
    for corpus, query in [
        ([x, a, b, x, "non" + a, b, x, a, b + "s", x, a, b, x, x], [a, b]),
        ([x, a, b, x, a + b[0], b[1:], x, x], [a, b]),
        ([x, a, b, x, a.upper(), b, x, x], [a, b]),
        ([x, a, ".", x, a, ",", x, x], [a, "."]),
    ]:
        answer(as_text(corpus), query).expect(matches(corpus, query))


@check(
    weight=3, hint="`exclude_start` is the position of a match's first token. The other matches still count."
)
def test_excluded_match(expect_count, answer, rng):
    """Leaves out the match that starts at exclude_start."""
    expect_count("xy ab z ab y ab z ab yz", "ab", exclude_start=5)
    expect_count("x abc y abc zy", "abc", exclude_start=1)
    expect_count("x abc y abc zy", "abc", exclude_start=5)
    # Python keeps one object for each integer up to 256, so `is` passes for `==` until there.
    words = Words(rng)
    corpus, query = words("x" * 300 + "xy ab z ab y ab z ab yz"), words("ab")
    shown = Shown(corpus, f"{corpus[:1]} * 300 + {' '.join(corpus[300:])!r}.split()")
    answer(shown, query, exclude_start=305).expect(matches(corpus, query, 305))


@check(weight=1, hint="0 is a position, though Python treats it as false.")
def test_excluded_zero(expect_count):
    """Leaves out position 0 when asked to."""
    expect_count("ab x ab y ab yz", "ab", exclude_start=0)
    expect_count("a xy a yz", "a", exclude_start=0)


@check(
    weight=2, hint="Only a match that starts exactly at `exclude_start` is left out, and there may be none."
)
def test_excluded_elsewhere(expect_count):
    """Leaves out nothing if no match starts at exclude_start."""
    expect_count("x ab yzyzy ab y ab zy", "ab", exclude_start=5)
    for position in (2, 3, 4, 0, 9):
        expect_count("x abc y abc zy", "abc", exclude_start=position)
    expect_count("x ab yz az y", "ab", exclude_start=5)


@check(weight=1, hint="Return the count itself, as an integer.", supporting=True)
def test_type(answer, rng):
    """Returns an integer."""
    words = Words(rng)
    answer(as_text(words("x ab y ab zy")), words("ab"), None).expect_type(int)


@check(weight=1, hint="Read the two lists, but do not edit them.", supporting=True)
def test_arguments(answer, rng):
    """Leaves its arguments alone."""
    words = Words(rng)
    for excluded in (None, 1):
        answer(as_text(words("x ab y ab zy")), words("ab"), exclude_start=excluded).expect_unchanged()
