import pytest

from autograder.errors import CourseError
from autograder.results.groups import read_groups
from autograder.results.roster import Student

ROSTER = [
    Student("0417", email="a@example.org", github="ann", canvas="101"),
    Student("s02", canvas="102", aliases=("shared",)),
    Student("s03", canvas="103", aliases=("shared",)),
]


def groups_in(tmp_path, text, roster=ROSTER):
    path = tmp_path / "groups.csv"
    path.write_text(text)
    return {group.name: [member.id for member in group.members] for group in read_groups(path, roster)}


@pytest.mark.parametrize(
    "text",
    [
        "group,id\nRed,0417\nRed,s02\n",
        "Pairs for lab 1\n\nID;Team\n417;Red\n\nS02 ;red\n",
        "group,email\nRed,A@example.org\nRed,s02\nRed,ann\n",
        'group,id\nRed,"0417, s02"\n',
        "name,canvas_user_id,group_name,canvas_group_id\nA,101,Red,7\nB,102,Red,7\nC,103,,\n",
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    assert groups_in(tmp_path, text) == {"Red": ["0417", "s02"]}


def test_without_a_roster_the_ids_stand(tmp_path):
    assert groups_in(tmp_path, "group,id\n1,x\n01,y\n2,z\n", []) == {"1": ["x", "y"], "2": ["z"]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("group,id\nRed,0417\nBlue,ann\n", "line 3: ann is in Blue, and in Red on line 2"),
        ("group,id\nRed,s09\n", "line 2: s09 is not on the roster"),
        ("group,id\nRed,shared\n", "shared could be s02 or s03"),
        ("group,id\nRed,s02\n,s03\n", "line 3: s03 has no group"),
        ("group,id\nRed,\n", "a member of Red has no id"),
        ("group,first,second\nRed,s02,s03\n", "has no column `id`"),
        ("group,id\n", "lists no group"),
    ],
)
def test_a_table_that_would_need_a_guess(tmp_path, text, cause):
    with pytest.raises(CourseError, match=cause):
        groups_in(tmp_path, text)
