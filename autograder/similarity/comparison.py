"""Ranks the pairs of a class, and lays out what a pair shares."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from autograder.lab import Lab
from autograder.similarity.entrants import Entrant, Mistake
from autograder.similarity.evidence import Features, beyond_chance, by_likeness
from autograder.similarity.runs import Passage, Run, RunFinder
from autograder.similarity.tokens import code_tokens, word_tokens

Kind = Literal["written", "code", "mistake"]
WORDS_IN_A_RUN, TOKENS_IN_A_RUN = 4, 8
# A score's unit is one run of words that nobody else wrote. For each kind of evidence: what one feature that
# nobody else has is worth, and the most that one answer can add. Right answers to guided blanks converge, so
# one exercise alone must never look like a copy.
_WORTH_AND_CAP: Mapping[Kind, tuple[float, float]] = {
    "written": (1, math.inf),
    "code": (1, 4),
    "mistake": (10, math.inf),
}
LEAST_SCORE = 1


@dataclass(frozen=True)
class Finding:
    """What one answer adds to a pair's score."""

    kind: Kind
    name: str  # of the first entrant's question or exercise
    score: float


@dataclass(frozen=True)
class Pair:
    """Two entrants that share more than chance explains."""

    first: Entrant  # always of this class
    second: Entrant
    findings: tuple[Finding, ...]  # strongest first

    @cached_property
    def score(self) -> float:
        """The sum of the findings, in which the strongest exercise counts a quarter.

        In any class, some two students go the same rare way in one exercise by chance. Few do so in two.
        """
        exercises: dict[str, float] = defaultdict(float)
        for finding in self.findings:
            if finding.kind != "written":
                exercises[finding.name] += finding.score
        total = sum(finding.score for finding in self.findings)
        return round(total - 0.75 * max(exercises.values(), default=0), 1)

    @property
    def answers(self) -> list[Finding]:
        """The strongest finding in each answer. An exercise's code and its mistakes are one answer."""
        strongest: dict[tuple[bool, str], Finding] = {}
        for finding in self.findings:
            strongest.setdefault((finding.kind == "written", finding.name), finding)
        return list(strongest.values())

    def names(self, kind: Kind) -> list[str]:
        """Return the questions or exercises with evidence of one kind."""
        return [finding.name for finding in self.findings if finding.kind == kind]


@dataclass(frozen=True)
class SideBySide:
    first: list[Passage]
    second: list[Passage]
    second_name: str  # of the second entrant's question or exercise
    shared_runs: int
    unique_runs: int  # those of them that nobody else has


class Comparison:
    """The class's submissions, compared with each other and with further `sources`."""

    def __init__(self, lab: Lab, students: Sequence[Entrant], sources: Sequence[Entrant] = ()) -> None:
        self.students, self.sources = students, sources
        self._entrants = entrants = [*students, *sources]
        cells = [cell for release in (lab, *lab.earlier) for cell in release.cells]
        prose = [cell.source for cell in cells]
        prose += [question for entrant in entrants for question in entrant.questions]
        words = RunFinder(word_tokens, WORDS_IN_A_RUN, prose)
        code = RunFinder(code_tokens, TOKENS_IN_A_RUN, [cell.source for cell in cells if cell.kind == "code"])
        self._finders: dict[Kind, RunFinder] = {"written": words, "code": code}
        self._runs = {
            kind: Features(self._runs_in(entrant, kind) for entrant in entrants) for kind in self._finders
        }
        self._mistakes = Features(map(_mistakes_by_exercise, entrants))

    def pairs(self) -> list[Pair]:
        """Return the pairs that share more than chance explains, likeliest first."""
        findings: dict[tuple[int, int], list[Finding]] = defaultdict(list)
        for kind, name, scores in self._scores():
            for first, second in zip(*np.nonzero(np.triu(scores)), strict=True):
                # Rounded, so that the order in which a sum was taken can't decide a tie.
                if score := round(float(scores[first, second]), 1):
                    findings[first, second].append(Finding(kind, name, score))
        pairs = [
            Pair(self._entrants[first], self._entrants[second], _strongest_first(found))
            for (first, second), found in sorted(findings.items())
        ]
        return sorted((pair for pair in pairs if pair.score >= LEAST_SCORE), key=lambda pair: -pair.score)

    def side_by_side(self, pair: Pair, kind: Kind, name: str) -> SideBySide:
        """Return an answer of the first entrant beside the closest answer of the second."""
        finder, text = self._finders[kind], _texts(pair.first, kind)[name]
        own = finder.runs(text)
        shared = {other: own & runs for other, runs in self._runs_in(pair.second, kind).items()}
        closest = max(shared, key=lambda other: (len(shared[other]), other == name))
        return SideBySide(
            finder.passages(text, shared[closest]),
            finder.passages(_texts(pair.second, kind)[closest], shared[closest]),
            closest,
            len(shared[closest]),
            sum(self._runs[kind].holders(run) == 2 for run in shared[closest]),
        )

    def shared_mistakes(self, pair: Pair, exercise: str) -> dict[Mistake, int]:
        """Return the mistakes that both made in an exercise, each with how many others made it."""
        shared = sorted(pair.first.mistakes & pair.second.mistakes, key=lambda mistake: mistake.signature)
        return {
            mistake: self._mistakes.holders(mistake) - 2 for mistake in shared if mistake.exercise == exercise
        }

    def _scores(self) -> Iterator[tuple[Kind, str, NDArray[np.float64]]]:
        """Yield, for each kind of evidence and each answer, the score of each student with each entrant."""
        may_share, size = self._may_share(), len(self.students)
        for kind, (worth, most) in _WORTH_AND_CAP.items():
            features = self._mistakes if kind == "mistake" else self._runs[kind]
            for name in dict.fromkeys(name for student in self.students for name in _texts(student, kind)):
                overlap = features.overlap(name, size)
                excess = beyond_chance(by_likeness(overlap) if kind == "code" else overlap, may_share)
                # It must not matter which of two students comes first.
                excess[:, :size] = (excess[:, :size] + excess[:, :size].T) / 2
                yield kind, name, np.minimum(worth * excess, most)

    def _may_share(self) -> NDArray[np.bool_]:
        """Return, for each student and each entrant, whether they are the same or partners."""
        numbers: dict[str | int, int] = {}
        teams = np.array(
            [numbers.setdefault(entrant.team or place, place) for place, entrant in enumerate(self._entrants)]
        )
        same: NDArray[np.bool_] = np.equal.outer(teams[: len(self.students)], teams)
        return same

    def _runs_in(self, entrant: Entrant, kind: Kind) -> dict[str, set[Run]]:
        return {name: self._finders[kind].runs(text) for name, text in _texts(entrant, kind).items()}


def _texts(entrant: Entrant, kind: Kind) -> Mapping[str, str]:
    return entrant.written if kind == "written" else entrant.code


def _mistakes_by_exercise(entrant: Entrant) -> dict[str, list[Mistake]]:
    mistakes = defaultdict(list)
    for mistake in entrant.mistakes:
        mistakes[mistake.exercise].append(mistake)
    return mistakes


def _strongest_first(findings: list[Finding]) -> tuple[Finding, ...]:
    return tuple(sorted(findings, key=lambda finding: -finding.score))
