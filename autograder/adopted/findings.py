"""Builds the part of a report that is about one test cell.

Scores come from a run with the hidden tests. Code in that run can read them, so every text that a student
sees comes from a run without them.
"""

import builtins
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from autograder.adopted.programs import Script
from autograder.adopted.reading import StudentCopy
from autograder.grading.loaded_notebook import StepOutcome
from autograder.grading.outcome import Failure
from autograder.lab import Cell
from autograder.master.nbgrader_notebook import MasterCell
from autograder.report import CheckReport, ExerciseReport, Listing, Location, Statement

Outcomes = Mapping[int, StepOutcome]  # by the cell's number
_MAX_NOTES = 3
_ERRORS = {name for name, value in vars(builtins).items() if isinstance(value, type)}
_TITLE = re.compile(r"""\s*(?:#+|\"{3}|'{3})\s*(\w[^\n]{2,150}?)\s*(?:\"{3}|'{3}|\n|$)""")
_HEADING = re.compile(r"^#{1,6} +(\S[^\n]{0,100}?)\s*$", re.MULTILINE)


@dataclass(frozen=True)
class Runs:
    script: Script
    scored: Outcomes  # with the hidden tests
    shown: Outcomes  # without them; has every cell down to the last test that failed


def report_test(copy: StudentCopy, runs: Runs, number: int, score: float) -> ExerciseReport:
    """Report on the test that ran as the cell with this number."""
    test = runs.script.cells[number].fixed
    assert test
    answer = copy.answer_to(test)
    cells = [cell.own for cell in answer if cell.own]
    name = copy.name_of(test.grade_id)
    has_failed = bool(runs.scored[number].problem)
    base = ExerciseReport(
        name=name, outcome="not_attempted", score=score, max_score=test.points, version=copy.versions[name]
    )
    is_blank = cells and copy.master.answers_under(test) and not any(cell.is_work for cell in answer)
    if has_failed and is_blank:
        return base.model_copy(update={"notes": [f"Cell {cells[-1].number} still holds the starter code."]})

    is_right = not has_failed and score == test.points
    failure = None if is_right else _failure(runs, number, score)
    check = _check(_title(copy, test), test, score, failure)
    if check.location:
        blamed = runs.script.cells[check.location.cell].own
        if blamed and blamed not in cells:
            cells.insert(0, blamed)
    if is_right:
        outcome = "passed"
    elif score:
        outcome = "partial"
    else:
        outcome = "failed"
    fields = {
        "outcome": outcome,
        "checks": [check],
        "notes": _other_problems(runs, cells, check) if has_failed else [],
        "code": [Listing(cell=cell.number, source=cell.source) for cell in cells],
        "program": [
            Statement(cell=cell.own.number, line=1, source=cell.own.source) for cell in answer if cell.own
        ],
    }
    return base.model_copy(update=fields)


def _other_problems(runs: Runs, cells: Iterable[Cell], check: CheckReport) -> list[str]:
    """Return the first errors of an answer's own cells, but for the error that the check shows."""
    problems = [runs.shown[cell.number].problem for cell in cells if cell.number in runs.shown]
    return [problem for problem in problems if problem and problem != check.headline][:_MAX_NOTES]


def _title(copy: StudentCopy, test: MasterCell) -> str:
    """Name a test by its docstring or first comment, or else by the heading above it."""
    above = copy.master.cells[: copy.master.cells.index(test)]
    headings = [text for cell in above if cell.kind == "markdown" for text in _HEADING.findall(cell.released)]
    if own := _TITLE.match(test.released):
        title = own[1]
    elif headings:
        title = f"The test under “{headings[-1]}”"
    else:
        title = "The test cell"
    return f"{title} ({copy.master.name}.ipynb)" if len(copy.assignment.graded_notebooks) > 1 else title


def _check(name: str, test: MasterCell, score: float, failure: Failure | None) -> CheckReport:
    if not failure:
        return CheckReport(name=name, outcome="passed", score=score, max_score=test.points)
    return CheckReport(
        name=name,
        outcome="failed",
        score=score,
        max_score=test.points,
        message=failure.message,
        headline=failure.headline,
        call=failure.call,
        line=failure.line,
        location=failure.location and Location(cell=failure.location[0], line=failure.location[1]),
    )


def _failure(runs: Runs, number: int, score: float) -> Failure:
    scored, script = runs.scored[number], runs.script
    if not scored.problem:
        return Failure(f"The test ran to its end, and gave {score:g} of its points.", {})
    if scored.stopped:
        return Failure(scored.problem, {})  # the engine's own words
    shown = runs.shown[number]
    if not shown.problem:
        kind = next((name for name in scored.raised if name in _ERRORS), "AssertionError")
        location = scored.location if _is_students(script, scored.location) else None
        headline = "A hidden test failed." if kind == "AssertionError" else f"A hidden test raised {kind}."
        return Failure(headline, {}, line=_line(script, location), location=location)
    if _is_students(script, shown.location):
        return Failure(shown.problem, {}, line=_line(script, shown.location), location=shown.location)
    kind = shown.raised[0] if shown.raised else "an error"
    headline = "The test failed" if kind == "AssertionError" else f"The test raised {kind}"
    headline += f": {shown.text}" if shown.text else "."
    return Failure(headline, {}, line=_line(script, shown.location))


def _is_students(script: Script, location: tuple[int, int] | None) -> bool:
    """Tell whether a location is a line in one of the student's own cells."""
    if not location or not _line(script, location):
        return False
    cell, _ = location
    return not script.cells[cell].fixed


def _line(script: Script, location: tuple[int, int] | None) -> str | None:
    """Return a line of the notebook as students see it."""
    if not location:
        return None
    cell, line = location
    if cell not in script.cells:
        return None
    lines = script.source(cell, hidden=False).split("\n")
    return lines[line - 1].strip()[:200] if 1 <= line <= len(lines) else None
