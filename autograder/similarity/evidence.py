"""Measures how much two entrants share, by rarity and beyond chance."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

F = TypeVar("F", bound=Hashable)


class Features(Generic[F]):
    """Which entrant has which features, and in which answer. A feature is a run or a mistake."""

    def __init__(self, entrants: Iterable[Mapping[str, Collection[F]]]) -> None:
        self._columns: dict[F, int] = {}
        self._answers = [
            {name: self._columns_of(features) for name, features in answers.items()} for answers in entrants
        ]
        everything = [np.unique(np.concatenate([_NONE, *answers.values()])) for answers in self._answers]
        self._holders = np.bincount(np.concatenate(everything), minlength=len(self._columns))
        self._everything = self._matrix(everything, np.ones(len(self._columns))).T.tocsr()

    def holders(self, feature: F) -> int:
        """Return how many entrants have a feature."""
        return int(self._holders[self._columns[feature]])

    def overlap(self, name: str, students: int) -> NDArray[np.float64]:
        """Return the weight of what each student's answer `name` shares with each entrant.

        The students are the first entrants. A feature counts wherever the other entrant has it, since
        another term may have numbered its questions differently.
        """
        rows = [answers.get(name, _NONE) for answers in self._answers[:students]]
        overlap: NDArray[np.float64] = (self._matrix(rows, self._rarity()) @ self._everything).toarray()
        return overlap

    def _rarity(self) -> NDArray[np.float64]:
        """Return each feature's weight: 1 where just two entrants have it, and nearly 0 where all do."""
        others = np.maximum(self._holders - 1, 1)
        rarity: NDArray[np.float64] = (1 - np.log(others) / np.log(max(len(self._answers), 2))) ** 2
        return rarity

    def _columns_of(self, features: Iterable[F]) -> NDArray[np.intp]:
        columns = [self._columns.setdefault(feature, len(self._columns)) for feature in features]
        return np.array(columns, dtype=np.intp)

    def _matrix(self, rows: list[NDArray[np.intp]], weights: NDArray[np.float64]) -> csr_array:
        columns, starts = np.concatenate(rows), np.cumsum([0, *map(len, rows)])
        return csr_array((weights[columns], columns, starts), shape=(len(rows), len(self._columns)))


_NONE = np.empty(0, dtype=np.intp)


def by_likeness(overlap: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return each overlap, times the square of the share of the student's answer that it covers.

    Two who take the same approach share a part of their code. A copy shares nearly all of it.
    """
    whole = overlap.diagonal()[:, None]  # what each student shares with themselves
    share = np.divide(overlap, whole, out=np.zeros_like(overlap), where=whole > 0)
    scaled: NDArray[np.float64] = overlap * share**2
    return scaled


def beyond_chance(overlap: NDArray[np.float64], may_share: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Return what is left of each overlap above the level that this answer reaches by chance.

    In any class, someone is close to each student. The level is the median of the students' second
    closest matches, which pairs of copies don't raise.
    """
    has_answered = overlap.any(axis=1)
    overlap = np.where(may_share, 0, overlap)
    if overlap.shape[1] < 2 or not has_answered.any():
        return overlap
    second_closest = np.partition(overlap[has_answered], -2, axis=1)[:, -2]
    excess: NDArray[np.float64] = np.maximum(overlap - np.median(second_closest), 0)
    return excess
