"""In each example, `#!` marks the lines that use something forbidden, and `# ---` starts another cell."""

import re
from textwrap import dedent

import pytest

from autograder.intake.answers import Answers
from autograder.intake.forbidden import ForbiddenUse, forbidden_uses
from autograder.lab import Cell, Exercise, Lab
from autograder.program import Program, Step

GIVEN = """
import numpy as np
import torch.nn.functional as F
from statistics import median as middle

arrange = sorted

def tidy(xs):
    return sorted(xs)
"""
EXERCISES = tuple(
    Exercise(name, 1, f"def {name}(xs):\n    return ???", "") for name in ("early", "f", "late")
)
LAB = Lab("lab", (), (GIVEN,), EXERCISES, ())


def cells_of(text):
    return [
        Cell(number, "code", source) for number, source in enumerate(dedent(text).split("# ---"), start=1)
    ]


def uses_in(text, forbid, stand_ins=None):
    program = Answers(LAB, cells_of(text)).program("f", stand_ins)
    return forbidden_uses(program, forbid.split(), LAB.given, LAB.names)


def expect_marked(text, forbid, stand_ins=None):
    marked = {
        (cell.number, number)
        for cell in cells_of(text)
        for number, line in enumerate(cell.source.split("\n"), start=1)
        if line.endswith("#!")
    }
    assert {(use.cell, use.line) for use in uses_in(text, forbid, stand_ins)} == marked


def body(statements):
    """Write an answer from statements with " | " between them."""
    return "def f(xs):\n" + "".join(f"    {line}\n" for line in re.split(r" \| ", statements))


@pytest.mark.parametrize(
    ("forbid", "statements"),
    [
        ("sorted", "return sorted(xs) #!"),
        ("sorted", "return list(map(sorted, xs)) #!"),
        ("sorted", "s = sorted #! | return s(xs) #!"),
        ("sorted", "return [sorted(x) for x in xs] #!"),
        ("sorted", "return [sorted for sorted in sorted(xs)] #!"),
        ("sorted", "ys = [sorted for sorted in xs] | return sorted(ys) #!"),
        ("sorted", "return (lambda: sorted(xs))() #!"),
        ("sorted", "return f'{sorted(xs)}' #!"),
        ("sorted", "import builtins | return builtins.sorted(xs) #!"),
        ("sorted", "from builtins import sorted as s | return s(xs) #!"),
        ("sorted", "return getattr(__builtins__, 'sorted')(xs) #!"),
        ("sorted", "return arrange(xs) #!"),
        ("builtins.sorted", "return sorted(xs) #!"),
        ("sort", "xs.sort() #!"),
        ("sort", "go = xs.sort #! | go() #!"),
        ("sort", "list.sort(xs) #!"),
        ("sort", "getattr(xs, 'sort')() #!"),
        ("sort", "return np.sort(xs) #!"),
        ("sort", "from numpy import sort as order | return order(xs) #!"),
        ("sort", "return (xs | .copy() | .sort()) #!"),
        ("sum", "xs.sum = 0 | return np.array(xs).sum() #!"),
        ("tidy", "return tidy(xs) #!"),
        ("numpy.argsort", "return np.argsort(xs) #!"),
        ("numpy.argsort", "import numpy | return numpy.argsort(xs) #!"),
        ("numpy.argsort", "import numpy.linalg | return numpy.argsort(xs) #!"),
        ("numpy.argsort", "lib, n = np, 1 | return lib.argsort(xs) #!"),
        ("numpy.argsort", "lib: object = np if xs else None | return lib.argsort(xs) #!"),
        ("numpy.argsort", "return (lib := xs and np).argsort(xs) #!"),
        ("numpy.argsort", "lib = np | if not xs: lib = None | return lib.argsort(xs) #!"),
        ("numpy.argsort", "return getattr(np, 'argsort')(xs) #!"),
        ("numpy.argsort", "return __import__('numpy').argsort(xs) #!"),
        ("numpy.linalg.norm", "from importlib import import_module as m | m('numpy.linalg').norm(xs) #!"),
        ("torch.nn.functional.softmax", "return F.softmax(xs) #!"),
        ("torch.nn.functional.softmax", "from torch import nn | return nn.functional.softmax(xs) #!"),
        ("torch.nn", "return F.relu(xs) #!"),
        ("statistics", "return middle(xs) #!"),
        ("Counter", "from collections import Counter as C | return C(xs) #!"),
    ],
)
def test_a_use_is_found_on_its_line(forbid, statements):
    assert "#!" in statements
    expect_marked(body(statements), forbid)


@pytest.mark.parametrize(
    ("forbid", "statements"),
    [
        ("sorted sort", "'''Not sorted(xs).''' | return 'xs.sort()'  # sorted(xs)"),
        ("sorted", "sorted = list(xs) | return sorted"),
        ("sorted", "return tidy(xs)"),
        ("sorted", "return dict(sorted=True)"),
        ("sorted", "return [sorted for sorted in xs]"),
        ("sorted", "return lambda sorted, *max, **min: sorted"),
        ("sorted", "with xs as (a, sorted): return sorted"),
        ("sorted", "[sorted := x for x in xs] | return sorted"),
        ("sorted", "try: pass | except Exception as sorted: return sorted"),
        ("sorted", "match xs: |   case {**sorted}: return sorted"),
        ("sum", "for x in xs: |   if x: print(sum) |   sum = x"),
        ("sum", "def add(x): |   nonlocal sum |   sum += x | sum = 0"),
        ("sort", "sort = xs | sort.append(1) | xs.sorting()"),
        ("sort", "def getattr(a, b): pass | getattr(xs, 'sort')"),
        ("numpy", "ys: np.ndarray = xs | def g(x: np.ndarray) -> np.ndarray: pass"),
        ("numpy", "import numpy, numpy_extra | return numpy_extra.argsort(xs)"),
        ("numpy.argsort", "return xs.argsort(), np.argmax(xs), np.argsort_of"),
        ("numpy.argsort", "np = xs | return np.argsort()"),
        ("numpy.argsort", "import torch as np | return np.argsort(xs)"),
        ("numpy.argsort", "lib = np | lib = xs | return lib.argsort()"),
        ("numpy.sum", "return sum(xs)"),
        ("max", "from collections import namedtuple | return namedtuple('Range', 'min max')(*xs).max"),
    ],
)
def test_a_name_of_the_students_own_or_another_path_is_fine(forbid, statements):
    answer = body(statements)
    compile(answer, "<answer>", "exec")
    assert uses_in(answer, forbid) == []


NOTEBOOKS = {
    "a helper in another cell, but not the rest of the notebook": """
        def helper(xs):
            return sorted(xs) #!
        def unused(xs):
            return sorted(xs)
        # ---
        def f(xs):
            return helper(xs)
        assert f([2, 1]) == sorted([2, 1])
        """,
    "a default argument": """
        def f(xs, sorted=sorted, *, lib=np): #!
            return lib.argsort(xs) #!
        """,
    "a built-in kept before its name is taken": """
        original = sorted #!
        def sorted(xs):
            return original(xs) #!
        def f(xs):
            return sorted(xs)
        """,
    "functions of the student's own": """
        from numpy import sort
        def sorted(xs): return xs
        def sort(xs): return xs
        # ---
        def f(xs):
            return sort(sorted(xs))
        """,
    "a function of the student's own excuses no method": """
        def sort(xs):
            xs.sort() #!
        def f(xs):
            return sort(xs)
        """,
    "a global of the student's own": """
        def f(xs):
            keep(xs)
            return sorted
        def keep(xs):
            global sorted
            sorted = xs
        """,
    "methods of the student's own": """
        class f:
            def __init__(self, xs, left):
                self.items, self.left, self.lib = list(xs), left, np
            def sorted(self):
                return sorted(self.items) #!
            def sort(self):
                self.left.sort()
                self.sorted()
                self.items.sort() #!
                np.sort(self.items) #!
                self.lib.argsort(self.items) #!
        """,
    "fields of the student's own": """
        class Options:
            sorted: bool
        class f:
            def __init__(self, sort):
                self.sort = sort
            def go(self, xs, options=Options):
                self.sort(xs, options.sort, options.sorted)
                xs.sort() #!
        """,
    "a star import": """
        from numpy import *
        def f(xs):
            xs = argmax(xs)
            xs = sort(xs) #!
            return argsort(xs) #!
        """,
    "a library tried first": """
        try:
            from numpy import argsort
        except ImportError:
            def argsort(xs): return xs
        def f(xs):
            return argsort(xs) #!
        """,
    "a table that a statement changes": """
        TABLE = [2, 1]
        TABLE.sort() #!
        def f(xs):
            return TABLE
        """,
    "an earlier answer, with what only it needs": """
        TABLE = [2, 1]
        TABLE.sort()
        def for_early(xs):
            return sorted(xs + TABLE)
        def for_both(xs):
            return sorted(xs) #!
        def early(xs):
            return sorted(for_early(for_both(xs)))
        # ---
        def f(xs):
            return early(for_both(xs))
        """,
    "a later answer, which is a helper like any other": """
        def f(xs):
            return late(xs)
        def late(xs):
            return sorted(xs) #!
        """,
    "a blank and a magic": """
        def f(xs):
            !echo sorted
            ys = ???
            return sorted(ys) #!
        """,
    "code that can't run": """
        def f(xs:
            return sorted(xs)
        """,
}


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_the_whole_program_is_read(name):
    expect_marked(NOTEBOOKS[name], "sorted sort numpy.argsort")


def test_a_star_import_of_a_forbidden_module_leaves_the_built_ins_free():
    text = "from numpy import *\n" + body("n = len(xs) | m = ??? | total = sum(xs) | return zeros(n) #!")
    expect_marked(text, "numpy")
    assert uses_in(text, "numpy.sum") == [ForbiddenUse("numpy.sum", 1, 5)]


def test_a_stand_in_is_not_the_students_code():
    text = "def early(xs): return xs\n" + body("return early(xs)")
    assert uses_in(text, "sorted", {"early": "def early(xs): return sorted(xs)"}) == []


def test_uses_come_once_each_in_the_notebooks_order():
    text = body("return g(sorted(sorted(xs))), xs.sort()") + "# ---\ng = np.argsort"
    assert uses_in(text, "sorted numpy sort") == [
        ForbiddenUse("numpy", 1, 2),
        ForbiddenUse("sort", 1, 2),
        ForbiddenUse("sorted", 1, 2),
        ForbiddenUse("numpy", 2, 2),
    ]


def test_the_given_code_and_the_exercises_may_be_left_out():
    program = Program("f", (Step("f = lambda xs: sorted(xs)", 3, 7, ("f",)),))
    assert forbidden_uses(program, ["sorted"]) == [ForbiddenUse("sorted", 3, 7)]
    assert forbidden_uses(program, []) == []


@pytest.mark.parametrize(
    "statements",
    [
        "return " + "1 + " * 600 + "sorted(xs) #!",
        "m = np | " + "m = m.a if xs else m.b | " * 200 + "return sorted(xs) #!",
    ],
    ids=["a long sum", "aliases that double"],
)
def test_deep_and_branching_code_is_read_to_its_end(statements):
    expect_marked(body(statements), "sorted")
