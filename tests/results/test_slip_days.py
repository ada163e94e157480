"""Two copies of the toy lab. `toy` is due first, though `essay` comes first by name."""

import pytest

COURSE = """seed = 1
timezone = "UTC"
limits = { cpu_seconds = 1, memory_mb = 256 }
late = { grace_minutes = 15, percent_per_day = 10, slip_days = 3 }
labs.essay.due = 2027-03-01T12:00:00
labs.toy.due = 2027-02-01T12:00:00
"""


@pytest.fixture
def two_labs(term):
    term.add_lab("essay")
    term.write("course.toml", COURSE)
    term.write("roster.csv", "id\nann\nbo\n")
    return term


def late(month, days):
    return f"2027-0{month}-0{1 + days} 12:00:00"


def test_days_go_to_the_lab_that_was_due_first_whenever_it_is_graded(two_labs):
    term = two_labs
    term.grade_copy("essay", {"ann": late(3, 3), "bo": late(3, 0)})
    assert term.finals("essay") == {"ann": "slip days", "bo": 15}
    term.call("feedback", "essay")
    assert "left after it" not in (term.root / "feedback/essay/bo.html").read_text()

    term.grade_copy("toy", {"ann": late(2, 2), "bo": "2027-02-01 12:14:00"})
    assert term.finals() == {"ann": 15, "bo": 15}
    assert term.finals("essay") == {"ann": 12, "bo": 15}
    assert term.call("export", "essay").code == 0
    rows = term.rows("grades.csv", "essay")
    assert [(row["days_late"], row["slip_days_used"], row["slip_days_left"]) for row in rows] == [
        ("3", "1", "0"),
        ("0", "0", "3"),
    ]
    term.call("feedback", "essay")
    page = (term.root / "feedback/essay/ann.html").read_text()
    assert "3 days late, less 1 slip day: 20% of 15" in page
    assert "Slip days: 1 used on this lab, 0 left after it." in page

    for setting, grade in {"extensions.ann = 1": 13.5, 'excused = ["ann"]': 15}.items():
        term.write("course.toml", f"{COURSE}labs.toy.{setting}\n")
        assert term.finals("essay")["ann"] == grade


def test_each_member_of_a_group_spends_their_own(two_labs):
    term = two_labs
    term.write("groups.csv", "group,id\n1,ann\n1,bo\n")
    term.write("course.toml", COURSE + 'labs.essay.groups = "groups.csv"\n')
    term.grade_copy("toy", {"ann": late(2, 5)})  # Bo is missing, and spends none
    term.grade_copy("essay", {"bo": late(3, 2)})
    assert term.finals() == {"ann": 12, "bo": "missing"}
    assert term.finals("essay") == {"bo": 15, "ann": 12}


@pytest.mark.parametrize(
    ("earlier", "cause"),
    [
        ({"ann": None}, "Their time on toy is not settled"),
        ({"nickname": late(2, 1)}, "nickname was late with toy, and may be this student"),
    ],
)
def test_a_doubt_about_an_earlier_lab_holds_the_later(two_labs, earlier, cause):
    term = two_labs
    term.grade_copy("toy", earlier)
    term.grade_copy("essay", {"ann": late(3, 3), "stranger": late(3, 1)})
    assert cause in term.standings("essay")["ann"].holds["slip days"].detail
    assert term.call("export", "essay", "--leave-empty").code == 0
    assert term.rows("grades.csv", "essay")[0]["slip_days_left"] == ""
    assert term.call("clear", "essay", "ann", "--reason", "It was on time.").code == 0
    assert term.finals("essay") == {"ann": 15, "stranger": "slip days", "bo": "missing"}

    term.grade_copy("toy", {"ann": late(2, 1)})
    assert term.finals("essay")["ann"] == 13.5
