"""The first files of a new course, or of a new lab."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path

from autograder.authoring.patients import synthetic_patients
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


def starter_folder() -> Path:
    """Return the folder that a new course is copied from: the wheel's starter/, or else the checkout."""
    package = Path(__file__).parents[1]
    return package / "starter" if (package / "starter").is_dir() else package.parent


def start_course(folder: Path) -> None:
    """Copy the starter course into `folder`. Write nothing if any of its files is there already."""
    origin = starter_folder()
    paths = [path for name in _STARTER for path in (origin / name, *(origin / name).rglob("*"))]
    names = [path.relative_to(origin) for path in paths if path.is_file()]
    _create(
        {folder / name: (origin / name).read_bytes() for name in names if _CLUTTER.isdisjoint(name.parts)}
    )


def start_lab(course: Course, lab: str, with_data: bool = False) -> list[Path]:
    """Write a new lab's files, and return their paths. `with_data` also sets `run` in course.toml."""
    if not re.fullmatch(r"[A-Za-z][\w-]{0,59}", lab, re.ASCII):
        raise CourseError(
            f"{lab!r} can't name a lab. Start with a letter, and use up to 60 letters, digits, _ and -."
        )
    master, suites = course.master_path(lab), course.suites(lab)
    folder = Path(__file__).with_name("new_data_lab" if with_data else "new_lab")
    templates = {
        master: folder / "master.ipynb",
        master.with_name("README.md"): folder / "README.md",
        master.with_name("requirements.txt"): folder / "requirements.txt",
    }
    for suite in sorted(folder.glob("suites/*.txt")):
        templates[suites / f"test_{suite.stem}.py"] = suite
        templates[suites / "answers" / f"{suite.stem}.toml"] = suite.with_suffix(".toml")
    files = {
        path: source.read_bytes().replace(b"LAB_NAME", lab.encode()) for path, source in templates.items()
    }
    if not with_data:
        _create(files)
        return list(files)
    # The file that students get must tell nothing of the course's seed.
    files[master.with_name("patients.csv")] = synthetic_patients(400, seed=0)
    files[suites / "held_out.csv"] = synthetic_patients(600, course.settings.seed + 1, first_id=5001)
    settings = course.root / "course.toml"
    changed = _with_running_lab(settings.read_text(encoding="utf-8-sig"), lab, course.runs(lab))
    _create(files)
    write_whole(settings, changed)
    return [*files, settings]


def _with_running_lab(settings: str, lab: str, runs_already: bool) -> str:
    """Return the text of course.toml with `run = true` for the lab."""
    if runs_already:
        return settings
    heading = f"[labs.{lab}]\n"
    settings = settings.rstrip("\n") + "\n"
    if f"\n{heading}" not in settings:
        settings += f"\n{heading}"
    changed = settings.replace(f"\n{heading}", f"\n{heading}run = true\n", 1)
    try:
        tomllib.loads(changed)
    except tomllib.TOMLDecodeError as error:
        raise CourseError(f"Put `run = true` under [labs.{lab}] in course.toml, and try again.") from error
    return changed


def _create(files: Mapping[Path, bytes]) -> None:
    if taken := [path for path in files if path.exists()]:
        raise CourseError(f"{taken[0]} is already there, so nothing was written. Choose another name.")
    for path, content in files.items():
        write_whole(path, content)
