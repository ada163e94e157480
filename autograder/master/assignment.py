"""An adopted lab: an nbgrader assignment as it is, with any number of notebooks and the files beside them.

Each test cell is an exercise. Each manually graded cell and each task cell is a question.
"""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from autograder.errors import CourseError
from autograder.files import write_whole
from autograder.lab import Cell, Exercise, Lab, Question, joined
from autograder.master import blanks
from autograder.master.files import file_digest
from autograder.master.nbgrader_config import NbgraderConfig
from autograder.master.nbgrader_notebook import MasterCell, MasterNotebook, read_master, role_of
from autograder.settings import Limits


@dataclass(frozen=True, eq=False)
class Assignment:
    """An adopted lab's masters, and what is worked out from them."""

    name: str
    config: NbgraderConfig
    notebooks: tuple[MasterNotebook, ...]
    kept_in: Path  # the folder of the versions that were handed out

    @property
    def folder(self) -> Path:
        """The folder that holds the masters."""
        return self.config.folder("source") / self.name

    @property
    def release_folder(self) -> Path:
        """The folder that holds what students get."""
        return self.config.folder("release") / self.name

    @cached_property
    def files(self) -> list[Path]:
        """The files that go with the masters, named from their folder."""
        masters = {Path(f"{notebook.name}.ipynb") for notebook in self.notebooks}
        return [path for path in _listed(self.folder, self.config) if path not in masters]

    @property
    def graded_notebooks(self) -> list[MasterNotebook]:
        """The masters that have a cell with points."""
        return [notebook for notebook in self.notebooks if any(cell.is_graded for cell in notebook.cells)]

    def answer_name(self, notebook: str, grade_id: str) -> str:
        """Return a graded cell's id, with its notebook's name in front where another notebook has it too."""
        if self._owners.get(grade_id) == [notebook]:
            return grade_id
        return "".join(letter if letter.isalnum() else "_" for letter in notebook) + f"-{grade_id}"

    @cached_property
    def _owners(self) -> dict[str, list[str]]:
        owners: dict[str, list[str]] = {}
        for notebook in self.notebooks:
            for cell in notebook.cells:
                if cell.is_graded:
                    owners.setdefault(cell.grade_id, []).append(notebook.name)
        return owners

    @cached_property
    def lab(self) -> Lab:
        """The notebooks one after another, as students see them."""
        cells: list[Cell] = []
        exercises, questions = [], []
        for notebook in self.graded_notebooks:
            printed = _released_lab(notebook)
            names = {cell.grade_id: self.answer_name(notebook.name, cell.grade_id) for cell in notebook.cells}
            for cell, master in zip(printed.cells, notebook.cells, strict=True):
                name = names[master.grade_id] if master.is_graded else None
                cells.append(replace(cell, number=len(cells) + 1, grade_id=name))
                if master.role == "test":
                    starter = "\n\n".join(answer.released for answer in notebook.answers_under(master))
                    exercises.append(Exercise(names[master.grade_id], master.points, starter, cell.source))
            questions += [replace(question, name=names[question.name]) for question in printed.questions]
        notebooks = tuple(notebook.name for notebook in self.notebooks)
        lab = Lab(self.name, tuple(cells), (), tuple(exercises), tuple(questions))
        return replace(lab, runs=True, notebooks=notebooks)

    @cached_property
    def printed(self) -> dict[str, Lab]:
        """Each notebook's cells and questions under their own ids, with its other versions."""
        labs = {}
        for notebook in self.notebooks:
            present = _released_lab(notebook)
            kept = sorted((self.kept_in / notebook.name).glob("[!.]*.ipynb"))
            found = [_read_release(notebook.name, path) for path in (self._released(notebook), *kept)]
            others = {lab.digest: lab for lab in found if lab and lab.digest != present.digest}
            labs[notebook.name] = replace(present, earlier=tuple(others.values()))
        return labs

    def remember_releases(self) -> None:
        """Keep each notebook of the release folder, unless that version is kept."""
        for notebook in self.notebooks:
            if released := _read_release(notebook.name, self._released(notebook)):
                path = self.kept_in / notebook.name / f"{released.digest}.ipynb"
                if not path.exists():
                    write_whole(path, self._released(notebook).read_bytes())

    def _released(self, notebook: MasterNotebook) -> Path:
        return self.release_folder / f"{notebook.name}.ipynb"

    def digests(self, limits: Limits) -> dict[str, str]:
        """Return, for each exercise, a digest of everything in the course that decides its score.

        That is its points, the files, the limits, and the master's code down to the test, solutions included.
        """
        shared = [self.file_digests, limits.model_dump(exclude_defaults=True)]
        digests = {}
        for notebook in self.notebooks:
            running = hashlib.sha256(json.dumps(shared).encode())
            for cell in notebook.cells:
                if cell.kind == "code":
                    running.update(json.dumps([cell.role, cell.solved, cell.points]).encode())
                if cell.role == "test":
                    digests[self.answer_name(notebook.name, cell.grade_id)] = running.hexdigest()
        return digests

    @cached_property
    def file_digests(self) -> dict[str, str]:
        """The SHA-256 of each file beside the masters, by its path.

        Either kind of line end gives the same.
        """
        return {path.as_posix(): file_digest(self.folder / path) for path in self.files}

    def solutions(self, with_tests: bool) -> dict[str, str]:
        """Return each exercise's answer cells, solved. `with_tests` adds its test, hidden part too."""
        return {
            self.answer_name(notebook.name, test.grade_id): "\n\n".join(
                cell.solved for cell in notebook.answers_under(test) + ([test] if with_tests else [])
            )
            for notebook in self.notebooks
            for test in notebook.cells
            if test.role == "test"
        }

    def questions_master(self) -> dict[str, Any]:
        """Return the questions as one master with this engine's markers, from which guides are read."""
        cells = []
        for notebook in self.notebooks:
            for cell in notebook.cells:
                if cell.role in ("question", "task"):
                    name = self.answer_name(notebook.name, cell.grade_id)
                    role = {"grade_id": name, "grade": True, "solution": True, "points": cell.points}
                    source = _marked_source(cell)
                    cells.append({"cell_type": "markdown", "metadata": {"nbgrader": role}, "source": source})
        return {"cells": cells}


def master_paths(folder: Path, config: NbgraderConfig) -> list[Path]:
    """Return the masters in an assignment's folder."""
    paths = sorted(folder.glob("[!.]*.ipynb"))
    return [path for path in paths if path.is_file() and not _matches(path.name, config.ignored)]


def read_assignment(name: str, config: NbgraderConfig, kept_in: Path) -> Assignment:
    """Read an assignment's masters. Raise `CourseError` with a line for each of their problems."""
    notebooks, problems = [], []
    for path in master_paths(config.folder("source") / name, config):
        try:
            notebooks.append(read_master(path, config))
        except CourseError as error:
            problems.append(str(error))
    if problems:
        raise CourseError("\n".join(problems))
    assignment = Assignment(name, config, tuple(notebooks), kept_in)
    names = Counter([*assignment.lab.names, *(question.name for question in assignment.lab.questions)])
    if repeated := [answer for answer, count in names.items() if count > 1]:
        raise CourseError(f"{name}: two cells would go by the name {repeated[0]!r}. Change the id of one.")
    return assignment


def _released_lab(notebook: MasterNotebook) -> Lab:
    return _notebook_lab(notebook.name, notebook.version(lambda cell: cell.released))


def _notebook_lab(name: str, released: Mapping[str, Any]) -> Lab:
    """Describe one released notebook by its cells and questions."""
    cells: list[Cell] = []
    questions = []
    for number, raw in enumerate(released["cells"], start=1):
        role, flags = role_of(raw), raw["metadata"].get("nbgrader", {})
        grade_id = None if role == "plain" else flags["grade_id"]
        cell = Cell(number, raw["cell_type"], joined(raw["source"]), grade_id, raw.get("id"))
        if role == "task":
            points = float(flags["points"])
            questions.append(Question(flags["grade_id"], points, cell.source, cell.source, "task"))
        elif role == "question":
            prompt = cells[-1].source if cells and cells[-1].kind != "code" else ""
            kind: Literal["code", "text"] = "code" if cell.kind == "code" else "text"
            questions.append(Question(flags["grade_id"], float(flags["points"]), prompt, cell.source, kind))
        cells.append(cell)
    return Lab(name, tuple(cells), (), (), tuple(questions))


def _read_release(name: str, path: Path) -> Lab | None:
    try:
        return _notebook_lab(name, json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
        return None


def _marked_source(cell: MasterCell) -> str:
    """Return a question's model answer and marking guide, each between this engine's markers."""
    is_code = cell.kind == "code" and cell.model_answer
    answer = f"````python\n{cell.model_answer}\n````" if is_code else cell.model_answer
    return _between(blanks.SOLUTION, answer) + _between(blanks.MARK_SCHEME, cell.guide)


def _between(markers: tuple[str, str], text: str) -> str:
    begin, end = markers
    return f"\n{begin}\n{text}\n{end}\n"


def _listed(folder: Path, config: NbgraderConfig) -> Iterator[Path]:
    """Yield the files that nbgrader would copy from a folder."""
    for parent, folders, files in os.walk(folder, followlinks=True):
        folders[:] = sorted(name for name in folders if not _matches(name, config.ignored))
        for path in (Path(parent, name) for name in sorted(files)):
            is_wanted = _matches(path.name, config.included) and not _matches(path.name, config.ignored)
            if is_wanted and path.is_file():
                yield path.relative_to(folder)


def _matches(name: str, patterns: list[str]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)
