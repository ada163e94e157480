"""What a lab's workers are given: the lab's given code, its props and the models that those use."""

import ast
from collections.abc import Iterable
from pathlib import Path

from autograder.course import Course
from autograder.errors import CourseError
from autograder.lab import Lab
from autograder.sandbox import client
from autograder.sandbox.confinement import Policy
from autograder.sandbox.parent import Setup

PROPS = "props.py"


def sandbox_setup(course: Course, lab: Lab, layers: tuple[str, ...], protected: Iterable[Path] = ()) -> Setup:
    models = {name: fetch_model(name) for name in model_names(course, lab.name)}
    hidden = tuple(path.resolve() for path in (course.root, *protected))
    policy = Policy(layers, hidden, models, **course.settings.limits.model_dump())
    return Setup(policy, lab.given, _props(course, lab.name), fork=client.can_fork())


def model_names(course: Course, lab: str) -> list[str]:
    """The list `MODELS` in the lab's props, read without running them."""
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
    """The model's folder in the Hugging Face cache. Only its first use needs the network."""
    from huggingface_hub import snapshot_download

    files = ["*.json", "*.txt", "*.model", "*.safetensors"]
    for offline in (True, False):
        try:
            folder = Path(
                snapshot_download(name, allow_patterns=files, ignore_patterns="*/*", local_files_only=offline)
            )
        except Exception as error:  # the hub's errors have no common base
            problem = str(error).split("\n")[0]
            continue
        # Another program may have fetched only the weights, or only the tokenizer.
        if not offline or all(
            any(folder.glob(each)) for each in ("config.json", "tokenizer*", "*.safetensors")
        ):
            return folder
    raise CourseError(f"Can't download the model {name}: {problem} Check the connection, and try again.")


def _props(course: Course, lab: str) -> str:
    path = course.suites(lab) / PROPS
    return path.read_text(encoding="utf-8-sig") if path.exists() else ""
