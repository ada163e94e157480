"""What is wrong with a master, as far as reading it tells. Every problem is listed, not only the first."""

import ast
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import nbformat

from autograder.authoring.leaks import leaks_in_master
from autograder.authoring.references import dead_pictures, missing_files
from autograder.course import Course
from autograder.errors import CourseError
from autograder.grading.grader import suite_problems
from autograder.grading.known import read_known
from autograder.master.files import lab_files
from autograder.master.rubric import require_items_add_up
from autograder.master.versions import Notebook, cell_problems, solutions


@dataclass(frozen=True)
class Problems:
    blocking: list[str]  # with these, the lab can't be built and graded
    others: list[str]


def master_problems(course: Course, lab: str) -> Problems:
    """Return all that is wrong with a lab's master, its files and its known answers, without running any."""
    master, folder = course.master(lab), course.master_path(lab).parent
    blocking = list(_format_problems(course, lab, master))
    if not _has_cells(master):
        return Problems(blocking, [])
    faulty = cell_problems(lab, master)
    blocking += [problem for _, problem in faulty]
    blocking += _exercise_problems(course, lab, master)
    blocking += [
        f"source/{lab}/{path.name} is a second notebook, and a lab has one. Move it."
        for path in sorted(folder.glob("[!.]*.ipynb"))
        if path != course.master_path(lab)
    ]
    files = lab_files(folder)
    others = [*dead_pictures(lab, master, files), *missing_files(lab, master, files)]
    if "check.py" in files:
        others.append(f"source/{lab}/check.py has the name of the students' own check. Rename it.")
    sound = [cell for cell in master["cells"] if not any(cell is other for other, _ in faulty)]
    for cell in sound:
        try:
            require_items_add_up(lab, {"cells": [cell]})
        except CourseError as error:
            others.append(str(error))
    if blocking:  # otherwise the release itself is searched
        others += leaks_in_master(lab, {**master, "cells": sound})
    return Problems(blocking, others)


def _has_cells(master: Notebook) -> bool:
    cells = master.get("cells")
    keys = {"cell_type", "metadata", "source"}
    return isinstance(cells, list) and all(isinstance(cell, dict) and keys <= cell.keys() for cell in cells)


def _format_problems(course: Course, lab: str, master: Notebook) -> Iterator[str]:
    try:
        with warnings.catch_warnings():
            # nbformat would invent missing and repeated ids, differently at every build.
            warnings.simplefilter("error", FutureWarning)
            nbformat.validate(master)
        if master["nbformat_minor"] < 5:
            raise nbformat.ValidationError("its cells have no ids")
    except (nbformat.ValidationError, FutureWarning) as error:
        cause = str(error).split("\n")[0].split(". ")[0]
        yield f"{course.master_path(lab)} is invalid ({cause}). Save it from JupyterLab."


def _exercise_problems(course: Course, lab: str, master: Notebook) -> Iterator[str]:
    solved = solutions(master)
    yield from suite_problems(lab, list(solved), course.suites(lab))
    for name, solution in solved.items():
        if is_variable(name, solution) and not course.runs(lab):
            yield (
                f"{lab}, cell {name!r}: the answer is a variable, so the notebook has to be run. "
                f"Put `run = true` under [labs.{lab}] in course.toml."
            )
        try:
            read_known(course.suites(lab), name, solution)
        except CourseError as error:
            yield str(error)
    limited = course.settings.of_lab(lab).exercise_limits
    for name in sorted(limited.keys() - solved.keys()):
        yield f"course.toml has labs.{lab}.exercise_limits.{name}, and {lab} has no such exercise."


def is_variable(name: str, solution: str) -> bool:
    """Tell whether a solution sets its name by an assignment, and not by `def` or `class`."""
    try:
        body = ast.parse(solution).body
    except SyntaxError:
        return False
    if any(isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name == name for node in body):
        return False
    names = [node for statement in body for node in ast.walk(statement) if isinstance(node, ast.Name)]
    return any(node.id == name and isinstance(node.ctx, ast.Store) for node in names)
