"""An exercise's known answers and what mistakes cost, from tests/hidden/<lab>/answers/<exercise>.toml."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, PlainValidator, model_validator

from autograder.errors import CourseError
from autograder.intake.answers import Answers
from autograder.intake.run_answers import RunAnswers
from autograder.lab import Cell, Lab
from autograder.settings import Section, read_toml

SOLUTION = "solution"
_SHARE = "a share of the exercise's points, above 0 and at most 1"


def _share(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value <= 1:
        raise ValueError(f"give {_SHARE}")
    return float(value)


def _share_or_flag(value: object) -> float | Literal["flag"]:
    try:
        return "flag" if value == "flag" else _share(value)
    except ValueError:
        raise ValueError(f'give {_SHARE}, or "flag"') from None


def _slug(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}", text):
        raise ValueError('an id is up to 64 letters, digits, hyphens and underscores, such as "no-scaling"')
    return text


def _dotted_name(text: str) -> str:
    if not all(part.isidentifier() for part in text.split(".")):
        raise ValueError('give a name or a dotted path, such as "sorted" or "numpy.argsort"')
    return text


def _one_line(text: str) -> str:
    return " ".join(text.split())


_Cost = Annotated[float, PlainValidator(_share)]
_Id = Annotated[str, AfterValidator(_slug)]
_Diagnosis = Annotated[str, AfterValidator(_one_line)]


class _Answer(Section):
    name: str
    code: str | None = None
    base: str | None = None  # the right answer that `edits` change; by default the first
    edits: tuple[tuple[str, str], ...] = ()


class _Mistake(Section):
    diagnosis: _Diagnosis
    cost: _Cost | None = None


class _Wrong(_Answer):
    mistake: _Id | None = None  # the id of a mistake that is stated elsewhere in the file
    id: _Id | None = None
    cost: _Cost | None = None
    diagnosis: _Diagnosis | None = None
    credit: Literal["most", "little"] | None = None

    @model_validator(mode="after")
    def _check_form(self) -> Self:
        if self.mistake is None and self.diagnosis is None:
            raise ValueError(f"{self.name!r} needs a `diagnosis`, or a `mistake` that has one")
        if self.mistake is not None and (self.id, self.cost, self.diagnosis) != (None, None, None):
            raise ValueError(
                f"{self.name!r} takes its id, cost and diagnosis from the mistake {self.mistake!r}. "
                "Remove them here, or remove `mistake`"
            )
        return self


class _Equivalent(Section):
    mutant: str
    reason: str


class _File(Section):
    stand_in: str | None = None
    unnamed_cost: _Cost = 0.25
    blank_costs: Mapping[str, _Cost] = {}
    forbid: tuple[Annotated[str, AfterValidator(_dotted_name)], ...] = ()
    forbid_cost: Annotated[float | Literal["flag"], PlainValidator(_share_or_flag)] = 1.0
    mistakes: Mapping[_Id, _Mistake] = {}
    right: tuple[_Answer, ...] = ()
    wrong: tuple[_Wrong, ...] = ()
    equivalent: tuple[_Equivalent, ...] = ()


@dataclass(frozen=True)
class KnownMistake:
    """What the known wrong answers with one diagnosis have in common."""

    id: str
    diagnosis: str
    cost: float | None  # a share of the exercise's points; None if the author gave none


@dataclass(frozen=True)
class Wrong:
    """A known wrong answer, with the id, cost and diagnosis of its mistake."""

    name: str
    code: str
    id: str
    cost: float | None
    diagnosis: str
    credit: Literal["most", "little"] | None  # by check weights: over half of the points, or at most a fifth
    base: str = ""  # the source that `edits` turn into `code`
    edits: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Known:
    """An exercise's known right and wrong answers, with what its mistakes cost."""

    stand_in: str | None  # correct code, on which later exercises are graded if this one fails
    right: dict[str, str]
    wrong: list[Wrong]
    equivalent: dict[str, str]  # mutants of the solution that change nothing, with the reason
    mistakes: dict[str, KnownMistake]  # by id
    unnamed_cost: float  # the share of the points that a mistake costs if it is none of those
    blank_costs: dict[str, float]  # the same for single blanks, by their line in the starter
    forbid: tuple[str, ...]
    forbid_cost: float | Literal["flag"]  # a share of the points, or a hold for a person

    def unnamed_cost_at(self, starter_line: str) -> float:
        """Return the cost of an unnamed mistake in what the student wrote for this line of the starter."""
        costs = [cost for blank, cost in self.blank_costs.items() if is_line_of(blank, starter_line)]
        return costs[0] if costs else self.unnamed_cost


def is_line_of(blank: str, starter_line: str) -> bool:
    """Tell whether a key of `blank_costs` is this line of the starter, spaces and a comment aside."""
    key, line = "".join(blank.split()), "".join(starter_line.split())
    return line == key or line.startswith(f"{key}#")


def read_known(suites: Path, exercise: str, solution: str) -> Known:
    """Read an exercise's file of known answers. An exercise without a file has the defaults."""
    path = suites / "answers" / f"{exercise}.toml"
    file = read_toml(path, _File) if path.exists() else _File()
    names = [SOLUTION, *(answer.name for answer in (*file.right, *file.wrong))]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise CourseError(f"{path}: the name {repeated[0]!r} is taken. Give each answer its own.")
    right: dict[str, str] = {}

    def base_of(answer: _Answer) -> tuple[str, str]:
        base = answer.base or next(iter(right), SOLUTION)
        code = answer.code or {SOLUTION: solution, **right}.get(base)
        if code is None or not (answer.code or answer.edits):
            raise CourseError(f"{path}, {answer.name!r}: give `code`, or `edits` to an earlier right answer.")
        return base, code

    def code_of(answer: _Answer) -> str:
        base, code = base_of(answer)
        for old, new in answer.edits:
            if (count := code.count(old)) != 1:
                raise CourseError(
                    f"{path}, {answer.name!r}: {old!r} must occur once in {base!r}, not {count} times."
                )
            code = code.replace(old, new)
        return code

    for answer in file.right:
        right[answer.name] = code_of(answer)
    mistakes = _mistakes_in(file, path)
    wrong = []
    for entry in file.wrong:
        mistake = _mistake_of(entry, mistakes, path)
        priced = (mistake.id, mistake.cost, mistake.diagnosis, entry.credit)
        wrong.append(Wrong(entry.name, code_of(entry), *priced, base_of(entry)[1], entry.edits))
    if unused := sorted(mistakes.keys() - {answer.id for answer in wrong}):
        raise CourseError(
            f"{path}: no wrong answer has the mistake {unused[0]!r}, so it can't be recognised. "
            f'Add a [[wrong]] with mistake = "{unused[0]}", or remove the mistake.'
        )
    return Known(
        stand_in=file.stand_in,
        right=right,
        wrong=wrong,
        equivalent={entry.mutant: entry.reason for entry in file.equivalent},
        mistakes=mistakes,
        unnamed_cost=file.unnamed_cost,
        blank_costs=dict(file.blank_costs),
        forbid=file.forbid,
        forbid_cost=file.forbid_cost,
    )


def _mistakes_in(file: _File, path: Path) -> dict[str, KnownMistake]:
    """Gather one mistake for each diagnosis, from the [mistakes.ID] tables and the wrong answers."""
    stated: dict[str, list[tuple[str | None, float | None]]] = {}
    for slug, table in file.mistakes.items():
        stated.setdefault(table.diagnosis, []).append((slug, table.cost))
    for entry in file.wrong:
        if entry.diagnosis is not None:
            stated.setdefault(entry.diagnosis, []).append((entry.id, entry.cost))

    mistakes: dict[str, KnownMistake] = {}
    for diagnosis, statements in stated.items():
        ids = sorted({slug for slug, _ in statements if slug is not None})
        costs = sorted({cost for _, cost in statements if cost is not None})
        for kind, values in (("ids", ids), ("costs", costs)):
            if len(values) > 1:
                raise CourseError(
                    f"{path}: the diagnosis {diagnosis!r} has the {kind} {values[0]!r} and {values[1]!r}. "
                    "Wrong answers with one diagnosis share an id and a cost."
                )
        slug = ids[0] if ids else _derived_id(diagnosis)
        if slug in mistakes:
            raise CourseError(
                f"{path}: the id {slug!r} has two diagnoses, {mistakes[slug].diagnosis!r} and {diagnosis!r}. "
                "Give each its own id."
            )
        mistakes[slug] = KnownMistake(slug, diagnosis, costs[0] if costs else None)
    return mistakes


def _derived_id(diagnosis: str) -> str:
    """Make an id from a diagnosis's first words and its digest, so that no other entry affects it."""
    words = re.findall(r"[a-z0-9]+", diagnosis.lower())[:4]
    return "-".join([*words, hashlib.sha256(diagnosis.encode()).hexdigest()[:8]])[-64:].lstrip("-")


def _mistake_of(entry: _Wrong, mistakes: Mapping[str, KnownMistake], path: Path) -> KnownMistake:
    for mistake in mistakes.values():
        if mistake.id == entry.mistake or mistake.diagnosis == entry.diagnosis:
            return mistake
    raise CourseError(
        f"{path}, {entry.name!r}: there is no mistake {entry.mistake!r}. "
        f"Correct the id, or add [mistakes.{entry.mistake}] with a `diagnosis` and a `cost`."
    )


def answers_from(lab: Lab, sources: Mapping[str, str]) -> Answers:
    """Return the answers of a notebook whose exercises hold `sources`, one cell for each.

    In a lab that runs, they stand among the lab's other cells, and `sources` may fill its code questions too.
    """
    if lab.runs:
        cells = [replace(cell, source=sources.get(cell.grade_id or "", cell.source)) for cell in lab.cells]
        return RunAnswers(lab, cells)
    return Answers(
        lab, [Cell(number, "code", sources[name]) for number, name in enumerate(lab.names, start=1)]
    )
