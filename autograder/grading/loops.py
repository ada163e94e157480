"""Tells an endless loop from slow code, so that the loop costs seconds and the slow code loses nothing."""

from collections import Counter

# A function is taken to loop once it has used up the whole limit this often, and has never finished slowly.
_TRIES = 2
# The share of the limit that a check gets when it calls such a function.
_SHORT_SHARE = 0.04


class LoopDetector:
    """Follows the calls of one program's functions and methods, by name."""

    def __init__(self, limit: float) -> None:
        self.short_limit = limit * _SHORT_SHARE
        self._timeouts: Counter[str] = Counter()
        self._slow: set[str] = set()

    def timed_out(self, function: str) -> None:
        """Note that a call of `function` was stopped at the time limit."""
        self._timeouts[function] += 1

    def finished(self, function: str, seconds: float) -> None:
        """Note that a call of `function` returned after `seconds`."""
        if seconds > self.short_limit:
            self._slow.add(function)

    def loops(self, function: str) -> bool:
        """Tell whether `function` is taken to loop for ever, so that its calls get only `short_limit`."""
        return self._timeouts[function] >= _TRIES and function not in self._slow
