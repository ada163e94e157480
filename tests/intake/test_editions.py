"""A notebook is read against the release that it started from."""

import json
import zipfile
from io import BytesIO

import pytest

from autograder.errors import CourseError
from autograder.platforms.gradescope.archive import build_zip

ANSWERS = {"reflection_1": "With outliers.", "reflection_2": "To merge spellings."}


def edit(toy, *replacements):
    """Keep the present release, and then change the master."""
    toy.course.remember_releases("toy")
    path = toy.course.master_path("toy")
    master = path.read_text()
    for old, new in replacements:
        assert old in master
        master = master.replace(old, new)
    path.write_text(master)


def answers(seen):
    return {name: (answer.text, answer.version) for name, answer in seen.written.items()}


EDITS = {
    "heading": ("**Your answer to Reflection 1**", "**Write below (Reflection 1)**"),
    "hint in the stub": ("Reflection 1**\\n", "Reflection 1**\\nUse two sentences.\\n"),
    "wording": ("When does a mean mislead?", "Name a case in which an average is of no use."),
    "points": ('"points": 5', '"points": 20'),
    "title": ("# Doses", "# Doses, and how to sum them up for a busy ward"),
    "starter": ("total = sum(doses)  # SOLUTION", "total = sum(doses)"),
}


@pytest.mark.parametrize("change", EDITS)
def test_an_edit_to_the_master_changes_no_answer(toy, view, change):
    notebook = toy.notebook(**ANSWERS)
    before = view(toy, notebook)
    edit(toy, EDITS[change])
    after = view(toy, notebook)
    assert (after.written, after.code) == (before.written, before.code)
    assert after.unclaimed == after.doubts == []
    assert answers(view(toy, toy.notebook(**ANSWERS))) == answers(before)


def test_each_student_sees_the_question_as_it_was_asked(toy, view):
    early = toy.notebook(**ANSWERS)
    edit(toy, EDITS["wording"])
    asked = [view(toy, notebook).written["reflection_1"].question for notebook in (early, toy.notebook())]
    assert [question.split("\n")[-1] for question in asked] == list(EDITS["wording"])


RENAMES = {
    "same cell id": [('"grade_id": "reflection_1"', '"grade_id": "outliers"'), EDITS["wording"]],
    "same heading": [('"reflection_1"', '"outliers"'), EDITS["wording"]],
    "same prompt": [('"reflection_1"', '"outliers"'), EDITS["heading"]],
}


@pytest.mark.parametrize("sign", RENAMES)
def test_a_renamed_question_has_its_present_name(toy, view, sign):
    notebook = toy.solved(**ANSWERS)
    before = answers(view(toy, notebook))
    edit(toy, *RENAMES[sign])
    seen = view(toy, notebook)
    assert answers(seen) == {"outliers": before["reflection_1"], "reflection_2": before["reflection_2"]}
    assert [cell.name for cell in seen.notebook if cell.role == "answer"] == ["outliers", "reflection_2"]


def test_renumbered_questions_keep_their_answers(toy, view):
    notebook = toy.solved(**ANSWERS)
    edit(toy, ("tion_2", "tion_3"), ("tion 2", "tion 3"), ("tion_1", "tion_2"), ("tion 1", "tion 2"))
    found = {name: answer.text for name, answer in view(toy, notebook).written.items()}
    assert found == {"reflection_2": "With outliers.", "reflection_3": "To merge spellings."}


def test_a_replaced_question_leaves_its_answer_unclaimed(toy, view):
    notebook = toy.solved(**ANSWERS)
    edit(toy, ('"reflection_1"', '"fresh"'), EDITS["heading"], EDITS["wording"])
    seen = view(toy, notebook)
    assert seen.written["fresh"].text == ""
    assert [cell.source for cell in seen.unclaimed] == ["With outliers."]
    assert seen.not_asked == ["fresh"]
    assert [cell.name for cell in seen.notebook if cell.role == "answer"] == ["reflection_2", "fresh"]


def test_release_keeps_the_notebook_that_it_replaces(toy):
    first = toy.course.lab("toy").digest
    toy.save("release/toy/toy.ipynb", toy.notebook())
    path = toy.course.master_path("toy")
    path.write_text(path.read_text().replace(*EDITS["wording"]))
    assert list(toy.course.releases("toy")) == [toy.course.lab("toy").digest, first]
    assert toy.run("release", "toy").returncode == 0
    kept = {file.stem for file in toy.course.handed_out("toy").iterdir()}
    assert kept == set(toy.course.releases("toy")) == {first, toy.course.lab("toy").digest}
    names = zipfile.ZipFile(BytesIO(build_zip(toy.course, "toy", "hidden"))).namelist()
    assert f"course/handed_out/toy/{first}.ipynb" in names


def test_a_kept_release_holds_no_output_of_the_master(toy):
    master = toy.course.master("toy")
    master["cells"][8]["outputs"] = [{"output_type": "stream", "name": "stdout", "text": "secret"}]
    toy.course.master_path("toy").write_text(json.dumps(master))
    toy.course.remember_releases("toy")
    (kept,) = toy.course.handed_out("toy").iterdir()
    assert "secret" not in kept.read_text() and "SOLUTION" not in kept.read_text()


def test_a_damaged_kept_release_is_named(toy):
    toy.save("handed_out/toy/0123.ipynb", b"{")
    with pytest.raises(CourseError, match=r"0123\.ipynb is not a released notebook"):
        toy.course.lab("toy")
