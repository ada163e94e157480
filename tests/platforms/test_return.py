"""`autograder return` adds feedback, and touches nothing else."""

import pytest

from autograder.intake.submission import Submission
from autograder.report import Receipt, Report
from autograder.usecases.grades import write_feedback
from autograder.usecases.holds import ClearRequest, clear
from autograder.usecases.record import record

NOON = "2026-02-02T12:00:00Z"
FROM_GITHUB = {"platform": "github", "repository": "school/toy-ada"}


def graded(toy, student, note, **receipt):
    """Records a report whose feedback page will show `note`."""
    fields = {"lab": "toy", "student": student, "max_score": 15, "receipt": Receipt(**receipt)}
    report = Report(status="refused", notes=[note], **fields)
    record(toy.course, "toy", [Submission(student, (), report.receipt)], [report])


@pytest.fixture
def ada(toy, hub):
    toy.save("roster.csv", b"id,github\ns1,ada\n")
    graded(toy, "ada", "A first note.", **FROM_GITHUB)
    write_feedback(toy.course, "toy")
    repo = hub.create("toy-ada")
    repo.push(
        NOON, {"toy.ipynb": toy.solved(), "feedback.html": b"mine", ".github/workflows/a.yml": b"on: push"}
    )
    return repo


@pytest.fixture
def give(cli, hub):
    return lambda *options: cli("return", "toy", "--org", "school", *options)[1]


def test_feedback_gets_a_branch_without_workflows_and_a_repeat_changes_nothing(toy, ada, give):
    before = ada.git("for-each-ref")
    assert "1 would return" in give("--dry-run")
    assert ada.git("for-each-ref") == before

    assert "1 returned" in give()
    assert ada.git("for-each-ref", "refs/heads/main") == before
    assert ada.git("ls-tree", "-r", "--name-only", "graded").split() == ["README.md", "feedback.html"]
    assert ada.git("show", "graded:feedback.html") == (toy.root / "feedback/toy/ada.html").read_text()
    assert ada.git("log", "--format=%s", "graded").endswith("[skip ci]")

    first = ada.git("rev-parse", "graded")
    assert "1 unchanged" in give()
    assert ada.git("rev-parse", "graded") == first

    # A regrade, and no new `feedback`.
    graded(toy, "ada", "A second note.", **FROM_GITHUB)
    assert "1 returned" in give()
    assert "A second note." in ada.git("show", "graded:feedback.html")
    assert ada.git("rev-parse", "graded^") == first


def test_a_branch_that_holds_the_students_work_is_left_alone(ada, give):
    ada.git("branch", "graded", "main")
    before = ada.git("for-each-ref")
    for branch in ("graded", "main"):
        assert "holds the student's own work" in give("--branch", branch)
    assert ada.git("for-each-ref") == before
    assert "1 returned" in give("--branch", "marks")


def test_a_students_edit_of_the_feedback_is_not_overwritten(ada, give):
    give()
    ada.student_git("fetch")
    ada.student_git("switch", "graded")
    (ada.work / "README.md").write_text("My notes")
    ada.student_git("commit", "--all", "-m", "Notes")
    ada.student_git("push")
    assert "1 skipped" in give()
    assert ada.git("show", "graded:README.md") == "My notes"


@pytest.mark.parametrize(
    ("details", "message"), [({"private": False}, "is public"), ({"archived": True}, "archived")]
)
def test_some_repositories_get_none(ada, give, details, message):
    ada.details |= details
    assert message in give()
    assert not ada.git("for-each-ref", "refs/heads/graded")


def test_nobody_gets_the_page_of_a_student_whose_id_is_their_user_name(toy, ada, give):
    toy.save("roster.csv", b"id,github\ns2,ada\nada,\n")
    graded(toy, "ada", "Someone else's, handed in by email")
    assert "No submission of theirs" in give()
    assert not ada.git("for-each-ref", "refs/heads/graded")


def test_work_that_came_another_way_is_returned_unless_there_are_two(toy, ada, give):
    graded(toy, "s1", "Handed in by email")
    assert "ada and s1 are both theirs" in give()
    (toy.root / "reports/toy/ada.json").unlink()
    assert "1 returned" in give()
    assert "Handed in by email" in ada.git("show", "graded:feedback.html")


def test_a_wrong_prefix_does_not_replace_the_feedback_on_another_lab(hub, ada, give):
    other = hub.create("other-ada", ada.bare)
    assert "came from school/toy-ada" in give("--prefix", "other")
    assert not other.git("for-each-ref", "refs/heads/graded")


@pytest.fixture
def pair(toy):
    """Ada and Bob are a group. Its work gets 20, and Bob loses 7 of them."""

    def graded_from(repository):
        toy.save("roster.csv", b"id,github\ns1,ada\ns2,bob\n")
        toy.save("groups.csv", b"group,id\nRed,s1\nRed,s2\n")
        toy.save("course.toml", b'seed = 1\n[labs.toy]\ngroups = "groups.csv"\nadjustments.s2 = -7\n')
        graded(toy, "ada", "A note.", platform="github", repository=f"school/{repository}")
        clear(toy.course, "toy", ClearRequest(["s2"], "Read on paper.", "staff", score=20))
        write_feedback(toy.course, "toy")

    return graded_from


def test_a_groups_repository_gets_no_members_own_grade(toy, hub, pair, give):
    pair("toy-red")
    repo = hub.create("toy-red")
    repo.push(NOON, {"toy.ipynb": toy.solved()})
    assert "grades differ" in give()
    page = repo.git("show", "graded:feedback.html")
    assert ('id="total">20 ' in page, "Group Red" in page, "before any late penalty" in page) == (True,) * 3

    toy.save("course.toml", b'seed = 1\n[labs.toy]\ngroups = "groups.csv"\n')
    assert "grades differ" not in give()
    assert "before any late penalty" not in repo.git("show", "graded:feedback.html")


def test_a_partner_gets_their_page_in_a_repository_of_their_own(toy, hub, ada, pair, give):
    pair("toy-ada")
    bob = hub.create("toy-bob", ada.bare)
    assert "2 returned" in give()
    assert 'id="total">13 ' in bob.git("show", "graded:feedback.html")
    assert 'id="total">20 ' in ada.git("show", "graded:feedback.html")
