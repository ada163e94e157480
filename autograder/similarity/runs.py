"""Runs: stretches of a few tokens, by which two answers are compared."""

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass

from autograder.similarity.tokens import Token

Run = tuple[str, ...]


@dataclass(frozen=True)
class Passage:
    text: str
    is_shared: bool


class RunFinder:
    """Finds the runs in one kind of text, without what everyone was handed."""

    def __init__(self, split: Callable[[str], list[Token]], length: int, handed_out: Iterable[str]) -> None:
        self._split, self._length = split, length
        self._handed_out = {run for text in set(handed_out) for run in self._runs_of(split(text))}

    def runs(self, text: str) -> set[Run]:
        """Return the runs in what is left of `text` without the passages that were handed out."""
        return set(self._runs_of(self._own_tokens(text)))

    def passages(self, text: str, shared: Container[Run]) -> list[Passage]:
        """Cut the whole of `text` into the passages that lie in `shared` runs, and those between them."""
        tokens = self._own_tokens(text)
        spans: list[list[int]] = []
        previous = None
        for index in sorted(self._covered(tokens, shared)):
            token = tokens[index]
            if previous and previous.place + 1 == token.place:
                spans[-1][1] = token.end
            else:
                spans.append([token.start, token.end])
            previous = token
        passages, position = [], 0
        for start, end in spans:
            passages += [Passage(text[position:start], False), Passage(text[start:end], True)]
            position = end
        return [*passages, Passage(text[position:], False)]

    def _own_tokens(self, text: str) -> list[Token]:
        tokens = self._split(text)
        quoted = self._covered(tokens, self._handed_out)
        return [token for token in tokens if token.place not in quoted]

    def _covered(self, tokens: Sequence[Token], runs: Container[Run]) -> set[int]:
        """Return the indices of the tokens that lie in any of `runs`."""
        starts = [start for start, run in enumerate(self._runs_of(tokens)) if run in runs]
        return {start + offset for start in starts for offset in range(self._length)}

    def _runs_of(self, tokens: Sequence[Token]) -> list[Run]:
        values = [token.value for token in tokens]
        return list(zip(*(values[offset:] for offset in range(self._length)), strict=False))
