"""Eight tests of draws at 5e-9 each (see sampling.py): a right answer fails less than 5 times in 1e8."""

from autograder.suite import Shown, check

from .logits import described, expect_depth, logits_for, nearly_level, softmax
from .sampling import expect_frequencies, expect_support


def expect_softmax(answer, logits, temperature, expect=expect_frequencies):
    expect(answer.draws(logits, temperature=temperature), softmax(logits, temperature))


@check(weight=5, hint="Turn the logits into probabilities, and draw at random with those as the weights.")
def test_softmax(answer, rng):
    """Draws from the softmax of the logits at temperature 1."""
    expect_softmax(answer, logits_for(rng, [0.62, 0.26, 0.12], level=5), 1.0)


@check(weight=4, hint="Divide the logits by the temperature, once, before the softmax.")
def test_low_temperature(answer, rng):
    """A low temperature favours the most probable tokens."""
    expect_softmax(answer, logits_for(rng, [0.7, 0.2, 0.1], 0.25), 0.25)


@check(
    weight=3, hint="Divide the logits by the temperature, once, before the softmax. It has no upper limit."
)
def test_high_temperature(answer, rng):
    """A high temperature evens the probabilities out."""
    expect_softmax(answer, logits_for(rng, [0.62, 0.26, 0.12], 20, level=45), 20.0)


@check(
    weight=3,
    hint="Divided by 0.001, logits are in the thousands, where exp fails. Close ones still compete.",
)
def test_lowest_temperature(answer, rng):
    """Still draws from the softmax at a temperature of 0.001."""
    expect_softmax(answer, logits_for(rng, [0.75, 0.25, 0, 0], 0.001, rng.uniform(3, 4)), 0.001)
    negative = logits_for(rng, [0.6, 0.4, 1e-300], 0.001, rng.uniform(-4, -3))
    probabilities = {index: share for index, share in softmax(negative, 0.001).items() if share > 1e-200}
    expect_support(answer.draws(negative, temperature=0.001), probabilities, times=40)


@check(
    weight=2,
    hint="A logit of -inf has probability 0 at every temperature, and keeps its place in `logits`.",
    supporting=True,
)
def test_banned(answer, rng):
    """Never draws a token whose logit is -inf."""
    for temperature, level in [(1.0, -25), (1000.0, 700)]:
        logits = logits_for(rng, [0.52, 0.48, 0, 0, 0], temperature, level)
        logits.array[logits.array > -1e30] = level + rng.permutation([0, rng.uniform(0.1, 0.2)])
        expect_softmax(answer, logits, temperature, expect_support)


@check(weight=1, hint="Temperature sampling cuts nothing off, however improbable.", supporting=True)
def test_whole_vocabulary(answer, rng):
    """Draws from all of a vocabulary of thousands."""
    logits, ranks = nearly_level(rng, 3500)
    expect_depth(answer.draws(described(logits), temperature=1.0), ranks, 2100)


@check(weight=1, hint="Keep the default from the starter code's first line.")
def test_default(answer, rng):
    """The temperature is 1 by default."""
    # One token against a crowd: its share moves far with a small change of temperature.
    logits = logits_for(rng, [0.45, *[0.55 / 48] * 48], level=6)
    top = logits.array.argmax()
    shown = Shown(
        logits, f"<49 logits: {logits.array.max():.3f} at {top}, the rest {logits.array.min():.3f}>"
    )
    expect_frequencies(
        answer.draws(shown), softmax(logits), lambda index: int(top) if index == top else "others"
    )


@check(weight=2, hint="A tensor that holds one integer is still a tensor.", supporting=True)
def test_type(answer, rng):
    """Returns an integer."""
    for temperature in (1.0, 0.5):
        answer(logits_for(rng, [0.5, 0.3, 0.2], temperature, level=5), temperature).expect_type(int)


@check(weight=1, hint="Operations such as `/=` and `-=` change the caller's tensor.", supporting=True)
def test_arguments(answer, rng):
    """Leaves the logits alone."""
    answer(logits_for(rng, [0.5, 0.3, 0.2, 0], 0.5), temperature=0.5).expect_unchanged()
