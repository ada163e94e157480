import json
import os
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from autograder.errors import CourseError
from autograder.report import Receipt
from autograder.results.lateness import lateness
from autograder.results.times import read_times
from autograder.settings import Settings

NEW_YORK = ZoneInfo("America/New_York")
ON_TIME, A_DAY_LATE = "2027-02-02 04:00:00 UTC", "2027-02-02 20:00:00 UTC"


def settings(due="2027-02-01T23:59:00", percent=10, **lab):
    late = {"grace_minutes": 15, "percent_per_day": percent}
    return Settings(seed=1, timezone=NEW_YORK, late=late, labs={"toy": {"due": due, **lab}})


@pytest.mark.parametrize(
    ("time", "extension", "percent"),
    [
        ("2027-02-01T23:59:00-05:00", None, 0),
        ("2027-02-02T00:14:00-05:00", None, 0),
        ("2027-02-02T05:14:01+00:00", None, 10),
        ("2027-02-02T23:59:00-05:00", None, 10),
        ("2027-02-02T23:59:01-05:00", None, 20),
        ("2027-06-01T00:00:00-05:00", None, 100),
        ("2027-02-04T00:14:00-05:00", 2.0, 0),
        ("2027-02-04T00:15:00-05:00", 2.0, 10),
        ("2027-02-02T12:30:00-05:00", 0.5, 10),
        ("2027-02-08T12:00:00-05:00", datetime(2027, 2, 8, 12), 0),
        ("2027-02-08T12:00:00-05:00", datetime(2027, 2, 8, 12, tzinfo=UTC), 10),
        ("2027-06-01T00:00:00-05:00", "waived", 0),
    ],
)
def test_the_penalty(time, extension, percent):
    late = lateness(settings(), "toy", Receipt(), datetime.fromisoformat(time), extension)
    assert (late.percent, late.doubt) == (percent, None)


def test_an_extension_ends_at_the_same_hour_after_the_clocks_change():
    late = lateness(settings("2027-03-13T23:00:00"), "toy", Receipt(), datetime(2027, 3, 14, 23, 20), 1.0)
    assert (late.due.isoformat(), late.percent) == ("2027-03-14T23:00:00-04:00", 10)


def commit(day):
    return Receipt(submitted_at=datetime(2027, 2, day, tzinfo=UTC), time_source="commit")


@pytest.mark.parametrize(
    ("receipt", "options", "doubt"),
    [
        (Receipt(), {}, "It has no time"),
        (Receipt(), {"assume_on_time": True}, None),
        (Receipt(), {"due": None}, None),
        (Receipt(), {"percent": 0}, None),
        (Receipt(platform="canvas"), {}, None),
        (Receipt(platform="canvas", marked_late=True), {"assume_on_time": True}, "Canvas marks it late"),
        (commit(1), {}, "which a student can set"),
        (commit(9), {"assume_on_time": True}, "dated after the due date"),
    ],
)
def test_without_a_sure_time_there_is_no_penalty_but_maybe_a_doubt(receipt, options, doubt):
    late = lateness(settings(**options), "toy", receipt, None, None)
    assert late.percent == 0
    assert late.doubt is None if doubt is None else doubt in late.doubt


def times(tmp_path, text):
    (tmp_path / "times.csv").write_text(f'id,submitted_at\ns01,"{text}"\n', encoding="utf-8")
    return read_times(tmp_path / "times.csv", NEW_YORK)


@pytest.mark.parametrize(
    "text",
    [
        "2027-02-13 14:05",
        "2027-02-13T19:05:00Z",
        "2027-02-13 19:05:00 UTC",
        "2027-02-13 20:05 UTC+1",
        "2027-02-13 11:05:00 -0800",
        "2/13/2027 2:05 PM",
        "13/02/2027 14:05",
        "13.02.2027 14:05",
        "Saturday, 13 February 2027, 2:05\u202fPM",
    ],
)
def test_a_time_as_people_write_it(tmp_path, text):
    assert times(tmp_path, text) == {"s01": datetime(2027, 2, 13, 19, 5, tzinfo=UTC)}


@pytest.mark.parametrize(
    "text",
    [
        "02/03/2027 14:05",
        "2027-02-13",
        "14:05",
        "Feb 13 14:05",
        "2027-02-13 14:05 CST",
        "46431.5",
        "late",
        "27-02-03 08:05",
        "13/02/27 08:05 +0100",
        "3 Feb 27 08:05",
    ],
)
def test_a_time_that_is_in_doubt_is_refused(tmp_path, text):
    with pytest.raises(CourseError, match="line 2: can't tell when"):
        times(tmp_path, text)


def test_the_penalty_follows_the_marks_and_the_policy_without_grading_again(term):
    term.deadline()
    term.hand_in("s01", A_DAY_LATE, reflection_1="Outliers.")
    term.grade()
    term.mark("s01", "reflection_1", 4.25)
    assert term.finals() == {"s01": 17.32}
    term.deadline("[labs.toy.extensions]\nS01 = 1\n")
    assert term.finals() == {"s01": 19.25}


def test_where_the_time_comes_from(term):
    term.deadline('times = "times.csv"\n')
    term.write("times.csv", "Student;Time\ntable;2027-02-03 10:00\noverruled;2027-02-01 10:00\n")
    for student, time in {"stamp": A_DAY_LATE, "table": None, "overruled": A_DAY_LATE, "none": None}.items():
        term.hand_in(student, time)
    os.utime(term.root / "submitted/none/toy/toy.ipynb", (0, 0))
    term.hand_in("push")
    push = {"platform": "github", "submitted_at": "2027-02-04T12:00:00Z", "time_source": "push"}
    term.write("submitted/push/toy/receipt.json", json.dumps(push))
    term.grade()
    assert term.finals() == {"stamp": 13.5, "table": 12, "overruled": 15, "none": "lateness", "push": 10.5}


def test_a_file_graded_again_by_itself_stays_late(term):
    term.deadline()
    term.hand_in("s01", A_DAY_LATE)
    term.grade()
    term.toy.save("s01.ipynb", term.toy.solved())
    term.grade("s01.ipynb")
    assert term.finals() == {"s01": 13.5}


def test_a_late_file_from_canvas_waits_for_its_time(term):
    term.deadline()
    notebook = term.toy.solved()
    assert "Lateness: two (2)" in term.grade(
        term.download({"one_1_7_a.ipynb": notebook, "two_LATE_2_8_a.ipynb": notebook})
    )
    assert term.finals() == {"1": 15, "2": "lateness"}
    term.deadline('times = "times.csv"\n')
    term.write("times.csv", "id,submitted_at\n2,2027-02-02 09:00\n")
    assert term.finals() == {"1": 15, "2": 13.5}


@pytest.mark.parametrize("has_roster", [True, False])
def test_a_mistyped_extension_holds_back_the_late_grades(term, has_roster):
    term.deadline("[labs.toy.extensions]\nso2 = 1\n")
    if has_roster:
        term.write("roster.csv", "id\ns01\ns02\n")
    term.hand_in("s01", ON_TIME)
    term.hand_in("s02", A_DAY_LATE)
    assert "The extension for 'so2' matches no student." in term.grade()
    assert term.finals() == {"s01": 15, "s02": "lateness"}
    term.clear("s02")
    assert term.finals() == {"s01": 15, "s02": 13.5}


def test_a_mistyped_lab_in_the_settings_stops_the_export(term):
    term.hand_in("s01", A_DAY_LATE)
    term.grade()
    term.deadline("[labs.tyo]\n")
    assert "course.toml has [labs.tyo]" in term.call("export", "toy").text
