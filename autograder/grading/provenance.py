"""Digests of what decides each exercise's score. Every command reads them, so this imports little."""

import hashlib
import json
import re
from pathlib import Path

from pydantic import BaseModel

from autograder.course import Course
from autograder.lab import Lab
from autograder.settings import Scoring, read_toml


class _KnownAnswers(BaseModel, extra="allow"):
    """An exercise's file of known answers, with the keys that bear on a score under either rule."""

    stand_in: str | None = None
    forbid: list[str] = []
    forbid_cost: object = None


def suite_digests(course: Course, lab: Lab, scoring: Scoring | None = None) -> dict[str, str]:
    """Return, for each exercise, a digest of everything in the course that decides its score, but the seed.

    That is its points, its suite, the files that the suite may use, the given code, the stand-ins of earlier
    exercises, the limits and the lab's files; what it forbids; and under the rule "mistakes" its known
    answers and costs. `scoring` overrides the course's rule. A digest is the same on every machine, and with
    either kind of line end.
    """
    if course.is_adopted(lab.name):
        return course.assignment(lab.name).digests(course.settings.limits_of(lab.name))
    folder = course.suites(lab.name)
    files = _read_suite_files(folder)
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    suites = {name: f"{lab.name}/test_{name}.py" for name in lab.names}
    # Any other file may be a helper or the data of every suite.
    shared = files.keys() - suites.values()
    imports = {name: _suites_named_in(files[name], suites) for name in files if name.endswith(".py")}
    limits = course.settings.limits_of(lab.name).model_dump(exclude_defaults=True)
    # Only what is in use is added, so that a lab without these has the digests that its reports hold.
    extras = {"seconds": course.settings.exercise_seconds(lab.name), "runs": lab.runs, "files": lab.files}
    limits |= {name: value for name, value in extras.items() if value}

    digests = {}
    stand_ins: dict[str, str] = {}
    for exercise in lab.exercises:
        used = _with_imports(shared | {suites[exercise.name]}, imports)
        parts = [exercise.points, {name: hashes.get(name) for name in used}, lab.given, stand_ins, limits]
        path = folder / "answers" / f"{exercise.name}.toml"
        known = read_toml(path, _KnownAnswers) if path.exists() else _KnownAnswers()
        if (scoring or course.settings.scoring) == "mistakes":
            parts.append(known.model_dump(mode="json", exclude={"equivalent"}))
        elif known.forbid:
            parts.append([known.forbid, known.forbid_cost])
        digests[exercise.name] = hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
        if known.stand_in:
            stand_ins[exercise.name] = known.stand_in
    return digests


def _read_suite_files(folder: Path) -> dict[str, bytes]:
    """Read a lab's suite folder and the modules beside it, without known answers or what tools leave."""
    files = {}
    for path in (*folder.rglob("*"), *folder.parent.glob("*.py")):
        name = path.relative_to(folder.parent)
        clutter = any(part.startswith((".", "__pycache__")) or part.endswith("~") for part in name.parts)
        if path.is_file() and not clutter and path.parent != folder / "answers":
            files[name.as_posix()] = path.read_bytes().replace(b"\r\n", b"\n")
    return files


def _suites_named_in(source: bytes, suites: dict[str, str]) -> set[str]:
    """Find the suites that a module may import: those whose module name it holds, in whatever form."""
    named = {name.decode(errors="replace") for name in re.findall(rb"test_([\w\x80-\xff]+)", source)}
    return {suites[name] for name in named & suites.keys()}


def _with_imports(files: set[str], imports: dict[str, set[str]]) -> set[str]:
    """Add the suites that these files import, directly or not."""
    reached = files.union(*(imports.get(name, ()) for name in files))
    return files if reached == files else _with_imports(reached, imports)
