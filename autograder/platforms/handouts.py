"""The two folders that students can reach: a template repository, and a Classroom 50 grader."""

import json
import tempfile
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

from autograder.authoring.leaks import require_no_leak
from autograder.course import Course
from autograder.errors import CourseError
from autograder.grading.known import answers_from, read_known
from autograder.lab import Lab, lab_from_release
from autograder.master.files import file_digests, lab_files
from autograder.master.versions import solutions
from autograder.platforms import libraries
from autograder.platforms.github.git import Git, GitError
from autograder.student.checks import LAB_FILE, SECONDS, check_answers

_ENGINE = Path(__file__).parents[1]
_FILES = Path(__file__).parent / "files"
# All of the engine that students get. An installed package also holds the labs' masters and suites.
_MODULES = [
    "__init__.py",
    "errors.py",
    "lab.py",
    "no_gpu.py",
    "program.py",
    "running.py",
    "shown.py",
    "intake/*.py",
    "student/*.py",
]
_STAFF_ONLY = {_ENGINE / "intake" / name for name in ("pictures.py", "submission.py", "view.py")}


def write_template(course: Course, lab: str, out: Path, workflow: bool = True) -> None:
    """Write the students' template to `out`, as a git repository with one commit."""
    _require_room(out)
    files = {f".checks/{name}": content for name, content in _checks(course, lab).items()}
    release = course.release_path(lab).parent
    files |= {name: path.read_bytes() for name, path in lab_files(release).items()}
    files |= {name: (release / name).read_bytes() for name in (f"{lab}.ipynb", "requirements.txt")}
    files["README.md"] = (release / "README.md").read_bytes() + (_FILES / "template/README.md").read_bytes()
    files["check.py"] = (_FILES / "template/check.py").read_bytes()
    files[".gitignore"] = (_FILES / "template/gitignore").read_bytes()
    if workflow:
        files[".github/workflows/classroom.yml"] = (_FILES / "template/classroom.yml").read_bytes()
    _write(course, lab, files, out)
    git = Git(out)
    try:
        git.run("init", "--quiet", "--initial-branch=main", "--template=")
        git.run("add", "--force", ".")  # whatever the instructor's own git ignores
        git.run("commit", "--quiet", "--message", f"Start {lab}")
    except GitError as error:
        raise CourseError(f"The files are in {out}, but {error}") from error


def write_classroom50(course: Course, lab: str, out: Path) -> None:
    """Write a Classroom 50 grader to `out`. It holds only the visible checks."""
    _require_room(out)
    files = {f"checks/{name}": content for name, content in _checks(course, lab).items()}
    released = lab_files(course.release_path(lab).parent)
    files |= {f"checks/files/{name}": path.read_bytes() for name, path in released.items()}
    _write(course, lab, files | {"autograder.py": (_FILES / "classroom50/entry.py").read_bytes()}, out)


def _checks(course: Course, name: str) -> dict[str, bytes]:
    lab = _released(course, name)
    _require_passable(course, lab)
    modules = {path for pattern in _MODULES for path in _ENGINE.glob(pattern)} - _STAFF_ONLY
    files = {path.relative_to(_ENGINE.parent).as_posix(): path.read_bytes() for path in modules}
    files["requirements.txt"] = libraries.for_visible_checks(course, lab)
    files[".python-version"] = f"{libraries.PYTHON}\n".encode()
    described = asdict(replace(lab, earlier=()))
    del described["earlier"]
    described["seconds"] = _seconds(course, name)
    described["forbid"] = {
        exercise: read_known(course.suites(name), exercise, solution).forbid
        for exercise, solution in solutions(course.master(name)).items()
        if exercise in lab.names
    }
    files[LAB_FILE] = json.dumps(described, indent=1, ensure_ascii=False).encode() + b"\n"
    return files


def _seconds(course: Course, lab: str) -> float:
    """Return the time limit of a visible check. A laptop may be four times as slow as the grader."""
    limits = [course.settings.limits_of(lab).cpu_seconds, *course.settings.exercise_seconds(lab).values()]
    return min(max(SECONDS, 4 * max(limits)), 3600)


def _released(course: Course, name: str) -> Lab:
    lab, path = course.lab(name), course.release_path(name)
    try:
        released = lab_from_release(name, json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError) as error:
        raise CourseError(f"{name} has no release. Run `autograder release {name}` first.") from error
    if replace(released, other_labs=lab.other_labs, runs=lab.runs, files=file_digests(path.parent)) != lab:
        raise CourseError(f"The release of {name} differs from its master. Run `autograder release {name}`.")
    return lab


def _require_passable(course: Course, lab: Lab) -> None:
    """Stop unless the solution passes each visible check by itself.

    A check that needs the notebook's other cells would fail for the whole class.
    """
    answers = answers_from(lab, solutions(course.master(lab.name), lab.runs))
    for item in check_answers(lab, answers, course.master_path(lab.name).parent, _seconds(course, lab.name)):
        if item.problem:
            raise CourseError(
                f"{lab.name}: the solution of {item.name} fails its visible check when that runs by itself. "
                f"Let the check use only the answer and the cells tagged `given`.\n{item.problem}"
            )


def _require_room(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise CourseError(f"{out} is in the way. Remove it, or choose another folder with --out.")


def _write(course: Course, lab: str, files: Mapping[str, bytes], out: Path) -> None:
    """Write the files aside, and move them to `out` only if they leak nothing."""
    out.resolve().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.resolve().parent, prefix=".") as scratch:
        staged = Path(scratch, "staged")
        for name, content in files.items():
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            (staged / name).write_bytes(content)
        require_no_leak(course, lab, staged)
        staged.replace(out.resolve())
