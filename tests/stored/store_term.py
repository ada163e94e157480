"""Plays a small synthetic term with a released commit, and keeps the course as `COMMIT.zip`.

    git worktree add /tmp/released COMMIT
    PYTHONPATH=/tmp/released:/tmp/released/tests python -P tests/stored/store_term.py COMMIT

The zip holds the course, with the sheet that the commit exported from it in exports/toy/grades.csv.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from conftest import make_toy
from nbgrader.api import Gradebook

SETTINGS = """seed = 1
timezone = "America/New_York"

[limits]
cpu_seconds = 1
memory_mb = 256

[late]
grace_minutes = 15
percent_per_day = 10

[labs.toy]
due = 2027-02-01T23:59:00

[labs.toy.extensions]
extended = 2
"""
ON_TIME, A_DAY_LATE = "2027-02-01 20:00:00 UTC", "2027-02-02 20:00:00 UTC"
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
UNGUARDED = "def mean_dose(doses):\n    total = sum(doses)\n    return total / len(doses)"
SIGNED = "def spread(doses):\n    return max(dose - mean_dose(doses) for dose in doses)"


def play(toy):
    def run(*args):
        result = toy.run(*args)
        assert result.returncode in (0, 1), result.stderr

    def hand_in(student, notebook, time=ON_TIME):
        toy.save(f"submitted/{student}/toy/toy.ipynb", notebook)
        toy.save(f"submitted/{student}/toy/timestamp.txt", time.encode())

    def mark(student, cell, score, comment=None, extra=None):
        with Gradebook(f"sqlite:///{toy.root / 'gradebook.db'}") as book:
            grade = book.find_grade(cell, "toy", "toy", student)
            grade.manual_score, grade.extra_credit, grade.needs_manual_grade = score, extra, False
            book.find_comment(cell.removeprefix("check_"), "toy", "toy", student).manual_comment = comment
            book.db.commit()

    toy.save("course.toml", SETTINGS.encode())
    run("release")
    pictured = toy.solved(reflection_1="See ![the plot](attachment:plot.png)")
    (cell,) = [cell for cell in pictured["cells"] if cell["id"] == "reflection_1"]
    cell["attachments"] = {"plot.png": {"image/png": PIXEL}}
    hand_in("marked", toy.solved(reflection_1="Outliers.", reflection_2="Capitals."))
    hand_in("extra", pictured)
    hand_in("overridden", toy.solved(spread=SIGNED))
    hand_in("rewrote", toy.solved(reflection_1="A first thought."))
    hand_in("recoded", toy.solved(mean_dose=UNGUARDED))
    hand_in("late", toy.solved(mean_dose=UNGUARDED, reflection_2="Spaces."), A_DAY_LATE)
    hand_in("extended", toy.solved(), A_DAY_LATE)
    hand_in("blank", toy.notebook())
    hand_in("waiting", toy.solved(reflection_1="Not read yet."))
    hand_in("damaged", toy.solved(reflection_1="Marked, and then cut short."))
    students = sorted(folder.name for folder in (toy.root / "submitted").iterdir())
    toy.save("roster.csv", "\n".join(["id", *students, "absent"]).encode())
    run("grade", "toy", "submitted")

    mark("marked", "reflection_1", 4, "Give an example.")
    mark("marked", "reflection_2", 2.5)
    mark("marked", "check_Chart", None, "Tidy code.")
    mark("extra", "reflection_1", 5, "A fine plot.", extra=1.5)
    mark("overridden", "check_spread", 4, "Only the sign is missing.")
    mark("rewrote", "reflection_1", 2, "Too short.")
    mark("recoded", "check_mean_dose", 3.5)
    mark("late", "reflection_2", 4.25)
    mark("damaged", "reflection_1", 3)
    shutil.copytree(toy.root / "submitted", toy.root / "first_submissions")
    hand_in("rewrote", toy.solved(reflection_1="A second thought."))
    hand_in("recoded", toy.solved(mean_dose=UNGUARDED.replace("total", "summed")))
    hand_in("damaged", b"{")
    run("grade", "toy", "submitted")
    mark("rewrote", "reflection_1", 5, "Better.")
    run("feedback", "toy")
    run("export", "toy", "--leave-empty", "--format", "csv")


with tempfile.TemporaryDirectory() as folder:
    play(make_toy(Path(folder)))
    for clutter in [Path(folder, ".autograder"), *Path(folder).rglob("__pycache__")]:
        shutil.rmtree(clutter, ignore_errors=True)
    shutil.make_archive(str(Path(__file__).with_name(sys.argv[1])), "zip", folder)
