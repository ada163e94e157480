"""The notebook that formgrader shows: the lab's own cells in order, filled with the student's work.

Whatever the student did to the file, each graded cell is there once. Formgrader renders a notebook as it is,
in the instructor's Jupyter session, so of the student's text and outputs only inert forms are kept.
Of the lab's own code, which is the same for everyone, a marker sees only the student's outputs.
"""

import base64
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

from autograder.intake.work import Work
from autograder.lab import CHECK_PREFIX, TEXT_STUB, Cell, Lab
from autograder.pages.markup import markdown
from autograder.report import ExerciseReport, Report

MAX_OUTPUT_CHARACTERS = 20_000
RawCell = dict[str, Any]


def repaired(lab: Lab, release: Mapping[str, Any], work: Work, report: Report) -> dict[str, Any]:
    own, added = _placed(lab, work)
    exercises = {CHECK_PREFIX + exercise.name: exercise for exercise in report.exercises}
    cells = [_text("".join(f"> {note}\n\n" for note in report.notes), "notes")] if report.notes else []
    for cell, raw in zip((None, *lab.cells), (None, *release["cells"]), strict=True):
        if cell and raw:
            name = cell.grade_id or ""
            if name in exercises:
                source = f"# What the hidden checks of {exercises[name].name} found:"
                cells.append(raw | {"source": source, "outputs": _verdict(exercises[name])})
            elif work.written.get(name):
                answer = _inert(work.written[name], _pictures(work, work.written[name]))
                cells.append(raw | {"source": cell.source.replace(TEXT_STUB, f"\n{answer}\n")})
            elif cell.kind == "code" and cell.number in own:
                theirs = raw | _code(work, own[cell.number])
                if name in lab.names or theirs["source"].strip() != cell.source.strip():
                    cells.append(theirs)
                elif theirs["outputs"]:
                    cells.append(theirs | {"metadata": {"transient": {"remove_source": True}}})
            elif cell.kind != "code" or name in lab.names:
                cells.append(raw)
        for extra in added[cell.number if cell else 0]:
            identity = f"added-{extra.number}"
            if extra.kind in ("code", "oversized"):
                cells.append({"cell_type": "code", "id": identity, "metadata": {}, **_code(work, extra)})
            else:
                cells.append(_text(extra.source, identity, _pictures(work, extra.source)))
    return {**release, "nbformat_minor": max(release["nbformat_minor"], 5), "cells": cells}


def _placed(lab: Lab, work: Work) -> tuple[dict[int, Cell], dict[int, list[Cell]]]:
    """By the number of a lab's cell: the student's version of it, and the cells they added after it."""
    numbers = {cell.grade_id: cell.number for cell in lab.cells}
    own = {numbers[name]: cell for name in lab.names if (cell := work.answers.cell(name))}
    answers = {cell.number: number for number, cell in own.items()}
    known = {key: cell for cell in lab.cells for key in (cell.source, cell.id, cell.grade_id) if key}
    printed = {line.strip() for question in lab.questions for line in question.starter.split("\n")}
    written = "\n".join(work.written.values())

    added: dict[int, list[Cell]] = defaultdict(list)
    last = 0
    for cell in work.cells:
        twin = next((known[key] for key in (cell.grade_id, cell.id, cell.source) if key in known), None)
        is_code = cell.kind in ("code", "oversized")
        lines = [line.replace(TEXT_STUB, "").strip() for line in cell.source.split("\n")]
        if cell.number in answers:
            last = answers[cell.number]
        elif twin and twin.number not in own and is_code == (twin.kind == "code"):
            own[twin.number], last = cell, twin.number
        elif any(lines) and (is_code or not all(line in printed or line in written for line in lines)):
            added[last].append(cell)
    return own, added


def _verdict(exercise: ExerciseReport) -> list[dict[str, Any]]:
    lines = [*exercise.notes, *([f"Diagnosis: {exercise.diagnosis}"] if exercise.diagnosis else [])]
    for check in exercise.checks:
        lines.append(f"{check.outcome}: {check.name}")
        lines += [f"    {line}" for line in check.message.splitlines()]
    # nbgrader reads the score from this output, and gives full marks for anything but a plain number.
    score = {"text/plain": repr(float(min(max(exercise.score, 0), exercise.max_score)))}
    return [
        {"output_type": "stream", "name": "stdout", "text": "\n".join(lines)},
        {"output_type": "execute_result", "execution_count": None, "metadata": {}, "data": score},
    ]


def _text(source: str, identity: str, pictures: Mapping[str, str] | None = None) -> RawCell:
    return {"cell_type": "markdown", "id": identity, "metadata": {}, "source": _inert(source, pictures)}


def _inert(source: str, pictures: Mapping[str, str] | None) -> str:
    """One line of HTML, in which a second pass of Markdown finds nothing to interpret."""
    html = str(markdown(source, pictures)).strip()
    return "<div>" + re.sub(r"[\n$\\]", lambda match: f"&#{ord(match[0])};", html) + "</div>"


def _pictures(work: Work, text: str) -> dict[str, str]:
    """The pasted pictures that `text` refers to. Jupyter repeats their names from cell to cell."""
    if "attachment:" not in text:
        return {}
    pictures = {}
    likeliest_last = sorted(
        work.cells, key=lambda cell: sum(line in text for line in cell.source.split("\n"))
    )
    for cell in likeliest_last:
        for name, bundle in _mapping(_raw(work, cell).get("attachments")).items():
            for kind, data in _mapping(bundle).items():
                pictures[f"attachment:{quote(_string(name))}"] = f"data:{kind};base64,{_base64(data)}"
    return pictures


def _code(work: Work, cell: Cell) -> RawCell:
    outputs = _raw(work, cell).get("outputs")
    kept = [kept for each in outputs for kept in _output(_mapping(each))] if isinstance(outputs, list) else []
    source = cell.source[:MAX_OUTPUT_CHARACTERS] if cell.kind == "oversized" else cell.source
    return {"source": source, "execution_count": None, "outputs": kept[:200]}


def _output(output: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    data = _mapping(output.get("data"))
    shown = {kind: picture for kind in ("image/png", "image/jpeg") if (picture := _base64(data.get(kind)))}
    if not shown and (drawing := _string(data.get("image/svg+xml"))):
        # Inside an <img>, a drawing can't run a script.
        address = f"data:image/svg+xml;base64,{base64.b64encode(drawing.encode()).decode()}"
        shown = {"text/html": f'<img src="{address}">'}
    text = _string(output.get("text") or data.get("text/plain") or data.get("text/markdown"))
    if output.get("output_type") == "error":
        text = f"{_string(output.get('ename'))}: {_string(output.get('evalue'))}"
    if shown:
        yield {"output_type": "display_data", "metadata": {"alt": "A figure"}, "data": shown}
    elif text:
        # A progress bar redraws its line after each carriage return.
        text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
        cut = "\n[cut]" if len(text) > MAX_OUTPUT_CHARACTERS else ""
        yield {"output_type": "stream", "name": "stdout", "text": text[:MAX_OUTPUT_CHARACTERS] + cut}


def _raw(work: Work, cell: Cell) -> Mapping[str, Any]:
    return _mapping(work.notebook["cells"][cell.number - 1])


def _mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _string(value: object) -> str:
    lines = value if isinstance(value, list) else [value]
    return "".join(line for line in lines if isinstance(line, str)).encode(errors="replace").decode()


def _base64(value: object) -> str:
    text = _string(value).replace("\n", "")
    return text if re.fullmatch(r"[A-Za-z0-9+/=]*", text) else ""
