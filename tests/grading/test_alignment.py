"""An answer is laid beside a right one, whatever its names and temporaries."""

import ast

import pytest

from autograder.grading.repair.alignment import align
from autograder.grading.repair.changes import Changes
from autograder.grading.repair.own_work import live_operations
from autograder.grading.repair.plain import join_steps, plain
from autograder.grading.repair.splitting import single_slips

RIGHT = """def f(xs):
    total = sum(xs)
    mean = total / len(xs)
    return [x - mean for x in xs]"""


def changes(student, right=RIGHT):
    return Changes(align(*(plain(ast.parse(source).body[0]) for source in (student, right))))


def changed_lines(found):
    return [[row.student and row.student.node.lineno for row in change] for change in found.all]


def run(source, name="f"):
    exec(source, namespace := {})
    return namespace[name]


@pytest.mark.parametrize(
    "student",
    [
        RIGHT.replace("total", "t").replace("mean", "m"),
        RIGHT.replace("(xs):", '(xs: list) -> list:\n    """Centre them."""  # a comment'),
        RIGHT.replace("xs", "values"),
        RIGHT.replace("total", "mean"),
        RIGHT + "\n    print('never')",
    ],
)
def test_names_prose_and_unreachable_code_are_no_changes(student):
    assert changes(student).all == []


def test_the_right_statement_arrives_in_the_students_names():
    found = changes("def f(xs):\n    t = sum(xs)\n    m = t // len(xs)\n    return [x - m for x in xs]")
    assert changed_lines(found) == [[3]]
    assert run(found.source(found.all))([1, 2]) == [-0.5, 0.5]


def test_a_temporary_of_either_side_follows_its_reader():
    found = changes("def f(xs):\n    n = xs.size\n    mean = sum(xs) / n\n    return [x - mean for x in xs]")
    assert "xs.size" in found.source([]) and "xs.size" not in found.source(found.all)
    assert run(found.source(found.all))([1, 3]) == [-1, 1]


def test_a_missing_statement_comes_before_the_students_that_reads_its_variable():
    right = "def f(xs):\n    xs = list(xs)\n    xs.sort()\n    return xs[0]"
    found = changes("def f(xs):\n    xs = list(xs)\n    first = xs[0]\n    return first", right)
    (missing,) = [change for change in found.all if not change[0].student]
    assert run(found.source([missing]))([3, 1]) == 1


@pytest.mark.parametrize(("condition", "is_work"), [("len([]) > 0", False), ("len(xs) < 0", True)])
def test_code_that_no_input_reaches_is_no_work_even_if_a_repair_revives_it(condition, is_work):
    form = "def f(xs):\n    if {}:\n        xs = sorted(xs)\n    return xs"
    found = changes(form.format(condition), form.format("len(xs) > 1"))
    answer = ast.parse(form.format(condition)).body
    assert ("sorted" in live_operations(answer, found, found.all)) == is_work


def test_a_step_split_in_two_is_one_change():
    right = "def f(xs):\n    mean = sum(xs) / len(xs)\n    return mean"
    assert changed_lines(
        changes("def f(xs):\n    mean = sum(xs)\n    mean /= len(xs)\n    return mean", right)
    ) == [[2, 3]]


def test_else_after_a_return_is_the_same_as_what_follows():
    right = "def f(x):\n    if x:\n        return 1\n    return 2"
    assert changes("def f(x):\n    if x:\n        return 1\n    else:\n        return 2", right).all == []


def test_methods_pair_by_name_and_attributes_by_their_values():
    start = "    def __init__(self):\n        self.seen = set()\n"
    size = "    def n(self):\n        return len(self.seen)"
    right = f"class C:\n{start}{size}"
    student = f"class C:\n{size} + 1\n{start}".replace("seen", "s")
    found = changes(student, right)
    assert changed_lines(found) == [[3]]
    assert run(found.source(found.all), "C")().n() == 0


def test_swapped_targets_stay_a_change():
    right = "def f(x):\n    whole, rest = divmod(x, 7)\n    return whole"
    assert changed_lines(changes(right.replace("whole, rest", "rest, whole"), right)) == [[2]]


def test_a_reused_name_does_not_overwrite_a_variable_that_is_still_needed():
    right = "def f(xs):\n    low = min(xs)\n    high = max(xs)\n    return high - low"
    found = changes("def f(xs):\n    y = min(xs)\n    y = max(xs)\n    return y - y", right)
    assert run(found.source(found.all))([1, 5]) == 4


@pytest.mark.parametrize(
    ("student", "right", "slips"),
    [
        ("f(a * b, axis=0)", "f(a / b, axis=1)", ["f(a * b, axis=1)", "f(a / b, axis=0)"]),
        ("sum(a) / (n - 1)", "root(sum(a) / n)", ["sum(a) / n", "root(sum(a) / (n - 1))"]),
        ("f(a)", "f(a, b=True, c=True)", ["f(a, c=True)", "f(a, b=True)"]),
        ("abs(a - b)", "a - b", []),
    ],
)
def test_a_statement_comes_apart_into_its_slips(student, right, slips):
    assert single_slips(ast.parse(student).body[0], ast.parse(right).body[0]) == slips


@pytest.mark.parametrize(
    ("body", "joined"),
    [
        ("step = g(x); a, (b, _) = step", "a, (b, _) = g(x)"),
        ("step = g(x); other = step; self.a = other", "self.a = g(x)"),
        ("step = g(x); a = step; h(step)", None),
        ("step = g(x); h(x); a = step", None),
        ("total = g(x); a = total", None),
    ],
)
def test_an_assignment_in_two_steps_is_joined_unless_its_variable_matters(body, joined):
    function = ast.parse(f"def f(x): {body}")
    join_steps(function, expected={"total"})
    assert ast.dump(function) == ast.dump(ast.parse(f"def f(x): {joined or body}"))
