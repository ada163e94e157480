"""Requirements for another machine, pinned to what is installed on this one, so that both grade alike."""

import ast
import functools
import sys
from collections.abc import Iterable, Iterator
from importlib import metadata

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from autograder.course import Course
from autograder.errors import CourseError
from autograder.grading.worker_setup import imports_of
from autograder.lab import Lab

# The pinned versions may not exist for another Python.
PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
_DISTRIBUTION = "ml4h-autograder"
_providers = functools.cache(metadata.packages_distributions)


def for_grading(course: Course, lab: Lab) -> bytes:
    """Return a requirements.txt with the engine's libraries, and those that the lab's code imports."""
    return _pinned([*_engine(), *_listed(course, lab, _imported(_lab_code(course, lab)))])


def for_visible_checks(course: Course, lab: Lab) -> bytes:
    """Return a requirements.txt with the lab's libraries that its checks or an answer may import."""
    checks = [] if lab.runs else [exercise.visible_check for exercise in lab.exercises]
    imported = _imported([*_lab_code(course, lab), *checks])
    wanted = [*imported, *(requirement.name for requirement in _engine())]
    return _pinned([Requirement("ipython"), *_listed(course, lab, wanted)])


def _lab_code(course: Course, lab: Lab) -> tuple[str, ...]:
    """Return the code whose imports are needed: the given code, or in a lab that runs, every cell's."""
    return imports_of(course.master(lab.name)) if lab.runs else lab.given


def _listed(course: Course, lab: Lab, names: Iterable[str]) -> Iterator[Requirement]:
    """Yield the lines of the lab's requirements.txt that are about one of these packages."""
    wanted = set(map(canonicalize_name, names))
    path = course.master_path(lab.name).with_name("requirements.txt")
    for line in path.read_text(encoding="utf-8-sig").splitlines():
        if line := line.partition("#")[0].strip():
            try:
                requirement = Requirement(line)
            except InvalidRequirement as error:
                raise CourseError(f"{path}: {line!r} does not name a package. Remove the line.") from error
            if canonicalize_name(requirement.name) in wanted:
                yield requirement


def _engine() -> list[Requirement]:
    return [Requirement(line) for line in metadata.requires(_DISTRIBUTION) or () if "extra ==" not in line]


def _imported(sources: Iterable[str]) -> set[str]:
    """Return the packages that the sources import. A package's name is not always that of its module."""
    nodes = [node for source in sources for node in ast.walk(ast.parse(source))]
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module]
    tops = {module.partition(".")[0] for module in modules}
    return {package for top in tops for package in _providers().get(top, [top])}


def _pinned(requirements: Iterable[Requirement]) -> bytes:
    """Return a requirements.txt with the installed versions.

    Environment markers are left out, since the other machine runs Linux whatever this one does.
    """
    lines = set()
    for requirement in requirements:
        name = canonicalize_name(requirement.name)
        try:
            # Without a local part such as +cpu, which PyPI doesn't know.
            lines.add(f"{name}=={metadata.version(name).partition('+')[0]}\n")
        except metadata.PackageNotFoundError:
            lines.add(f"{name}{requirement.specifier}\n")
    return "".join(sorted(lines)).encode()
