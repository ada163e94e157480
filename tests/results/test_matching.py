import pytest

from autograder.report import Receipt
from autograder.results.matching import match
from autograder.results.roster import Student

ROSTER = [
    Student("0417", "Ple, Sam", "one@example.org", github="first"),
    Student("s02", "Sam Ple", "two@example.org", canvas="902"),
    Student("s03", "Zoë van Synth", "three@example.org", aliases=("zvs",)),
    Student("904", "Other Person"),
]


def canvas(name):
    return Receipt(platform="canvas", name=name)


def moodle(name):
    return Receipt(platform="moodle", name=name)


@pytest.mark.parametrize(
    ("submission", "receipt", "student"),
    [
        ("417", Receipt(), "0417"),
        ("S02", Receipt(), "s02"),
        ("zvs", Receipt(), "s03"),
        ("three", Receipt(), "s03"),
        ("nobody", Receipt(), None),
        ("First", Receipt(platform="github"), "0417"),
        ("0417", Receipt(platform="github"), None),
        ("902", canvas("plesam"), "s02"),
        ("777", canvas("vansynthzoe"), "s03"),
        ("777", canvas("plesam"), "0417"),  # the namesake has another Canvas id
        ("904", canvas("personother"), "904"),
        ("904", canvas("vansynthzoe"), "s03"),
        ("904", moodle("Zoë van Synth"), "s03"),
        ("5", moodle("Sam Ple"), None),
        ("21", moodle("Sam Ple"), "s02"),
        ("22", moodle("Zoë van Synth"), None),
    ],
)
def test_whose_submission_it_is(submission, receipt, student):
    participants = {"21": ["Two@example.org"], "22": ["namesake@example.org"]}
    found = match({submission: receipt}, ROSTER, participants).get(submission)
    assert (found and found.id) == student


def test_two_submissions_with_one_name_are_not_given_to_one_student():
    assert match({"1": moodle("Other Person"), "2": moodle("Other Person")}, ROSTER, {}) == {}


def test_the_unmatched_the_missing_and_the_doubled_are_listed(term):
    term.write("roster.csv", "id,email\ns01,one@example.org\ns02,\ns03,\n")
    for student in ("s01", "one", "s02", "stranger"):
        term.hand_in(student)
    said = term.grade()
    assert "Not matched to the roster: stranger." in said
    assert "Missing: s03." in said
    twice = "handed in twice"
    assert term.finals() == {"s01": twice, "one": twice, "s02": 15, "stranger": 15, "s03": "missing"}
