"""Expectations of random draws, for every exercise that samples.

Each `expect_frequencies` or `expect_support` fails a right sampler less than 5 times in a billion: that is
the bound of `Draws.expect`, and 500 equal draws at a probability of 0.9 or less add under 1e-22.
"""

from dataclasses import replace

from autograder.suite import Result


def expect_frequencies(draws, probabilities, bins=None):
    """The draws follow `probabilities`, none of which is above 0.9."""
    allowed = [outcome for outcome, probability in probabilities.items() if probability > 0]

    def draw(times):
        drawn = draws.draw(times)
        # Which outcome a reseeded generator sticks to is chance, so it is kept out of the evidence.
        stuck = is_plain(drawn[0]) and drawn[0] in allowed and count_distinct(drawn) == 1
        result = Result(drawn[0], draws.call, f"all of {times} draws")
        result.expect_that(not stuck, "results that differ from call to call", seen="always the same")
        return drawn

    replace(draws, draw=draw).expect(probabilities, bins)


def expect_support(draws, probabilities, times=80):
    """Every possible outcome is drawn, and no other. Only if `times` draws leave doubt are more made."""
    drawn = draws.draw(times)
    allowed = {outcome for outcome, probability in probabilities.items() if probability > 0}
    if not all(map(is_plain, drawn)) or set(drawn) != allowed:
        expect_frequencies(draws, probabilities)


def is_plain(outcome):
    return type(outcome) in (int, float, str)


def count_distinct(drawn):
    return len({outcome if is_plain(outcome) else None for outcome in drawn})
