"""Marking guides as markers and the release gate read them."""

import json
import re
from pathlib import Path

import pytest

from autograder.authoring.release import staged
from autograder.errors import CourseError
from autograder.master.blanks import MarkerError, blank_text, without_markers
from autograder.master.rubric import Guide, marking_guides, require_items_add_up

ROOT = Path(__file__).parents[2]
RUBRIC = "=== RUBRIC ITEMS ===\n"


def source(guide):
    return (
        "**Answer**\n\n### BEGIN SOLUTION\nOutliers.\n### END SOLUTION\n\n"
        f"=== BEGIN MARK SCHEME ===\n{guide}\n=== END MARK SCHEME ==="
    )


def master(text, points=2, kind="markdown"):
    role = {"grade": True, "solution": True, "grade_id": "why", "points": points}
    return {"cells": [{"cell_type": kind, "metadata": {"nbgrader": role}, "source": text}]}


def read(guide):
    return marking_guides("toy", master(source(guide)))["why"]


def test_a_rubric_has_groups_items_and_notes():
    guide = read(
        f"Out of {{points}}.\n\n{RUBRIC}\n**Question 1**\n\n- 0.5 points: Gives\n  the share.\n"
        "  - For markers: 94%.\n    Or 95.\n  - 93 is wrong.\n\n#### Question 2\n- 1.5 points: Says why."
    )
    assert (guide.model_answer, guide.notes) == ("Outliers.", "Out of 2.")
    assert [(item.group, item.text, item.points, item.note) for item in guide.items] == [
        ("Question 1", "Gives the share.", 0.5, "94%. Or 95. 93 is wrong."),
        ("Question 2", "Says why.", 1.5, ""),
    ]


@pytest.mark.parametrize(
    "start",
    ["- 0.5 points:", "* 0,5:", "+ (.5 pt)", "1. [0.5]", "- **0.5 Points:**", "  - **0.5 marks**:"],
)
def test_points_as_people_type_them(start):
    (item,) = read(f"==rubric items==\n{start} 2 reasons: both valid").items
    assert (item.points, item.text) == (0.5, "2 reasons: both valid")


@pytest.mark.parametrize("note", ["\t- 94%", "  For markers: 94%", "- Note: 94%", "\n    * 94%"])
def test_a_note_stays_out_of_what_students_read(note):
    (item,) = read(f"{RUBRIC}- 2: Gives the share.\n{note}").items
    assert (item.text, item.note) == ("Gives the share.", "94%")


def test_an_id_outlasts_new_neighbours_points_and_notes():
    (before,) = read(f"{RUBRIC}**A**\n- 2: Says why.").items
    other, _, after = read(
        f"{RUBRIC}**B**\n- 1: Says why.\n**A**\n- 1: New.\n- 1: Says  why.\n  - Any."
    ).items
    assert before.id == after.id != other.id


@pytest.mark.parametrize(
    "prose",
    [
        "Give all five points for naming the reason.",
        "- Question 1, 1 point: half for the length.",
        "## Rubric items\n\n**Question 1**\n\n- 1 point: the reason\n- [3] the example\n  - Note: any",
    ],
)
def test_a_guide_in_prose_has_no_items_and_passes_the_gate(prose):
    assert read(prose) == Guide("Outliers.", prose, ())
    assert blank_text(source(prose)).source == "**Answer**\n\nYOUR ANSWER HERE"
    require_items_add_up("toy", master(source(prose)))


def test_a_question_answered_in_code_has_its_solution_as_the_model_answer():
    guide = marking_guides("toy", master("plot(x)  # SOLUTION", kind="code"))["why"]
    assert guide == Guide("````python\nplot(x)\n````", "", ())


@pytest.mark.parametrize(
    ("rubric", "cause"),
    [
        ("- 2 reasons are given", "`- 2 reasons are given` is not a heading, an item"),
        ("- -1: Too long", "`- -1: Too long` is not"),
        ("- 2: Gives the share.\nIt is 94%.", "`It is 94%.` is not"),
        ("- 2: Gives the share.\n\n  It is 94%.", "`It is 94%.` is not"),
        ("- 1: A reason.\n- 1: A reason.", "two items of one group read `A reason.`"),
        ("**Question 1**", "it has no items"),
    ],
)
def test_a_faulty_rubric_is_refused_with_its_cause(rubric, cause):
    with pytest.raises(CourseError, match=re.escape(f"toy, cell 'why', rubric: {cause}")):
        read(RUBRIC + rubric)


def test_a_rubric_outside_the_guide_is_not_handed_to_students():
    with pytest.raises(MarkerError, match="line 10: `=== RUBRIC ITEMS ===` belongs after"):
        blank_text(source("Notes.") + f"\n{RUBRIC}- 2: Says why.")


def test_the_solutions_show_a_rubric_without_its_marker():
    shown = without_markers(source(f"{RUBRIC}- 2: Says why."), "markdown")
    assert shown.endswith("**Marking guide**\n\n- 2: Says why.")


def test_tenths_add_up():
    require_items_add_up("toy", master(source(f"{RUBRIC}- 0.1: A.\n- 0.2: B."), points=0.3))


def test_the_gate_names_the_cell_and_both_sums(toy):
    path = toy.root / "source/toy/toy.ipynb"
    end = "=== END MARK SCHEME"
    path.write_text(path.read_text().replace(end, f"=== RUBRIC ITEMS ===\\n- 4.5: Says why.\\n{end}", 1))
    cause = "cell 'reflection_1': the rubric's items add up to 4.5, and the cell's points are 5"
    with pytest.raises(CourseError, match=cause), staged(toy.course, ["toy"]):
        pass


@pytest.mark.parametrize(
    "path", [*sorted(ROOT.glob("source/*/*.ipynb")), ROOT / "autograder/authoring/new_lab/master.ipynb"]
)
def test_each_of_our_guides_is_a_rubric_with_a_digit_key_for_each_item(path):
    notebook = json.loads(path.read_text())
    require_items_add_up(path.stem, notebook)
    sizes = [len(guide.items) for guide in marking_guides(path.stem, notebook).values()]
    assert min(sizes) >= 2 and max(sizes) <= 10
