"""A synthetic class, drawn from the known answers."""

import json
import random
import re
from pathlib import Path

from autograder.authoring.samples import filled
from autograder.course import Course
from autograder.files import write_whole
from autograder.grading.known import read_known
from autograder.master.versions import solutions

WRONG_SHARE = 0.2
Class = dict[str, dict[str, str]]  # each student's answer to each exercise


def draw_class(course: Course, lab: str, size: int) -> Class:
    rng = random.Random(0)
    right = solutions(course.master(lab))
    known = {name: read_known(course.suites(lab), name, code) for name, code in right.items()}

    def draw(student: str, name: str) -> str:
        if rng.random() < WRONG_SHARE:
            code = rng.choice(known[name].wrong).code
        else:
            code = rng.choice([right[name], *known[name].right.values()])
        # A comment inside the definition makes it unlike any other, so that no result can be reused.
        return re.sub(rf"^((?:def|class) {name}\b.*)$", rf"\1\n    # {student}", code, flags=re.MULTILINE)

    students = [f"s{number:04}" for number in range(size)]
    return {student: {name: draw(student, name) for name in right} for student in students}


def write_class(course: Course, lab: str, answers: Class, folder: Path) -> None:
    """Whole notebooks, as released, with the answers filled in."""
    release = json.loads(course.release_path(lab).read_bytes())
    written = {question.name: "A synthetic answer." for question in course.lab(lab).questions}
    for student, code in answers.items():
        notebook = json.dumps(filled(release, code | written), indent=1)
        write_whole(folder / student / lab / f"{lab}.ipynb", notebook)
