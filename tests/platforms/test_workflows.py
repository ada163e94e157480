"""Every workflow is valid, and keeps its token where it belongs."""

import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
STAFF = ROOT / ".github/workflows/grade.yml"
WORKFLOWS = [
    *(ROOT / ".github/workflows").glob("*.yml"),
    ROOT / "autograder/platforms/files/template/classroom.yml",
]


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
@pytest.mark.parametrize("path", sorted(WORKFLOWS), ids=lambda path: path.name)
def test_actionlint_accepts_it(path):
    done = subprocess.run(["actionlint", path], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="shellcheck is not on PATH")
def test_shellcheck_accepts_the_gradescope_scripts():
    scripts = (ROOT / "autograder/platforms/files/gradescope").iterdir()
    done = subprocess.run(["shellcheck", *scripts], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("path", [STAFF, WORKFLOWS[-1]], ids=lambda path: path.name)
def test_students_code_runs_beside_no_token_and_no_input_becomes_shell_code(path):
    workflow = yaml.safe_load(path.read_text())
    assert workflow["permissions"] == {"contents": "read"}
    assert "secrets." not in str(workflow["env"])
    for name, job in workflow["jobs"].items():
        assert ("secrets." in str(job)) == (name == "collect")
        for step in job["steps"]:
            assert "${{" not in step.get("run", "")
            if step.get("uses", "").startswith("actions/checkout"):
                assert step["with"] == {"persist-credentials": False}


@pytest.mark.parametrize(
    ("context", "message"),
    [
        ({"github.event.repository.private": "false"}, "is public"),
        ({"inputs.shards": "257"}, "from 1 to 256"),
    ],
)
def test_the_staff_workflow_stops_before_it_collects(actions, tmp_path, context, message):
    job = actions.run(STAFF, "collect", tmp_path, {"inputs.lab": "toy", **context})
    assert not job.passed
    assert message in job.log


@pytest.mark.parametrize(
    ("run", "message", "is_checked"),
    [(1, "Initial commit", False), (2, "Initial commit", True), (1, "Do exercise 1", True)],
)
def test_the_blank_lab_in_a_new_repository_is_not_checked(actions, run, message, is_checked):
    context = {"github.run_number": run, "github.event.head_commit.message": message}
    assert actions.starts(WORKFLOWS[-1], "run-autograding-tests", context) == is_checked
