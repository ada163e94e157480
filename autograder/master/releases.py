"""The versions of a lab that were handed out. Each is kept in `handed_out/LAB/`, named by its digest."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from autograder.errors import CourseError
from autograder.files import write_whole
from autograder.lab import Lab, lab_from_release


def read_release(lab: str, path: Path) -> dict[str, Any] | None:
    """Return the released notebook at `path`, or None if the file is missing or is not one."""
    try:
        notebook: dict[str, Any] = json.loads(path.read_bytes())
        lab_from_release(lab, notebook)
    except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError, StopIteration):
        return None
    return notebook


def remembered(lab: str, folder: Path) -> list[Lab]:
    """Return the versions of a lab that are kept in `folder`."""
    versions = []
    for path in sorted(folder.glob("[!.]*.ipynb")):
        notebook = read_release(lab, path)
        if notebook is None:
            raise CourseError(f"{path} is not a released notebook. Restore it from git, or remove it.")
        versions.append(lab_from_release(lab, notebook))
    return versions


def remember(lab: str, notebook: Mapping[str, Any], folder: Path) -> None:
    """Keep a students' notebook in `folder`, unless that version is there already."""
    path = folder / f"{lab_from_release(lab, notebook).digest}.ipynb"
    if path.exists():
        return
    # A master's outputs come from its solutions.
    unrun: dict[str, Any] = {"outputs": [], "execution_count": None}
    cells = [cell | unrun if cell["cell_type"] == "code" else cell for cell in notebook["cells"]]
    write_whole(path, json.dumps({**notebook, "cells": cells}, indent=1, ensure_ascii=False) + "\n")
