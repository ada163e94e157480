"""The rules that a master keeps, and its student and solution versions."""

import ast
import copy
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from autograder.errors import CourseError
from autograder.lab import CHECK_PREFIX, joined
from autograder.master import blanks

Notebook = Mapping[str, Any]
RawCell = dict[str, Any]
POINTS = "{points}"
_START_OF_CHECK = re.compile(r"^(?=with VisibleCheck\()", re.MULTILINE)
# Only a check's own code can tell a student that the cell which defines `VisibleCheck` was skipped.
_REQUIRE_HELPERS = """if "VisibleCheck" not in globals():
    skipped_cell = NameError("Not checked: the helper cell has not been run.")
    skipped_cell._render_traceback_ = lambda: [str(skipped_cell), "Run all the cells above this one."]
    raise skipped_cell
"""


def student_version(lab: str, master: Notebook) -> dict[str, Any]:
    """Return the notebook that students get. Raise `CourseError` if the master breaks a rule."""
    return _version(lab, master, lambda cell: _blanked(lab, cell).source)


def solution_version(lab: str, master: Notebook) -> dict[str, Any]:
    """Return the solved notebook, without markers. Raise `CourseError` if the master breaks a rule."""

    def solved(cell: RawCell) -> str:
        source = joined(cell["source"])
        has_markers = _role(cell).get("solution") or _role(cell).get("task")
        return blanks.without_markers(source, cell["cell_type"]) if has_markers else source

    return _version(lab, master, solved)


def secrets(lab: str, master: Notebook) -> list[tuple[str, str, str]]:
    """Return all that the student version leaves out, as (cell name, cell type, text)."""
    return [
        (cell_name(cell), cell["cell_type"], text)
        for cell in master["cells"]
        for text in _blanked(lab, cell).removed
    ]


def released_cells(lab: str, master: Notebook) -> list[tuple[str, str]]:
    """Return each cell's name and what students see of it, whether or not the cells fit together."""
    return [(cell_name(cell), _blanked(lab, cell).source) for cell in master["cells"]]


def cell_problems(lab: str, master: Notebook) -> list[tuple[RawCell, str]]:
    """Return each cell that breaks a rule of masters, with what is wrong."""
    problems = [
        (cell, f"{lab}, cell {cell_name(cell)!r}: {problem}.")
        for cell, problem in _role_problems(master["cells"])
    ]
    for cell in master["cells"]:
        try:
            _blanked(lab, cell)
        except CourseError as error:
            problems.append((cell, str(error)))
    return problems


def solutions(master: Notebook, with_questions: bool = False) -> dict[str, str]:
    """Return each exercise's solution. `with_questions` adds the code cells that a person marks."""
    solved = [cell for cell in master["cells"] if _role(cell).get("solution") and cell["cell_type"] == "code"]
    return {cell_name(cell): joined(cell["source"]) for cell in solved if with_questions or _is_answer(cell)}


def _version(lab: str, master: Notebook, source_of: Callable[[RawCell], str]) -> dict[str, Any]:
    if problems := cell_problems(lab, master):
        raise CourseError("\n".join(problem for _, problem in problems))
    notebook = copy.deepcopy(dict(master))
    points = None
    for cell in reversed(notebook["cells"]):
        # `{points}` in a text cell stands for the points of the next graded cell.
        if _has_points(cell):
            points = _role(cell).get("points", points)
        cell["source"] = source_of(cell)
        if cell["cell_type"] == "markdown" and points is not None:
            cell["source"] = cell["source"].replace(POINTS, f"{points:g}")
        if cell["cell_type"] == "code" and cell_name(cell).startswith(CHECK_PREFIX):
            cell["source"] = _START_OF_CHECK.sub(_REQUIRE_HELPERS, cell["source"], count=1)
        if "id" in cell:
            # Colab may save as nbformat 4.0, which drops a cell's id but keeps this one.
            cell["metadata"]["id"] = cell["id"]
    return notebook


def _blanked(lab: str, cell: RawCell) -> blanks.Blanked:
    source = joined(cell["source"])
    try:
        if _role(cell).get("task"):
            return blanks.blank_text(source)
        if not _role(cell).get("solution"):
            blanks.refuse_markers(source)
            return blanks.Blanked(source, ())
        blanked = blanks.blank_code(source) if cell["cell_type"] == "code" else blanks.blank_text(source)
    except blanks.MarkerError as error:
        raise CourseError(f"{lab}, cell {cell_name(cell)!r}, {error}.") from error
    if not blanked.removed:
        raise CourseError(
            f"{lab}, cell {cell_name(cell)!r}: mark its solution, or students will be handed it."
        )
    return blanked


def _role_problems(cells: list[RawCell]) -> Iterator[tuple[RawCell, str]]:
    counts = Counter(cell_name(cell) for cell in cells if _role(cell))
    unchecked: dict[str, RawCell] = {}
    for cell in cells:
        name, role = cell_name(cell), _role(cell)
        if role and (count := counts.pop(name, 1)) > 1:
            yield cell, f"{count} cells have this grade_id; give each its own"
        if _has_points(cell) and not (isinstance(role.get("points"), int | float) and role["points"] >= 0):
            yield cell, "a graded cell needs a number of points"
        if _is_answer(cell):
            if cell["cell_type"] != "code" or not _defines(joined(cell["source"]), name):
                yield cell, f"an answer cell must define a function, class or variable called {name}"
            unchecked[CHECK_PREFIX + name] = cell
        elif role.get("grade") and not role.get("solution") and not unchecked.pop(name, None):
            yield cell, f"a visible check is called {CHECK_PREFIX}NAME and follows the answer NAME"
    for name, cell in unchecked.items():
        yield cell, f"add a grade cell {name!r} with the exercise's points"


def _defines(source: str, name: str) -> bool:
    try:
        body = ast.parse(source).body
    except SyntaxError:
        return True  # blanking the cell reports this, with its line
    defined = [node.name for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    assignments = [node for node in body if isinstance(node, ast.Assign | ast.AnnAssign)]
    names = [child for node in assignments for child in ast.walk(node) if isinstance(child, ast.Name)]
    return name in defined or any(child.id == name and isinstance(child.ctx, ast.Store) for child in names)


def _has_points(cell: RawCell) -> bool:
    return bool(_role(cell).get("grade") or _role(cell).get("task"))


def _is_answer(cell: RawCell) -> bool:
    return bool(_role(cell).get("solution")) and not _role(cell).get("grade")


def _role(cell: RawCell) -> dict[str, Any]:
    role: dict[str, Any] = cell["metadata"].get("nbgrader", {})
    return role


def cell_name(cell: RawCell) -> str:
    """Return what messages call a cell: its grade_id, or else its id, or else its first 40 characters."""
    return str(_role(cell).get("grade_id") or cell.get("id") or joined(cell["source"])[:40])
