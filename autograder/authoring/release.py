"""Builds a lab's release and solutions aside, proves them, and only then puts them in place."""

import io
import logging
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from nbgrader.converters import GenerateAssignment, NbGraderException
from nbgrader.coursedir import CourseDirectory
from traitlets.config import Config
from traitlets.config.loader import PyFileConfigLoader

from autograder.authoring.leaks import leaks_at
from autograder.authoring.problems import master_problems
from autograder.authoring.scaffold import starter_folder
from autograder.course import Course
from autograder.errors import CourseError, GraderError
from autograder.grading.cell_runner import CellRunner
from autograder.grading.grader import Grader
from autograder.grading.known import is_line_of
from autograder.grading.scoring import earns
from autograder.grading.worker_setup import sandbox_setup
from autograder.intake.answers import Answers
from autograder.intake.entries import file_entry
from autograder.intake.forbidden import uses_in_answer
from autograder.intake.run_answers import RunAnswers
from autograder.intake.work import read_work
from autograder.master.files import COMPANIONS, folder_content, lab_files
from autograder.master.versions import cell_name
from autograder.running import copy_files
from autograder.sandbox.confinement import offered

TREES = ("release", "solutions")


@contextmanager
def staged(course: Course, labs: Sequence[str], with_scores: bool = False) -> Iterator[Path]:
    """Build `release/` and `solutions/` for these labs in a temporary folder, and search it for leaks.

    `with_scores` also grades both. Raises one `CourseError` with the problems of all the labs.
    """
    with course.scratch("release") as stage:
        problems: list[str] = []
        for lab in labs:
            try:
                for problem in _build(course, lab, stage, with_scores):
                    problems.append(problem)
            except (CourseError, GraderError) as error:
                if not problems and isinstance(error, GraderError):
                    raise
                problems.append(str(error))
        if problems:
            raise CourseError("\n".join(dict.fromkeys(problems)))
        yield stage


def _build(course: Course, lab: str, stage: Path, with_scores: bool) -> Iterator[str]:
    """Build one lab, and yield its problems."""
    found = master_problems(course, lab)
    yield from found.blocking + found.others
    if found.blocking:
        return
    for tree in TREES:
        _generate(course, lab, stage / tree)
        _replace_files(course.master_path(lab), stage / tree / lab)
    yield from leaks_at(course, lab, stage / "release" / lab)
    if with_scores:
        yield from _score_problems(course, lab, stage)


def _score_problems(course: Course, lab: str, stage: Path) -> Iterator[str]:
    """Yield a problem unless the solution scores everything, and the starter code nothing when it is run."""
    with Grader(course, lab, offered()) as grader:
        errors = list(_errors_in_solution(course, grader))
        yield from errors
        yield from _unknown_blanks(grader)
        names, runs = grader.lab.names, {}
        for tree in TREES:
            answers = read_work(grader.lab, [file_entry(stage / tree / lab / f"{lab}.ipynb")]).answers
            if tree == "solutions":
                yield from _forbidden_in_solution(grader, answers)
            programs = [answers.program(name) for name in names]
            runs[tree] = grader.runner.submit_all(programs, grader.seed)
        for name, solved, blank in zip(names, runs["solutions"], runs["release"], strict=True):
            failed = [(check.title, check.failure) for check in solved.result().checks if check.failure]
            if failed:
                title, failure = failed[0]
                # Where an error in a cell is the cause, it has been listed.
                if not any(error.endswith(line) for error in errors for line in failure.headline.split("\n")):
                    yield f"{lab}, cell {name!r}: the solution fails the check {title!r}.\n{failure.message}"
            for check in blank.result().checks:
                if earns(check, blank.result()):
                    yield (
                        f"{lab}, cell {name!r}: the starter code passes {check.title!r}. "
                        "Blank more, or mark it `supporting`."
                    )


def _errors_in_solution(course: Course, grader: Grader) -> Iterator[str]:
    """Run all of a lab that runs, as the grader would, and yield each error at the first cell that has it."""
    lab = grader.lab
    if not lab.runs:
        return
    master = course.master(lab.name)["cells"]
    cells = [
        replace(cell, source=grader.solutions.get(cell.grade_id or "", cell.source)) for cell in lab.cells
    ]
    whole = RunAnswers(lab, cells).whole()
    with CellRunner(sandbox_setup(course, lab, grader.layers)) as runner:
        outcomes = runner.submit(whole).result()
    problems: dict[str, str] = {}
    for outcome in [outcome for outcome in outcomes if outcome.problem]:
        cell = master[outcome.cell - 1] if outcome.cell > 0 else None
        if not cell or "raises-exception" not in cell["metadata"].get("tags", ()):
            place = f"cell {cell_name(cell)!r}" if cell else "the given code"
            problems.setdefault(outcome.problem or "", place)
    for problem, place in problems.items():
        yield f"{lab.name}, {place}: the solution does not run. {problem}"


def _forbidden_in_solution(grader: Grader, solved: Answers) -> Iterator[str]:
    for name in grader.lab.names:
        program = solved.program(name)
        if uses := uses_in_answer(grader.lab, solved, program, grader.known[name].forbid):
            use = uses[0]
            yield (
                f"{grader.lab.name}, cell {name!r}: the solution uses {use.name}, which answers/{name}.toml "
                f"forbids, in {program.line(use.cell, use.line)!r}. Change the solution, or `forbid`."
            )


def _unknown_blanks(grader: Grader) -> Iterator[str]:
    """Yield each key of `blank_costs` that is no blank of the starter code, since it would price nothing."""
    for exercise in grader.lab.exercises:
        lines = [line.strip() for line in exercise.starter.split("\n") if "???" in line]
        for blank in grader.known[exercise.name].blank_costs:
            if not any(is_line_of(blank, line) for line in lines):
                yield (
                    f"{grader.lab.name}, answers/{exercise.name}.toml: `blank_costs` has {blank!r}, "
                    f"but the starter code's blanks are {lines}."
                )


def stale(course: Course, labs: Sequence[str], stage: Path) -> list[Path]:
    """Return the folders, relative to the course, that differ from what was just built."""
    folders = [Path(tree, lab) for lab in labs for tree in TREES]
    return [
        folder for folder in folders if folder_content(course.root / folder) != folder_content(stage / folder)
    ]


def install(course: Course, labs: Sequence[str], stage: Path) -> None:
    """Move the folders that changed from `stage` into the course, once the old releases are remembered."""
    for lab in labs:
        course.remember_releases(lab)
    for folder in stale(course, labs, stage):
        target = course.root / folder
        target.parent.mkdir(exist_ok=True)
        if target.exists():
            target.rename(stage / f"old-{'-'.join(folder.parts)}")
        (stage / folder).rename(target)


def _generate(course: Course, lab: str, out: Path) -> None:
    # An adopted course's own configuration lacks the passes that a lab with suites needs.
    home = starter_folder() if course.settings.adopted else course.root
    if not (home / "nbgrader_config.py").exists():
        raise CourseError(f"{course.root} has no nbgrader_config.py. Copy one from `autograder init DIR`.")
    config: Config = PyFileConfigLoader("nbgrader_config.py", str(home)).load_config()
    config.CourseDirectory.root = str(course.root)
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


def _replace_files(master: Path, folder: Path) -> None:
    """Leave just the lab's files beside the notebook. nbgrader copies hidden files, and skips large ones."""
    for path in list(folder.iterdir()):
        if path.is_dir():
            shutil.rmtree(path)
        elif path.name not in (master.name, *COMPANIONS):
            path.unlink()
    copy_files(lab_files(master.parent), folder)
