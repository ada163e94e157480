"""What a student reads under a failed check, an unfilled blank and a skipped cell, in a real kernel."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

from autograder.grading.known import answers_from
from autograder.lab import lab_from_release
from autograder.master.versions import solutions, student_version
from autograder.student.checks import check_answers

ROOT = Path(__file__).parents[2]
MASTERS = [*sorted(ROOT.glob("source/*/*.ipynb")), *sorted(ROOT.glob("autograder/authoring/*/master.ipynb"))]
NEW_MASTER = nbformat.read(ROOT / "autograder/authoring/new_lab/master.ipynb", as_version=4)
NEW_LAB = lab_from_release("new", student_version("new", NEW_MASTER))
HELPERS, TOKENIZE = NEW_LAB.given
STARTER, CHECK = NEW_LAB.exercises[0].starter, NEW_LAB.exercises[0].visible_check
RIGHT = solutions(NEW_MASTER)["word_share"]
WRONG = RIGHT.replace(" / len(tokens)", "")
WRONG_MESSAGE = (
    'word_share is not right yet.\nword_share("No fever, no cough.", "no") gave 2, and should give 0.5.'
)
RUN_ABOVE = "has not been run.\nRun all the cells above this one."

# Played in this order in one kernel: the cells to run, and the error under the last of them.
STEPS = {
    "no cell was run": ([CHECK], f"Not checked: the helper cell {RUN_ABOVE}"),
    "the answer was not run": (
        [HELPERS, HELPERS, CHECK],
        "Not checked: word_share is not defined yet.\n"
        "Keep that name, and run its cell until it gives no error.",
    ),
    "a cell with blanks": (
        [STARTER],
        "Line 3 still has a blank (???), so this cell was not run.\n    tokens = ???\n"
        "The cell has 1 more after this one.",
    ),
    "the check below a blank": (
        [CHECK],
        "Not checked: word_share still has a blank (???), on line 3.\nFill it in, and run its cell again.",
    ),
    "given code was skipped": ([RIGHT, CHECK], f"Not checked: the cell that defines tokenize {RUN_ABOVE}"),
    "a wrong result": ([TOKENIZE, WRONG, CHECK], WRONG_MESSAGE),
    "an error in the answer": (
        ["def word_share(text, word):\n    return {}[word]", CHECK],
        "word_share is not right yet.\nKeyError: 'no'\nLine 2:   return {}[word]  (in word_share)",
    ),
    "a misspelled name": (
        ["def word_share(text, word):\n    return wrd", CHECK],
        "word_share is not right yet.\nNameError: name 'wrd' is not defined.\n"
        "Check its spelling. If a cell above defines it, run that cell.\n"
        "Line 2:   return wrd  (in word_share)",
    ),
    "an assert without a message": (
        ['with VisibleCheck("word_share"):\n    assert 1 == 2'],
        "word_share is not right yet.\nAssertionError\nLine 2:   assert 1 == 2",
    ),
    "a blank under a magic": (
        ["%%time\nx = ???"],
        "Line 1 still has a blank (???), so this cell was not run.\n    x = ???",
    ),
    "question marks that are no blank": (["x = '???', \"it's ???\", '''\n???'''  # ???\n!echo ???"], None),
    "a right answer": ([RIGHT, CHECK], None),
}


@pytest.fixture(scope="module")
def played():
    """For each step, the status that Run All goes by, and the errors that Jupyter shows."""
    cells = {name: [new_code_cell(source) for source in sources] for name, (sources, _) in STEPS.items()}
    notebook, statuses = new_notebook(cells=[cell for step in cells.values() for cell in step]), {}

    def note_status(cell, execute_reply, **details):
        statuses[cell.id] = execute_reply["content"]["status"]

    NotebookClient(notebook, allow_errors=True, on_cell_executed=note_status).execute()
    outputs = {cell.id: cell.outputs for cell in notebook.cells}
    return {
        name: (
            statuses[last.id],
            ["\n".join(out.traceback) for out in outputs[last.id] if "traceback" in out],
        )
        for name, (*_, last) in cells.items()
    }


@pytest.mark.parametrize("step", STEPS)
def test_what_a_new_lab_shows(played, step):
    message = STEPS[step][1]
    assert played[step] == (("error", [message]) if message else ("ok", []))


def test_check_py_fails_a_wrong_answer_with_the_same_words(tmp_path):
    def problem(answer):
        return check_answers(NEW_LAB, answers_from(NEW_LAB, {"word_share": answer}), tmp_path)[0].problem

    assert problem(RIGHT) is None
    assert problem(WRONG) == WRONG_MESSAGE
    assert problem(RIGHT.replace("tokenize(text)", "text[99]")).endswith(
        "line 3: tokens = text[99]  # SOLUTION"
    )


@pytest.mark.parametrize("path", MASTERS, ids=lambda path: path.parent.name)
def test_every_lab_checks_in_the_same_way(path):
    lab = lab_from_release("lab", student_version("lab", nbformat.read(path, as_version=4)))
    shared = re.search(r"^class VisibleCheck.*?(?=\n\n\n\S)", HELPERS, re.DOTALL | re.MULTILINE)[0]
    (helpers,) = [source for source in lab.given if shared in source]
    assert "\nVisibleCheck.watch_for_blanks()\n" in helpers
    for exercise in lab.exercises:
        assert re.search(
            rf'raise skipped_cell\nwith VisibleCheck\(\s*"{exercise.name}"', exercise.visible_check
        )


@pytest.mark.parametrize("path", MASTERS, ids=lambda path: path.parent.name)
def test_a_collapsed_cell_has_a_title_and_shows_that_it_ran(path):
    """JupyterLab shows a collapsed cell's first line, and Colab its `@title`."""
    collapsed = [cell for cell in nbformat.read(path, as_version=4).cells if "cellView" in cell.metadata]
    assert collapsed
    for cell in collapsed:
        assert re.match(r"# (\w.{,68})\n# @title \1\n", cell.source), cell.id
        assert re.search(r"^(print|plt\.show)\(", cell.source, re.MULTILINE), cell.id
