"""Builds a lab's release and solutions aside, proves them, and only then puts them in place."""

import io
import logging
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import nbformat
from nbgrader.converters import GenerateAssignment, NbGraderException
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config
from traitlets.config.loader import PyFileConfigLoader

from autograder.authoring.leaks import require_no_leak
from autograder.course import Course
from autograder.errors import CourseError
from autograder.grading.grader import Grader
from autograder.grading.scoring import earns
from autograder.intake.entries import file_entry
from autograder.intake.work import read_work
from autograder.master.rubric import require_items_add_up
from autograder.sandbox.confinement import offered

TREES = ("release", "solutions")
COMPANIONS = ("README.md", "requirements.txt")


@contextmanager
def staged(course: Course, labs: Sequence[str]) -> Iterator[Path]:
    """A temporary folder with `release/` and `solutions/` built for these labs, and searched for leaks."""
    with course.scratch("release") as stage:
        for lab in labs:
            _require_valid_master(course, lab)
            for tree in TREES:
                _generate(course, lab, stage / tree)
            _require_no_stray_file(lab, stage / "release" / lab)
            require_no_leak(course, lab, stage / "release" / lab)
        yield stage


def require_fair_scores(course: Course, lab: str, stage: Path) -> None:
    """The solution scores everything, and the starter code nothing even when it is run."""
    with Grader(course, lab, offered()) as grader:
        runs = {}
        for tree in TREES:
            answers = read_work(grader.lab, [file_entry(stage / tree / lab / f"{lab}.ipynb")]).answers
            for name in grader.lab.names:
                runs[tree, name] = grader.runner.submit(answers.program(name), grader.seed)
        for (tree, name), future in runs.items():
            outcome = future.result()
            for check in outcome.checks:
                if tree == "solutions" and check.failure:
                    problem = f"the solution fails the check {check.title!r}.\n{check.failure.message}"
                elif tree == "release" and earns(check, outcome):
                    problem = f"the starter code passes {check.title!r}. Blank more, or mark it `supporting`."
                else:
                    continue
                raise CourseError(f"{lab}, cell {name!r}: {problem}")


def stale(course: Course, labs: Sequence[str], stage: Path) -> list[Path]:
    """The folders, relative to the course, that differ from what was just built."""
    folders = [Path(tree, lab) for lab in labs for tree in TREES]
    return [folder for folder in folders if _content(course.root / folder) != _content(stage / folder)]


def install(course: Course, labs: Sequence[str], stage: Path) -> None:
    for lab in labs:
        course.remember_releases(lab)
    for folder in stale(course, labs, stage):
        target = course.root / folder
        target.parent.mkdir(exist_ok=True)
        if target.exists():
            target.rename(stage / f"old-{'-'.join(folder.parts)}")
        (stage / folder).rename(target)


def _require_valid_master(course: Course, lab: str) -> None:
    master = course.master(lab)
    try:
        with warnings.catch_warnings():
            # nbformat would invent missing and repeated ids, differently at every build.
            warnings.simplefilter("error", FutureWarning)
            nbformat.validate(master)
        if master["nbformat_minor"] < 5:
            raise nbformat.ValidationError("its cells have no ids")
    except (nbformat.ValidationError, FutureWarning) as error:
        cause = str(error).split("\n")[0].split(". ")[0]
        raise CourseError(
            f"{course.master_path(lab)} is invalid ({cause}). Save it from JupyterLab."
        ) from error
    course.lab(lab)  # names the cell of a faulty marker, where nbgrader would print a traceback
    require_items_add_up(lab, master)


def _generate(course: Course, lab: str, out: Path) -> None:
    if not (course.root / "nbgrader_config.py").exists():
        raise CourseError(f"{course.root} has no nbgrader_config.py. Copy one from `autograder init DIR`.")
    config: Config = PyFileConfigLoader("nbgrader_config.py", str(course.root)).load_config()
    config.CourseDirectory.release_directory = str(out.relative_to(course.root))
    config.CourseDirectory.assignment_id = lab
    # The gradebook is told of the lab only once the build is known to be good.
    config.GenerateAssignment.no_database = True
    config.SaveCells.enabled = False
    if out.name == "solutions":
        # nbgrader's own converter for solutions insists on a gradebook.
        config.GenerateAssignment.preprocessors = config.GenerateSolution.preprocessors
    # nbgrader logs a traceback for whatever goes wrong, and raises an error that names no cause.
    log, errors = logging.Logger(__name__, logging.ERROR), io.StringIO()
    log.addHandler(logging.StreamHandler(errors))
    try:
        GenerateAssignment(coursedir=CourseDirectory(config=config), config=config, log=log).start()
    except NbGraderException as error:
        causes = re.findall(r"^[\w.]*(?:Error|Exception): .*", errors.getvalue(), re.MULTILINE)
        raise CourseError(f"nbgrader could not build {lab}. {causes[-1] if causes else error}") from error


def _require_no_stray_file(lab: str, folder: Path) -> None:
    if stray := _content(folder).keys() - {f"{lab}.ipynb", *COMPANIONS}:
        raise CourseError(
            f"source/{lab}/{min(stray)} would be handed to students. Move it: "
            f"only {' and '.join(COMPANIONS)} may stand beside a master."
        )


def _content(folder: Path) -> dict[str, bytes]:
    files = [file for file in folder.rglob("*") if file.is_file() and ".ipynb_checkpoints" not in file.parts]
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}
