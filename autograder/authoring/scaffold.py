"""The first files of a new course, or of a new lab."""

import re
from collections.abc import Mapping
from pathlib import Path

from autograder.course import Course
from autograder.errors import CourseError
from autograder.files import write_whole

# A wheel carries these in starter/ (see pyproject.toml). In a checkout they lie beside the package.
_STARTER = (
    "source",
    "handed_out",
    "tests/hidden",
    "course.toml",
    "nbgrader_config.py",
    ".gitignore",
    ".github/workflows/grade.yml",
)
_CLUTTER = {"__pycache__", ".ipynb_checkpoints"}


def start_course(folder: Path) -> None:
    package = Path(__file__).parents[1]
    origin = package / "starter" if (package / "starter").is_dir() else package.parent
    paths = [path for name in _STARTER for path in (origin / name, *(origin / name).rglob("*"))]
    names = [path.relative_to(origin) for path in paths if path.is_file()]
    _create(
        {folder / name: (origin / name).read_bytes() for name in names if _CLUTTER.isdisjoint(name.parts)}
    )


def start_lab(course: Course, lab: str) -> list[Path]:
    """The files that were written."""
    if not re.fullmatch(r"[A-Za-z][\w-]{0,59}", lab, re.ASCII):
        raise CourseError(
            f"{lab!r} can't name a lab. Start with a letter, and use up to 60 letters, digits, _ and -."
        )
    master, suites = course.master_path(lab), course.suites(lab)
    templates = {
        master: "master.ipynb",
        master.with_name("README.md"): "README.md",
        master.with_name("requirements.txt"): "requirements.txt",
        suites / "test_word_share.py": "suite.txt",
        suites / "answers" / "word_share.toml": "answers.toml",
    }
    folder = Path(__file__).with_name("new_lab")
    _create(
        {
            path: (folder / name).read_bytes().replace(b"LAB_NAME", lab.encode())
            for path, name in templates.items()
        }
    )
    return list(templates)


def _create(files: Mapping[Path, bytes]) -> None:
    if taken := [path for path in files if path.exists()]:
        raise CourseError(f"{taken[0]} is already there, so nothing was written. Choose another name.")
    for path, content in files.items():
        write_whole(path, content)
