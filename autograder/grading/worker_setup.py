"""What a lab's workers are given: the lab's given code, its props and the models that those use."""

import ast
import contextlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from autograder.course import Course
from autograder.errors import CourseError
from autograder.intake.statements import statements_of
from autograder.lab import Lab, joined
from autograder.master.files import lab_files
from autograder.sandbox import client
from autograder.sandbox.confinement import Policy
from autograder.sandbox.parent import Setup

PROPS = "props.py"
_MODEL_FILES = ["*.json", "*.txt", "*.model", "*.safetensors"]
_HUB_SECONDS = 10


def sandbox_setup(course: Course, lab: Lab, layers: tuple[str, ...], protected: Iterable[Path] = ()) -> Setup:
    """Return what a warm parent needs for this lab. Downloads the lab's models if they are missing.

    `layers` is the confinement to use. Answers can read neither the course nor the `protected` folders.
    """
    models = {name: fetch_model(name) for name in model_names(course, lab.name)}
    hidden = tuple(path.resolve() for path in (course.root, *protected))
    policy = Policy(
        layers,
        hidden,
        models,
        **course.settings.limits_of(lab.name).model_dump(),
        exercise_seconds=course.settings.exercise_seconds(lab.name),
        files=lab_files(course.master_path(lab.name).parent),
        copies=lab.runs and client.can_fork() and course.suites(lab.name).is_dir(),
    )
    # A lab that runs has its given code among the steps.
    given, imports = ((), imports_of(course.master(lab.name))) if lab.runs else (lab.given, ())
    return Setup(policy, given, _props(course, lab.name), client.can_fork(), imports)


def imports_of(notebook: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the import statements in a notebook's code cells, one for each name."""
    sources = [joined(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == "code"]
    pieces = [
        piece for source in sources for statement in statements_of(source) for piece in statement.pieces
    ]
    return tuple(dict.fromkeys(text for piece in pieces for text in piece.names.imports))


def model_names(course: Course, lab: str) -> list[str]:
    """Return the list `MODELS` from the lab's props, without running them."""
    try:
        for node in ast.parse(_props(course, lab)).body:
            match node:
                case ast.Assign(targets=[ast.Name(id="MODELS")]):
                    return list(ast.literal_eval(node.value))
    except (SyntaxError, ValueError) as error:
        raise CourseError(
            f"Can't read MODELS, a list of names, in {course.suites(lab) / PROPS}: {error}"
        ) from error
    return []


def fetch_model(name: str) -> Path:
    """Return the model's folder in the Hugging Face cache. Only files that it lacks need the network.

    Example:
        folder = fetch_model("distilbert/distilgpt2")
    """
    from huggingface_hub import get_session, snapshot_download, try_to_load_from_cache
    from huggingface_hub.utils import disable_progress_bars

    hooks = get_session().event_hooks["request"]
    if _limit_waiting not in hooks:
        hooks.append(_limit_waiting)
    try:
        # Asking for the commit that is already here needs no request, and keeps one model for the term.
        config = try_to_load_from_cache(name, "config.json")
        commit = Path(config).parent.name if isinstance(config, str) else None
        with disable_progress_bars() if commit else contextlib.nullcontext():
            return Path(
                snapshot_download(name, revision=commit, allow_patterns=_MODEL_FILES, ignore_patterns="*/*")
            )
    except Exception as error:  # the hub's errors have no common base
        problem = str(error).split("\n")[0].removesuffix(".")
        raise CourseError(
            f"Can't download the model {name}: {problem}. Check the connection, and try again."
        ) from error


def _limit_waiting(request: Any) -> None:
    """Give a time limit to a request that has none, as huggingface_hub's requests for a listing do."""
    limits = request.extensions["timeout"]
    request.extensions["timeout"] = {stage: seconds or _HUB_SECONDS for stage, seconds in limits.items()}


def _props(course: Course, lab: str) -> str:
    path = course.suites(lab) / PROPS
    return path.read_text(encoding="utf-8-sig") if path.exists() else ""
