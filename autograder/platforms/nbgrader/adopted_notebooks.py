"""Writes the notebooks that formgrader shows for an adopted lab: one for each master, made from a report."""

import json
from pathlib import Path
from typing import Any

from autograder.adopted.reading import heading
from autograder.files import write_whole
from autograder.master.assignment import Assignment
from autograder.master.nbgrader_notebook import MasterNotebook
from autograder.platforms.nbgrader.adopted_gradebook import AdoptedGradebook
from autograder.platforms.nbgrader.gradebook import gradebook_id
from autograder.platforms.nbgrader.inherited import COPY_ENDING
from autograder.platforms.nbgrader.notebook import findings, note_cells, plain_cell
from autograder.report import Report
from autograder.results.currency import has_the_labs_answers
from autograder.results.records import Records
from autograder.shown import ShownCell


def write_adopted_notebooks(book: AdoptedGradebook, records: Records, version: str) -> None:
    """Write each submission's notebooks, where its report or the masters' `version` has changed."""
    made_from, assignment = book.notebook_stamps(), book.assignment
    for submission, summary in records.shelf.summaries().items():
        folder = assignment.config.folder("autograded") / gradebook_id(submission) / book.lab
        paths = {master: folder / f"{master.name}.ipynb" for master in assignment.graded_notebooks}
        filing, stamp = records.log.filing(submission), f"{summary.digest} {version}"
        is_usable = filing and filing.digest == summary.digest and has_the_labs_answers(summary, records.lab)
        is_current = made_from.get(submission) == stamp and all(path.exists() for path in paths.values())
        if summary.report.status == "graded" and is_usable and not is_current:
            report = records.report(submission)
            for master, path in paths.items():
                if submission not in made_from:
                    _set_aside(path)
                write_whole(path, json.dumps(_for_formgrader(assignment, master, report)))
            book.note_notebook(submission, stamp)


def _set_aside(path: Path) -> None:
    """Keep the notebook that nbgrader wrote."""
    copy = path.with_name(path.name + COPY_ENDING)
    if path.exists() and not copy.exists():
        write_whole(copy, path.read_bytes())


def _for_formgrader(assignment: Assignment, master: MasterNotebook, report: Report) -> dict[str, Any]:
    """Return one master's notebook for formgrader, filled with the student's work.

    Formgrader puts its boxes on the cells that have nbgrader's metadata, so each id's goes on one cell.
    """
    metadata = {cell.grade_id: {"nbgrader": cell.raw["metadata"].get("nbgrader")} for cell in master.cells}
    ids = {assignment.answer_name(master.name, grade_id): grade_id for grade_id in master.commented}
    exercises = {exercise.name: exercise for exercise in report.exercises}
    shown = _cells_of(assignment, master, report)
    last_answers = {cell.name: cell for cell in shown if cell.role == "exercise"}

    cells = note_cells(report)
    for position, cell in enumerate(shown):
        name, identity = cell.name or "", f"shown-{position}"
        raw = plain_cell(identity, cell)
        if cell.role == "check":
            raw["outputs"] = findings(exercises[name])
        if cell.role in ("check", "answer") and name in ids:
            raw["metadata"] = metadata[ids[name]]
        elif cell is last_answers.get(name) and master.commented.get(ids.get(name, "")):
            raw["metadata"] = metadata[master.commented[ids[name]][-1]]
        cells.append(raw)
    return {**master.raw, "nbformat_minor": 5, "cells": cells}


def _cells_of(assignment: Assignment, master: MasterNotebook, report: Report) -> list[ShownCell]:
    """Return the part of a report's notebook that lies under this master's heading."""
    headings = {heading(other).source: other for other in assignment.notebooks}
    cells, under = [], None
    for cell in report.notebook:
        if cell.role == "lab" and cell.source in headings:
            under = headings[cell.source]
        elif under is master:
            cells.append(cell)
    return cells
