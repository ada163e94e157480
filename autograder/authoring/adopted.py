"""Releases an adopted lab with nbgrader's own passes, once its masters pass their tests."""

import copy
import logging
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbformat
from nbformat.v4.nbjson import writes
from nbgrader.converters import GenerateAssignment
from nbgrader.nbgraderformat import MetadataValidator
from nbgrader.preprocessors import IncludeHeaderFooter, InstantiateTests, SaveCells
from traitlets.utils.importstring import import_item

from autograder.adopted.grader import AdoptedGrader
from autograder.course import Course
from autograder.errors import CourseError
from autograder.files import write_whole
from autograder.master.assignment import Assignment
from autograder.master.files import folder_content
from autograder.master.nbgrader_notebook import MasterNotebook
from autograder.running import copy_files
from autograder.sandbox.confinement import offered

_NEAR_MARKER = re.compile(r"^\W*(BEGIN|END)[ _-]*(SOLUTION|HIDDEN|MARK)[A-Z _-]*\W*$", re.I | re.M)
# The master comes with its header and footer, and the gradebook hears of a release only once it is good.
_LEFT_OUT = (IncludeHeaderFooter, InstantiateTests, SaveCells)


def release_adopted(course: Course, lab: str) -> list[str]:
    """Put the lab into the release folder, and return remarks for its author.

    Raises `CourseError` with all of the masters' problems, and then changes nothing.
    """
    assignment = course.assignment(lab)
    with course.scratch("release") as stage:
        problems = _build(assignment, stage / lab)
        with AdoptedGrader(course, lab, offered()) as grader:
            problems += grader.unsolved()
            remarks = grader.earned_by_blanks()
        if problems:
            raise CourseError("\n".join(problems))
        if folder_content(stage / lab) != folder_content(assignment.release_folder):
            assignment.remember_releases()
            assignment.release_folder.parent.mkdir(parents=True, exist_ok=True)
            if assignment.release_folder.exists():
                shutil.move(assignment.release_folder, stage / f"{lab}.old")
            shutil.move(stage / lab, assignment.release_folder)
        assignment.remember_releases()
    return remarks


def is_stale(course: Course, lab: str) -> bool:
    """Tell whether the lab's release differs from what its masters give."""
    assignment = course.assignment(lab)
    with course.scratch("release") as stage:
        if problems := _build(assignment, stage / lab):
            raise CourseError("\n".join(problems))
        return folder_content(stage / lab) != folder_content(assignment.release_folder)


def _build(assignment: Assignment, folder: Path) -> list[str]:
    """Write the students' notebooks and files to `folder`. Return what is wrong with them."""
    problems = []
    for master in assignment.notebooks:
        place = f"{assignment.name}/{master.name}.ipynb"
        try:
            notebook = _generate(assignment, master)
        except Exception as error:  # nbgrader's passes, and the course's own, raise errors of any kind
            problems.append(f"{place}: nbgrader can't build it ({str(error).splitlines()[0]}).")
            continue
        problems += [f"{place}: {leak}." for leak in _leaks(master)]
        write_whole(folder / f"{master.name}.ipynb", writes(notebook) + "\n")
    copy_files({name.as_posix(): assignment.folder / name for name in assignment.files}, folder)
    return problems


def _generate(assignment: Assignment, master: MasterNotebook) -> Any:
    notebook = nbformat.from_dict(copy.deepcopy(master.version(lambda cell: cell.solved)))
    notebook = MetadataValidator().upgrade_notebook_metadata(notebook)
    resources = {"nbgrader": {"assignment": assignment.name, "notebook": master.name}}
    usual = GenerateAssignment.class_traits()["preprocessors"].default()
    for named in assignment.config.get("GenerateAssignment", "preprocessors", usual):
        kind = import_item(named) if isinstance(named, str) else named
        if not issubclass(kind, _LEFT_OUT):
            options = copy.deepcopy(assignment.config.options)
            notebook, resources = kind(config=options, log=logging.getLogger(__name__))(notebook, resources)
    return notebook


def _leaks(master: MasterNotebook) -> Iterator[str]:
    """Find the mistyped markers, around which nbgrader hands out a solution or a hidden test."""
    for cell in master.cells:
        near = _NEAR_MARKER.search(cell.released)
        if near and cell.role in ("answer", "question", "test", "task"):
            yield f"students would see `{near[0].strip()}` in cell {cell.grade_id!r}. Correct that marker"
