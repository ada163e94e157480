"""Reports and marks of the first release, which stated no versions and no provenance."""

import hashlib
import re

from autograder.course import Course
from autograder.grading.provenance import suite_digests
from autograder.lab import Lab, lab_from_release
from autograder.master.releases import read_release
from autograder.report import ExerciseReport, Provenance, Report, WrittenAnswer

PREFIX = "efa19aa:"  # of a version by that release's rule, which covered only a cell's text


def old_versions(report: Report) -> dict[str, str]:
    """Return, by name, the version that the first release would have given each of the report's answers."""
    versions = {written.name: _version(" ".join(written.text.split())) for written in report.written}
    for exercise in report.exercises:
        lines = [line.rstrip() for line in _answer_cell(exercise).split("\n") if line.strip()]
        versions[exercise.name] = _version("\n".join(lines))
    return versions


def is_only_text(answer: ExerciseReport | WrittenAnswer, report: Report) -> bool:
    """Tell whether an old version says all there is to say of this answer: no picture, output or helper."""
    if isinstance(answer, ExerciseReport):
        return len({statement.cell for statement in answer.program}) <= 1
    return not (answer.pictures or answer.cells or (report.unclaimed and not answer.text))


def assumed_provenance(course: Course, lab: Lab) -> Provenance:
    """Return a provenance for a report that has none: today's course, and the last release handed out."""
    notebook = read_release(lab.name, course.release_path(lab.name))
    released = lab_from_release(lab.name, notebook) if notebook else lab
    suites = suite_digests(course, lab, "checks")
    return Provenance(seed=course.settings.seed, suites=suites, release=released.digest)


def _answer_cell(exercise: ExerciseReport) -> str:
    definition = re.compile(rf"^\s*(def|class)\s+{exercise.name}\b", re.MULTILINE)
    return next((cell.source for cell in reversed(exercise.code) if definition.search(cell.source)), "")


def _version(text: str) -> str:
    return PREFIX + hashlib.sha256(text.encode()).hexdigest()
