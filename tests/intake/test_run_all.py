"""On generated harmless notebooks, an answer that is right under Run All gets full marks.

Each notebook's answer looks at some of its names, and gives the mean only if they hold exactly what they held
when the cells were really run. So the answer is right under Run All, and wrong under any slice that differs.
"""

import contextlib
import io

from hypothesis import assume, given, settings
from hypothesis import strategies as st
from IPython.core.inputtransformer2 import TransformerManager

from autograder.lab import joined

SETUP = """from math import exp
import functools
A, B = 1, 2
T = [0]
U = {"row": [0]}
M = np.zeros((2, 2))
def one():
    return A
def two():
    return one() + B
class Box:
    size = 0
    def grow(self):
        self.size += A
        return self.size
box = Box()"""
# In a fragment, N stands for a small number.
CONSTANTS = ["A = N", "B = A + N", "A += N", "A, B = B, N", "B = two()", "A = len(T)", "B: int = box.size"]
HELPERS = [
    "def one():\n    return N",
    "def one():\n    return B + len(T)",
    "def two(first=A):\n    return first + N",
    "def two():\n    return one() * N",
    "one = lambda: A + N",
    "two = one",
    "two = functools.partial(lambda n: n + A, N)",
    "def keep(f):\n    U[f.__name__] = f()\n    return f\n@keep\ndef one():\n    return B",
    "def reset():\n    global A\n    A = N",
    "def restart():\n    reset()",
    "reset()",
    "restart()",
    "class Box:\n    size = N\n    def grow(self):\n        self.size += B\n        return self.size",
    "box = Box()",
]
CHANGES = [
    "T = [N]",
    "T.append(A)",
    "T += [N]",
    "T[0] = one()",
    "last = T.pop(); T.insert(0, last + N)",
    "T.append(mean_dose([N]))",
    "U['n'] = N",
    "U.pop('n', None)",
    "del U['n']",
    "print(U.setdefault('m', N))",
    "np.fill_diagonal(M, N)",
    "np.add(M, A, out=M)",
    "M = M + N",
    "B = box.grow()",
    "box.grow()",
    "Box.size = N",
    "setattr(box, 'size', N)",
    "def fill(table):\n    table.append(B)",
    "fill(T)",
    "def paint():\n    np.fill_diagonal(M, B)",
    "paint()",
    "_ = [T.append(n) for n in range(N)]",
]
ALIASES = [
    "row = U['row']",
    "row = T",
    "row = M[0]",
    "row[0] = N",
    "U = {'row': T}",
    "grow = box.grow",
    "grow()",
    "fill(U['row'])",
]
IMPORTS = ["from numpy import *", "from math import *", "from math import exp", "from cmath import exp"]
BLOCKS = [
    "for A in range(N):\n    print(A)",
    "for n in range(N):\n    T.append(n + A)\n    A += 1",
    "for n in range(3):\n    if n == N:\n        break\n    n = n * 2\n    B += n",
    "for row in (T, U['row']):\n    row.append(N)",
    "while A < N:\n    A += 2",
    "if A > N:\n    B = 0\nelif B > 1:\n    T.append(B)\nelse:\n    A = N",
    "try:\n    B = U['n']\nexcept KeyError:\n    A = N",
    "try:\n    A = U['n']\n    B = N\nexcept KeyError:\n    pass",
    "try:\n    T[N]\nexcept IndexError:\n    A = 7",
    "with np.errstate(all='ignore'):\n    B = N",
    "print([(B := n) for n in range(N)])",
]
SCRATCH = [
    "figure, A = 'figure', 'axes'",
    "T = 'a title'",
    "one = one()",
    "max = np.max([N])",
    "print(A, T, two())",
    "print(mean_dose([N]))",
    "!echo it's (N",
    "%matplotlib inline",
    "%time A = N",
    "files = !ls",
]
FRAGMENTS = CONSTANTS + HELPERS + CHANGES + ALIASES + IMPORTS + BLOCKS + SCRATCH
LOOKS = ["A", "B", "T", "U", "M.tolist()", "one()", "two()", "box.size", "type(exp(0))", "max(1, 2)"]
ANSWER = "def mean_dose(doses):\n    return sum(doses) / (len(doses) or 1) if {} else -1"

fragments = st.builds(
    lambda text, number: text.replace("None", "()").replace("N", str(number)),
    st.sampled_from(FRAGMENTS),
    st.integers(1, 4),
)
cells = st.builds(
    lambda magic, lines: magic + "\n".join(lines),
    st.sampled_from(["", "", "", "%%time\n"]),
    st.lists(fragments, min_size=1, max_size=2),
)
# Each either moves or repeats one of the student's cells.
rearrangements = st.lists(st.tuples(st.booleans(), st.integers(0, 99), st.integers(0, 99)), max_size=2)


class Kernel:
    """Runs cells as IPython does, with every magic but `%time` doing nothing."""

    def __init__(self):
        self.names = {"get_ipython": lambda: self, "__name__": "__main__"}

    def run(self, source):
        """Whether the cell ran without an error."""
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                exec(TransformerManager().transform_cell(source), self.names)
        except Exception:
            return False
        return True

    def run_line_magic(self, name, line):
        if name == "time":
            exec(line, self.names)

    def run_cell_magic(self, name, line, body):
        exec(TransformerManager().transform_cell(body), self.names)

    def system(self, command):
        pass

    def getoutput(self, command):
        return []


def run_all(notebook, expression, at_check):
    """The first of the student's own cells that fails, or else the expression's value."""
    kernel, value = Kernel(), None
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code" and not kernel.run(joined(cell["source"])) and "id" not in cell:
            return cell, None
        if at_check and cell.get("id") == "check_mean_dose" and kernel.run(f"_value = {expression}"):
            value = kernel.names["_value"]
    if not at_check and kernel.run(f"_value = {expression}"):
        value = kernel.names["_value"]
    return None, value


@st.composite
def right_notebooks(draw, toy):
    notebook = toy.solved()
    all_cells = notebook["cells"]
    ids = [cell["id"] for cell in all_cells]
    answer = all_cells[ids.index("mean_dose")]

    def insert(sources, index):
        all_cells[index:index] = [{"cell_type": "code", "metadata": {}, "source": text} for text in sources]

    insert(draw(st.lists(cells, max_size=5)), len(ids))
    insert(draw(st.lists(cells, max_size=2)), ids.index("check_mean_dose"))
    insert([SETUP, *draw(st.lists(cells, min_size=2, max_size=8))], ids.index("mean_dose"))
    for repeats, which, place in draw(rearrangements):
        own = [index for index, cell in enumerate(all_cells) if "id" not in cell]
        index = own[which % len(own)]
        source = (all_cells[index] if repeats else all_cells.pop(index))["source"]
        insert([source], 2 + place % (len(all_cells) - 1))

    look = f"repr([{', '.join(draw(st.lists(st.sampled_from(LOOKS), min_size=1, max_size=3)))}])"
    at_check = draw(st.booleans())
    while (outcome := run_all(notebook, look, at_check))[0]:
        all_cells[:] = [cell for cell in all_cells if cell is not outcome[0]]  # a cell that fails does harm
    answer["source"] = ANSWER.format(f"{look} == {outcome[1]!r}")
    assume(run_all(notebook, "mean_dose([1, 2, 6]), mean_dose([])", at_check) == (None, (3, 0)))
    return notebook


@settings(max_examples=60)
@given(data=st.data())
def test_an_answer_that_is_right_under_run_all_gets_full_marks(module_toy, grade_files, data):
    exercise = grade_files(data.draw(right_notebooks(module_toy))).exercises[0]
    assert exercise.score == 4, exercise.checks[0].message
