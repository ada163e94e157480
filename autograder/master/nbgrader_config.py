"""What an adopted course's own nbgrader_config.py says. Reading it needs no import of nbgrader."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autograder.errors import CourseError
from autograder.lab import TEXT_STUB

Markers = tuple[str, str]  # what the first and the last line of a region hold
_SQLITE = "sqlite:///"
_STRUCTURE = "{nbgrader_step}/{student_id}/{assignment_id}"
_IGNORED = [".ipynb_checkpoints", "*.pyc", "__pycache__", "feedback"]


@dataclass(frozen=True)
class NbgraderConfig:
    """The options that bear on a release or a grade, with nbgrader's defaults."""

    root: Path
    options: Any  # traitlets' Config

    def get(self, section: str, name: str, default: Any = None) -> Any:
        """Return the value of `c.SECTION.NAME`, or `default` if the course does not set it."""
        value = self.options.get(section, {}).get(name, default)
        # `c.Section.name.append(...)` leaves an object that needs the default.
        return value.get_value(default) if hasattr(value, "get_value") else value

    def folder(self, step: str) -> Path:
        """Return the course's folder for "source", "release", "submitted" or "autograded"."""
        return self.root / str(self.get("CourseDirectory", f"{step}_directory", step))

    @property
    def gradebook(self) -> Path:
        """The gradebook's file. Any database but SQLite raises `CourseError`."""
        url: str = self.get("CourseDirectory", "db_url") or f"{_SQLITE}gradebook.db"
        if not url.startswith(_SQLITE):
            raise CourseError(
                f"CourseDirectory.db_url names a {url.partition(':')[0]} database, and only SQLite is "
                f"served. Copy the gradebook to an SQLite file, and name that as {_SQLITE}gradebook.db."
            )
        return self.root / url.removeprefix(_SQLITE)

    @property
    def course_id(self) -> str:
        """The course's name in the gradebook."""
        ids = [self.get(section, "course_id") for section in ("CourseDirectory", "Exchange", "NbGrader")]
        return str(next(filter(None, ids), "default_course"))

    @property
    def has_usual_layout(self) -> bool:
        """Whether folders are nested as STEP/STUDENT/ASSIGNMENT."""
        structure = self.get("CourseDirectory", "directory_structure", _STRUCTURE)
        return bool(structure.replace("\\", "/") == _STRUCTURE)

    @property
    def ignored(self) -> list[str]:
        """The patterns of the names that nbgrader does not copy."""
        return list(self.get("CourseDirectory", "ignore", _IGNORED))

    @property
    def included(self) -> list[str]:
        """The patterns of the file names that nbgrader copies, unless they are ignored."""
        return list(self.get("CourseDirectory", "include", ["*"]))

    @property
    def solution_markers(self) -> Markers:
        """The markers around a solution."""
        return self._markers("ClearSolutions", "solution", "SOLUTION")

    @property
    def test_markers(self) -> Markers:
        """The markers around hidden tests."""
        return self._markers("ClearHiddenTests", "test", "HIDDEN TESTS")

    @property
    def guide_markers(self) -> Markers:
        """The markers around a marking guide, which nbgrader calls a mark scheme."""
        return self._markers("ClearMarkScheme", "mark_scheme", "MARK SCHEME")

    def stub(self, kind: str) -> str:
        """Return what stands in place of a solution, in a cell of this type."""
        if kind != "code":
            return str(self.get("ClearSolutions", "text_stub", TEXT_STUB))
        default = "# YOUR CODE HERE\nraise NotImplementedError()"
        stubs = self.get("ClearSolutions", "code_stub", {})
        return stubs if isinstance(stubs, str) else str(stubs.get("python", default))

    @property
    def cell_seconds(self) -> float | None:
        """How long nbgrader lets a cell run, or None if it sets no limit."""
        seconds = self.get("Execute", "timeout", self.get("ExecutePreprocessor", "timeout", 30))
        return seconds if seconds and seconds > 0 else None

    def students_files(self, assignment: str) -> list[str]:
        """Return the files beside the masters of which the student's copy counts."""
        return list(self.get("Autograde", "exclude_overwriting", {}).get(assignment, []))

    def _markers(self, section: str, name: str, words: str) -> Markers:
        # "delimeter" is nbgrader's spelling.
        begin = self.get(section, f"begin_{name}_delimeter", f"BEGIN {words}")
        return begin, self.get(section, f"end_{name}_delimeter", f"END {words}")


def read_nbgrader_config(root: Path) -> NbgraderConfig:
    """Run nbgrader_config.py from Jupyter's folders and then from the course's, as nbgrader does."""
    from jupyter_core.paths import jupyter_config_path
    from traitlets.config import Config
    from traitlets.config.loader import PyFileConfigLoader

    options = Config()
    for folder in reversed([root, *map(Path, jupyter_config_path())]):
        path = folder / "nbgrader_config.py"
        if path.is_file():
            try:
                with contextlib.chdir(root):
                    options.merge(PyFileConfigLoader(path.name, str(folder)).load_config())
            except Exception as error:  # the file is a program, and may raise anything
                raise CourseError(f"{path} fails with {type(error).__name__}: {error}. Mend it.") from error
    return NbgraderConfig(root, options)
