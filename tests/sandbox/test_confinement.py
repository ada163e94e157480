"""The guards, tried on files, listeners and processes that these tests make."""

import json
import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

import autograder
from autograder.errors import CourseError
from autograder.grading.grader import Grader
from autograder.sandbox import confinement, landlock

pytestmark = pytest.mark.skipif(len(confinement.offered()) < 3, reason="this machine can't confine answers")


def attempt(grader, statement):
    """What the statement raises in a worker; empty if it works."""
    code = f"import ctypes, os, resource, socket, subprocess\ndef mean_dose(doses):\n    {statement}\n"
    code += "    return sum(doses) / max(len(doses), 1)"
    return grader.grade(grader.with_answer("mean_dose", code), only=["mean_dose"])[0].checks[0].message


@pytest.fixture
def bystander():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        yield process
        process.kill()


def test_an_answer_can_use_libraries_threads_and_its_scratch_folder(toy_grader):
    statements = [
        "import sqlite3, decimal, scipy.special, tempfile, asyncio, concurrent.futures as futures",
        "futures.ThreadPoolExecutor(2).submit(int).result(); asyncio.run(asyncio.sleep(0))",
        "open('mine', 'w').write('x'); os.rename('mine', 'kept'); tempfile.TemporaryFile().close()",
    ]
    assert attempt(toy_grader, "; ".join(statements)) == ""
    assert attempt(toy_grader, "assert os.listdir() == []") == ""


@pytest.mark.parametrize(
    "statement",
    [
        "open({course!r} + '/source/toy/toy.ipynb')",
        "open({course!r} + '/tests/hidden/toy/test_spread.py')",
        "os.listdir({course!r})",
        "open({package!r})",
        "open({file!r})",
        "open('/proc/self/root' + {file!r})",
        "open({file!r}, 'w')",
        "open({file!r} + '.new', 'w')",
        "os.open({file!r}, os.O_RDONLY | os.O_TRUNC)",
        "os.truncate({file!r}, 0)",
        "os.chmod({file!r}, 0)",
        "os.utime({file!r}, (0, 0))",
        "os.remove({file!r})",
        "os.rename({file!r}, 'mine')",
        "os.link({file!r}, 'mine')",
        "os.listdir('..')",
        "open('/proc/{pid}/environ')",
        "open('/proc/{pid}/mem')",
        "os.kill({pid}, 9)",
        "os.pidfd_open({pid})",
        "resource.prlimit({pid}, resource.RLIMIT_NOFILE, (0, 0))",
        "resource.prlimit(0, resource.RLIMIT_AS, (-1, -1))",
        "os.setsid()",
        "os.memfd_create('more memory')",
        "subprocess.run(['true'])",
    ],
)
def test_an_answer_is_denied(module_toy, toy_grader, tmp_path, bystander, statement):
    file = tmp_path / "another student.ipynb"
    file.write_text("private")
    before = file.stat()
    names = {
        "course": str(module_toy.root),
        "package": autograder.__file__,
        "file": str(file),
        "pid": bystander.pid,
    }
    assert "raised PermissionError" in attempt(toy_grader, statement.format(**names))
    assert (file.stat(), bystander.poll()) == (before, None)


@pytest.mark.parametrize("kind", ["SOCK_STREAM", "SOCK_DGRAM"])
def test_an_answer_cannot_reach_a_listener(toy_grader, kind):
    with socket.socket(type=getattr(socket, kind)) as listener:
        listener.bind(("127.0.0.1", 0))
        if kind == "SOCK_STREAM":
            listener.listen()
        message = attempt(toy_grader, f"socket.socket(type=socket.{kind}).connect({listener.getsockname()})")
    assert "raised PermissionError" in message


def test_an_answer_holds_one_socket_and_none_of_the_graders_variables(module_toy, monkeypatch):
    monkeypatch.setenv("COURSE_TOKEN", "private")
    with Grader(module_toy.course, "toy", confinement.offered(), cache=False) as grader:
        assert attempt(grader, "assert 'COURSE_TOKEN' not in os.environ") == ""
        assert (
            attempt(grader, "assert sum(ctypes.CDLL(None).fcntl(fd, 1) >= 0 for fd in range(3, 999)) == 1")
            == ""
        )
        assert (
            attempt(grader, "import sys; assert not [name for name in sys.modules if 'grading' in name]")
            == ""
        )


def test_a_protected_folder_inside_a_library_folder_stays_closed(module_toy):
    library = Path(json.__file__).parent
    with Grader(module_toy.course, "toy", confinement.offered(), cache=False, protected=[library]) as grader:
        assert "raised PermissionError" in attempt(grader, f"open({json.__file__!r})")
        assert attempt(grader, f"open({os.__file__!r})") == ""


def test_grading_stops_where_landlock_is_missing(monkeypatch):
    monkeypatch.setattr(landlock, "abi", lambda: 0)
    with pytest.raises(CourseError, match=r"lacks Landlock .* --unconfined"):
        confinement.required()


@pytest.mark.skipif(os.geteuid() != 0, reason="the other tests of this file already run as an ordinary user")
def test_an_ordinary_user_is_confined_too(toy):
    with tempfile.TemporaryDirectory() as name:
        root = Path(name, "course")
        secret = root / "course.toml"
        toy.save(
            "class/thief.ipynb", toy.solved(spread=f"def spread(doses):\n    return open({str(secret)!r})")
        )
        shutil.copytree(toy.root, root)
        subprocess.run(["chown", "-R", str(confinement.NOBODY), name], check=True)
        # Root's Python may lie in root's home, so the user keeps the one right to read past file modes.
        right = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
        user = [
            "setpriv",
            f"--reuid={confinement.NOBODY}",
            f"--regid={confinement.NOBODY}",
            "--clear-groups",
            *right,
        ]
        command = [Path(sysconfig.get_path("scripts"), "autograder"), "grade", "toy", "class", "--out", "out"]
        subprocess.run(
            [*user, *command], cwd=root, env={"HOME": name, "PATH": os.environ["PATH"]}, check=True
        )
        report = json.loads((root / "out/thief.json").read_text())
    assert (report["score"], report["confinement"]) == (9, ["landlock", "seccomp", "rlimits"])
    assert "raised PermissionError" in report["exercises"][1]["checks"][0]["message"]
