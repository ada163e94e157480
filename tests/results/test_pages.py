"""Formgrader, the feedback page and the class report, in Chromium."""

import os
import re
import subprocess
import sys

import pytest

ODD = '<img src=x onerror="window.ran=1">'  # an id
SCRIPT = "<script>window.ran=1</script>"
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
ANSWER = (
    f"**Outliers** {SCRIPT} [link](javascript:window.ran=1) ![far](http://example.invalid/a.png) " + "x" * 200
)


@pytest.fixture(scope="module")
def course(module_term):
    term = module_term
    term.deadline()
    odd = ODD.replace('"', '""')
    term.write("roster.csv", f'id,name\ns01,{SCRIPT} Ple\ns02,\ns03,\ns04,\ns05,\n"{odd}",\n')
    term.hand_in(
        "s01", "2027-02-02 20:00:00 UTC", mean_dose=f"{term.unguarded}  # {SCRIPT}", reflection_1=ANSWER
    )
    term.hand_in("s02", "2027-02-01 20:00:00 UTC", mean_dose=term.unguarded, spread=term.signed)
    term.hand_in("s03", notebook=b"<html>")
    term.hand_in("s05", "2027-02-01 20:00:00 UTC", notebook=term.toy.notebook())

    # As some editors leave it: no metadata, no ids, a cell twice, and outputs of every kind.
    damaged = term.toy.solved(reflection_2=ANSWER)
    outputs = [{"image/png": PIXEL}, {"text/html": SCRIPT}, {"application/javascript": "window.ran=1"}]
    for cell in damaged["cells"]:
        if cell.pop("id") == "training":
            cell["outputs"] = [{"output_type": "display_data", "data": data} for data in outputs]
        cell["metadata"] = {}
    damaged["cells"] += [damaged["cells"][3], {"cell_type": "markdown", "source": f"Added {ODD}"}]
    damaged["metadata"]["widgets"] = {"application/vnd.jupyter.widget-state+json": {}}
    term.toy.save(f"submitted/{ODD}/toy/renamed.ipynb", damaged)
    term.write(f"submitted/{ODD}/toy/timestamp.txt", "2027-02-01 20:00:00 UTC")

    term.grade()
    term.mark("s01", "reflection_1", 4, f"Say *why*. {SCRIPT}")
    assert term.call("feedback", "toy").code == term.call("summary", "toy").code == 0
    return term


def visit(page, path):
    """On a phone."""
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(path.as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.evaluate("[window.ran, document.scripts.length, document.documentElement.scrollWidth]") == [
        None,
        0,
        360,
    ]
    assert page.outside == []


def test_the_feedback_page(course, page):
    visit(page, course.root / "feedback/toy/s01.html")
    assert page.inner_text("#total") == "16.2 / 25"
    assert f"{SCRIPT} Ple (s01)" in page.inner_text("header")
    assert "1 day late: 10% of 18" in page.inner_text("header")
    assert page.inner_text("#mean_dose .diagnosis") == "Your function divides by zero for an empty list."
    assert "ZeroDivisionError" in page.inner_text("#mean_dose .message")
    assert page.inner_text("#mean_dose .blamed") == f"    return total / len(doses)  # {SCRIPT}"
    assert page.inner_text("#reflection_1 .split b") == "4 / 5"
    assert f"Say *why*. {SCRIPT}" in page.inner_text("#reflection_1 .comment")
    assert f"Outliers {SCRIPT}" in page.inner_text("#reflection_1 .answer")
    assert page.locator(".answer a, .answer img").count() == 0
    assert "You wrote no answer." in page.inner_text("#reflection_2")


def test_a_page_without_a_final_grade_says_so(course, page):
    visit(page, course.root / f"feedback/toy/{ODD}.html")
    assert page.inner_text("#total") == "15 / 25 so far"
    assert page.inner_text("#reflection_2 .split b") == "not marked yet"
    visit(page, course.root / "feedback/toy/s03.html")
    assert page.locator("#total").count() == 0
    assert "is a web page, not a notebook" in page.inner_text("header")


def test_feedback_leaks_nothing(course):
    pages = "".join((course.root / f"feedback/toy/{student}.html").read_text() for student in ("s02", "s05"))
    assert "When does a mean mislead?" in pages
    for secret in ("One huge dose", "Give all five points", "centre", "ptp", "test_spread"):
        assert secret not in pages


def test_the_class_report(course, page):
    visit(page, course.root / "exports/toy/class-report.html")
    assert page.locator("section").first.get_attribute("id") == "attention"
    assert page.locator("#attention h3").all_inner_texts() == [
        "Refused: 1",
        "Missing: 1",
        "Unmarked: 1",
        "Blank: 1",
    ]
    assert page.locator("#attention td:first-child").all_inner_texts() == ["s03", "s04", ODD, "s05"]
    assert "4 students: mean 9.25, median 11" in page.inner_text("#scores")
    assert page.locator("#exercises .split b").all_inner_texts() == ["25%", "50%", "75%"]
    hardest = page.locator("#exercises tr").first.locator("td")
    assert hardest.all_inner_texts() == ["Gives 0 for no doses", "1 of 3", "33%"]
    commonest = page.locator("#diagnoses tbody tr").first.locator("td")
    assert commonest.all_inner_texts() == ["mean_dose\nYour function divides by zero for an empty list.", "2"]
    page.locator("#attention a").nth(1).click()
    assert ODD in page.inner_text("header")


def test_the_class_report_agrees_with_the_sheet_and_names_who_needs_a_word(term, page):
    term.hand_in("s01", mean_dose=term.unguarded)
    term.hand_in("s02", Chart="class Chart:\n    def __init__(self):\n        while True:\n            pass")
    term.grade()
    term.mark("s01", "check_mean_dose", 1)
    with term.gradebook() as book:
        book.find_submission_notebook("toy", "toy", "s01").flagged = True
        book.db.commit()
    assert term.call("summary", "toy").code == term.call("export", "toy").code == 0
    visit(page, term.root / "exports/toy/class-report.html")
    assert page.locator("#attention h3").all_inner_texts() == [
        "Flagged in formgrader: 1",
        "Ran out of time: 1",
    ]
    assert page.locator("a").count() == 0  # there is no feedback page to link to yet
    assert [row["mean_dose"] for row in term.rows("grades.csv")] == ["1", "4"]
    assert "Mean 2.5 of 4" in page.inner_text("#exercises")


def test_a_function_under_another_name_is_explained_at_its_exercise(term, page):
    term.hand_in(
        "s01", spread="def my_spread(doses):\n    return max(abs(d - mean_dose(doses)) for d in doses)"
    )
    term.grade()
    term.call("feedback", "toy")
    visit(page, term.root / "feedback/toy/s01.html")
    assert "Cell 7 does not define spread. Keep that name" in page.inner_text("#spread .notice")
    assert "def my_spread" in page.inner_text("#spread .code")


@pytest.fixture
def formgrader(course, browser, tmp_path):
    command = [sys.executable, "-m", "autograder", "formgrader", "--no-browser", "--port", "18888"]
    environment = os.environ | {"JUPYTER_RUNTIME_DIR": str(tmp_path), "JUPYTER_DATA_DIR": str(tmp_path)}
    with subprocess.Popen(
        command, cwd=course.root, env=environment, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            yield next(
                found[0] for line in server.stderr if (found := re.search(r"http://127\S+token=\w+", line))
            )
        finally:
            server.kill()


def test_marking_in_formgrader(course, formgrader, page):
    page.goto(formgrader)
    page.locator("tbody tr a:visible").first.wait_for()
    page.click("#toggle_names")
    assert page.locator("tbody tr").count() == 4
    assert page.evaluate("window.ran") is None
    links = {
        each.inner_text(): each.evaluate("a => a.href") for each in page.locator("tbody a:visible").all()
    }

    page.goto(links["Ple, ‹script›window.ran=1‹/script›"])
    page.wait_for_function("document.getElementById('reflection_1').value == '4'")
    assert page.get_attribute("#check_mean_dose", "placeholder") == "3"
    assert "Your function divides by zero" in page.inner_text("#notebook")
    assert page.evaluate("window.ran") is None

    (repaired,) = [link for name, link in links.items() if "onerror" in name]
    page.goto(repaired)
    page.wait_for_selector("#reflection_2.needs_manual_grade")
    assert page.locator("input.score").count() == 5
    assert f"Outliers {SCRIPT}" in page.inner_text("#notebook")
    assert f"Added {ODD}" in page.inner_text("#notebook")
    assert page.locator("#notebook img").evaluate_all("all => all.map(each => each.naturalWidth)") == [1]
    # The added cell might have been the first answer, so that one waits too.
    typed = {"#reflection_1": "0", "#reflection_2": "3.5", "#reflection_2-comment": "Nearly."}
    for field, text in typed.items():
        with page.expect_response(lambda response: response.request.method == "PUT" and response.ok):
            page.fill(field, text)
            page.locator(field).blur()
    assert page.evaluate("window.ran") is None
    assert all("mathjax" in address for address in page.outside)
    standing = course.standings()[ODD]
    assert (standing.final, standing.scores["reflection_2"].comment) == (18.5, "Nearly.")


def test_a_pasted_picture_reaches_formgrader(term):
    notebook = term.toy.solved(reflection_1="See ![my plot](attachment:a%20b.png)")
    (cell,) = [cell for cell in notebook["cells"] if cell["id"] == "reflection_1"]
    cell["attachments"] = {"a b.png": {"image/png": PIXEL}}
    term.hand_in("s01", notebook=notebook)
    term.grade()
    assert f"data:image/png;base64,{PIXEL}" in (term.root / "autograded/s01/toy/toy.ipynb").read_text()
