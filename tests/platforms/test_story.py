"""A lab's whole life on GitHub, with the workflows' own `run` steps. The three students are synthetic."""

import base64
import csv
import json
import shutil
import tarfile
from pathlib import Path

import pytest

from autograder.report import read_reports

STAFF = Path(".github/workflows/grade.yml")
EARLY, LATE = "2026-02-02T12:00:00Z", "2026-02-05T09:00:00Z"
POLICY = 'timezone = "UTC"\nlate.percent_per_day = 10\nlabs.toy.due = 2026-02-03\n'
ROSTER = (
    "identifier,github_username,github_id,name\ns01,prompt,1,\ns02,Tardy,2,\ns03,damaged,3,\ns04,absent,4,\n"
)
WRITTEN = {"reflection_1": "With outliers.", "reflection_2": "So that <b>equal</b> notes match."}
# Passes its visible check, and not the hidden suite.
LUCKY_SPREAD = "def spread(doses):\n    return (max(doses) - min(doses)) / 2"


@pytest.fixture
def staff_jobs(toy, hub, actions):
    """Commits the course, and gives a function that runs a job of its workflow."""
    toy.save("course.toml", POLICY.encode() + (toy.root / "course.toml").read_bytes())
    toy.save("roster.csv", ROSTER.encode())
    repository = hub.create("course")
    shutil.copytree(toy.root, repository.work, dirs_exist_ok=True)
    repository.push(EARLY, {STAFF: (Path(__file__).parents[2] / STAFF).read_bytes()})
    context = {"inputs.lab": "toy", "inputs.shards": "2", "strategy.job-total": "2"}
    context |= {"github.repository_owner": "school", "secrets.STUDENTS_TOKEN": hub.token}
    return lambda name, shard="": actions.run(
        repository.work / STAFF, name, repository.bare, context | {"matrix.shard": shard}
    )


def test_from_the_template_to_returned_feedback(toy, hub, actions, cli, staff_jobs):
    assert cli("release", "toy")[0] == cli("template", "toy")[0] == 0
    template = toy.root / "build/template/toy"
    prompt, tardy, damaged = (hub.create(f"toy-{user}", template) for user in ("prompt", "tardy", "damaged"))

    def push(repository, at, notebook):
        repository.push(at, {"toy.ipynb": notebook}, date=EARLY)
        workflow = repository.work / ".github/workflows/classroom.yml"
        return actions.run(workflow, "run-autograding-tests", repository.bare, {})

    # Students hear of each push.
    job = push(prompt, EARLY, toy.solved(spread="def spread(doses):\n    return max(???)"))
    assert not job.passed
    assert "Provisional score for toy: 9/15" in job.summary
    assert "Cell 7, line 2 still has a blank" in job.summary
    assert "still empty: reflection_1, reflection_2" in job.summary
    assert "(https://colab.research.google.com/github/school/toy-prompt/blob/main/toy.ipynb)" in job.summary
    assert [line for line in job.log.splitlines() if line.startswith("::")] == [
        "::notice title=Autograding complete::Points 9/15",
        '::notice title=Autograding report::{"totalPoints":9,"maxPoints":15}',
    ]
    result = json.loads(base64.b64decode(job.outputs["result"]))
    assert (result["version"], result["status"], result["max_score"]) == (1, "fail", 15)
    assert [test["score"] for test in result["tests"]] == [4, 0, 5, 0, 0]

    assert push(prompt, EARLY, toy.solved(spread=LUCKY_SPREAD, **WRITTEN)).passed
    prompt.push(LATE, {"notes.md": b"A later push that leaves the notebook alone."})
    assert push(tardy, LATE, toy.solved()).summary.startswith("## Provisional score for toy: 15/15")
    job = push(damaged, EARLY, json.dumps(toy.solved()).encode()[:-200])
    assert not job.passed
    assert "toy.ipynb is cut short or damaged" in job.summary

    # Staff press the button.
    job = staff_jobs("collect")
    assert job.passed, job.log
    assert "3 collected, 1 missing." in job.log
    assert json.loads(job.outputs["shards"]) == [1, 2]
    requests = len(hub.asked)
    job = staff_jobs("grade", "1")
    assert job.passed, job.log
    job = staff_jobs("merge")
    assert not job.passed
    assert "Missing or unfinished: shard 2/2" in job.log
    for job in (staff_jobs("grade", "2"), staff_jobs("merge")):
        assert job.passed, job.log
    assert len(hub.asked) == requests

    results = toy.root / "build/results"
    with tarfile.open(actions.artifacts / "results/results.tar.gz") as archive:
        archive.extractall(results, filter="data")
    reports = {report.student: report for report in read_reports(results / "merged")}
    assert (reports["damaged"].status, reports["damaged"].score) == ("refused", None)
    assert reports["Tardy"].score == 15 > reports["prompt"].score >= 9
    assert {"landlock", "seccomp"} <= set(reports["Tardy"].confinement)
    assert reports["Tardy"].receipt.commit == tardy.git("rev-parse", "main")
    assert reports["prompt"].receipt.commit == prompt.git("rev-parse", "main^")
    with open(results / "exports/toy/grades.csv", encoding="utf-8-sig") as sheet:
        grades = {row["id"]: (row["status"], row["score"], row["days_late"]) for row in csv.DictReader(sheet)}
    assert grades == {
        "s01": ("unmarked", "", "0"),
        "s02": ("final", "12", "2"),
        "s03": ("refused", "", ""),
        "s04": ("missing", "", ""),
    }
    assert "Tardy" in (results / "exports/toy/class-report.html").read_text()

    # On their own machine, they take in the results and return the feedback.
    assert cli("record", "toy", results / "submitted", "--reports", results / "merged")[0] == 1
    assert cli("feedback", "toy")[0] == 0
    repositories = {"prompt": prompt, "Tardy": tardy, "damaged": damaged}
    work = [each.git("rev-parse", "main") for each in repositories.values()]
    for expected in ("3 returned, 1 missing.", "3 unchanged, 1 missing."):
        status, output = cli("return", "toy", "--org", "school")
        assert status == 0
        assert expected in output
    assert [each.git("rev-parse", "main") for each in repositories.values()] == work
    for user, repository in repositories.items():
        page = (toy.root / f"feedback/toy/{user}.html").read_text()
        assert repository.git("show", "graded:feedback.html") == page.strip()
    assert "cut short or damaged" in damaged.git("show", "graded:feedback.html")


def test_one_failing_repository_does_not_hold_up_the_class(toy, hub, staff_jobs):
    for user in ("prompt", "tardy"):
        hub.create(f"toy-{user}").push(EARLY, {"toy.ipynb": toy.solved()})
    hub.fail("toy-Tardy", 451, "Repository access blocked")
    job = staff_jobs("collect")
    assert job.passed
    assert "::warning::Some repositories could not be collected" in job.log

    hub.fail("toy-prompt", 401, "Bad credentials")
    job = staff_jobs("collect")
    assert not job.passed
    assert "rejects the token" in job.log


def test_a_suite_that_does_not_load_stops_the_run_before_any_report(toy, hub, staff_jobs):
    hub.create("toy-prompt").push(EARLY, {"toy.ipynb": toy.solved()})
    hub.repos["course"].push(EARLY, {"tests/hidden/toy/test_spread.py": b"import a_library_that_is_missing"})
    assert staff_jobs("collect").passed
    shard = staff_jobs("grade", "1")
    assert not shard.passed
    assert "The suites can't be loaded" in shard.log


def test_a_fault_of_the_grader_fails_the_run(toy, hub, staff_jobs):
    """The check itself divides by zero, and only for this student's answer."""
    hub.create("toy-prompt").push(EARLY, {"toy.ipynb": toy.solved(spread="def spread(doses):\n    return 0")})
    suite = (toy.root / "tests/hidden/toy/test_spread.py").read_text()
    suite = suite.replace("answer([3.0, 1.0, 2.0]).expect_unchanged()", "1 / answer([3.0, 1.0, 2.0]).value")
    hub.repos["course"].push(EARLY, {"tests/hidden/toy/test_spread.py": suite.encode()})
    *earlier, merge = (
        staff_jobs("collect"),
        staff_jobs("grade", "1"),
        staff_jobs("grade", "2"),
        staff_jobs("merge"),
    )
    assert all(job.passed for job in earlier)
    assert not merge.passed
    assert "::error::The grader failed on these submissions" in merge.log
