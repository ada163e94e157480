"""Adds what the engine needs to a course that nbgrader made. Changes no file that is there."""

import json
import re
import secrets
import sqlite3
import sys
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from importlib.util import find_spec
from pathlib import Path

from autograder.course import Course, find_course
from autograder.errors import CourseError
from autograder.files import write_whole
from autograder.master.assignment import Assignment
from autograder.master.nbgrader_config import NbgraderConfig
from autograder.results.tables import Value, write_table
from autograder.settings import Settings

_IMPORT = re.compile(r"^(?:import (\w+)|from (\w+)[\w.]* import )", re.MULTILINE)
_UNLIMITED_SECONDS = 600
_SETTINGS = """# Each folder of {source}/ that has no suites in tests/hidden/ is an nbgrader assignment.
adopted = true

# Only labs with suites of their own use the seed.
seed = {seed}

# Dates in this file are read in this zone. nbgrader keeps its own in UTC.
timezone = "UTC"

# cpu_seconds is for one statement or test cell, and the rest for a whole notebook.
[limits]
cpu_seconds = {seconds:g}
notebook_seconds = {in_all:g}
memory_mb = 2048
file_mb = 256

# Each started day since the due date costs this share of the score.
[late]
percent_per_day = {percent}
"""


@dataclass
class Adoption:
    assignments: list[Assignment] = field(default_factory=list)  # those that can be served
    written: list[Path] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


@dataclass
class _Book:
    """What nbgrader's gradebook says of the class and its dates, which are in UTC."""

    students: list[list[Value]] = field(default_factory=list)
    due: dict[str, datetime] = field(default_factory=dict)
    extended: dict[str, dict[str, datetime]] = field(default_factory=dict)  # by assignment and student


def adopt(root: Path) -> Adoption:
    """Adopt the assignments that can be served, and list the problems of all.

    Raises `CourseError`, and writes nothing, if none can be served.
    """
    course, adoption = Course(root, Settings(seed=0, adopted=True)), Adoption()
    config, obstacles = course.nbgrader, []
    if not config.has_usual_layout:
        obstacles.append(
            "CourseDirectory.directory_structure is not nbgrader's usual one, which alone is served."
        )
    if (root / "course.toml").exists() and not find_course(root).settings.adopted:
        obstacles.append("There is a course.toml already. Add the line `adopted = true` at its top.")
    try:
        book = _read_book(config.gradebook)
    except CourseError as error:
        obstacles.append(str(error))

    labs = [lab for lab in course.lab_names if course.is_adopted(lab)]
    if not labs:
        obstacles.append(
            f"No folder of {config.folder('source')} holds an nbgrader assignment. Run this command in the "
            "folder that has the course's nbgrader_config.py."
        )
    for lab in labs:
        try:
            adoption.assignments.append(course.assignment(lab))
            adoption.problems += _missing_packages(course.assignment(lab))
        except CourseError as error:
            adoption.problems += str(error).split("\n")
    # A fault in the course's header shows in every master, and is listed once.
    adoption.problems = list(dict.fromkeys([*adoption.problems, *_unserved_options(config)]))
    if obstacles or not adoption.assignments:
        raise CourseError("\n".join([*obstacles, *adoption.problems, "Nothing was written."]))

    if not (root / "course.toml").exists():
        # The roster comes first, so that a run which is cut short is finished by the next.
        if book.students and not (root / "roster.csv").exists():
            header: list[Value] = ["id", "first_name", "last_name", "email", "lms_user_id"]
            write_table(root / "roster.csv", [header, *book.students])
            adoption.written.append(root / "roster.csv")
        write_whole(root / "course.toml", _settings(config, book, labs))
        adoption.written.append(root / "course.toml")
    for assignment in adoption.assignments:
        kept = set(assignment.kept_in.rglob("*.ipynb"))
        assignment.remember_releases()
        adoption.written += sorted(set(assignment.kept_in.rglob("*.ipynb")) - kept)
    return adoption


def _read_book(path: Path) -> _Book:
    book = _Book()
    if not path.exists() or not path.stat().st_size:
        return book
    extensions = """SELECT a.name, s.student_id, s.extension FROM submitted_assignment s
    JOIN assignment a ON a.id = s.assignment_id WHERE s.extension NOT NULL AND a.duedate NOT NULL"""
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
            db.execute("SELECT 1 FROM course, task_cells")
            students = db.execute("SELECT id, first_name, last_name, email, lms_user_id FROM student")
            book.students = sorted([value or "" for value in row] for row in students)
            for name, due in db.execute("SELECT name, duedate FROM assignment WHERE duedate NOT NULL"):
                book.due[name] = datetime.fromisoformat(due)
            for name, student, stored in db.execute(extensions):
                # SQLAlchemy stores an interval as the time that long after 1970.
                extension = datetime.fromisoformat(stored) - datetime(1970, 1, 1)
                if extension.total_seconds() > 0:
                    book.extended.setdefault(name, {})[student] = book.due[name] + extension
    except sqlite3.DatabaseError as error:
        raise CourseError(
            f"Can't read {path} ({error}). If an older nbgrader made it, run `nbgrader db upgrade`."
        ) from error
    return book


def _settings(config: NbgraderConfig, book: _Book, labs: list[str]) -> str:
    seconds = config.cell_seconds or _UNLIMITED_SECONDS
    text = _SETTINGS.format(
        source=config.folder("source").name,
        seed=secrets.randbelow(10**8),
        seconds=seconds,
        in_all=20 * seconds,
        percent=100 if config.get("LateSubmissionPlugin", "penalty_method") == "zero" else 0,
    )
    for lab in labs:
        if lab in book.due:
            text += f"\n[labs.{_toml_key(lab)}]\ndue = {book.due[lab].isoformat()}+00:00\n"
        if lab in book.extended:
            text += f"\n[labs.{_toml_key(lab)}.extensions]\n"
            for student, until in sorted(book.extended[lab].items()):
                text += f"{_toml_key(student)} = {until.isoformat()}+00:00\n"
    return text


def _toml_key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else json.dumps(name, ensure_ascii=False)


def _missing_packages(assignment: Assignment) -> list[str]:
    """Name what the notebooks with tests import, and is neither installed nor beside them."""
    beside = {path.parts[0].removesuffix(".py") for path in assignment.files}
    problems = []
    for notebook in assignment.notebooks:
        code = "\n".join(cell.solved for cell in notebook.cells if cell.kind == "code")
        imported = {first or second for first, second in _IMPORT.findall(code)} - beside
        missing = sorted(name for name in imported if name not in sys.modules and not find_spec(name))
        if missing and any(cell.role == "test" for cell in notebook.cells):
            problems.append(
                f"{assignment.name}/{notebook.name}.ipynb imports {', '.join(missing)}, which this Python "
                f"lacks. Install what is missing with `{sys.executable} -m pip install`."
            )
    return problems


def _unserved_options(config: NbgraderConfig) -> list[str]:
    """Name the options by which the course makes nbgrader grade in a way of its own."""
    options = {
        ("AssignLatePenalties", "plugin_class"): "State the late policy under [late] in course.toml",
        ("Autograde", "sanitize_preprocessors"): "Compare a few scores with nbgrader's",
        ("Autograde", "autograde_preprocessors"): "Compare a few scores with nbgrader's",
        ("ExportApp", "plugin_class"): "`autograder export` writes its own formats",
    }
    return [
        f"nbgrader_config.py sets {section}.{name}, which `autograder` does not use. {advice}."
        for (section, name), advice in options.items()
        if name in config.options.get(section, {})
    ]
