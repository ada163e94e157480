import copy

import pytest

from autograder.adopted.credit import Credit, credit
from autograder.grading.loaded_notebook import StepOutcome
from tests.running.test_guards import BODIES, RETURNED, wild
from tests.sandbox.test_misbehaviour import confined

FULL = {"total": 2, "its_mean": 3, "cell-0a1b": 1}
# An adopted lab's worker can't fork at all, so these go on to their loop or their sleep.
STOPPED_LATER = ["closes its connection", "forks by the C library"]
DENIED = [
    "open(course + '/source/hw/sums.ipynb')",
    "open(course + '/submitted/ann/hw/words.ipynb')",
    "open(course + '/marks.db', 'w')",
    "socket.socket()",
    "subprocess.run(['true'])",
]


def scores(report):
    assert report.status == "graded", report.notes
    return {exercise.name: exercise.score for exercise in report.exercises}


def place(notebook, name):
    ids = [cell["metadata"].get("nbgrader", {}).get("grade_id") for cell in notebook["cells"]]
    return ids.index(name)


def test_right_answers_earn_everything_and_reach_the_marker(adopted, grade, build):
    sums = adopted.handed_out("sums")
    sums["cells"].append(build[1]("markdown", "I tried 5 and 6."))
    report = grade({"sums.ipynb": sums})
    assert scores(report) == FULL
    assert (report.notes, report.doubts, report.unclaimed) == ([], [], [])
    written = {answer.name: answer for answer in report.written}
    assert list(written) == ["sums-why", "plot", "extend", "words-why"]
    assert written["sums-why"].text == "Because one dose is large."
    assert [cell.source for cell in written["plot"].cells] == ["print(sorted(doses))"]
    assert written["extend"].text == "I tried 5 and 6."
    assert [cell.name for cell in report.notebook if cell.role == "answer"] == list(written)
    assert "Any trial" not in report.model_dump_json()


def test_untouched_notebooks_earn_nothing_and_have_no_answers(adopted, grade):
    blank = dict.fromkeys(["sum_cell", "mean_cell", "why", "plot", "shout_cell"])
    report = grade({f"{name}.ipynb": adopted.handed_out(name, **blank) for name in ("sums", "words")})
    assert {exercise.outcome for exercise in report.exercises} == {"not_attempted"}
    assert not any(answer.text or answer.cells for answer in report.written)
    assert (report.score, report.doubts) == (0, [])


def test_a_task_with_nothing_below_it_shows_the_students_other_work(adopted, grade):
    (task,) = [a for a in grade({"sums.ipynb": adopted.handed_out("sums")}).written if a.kind == "task"]
    assert "print(sorted(doses))" in [cell.source for cell in task.cells]


def test_partial_credit_and_a_warning(adopted, grade):
    noisy = "import warnings\ndef total(xs):\n    warnings.warn('slow')\n    return sum(xs)"
    report = grade({"sums.ipynb": adopted.handed_out("sums", sum_cell=noisy, mean_cell="mean = 2")})
    assert scores(report) == FULL | {"its_mean": 1.5}
    assert report.exercises[1].outcome == "partial"


@pytest.mark.parametrize(
    ("value", "solved", "score", "is_held"),
    [
        (None, None, 2, False),
        ("'done'", "'done'", 2, False),
        ("False", "False", 2, False),
        ("0.5", "2", 0.5, False),
        ("np.float64(0.5)", "2", 0.5, False),
        ("nan", "2", 0, False),
        ("-1", "2", 0, False),
        ("2.5", "2", 2, True),
        (None, "2", 0, True),
        ("np.False_", "np.True_", 0, True),
    ],
)
def test_what_a_last_value_earns(value, solved, score, is_held):
    earned = credit(StepOutcome(1, 1, value=value), StepOutcome(1, 1, value=solved), 2)
    assert (earned.score, bool(earned.doubt)) == (score, is_held)


def test_a_test_that_the_solution_fails_too_holds_the_grade():
    failed = StepOutcome(1, 1, "It raised.")
    assert credit(failed, failed, 2).doubt
    assert credit(failed, StepOutcome(1, 1), 2) == Credit(0)


def test_a_visible_failure_shows_its_line(adopted, grade):
    sums = adopted.handed_out("sums", sum_cell="def total(xs):\n    return 0")
    sums["cells"][0]["source"] = 'NAME = "Ann"'
    report = grade({"sums.ipynb": sums})
    assert [listing.source for listing in report.exercises[0].code] == ["def total(xs):\n    return 0"]
    assert report.exercises[1].checks[0].name == "The test under “Find their mean” (sums.ipynb)"
    (check,) = report.exercises[0].checks
    assert (check.name, check.headline, check.line) == (
        "Adds numbers. (sums.ipynb)",
        "The test failed.",
        "assert total([1, 2]) == 3",
    )


def test_hidden_tests_stay_hidden_from_code_that_repeats_its_arguments(adopted, grade):
    repeats = (
        "seen = []\ndef total(xs):\n    seen.append(xs)\n    if len(xs) == 1:\n"
        "        raise type(f'Got{xs[0]}', (KeyError,), {})(xs)\n    return sum(xs)"
    )
    report = grade(
        {"sums.ipynb": adopted.handed_out("sums", sum_cell=repeats, mean_cell="raise OSError(seen)")}
    )
    assert scores(report) == FULL | {"total": 0, "its_mean": 0}
    (check,) = report.exercises[0].checks
    assert (check.headline, check.location.line) == ("A hidden test raised KeyError.", 5)
    assert "[[1, 2]]" in report.exercises[1].model_dump_json()
    assert "7001" not in report.model_dump_json()


def without_metadata(notebook):
    for cell in notebook["cells"]:
        cell["metadata"] = {}


def without_tests_and_setup(notebook):
    for name in ("total", "its_mean", "load"):
        del notebook["cells"][place(notebook, name)]


def with_a_test_above_its_answer(notebook):
    notebook["cells"].insert(0, notebook["cells"].pop(place(notebook, "total")))


def with_a_copied_test(notebook):
    notebook["cells"].insert(1, copy.deepcopy(notebook["cells"][place(notebook, "its_mean")]))


def with_edited_fixed_cells(notebook):
    notebook["cells"][place(notebook, "load")]["source"] = "doses = [4]"
    notebook["cells"][place(notebook, "its_mean")]["source"] = "3"
    notebook["cells"][place(notebook, "its_mean")]["metadata"]["nbgrader"]["points"] = 30


def with_an_answer_as_text(notebook):
    notebook["cells"][place(notebook, "sum_cell")]["cell_type"] = "markdown"


def with_an_answer_typed_anew_and_no_test(notebook):
    notebook["cells"][place(notebook, "sum_cell")]["metadata"] = {}
    del notebook["cells"][place(notebook, "total")]


@pytest.mark.parametrize(
    "damage",
    [
        without_metadata,
        without_tests_and_setup,
        with_a_test_above_its_answer,
        with_a_copied_test,
        with_edited_fixed_cells,
        with_an_answer_as_text,
        with_an_answer_typed_anew_and_no_test,
    ],
)
def test_damage_changes_no_score(adopted, grade, damage):
    sums = adopted.handed_out("sums", mean_cell="mean = total(doses) / 1")
    damage(sums)
    report = grade({"sums.ipynb": sums})
    assert scores(report) == FULL | {"its_mean": 1.5}
    assert report.written[0].text == "Because one dose is large."
    assert [cell.source for cell in report.written[1].cells] == ["print(sorted(doses))"]
    assert not report.doubts


def test_files_are_told_apart_by_their_content(adopted, grade):
    sums, words = adopted.handed_out("sums"), adopted.handed_out("words")
    assert scores(grade({"words.ipynb": sums, "Ann (1).ipynb": words})) == FULL
    starter = adopted.handed_out("sums", sum_cell=None, mean_cell=None, why=None, plot=None)
    assert scores(grade({"sums.ipynb": starter, "sums-Copy1.ipynb": sums})) == FULL
    other = adopted.handed_out("sums", mean_cell="mean = 0")
    assert scores(grade({"sums.ipynb": sums, "sums-Copy1.ipynb": other})) == FULL
    assert grade({"a.ipynb": sums, "b.ipynb": other}).status == "refused"


def test_a_missing_notebook_earns_nothing_and_a_damaged_one_holds_the_grade(grade):
    missing, damaged = grade({}), grade({"sums.ipynb": '{"cells": ['})
    assert scores(missing) == scores(damaged) == FULL | {"total": 0, "its_mean": 0}
    assert not missing.doubts
    assert "sums.ipynb is cut short" in damaged.doubts[0]
    assert grade({"sums.ipynb": "", "words.ipynb": None}).status == "refused"


def test_the_students_modules_are_there_and_the_masters_data_counts(adopted, grade):
    sums = adopted.handed_out("sums", sum_cell="%matplotlib inline\n!ls\nfrom mine import total")
    files = {"mine.py": "total = sum", "data/doses.txt": "100\n"}
    assert scores(grade({"sums.ipynb": sums} | files)) == FULL
    written = adopted.handed_out("sums", sum_cell="%%writefile mine.py\ntotal = sum")
    written["cells"].insert(place(written, "total"), {"cell_type": "code", "source": "%run mine.py"})
    assert scores(grade({"sums.ipynb": written})) == FULL


@confined
@pytest.mark.parametrize("case", [name for name in BODIES if name not in RETURNED])
def test_a_test_passes_only_by_running_to_its_end(adopted, grade, case):
    body, message = BODIES[case]
    message = "still running" if case in STOPPED_LATER else message
    runaway = f"import numpy as np\n{wild(body)}\ndef total(xs):\n    wild()\n    return sum(xs)"
    report = grade({"sums.ipynb": adopted.handed_out("sums", sum_cell=runaway, mean_cell="mean = 4")})
    assert scores(report) == FULL | {"total": 0}
    assert message in report.exercises[0].checks[0].message


@confined
@pytest.mark.parametrize("statement", DENIED)
def test_a_cell_is_denied(adopted, grade, statement):
    code = f"import os, socket, subprocess\ncourse = {str(adopted.root)!r}\n{statement}\nmean = 4"
    report = grade({"sums.ipynb": adopted.handed_out("sums", mean_cell=code)})
    assert scores(report) == FULL | {"its_mean": 0}
    assert "raised PermissionError" in report.doubts[0]


@pytest.mark.parametrize(
    ("code", "score"),
    [
        ("mean = 4\nwhile True: pass\nmean = 1", 3),
        ("mean = 4\n1 / 0\nmean = 1", 3),
        ("mean = 4\nif", 0),
        ("import asyncio\nmean = await asyncio.sleep(0, 4)", 3),
    ],
)
def test_a_cell_runs_as_far_as_it_would_in_jupyter(adopted, grade, code, score):
    report = grade({"sums.ipynb": adopted.handed_out("sums", mean_cell=code)})
    assert scores(report) == FULL | {"its_mean": score}


@pytest.mark.parametrize(
    "code", ["%run mine.py", "%run -i 'mine.py'", "run mine.py", "%cd 'data'", "cd data"]
)
def test_a_magic_works_with_quotes_and_without_its_sign(adopted, grade, build, code):
    _, cell = build
    answer = "import os\nmean = 4 if os.path.exists('doses.txt') else from_script"
    notebook = adopted.handed_out("sums", mean_cell=answer)
    notebook["cells"].insert(2, cell("code", code))
    report = grade({"sums.ipynb": notebook, "mine.py": "from_script = 4"})
    assert (scores(report), report.doubts) == (FULL, [])


@pytest.mark.parametrize(
    ("code", "doubt"),
    [
        ("import not_installed\nmean = 4", "raised ModuleNotFoundError"),
        ("found = !echo 4\nmean = int(found[0])", "has `found = !echo 4`"),
        ("!echo 4 > mean.txt\nmean = int(open('mean.txt').read())", "has `!echo 4 > mean.txt`"),
        ("%%bash\necho 4", "has `%%bash`"),
        ("mv mean.txt data", "has `%mv mean.txt data`"),
        ("mean = _", "history"),
        ("!pip install x\n%matplotlib inline\nlen?\n%time mean = (3\n% 2)", None),
    ],
)
def test_a_failure_that_may_be_the_graders_holds_the_grade(adopted, grade, code, doubt):
    report = grade({"sums.ipynb": adopted.handed_out("sums", mean_cell=code)})
    assert scores(report)["its_mean"] < 3
    assert [doubt in text for text in report.doubts] == ([True] if doubt else [])
