"""Requirements for another machine, pinned to what is installed on this one, so that both grade alike."""

import ast
from collections.abc import Iterable
from importlib import metadata

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from autograder.errors import CourseError
from autograder.lab import Lab

_DISTRIBUTION = "ml4h-autograder"


def for_grading() -> list[str]:
    return _pinned(_engine())


def for_visible_checks(lab: Lab, requirements: str) -> list[str]:
    """Those of a lab's requirements that its checks import, or that the grader lets an answer import."""
    sources = [*lab.given, *(exercise.visible_check for exercise in lab.exercises)]
    wanted = {canonicalize_name(name) for name in (*_imported(sources), *(each.name for each in _engine()))}
    listed = [Requirement("ipython")]
    for line in requirements.splitlines():
        if line := line.partition("#")[0].strip():
            try:
                requirement = Requirement(line)
            except InvalidRequirement as error:
                raise CourseError(
                    f"{lab.name}, requirements.txt: {line!r} does not name a package."
                ) from error
            listed += [requirement] if canonicalize_name(requirement.name) in wanted else []
    return _pinned(listed)


def _engine() -> list[Requirement]:
    return [Requirement(line) for line in metadata.requires(_DISTRIBUTION) or () if "extra ==" not in line]


def _imported(sources: Iterable[str]) -> set[str]:
    nodes = [node for source in sources for node in ast.walk(ast.parse(source))]
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module]
    return {module.partition(".")[0] for module in modules}


def _pinned(requirements: Iterable[Requirement]) -> list[str]:
    """Without markers, since the other machine runs Linux whatever this one does."""
    lines = set()
    for requirement in requirements:
        try:
            # Without a local part such as +cpu, which PyPI doesn't know.
            lines.add(f"{requirement.name}=={metadata.version(requirement.name).partition('+')[0]}")
        except metadata.PackageNotFoundError:
            lines.add(f"{requirement.name}{requirement.specifier}")
    return sorted(lines)
