"""What is compared: the answers of a submission, of an earlier term's student, or of the solutions."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from autograder.intake.view import View
from autograder.program import Step
from autograder.report import ExerciseReport, Report, Statement
from autograder.shown import ShownCell

_Source = Statement | Step | ShownCell
_PASTED_PICTURE = re.compile(r"data:image/[^\s)\"']+")


@dataclass(frozen=True)
class Mistake:
    exercise: str
    signature: str  # equal for all who made it
    text: str = field(compare=False)


@dataclass(frozen=True)
class Entrant:
    """One set of answers that takes part in the comparison."""

    id: str
    written: Mapping[str, str]  # by question
    code: Mapping[str, str]  # by exercise, or by question where a person marks the code
    mistakes: frozenset[Mistake] = frozenset()
    questions: tuple[str, ...] = ()  # as they were asked
    name: str = ""  # the student's, where it is known
    team: str | None = None  # equal for those who may share their work


def from_report(report: Report) -> Entrant:
    """Return the answers and the mistakes of a graded submission."""
    programs: dict[str, Sequence[_Source]] = {
        exercise.name: _program(exercise) for exercise in report.exercises
    }
    return Entrant(
        report.student,
        {answer.name: _without_pictures(answer.text) for answer in report.written},
        _code(programs | {answer.name: _own_cells(answer.name, answer.cells) for answer in report.written}),
        frozenset(mistake for exercise in report.exercises for mistake in _mistakes(exercise)),
        tuple(answer.question for answer in report.written if answer.question),
        report.receipt.name or "",
    )


def from_view(student: str, view: View) -> Entrant:
    """Return the answers in a notebook that was read but not run, so that its mistakes are unknown."""
    programs: dict[str, Sequence[_Source]] = {name: answer.program for name, answer in view.code.items()}
    return Entrant(
        student,
        {name: _without_pictures(answer.text) for name, answer in view.written.items()},
        _code(programs | {name: _own_cells(name, answer.cells) for name, answer in view.written.items()}),
        questions=tuple(answer.question for answer in view.written.values()),
    )


def _without_pictures(text: str) -> str:
    return _PASTED_PICTURE.sub("picture", text)


def _own_cells(question: str, cells: Iterable[ShownCell]) -> list[ShownCell]:
    """Return the code that answers a question. The cells that are shown with a task belong to none."""
    return [cell for cell in cells if cell.name == question and cell.kind == "code"]


def _program(exercise: ExerciseReport) -> list[Statement]:
    """Return an answer's statements. Reports of the first release hold only its cells."""
    cells = [Statement(cell=listing.cell, line=1, source=listing.source) for listing in exercise.code]
    return exercise.program or cells


def _code(programs: Mapping[str, Iterable[_Source]]) -> dict[str, str]:
    """Return each exercise's code. A statement that several answers need counts for the first alone."""
    code, seen = {}, set[str]()
    for exercise, statements in programs.items():
        own = [statement.source for statement in statements if statement.source not in seen]
        seen.update(own)
        code[exercise] = "\n\n".join(own)
    return code


def _mistakes(exercise: ExerciseReport) -> list[Mistake]:
    """Return what is wrong with an answer. To leave a blank is no mistake that could be copied."""
    if exercise.basis != "checks":
        # A known mistake is identified by its text, since a report scored by "checks" has nothing else.
        return [
            Mistake(exercise.name, mistake.text or mistake.group, mistake.text or _unnamed(mistake.checks))
            for mistake in exercise.mistakes
            if mistake.kind == "wrong" and (mistake.id or exercise.basis == "repair")
        ]
    failed = [check for check in exercise.checks if check.outcome == "failed"]
    if not failed or any("???" in statement.source for statement in _program(exercise)):
        return []
    if exercise.diagnosis:
        return [Mistake(exercise.name, exercise.diagnosis, exercise.diagnosis)]
    if len(failed) == len(exercise.checks):
        return []  # any crash looks like this
    signature = repr([(check.name, check.got) for check in failed])
    return [Mistake(exercise.name, signature, _unnamed([check.name for check in failed]))]


def _unnamed(checks: Sequence[str]) -> str:
    return f"These checks fail in the same way: {'; '.join(title.rstrip('.') for title in checks)}."
