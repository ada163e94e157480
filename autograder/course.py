"""A course folder: where its masters, suites and settings are."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from autograder.errors import CourseError
from autograder.lab import Lab, lab_from_release
from autograder.master.assignment import Assignment, master_paths, read_assignment
from autograder.master.files import file_digests
from autograder.master.nbgrader_config import NbgraderConfig, read_nbgrader_config
from autograder.master.releases import read_release, remember, remembered
from autograder.master.versions import student_version
from autograder.settings import Settings, read_toml


@dataclass(frozen=True)
class Course:
    """A course's folder and its settings."""

    root: Path
    settings: Settings
    _assignments: dict[str, Assignment] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def lab_names(self) -> list[str]:
        """The names of the course's labs, sorted."""
        folders = sorted((self.root / "source").glob("*"))
        names = [folder.name for folder in folders if self.master_path(folder.name).is_file()]
        if self.settings.adopted:
            folders = list(self.nbgrader.folder("source").glob("[!.]*"))
            return sorted({*names, *(folder.name for folder in folders if self.is_adopted(folder.name))})
        return names

    @cached_property
    def nbgrader(self) -> NbgraderConfig:
        """The course's nbgrader configuration."""
        return read_nbgrader_config(self.root)

    @property
    def gradebook(self) -> Path:
        """The file of nbgrader's gradebook."""
        return self.nbgrader.gradebook if self.settings.adopted else self.root / "gradebook.db"

    @property
    def roster_path(self) -> Path:
        """The roster's file, which may not exist."""
        return self.root / (self.settings.roster or "roster.csv")

    def is_adopted(self, lab: str) -> bool:
        """Tell whether a lab is an nbgrader assignment, whose checks are its own test cells."""
        if not self.settings.adopted or (self.root / "tests" / "hidden" / lab).is_dir():
            return False
        return lab == Path(lab).name and bool(
            master_paths(self.nbgrader.folder("source") / lab, self.nbgrader)
        )

    def assignment(self, lab: str) -> Assignment:
        """Return an adopted lab's masters, as they stood when this course first read them."""
        if lab not in self._assignments:
            self._assignments[lab] = read_assignment(lab, self.nbgrader, self.handed_out(lab))
        return self._assignments[lab]

    def _require_suites(self, lab: str) -> None:
        if self.is_adopted(lab):
            raise CourseError(f"{lab} is adopted from nbgrader, and this command needs a lab with suites.")

    @property
    def state(self) -> Path:
        """Where the engine keeps what it can work out again. Safe to delete."""
        return self.root / ".autograder"

    @contextmanager
    def scratch(self, purpose: str) -> Iterator[Path]:
        """Make a temporary folder that answers can't read, on the course's own file system."""
        self.state.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.state, prefix=f"{purpose}-") as name:
            yield Path(name)

    def master_path(self, lab: str) -> Path:
        """Return the path of a lab's master."""
        return self.root / "source" / lab / f"{lab}.ipynb"

    def masters_folder(self, lab: str) -> Path:
        """Return the folder that holds a lab's master, or an adopted lab's masters."""
        return (self.nbgrader.folder("source") if self.is_adopted(lab) else self.root / "source") / lab

    def release_path(self, lab: str) -> Path:
        """Return the path of the notebook that students get. Refuse an adopted lab."""
        self._require_suites(lab)
        return self.root / "release" / lab / f"{lab}.ipynb"

    def handed_out(self, lab: str) -> Path:
        """Return the folder that keeps every release of a lab."""
        return self.root / "handed_out" / lab

    def solution_path(self, lab: str) -> Path:
        """Return the path of the solved notebook. Refuse an adopted lab."""
        self._require_suites(lab)
        return self.root / "solutions" / lab / f"{lab}.ipynb"

    def suites(self, lab: str) -> Path:
        """Return the folder of a lab's hidden suites. Refuse an adopted lab."""
        self._require_suites(lab)
        return self.root / "tests" / "hidden" / lab

    def misnamed(self) -> dict[str, str]:
        """Return, for each folder in source/ that has notebooks but no master, what to do about it."""
        problems = {}
        for folder in sorted((self.root / "source").glob("[!.]*")):
            found = sorted(path.name for path in folder.glob("[!.]*.ipynb"))
            if found and folder.name not in self.lab_names:
                problems[folder.name] = (
                    f"source/{folder.name}/ holds {', '.join(found)}, and a master has its folder's name. "
                    f"Rename it to {folder.name}.ipynb, or in a course of nbgrader's run `autograder adopt`."
                )
        return problems

    def master(self, lab: str) -> dict[str, Any]:
        """Return a lab's master. Of an adopted lab, that is its questions with their marking guides."""
        if self.is_adopted(lab):
            return self.assignment(lab).questions_master()
        if lab not in self.lab_names:
            if problem := self.misnamed().get(lab):
                raise CourseError(problem)
            raise CourseError(f"There is no lab {lab!r}. This course has: {', '.join(self.lab_names)}.")
        path = self.master_path(lab)
        try:
            notebook: dict[str, Any] = json.loads(path.read_bytes())
        except ValueError as error:
            raise CourseError(f"{path} is not a notebook ({error}). Restore it from git.") from error
        return notebook

    def lab(self, name: str) -> Lab:
        """Return the lab as its master stands, with the other versions that were handed out."""
        if self.is_adopted(name):
            labs = [(other, ()) for other in self.lab_names if other != name]
            return replace(self.assignment(name).lab, other_labs=tuple(labs))
        lab, *earlier = self.releases(name).values()
        others = [(other, self._exercise_names(other)) for other in self.lab_names if other != name]
        files = file_digests(self.master_path(name).parent)
        return replace(
            lab, other_labs=tuple(others), runs=self.runs(name), files=files, earlier=tuple(earlier)
        )

    def runs(self, lab: str) -> bool:
        """Tell whether the lab's notebooks are run from the top."""
        return self.settings.of_lab(lab).run

    def releases(self, lab: str) -> dict[str, Lab]:
        """Return each version of a lab by its digest: the master's, the one in release/, and those kept."""
        current = [lab_from_release(lab, notebook) for notebook in self._current_notebooks(lab)]
        versions: dict[str, Lab] = {}
        for version in (*current, *remembered(lab, self.handed_out(lab))):
            versions.setdefault(version.digest, version)
        return versions

    def remember_releases(self, lab: str) -> None:
        """Keep the notebook in release/ and the master's version for students, unless they are kept."""
        if self.is_adopted(lab):
            self.assignment(lab).remember_releases()
            return
        for notebook in reversed(self._current_notebooks(lab)):
            remember(lab, notebook, self.handed_out(lab))

    def _current_notebooks(self, lab: str) -> list[dict[str, Any]]:
        present = student_version(lab, self.master(lab))
        released = read_release(lab, self.release_path(lab))
        return [present, released] if released else [present]

    def _exercise_names(self, lab: str) -> tuple[str, ...]:
        if self.is_adopted(lab):
            return ()
        # Read loosely: a lab that is still being written must not hold up the grading of another.
        roles = [cell["metadata"].get("nbgrader", {}) for cell in self.master(lab)["cells"]]
        return tuple(role["grade_id"] for role in roles if role.get("solution") and not role.get("grade"))


def find_course(start: Path | None = None) -> Course:
    """Return the course that holds `start`, by default the working directory."""
    start = (start or Path.cwd()).resolve()
    for folder in (start, *start.parents):
        if (folder / "course.toml").is_file():
            return Course(folder, read_toml(folder / "course.toml", Settings))
    raise CourseError(
        f"There is no course.toml in {start} or above it. "
        "Go to a course folder, or start one with `autograder init DIR`. "
        "In an nbgrader course, run `autograder adopt` first."
    )
