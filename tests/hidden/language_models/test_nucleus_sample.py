"""Fourteen tests of draws at 5e-9 each (see sampling.py): a right answer fails less than once in 1e7."""

import math

import numpy as np

from autograder.suite import Result, Shown, check, tensor

from .logits import described, expect_depth, logits_for, nearly_level, softmax
from .sampling import count_distinct, expect_frequencies, expect_support, is_plain


def nucleus(logits, p=0.9, temperature=1.0):
    """The probability of drawing each token of the nucleus, most probable first."""
    probabilities = softmax(logits, temperature)
    kept, total = {}, 0
    for index in sorted(probabilities, key=probabilities.get, reverse=True):
        if total < p and probabilities[index] > 0:
            kept[index] = probabilities[index]
            total += probabilities[index]
    return {index: probability / total for index, probability in kept.items()}


def expect_nucleus(answer, logits, expect=expect_support, **options):
    expect(answer.draws(logits, **options), nucleus(logits, **options))


def draw_with_favourite(answer, others):
    """Draw where token 0 has probability 0.8; return whether it gained a lead of 6 over all `others`.

    A right sampler takes about 10 draws for that, and needs over 110 less than once in a billion.
    """
    rest = np.linspace(1.1, 0.9, others) * 0.2 / others
    logits = Shown(tensor(30 + np.log([0.8, *rest])), f"<logits: 0.8 for token 0, 0.2 for {others:,} others>")
    draws = answer.draws(logits, p=0.985, temperature=1.0)
    drawn, lead = [], 0
    while lead < 6 and len(drawn) < 110:
        drawn += draws.draw(2)
        lead = sum(1 if is_plain(index) and index == 0 else -1 for index in drawn)
    return lead >= 6, Result(drawn, draws.call, f"{len(drawn)} draws")


@check(weight=4, hint="Keep tokens until their total reaches p, the one that takes it there included.")
def test_cut(answer, rng):
    """Draws from the smallest set of most probable tokens that reaches p."""
    # The nucleus holds 3 of 7 tokens, which is far from the share p of them.
    logits = logits_for(rng, [0.29, 0.24, 0.2, 0.16, 0.05, 0.04, 0.02])
    expect_nucleus(answer, logits, p=0.728, temperature=1.0)


@check(weight=4, hint="Within the nucleus, tokens keep their proportions: scale them to sum to 1.")
def test_proportions(answer, rng):
    """Draws within the nucleus in proportion to the probabilities."""
    logits = logits_for(rng, [0.25, 0.1, 0.09, *np.linspace(0.077, 0.063, 8)])
    expect_nucleus(answer, logits, expect_frequencies, p=0.353, temperature=1.0)


@check(weight=2, hint="If the most probable token reaches p alone, it is the whole nucleus.")
def test_one_token(answer, rng):
    """A nucleus may be a single token, and is never empty."""
    for probabilities, p in [([0.4, 0.35, 0.25], 0.3), ([0.3, 0.26, 0.24, 0.2], 0.002), ([1.0], 0.9)]:
        logits = logits_for(rng, probabilities)
        answer.draws(logits, p=p, temperature=1.0).expect_only(nucleus(logits, p), times=20)


@check(weight=3, hint="The temperature changes the probabilities, and so which tokens reach p.")
def test_temperature_first(answer, rng):
    """Applies the temperature before the cut."""
    for temperature, p in [(3.0, 0.62), (0.5, 0.51)]:
        logits = logits_for(rng, [0.3, 0.25, 0.2, 0.15, 0.1], temperature)
        expect_nucleus(answer, logits, p=p, temperature=temperature)


@check(weight=3, hint="Divide the logits by the temperature once, and both cut and draw by the result.")
def test_temperature_proportions(answer, rng):
    """The temperature also sets the proportions within the nucleus."""
    logits = logits_for(rng, [0.65, 0.2, 0.15], 0.2)
    expect_nucleus(answer, logits, expect_frequencies, p=0.8, temperature=0.2)


@check(weight=1, hint="Divided by 0.001, logits are in the thousands, where exp overflows or gives 0.")
def test_lowest_temperature(answer, rng):
    """Works at a temperature of 0.001."""
    logits = logits_for(rng, [0.42, 0.33, 0.25], 0.001, level=rng.uniform(3, 4))
    expect_nucleus(answer, logits, p=0.72, temperature=0.001)


@check(weight=2, hint="At p = 1 nothing is cut, but a token of probability 0 still can't be drawn.")
def test_everything(answer, rng):
    """At p = 1, draws every token except those whose logit is -inf."""
    # Not shuffled: with these ties, some orders let a wrongly undone sort hit the right tokens.
    logits = tensor(rng.uniform(-26, -24) + np.array([-math.inf, -math.inf, math.log(2), 0, 0]))
    expect_nucleus(answer, logits, p=1.0, temperature=1.0)


@check(
    weight=1,
    hint="After rounding, the running total may never reach 1. What does your code keep then?",
    supporting=True,
)
def test_total_below_one(answer, rng):
    """Works at p = 1 when rounding leaves the total just below 1."""
    # Between them, these many equal shares add up to less than 1 in each of the usual ways to sum them.
    # Eight equal draws among 41 or more tokens come less than once in 1e11.
    for size in (41, 47, 53, 55, 61):
        level = rng.uniform(-2, 2)
        logits = tensor([level] * size + [-math.inf])
        results = answer.repeat(8, described(logits), p=1.0, temperature=1.0)
        possible = all(is_plain(index) and index in range(size) for index in results.value)
        results.expect_that(possible, f"indices from 0 to {size - 1}", seen="impossible")
        results.expect_that(count_distinct(results.value) > 1, "various tokens", seen="always the same")


@check(weight=3, hint="The nucleus is as large as p requires, and the rest of the vocabulary is left out.")
def test_hundreds(answer, rng):
    """A nucleus may hold hundreds of tokens."""
    logits, ranks = nearly_level(rng, 400)
    probabilities = sorted(softmax(logits).values(), reverse=True)
    p = round(math.fsum(probabilities[:220]) - probabilities[219] / 2, 4)
    # Whether the cut is exact to the token is another check's concern: here it would show only by luck.
    near = set(np.flatnonzero(ranks < 222).tolist())
    results = answer.repeat(30, described(logits), p=p, temperature=1.0)
    inside = all(is_plain(index) and index in near for index in results.value)
    results.expect_that(inside, "only tokens from among the 220 most probable", seen="beyond the nucleus")
    expect_depth(answer.draws(described(logits), p=p, temperature=1.0), ranks, 130)


@check(weight=1, hint="The nucleus has no largest size, and its tokens no smallest weight.", supporting=True)
def test_thousands(answer, rng):
    """A nucleus may hold thousands of tokens."""
    # Running totals lie close together here, but the verdict does not depend on where exactly the cut falls.
    logits, ranks = nearly_level(rng, 3600)
    expect_depth(answer.draws(described(logits), p=0.95, temperature=1.0), ranks, 2100)
    # A constant added to each weight shows only among many. Other wrong weights fail test_proportions.
    leads_among_few, _ = draw_with_favourite(answer, 20)
    if leads_among_few:
        leads, draws = draw_with_favourite(answer, 3600)
        draws.expect_that(leads, "token 0 about four times in five", seen="the favourite is too rare")


@check(weight=1, hint="Keep the parameters, their order and their defaults as the starter code has them.")
def test_defaults(answer, rng):
    """The parameters are p, 0.9 by default, and then temperature, 1 by default."""
    # Running totals just below and just above 0.9, which another p or temperature would cross.
    expect_nucleus(answer, logits_for(rng, [0.6, 0.295, 0.08, 0.025]))
    expect_nucleus(answer, logits_for(rng, [0.6, 0.305, 0.095]))
    logits = logits_for(rng, [0.4, 0.35, 0.25], 0.9)
    answer.draws(logits, 0.2, 0.9).expect_only(nucleus(logits, 0.2, 0.9), times=20)


@check(weight=2, hint="A tensor that holds one integer is still a tensor.", supporting=True)
def test_type(answer, rng):
    """Returns an integer."""
    for p in (0.85, 1.0):
        answer(logits_for(rng, [0.5, 0.25, 0.15, 0.1]), p=p, temperature=1.0).expect_type(int)


@check(
    weight=1, hint="Operations such as `/=` and item assignment change the caller's tensor.", supporting=True
)
def test_arguments(answer, rng):
    """Leaves the logits alone."""
    for temperature in (0.5, 1.0):
        logits = logits_for(rng, [0.4, 0.3, 0.2, 0.1, 0], temperature)
        answer(logits, p=0.6, temperature=temperature).expect_unchanged()
