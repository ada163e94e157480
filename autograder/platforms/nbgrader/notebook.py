"""The notebook that formgrader shows, made from a report.

Formgrader renders a notebook as it is, in the instructor's Jupyter session, so the student's text is written
as HTML that runs nothing. Of the lab's own code, a marker sees only the student's outputs.
"""

import html
import re
from collections.abc import Mapping
from typing import Any

from autograder.grading.wording import mistake_texts
from autograder.lab import CHECK_PREFIX, TEXT_STUB, Lab, joined
from autograder.pages.markup import markdown
from autograder.pages.notebook import shown_notebook
from autograder.report import ExerciseReport, Report
from autograder.shown import Output, ShownCell

RawCell = dict[str, Any]


def for_formgrader(report: Report, lab: Lab, release: Mapping[str, Any]) -> dict[str, Any]:
    """Return a report as a notebook, with each graded cell of `release` once, whatever the student did."""
    graded = {cell["metadata"].get("nbgrader", {}).get("grade_id"): cell for cell in release["cells"]}
    exercises = {exercise.name: exercise for exercise in report.exercises}
    cells = note_cells(report)
    for position, cell in enumerate(shown_notebook(report, lab)):
        name, identity = cell.name or "", f"shown-{position}"
        if cell.role == "exercise":
            cells.append(graded[name] | _code_fields(cell))
        elif cell.role == "check":
            source = f"# What the hidden checks of {name} found:"
            cells.append(
                graded[CHECK_PREFIX + name] | {"source": source, "outputs": findings(exercises[name])}
            )
        elif cell.role == "answer" and graded[name]["cell_type"] == "code":
            cells.append(graded[name] | _code_fields(cell))
        elif cell.role == "answer" and graded[name]["metadata"]["nbgrader"].get("task"):
            cells.append(graded[name] | {"source": _inert(cell.source, cell.pictures)})
        elif cell.role == "answer":
            answer = f"\n{_inert(cell.source, cell.pictures)}\n" if cell.source else TEXT_STUB
            cells.append(graded[name] | {"source": joined(graded[name]["source"]).replace(TEXT_STUB, answer)})
        elif cell.kind == "text" or cell.role != "lab":
            cells.append(plain_cell(identity, cell))
        elif cell.outputs:
            cells.append(plain_cell(identity, cell) | {"metadata": {"transient": {"remove_source": True}}})
    return {**release, "nbformat_minor": max(release["nbformat_minor"], 5), "cells": cells}


def findings(exercise: ExerciseReport) -> list[dict[str, Any]]:
    """Return the outputs of an exercise's grade cell: what its checks found, and its score."""
    lines = [*exercise.notes, *([f"Diagnosis: {exercise.diagnosis}"] if exercise.diagnosis else [])]
    lines += mistake_texts(exercise)
    for check in exercise.checks:
        lines.append(f"{check.outcome}: {check.name}")
        lines += [f"    {line}" for line in check.message.splitlines()]
    # nbgrader reads the score from this output, and gives full marks for anything but a plain number.
    score = {"text/plain": repr(float(min(max(exercise.score, 0), exercise.max_score)))}
    return [
        {"output_type": "stream", "name": "stdout", "text": "\n".join(lines)},
        {"output_type": "execute_result", "execution_count": None, "metadata": {}, "data": score},
    ]


def note_cells(report: Report) -> list[RawCell]:
    """Return a cell with the report's notes and doubts, or no cell if it has none."""
    notes = "".join(f"> {note}\n\n" for note in (*report.notes, *report.doubts))
    return [_text_cell("notes", _inert(notes, {}))] if notes else []


def plain_cell(identity: str, cell: ShownCell) -> RawCell:
    """Return a cell without nbgrader's metadata. Any text but the lab's own is made inert."""
    if cell.kind == "code":
        return {"cell_type": "code", "id": identity, "metadata": {}, **_code_fields(cell)}
    return _text_cell(identity, cell.source if cell.role == "lab" else _inert(cell.source, cell.pictures))


def _text_cell(identity: str, source: str) -> RawCell:
    return {"cell_type": "markdown", "id": identity, "metadata": {}, "source": source}


def _inert(source: str, pictures: Mapping[str, str]) -> str:
    """Render Markdown as one line of HTML, in which a second pass of Markdown finds nothing to interpret."""
    rendered = str(markdown(source, pictures)).strip()
    return "<div>" + re.sub(r"[\n$\\]", lambda match: f"&#{ord(match[0])};", rendered) + "</div>"


def _code_fields(cell: ShownCell) -> RawCell:
    return {"source": cell.source, "execution_count": None, "outputs": list(map(_output, cell.outputs))}


def _output(output: Output) -> dict[str, Any]:
    if not output.picture:
        return {"output_type": "stream", "name": "stdout", "text": output.text}
    # Inside an <img>, a drawing can't run a script.
    image = f'<img src="{html.escape(output.picture)}" alt="A figure">'
    return {"output_type": "display_data", "metadata": {}, "data": {"text/html": image}}
