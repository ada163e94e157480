"""An answer gets the best of a notebook's readings, and an ordinary notebook has just one."""

import json
from pathlib import Path

import pytest

from autograder.authoring.samples import filled
from autograder.course import find_course
from autograder.grading.known import read_known
from autograder.intake.answers import Answers
from autograder.intake.notebook import cell_versions
from autograder.lab import Cell, Exercise, Lab
from autograder.master.versions import solutions
from autograder.program import run_step
from autograder.student.checks import check_answers

COURSE = find_course(Path(__file__).parents[2])
ONE = "def one():\n    return 1"
NINE = "def one():\n    return 9"
# Without `max`, which `from numpy import *` replaces with one that can't read a generator.
SPREAD = "def spread(doses):\n    return sorted(abs(dose - mean_dose(doses)) for dose in doses)[-1]"


def mean_times(factor):
    """An answer that is right if the factor is 1."""
    return f"def mean_dose(doses):\n    return ({factor}) * sum(doses) / (len(doses) or 1)"


def notebook_with(toy, answer, above=(), below=()):
    notebook = toy.solved(mean_dose=answer, spread=SPREAD)
    above, below = (
        [{"cell_type": "code", "metadata": {}, "source": text} for text in texts] for texts in (above, below)
    )
    notebook["cells"][2:2] = above
    notebook["cells"] += below
    return notebook


def answers_in(lab, notebook):
    return Answers(lab, cell_versions(notebook)[0])


# The factor, the cells above the answer, and the cells at the end.
RIGHT = {
    "constant reused by a plot": ("axis", ["axis = 1"], ["fig, axis = 'figure', 'axes'"]),
    "second helper of the same name": ("one()", [ONE], [NINE]),
    "answer copied below the scratch cell": ("axis", ["axis = 1"], ["axis = 9", mean_times("axis")]),
    "helper mended and constant reused": ("one() * axis", [NINE, "axis = 1"], [ONE, "axis = 9"]),
    "changed by a library": ("M[0, 0]", ["M = np.zeros((2, 2))", "np.fill_diagonal(M, 1)"], []),
    "changed by a method with a result": (
        "len(E.classes_)",
        [
            "from sklearn.preprocessing import LabelEncoder\nE = LabelEncoder()",
            "x = ['a']\ny = E.fit_transform(x)",
        ],
        [],
    ),
    "changed through an alias": ("C['a']['n']", ["C = {'a': {}}", "inner = C['a']; inner['n'] = 1"], []),
    "changed through its part": ("C['a']['n']", ["inner = {}\nC = {'a': inner}", "inner['n'] = 1"], []),
    "changed below, through a loop": ("C[0][0]", ["C = [[]]"], ["for row in C:\n    row.append(1)"]),
    "changed, then reused": ("M[0, 0]", ["M = np.zeros((2, 2))\nnp.fill_diagonal(M, 1)"], ["M = 0"]),
    "set by a handler": ("K", ["K, T = 9, []", "try:\n    T[0]\nexcept IndexError:\n    K = 1"], []),
    "star import after an import": ("exp([0])[0]", ["from math import exp", "from numpy import *"], []),
    "import after a star import": (
        "type(exp(0)) is float",
        ["from numpy import *", "from math import exp"],
        [],
    ),
    "star import's name reused": ("pi // 3", ["from math import *"], ["pi = 0"]),
}


@pytest.mark.parametrize("case", RIGHT)
def test_a_right_answer_gets_full_marks(module_toy, grade_files, case):
    factor, above, below = RIGHT[case]
    report = grade_files(notebook_with(module_toy, mean_times(factor), above, below))
    assert [exercise.score for exercise in report.exercises] == [4, 6, 5]


@pytest.mark.parametrize("case", RIGHT)
def test_a_right_answer_passes_the_students_own_checks(module_toy, case):
    lab, (factor, above, below) = module_toy.course.lab("toy"), RIGHT[case]
    answers = answers_in(lab, notebook_with(module_toy, mean_times(factor), above, below))
    assert [item.problem for item in check_answers(lab, answers, module_toy.root)] == [None] * 3


def test_the_students_own_checks_try_every_reading(module_toy):
    lab = module_toy.course.lab("toy")

    def problem(below):
        notebook = notebook_with(module_toy, mean_times("one()"), [NINE], below)
        return check_answers(lab, answers_in(lab, notebook), module_toy.root)[0].problem

    assert problem([ONE]) is None
    assert problem(["def one():\n    return 8"]) == "expected 2"


def test_a_value_from_before_the_check_does_not_count(module_toy, grade_files):
    notebook = notebook_with(module_toy, mean_times("axis") + "\naxis = 9", ["axis = 1"], ["axis = 8"])
    assert grade_files(notebook).exercises[0].score == 0


def test_every_reading_has_the_last_definition(module_toy):
    last = mean_times("-axis")
    notebook = notebook_with(module_toy, mean_times("axis"), ["axis = 1"], [last, "axis = 2"])
    answers = answers_in(module_toy.course.lab("toy"), notebook)
    programs = [answers.program("mean_dose"), *answers.alternatives("mean_dose")]
    assert [[step.source for step in program.steps] for program in programs] == [
        ["axis = 1", last],
        [last, "axis = 2"],
    ]


@pytest.mark.parametrize("place", ["above", "below"])
def test_notebooks_that_differ_in_any_reading_are_refused(module_toy, grade_files, place):
    def version(helper):
        cells = {"above": [ONE], "below": [ONE]} | {place: [helper]}
        return notebook_with(module_toy, mean_times("one()"), **cells)

    report = grade_files({"first.ipynb": version(NINE), "second.ipynb": version(NINE.replace("9", "8"))})
    assert report.status == "refused"
    assert "hold different answers" in report.notes[0]


def test_a_star_import_replaces_a_helper_but_never_an_answer():
    lab = Lab("statistics", (), (), (Exercise("mean", 1, "def mean(x): ???", ""),), ())
    source = "def median(x): return 0\ndef mean(x): return -median(x)\nfrom statistics import *"
    namespace = {}
    for step in Answers(lab, [Cell(1, "code", source)]).program("mean").steps:
        run_step(step, namespace, {})
    assert namespace["mean"]([1, 2, 6]) == -2


def test_repeated_imports_constants_and_prints_give_no_other_reading(module_toy):
    setup = f"import math\nK = 1\nT = [1]\n{ONE}"
    below = [f"import math\nK = 1\n{ONE}", "print(T, len(T))", "x = math.sqrt(K)", "y = mean_dose([K])"]
    notebook = notebook_with(module_toy, mean_times("math.sqrt(K) * T[0] * one()"), [setup], below)
    assert answers_in(module_toy.course.lab("toy"), notebook).alternatives("mean_dose") == []


@pytest.mark.parametrize("name", ["language_models", "text_classification"])
def test_known_answers_in_a_real_release_have_one_reading(name):
    lab, right = COURSE.lab(name), solutions(COURSE.master(name))
    release = json.loads(COURSE.release_path(name).read_bytes())
    known = {exercise: read_known(COURSE.suites(name), exercise, right[exercise]) for exercise in lab.names}
    codes = {
        exercise: [*known[exercise].right.values(), *(wrong.code for wrong in known[exercise].wrong)]
        for exercise in lab.names
    }
    for number in range(max(map(len, codes.values()))):
        chosen = {exercise: codes[exercise][number % len(codes[exercise])] for exercise in lab.names}
        answers = answers_in(lab, filled(release, chosen))
        for exercise in lab.names:
            assert answers.alternatives(exercise) == [], chosen[exercise]


def test_no_reading_runs_the_labs_data_cells():
    name = "language_models"
    lab, right = COURSE.lab(name), solutions(COURSE.master(name))
    answer = "SEEN = []\nsize = extend(SEEN, corpus)\ndef count_context_matches(*args):\n    return SEEN"
    release = json.loads(COURSE.release_path(name).read_bytes())
    answers = answers_in(lab, filled(release, right | {"count_context_matches": answer}))
    (wider,) = answers.alternatives("count_context_matches")
    assert "\n".join(step.source for step in wider.steps) == answer
