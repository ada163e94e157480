"""The marking application, by the requests that its pages make."""

import itertools
import re
import signal
import ssl
import threading
import time
from contextlib import closing, suppress

import pytest
import requests

from autograder.marking.desk import answer_key
from autograder.results.records import Records

NEXT = "/labs/toy/mark/reflection_1/next"


def answer(student, name="reflection_1"):
    return f"/labs/toy/mark/{name}/{answer_key('toy', student)}"


def test_without_a_sign_in_nothing_is_served_or_changed(sign_in):
    stranger, values = (
        sign_in.app.test_client(),
        {"lab": "toy", "name": "reflection_1", "filename": "marking.js"},
    )
    values["key"] = answer_key("toy", "s01")
    for rule in sign_in.app.url_map.iter_rules():
        path = rule.build({name: values[name] for name in rule.arguments})[1]
        for method in rule.methods:
            assert stranger.open(path, method=method).status_code == 401
    assert stranger.get("/?token=guess").status_code == stranger.get("/nowhere").status_code == 401


def test_a_change_must_come_from_one_of_our_pages(answered, sign_in):
    client = sign_in()
    page = client.open(answer("s01"))
    draft = {"version": page["version"], "seen": 0, "out_of": 5, "score": "5"}
    assert client.session.post(page["url"], json=draft).status_code == 403
    assert client.session.post("/team/", data={"name": "intruder", "form_token": "é"}).status_code == 403
    assert answered.finals()["s01"] == "unmarked"
    headers = client.get(answer("s01")).headers
    assert "script-src 'self';" in headers["Content-Security-Policy"]
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]


def test_a_link_can_be_revoked_and_its_marks_stay(answered, sign_in):
    instructor, assistant = sign_in(), sign_in("assistant")
    assert assistant.save(assistant.open(answer("s01")), score="4").status_code == 200
    for path in ("/team/", "/labs/toy/holds", "/labs/toy/students"):
        assert (assistant.get(path).status_code, instructor.get(path).status_code) == (403, 200)
    assert "4 <span" in instructor.get("/labs/toy/").text
    assert "Each marker's mean" not in assistant.get("/labs/toy/").text
    instructor.submit("/team/revoke", name="assistant")
    assert assistant.get("/labs/toy/").status_code == 401
    assert answered.standings()["s01"].scores["reflection_1"].mark.author == "assistant"
    assert (answered.root / "marks/markers.json").stat().st_mode & 0o077 == 0


def test_names_are_hidden_until_they_are_asked_for(sign_in):
    client = sign_in()
    for path in (answer("s01"), f"{answer('s01')}/notebook", "/labs/toy/mark/reflection_1/"):
        assert not re.search(r"Synthetic|\bs01\b", client.get(path).text)
    client.session.set_cookie("autograder-names", "shown")
    assert "Synthetic 01 (s01)" in client.get(answer("s01")).text


def test_alike_answers_follow_each_other(answered, sign_in):
    client, seen = sign_in(), []
    page = client.open(NEXT)
    while page:
        seen += [student for student in answered.answers if page["url"] == answer(student)]
        client.save(page, score="1")
        page = client.open(page["next"])
    assert (sorted(seen[:3]), seen[3]) == (["s01", "s03", "s04"], "s02")


def test_two_markers_are_not_handed_the_same_answer(sign_in):
    pages = [sign_in(f"marker {number}").open(NEXT) for number in range(5)]
    assert len({page["url"] for page in pages[:4]}) == 4
    assert pages[4] is None


@pytest.mark.parametrize(
    ("draft", "problem"),
    [
        ({"score": "3/5"}, "is not a score"),
        ({"score": "5.5"}, "from 0 to 5"),
        ({"extra_credit": "9450"}, "Extra credit must be from 0"),
        ({"comment": "x" * 20_001}, "at most 20,000"),
        ({"items": ["unknown"]}, "no longer has an item"),
        ({"out_of": 4, "score": "4"}, "out of 5 now"),
        ({"seen": "first"}, "Bad Request"),
    ],
)
def test_a_bad_mark_is_refused(answered, sign_in, draft, problem):
    client = sign_in()
    assert problem in client.save(client.open(answer("s01")), **draft).json["problem"]
    assert answered.standings()["s01"].scores["reflection_1"].mark is None


def test_a_change_that_is_sent_again_or_late_undoes_nothing(answered, sign_in):
    client = sign_in()
    page = client.open(answer("s01"))
    for number, score in ((1, "2"), (2, "0,5"), (2, "0,5"), (1, "2")):
        assert client.save(page, score=score, sender="tab", number=number).status_code == 200
    assert answered.finals()["s01"] == 15.5


def test_an_override_needs_a_reason_and_has_a_history(answered, sign_in):
    client = sign_in()
    page = client.open(answer("s01", "spread"))
    assert "Gives the largest distance from the mean" in page["text"]
    assert "Give a reason" in client.save(page, score="2").json["problem"]
    assert client.save(page, score="2", reason="Copied from the slides.").json["status"]["total"] == "2 / 6"
    student = client.get(f"/labs/toy/students/{answer_key('toy', 's01')}").text
    assert "2 of 6. Reason: Copied from the slides." in student
    answered.call("feedback", "toy")
    assert "Copied" not in (answered.root / "feedback/toy/s01.html").read_text()


def test_a_flag_holds_the_grade_and_a_comment_lifts_no_hold(answered, sign_in):
    client = sign_in()
    client.save(client.open(answer("s01")), score="5", flagged=True)
    assert answered.finals()["s01"] == "flagged"
    with answered.master() as cells:
        next(cell for cell in cells if cell["id"] == "reflection_1")["metadata"]["nbgrader"]["points"] = 10
    client.save(client.open(answer("s01")), score="5", comment="Seen.")
    assert answered.finals()["s01"] == "points changed"
    page = client.open(answer("s02"))
    client.save(page, items=page["items"][:1])
    assert answered.finals()["s02"] == 17


def test_scaling_takes_the_rubric_along(answered, sign_in):
    client = sign_in()
    page = client.open(answer("s01"))
    client.save(page, items=page["items"][:2])
    with answered.master() as cells:
        next(cell for cell in cells if cell["id"] == "reflection_1")["metadata"]["nbgrader"]["points"] = 10
    assert (
        "Scale or edit the rubric"
        in client.save(client.open(answer("s02")), items=page["items"]).json["problem"]
    )
    assert "Scale the marks of reflection_1" in client.get("/labs/toy/holds").text
    client.submit("/labs/toy/rubric/reflection_1/scale")
    client.save(client.open(answer("s02")), items=page["items"])
    assert (answered.finals()["s01"], answered.finals()["s02"]) == (21, 25)


def test_an_edit_to_the_masters_guide_moves_no_mark(answered, sign_in):
    client = sign_in()
    page = client.open(answer("s01"))
    client.save(page, items=page["items"][:1])
    with answered.master() as cells:
        cell = next(cell for cell in cells if cell["id"] == "reflection_1")
        cell["source"] = cell["source"].replace("Names the outlier", "Names an outlier")
    assert "marking guide has changed" in client.get("/labs/toy/rubric/reflection_1/").text
    assert answered.finals()["s01"] == 17


def test_a_hold_is_cleared_from_its_page(answered, sign_in):
    answered.write("roster.csv", "id\ns01\ns02\ns03\ns04\ns05\n")
    client = sign_in()
    assert "Nothing was handed in." in client.get("/labs/toy/holds").text
    fields = {"hold": "missing", "student": "s05", "facts": "", "reason": "Withdrew."}
    assert "give a grade" in client.submit("/labs/toy/holds", **fields).text
    assert client.submit("/labs/toy/holds", score="0", **fields).status_code == 302
    assert answered.finals()["s05"] == 0


def test_feedback_and_the_class_report_show_the_rubric_and_no_secret(answered, sign_in):
    client = sign_in()
    for student, count in {"s01": 3, "s02": 0, "s03": 2, "s04": 1}.items():
        page = client.open(answer(student))
        client.save(page, items=page["items"][:count])
    client.save(client.open(answer("s04", "spread")), score="2", reason="A test.")
    assert answered.call("summary", "toy").code == 0
    report = (answered.root / "exports/toy/class-report.html").read_text()
    assert "feedback/toy" not in report
    assert "Mean 5 of 6;" in report
    assert re.findall(r"(\d) of 4</td>", report.partition('id="missed"')[2]) == ["3", "2", "1"]

    answered.call("feedback", "toy")
    feedback = (answered.root / "feedback/toy/s03.html").read_text()
    assert re.findall(r'aria-label="(met|missed)"', feedback) == ["met", "met", "missed"]
    assert "Gives an example." in feedback
    assert not re.search("Accept skew|One huge dose|Give all five", feedback)


def test_another_interface_is_served_with_tls(server):
    server.start("--host", "0.0.0.0")
    assert server.link.startswith("https://")
    certificate = ssl.get_server_certificate(("127.0.0.1", server.port))
    assert certificate == (server.root / "marks/tls.crt").read_text()
    assert (server.root / "marks/tls.key").stat().st_mode & 0o077 == 0


def test_ctrl_c_brings_the_gradebook_up_to_date(answered, server, sign_in):
    server.start()
    client = sign_in(None, requests.Session(), server.address)
    client.save(client.open(answer("s01")), score="4")
    server.process.send_signal(signal.SIGINT)
    server.process.communicate()
    with answered.gradebook() as book:
        assert (server.process.returncode, book.find_submission("toy", "s01").score) == (0, 19)


def test_four_markers_a_regrade_and_a_kill_lose_no_mark_that_was_shown_as_saved(answered, server, sign_in):
    server.start()
    saved, done = [], threading.Event()

    def mark(client, student):
        for number in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            comment = f"{student} {number}"
            with suppress(requests.RequestException):
                if client.save(client.open(answer(student)), score=str(number % 6), comment=comment).ok:
                    saved.append((student, number))
            time.sleep(0.05)

    def wait_for_more():
        target, deadline = len(saved) + 12, time.monotonic() + 120
        while len(saved) < target:
            assert time.monotonic() < deadline
            time.sleep(0.05)

    clients = {
        student: sign_in(f"marker of {student}", requests.Session(), server.address)
        for student in answered.answers
    }
    threads = [threading.Thread(target=mark, args=(client, student)) for student, client in clients.items()]
    try:
        for thread in threads:
            thread.start()
        wait_for_more()
        for student, text in answered.answers.items():
            answered.hand_in(student, reflection_1=text, mean_dose=answered.unguarded)
        regrade = threading.Thread(target=answered.toy.run, args=("grade", "toy", "submitted"))
        threads.append(regrade)
        regrade.start()
        wait_for_more()
        server.kill()
        server.start()
        regrade.join()
        wait_for_more()
    finally:
        done.set()
        for thread in threads:
            thread.join()

    with closing(Records(answered.toy.course, "toy")) as records:
        stored = {
            mark.comment for student in clients for mark in records.log.history(student, "reflection_1")
        }
    assert {f"{student} {number}" for student, number in saved} <= stored
    assert answered.finals() == {student: 14 + number % 6 for student, number in saved}
