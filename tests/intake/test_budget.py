"""Reading a notebook takes work in proportion to its size, and a notebook that takes too much is refused."""

import sys

import pytest

from autograder.errors import Refused
from autograder.intake.answers import Answers
from autograder.intake.budget import MAX_STEPS, Budget
from autograder.lab import Cell, Exercise, Lab

LAB = Lab("lab", (), (), (Exercise("f", 1, "def f():\n    return ???", "f()"),), ())
ANSWER = "def f():\n    return D"
# The first lines, a line to repeat with its number for `{n}`, and the last lines.
LONG_CELLS = {
    "table filled line by line": ("D = {}", "D['w{n}'] = 'x'", ""),
    "table filled by calls": ("def g(): return K\nD = defaultdict(lambda: 0)", "D[{n}] = g()", ""),
    "list without its bracket": ("D = [", "'w{n}',", ""),
    "list above a syntax error": ("D = [", "'w{n}',", "]\ndef ("),
    "shell lines": ("", "!echo {n}", ""),
    "pasted prompts": ("", ">>> x = !echo {n}", ""),
    "chain of names": ("a0 = 0", "D = a{next} = a{n}", ""),
    "chain upside down": ("D = a0", "a{n} = a{next}", ""),
    "chain of functions": ("", "def a{n}(): return a{next}()", "D = a0()"),
    "rebindings": ("def g(x): return x + K\nD = 0", "D = g(D)", ""),
    "definitions": ("", "def f(): return {n}", ""),
    "long loop": ("D = []\nfor i in range(2):", "    D.append(i)\n    if i: continue", ""),
    "star imports": ("D = 0", "from a{n} import *\nD = D + 1", ""),
    "aliases": ("D = a0 = []", "a{next} = a{n}", ""),
    "prose": ("", "line {n} of my notes", ""),
}


def cells_of(*sources):
    return [Cell(number, "code", source) for number, source in enumerate(sources, start=1)]


def long_cell(case, length):
    first, line, last = LONG_CELLS[case]
    return "\n".join([first, *(line.format(n=n, next=n + 1) for n in range(length)), last])


def work_to_read(cells):
    """The steps that were counted, and the function calls that were really made."""
    budget, calls = Budget(), 0

    def count(*event):
        nonlocal calls
        calls += 1

    sys.setprofile(count)
    try:
        Answers(LAB, cells, budget)
    finally:
        sys.setprofile(None)
    return budget.spent, calls


@pytest.mark.parametrize("case", LONG_CELLS)
def test_work_grows_with_the_length_of_a_cell(case):
    Answers(LAB, cells_of(long_cell(case, 2)))  # imports what it needs
    short, long = (work_to_read(cells_of(long_cell(case, length), ANSWER)) for length in (50, 200))
    assert long[0] < 4.5 * short[0]
    assert long[1] < 4.5 * short[1]


@pytest.mark.parametrize("case", ["table filled line by line", "list without its bracket", "shell lines"])
def test_a_thousand_lines_take_little_of_the_budget(case):
    budget = Budget()
    answers = Answers(LAB, cells_of(long_cell(case, 1000), ANSWER), budget)
    assert answers.program("f").steps[-1].source == ANSWER
    assert budget.spent < MAX_STEPS / 10


def test_a_chain_deeper_than_pythons_stack_runs_in_order():
    steps = (
        Answers(LAB, cells_of(long_cell("chain upside down", 1500), "a1500 = 7", ANSWER)).program("f").steps
    )
    namespace = {}
    exec("\n".join(step.source for step in steps), namespace)
    assert namespace["f"]() == 7


def test_thousands_of_cells_are_read():
    assert len(Answers(LAB, cells_of("D = 0", *["D += 1"] * 3000, ANSWER)).program("f").steps) == 3002


# Each would take hours if a pattern, or a walk of the syntax tree, went back over what it had read.
TRAPS = {
    "blank lines": "\n" * 200 + "(",
    "escaped quotes": "'" + "\\'" * 100_000,
    "nested comprehensions": "D = " + "[x for x in " * 50 + "y" + "]" * 50,
    "long request for help": "a." * 100_000 + "?",
}


@pytest.mark.parametrize("case", TRAPS)
def test_no_text_is_read_over_and_over(case):
    assert Answers(LAB, cells_of(TRAPS[case], ANSWER)).attempted("f")


def test_a_cell_costs_the_same_when_it_was_read_before():
    cells = cells_of("!echo read once\nD = 1", ANSWER)
    assert work_to_read(cells)[0] == work_to_read(cells)[0]


def test_a_huge_f_string_is_refused_before_it_is_parsed():
    with pytest.raises(Refused, match="too much code"):
        Answers(LAB, cells_of("x = f'" + "{a}" * 150_000 + "'"))


def test_a_notebook_past_the_budget_is_refused_with_what_to_do(module_toy, grade_files):
    notebook = module_toy.solved()
    notebook["cells"].append({"cell_type": "code", "metadata": {}, "source": "[\n" * 2000 + "]" * 2000})
    report = grade_files(notebook)
    assert report.status == "refused"
    assert "toy.ipynb holds too much code to read. Remove pasted data" in report.notes[0]


def test_text_cells_that_look_like_code_share_the_budget(module_toy, grade_files):
    notebook = module_toy.solved()
    notebook["cells"] += [{"cell_type": "markdown", "metadata": {}, "source": f"def {'x' * 400_000}"}] * 10
    assert "toy.ipynb holds too much code to read" in grade_files(notebook).notes[0]


def test_many_notebooks_past_the_budget_are_not_all_read(module_toy, grade_files):
    notebook = module_toy.solved()
    notebook["cells"].append({"cell_type": "code", "metadata": {}, "source": "[\n" * 2000 + "]" * 2000})
    report = grade_files({f"copy{number}.ipynb": notebook for number in range(8)})
    assert report.status == "refused"
    assert report.notes[0].startswith("The notebooks hold too much code to read.")
