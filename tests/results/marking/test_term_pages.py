import re

import pytest

from autograder.marking.desk import answer_key


@pytest.fixture
def grouped(answered):
    """s01 and s02 hand in one file, a day late, and s05 is their partner. Only `toy` counts."""
    answered.write("roster.csv", "id,name\ns01,<b>One</b>\ns02,Two\ns03,Three\ns04,Four\ns05,Five\n")
    answered.write("groups.csv", "group,id\nRed,s01\nRed,s02\nRed,s05\n")
    answered.deadline(
        'groups = "groups.csv"\nassume_on_time = true\nexcused = ["s04"]\n[labs.other]\nweight = 0\n'
    )
    for student in ("s01", "s02"):
        answered.hand_in(student, "2027-02-02 12:00:00", reflection_1=answered.answers["s01"])
    answered.grade()
    return answered


def link(page, text):
    return re.search(rf'href="([^"]+)">{re.escape(text)}', page)[1]


def test_a_group_is_marked_once_and_each_member_has_a_term(grouped, sign_in):
    instructor = sign_in()
    pile = instructor.get("/labs/toy/mark/reflection_1/").text
    assert [answer_key("toy", student) in pile for student in ("s01", "s02", "s03")] == [True, False, True]

    totals = instructor.get("/course/").text
    assert ("&lt;b&gt;One" in totals, "1 of 5 are final" in totals) == (True, True)
    address = link(totals, "Five (s05)")
    assert "Toy, unmarked:" in instructor.get(address).text

    lab_page = instructor.get(link(instructor.get(address).text, "Toy")).text
    assert link(lab_page, "The whole term") == address
    assert instructor.save(instructor.open(link(lab_page, "reflection_1")), score="5").status_code == 200
    term = instructor.get(address).text
    for words in ('id="total">72 ', "18 / 25", "With &lt;b&gt;One&lt;/b&gt;; Two.", "1 day late, −2."):
        assert words in term
    assert "Excused." in instructor.get(link(totals, "Four (s04)")).text


def test_a_pile_follows_the_table_of_groups(grouped, sign_in):
    instructor = sign_in()
    assert instructor.get(f"/labs/toy/mark/reflection_1/{answer_key('toy', 's02')}").status_code == 404
    grouped.write("groups.csv", "group,id\nRed,s01\nRed,s05\n")
    assert answer_key("toy", "s02") in instructor.get("/labs/toy/mark/reflection_1/").text


def test_only_an_instructor_sees_totals(grouped, sign_in):
    address = link(sign_in().get("/course/").text, "Five (s05)")
    marker = sign_in("Marker")
    assert [marker.get(path).status_code for path in ("/course/", address)] == [403, 403]
    assert sign_in().get("/course/nobody").status_code == 404


def test_a_groups_failed_check_counts_once(grouped, sign_in):
    for student in ("s01", "s02"):
        grouped.hand_in(student, "2027-02-02 12:00:00", mean_dose=grouped.unguarded)
    grouped.grade()
    page = sign_in().get("/labs/toy/mistakes/mean_dose/").text
    assert re.findall(r'<td class="number">(\d+)</td>', page) == ["1"]


def test_the_pages_follow_a_regrade_after_the_labs_data_changed(answered, sign_in):
    instructor = sign_in()
    assert "out of date" not in instructor.get("/labs/toy/students").text
    answered.write("source/toy/data/doses.csv", "dose\n1\n")
    assert set(answered.finals().values()) == {"out of date, unmarked"}
    answered.grade_copy("toy", {"s01": None})
    rows = instructor.get("/labs/toy/students").text.split("<tr>")[2:]
    assert ["out of date" in row for row in rows] == [False, True, True, True]
