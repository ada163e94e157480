"""Checks a sampler: its support exactly, then its frequencies, with no more draws than it takes to tell.

With k outcomes and n draws, a right sampler's total-variation distance from its distribution exceeds
sqrt(ln(2^k / d) / 2n) with probability below d (Hoeffding's inequality, over the 2^k sets of outcomes).
With d = 1e-9 at each of four stages, and 1e-10 for each outcome that never shows, one `expect` fails a
right sampler less than 5 times in a billion. For 5 outcomes the last limit is 0.055.

A stage accepts early only if the draws put the distance 3.1 standard deviations below 0.1. A sampler that
is 0.1 off so slips through about 3 times in a thousand, and one that is 0.15 off less than once in a million.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

from autograder.grading.failure import Call, CheckFailed, failed, show

STAGES = (500, 1000, 2000, 4000)
MAX_OUTCOMES = 8
_FALSE_ALARM, _NEVER_SEEN, _GAP = 1e-9, 1e-10, 0.1


@dataclass(frozen=True)
class Draws:
    """The random results of one call. `draw(n)` makes that call n more times."""

    call: Call
    draw: Callable[[int], list[Any]]

    def expect_only(self, allowed: Collection[Hashable], times: int = 100) -> None:
        """Fail unless each of `times` draws is in `allowed`. A right sampler never fails this.

        Example:
            answer.draws(logits, p=0.5).expect_only({0, 1})
        """
        drawn = self.draw(times)
        if strays := [outcome for outcome in drawn if not _within(outcome, allowed)]:
            raise self._stray(strays, drawn, set(allowed), lambda outcome: "allowed")

    def expect(
        self, probabilities: Mapping[Any, float], bins: Callable[[Any], Hashable] | None = None
    ) -> None:
        """Fail unless the draws follow `probabilities`. Over 8 outcomes need `bins`, to group them.

        Example:
            answer.draws(logits).expect(dict.fromkeys(range(100), 0.01), bins=lambda token: token // 25)
        """
        group = bins or (lambda outcome: outcome)
        support = {outcome for outcome, probability in probabilities.items() if probability > 0}
        expected: dict[Hashable, float] = {}
        for outcome in filter(support.__contains__, probabilities):
            expected[group(outcome)] = expected.get(group(outcome), 0) + float(probabilities[outcome])
        if len(expected) > MAX_OUTCOMES or not math.isclose(sum(expected.values()), 1, abs_tol=1e-6):
            raise ValueError(f"expect() takes at most {MAX_OUTCOMES} outcomes or bins, which sum to 1")

        drawn: list[Any] = []
        for n in STAGES:
            drawn += self.draw(n - len(drawn))
            if strays := [outcome for outcome in drawn if not _within(outcome, support)]:
                raise self._stray(strays, drawn, support, group)
            counts = Counter(map(group, drawn))
            distance = sum(abs(counts[key] / n - share) for key, share in expected.items()) / 2
            unseen = max((share for key, share in expected.items() if not counts[key]), default=0)
            limit = math.sqrt(math.log(2 ** len(expected) / _FALSE_ALARM) / (2 * n))
            if distance > limit or (1 - unseen) ** n < _NEVER_SEEN:
                got = show({key: round(counts[key] / n, 3) for key in expected})
                wanted = show({key: round(share, 3) for key, share in expected.items()})
                evidence = {"draws": {show(key): count for key, count in counts.items()}}
                raise failed(self.call, f"Wrong frequencies in {n} draws.", got, f"about {wanted}", evidence)
            if distance < _GAP - 3.1 * 0.5 / math.sqrt(n) and (1 - unseen) ** STAGES[-1] >= _NEVER_SEEN:
                return

    def _stray(
        self, strays: list[Any], drawn: list[Any], support: set[Hashable], group: Callable[[Any], Hashable]
    ) -> CheckFailed:
        got = f"{show(strays[0])}; {len(strays)} of {len(drawn)} draws were not allowed"
        # Among many outcomes each stray is rare, and only their share says anything.
        are_few = len({show(stray) for stray in strays}) <= 2 * MAX_OUTCOMES

        def key(outcome: Any) -> str:
            if _within(outcome, support):
                return show(group(outcome))
            return f"stray {show(outcome)}" if are_few else "stray "

        counts = dict(Counter(map(key, drawn)))
        headline = "A draw gave a result that should never occur."
        return failed(self.call, headline, got, f"one of {show(support)}", {"draws": counts})


def _within(outcome: Any, support: Collection[Hashable]) -> bool:
    try:
        return not isinstance(outcome, bool) and outcome in support
    except (TypeError, ValueError):  # a list or an array
        return False
