"""An exercise's known answers, from tests/hidden/<lab>/answers/<exercise>.toml."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from autograder.errors import CourseError
from autograder.intake.answers import Answers
from autograder.intake.run_answers import RunAnswers
from autograder.lab import Cell, Lab
from autograder.settings import Section, read_toml

SOLUTION = "solution"


class _Answer(Section):
    name: str
    code: str | None = None
    base: str | None = None  # the right answer that `edits` change; by default the first
    edits: tuple[tuple[str, str], ...] = ()


class _Wrong(_Answer):
    diagnosis: str
    credit: Literal["most", "little"] | None = None


class _Equivalent(Section):
    mutant: str
    reason: str


class _File(Section):
    stand_in: str | None = None
    right: tuple[_Answer, ...] = ()
    wrong: tuple[_Wrong, ...] = ()
    equivalent: tuple[_Equivalent, ...] = ()


@dataclass(frozen=True)
class Wrong:
    name: str
    code: str
    diagnosis: str
    credit: Literal["most", "little"] | None  # over half of the points, or at most a fifth


@dataclass(frozen=True)
class Known:
    stand_in: str | None  # correct code, on which later exercises are graded if this one fails
    right: dict[str, str]
    wrong: list[Wrong]
    equivalent: dict[str, str]  # mutants of the solution that change nothing, with the reason


def read_known(suites: Path, exercise: str, solution: str) -> Known:
    path = suites / "answers" / f"{exercise}.toml"
    file = read_toml(path, _File) if path.exists() else _File()
    names = [SOLUTION, *(answer.name for answer in (*file.right, *file.wrong))]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise CourseError(f"{path}: the name {repeated[0]!r} is taken. Give each answer its own.")
    right: dict[str, str] = {}

    def code_of(answer: _Answer) -> str:
        base = answer.base or next(iter(right), SOLUTION)
        code = answer.code or {SOLUTION: solution, **right}.get(base)
        if code is None or not (answer.code or answer.edits):
            raise CourseError(f"{path}, {answer.name!r}: give `code`, or `edits` to an earlier right answer.")
        for old, new in answer.edits:
            if (count := code.count(old)) != 1:
                raise CourseError(
                    f"{path}, {answer.name!r}: {old!r} must occur once in {base!r}, not {count} times."
                )
            code = code.replace(old, new)
        return code

    for answer in file.right:
        right[answer.name] = code_of(answer)
    wrong = [
        Wrong(each.name, code_of(each), " ".join(each.diagnosis.split()), each.credit) for each in file.wrong
    ]
    return Known(file.stand_in, right, wrong, {each.mutant: each.reason for each in file.equivalent})


def answers_from(lab: Lab, sources: Mapping[str, str]) -> Answers:
    """The answers of a notebook that has just one cell for each exercise.

    In a lab that runs, they stand among the lab's other cells, and `sources` may fill its code questions too.
    """
    if lab.runs:
        cells = [replace(cell, source=sources.get(cell.grade_id or "", cell.source)) for cell in lab.cells]
        return RunAnswers(lab, cells)
    return Answers(
        lab, [Cell(number, "code", sources[name]) for number, name in enumerate(lab.names, start=1)]
    )
