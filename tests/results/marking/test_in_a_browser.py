"""Marking in Chromium, by keyboard alone."""

import pytest
from playwright.sync_api import expect

from autograder.marking.desk import answer_key

SCRIPT = "<script>window.ran=1</script><img src=x onerror='window.ran=1'>"


@pytest.fixture(autouse=True)
def patient():
    expect.set_options(timeout=60_000)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def saved(page, total):
    expect(page.locator("#saved")).to_have_text("Saved")
    expect(page.locator("#total")).to_have_text(total)


def go(page, key):
    """Presses a key that leads to another page, and waits for that page."""
    page.evaluate("document.querySelector('#screen').dataset.left = 'yes'")
    press(page, key)
    page.wait_for_selector("#screen:not([data-left])")
    page.wait_for_load_state()


def visit(page, server, student, link=None):
    page.goto(link or server.link)
    page.goto(f"{server.address}/labs/toy/mark/reflection_1/{answer_key('toy', student)}")


def exported(term):
    term.call("export", "toy", "--leave-empty")
    return {row["id"]: row["score"] for row in term.rows("grades.csv")}


def test_a_class_is_marked_by_keyboard_through_a_restart_and_a_regrade(answered, server, page):
    errors = []
    page.on("pageerror", errors.append)
    page.goto(server.start().link)
    assert "token" not in page.url
    expect(page.get_by_label("Mark Reflection 1")).to_be_focused()
    go(page, "Enter")

    # s03 names the outlier and the direction: 2 + 1. A slip of the finger is undone.
    expect(page.locator("#answer .prose")).to_have_text(answered.answers["s03"])
    assert "When does a mean mislead?" in page.inner_text(".reference")
    assert "One huge dose" in page.inner_text("#model")
    press(page, "1", "2", "3", "u", "c")
    page.keyboard.type("Give an example.")
    go(page, "Control+Enter")

    # s04 only names the outlier, and gets the same comment.
    expect(page.locator("#answer .prose")).to_have_text(answered.answers["s04"])
    press(page, "1", "r", "Enter")
    saved(page, "2 / 5")
    go(page, "n")

    # s01 gets full marks, while the server is away.
    expect(page.locator("#answer .prose")).to_have_text(answered.answers["s01"])
    server.kill()
    press(page, "f", "n")
    expect(page.locator("#saved")).to_have_text("Not saved")
    expect(page.locator("#alert")).to_contain_text("can't be reached")
    server.start()
    saved(page, "5 / 5")
    go(page, "n")

    # s02 hands in again while the page is open.
    expect(page.locator("#answer .prose")).to_have_text(answered.answers["s02"])
    answered.hand_in("s02", reflection_1=f"Skew, $x_1^2$. {SCRIPT}")
    answered.grade()
    expect(page.locator("#alert")).to_contain_text("has handed in another answer")
    press(page, "Tab")
    go(page, "Enter")
    expect(page.locator("#answer .prose")).to_contain_text("<script>")
    assert page.locator("#answer math").count() == 1
    press(page, "s")
    page.keyboard.type("3/5")
    press(page, "Enter")
    expect(page.locator("#alert")).to_contain_text("'3/5' is not a score")
    press(page, "Control+a")
    page.keyboard.type("0,5")
    press(page, "Escape")
    saved(page, "0.5 / 5")
    press(page, "w")
    expect(page.locator("#notebook")).to_contain_text("def mean_dose")
    press(page, "Escape")
    assert exported(answered) == {"s01": "20", "s02": "15.5", "s03": "18", "s04": "17"}

    # Back at s01, a new item deducts a point.
    go(page, "b")
    expect(page.locator("#answer .prose")).to_have_text(answered.answers["s01"])
    press(page, "a")
    page.keyboard.type("Leaves out the unit.")
    press(page, "Tab", "-", "1")
    go(page, "Enter")
    press(page, "4")
    saved(page, "4 / 5")

    # The first item falls from 2 to 1.5, for all who have it, after a preview.
    go(page, "e")
    expect(page.get_by_label("Text of item 1")).to_be_focused()
    press(page, "Tab", "1", ",", "5")
    go(page, "Enter")
    expect(page.locator("#preview")).to_contain_text("changes the score of 3 of the answers")
    assert exported(answered)["s03"] == "18"
    go(page, "Enter")
    expect(page.locator("#total")).to_have_text("3.5 / 5")
    go(page, "n")
    expect(page.locator("#left")).to_have_text("Every answer has its score.")

    assert exported(answered) == {"s01": "18.5", "s02": "15.5", "s03": "17.5", "s04": "16.5"}
    assert answered.standings()["s04"].scores["reflection_1"].comment == "Give an example."
    assert (errors, page.outside, page.evaluate("window.ran")) == ([], [], None)


def test_a_clash_is_shown_to_the_second_marker_and_a_closed_page_loses_nothing(
    answered, server, page, browser
):
    server.start()
    visit(page, server, "s01")
    with browser.new_context() as context:
        second = context.new_page()
        # The second page learns of the clash only by saving.
        second.route("**/status", lambda route: route.abort())
        visit(second, server, "s01", f"{server.address}/?token={answered.team.add('assistant').token}")
        expect(second.locator("#also-open")).to_contain_text("has this answer open too")
        press(page, "f")
        saved(page, "5 / 5")
        press(second, "1")
        expect(second.locator("#alert")).to_contain_text(
            "has marked this answer meanwhile. Their score is 5 / 5."
        )
        press(second, "Enter")
        assert exported(answered)["s01"] == "20"
        press(second, "Tab", "Tab", "Enter")
        saved(second, "2 / 5")
    assert exported(answered)["s01"] == "17"
    expect(page.locator("#alert")).to_contain_text("assistant has just marked this answer")

    visit(page, server, "s02")
    page.route("**/labs/**", lambda route: route.abort())
    press(page, "3")
    expect(page.locator("#saved")).to_have_text("Not saved")
    later = page.context.new_page()
    page.close()
    with later.expect_response(lambda response: response.request.method == "POST"):
        later.goto(server.address)
    assert exported(answered)["s02"] == "17"


def test_every_page_fits_a_small_laptop_and_names_its_controls(answered, server, page):
    server.start()
    page.set_viewport_size({"width": 1024, "height": 640})
    visit(page, server, "s01")
    key = answer_key("toy", "s01")
    paths = [f"mark/reflection_1/{key}", f"mark/spread/{key}", "mark/reflection_1/", "rubric/reflection_1/"]
    for path in (*paths, "", "holds", "students", f"students/{key}", "../../team/"):
        assert page.goto(f"{server.address}/labs/toy/{path}").ok
        assert page.evaluate("document.documentElement.scrollWidth") == 1024
        assert page.locator("main h1").count() == 1
        tree = page.context.new_cdp_session(page).send("Accessibility.getFullAXTree")["nodes"]
        roles = ("button", "link", "textbox", "checkbox", "combobox")
        controls = [node for node in tree if node.get("role", {}).get("value") in roles]
        assert controls and all(node["name"]["value"] for node in controls)
