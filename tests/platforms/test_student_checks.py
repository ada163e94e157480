"""What `python check.py` tells a student."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from autograder.errors import GraderError
from autograder.student.checks import Checked, Item, check_folder
from autograder.student.display import as_markdown, as_text


@pytest.fixture
def check(toy):
    def run(notebook, **options):
        folder = toy.save("laptop/toy.ipynb", notebook).parent
        checked = check_folder(toy.course.lab("toy"), folder, **options)
        return {item.name: item.problem for item in checked.items}

    return run


def test_a_blank_and_an_empty_written_answer_are_named(toy, check):
    spread = "def spread(doses):\n    centre = mean_dose(doses)\n    return ???"
    assert check(toy.solved(spread=spread, reflection_2="Capitals.")) == {
        "mean_dose": None,
        "spread": "Cell 7, line 3 still has a blank: return ???",
        "Chart": None,
        "reflection_1": "Empty.",
        "reflection_2": None,
    }


def test_errors_are_placed_in_the_students_cell(toy, check):
    problems = check(
        toy.solved(
            mean_dose="def mean_dose(doses):\n    print('::error::x')\n    return doses[5]",
            spread="def spread(doses):\n    return (1 +",
            Chart="class Chart:\n    def add(self, note): ...\n    def count(self, note): ...",
        )
    )
    assert problems["mean_dose"] == "IndexError: list index out of range\nCell 4, line 3: return doses[5]"
    assert problems["spread"].startswith("SyntaxError: '(' was never closed\nCell 7, line 2")
    assert problems["Chart"] == "expected 1"


def test_an_endless_loop_and_an_exit_cost_only_their_own_exercises(toy, check):
    problems = check(
        toy.solved(
            mean_dose="def mean_dose(doses):\n    while True: pass",
            spread="import os\ndef spread(doses):\n    os._exit(0)",
        ),
        seconds=1,
    )
    assert "Still running after 1 seconds" in problems["mean_dose"]
    assert "Python stopped" in problems["spread"]
    assert problems["Chart"] is None


def test_a_missing_library_is_not_blamed_on_the_answer(toy):
    lab = replace(toy.course.lab("toy"), given=("import a_library_that_is_not_installed",))
    with pytest.raises(GraderError, match="pip install -r"):
        check_folder(lab, toy.save("laptop/toy.ipynb", toy.solved()).parent)


def test_the_wrong_lab_is_refused_as_the_grader_refuses_it(toy):
    folder = toy.save("laptop/toy.ipynb", toy.notebook("other")).parent
    assert "is the lab other" in as_text(check_folder(toy.course.lab("toy"), folder))


PIECES = ["`", "```", "\n", "\r", "::error::", "##[error]", "<img src=x>", "[a](b)", ")", " ", "\x1b[2J", "é"]


@given(st.lists(st.sampled_from(PIECES), min_size=1).map("".join))
def test_a_students_text_stays_text(text):
    checked = Checked("toy", text, (text,), (Item("spread", 6, text),), ())
    log = as_text(checked)
    assert not any(line.lstrip().startswith("::") for line in log.splitlines())
    assert "##[" not in log
    assert "\x1b" not in log
    page = MarkdownIt().render(as_markdown(checked, {"GITHUB_REPOSITORY": "a/b", "GITHUB_REF_NAME": text}))
    assert (page.count("<a "), page.count("<pre>"), page.count("<img")) == (1, 2, 0)
