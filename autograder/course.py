"""A course folder: where its masters, suites and settings are."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from autograder.errors import CourseError
from autograder.lab import Lab, lab_from_release
from autograder.master.versions import student_version
from autograder.settings import Settings, read_toml


@dataclass(frozen=True)
class Course:
    root: Path
    settings: Settings

    @property
    def lab_names(self) -> list[str]:
        folders = sorted((self.root / "source").glob("*"))
        return [folder.name for folder in folders if self.master_path(folder.name).is_file()]

    @property
    def state(self) -> Path:
        """Where the engine keeps what it can work out again. Safe to delete."""
        return self.root / ".autograder"

    @contextmanager
    def scratch(self, purpose: str) -> Iterator[Path]:
        """A temporary folder that answers can't read, on the course's own file system."""
        self.state.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.state, prefix=f"{purpose}-") as name:
            yield Path(name)

    def master_path(self, lab: str) -> Path:
        return self.root / "source" / lab / f"{lab}.ipynb"

    def release_path(self, lab: str) -> Path:
        return self.root / "release" / lab / f"{lab}.ipynb"

    def solution_path(self, lab: str) -> Path:
        return self.root / "solutions" / lab / f"{lab}.ipynb"

    def suites(self, lab: str) -> Path:
        return self.root / "tests" / "hidden" / lab

    def master(self, lab: str) -> dict[str, Any]:
        if lab not in self.lab_names:
            raise CourseError(f"There is no lab {lab!r}. This course has: {', '.join(self.lab_names)}.")
        path = self.master_path(lab)
        try:
            notebook: dict[str, Any] = json.loads(path.read_bytes())
        except ValueError as error:
            raise CourseError(f"{path} is not a notebook ({error}). Restore it from git.") from error
        return notebook

    def lab(self, name: str) -> Lab:
        lab = lab_from_release(name, student_version(name, self.master(name)))
        others = [(other, self._exercise_names(other)) for other in self.lab_names if other != name]
        return replace(lab, other_labs=tuple(others))

    def _exercise_names(self, lab: str) -> tuple[str, ...]:
        # Read loosely: a lab that is still being written must not hold up the grading of another.
        roles = [cell["metadata"].get("nbgrader", {}) for cell in self.master(lab)["cells"]]
        return tuple(role["grade_id"] for role in roles if role.get("solution") and not role.get("grade"))


def find_course(start: Path | None = None) -> Course:
    """The course that holds `start`, by default the working directory."""
    start = (start or Path.cwd()).resolve()
    for folder in (start, *start.parents):
        if (folder / "course.toml").is_file():
            return Course(folder, read_toml(folder / "course.toml", Settings))
    raise CourseError(
        f"There is no course.toml in {start} or above it. "
        "Go to a course folder, or start one with `autograder init DIR`."
    )
