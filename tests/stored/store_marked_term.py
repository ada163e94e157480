"""Plays a small synthetic term with the formats that came with the log of marks, and keeps it as a zip.

    PYTHONPATH=tests python -P tests/stored/store_marked_term.py

The zip stands for what users have stored, so never make it again. A new format gets a zip of its own.
"""

import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from conftest import make_toy

from autograder.marking.markers import Team
from autograder.results.entries import Rubric, RubricItem, Ruling
from autograder.results.marks import current_score, revised
from autograder.results.records import Records

SETTINGS = b"""seed = 1
scoring = "mistakes"
timezone = "UTC"

[limits]
cpu_seconds = 1
memory_mb = 256

[late]
percent_per_day = 10
slip_days = 1

[labs.toy]
due = 2027-02-01T23:59:00
groups = "groups.csv"
adjustments = { partner = -2 }
"""
ON_TIME, TWO_DAYS_LATE = "2027-02-01 20:00:00 UTC", "2027-02-03 20:00:00 UTC"
MEAN = "def mean_dose(doses):\n    total = {}\n    return {} if len(doses) > 0 else 0.0"
KNOWN, UNNAMED = MEAN.format("sum(doses)", "total"), MEAN.format("2 * sum(doses)", "total / len(doses)")
ITEMS = (RubricItem(id="why", text="Says why.", points=3), RubricItem(id="case", text="A case.", points=2))


def play(toy):
    def run(*args):
        result = toy.run(*args)
        assert result.returncode == 0, result.stdout + result.stderr

    def hand_in(student, time=ON_TIME, **answers):
        toy.save(f"submitted/{student}/toy/toy.ipynb", toy.solved(**answers))
        toy.save(f"submitted/{student}/toy/timestamp.txt", time.encode())

    toy.save("course.toml", SETTINGS)
    toy.save("groups.csv", b"group,id\npair,leader\npair,partner\n")
    toy.save("roster.csv", b"id\nleader\npartner\npriced\nnamed\noverridden\nlate\nflagged\nabsent\n")
    run("release")
    hand_in("leader", reflection_1="Outliers.")
    hand_in("priced", mean_dose=KNOWN)
    hand_in("named", mean_dose=UNNAMED)
    hand_in("overridden", mean_dose=KNOWN)
    hand_in("late", TWO_DAYS_LATE, reflection_2="Capitals.")
    hand_in("flagged", reflection_1="Unsure.")
    run("grade", "toy", "submitted")

    Team(toy.root).add("assistant")
    with closing(Records(toy.course, "toy")) as records, records.writing() as entries:

        def mark(student, name, **changes):
            entries.append(revised(current_score(records, student, name), student, "assistant", **changes))

        entries.append(Rubric(author="instructor", name="reflection_1", out_of=5, items=ITEMS))
        mark("leader", "reflection_1", items=["why"], comment="Give a case.")
        mark("late", "reflection_2", score=5)
        mark("overridden", "mean_dose", score=1, reason="Copied from the slides.")
        mark("flagged", "reflection_1", score=2, flagged=True)
        group = records.report("named").exercises[0].mistakes[0].group
        costs, texts = {"total": 0.25, group: 0.5}, {group: "You count each dose twice."}
        entries.append(Ruling(author="instructor", name="mean_dose", costs=costs, texts=texts))
    run("clear", "toy", "absent", "--score", "7", "--reason", "Handed in on paper.")
    run("export", "toy", "--leave-empty", "--format", "csv")


with tempfile.TemporaryDirectory() as folder:
    play(make_toy(Path(folder)))
    for clutter in [Path(folder, ".autograder"), *Path(folder).rglob("__pycache__")]:
        shutil.rmtree(clutter, ignore_errors=True)
    shutil.make_archive(str(Path(__file__).with_name("marked_term")), "zip", folder)
