"""A synthetic class, drawn from the solutions, their mutants and the known answers."""

import ast
import json
import random
from pathlib import Path

from autograder.authoring.mutants import mutants_of
from autograder.authoring.samples import filled
from autograder.course import Course
from autograder.files import write_whole
from autograder.grading.known import Known, read_known
from autograder.master.versions import solutions

WRONG_SHARE = 0.2
STARTER_SHARE = 0.8  # of the answers, right or wrong, keep the starter's shape. The rest are known answers
_SLIP_COUNTS = (1, 1, 1, 1, 2, 2, 3)  # a wrong answer in the starter's shape has one of these, at random
Class = dict[str, dict[str, str]]  # each student's answer to each exercise


def draw_class(course: Course, lab: str, size: int, *, repeated: bool = False) -> Class:
    """Return a class in which no two answers have the same code.

    With `repeated`, return the same draws as they are, told apart only by a comment, spacing and a name.
    """
    draws, styles = random.Random(0), random.Random(1)
    personalize = _reworded if repeated else _rewritten
    right = solutions(course.master(lab))
    known = {name: read_known(course.suites(lab), name, code) for name, code in right.items()}
    slips = {name: _slips(code, known[name]) for name, code in right.items()}

    def draw(name: str) -> str:
        is_wrong, keeps_shape = draws.random() < WRONG_SHARE, draws.random() < STARTER_SHARE
        if not is_wrong:
            return (
                right[name] if keeps_shape else draws.choice([*known[name].right.values()] or [right[name]])
            )
        if not (keeps_shape and slips[name]):
            return draws.choice(known[name].wrong).code
        code, count = ast.unparse(ast.parse(right[name])), min(draws.choice(_SLIP_COUNTS), len(slips[name]))
        for line in draws.sample(list(slips[name]), count):
            code = code.replace(line, draws.choice(slips[name][line]), 1)
        return code

    students = [f"s{number:04}" for number in range(size)]
    return {
        student: {name: personalize(draw(name), name, student, styles) for name in right}
        for student in students
    }


def _slips(solution: str, known: Known) -> dict[str, list[str]]:
    """Return the wrong versions of each line that students fill in."""
    lines = solution.split("\n")
    statements = [node for node in ast.walk(ast.parse(solution)) if isinstance(node, ast.stmt)]
    blanks = {
        ast.unparse(node).split("\n")[0] for node in statements if "# SOLUTION" in lines[node.lineno - 1]
    }
    slips: dict[str, list[str]] = {}
    for mutant in mutants_of(solution):
        right, wrong = mutant.name.partition(" #")[0].split(" -> ")
        if right in blanks and wrong != "pass" and mutant.name not in known.equivalent:
            slips.setdefault(right, []).append(wrong)
    return slips


def _functions(tree: ast.Module, exercise: str) -> list[ast.FunctionDef]:
    """Return the function that answers the exercise, or the methods of the class that does."""
    definition = next(node for node in tree.body if getattr(node, "name", None) == exercise)
    return [node for node in (definition, *definition.body) if isinstance(node, ast.FunctionDef)]


def _rewritten(code: str, exercise: str, student: str, rng: random.Random) -> str:
    """Work out one value in two steps, and add an assertion that no other student has."""
    tree = ast.parse(code)
    functions = _functions(tree, exercise)
    body = rng.choice(functions).body
    places = [
        place for place, node in enumerate(body) if isinstance(node, ast.Assign | ast.Return) and node.value
    ]
    if places:
        place = rng.choice(places)
        first_step = ast.parse(f"interim = {ast.unparse(body[place].value)}").body
        body[place].value = ast.Name("interim")
        body[place:place] = first_step
    function = functions[0]
    first = next(argument.arg for argument in function.args.args if argument.arg != "self")
    assertion = ast.parse(f"assert {first} is not None, 'checked by {student}'").body[0]
    function.body.insert(int(ast.get_docstring(function) is not None), assertion)
    return ast.unparse(tree)


def _reworded(code: str, exercise: str, student: str, rng: random.Random) -> str:
    """Rename one local variable, and add a comment and blank lines."""
    tree = ast.parse(code)
    function = rng.choice(_functions(tree, exercise))
    names = [node for node in ast.walk(function) if isinstance(node, ast.Name)]
    parameters = {node.arg for node in ast.walk(function) if isinstance(node, ast.arg)}
    if assigned := sorted({node.id for node in names if isinstance(node.ctx, ast.Store)} - parameters):
        old = rng.choice(assigned)
        for node in names:
            node.id = f"{old}_{student}" if node.id == old else node.id
    spaced = ast.unparse(tree).replace("\n    return ", "\n" * rng.randint(1, 3) + "    return ")
    return spaced.replace(":\n", f":\n    # {student}\n", 1)


def write_class(course: Course, lab: str, answers: Class, folder: Path) -> None:
    """Write whole notebooks, as released, with the answers filled in."""
    release = json.loads(course.release_path(lab).read_bytes())
    written = {question.name: "A synthetic answer." for question in course.lab(lab).questions}
    for student, code in answers.items():
        notebook = json.dumps(filled(release, code | written), indent=1)
        write_whole(folder / student / lab / f"{lab}.ipynb", notebook)
