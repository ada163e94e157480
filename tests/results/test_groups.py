"""One member hands in, the work is marked once, and each member gets the grade and the feedback."""

import pytest

ON_TIME, TWO_DAYS_LATE = "2027-02-01 12:00:00", "2027-02-03 12:00:00"
GROUPS = 'groups = "groups.csv"\n'


@pytest.fixture
def pair(term):
    """Ann and Bo are a group, and Cy works alone."""
    term.write("roster.csv", "id,name\nann,Ann A\nbo,Bo B\ncy,Cy C\n")
    term.write("groups.csv", "group,id\nRed,ann\nRed,bo\n")
    term.deadline(GROUPS + "assume_on_time = true\n")
    return term


def page_of(term, name):
    assert term.call("feedback", "toy").code == 0
    return (term.root / "feedback/toy" / f"{name}.html").read_text()


def test_a_partner_gets_the_holds_the_grade_and_the_feedback(pair):
    pair.hand_in("bo", reflection_1="Outliers.")
    pair.grade()
    assert pair.finals() == {"bo": "unmarked", "ann": "unmarked", "cy": "missing"}
    said = pair.clear("ann", "--answer", "reflection_1", "--score", "4")
    assert ("Ann A (ann): the final grade is 19" in said, "Bo B (bo): the final grade is 19" in said) == (
        True,
        True,
    )
    assert "4 of 5" in pair.call("history", "toy", "ann").text

    page = page_of(pair, "ann")
    for words in ("Ann A (ann)", "Group Red, with Bo B.", "Outliers.", 'id="total">19 '):
        assert words in page
    assert pair.call("export", "toy", "--leave-empty").code == 0
    found = [(row["id"], row["submission"], row["group"], row["score"]) for row in pair.rows("grades.csv")]
    assert found == [("bo", "bo", "Red", "19"), ("ann", "bo", "Red", "19"), ("cy", "", "", "")]
    assert pair.call("summary", "toy").code == 0
    assert "feedback/toy/ann.html" in (pair.root / "exports/toy/class-report.html").read_text()


def test_a_hold_on_the_work_is_cleared_once_for_all(pair):
    pair.hand_in("bo", notebook=b"")
    pair.grade()
    pair.clear("--all", "--hold", "refused", "--score", "10")
    assert pair.finals() == {"bo": 10, "ann": 10, "cy": "missing"}
    assert pair.call("history", "toy", "ann").text.count("Cleared") == 1


def test_differing_submissions_are_held_until_one_is_picked(pair):
    pair.write("groups.csv", "group,id\nRed,ann\nRed,bo\nRed,cy\n")
    pair.hand_in("ann")
    pair.hand_in("bo", spread=pair.signed)
    pair.grade()
    assert set(pair.finals().values()) == {"handed in twice"}
    assert "Name the partner" in pair.call("clear", "toy", "cy", "--reason", "Why not").text
    pair.clear("bo")
    assert pair.finals() == {"ann": 9, "bo": 9, "cy": 9}
    assert 'id="total">9 ' in page_of(pair, "ann")

    pair.hand_in("ann", mean_dose=pair.unguarded)
    pair.grade()
    assert set(pair.finals().values()) == {"handed in twice"}


def test_one_file_from_two_members_keeps_its_marks_and_the_earlier_time(pair):
    pair.hand_in("bo", TWO_DAYS_LATE, reflection_1="Outliers.")
    pair.grade()
    pair.mark("bo", "reflection_1", 5)
    assert pair.finals()["ann"] == 16
    pair.hand_in("ann", ON_TIME, reflection_1="Outliers.")
    pair.grade()
    assert pair.finals() == {"ann": 20, "bo": 20, "cy": "missing"}

    pair.mark("ann", "reflection_1", 2)  # formgrader lists both
    assert pair.finals()["bo"] == "handed in twice"


@pytest.mark.parametrize(
    ("extensions", "grade"),
    [
        ("", 12),
        ("ann = 1", 13.5),
        ("ann = 2\nbo = 1", 15),
        ("ann = 2027-02-02\nbo = 2", 15),
        ('ann = "waived"', 15),
    ],
)
def test_the_longest_extension_counts_for_the_group(pair, extensions, grade):
    pair.deadline(f"{GROUPS}[labs.toy.extensions]\n{extensions}\n")
    pair.hand_in("bo", TWO_DAYS_LATE)
    pair.grade()
    assert pair.finals() == {"bo": grade, "ann": grade, "cy": "missing"}


def test_a_time_may_be_given_under_a_partner(pair):
    pair.write("times.csv", f"id,submitted_at\nann,{TWO_DAYS_LATE}\n")
    pair.deadline(GROUPS + 'times = "times.csv"\n')
    pair.hand_in("bo")
    pair.grade()
    assert pair.finals() == {"bo": 12, "ann": 12, "cy": "missing"}


def test_one_members_grade_is_adjusted_or_excused(pair):
    pair.hand_in("bo", TWO_DAYS_LATE)
    pair.grade()
    pair.deadline(GROUPS + 'excused = ["cy"]\nadjustments = { ann = -2.5 }\n')
    assert pair.finals() == {"bo": 12, "ann": 9.5, "cy": None}
    assert ("−2.5" in page_of(pair, "ann"), "adjustment" in page_of(pair, "bo")) == (True, False)

    pair.deadline(GROUPS + 'excused = ["bo"]\nadjustments = { ann = -100 }\n')
    assert pair.finals() == {"bo": None, "ann": 0, "cy": "missing"}
    assert "You are excused" in page_of(pair, "bo")

    for setting in ('excused = ["typo"]', "adjustments = { typo = 1 }"):
        pair.deadline(f"{GROUPS}{setting}\n")
        outcome = pair.call("export", "toy")
        assert (outcome.code, "'typo', who is no student" in outcome.text) == (2, True)


def test_groups_need_no_roster(pair):
    (pair.root / "roster.csv").unlink()
    pair.hand_in("bo")
    pair.hand_in("cy", spread=pair.signed)
    assert "Not matched" not in pair.grade()
    assert pair.finals() == {"bo": 15, "cy": 9, "ann": 15}


def test_a_partners_page_has_a_name_of_its_own(pair):
    pair.write("roster.csv", "id,name\n11,Ann A\n../bo,Bo B\n13,Cy C\n14,Di D\n")
    pair.write("groups.csv", "group,id\nRed,11\nRed,../bo\nRed,13\n")
    notebooks = {"Cy C_12": pair.toy.solved(), "Di D_11": pair.toy.solved(spread=pair.signed)}
    pair.grade(pair.download({f"{who}_assignsubmission_file/toy.ipynb": it for who, it in notebooks.items()}))
    assert "Di D (11)" in page_of(pair, "11")
    assert "Ann A" in page_of(pair, "roster-11")
    assert "Bo B (../bo)" in page_of(pair, ".._bo")
