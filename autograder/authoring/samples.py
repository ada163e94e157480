"""Synthetic submissions, made by filling in a release with known answers."""

import copy
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from autograder.course import Course
from autograder.files import write_whole
from autograder.grading.known import read_known
from autograder.lab import TEXT_STUB, joined
from autograder.master.versions import solutions


def filled(release: Mapping[str, Any], answers: Mapping[str, str]) -> dict[str, Any]:
    """Return the released notebook with these answers, code or written, each under its cell's name."""
    notebook = copy.deepcopy(dict(release))
    for cell in notebook["cells"]:
        if (answer := answers.get(cell["metadata"].get("nbgrader", {}).get("grade_id"))) is not None:
            is_code = cell["cell_type"] == "code"
            cell["source"] = answer if is_code else joined(cell["source"]).replace(TEXT_STUB, answer)
    return notebook


def write_sample_class(course: Course, name: str, folder: Path) -> None:
    """Write five synthetic submissions into `folder`, each named for its case."""
    lab = course.lab(name)
    right = solutions(course.master(name))
    mistakes = {}
    for exercise in lab.names:
        wrong = read_known(course.suites(name), exercise, right[exercise]).wrong
        mistakes[exercise] = wrong[0].code if wrong else right[exercise]
    written = {question.name: "A synthetic answer, for a person to mark." for question in lab.questions}
    first = lab.names[0]
    cases = {
        "all_right": right | written,
        "blank": {},
        "half_done": {exercise: right[exercise] for exercise in lab.names[: (len(lab.names) + 1) // 2]},
        "typical_mistakes": mistakes | written,
        "endless_loop": right | {first: f"def {first}(*args, **kwargs):\n    while True:\n        pass"},
    }
    release = json.loads(course.release_path(name).read_bytes())
    for case, answers in cases.items():
        write_whole(folder / case / name / f"{name}.ipynb", json.dumps(filled(release, answers), indent=1))
