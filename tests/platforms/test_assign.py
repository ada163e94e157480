"""`autograder assign` gives each student or group one private repository, however often it is stopped."""

import json
import re

import pytest

from autograder.errors import CourseError
from autograder.platforms.github.teams import teams
from autograder.results.groups import Group
from autograder.results.roster import Student

MON, WED, FRI = (f"2026-02-0{day}T12:00:00Z" for day in (2, 4, 6))


@pytest.fixture
def assign(toy, hub, cli, clock):
    """Gives the exit status, each row's status, and all output."""
    toy.save("roster.csv", b"id,github\ns1,Ada\ns2,bob\ns3,cyd\n")
    hub.accounts |= dict.fromkeys(["ada", "bob", "cyd"], "User")
    hub.create("toy", is_template=True).push(MON, {"README.md": b"The lab"})

    def run(*options):
        status, output = cli("assign", "toy", "--org", "school", *options)
        return (
            status,
            dict(re.findall(r"^│ (?!student)(\S+) +│ (\S+(?: \S+)?) +│", output, re.MULTILINE)),
            output,
        )

    return run


@pytest.fixture
def pair(toy):
    toy.save("groups.csv", "group,id\nÉquipe 1,s1\nÉquipe 1,s2\n".encode())
    settings = '[labs.toy]\ngroups = "groups.csv"\ndue = 2026-02-03T00:00:00\nextensions.s2 = 2\n'
    toy.save("course.toml", f'seed = 1\ntimezone = "UTC"\n{settings}'.encode())


def invited(hub):
    repos = {name: repo for name, repo in hub.repos.items() if name != "toy"}
    return {name: [sent["invitee"]["login"] for sent in repo.invitations] for name, repo in repos.items()}


def test_each_student_gets_a_private_copy_and_a_repeat_lists_who_has_accepted(hub, assign):
    assert assign("--dry-run")[:2] == (0, dict.fromkeys(["Ada", "bob", "cyd"], "would invite"))
    assert not hub.write_times

    hub.members.add("cyd")
    assert assign()[:2] == (0, {"Ada": "invited", "bob": "invited", "cyd": "joined"})
    assert invited(hub) == {"toy-ada": ["ada"], "toy-bob": ["bob"], "toy-cyd": []}
    assert hub.repos["toy-ada"].details["private"]
    assert hub.repos["toy-ada"].git("show", "main:README.md") == "The lab"

    hub.repos["toy-ada"].accept("ada")
    assert assign()[:2] == (0, {"Ada": "joined", "bob": "pending", "cyd": "joined"})
    assert len(hub.write_times) == 6

    hub.repos["toy-bob"].invitations[0]["expired"] = True
    assert assign("--dry-run", "--student", "s2")[1] == {"bob": "would invite"}
    assert len(hub.write_times) == 6
    assert assign()[1]["bob"] == "invited"
    assert [sent["expired"] for sent in hub.repos["toy-bob"].invitations] == [False]


@pytest.mark.parametrize(
    ("ending", "fault", "status", "rows"),
    [
        ("/generate", (403, "Resource not accessible"), 1, ["failed", "invited", "invited"]),
        ("/collaborators/bob", (500, "Server Error", 4), 1, ["invited", "failed", "invited"]),
        ("/toy-bob/invitations", (403, "Must have admin rights"), 1, ["invited", "failed", "invited"]),
        ("/collaborators/bob", (403, "A secondary rate limit", 4), 2, ["invited", "left", "left"]),
        ("/toy-cyd", (401, "Bad credentials"), 2, ["invited", "invited", "left"]),
    ],
)
def test_a_failure_lists_who_is_left_and_the_next_run_finishes(hub, assign, ending, fault, status, rows):
    hub.fail(ending, *fault)
    assert assign()[:2] == (status, dict(zip(["Ada", "bob", "cyd"], rows, strict=True)))
    assert assign()[0] == 0
    assert invited(hub) == {"toy-ada": ["ada"], "toy-bob": ["bob"], "toy-cyd": ["cyd"]}


def test_a_repository_that_was_made_though_the_reply_was_lost_is_used(hub, assign):
    hub.lost_replies = 1
    assert assign("--student", "ada")[:2] == (0, {"Ada": "invited"})


def test_a_wrong_user_name_makes_no_repository(toy, hub, assign):
    toy.save("roster.csv", b"id,github\ns1,adda\ns2,\ns3,../toy\ns4,school\n")
    hub.accounts["school"] = "Organization"
    status, rows, output = assign()
    assert (status, list(rows.values()), hub.write_times) == (1, ["missing"] * 4, [])
    assert "GitHub has no user adda" in output


def test_no_one_is_let_into_a_repository_of_another_origin_or_a_public_one(hub, assign):
    hub.create("toy-ada")
    hub.create("toy-bob", private=False, template_repository=hub.repos["toy"].details)
    status, rows, output = assign()
    assert (status, rows) == (1, {"Ada": "skipped", "bob": "skipped", "cyd": "invited"})
    assert "school/toy-ada was not made from school/toy" in output
    assert invited(hub) == {"toy-ada": [], "toy-bob": [], "toy-cyd": ["cyd"]}


@pytest.mark.parametrize(
    ("template", "message"),
    [("school/none", "There is no school/none"), ("school/course", "not marked"), ("toy", "OWNER/NAME")],
)
def test_a_wrong_template_stops_it_at_once(hub, assign, template, message):
    hub.create("course")
    status, rows, output = assign("--template", template)
    assert (status, rows, hub.write_times) == (2, {}, [])
    assert message in output


def test_a_group_shares_one_repository_from_its_making_to_its_feedback(toy, hub, assign, pair, cli):
    assert assign()[0] == 0
    assert invited(hub) == {"toy-equipe-1": ["ada", "bob"], "toy-cyd": ["cyd"]}
    shared = hub.repos["toy-equipe-1"]
    in_time = shared.push(WED, {"toy.ipynb": toy.solved()})
    shared.push(FRI, {"toy.ipynb": toy.solved(reflection_1="Too late.")})

    # The second member's extension moves the cut-off.
    assert "1 collected" in cli("collect", "toy", "--org", "school", "--cutoff", "2026-02-03T00:00:00")[1]
    (receipt,) = (toy.root / "submitted").glob("*/toy/receipt.json")
    assert json.loads(receipt.read_text())["commit"] == in_time
    toy.save("groups.csv", "group,id\nÉquipe 1,s2\nÉquipe 1,s1\n".encode())
    cli("collect", "toy", "--org", "school", "--student", "bob")
    assert [folder.name for folder in (toy.root / "submitted").iterdir()] == ["Ada"]

    assert cli("grade", "toy", "submitted")[0] == 0
    assert cli("feedback", "toy")[0] == 0
    assert "1 returned" in cli("return", "toy", "--org", "school")[1]
    assert "Too late." in shared.git("show", "graded:feedback.html")


def test_a_group_without_a_repository_hands_in_through_a_members_own(toy, hub, assign, pair, cli):
    hub.create("toy-bob").push(MON, {"toy.ipynb": toy.solved()})
    assert "1 collected, 1 missing" in cli("collect", "toy", "--org", "school")[1]
    assert (toy.root / "submitted/bob/toy/toy.ipynb").is_file()
    assert "Work in school/toy-bob will not be collected" in assign()[2]


def test_whoever_has_left_a_group_is_named_and_not_removed(toy, hub, assign, pair):
    assign()
    hub.repos["toy-equipe-1"].accept("bob")
    hub.repos["toy-equipe-1"].roles["teacher"] = "admin"
    toy.save("groups.csv", "group,id\nÉquipe 1,s1\n".encode())
    assert "Also open to bob." in assign()[2]
    assert "bob" in hub.repos["toy-equipe-1"].roles


@pytest.mark.parametrize(
    ("names", "message"),
    [(["A 1", "a-1"], "would share a repository"), (["Bob", "x"], "of the user bob"), (["甲", "x"], "Latin")],
)
def test_groups_whose_repositories_would_clash_are_refused(names, message):
    roster = [Student("s1", github="ada"), Student("s2", github="bob")]
    with pytest.raises(CourseError, match=message):
        teams(roster, [Group(name, (student,)) for name, student in zip(names, roster, strict=True)])
