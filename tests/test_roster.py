import pytest

from autograder.errors import CourseError
from autograder.results.roster import Student, id_key, read_roster


def read(folder, text):
    (folder / "roster.csv").write_text(text, encoding="utf-8")
    return read_roster(folder / "roster.csv")


@pytest.mark.parametrize(
    ("text", "student"),
    [
        ("id\ns01\n", Student("s01")),
        ("E-mail\ns01@example.org\n", Student("s01@example.org", email="s01@example.org")),
        ("id,GitHub\ns01,https://github.com/one/\n", Student("s01", github="one")),
        ("id,GitHub\ns01,@one\n", Student("s01", github="one")),
        (
            "Student,ID,SIS User ID,SIS Login ID,Section,Lab (1)\n,,,,,Manual Posting\n"
            '  Points Possible,,,,,25\n"Ple, Sam",101,0417,s01,A,\n"Student, Test",999,,x,A,\n',
            Student("101", "Ple, Sam", canvas="101", aliases=("s01", "0417")),
        ),
        (
            "First name,Last name,ID number,Email address\nSam,Ple,0417,s01@example.org\n",
            Student("0417", "Sam Ple", "s01@example.org", aliases=("0417",)),
        ),
        ("identifier,github_username,github_id,name\ns01,one,7,Sam\n", Student("s01", "Sam", github="one")),
        (
            "username,first_name,last_name,email,section,github_id,role\n"
            "one,Sam,Ple,,A,7,student\nstaff,T,A,,A,8,TA\n",
            Student("one", "Sam Ple", github="one", aliases=("one",)),
        ),
    ],
)
def test_each_platform_s_roster(tmp_path, text, student):
    assert read(tmp_path, text) == [student]


def test_two_students_with_one_name_stay_two(tmp_path):
    assert [each.id for each in read(tmp_path, "id,name\ns01,Sam Ple\ns02,Sam Ple\n")] == ["s01", "s02"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name\nSam Ple\n", "no column that identifies a student"),
        ("id,name\n", "lists no student"),
        ("id,name\n,Sam Ple\n", "line 2: Sam Ple has no id"),
        ("id\ns01\nS01\n", "line 3: 'S01' is on line 2 too"),
        ("id,github\ns01,one\ns02,One\n", "line 3: 'One' is on line 2 too"),
        ("id,name\n1.23457E+11,Sam Ple\n", "the spreadsheet rounded the id"),
    ],
)
def test_a_faulty_roster_is_explained(tmp_path, text, cause):
    with pytest.raises(CourseError, match=cause):
        read(tmp_path, text)


def test_an_id_is_the_same_after_a_spreadsheet():
    assert id_key("0417") == id_key("417") == id_key(" 417.0") != id_key("4170")
    assert id_key("S01") == id_key("s01") != id_key("s1")
