import copy
import json
import shutil

import pytest

from autograder.errors import CourseError

WRITTEN = {"reflection_1": "An outlier drags it.", "reflection_2": "Capitals split counts."}


@pytest.fixture
def marked(term):
    """s01 has 15 + 4 + 3."""
    term.hand_in("s01", **WRITTEN)
    term.grade()
    term.mark("s01", "reflection_1", 4, "Give an example.")
    term.mark("s01", "reflection_2", 3)
    assert term.finals() == {"s01": 22}
    return term


def test_an_untouched_answer_gets_zero_and_a_written_one_waits(term):
    term.hand_in("s01")
    term.hand_in("s02", reflection_2="Capitals.")
    assert "earlier score" not in term.grade()
    assert term.finals() == {"s01": 15, "s02": "unmarked"}
    assert term.holds("s02") == {"unmarked": "reflection_2"}


def test_grading_again_rewrites_nothing(marked):
    files = [marked.root / "reports/toy/s01.json", marked.root / "autograded/s01/toy/toy.ipynb"]
    before = [file.stat().st_ino for file in files]
    assert "No earlier score changed." in marked.grade()
    assert [file.stat().st_ino for file in files] == before
    assert marked.finals() == {"s01": 22}


def test_a_resubmission_says_who_gains_and_loses_and_keeps_the_marks(marked):
    marked.hand_in("s02", mean_dose=marked.unguarded)
    marked.grade()
    marked.hand_in("s01", spread=marked.signed, **WRITTEN | {"reflection_1": "An outlier\n  drags it.\n"})
    marked.hand_in("s02")
    rows = [[cell.strip() for cell in line.split("│")[1:-1]] for line in marked.grade().splitlines()]
    assert ["s01", "15", "9", "-6", "spread 6 → 0"] in rows
    assert ["s02", "14", "15", "+1", "mean_dose 3 → 4"] in rows
    assert marked.finals() == {"s01": 16, "s02": 15}
    assert marked.standings()["s01"].scores["reflection_1"].comment == "Give an example."


def test_only_a_rewritten_answer_is_opened_and_the_old_one_gets_its_mark_back(marked):
    marked.hand_in("s01", **WRITTEN | {"reflection_1": "A new thought."})
    assert "reflection_1 was rewritten" in marked.grade()
    assert marked.holds("s01") == {"unmarked": "reflection_1"}
    with marked.gradebook() as book:
        comment = book.find_comment("reflection_1", "toy", "toy", "s01")
        assert comment.comment == "Rewritten. The earlier answer got 4. Give an example."
    marked.mark("s01", "reflection_1", 1)
    assert marked.finals() == {"s01": 19}

    marked.hand_in("s01", **WRITTEN)
    marked.grade()
    assert marked.finals() == {"s01": 22}
    assert marked.standings()["s01"].scores["reflection_1"].comment == "Give an example."


def test_an_answer_that_was_blank_is_opened_and_one_that_is_erased_gets_zero(marked):
    marked.hand_in("s01", reflection_2=WRITTEN["reflection_2"])
    assert "reflection_1 was rewritten" in marked.grade()
    assert marked.finals() == {"s01": 18}
    marked.hand_in("s01", reflection_1="At last.", reflection_2=WRITTEN["reflection_2"])
    marked.grade()
    assert marked.finals() == {"s01": "unmarked"}


def test_a_mark_on_code_outlasts_a_mended_suite_but_not_new_code(term):
    loop = "def mean_dose(doses):\n    total = 0\n    for dose in doses:\n        total += dose\n"
    term.hand_in("s01", mean_dose=loop + "    return total / len(doses)")
    term.grade()
    term.mark("s01", "check_mean_dose", 3.5)
    suite = term.root / "tests/hidden/toy/test_mean_dose.py"
    suite.write_text(suite.read_text().replace("answer([])", "answer([0.0])"))
    assert "mean_dose 3 → 4 (your mark stands)" in term.call("grade", "toy", "submitted", "--unconfined").text
    assert term.finals() == {"s01": 14.5}

    # Only the indentation differs.
    term.hand_in("s01", mean_dose=loop + "        return total / len(doses)")
    assert "mean_dose was rewritten" in term.regrade().text
    assert term.holds("s01") == {"unmarked": "mean_dose"}


def test_a_damaged_resubmission_is_no_zero_and_loses_no_mark(marked):
    marked.hand_in("s01", notebook=b"{")
    assert "no score" in marked.grade()
    assert marked.finals() == {"s01": "refused"}
    assert not (marked.root / "autograded/s01/toy/toy.ipynb").exists()
    marked.hand_in("s01", **WRITTEN)
    marked.grade()
    assert marked.finals() == {"s01": 22}


def test_a_stray_file_does_not_take_the_place_of_a_download(term):
    term.grade(term.download({"Sam Ple_15_assignsubmission_file/toy.ipynb": term.toy.solved()}))
    term.toy.save("15.ipynb", term.toy.notebook())
    with pytest.raises(CourseError, match="15 is the id of Sam Ple in Moodle's download"):
        term.grade("15.ipynb")
    assert term.finals() == {"15": 15}


def test_releasing_a_new_question_keeps_the_marks(marked):
    with marked.master() as cells:
        cells += json.loads(json.dumps(cells[-2:]).replace("_2", "_3").replace("ion 2", "ion 3"))
    assert marked.call("release", "toy").code == 0
    assert marked.finals() == {"s01": "out of date"}
    assert "1 of the notebooks come from a release without reflection_3" in marked.regrade().text
    standing = marked.standings()["s01"]
    assert (standing.final, standing.scores["reflection_3"].value) == (22, 0)


def test_a_question_that_leaves_and_comes_back_keeps_its_marks(marked):
    with marked.master() as cells:
        removed = copy.deepcopy(cells[-2:])
        del cells[-2:]
    assert marked.finals() == {"s01": "out of date"}
    with marked.master() as cells:
        cells += removed
    assert marked.finals() == {"s01": 22}


def test_lowering_the_points_of_a_question_catches_the_marks_above_them(marked):
    with marked.master() as cells:
        cells[-1]["metadata"]["nbgrader"]["points"] = 2
    assert marked.holds("s01") == {"points changed": "reflection_2 has 3 of 5, but is out of 2"}
    outcome = marked.call("clear", "toy", "s01", "--reason", "Keep it.")
    assert (outcome.code, "must be from 0 to 2, not 3" in outcome.text) == (2, True)


@pytest.mark.parametrize("folder", ["reports", "autograded", ".autograder", "marks"])
def test_grading_restores_a_deleted_folder(marked, folder):
    shutil.rmtree(marked.root / folder)
    marked.grade()
    assert marked.finals() == {"s01": 22}
    assert (marked.root / "autograded/s01/toy/toy.ipynb").exists()


def test_a_report_that_was_edited_or_copied_does_not_count(marked):
    path = marked.root / "reports/toy/s01.json"
    path.write_text(path.read_text().replace('"score": 15.0', '"score": 14.0'))
    assert marked.finals() == {"s01": "out of date"}
    shutil.copy(path, path.with_name("s01 copy.json"))
    assert "s01 copy.json is the report on s01" in marked.call("export", "toy").text
