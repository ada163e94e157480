"""A report as Gradescope's results.json. Every text is marked as plain, since some of it is the student's."""

import textwrap
from typing import Any

from autograder.errors import GraderError
from autograder.grading.wording import further_diagnosis, mistake_texts
from autograder.report import ExerciseReport, Report

_PLAIN = {"output_format": "text", "name_format": "text"}


def results(report: Report, visibility: str) -> dict[str, Any]:
    """Return the content of results.json. Raise `GraderError` if the grader failed on the submission."""
    if report.status == "grader_error":
        raise GraderError(" ".join(report.notes))
    common = {"output_format": "text", "stdout_visibility": "hidden"}
    if report.score is None:
        # Gradescope shows a student nothing from results that lack a score.
        lines = ["Your submission was not graded, and this 0 is not a grade. Submit again.", *report.notes]
        return {"score": 0, "output": "\n".join(lines), "visibility": "visible", **common}
    tests = [_receipt(report), *(_exercise(exercise, visibility) for exercise in report.exercises)]
    return {"score": report.score, "visibility": visibility, "tests": tests, **common}


def _receipt(report: Report) -> dict[str, Any]:
    """Return the entry that a student sees at once. Nothing in it depends on a hidden check."""
    gaps = {
        "Not attempted": [
            exercise.name for exercise in report.exercises if exercise.outcome == "not_attempted"
        ],
        "Written answers that are empty": [answer.name for answer in report.written if not answer.text],
    }
    lines = [f"Read {report.file}.", *report.notes]
    lines += [f"{title}: {', '.join(names)}." for title, names in gaps.items() if names]
    status = "failed" if any(gaps.values()) else "passed"
    shown = {"status": status, "output": "\n".join(lines), "visibility": "visible"}
    return {"name": "Your notebook", **shown, **_PLAIN}


def _exercise(exercise: ExerciseReport, visibility: str) -> dict[str, Any]:
    lines = [further_diagnosis(exercise), *exercise.notes]
    lines += [*exercise.doubts, *mistake_texts(exercise)]
    shown = {mistake.shown_check for mistake in exercise.mistakes}
    by_weight = exercise.basis not in ("repair", "match")
    for check in exercise.checks:
        points = f" ({check.score:g}/{check.max_score:g})" if by_weight else ""
        lines.append(f"{'Withdrawn' if check.void else check.outcome.capitalize()}: {check.name}{points}")
        if check.void or check.folded or check.name in shown:
            continue
        place = check.location and f"Cell {check.location.cell}, line {check.location.line}"
        details = [check.message, place, check.hint and f"Hint: {check.hint}"]
        lines += [textwrap.indent(detail, "    ") for detail in details if detail]
    return {
        "name": exercise.name,
        "score": exercise.score,
        "max_score": exercise.max_score,
        "status": "passed" if exercise.outcome == "passed" else "failed",
        "output": "\n".join(filter(None, lines)),
        "visibility": visibility,
        **_PLAIN,
    }
