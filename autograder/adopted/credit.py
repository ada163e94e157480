"""What a test cell earns, from how it ended for the student and for the master's solution."""

import re
from dataclasses import dataclass

from autograder.grading.loaded_notebook import StepOutcome

# From version 2 on, NumPy shows a number as `np.float64(0.5)`, in which nbgrader sees no number.
_NUMPY_SCALAR = re.compile(r"np\.\w+\((?P<number>.*)\)|np\.(?P<truth>True|False)_")


@dataclass(frozen=True)
class Credit:
    score: float
    doubt: str | None = None  # continues "The test NAME ..."


def credit(outcome: StepOutcome, solved: StepOutcome, points: float) -> Credit:
    """Apply nbgrader's rule: a test that runs to its end earns its points, or the number that it ends on."""
    if outcome.stopped == "not run":
        return Credit(0, "was not run, since the notebook had used up its limits")
    if outcome.problem:
        return Credit(0, "fails for the master's own solution too" if solved.problem else None)
    value, expected = _value(outcome), _value(solved)
    if isinstance(value, float):
        if value > points + 1e-9:
            return Credit(points, f"ends on a number above its {points:g} points")
        if value > 0:
            return Credit(min(value, points))
        return Credit(0)  # zero, a negative number or nan
    if isinstance(expected, float):
        return Credit(0, "ends on no number, where the solution's ends on its score")
    if value is False and expected is True:
        return Credit(0, "ends on False, where the solution's ends on True")
    return Credit(points)


def _value(outcome: StepOutcome) -> float | bool | None:
    """Return the number or the truth value that a cell showed, if it showed one."""
    text = outcome.value or ""
    if scalar := _NUMPY_SCALAR.fullmatch(text):
        text = scalar["number"] or scalar["truth"]
    if text in ("True", "False"):
        return text == "True"
    try:
        return float(text)
    except ValueError:
        return None
