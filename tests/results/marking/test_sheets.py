"""A question goes out as a sheet, and comes back through the checks that a page's mark passes."""

import csv
import io

import pytest


@pytest.fixture
def sheet(answered):
    """The rows, by student."""
    assert "Wrote 4 answers" in answered.call("export-question", "toy", "reflection_1").text
    rows = {row["answer"]: row for row in answered.rows("reflection_1.csv")}
    return {student: rows[text] for student, text in answered.answers.items()}


def give_back(term, sheet, delimiter=",", encoding="utf-8"):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(sheet["s01"]), delimiter=delimiter)
    writer.writeheader()
    writer.writerows(sheet.values())
    term.toy.save("filled.csv", text.getvalue().encode(encoding))
    return term.call("import-marks", "toy", "filled.csv", "--marker", "assistant")


@pytest.mark.parametrize(("delimiter", "encoding"), [(",", "utf-8-sig"), (";", "cp1252"), ("\t", "utf-16")])
def test_a_filled_sheet_gives_marks(answered, sheet, delimiter, encoding):
    sheet["s01"] |= {"item 1 (2): Names the outlier.": "x", "item 3 (2): Gives an example.": "X"}
    sheet["s02"] |= {"score": "0,5", "comment": "- 0.5, für this;\nand more"}
    sheet["s03"] |= {"score": "0"}
    assert "Saved: 3. Unchanged: 1. Not saved: 0." in give_back(answered, sheet, delimiter, encoding).text
    assert answered.finals() == {"s01": 19, "s02": 15.5, "s03": 15, "s04": "unmarked"}
    mark = answered.standings()["s02"].scores["reflection_1"].mark
    assert (mark.author, mark.comment) == ("assistant", "- 0.5, für this;\nand more")
    assert "Saved: 0. Unchanged: 4." in give_back(answered, sheet, delimiter, encoding).text


def test_a_row_that_is_stale_or_wrong_is_named_and_the_rest_is_saved(answered, sheet):
    for row, score in zip(sheet.values(), ("1", "2", "3/5", "4"), strict=True):
        row["score"] = score
    answered.mark("s01", "reflection_1", 5)
    answered.hand_in("s02", reflection_1="Another thought.")
    answered.grade()
    outcome = give_back(answered, sheet)
    assert outcome.code == 1
    for problem in (
        "line 2: nbgrader has marked",
        "line 3: The student has handed in",
        "line 4: '3/5' is not",
    ):
        assert problem in outcome.text
    assert answered.finals() == {"s01": 20, "s02": "unmarked", "s03": "unmarked", "s04": 19}


def test_the_sheet_and_its_page_name_no_one_and_run_nothing(answered):
    answered.hand_in("s01", reflection_1="=1+1 <script>alert(1)</script>")
    answered.grade()
    answered.call("export-question", "toy", "reflection_1")
    assert "'=1+1 <script>alert(1)</script>" in [row["answer"] for row in answered.rows("reflection_1.csv")]
    page = (answered.root / "exports/toy/reflection_1.html").read_text()
    assert "Accept skew." in page
    assert not any(text in page for text in ("<script", "s01", "Synthetic"))


def test_a_marked_sheet_comes_back_unchanged(answered):
    answered.mark("s01", "reflection_1", 4, "=A1 is no reason", extra=1)
    answered.call("export-question", "toy", "reflection_1", "--all")
    outcome = answered.call("import-marks", "toy", "exports/toy/reflection_1.csv", "--marker", "assistant")
    assert "Saved: 0. Unchanged: 4." in outcome.text
