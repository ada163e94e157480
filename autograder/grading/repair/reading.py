"""Reads the definitions that repair works on out of a program."""

import ast
import functools
import keyword
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

from autograder.grading.repair.plain import join_steps, plain
from autograder.grading.repair.statements import Definition, describe, total
from autograder.intake.syntax import parts_of, syntax_error_line
from autograder.program import Program, Step

# Six times the longest of the labs' solutions. Aligning takes more than linear time.
_MOST_NODES = 5000
_MOST_SYNTAX_ERRORS = 3
# What is kept of a line that is not Python: the start of a header, a `return` or an assignment.
_OPENING = re.compile(
    r"\s*(?:(?P<header>(?:if|elif|while|with|for [\w, ()]+ in)\b)|return\b|[\w., ()]+=(?!=))?"
)


@dataclass(frozen=True)
class Code:
    """An answer as trees, whose line numbers are those of its cells."""

    home: Step  # the step that defines the exercise's name
    definition: Definition
    helpers: dict[Definition, int]  # the answer's other functions and classes, with their cells

    @property
    def definitions(self) -> list[Definition]:
        """Return the answer's definition, and then its helpers."""
        return [self.definition, *self.helpers]

    @functools.cached_property
    def words(self) -> Counter[str]:
        """Count the operations and names that the answer uses."""
        return total(describe(node).words for node in self.definitions)


def read_code(program: Program, exercises: Collection[str], solution: Code | None = None) -> Code | None:
    """Return the answer's code, or None unless a `def` or `class` of a sensible size defines it.

    The program of a lab that runs is a whole notebook, which takes too long to run many times. Given the
    `solution`, an assignment that the answer makes in two steps is read as one.
    """
    homes = [step for step in program.steps if program.exercise in step.names]
    if program.runs or not homes or not (definition := _definition_in(homes[-1])):
        return None
    others = [step for step in program.steps if step.cell and not set(step.names) & set(exercises)]
    helpers = {helper: step.cell for step in others if (helper := _definition_in(step))}
    if solution:
        join_steps(definition, expected=solution.words)
    code = Code(homes[-1], definition, helpers)
    return code if sum(1 for top in code.definitions for _ in ast.walk(top)) <= _MOST_NODES else None


def _definition_in(step: Step) -> Definition | None:
    parts = parts_of(_without_syntax_errors(step.source))
    match parts[0].body if len(parts) == 1 else None:
        case [ast.FunctionDef() | ast.ClassDef() as node]:
            return plain(ast.increment_lineno(node, step.line - 1))
    return None


def _without_syntax_errors(source: str) -> str:
    """Put an undefined name in the place of what is not Python, so that repair has to replace its line."""
    lines = source.split("\n")
    for _ in range(_MOST_SYNTAX_ERRORS):
        number = syntax_error_line("\n".join(lines))
        if number is None or not (opening := _OPENING.match(lines[number - 1])):
            break
        # Its words stay, as attributes, since they are the student's work.
        words = re.findall(r"\b[A-Za-z_]\w*", lines[number - 1][opening.end() :].split("#")[0])
        chain = ".".join(["__unreadable__", *(word for word in words if not keyword.iskeyword(word))])
        lines[number - 1] = f"{opening[0]}({chain}){':' if opening['header'] else ''}"
    return "\n".join(lines)
