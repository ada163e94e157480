"""Each exercise gets what the student's last own definition of it deserves, and nothing else matters."""

import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.intake.statements import statements_of

FULL = [4, 6, 5]
MEAN = "def mean_dose(doses):\n    return sum(doses) / max(len(doses), 1)"
WRONG_MEAN = "def mean_dose(doses):\n    return -1"
STARTER = "def mean_dose(doses):\n    # my own comment\n    total = ???\n    return ???"
WITH_FLOOR = "def mean_dose(doses):\n    return sum(doses) / max(len(doses), FLOOR)"
ONE = "def one():\n    return 1"
WITH_ONE = WITH_FLOOR.replace("FLOOR", "one()")
FOREVER = "while True:\n    pass"


def code(source, kind="code"):
    return {"cell_type": kind, "metadata": {}, "source": source}


def scores(report):
    assert report.status == "graded", report.notes
    return [exercise.score for exercise in report.exercises]


def around(toy, answer, above=(), below=()):
    notebook = toy.solved(mean_dose=answer)
    notebook["cells"][2:2] = map(code, above)
    notebook["cells"] += map(code, below)
    return notebook


FULL_MARKS = {
    "answer in a new cell, starter above": (STARTER, [], [MEAN]),
    "answer in a new cell, starter below": (STARTER, [MEAN], []),
    "defined twice": (WRONG_MEAN, [], [MEAN]),
    "defined twice in one cell": (f"{WRONG_MEAN}\n{MEAN}", [], []),
    "half-filled copy below": (MEAN, [], ["def mean_dose(doses):\n    total = 0\n    return ???"]),
    "broken copy below": (MEAN, [], ["def mean_dose(doses)\n    return 0"]),
    "assigned": ("def mine(d):\n    return sum(d) / (len(d) or 1)\nmean_dose = mine", [], []),
    "wrapped afterwards": (MEAN, ["import functools"], ["mean_dose = functools.partial(mean_dose)"]),
    "shadowed by a demo": (MEAN, [], ["mean_dose = mean_dose([1, 2])", "del mean_dose"]),
    "library function of the same name": (MEAN, [], ["from statistics import median as mean_dose"]),
    "under a main guard": ("if __name__ == '__main__':\n    " + MEAN.replace("\n", "\n    "), [], []),
    "constant from a training cell": (WITH_FLOOR, [f"FLOOR = 1\nmodel = input()\n{FOREVER}"], []),
    "constant from a later cell": (WITH_FLOOR, [], ["FLOOR = 1"]),
    "constant bound again": (WITH_FLOOR, ["FLOOR = 9"], ["FLOOR = 3\nFLOOR -= 2"]),
    "constant reused by a later loop": (
        WITH_FLOOR,
        ["FLOOR = 1"],
        ["for FLOOR in (7, 8):\n    print(FLOOR)"],
    ),
    "constant reused by the lab": (WITH_FLOOR.replace("FLOOR", "scale"), ["scale = 1"], []),
    "constant bound again from input": (WITH_FLOOR, ["FLOOR = 1"], ["FLOOR = int(input())"]),
    "constant from a constant since changed": (WITH_FLOOR, ["A = 1; FLOOR = A", "A = 9"], []),
    "constant in a branch with a demo": (
        WITH_FLOOR,
        [
            "if UNIT == 'g':\n    FLOOR = 9\nelif UNIT:\n    input()\n    FLOOR = 1\n"
            "    while 1: pass\nelse: FLOOR = 8"
        ],
        [],
    ),
    "constant behind an import test": (
        WITH_FLOOR,
        ["try:\n    import google.colab\n    FLOOR = 9\nexcept ImportError:\n    FLOOR = 1"],
        [],
    ),
    "constant set by a function": (
        WITH_FLOOR,
        ["def setup():\n    global FLOOR\n    FLOOR = 1", "setup()"],
        [],
    ),
    "table filled by a loop": (
        WITH_FLOOR.replace("FLOOR", "T[0] * T[1] / 2"),
        ["T = []\nx = 1\nfor _ in range(2):\n    T.append(x)\n    x *= 2\n    print(input())"],
        [],
    ),
    "table filled by a helper": (
        WITH_FLOOR.replace("FLOOR", "T['n']"),
        ["T = {}\ndef fill(table):\n    table['n'] = 1", "fill(T)"],
        [],
    ),
    "helper registered by a decorator": (
        WITH_FLOOR.replace("FLOOR", "R['one']()"),
        ["R = {}\ndef register(f):\n    R[f.__name__] = f", "@register\ndef one():\n    return 1"],
        [],
    ),
    "unused branch reads a trained model": (
        MEAN.replace("    return", "    if doses is None:\n        print(model)\n    return"),
        [f"def train():\n    {FOREVER.replace(chr(10), chr(10) + '    ')}\nmodel = train()"],
        [],
    ),
    "import beside a missing one": (
        "def mean_dose(d):\n    return statistics.fmean(d or [0])",
        ["import google.colab, statistics"],
        [],
    ),
    "star import": ("def mean_dose(d):\n    return fmean(d or [0])", ["from statistics import *"], []),
    "submodules imported apart": (
        WITH_FLOOR.replace("FLOOR", "len(xml.dom.minidom.__name__[:1])"),
        ["import xml.dom.minidom", "import xml.sax"],
        [],
    ),
    "decorator imported below": (f"@keep\n{MEAN}", [], ["def keep(f):\n    return f"]),
    "magics": (
        f"%%time\n!pip install x\n%matplotlib inline\nx = !ls\n{MEAN}\nmean_dose?",
        ["%%bash\nexit"],
        [],
    ),
    "magic in the body": (MEAN.replace("    return", "    %time n = 1\n    !echo\n    return"), [], []),
    "colab and input": (f"from google.colab import drive\ndrive.mount('x')\nname = input()\n{MEAN}", [], []),
    "failing demo": (f"{MEAN}\nassert mean_dose([1]) == 2\nraise SystemExit", [], []),
    "endless demo": (f"{MEAN}\n{FOREVER}", [], []),
    "demo that is not Python": (f"{MEAN}\n\nprint(mean_dose([1, 2])\npip install numpy", [], []),
    "noise": (
        "import sys, warnings\nfrom tqdm.auto import tqdm\n"
        "def mean_dose(d):\n    warnings.warn('???')  # ???\n"
        "    print('???', file=sys.stderr); display(d)\n    return sum(tqdm(d)) / max(len(d), 1)",
        [],
        [],
    ),
    "dataclass": (
        "from dataclasses import dataclass\n@dataclass\nclass Sum:\n    total: float\n    n: 'int' = 1\n"
        "def mean_dose(d: Unimported):\n    s = Sum(sum(d), len(d) or 1)\n    return s.total / s.n",
        [],
        [],
    ),
    "newer f-string": (MEAN.replace("    return", '    print(f"{UNIT.split("m")} ok")\n    return'), [], []),
    "f-string with a backslash and a line break": (
        WITH_FLOOR.replace("FLOOR", 'len(f"{"\\n".join(\n["", ""])!s:>{1}}")'),
        [],
        [],
    ),
    "type parameters": (
        "type Doses[T] = list[T]\n" + MEAN.replace("(doses):", "[T: (int, float)](doses: Doses[T]):"),
        [],
        [],
    ),
    "newer library": (
        "from typing import override\nfrom itertools import batched\n@override\n"
        + WITH_FLOOR.replace("FLOOR", "len(list(batched('abc', 2))[1])"),
        [],
        [],
    ),
    "device named outright": (WITH_FLOOR.replace("FLOOR", "{'cpu': 1}[device]"), ["device = 'cuda:0'"], []),
    "default from the lab's data": (
        MEAN.replace("(doses):", "(doses=len(table), *, n=1):"),
        ["table = open('data.csv').read()"],
        [],
    ),
    "built-in reused below": (MEAN, [], ["sum = 0", "max = np.max([1, 2])", "for len in (1, 2):\n    pass"]),
    "built-in reused above": (MEAN, ["sum = 0\nsum += 1"], []),
    "built-in from a star import": (
        WITH_FLOOR.replace("FLOOR", "type(pow(1, 1)) is float"),
        ["from math import *"],
        [],
    ),
    "module's name reused": (MEAN, [], ["from random import random", "random = 4"]),
    "module's function imported later": (
        WITH_FLOOR.replace("FLOOR", "copy(1)"),
        ["import copy"],
        ["from copy import copy"],
    ),
    "helper's name reused": (
        WITH_ONE,
        [ONE],
        ["one = one()", "one = abs(-2)", "from math import exp as one"],
    ),
    "helper mended below": (WITH_ONE, [ONE.replace("1", "9")], [ONE]),
    "helper wrapped below": (
        WITH_ONE,
        [ONE.replace("1", "9")],
        ["def ninth(f):\n    return lambda: f() // 9\none = ninth(one)"],
    ),
    "helper defined if missing": (WITH_ONE, ["try:\n    one\nexcept NameError:\n    one = lambda: 1"], []),
    "answer's name reused": (
        MEAN,
        [],
        [
            "mean_dose = None",
            "mean_dose = np.mean([1])",
            "def use(f):\n    return f([1])\nmean_dose = use(mean_dose)",
        ],
    ),
    "constant swept by an experiment": (
        WITH_FLOOR,
        ["FLOOR = 1"],
        ["for n in (8, 9):\n FLOOR = n\n mean_dose([])"],
    ),
    "computed constant bound again from data": (WITH_FLOOR, ["FLOOR = abs(-1)"], ["FLOOR = len(table)"]),
    "given code extended": (
        WITH_FLOOR.replace("FLOOR", "len(tidy('abc', limit=1))"),
        ["def tidy(note, limit=None):\n    return note.strip().lower()[:limit]"],
        [],
    ),
    "indented cell": ("  " + MEAN.replace("\n", "\n  "), [], []),
    "scratch cells": (MEAN, ["def (:", "'''", "x = [1,\n" * 50, "\0", "(" * 500, "1" + "+1" * 5000], ["???"]),
    "given code changed": (MEAN, [], ["def tidy(note):\n    return None"]),
    "library patched by a demo": (MEAN, [], ["random.choice = None\nnp.random.seed(0)"]),
}


@pytest.mark.parametrize("case", FULL_MARKS)
def test_full_marks(module_toy, grade_files, case):
    report = grade_files(around(module_toy, *FULL_MARKS[case]))
    assert scores(report) == FULL, [check.message for check in report.exercises[0].checks]
    assert report.exercises[1].notes in ([], report.exercises[0].notes)  # no stand-in was needed


def test_the_last_definition_counts_when_it_is_the_wrong_one(module_toy, grade_files):
    report = grade_files(around(module_toy, MEAN, below=[WRONG_MEAN]))
    assert scores(report) == [0, 6, 5]
    assert "mean_dose is defined more than once; the definition in cell 17 counts." in report.notes


@pytest.mark.parametrize(
    ("answer", "below", "note"),
    [
        (MEAN, "def mean_dose(d)\n    return 0", "4 counts, as the later one in cell 17 has a syntax error."),
        (MEAN, "def mean_dose(d):\n    return ???", "4 counts, as the later one in cell 17 has a ??? left."),
        (
            MEAN,
            "if 0:\n    def mean_dose(d): pass",
            "the last definition that its conditions let run counts.",
        ),
        (MEAN.replace("mean_dose", "mean"), "", "Cell 4 does not define mean_dose."),
    ],
)
def test_a_note_says_which_definition_counts(module_toy, grade_files, answer, below, note):
    assert note in grade_files(around(module_toy, answer, below=[below])).notes[0]


def test_a_default_that_fails_costs_the_calls_that_rely_on_it(module_toy, grade_files):
    exercise = grade_files(around(module_toy, WITH_FLOOR.replace("s):", "s, FLOOR=LOWEST):"))).exercises[0]
    assert exercise.score == 0
    assert "NameError at line 1 of cell 4: name 'LOWEST' is not defined" in exercise.checks[0].message


@pytest.mark.parametrize(
    ("string", "value"),
    [
        ('f"{d["a"]:>{d["a"] + 2}} {{x}} {d["a"] != 1}"', "  1 {x} False"),
        ('f"{f"{d["a"]}"!r}\\n"', "'1'\n"),
        ("f'{d['a'] # why\n}#'", "1#"),
        ('("a" f"{d["a"]}" "b{}"\n f"{d["a"] + 1}")', "a1b{}2"),
    ],
)
def test_newer_f_strings_keep_their_value_and_their_lines(string, value):
    first, second = statements_of(f"text = {string}\npass")
    namespace = {"d": {"a": 1}}
    exec(first.source, namespace)
    assert (namespace["text"], second.line) == (value, 2 + string.count("\n"))


@pytest.mark.parametrize(
    "rebinding",
    [
        "def spoil(f):\n    def g(d):\n        return -1\n    return functools.wraps(f)(g)\n"
        "mean_dose = spoil(mean_dose)",
        "class Spoil:\n    def __call__(self, d):\n        return -1\nmean_dose = Spoil()",
        "def spoilt(d):\n    return -1\nTABLE = [spoilt]\nmean_dose = TABLE[0]",
        "def spoilt(d):\n    return -1\nmean_dose = functools.partial(spoilt)",
    ],
)
def test_a_function_assigned_last_counts_when_it_is_wrong(module_toy, grade_files, rebinding):
    assert scores(grade_files(around(module_toy, MEAN, ["import functools"], [rebinding]))) == [0, 6, 5]


def test_a_half_filled_answer_counts_over_a_starter_below_it(module_toy, grade_files):
    half = "def mean_dose(doses):\n    if doses:\n        return sum(doses) / len(doses)\n    return ???"
    exercise = grade_files(around(module_toy, half, below=[STARTER])).exercises[0]
    assert exercise.score == 3
    assert exercise.checks[1].message.startswith("There is still a ??? to fill in at line 4 of cell 4.")


def test_a_starter_with_new_comments_is_not_an_attempt(module_toy, grade_files):
    assert grade_files(around(module_toy, STARTER)).exercises[0].outcome == "not_attempted"


@pytest.mark.parametrize("blank", ["return ???", "???", "try: ???\n        except Exception: return 0"])
def test_a_blank_costs_only_the_checks_that_reach_it(module_toy, grade_files, blank):
    chart = module_toy.right["Chart"].replace("return random.choice(self.notes)", blank)
    exercise = grade_files(module_toy.solved(Chart=chart)).exercises[2]
    assert [check.outcome for check in exercise.checks] == ["passed", "failed"]
    assert "??? to fill in at line 12 of cell 13" in exercise.checks[1].message


PICK = "def pick(self):\n    return random.choice(self.notes)"
ADD_TO = "def add_to(cls):\n    return lambda method: setattr(cls, method.__name__, method)"
EXPERIMENT = "def run(cls, log):\n    log.append(1)\n    cls().__class__.pick = None\nrun(Chart, [])"


@pytest.mark.parametrize(
    "patch", [f"{PICK}\nChart.pick = pick", f"{ADD_TO}\n@add_to(Chart)\n{PICK}\n{EXPERIMENT}"]
)
def test_a_method_added_in_a_later_cell_counts(module_toy, grade_files, patch):
    notebook = module_toy.solved(Chart=module_toy.right["Chart"].replace("random.choice(self.notes)", "???"))
    notebook["cells"].append(code(patch))
    assert scores(grade_files(notebook)) == FULL


@pytest.mark.parametrize(
    ("answer", "line"),
    [
        ("\n\ndef mean_dose(doses):\n    total = sum(doses\n    return total", 4),
        ("%%time\ndef mean_dose(doses)\n    return 1", 2),
        ("def mean_dose(doses):\n    total = sum(doses)\nreturn total", 3),
        ("def mean_dose(doses):\n    n = 1\ntotal = 2\n    return total", 4),
        ("def helper(:\n    pass\ndef mean_dose(doses):\n    return helper()", 1),
    ],
)
def test_a_syntax_error_costs_that_exercise_and_gives_its_line(module_toy, grade_files, answer, line):
    report = grade_files(around(module_toy, answer))
    assert scores(report) == [0, 6, 5]
    check = report.exercises[0].checks[0]
    assert f"Error at line {line} of cell 4" in check.message
    assert (check.location.cell, check.location.line) == (4, line)


@pytest.mark.parametrize("kind", ["markdown", "raw"])
def test_an_answer_whose_cell_changed_type(module_toy, grade_files, kind):
    notebook = module_toy.solved()
    notebook["cells"][3] = code(MEAN, kind)
    report = grade_files(notebook)
    assert scores(report) == FULL
    assert any("read as code" in note for note in report.notes)


def test_a_notebook_of_nothing_but_answers(module_toy, grade_files):
    report = grade_files({"cells": [code("\n".join(module_toy.right.values()))]})
    assert scores(report) == FULL
    assert "Cell metadata was missing; answers were found by name." in report.notes


def test_written_answers_are_found_without_metadata(module_toy, grade_files):
    notebook = module_toy.solved(reflection_1="With outliers.")
    notebook["cells"].append(code("To merge spellings.", "markdown"))
    for cell in notebook["cells"]:
        cell["metadata"] = {}
        cell.pop("id", None)
    assert [each.text for each in grade_files(notebook).written] == ["With outliers.", "To merge spellings."]


def test_a_written_answer_survives_an_empty_copy_and_a_retyped_cell(module_toy, grade_files):
    notebook = module_toy.solved(reflection_1="With outliers.")
    notebook["cells"][-1] = code("To merge spellings.", "markdown")
    notebook["cells"].append(module_toy.notebook()["cells"][10])
    assert [each.text for each in grade_files(notebook).written] == ["With outliers.", "To merge spellings."]


@pytest.mark.parametrize(
    ("cell", "texts"),
    [
        (code("# To merge two spellings."), ["", "To merge two spellings."]),
        (code("To merge two spellings."), ["", "To merge two spellings."]),
        (code("'''To merge spellings.'''"), ["", "To merge spellings."]),
        (code("# Try it on a note\nprint(tidy('A'))"), ["", ""]),
        (code("## reflection 1\nOutliers.\n\n**Reflection 2:** Case.", "markdown"), ["Outliers.", "Case."]),
        (code("**Your answer to Reflection 1** Outliers.", "markdown"), ["Outliers.", ""]),
        (code("Reflection 1 said why.", "markdown"), ["", "Reflection 1 said why."]),
    ],
)
def test_written_answers_in_a_cell_of_the_students_own(module_toy, grade_files, cell, texts):
    notebook = module_toy.solved()
    notebook["cells"].append(cell)
    assert [each.text for each in grade_files(notebook).written] == texts


def test_an_untouched_written_answer_is_empty(module_toy, grade_files):
    assert [each.text for each in grade_files(module_toy.solved()).written] == ["", ""]


SCRATCH = [
    "!pip install x",
    "def (",
    FOREVER,
    "print(mean_dose([1]))",
    "import nothing",
    "x = input()",
    STARTER,
]
EDITS = st.tuples(
    st.sampled_from(["copy", "move", "strip", "scratch", "comment", "crlf", "lines", "output", "delete"]),
    st.integers(0, 99),
    st.integers(0, 99),
)


def edited(notebook, edits):
    notebook = copy.deepcopy(notebook)
    cells = notebook["cells"]
    for edit, first, second in edits:
        cell, place = cells[first % len(cells)], second % len(cells)
        text = "".join(cell["source"])
        if edit == "copy":
            cells.insert(place, copy.deepcopy(cell))
        elif edit == "move":
            cells.insert(place, cells.pop(first % len(cells)))
        elif edit == "strip":
            cell["metadata"] = {}
            cell.pop("id", None)
        elif edit == "scratch":
            cells.insert(place, code(SCRATCH[first % len(SCRATCH)]))
        elif edit == "comment":
            cell["source"] = f"# ??? a note\n\n{text}\n"
        elif edit == "crlf":
            cell["source"] = text.replace("\r", "").replace("\n", "\r\n")
        elif edit == "lines":
            cell["source"] = text.splitlines(keepends=True)
        elif edit == "output":
            cell["outputs"] = [{"output_type": "error", "ename": "Oops"}]
        elif not any(f" {name}" in text for name in ("mean_dose(doses)", "spread(doses)", "Chart:")):
            cells.remove(cell)
    return notebook


@settings(max_examples=40)
@given(edits=st.lists(EDITS, max_size=12), indent=st.sampled_from([None, 1]))
def test_harmless_edits_never_change_a_score(module_toy, grade_files, edits, indent):
    notebook = module_toy.solved(mean_dose="def mean_dose(doses):\n    return sum(doses) / len(doses)")
    content = json.dumps(edited(notebook, edits), indent=indent).encode()
    assert scores(grade_files(content)) == [3, 6, 5]


FRAGMENTS = [
    "def f():",
    "class",
    "\n",
    "\n    ",
    "(",
    ")",
    "'",
    '"""',
    "???",
    "%",
    "!",
    "\\",
    "@",
    "é",
    "x",
    "=",
    ";",
]


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from([*FRAGMENTS, "if x:", "else:", "return", "f'{", "}", "#", "\f", "import a"])
    ).map("".join)
)
def test_any_text_becomes_statements_that_stay_valid_when_emptied(source):
    for statement in statements_of(source):
        assert 1 <= statement.line <= source.count("\n") + 1
        if statement.pieces[0].kind == "header":
            compile(statement.keeping(statement.pieces[:1]), "<test>", "exec")
