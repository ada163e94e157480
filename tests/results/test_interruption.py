"""An import that is killed, and commands that run at once."""

import contextlib
import signal
import sqlite3
import subprocess
import sys

import pytest

from autograder.report import write_report

STUDENTS = [f"s{number:02}" for number in range(1, 7)]
RECORD = ["record", "toy", "submitted", "--reports", "out"]
# Dies, with no chance to tidy up, at the third call of one step.
KILLED = """
import itertools, os, signal, sys
from autograder.cli import main
from autograder.platforms.nbgrader.gradebook import Gradebook
from autograder.results import filing
from autograder.results.store import Store

name = sys.argv.pop()
owner = next(owner for owner in (filing, Store, Gradebook) if hasattr(owner, name))
step, calls = getattr(owner, name), itertools.count(1)
setattr(owner, name, lambda *args: os.kill(os.getpid(), signal.SIGKILL) if next(calls) == 3 else step(*args))
main()
"""


def resubmit(term):
    """Everyone has 14 + 4 in the gradebook, and a report for 15 in out/."""
    for student in STUDENTS:
        term.hand_in(student, mean_dose=term.unguarded, reflection_1="Outliers.")
    term.grade()
    for student in STUDENTS:
        term.mark(student, "reflection_1", 4)
        term.hand_in(student, reflection_1="Outliers.")
    for report in term.graded()[1]:
        write_report(report, term.root / "out")


def is_sound(term):
    with contextlib.closing(sqlite3.connect(term.root / "gradebook.db")) as database:
        faults = database.execute("PRAGMA foreign_key_check").fetchall()
        return database.execute("PRAGMA integrity_check").fetchall() == [("ok",)] and not faults


@pytest.mark.parametrize(
    ("step", "finals"),
    [
        ("_filing", [18] * 6),
        ("_put_in_place", ["out of date"] * 2 + [18] * 4),
        ("append", ["out of date"] * 6),
        ("write", [19] * 6),
    ],
)
def test_a_killed_import_gives_no_wrong_grade_and_the_next_one_finishes(term, step, finals):
    resubmit(term)
    term.finals()
    killed = subprocess.run([sys.executable, "-c", KILLED, *RECORD, step], cwd=term.root, check=False)
    assert killed.returncode == -signal.SIGKILL
    assert is_sound(term)
    with term.gradebook() as book:
        assert [each.score for each in book.assignment_submissions("toy")] == [18] * 6
    assert list(term.finals().values()) == finals

    assert term.call(*RECORD).text.count("mean_dose 3 → 4") == finals.count(18)
    assert term.finals() == dict.fromkeys(STUDENTS, 19)


def at_once(term, *commands):
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "autograder", *each], cwd=term.root, stdout=subprocess.PIPE, text=True
        )
        for each in commands
    ]
    texts = [each.communicate()[0] for each in processes]
    assert [each.returncode for each in processes] == [0] * len(commands)
    return "".join(texts)


def test_commands_at_once_take_turns(term):
    resubmit(term)
    said = at_once(term, RECORD, ["export", "toy"], RECORD, ["feedback", "toy"], ["feedback", "toy"])
    assert said.count("mean_dose 3 → 4") == 6
    assert {row["score"] for row in term.rows("grades.csv")} in ({"18"}, {"19"})
    assert is_sound(term)
    assert term.finals() == dict.fromkeys(STUDENTS, 19)


def test_two_first_imports_make_one_gradebook(term):
    term.hand_in("s01")
    write_report(term.graded()[1][0], term.root / "out")
    at_once(term, RECORD, RECORD)
    assert is_sound(term)
    assert term.finals() == {"s01": 15}


def test_a_damaged_gradebook_is_named_and_left_alone(term):
    term.hand_in("s01")
    term.grade()
    path = term.write("gradebook.db", "Not a database. " * 100)
    outcome = term.call("export", "toy")
    assert (outcome.code, "restore a copy" in outcome.text) == (2, True)
    assert path.read_text() == "Not a database. " * 100
