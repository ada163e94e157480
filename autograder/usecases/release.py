"""Releases labs, and tells nbgrader's gradebook of them."""

from collections.abc import Sequence
from pathlib import Path

from autograder.authoring import release as build
from autograder.authoring.adopted import is_stale, release_adopted
from autograder.course import Course
from autograder.errors import CourseError
from autograder.platforms.nbgrader.sync import open_lab, register_lab


def chosen_labs(course: Course, names: Sequence[str]) -> list[str]:
    """Return the labs with these names, or without any, every lab."""
    labs = list(dict.fromkeys(names or course.lab_names))
    if not labs and course.misnamed():
        raise CourseError("\n".join(course.misnamed().values()))
    if not labs:
        raise CourseError("This course has no lab in source/. Start one with `autograder new LAB`.")
    return labs


def stale_folders(course: Course, labs: Sequence[str]) -> list[Path]:
    """Return the folders that a release would change."""
    own = [lab for lab in labs if not course.is_adopted(lab)]
    adopted = [
        course.assignment(lab).release_folder for lab in labs if lab not in own and is_stale(course, lab)
    ]
    with build.staged(course, own) as stage:
        return build.stale(course, own, stage) + adopted


def release_adopted_lab(course: Course, lab: str) -> list[str]:
    """Replace an adopted lab's release, if it passes the gate. Return remarks for its author."""
    remarks = release_adopted(course, lab)
    register_lab(course, lab)
    return remarks


def release_labs(course: Course, labs: Sequence[str]) -> None:
    """Replace release/ and solutions/, if every lab passes the gate."""
    with build.staged(course, labs, with_scores=True) as stage:
        for lab in labs:
            with open_lab(course, lab) as opened:
                opened.read_in()  # an upgrade takes what is in release/ for what students were asked
                build.install(course, [lab], stage)
                opened.sync_marks()
