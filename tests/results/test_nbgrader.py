"""nbgrader's own commands, through nbgrader_config.py."""

import csv
import json

import pytest


def nbgrader(term, *args):
    result = term.toy.run(*args, program="nbgrader")
    assert result.returncode == 0, result.stderr


@pytest.fixture(scope="module")
def course(module_term):
    term = module_term
    term.deadline()
    nbgrader(term, "generate_assignment", "toy")
    term.hand_in("right", "2027-02-02 20:00:00 UTC", reflection_1="<script>Outliers</script>")
    term.hand_in("wrong", "2027-02-01 20:00:00 UTC", mean_dose=term.unguarded, spread=term.signed)
    term.hand_in("blank", "2027-02-01 20:00:00 UTC", notebook=term.toy.notebook())
    term.hand_in("waiting", "2027-02-01 20:00:00 UTC", reflection_2="Capitals.")
    nbgrader(term, "autograde", "toy")
    term.mark("right", "reflection_1", 5, "Well put.")
    return term


def test_generate_assignment_gives_our_release(course):
    theirs = (course.root / "release/toy/toy.ipynb").read_bytes()
    assert course.call("release", "toy").code == 0
    assert (course.root / "release/toy/toy.ipynb").read_bytes() == theirs


def test_autograde_gives_the_same_scores(course):
    with course.gradebook() as book:
        scores = {each.student_id: each.code_score for each in book.assignment_submissions("toy")}
    assert scores == {"right": 15, "wrong": 8, "blank": 0, "waiting": 15}
    assert scores == {report.student: report.score for report in course.graded()[1]}
    assert "No earlier score changed." in course.grade()


def test_autograde_again_keeps_the_marks_and_the_repaired_notebook(course):
    nbgrader(course, "autograde", "toy", "--force", "--student", "right")
    assert course.finals()["right"] == 18
    notebook = json.loads((course.root / "autograded/right/toy/toy.ipynb").read_bytes())
    assert "<script>" not in json.dumps(notebook)
    (check,) = [cell for cell in notebook["cells"] if cell["id"] == "check_spread"]
    assert check["outputs"][-1]["data"] == {"text/plain": ["6.0"]}


def test_generate_feedback_has_the_final_score_and_leaks_nothing(course):
    nbgrader(course, "generate_feedback", "toy")
    pages = {path.parts[-3]: path.read_text() for path in course.root.glob("feedback/*/toy/toy.html")}
    assert "18.0 / 25.0" in pages["right"]
    assert "Well put." in pages["right"]
    assert "<script>Outliers" not in pages["right"]
    assert "You measure only the doses above the mean." in pages["wrong"]
    for secret in ("One huge dose", "Give all five points", "centre", "np.ptp", "test_spread"):
        assert secret not in pages["blank"] + pages["wrong"]


def test_export_is_quoted_and_gives_no_zero_for_unfinished_work(course):
    course.write("roster.csv", 'id,name\nright,"Ple, Sam"\nwrong,=1+1\nblank,\nwaiting,\nabsent,\n')
    nbgrader(course, "export")
    with (course.root / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = {row["id"]: (row["name"], row["score"], row["status"]) for row in csv.DictReader(file)}
    assert rows == {
        "right": ("Ple, Sam", "18", "final"),
        "wrong": ("'=1+1", "8", "final"),
        "blank": ("", "0", "final"),
        "waiting": ("", "", "unmarked"),
        "absent": ("", "", "missing"),
    }
