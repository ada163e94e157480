"""Pricing and naming a mistake for the whole class, voiding a check, and changing the rule of scoring."""

import io
import json
import re
import sys
import zipfile

import pytest
from playwright.sync_api import expect

from autograder.grading.grader import Grader
from autograder.marking.markers import Team
from autograder.platforms.gradescope.archive import build_zip
from autograder.results.ruled import RULINGS, ruled_report
from autograder.sandbox.confinement import offered

PAGE = "/labs/toy/mistakes/mean_dose/"
MEAN = "def mean_dose(doses):\n    total = {}\n    return {} if len(doses) > 0 else 0.0"
TOTAL = MEAN.format("sum(doses)", "total")  # known, at 40% of 4
DOUBLED = MEAN.format("2 * sum(doses)", "total / len(doses)")  # unnamed, at a quarter
DOUBLED_TOO = MEAN.format("sum(doses) + sum(doses)", "total / len(doses)")


def use_mistakes(term):
    term.write("course.toml", 'scoring = "mistakes"\n' + (term.root / "course.toml").read_text())


@pytest.fixture(scope="module")
def repairing_grader(module_toy):
    with Grader(module_toy.course, "toy", offered(), jobs=1, scoring="mistakes") as grader:
        yield grader


@pytest.fixture
def answered(term, repairing_grader):
    """Takes the place of the class with written answers. Each has 11 for the other two exercises."""
    use_mistakes(term)
    term.grader, term.team = repairing_grader, Team(term.root)
    for student, code in {"s01": TOTAL, "s02": DOUBLED, "s03": DOUBLED_TOO}.items():
        term.hand_in(student, mean_dose=code)
    term.hand_in("s04")
    term.grade()
    return term


def save(client, **fields):
    """Sends the page, and then confirms its preview, if it shows one."""
    seen = re.search(r'name="seen" value="(\d+)"', client.get(PAGE).text)[1]
    reply = client.submit(PAGE, seen=seen, **fields)
    if found := re.search(r'name="previewed" value="(\w+)"', reply.text):
        reply = client.submit(PAGE, seen=seen, previewed=found[1], **fields)
    return reply


def feedback(term, student):
    term.call("feedback", "toy")
    return (term.root / f"feedback/toy/{student}.html").read_text()


def test_a_group_is_named_and_priced_once_after_a_preview(answered, server, page):
    assert answered.finals() == {"s01": 13.4, "s02": 14, "s03": 14, "s04": 15}
    reports = {path: path.read_bytes() for path in (answered.root / "reports/toy").iterdir()}
    page.goto(server.start().link)
    page.get_by_label("The mistakes in mean_dose").click()
    expect(page.locator(".mistakes td.number")).to_have_text(["2", "1"])
    page.get_by_label("Text of mistake 1").fill("You count <b>each</b> dose twice.")
    page.get_by_label("Cost of mistake 1").fill("0,5")
    page.keyboard.press("Enter")
    expect(page.locator("#preview td")).to_have_text(["2", "3", "3.5"])
    assert answered.finals()["s02"] == 14
    page.get_by_text("Save, and rescore them").click()
    expect(page.get_by_text("Saved by")).to_be_visible()

    assert answered.finals() == {"s01": 13.4, "s02": 14.5, "s03": 14.5, "s04": 15}
    assert all(path.read_bytes() == content for path, content in reports.items())
    page.set_content(feedback(answered, "s03"))
    mistake = page.locator("#mean_dose .mistake")
    for text in ("line 2", "−0.5", "total = sum(doses) + sum(doses)", "You count <b>each</b> dose twice."):
        expect(mistake).to_contain_text(text)
    with answered.gradebook() as book:
        assert book.find_submission("toy", "s03").score == 14.5


def test_a_cost_reaches_latecomers_and_gradescope_but_no_override(answered, sign_in):
    answered.mark("s01", "check_mean_dose", 1)
    assert save(sign_in(), group="total", cost="1", text="").status_code == 302
    answered.hand_in("s05", mean_dose=TOTAL)
    answered.grade()
    assert (answered.finals()["s01"], answered.finals()["s05"]) == (12, 14)
    assert "Changed its mistakes' costs" in answered.call("history", "toy", "s05").text

    with zipfile.ZipFile(io.BytesIO(build_zip(answered.toy.course, "toy", "visible"))) as archive:
        rulings, rule = RULINGS.validate_json(archive.read("rulings.json")), archive.read("scoring.txt")
    (report,) = answered.graded("submitted/s05")[1]
    assert (rule, report.score, ruled_report(report, rulings).score) == (b"mistakes", 13.4, 14)


def test_a_void_check_costs_nobody_and_can_be_restored(answered, sign_in):
    instructor = sign_in()
    save(instructor, void="Gives the mean")
    assert set(answered.finals().values()) == {15}
    assert "withdrawn by the instructor" in feedback(answered, "s01")
    save(instructor)
    assert answered.finals()["s01"] == 13.4


def test_a_ruling_that_no_longer_applies_is_pointed_out(answered, sign_in):
    save(sign_in(), group="total", cost="1", text="")
    answered.hand_in("s01")
    assert "1 of your costs and void checks for mean_dose no longer apply" in answered.grade()


def test_bad_stale_and_unauthorised_rulings_change_nothing(answered, sign_in):
    instructor, before = sign_in(), answered.finals()
    for cost, problem in (("4.5", "from 0 to 4"), ("-1", "from 0 to 4"), ("half", "is not a score")):
        reply = save(instructor, group="total", cost=cost, text="Kept as typed")
        assert reply.status_code == 400 and problem in reply.text and "Kept as typed" in reply.text
    assert "meanwhile" in instructor.submit(PAGE, seen=99, group="total", cost="1", text="").text
    assert 'id="preview"' in instructor.submit(PAGE, seen=0, previewed="abc", group="total", cost="1").text
    assert sign_in("assistant").submit(PAGE, seen=0, void="Gives the mean").status_code == 403
    assert instructor.get("/labs/toy/mistakes/reflection_1/").status_code == 404
    assert answered.finals() == before


def test_a_graded_lab_changes_its_rule_only_after_a_confirmed_preview(term, monkeypatch):
    term.hand_in("s01", mean_dose=TOTAL)
    term.hand_in("s02")
    term.grade()
    use_mistakes(term)
    by_checks = {"s01": 11, "s02": 15}
    assert term.finals() == by_checks
    assert 'keeps the rule "checks"' in term.regrade().text
    assert term.finals() == by_checks

    options = ("--unconfined", "--jobs", 1, "--change-rule")
    term.call("grade", "toy", "submitted", "--out", "elsewhere", *options)
    assert json.loads((term.root / "elsewhere/s01.json").read_text())["scoring"] == "mistakes"
    record = ("record", "toy", "submitted", "--reports", "elsewhere")
    assert "--change-rule" in term.call(*record).text
    assert "s02 would keep the old rule" in term.call("grade", "toy", "submitted/s01", *options).text
    monkeypatch.setattr(sys, "stdin", io.StringIO("n\ny\n"))
    declined = term.call(*record, "--change-rule")
    assert declined.code and "mean_dose 0 → 2.4" in declined.text
    assert term.finals() == by_checks
    assert term.call(*record, "--change-rule").code == 0
    assert term.finals() == {"s01": 13.4, "s02": 15}
