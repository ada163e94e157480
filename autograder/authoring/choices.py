"""Answers that are one constant, such as a choice among options. They are too short to search for."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from autograder.intake.syntax import valid_statements
from autograder.lab import CHECK_PREFIX, joined
from autograder.master.versions import Notebook, cell_name, secrets, solutions

_COLLECTIONS = (ast.List, ast.Tuple, ast.Set, ast.Dict)


@dataclass(frozen=True)
class Choice:
    exercise: str
    source: str  # the blanked constant, as the master has it
    values: frozenset[Any]  # the right options; texts are in lower case
    is_listed: bool  # the release rightly shows it, among other options

    def is_stated_in(self, text: str) -> bool:
        """Tell whether a text says `name = "B"` or `name == "B"` of the right option."""
        if len(self.values) != 1 or not isinstance(value := next(iter(self.values)), str):
            return False
        pattern = rf"""\b{re.escape(self.exercise)}\s*==?\s*["']{re.escape(value)}["']"""
        return re.search(pattern, text, re.IGNORECASE) is not None

    def is_singled_out_by(self, code: str) -> bool:
        """Tell whether the code compares the answer with the right options, and with no others."""
        for node in _nodes(code):
            if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq | ast.Is | ast.In):
                left, right = node.left, node.comparators[0]
                for subject, other in ((left, right), (right, left)):
                    if self._is_about_answer(subject) and _values(other) == self.values:
                        return True
        return False

    def _is_about_answer(self, node: ast.expr) -> bool:
        # `sorted(best)` and `best.upper()` still show an option, but `len(best) == 1` shows no number.
        is_text = all(isinstance(value, str) for value in self.values)
        names = ast.walk(node) if is_text else [node]
        return any(isinstance(name, ast.Name) and name.id == self.exercise for name in names)


def choices_in(lab: str, master: Notebook) -> Iterator[Choice]:
    """Yield each exercise whose solution sets its name to a blanked constant, or to several texts."""
    blanked = {(name, text) for name, _, text in secrets(lab, master)}
    checks = {cell_name(cell): joined(cell["source"]) for cell in master["cells"]}
    for exercise, solution in solutions(master).items():
        for node in _nodes(solution):
            match node:
                case ast.Assign(targets=[ast.Name(id=name)], value=value) if name == exercise:
                    source, values = ast.get_source_segment(solution, value) or "", _values(value)
                    if values and (exercise, source) in blanked:
                        released = _nodes(checks.get(CHECK_PREFIX + exercise, "")) + _nodes(solution)
                        lists = [_values(part) for part in released if isinstance(part, _COLLECTIONS)]
                        is_listed = any(options > values for options in lists)
                        yield Choice(exercise, source, values, is_listed and isinstance(value, ast.Constant))


def _nodes(code: str) -> list[ast.AST]:
    return [node for statement in valid_statements(code) for node in ast.walk(statement)]


def _values(node: ast.AST) -> frozenset[Any]:
    """Return a constant, or the constants that a collection consists of. Otherwise return nothing."""
    items = node.keys if isinstance(node, ast.Dict) else getattr(node, "elts", [node])
    constants = [item.value for item in items if isinstance(item, ast.Constant)]
    if len(constants) < len(items):
        return frozenset()
    return frozenset(value.strip().casefold() if isinstance(value, str) else value for value in constants)
