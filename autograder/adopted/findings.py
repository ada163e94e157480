"""Builds the part of a report that is about one test cell.

Scores come from a run with the hidden tests. Code in that run can read them, so every text that a student
sees comes from a run without them.
"""

import builtins
import re
from collections.abc import Mapping
from dataclasses import dataclass

from autograder.adopted.programs import Script
from autograder.adopted.reading import StudentCopy
from autograder.grading.loaded_notebook import StepOutcome
from autograder.grading.outcome import Failure
from autograder.master.nbgrader_notebook import MasterCell
from autograder.report import CheckReport, ExerciseReport, Listing, Location, Statement

Outcomes = Mapping[int, StepOutcome]  # by the cell's number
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
    name, has_failed = copy.name_of(test.grade_id), bool(runs.scored[number].problem)
    base = ExerciseReport(
        name=name, outcome="not_attempted", score=score, max_score=test.points, version=copy.versions[name]
    )
    is_blank = cells and copy.master.answers_under(test) and not any(cell.is_work for cell in answer)
    if has_failed and is_blank:
        return base.model_copy(update={"notes": [f"Cell {cells[-1].number} still holds the starter code."]})

    is_right = not has_failed and score == test.points
    failure = None if is_right else _failure(runs, number, score)
    check = _check(_title(copy, test), test, score, failure)
    if check.location and (blamed := runs.script.cells[check.location.cell].own) and blamed not in cells:
        cells.insert(0, blamed)
    stopped_above = [runs.shown.get(cell.number) for cell in cells] if has_failed else []
    fields = {
        "outcome": "passed" if is_right else "partial" if score else "failed",
        "checks": [check],
        "notes": [
            outcome.problem
            for outcome in stopped_above
            if outcome and outcome.problem and outcome.problem != check.headline
        ][:3],
        "code": [Listing(cell=cell.number, source=cell.source) for cell in cells],
        "program": [
            Statement(cell=cell.own.number, line=1, source=cell.own.source) for cell in answer if cell.own
        ],
    }
    return base.model_copy(update=fields)


def _title(copy: StudentCopy, test: MasterCell) -> str:
    """Name a test by its docstring or first comment, or else by the heading above it."""
    above = copy.master.cells[: copy.master.cells.index(test)]
    headings = [text for cell in above if cell.kind == "markdown" for text in _HEADING.findall(cell.released)]
    own = _TITLE.match(test.released)
    title = own[1] if own else f"The test under “{headings[-1]}”" if headings else "The test cell"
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
    kind = (shown.raised or ("an error",))[0]
    headline = "The test failed" if kind == "AssertionError" else f"The test raised {kind}"
    return Failure(
        headline + (f": {shown.text}" if shown.text else "."), {}, line=_line(script, shown.location)
    )


def _is_students(script: Script, location: tuple[int, int] | None) -> bool:
    return bool(location and _line(script, location) and not script.cells[location[0]].fixed)


def _line(script: Script, location: tuple[int, int] | None) -> str | None:
    """Return a line of the notebook as students see it."""
    if not location or location[0] not in script.cells:
        return None
    lines = script.source(location[0], hidden=False).split("\n")
    return lines[location[1] - 1].strip()[:200] if 1 <= location[1] <= len(lines) else None
