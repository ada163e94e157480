"""Stock nbgrader and Otter, on the same answers and checks, in notebooks without data or training."""

import itertools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
from nbformat.v4 import new_code_cell, new_notebook
from nbgrader.api import Gradebook

from autograder.course import Course
from autograder.files import write_whole
from autograder.grading.worker_setup import fetch_model, model_names
from autograder.intake.statements import statements_of
from autograder.master.versions import solutions
from benchmarks.measure import Cost, measure, measure_together
from benchmarks.synthetic import Class

Scores = dict[tuple[str, str], float]  # by student and exercise
_OTTER_TEST = """from otter.test_files import test_case

OK_FORMAT = False
name = {name!r}


@test_case(points={points})
def test_all(env):
    namespace = env
    {check}
    assert earned == 1
"""


@dataclass(frozen=True)
class Peers:
    course: Course
    lab: str
    folder: Path

    def nbgrader(self, answers: Class, commands: int = 1) -> tuple[Cost, Cost, Scores]:
        """Return the cost of the first student alone, that of all the others in one more run, and the scores.

        Each of `commands` grades all of these students in its own copy of the course, at the same time.
        """
        roots = [self.folder / f"nbgrader-{number + 1}-of-{commands}" for number in range(commands)]
        config = "import os, sysconfig\nos.environ['PATH'] += os.pathsep + sysconfig.get_path('scripts')\n"
        master = {
            name: f"### BEGIN SOLUTION\n{code}\n### END SOLUTION"
            for name, code in solutions(self.course.master(self.lab)).items()
        }
        for root in roots:
            write_whole(root / "nbgrader_config.py", config + "c.Execute.timeout = 600\n")
            self._write(root / "source" / self.lab / "lab.ipynb", master, grade_cells=True)
        measure_together(roots, "nbgrader", "generate_assignment", self.lab)
        first, *others = answers
        costs = []
        for group in ([first], others):
            for root, student in itertools.product(roots, group):
                path = root / "submitted" / student / self.lab / "lab.ipynb"
                self._write(path, answers[student], grade_cells=True)
            # nbgrader skips the students that it has graded already.
            costs.append(measure_together(roots, "nbgrader", "autograde", self.lab))
        with Gradebook(f"sqlite:///{roots[0] / 'gradebook.db'}") as book:
            scores = {
                (student, name): book.find_grade(f"check_{name}", "lab", self.lab, student).score
                for student in answers
                for name in answers[student]
            }
        return costs[0], costs[1], scores

    def otter(self, answers: Class) -> tuple[list[Cost], Scores]:
        """Return the cost of each `otter run`, which takes one submission, and the scores: full or none."""
        root = self.folder / "otter"
        for exercise in self.course.lab(self.lab).exercises:
            test = _OTTER_TEST.format(
                name=exercise.name, points=exercise.points, check=self._check(exercise.name)
            )
            write_whole(root / "tests" / f"{exercise.name}.py", test)
        measure(root, "otter", "generate")
        costs, scores = [], {}
        for student, code in answers.items():
            self._write(root / student / "lab.ipynb", code, grade_cells=False)
            costs.append(measure(root / student, "otter", "run", "-a", "../autograder.zip", "lab.ipynb"))
            tests = json.loads((root / student / "results.json").read_bytes())["tests"]
            scores |= {(student, test["name"]): test["score"] for test in tests if test["name"] in code}
        return costs, scores

    def _check(self, exercise: str) -> str:
        """Return one line that sets `earned`, given the notebook's `namespace`."""
        models = {name: str(fetch_model(name)) for name in model_names(self.course, self.lab)}
        arguments = (exercise, str(self.course.suites(self.lab)), models, self.course.settings.seed)
        find = f"import sys; sys.path.append({str(Path(__file__).parents[1])!r})"
        return f"{find}; from benchmarks.in_kernel import share; earned = share(namespace, *{arguments!r})"

    def _write(self, path: Path, answers: dict[str, str], grade_cells: bool) -> None:
        lab = self.course.lab(self.lab)
        sources = [cell.source for cell in lab.cells if cell.kind == "code"]
        statements = [statement for source in sources for statement in statements_of(source)]
        imports = [statement.source for statement in statements if statement.pieces[0].kind == "import"]
        # Progress bars and warnings go to stderr, for which nbgrader takes all of a cell's points.
        quiet = "import sys; sys.stderr = sys.stdout"
        cells = [new_code_cell(source) for source in (quiet, "\n".join(imports), *lab.given)]
        for exercise in lab.exercises:
            cells.append(_cell(answers[exercise.name], exercise.name, solution=True))
            if grade_cells:
                source = f"namespace = globals(); {self._check(exercise.name)}\nearned * {exercise.points}"
                cells.append(_cell(source, f"check_{exercise.name}", grade=True, points=exercise.points))
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        write_whole(path, nbformat.writes(new_notebook(cells=cells, metadata={"kernelspec": kernel})))


def _cell(source: str, name: str, **role: object) -> Any:
    flags = {"grade": False, "solution": False, "locked": False, "task": False, "schema_version": 3}
    cell = new_code_cell(source, metadata={"nbgrader": {**flags, "grade_id": name, **role}})
    cell.metadata.nbgrader.cell_type = "code"
    return cell
