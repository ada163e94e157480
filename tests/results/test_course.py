"""The course's totals."""

import json
import shutil
import zipfile

import pytest

ROSTER = """id,name,email,canvas id
ann,Ann Synthetic,ann@example.org,101
bo,Bo Synthetic,bo@example.org,102
cy,Cy Synthetic,cy@example.org,103
di,Di Synthetic,di@example.org,104
ed,Ed Synthetic,ed@example.org,105
"""
COURSE = """seed = 1
timezone = "UTC"
limits = { cpu_seconds = 1, memory_mb = 256 }
late = { percent_per_day = 10, slip_days = 3 }
total = { drop_lowest = 1, missing = "zero" }

[labs.toy]
due = 2027-02-01T12:00:00
weight = 20

[labs.pairs]
due = 2027-03-01T12:00:00
weight = 30
groups = "groups.csv"
times = "times.csv"
excused = ["di"]
adjustments = { bo = -1 }

[labs.last]
due = 2027-04-01T12:00:00
weight = 50
worksheet = "worksheet.csv"
"""
WORKSHEET = """\
Identifier,Full name,Email address,Grade,Maximum Grade,Last modified (submission),Last modified (grade)
Participant 1,Ann Synthetic,ann@example.org,,25.00,"Friday, 2 April 2027, 9:00 AM",-
Participant 2,Bo Synthetic,bo@example.org,,25.00,"Saturday, 3 April 2027, 9:00 AM",-
Participant 3,Cy Synthetic,cy@example.org,,25.00,"Thursday, 1 April 2027, 9:00 AM",-
Participant 4,Di Synthetic,di@example.org,,25.00,"Thursday, 1 April 2027, 9:00 AM",-
Participant 5,Ed Synthetic,ed@example.org,,25.00,-,-
"""


def totals(term, *columns):
    return {row["id"]: tuple(row[column] for column in columns) for row in term.rows("course.csv", "")}


def test_a_term_of_three_labs_on_three_platforms(term):
    def run(*args):
        outcome = term.call(*args)
        assert outcome.code == 0, outcome.text

    def grade(lab, notebooks):
        with zipfile.ZipFile(term.root / f"{lab}.zip", "w") as archive:
            for name, notebook in notebooks.items():
                archive.writestr(name, json.dumps(notebook))
        run("grade", lab, f"{lab}.zip", "--unconfined", "--jobs", 1)

    def mark(lab, student, score):
        run("clear", lab, student, "--answer", "reflection_1", "--score", score, "--reason", "Marked.")

    shutil.rmtree(term.root / "source/other")
    term.add_lab("pairs")
    term.add_lab("last")
    term.write("course.toml", COURSE)
    term.write("roster.csv", ROSTER)
    term.write("groups.csv", "Team;Student ID\r\nRed;ann\r\nRed;bo\r\n")
    term.write("times.csv", "id,submitted_at\nbo,2027-03-03 11:00\n")
    term.write("worksheet.csv", WORKSHEET)
    full, less_1 = term.toy.solved(), term.toy.solved(mean_dose=term.unguarded)
    less_6, written = term.toy.solved(spread=term.signed), term.toy.solved(reflection_1="Outliers.")

    # Folders. Ann is two days late.
    term.hand_in("ann", "2027-02-03 11:00:00", written)
    for student, notebook in {"bo": less_6, "cy": full, "di": less_1, "ed": full}.items():
        term.hand_in(student, "2027-02-01 11:00:00", notebook)
    term.grade()
    mark("toy", "ann", 5)

    # Canvas. Bo hands in for the pair, two days late. Di is excused.
    grade("pairs", {"bo_LATE_102_7_a.ipynb": written, "cy_103_8_a.ipynb": less_6, "ed_105_9_a.ipynb": less_1})
    mark("pairs", "ann", 5)

    # Moodle. Ann is one day late, Bo two, and Ed hands in nothing.
    notebooks = {
        "Ann Synthetic_1": full,
        "Bo Synthetic_2": full,
        "Cy Synthetic_3": written,
        "Di Synthetic_4": less_6,
    }
    grade("last", {f"{who}_assignsubmission_file/a.ipynb": notebook for who, notebook in notebooks.items()})

    stopped = term.call("export")
    assert (stopped.code, "last: unmarked" in stopped.text) == (1, True)
    assert not (term.root / "exports").exists()
    run("export", "--leave-empty")
    assert totals(term, "toy", "last", "total", "status")["cy"] == ("15", "", "", "last: unmarked")

    mark("last", "cy", 3)
    run("export")
    columns = ("toy", "pairs", "last", "dropped", "total", "slip_days_used", "slip_days_left")
    assert totals(term, *columns) == {
        # Slip days: 2, then 1 of 2, then 0 of 1. (20 * 80% + 30 * 72%) / 50
        "ann": ("20", "18", "13.5", "last", "75.2", "3", "0"),
        # Slip days: 2 with the pair, then 1 of 2. One point is taken off. (30 * 76% + 50 * 54%) / 80 = 62.25
        "bo": ("9", "19", "13.5", "toy", "62.25", "3", "0"),
        # (20 * 60% + 50 * 72%) / 70 = 68.571
        "cy": ("15", "9", "18", "pairs", "68.57", "0", "3"),
        # Excused from one lab, and the lower of the others is dropped.
        "di": ("14", "EX", "9", "last", "56", "0", "3"),
        # The missing lab is 0, and dropped. (20 * 60% + 30 * 56%) / 50
        "ed": ("15", "14", "0", "last", "57.6", "0", "3"),
    }
    assert set(totals(term, "status").values()) == {("final",)}


@pytest.fixture
def two_labs(term):
    """Ann has 15 and 9 of 25, and Bo 15 and nothing. No one has done `other`."""
    term.add_lab("second")
    term.write("roster.csv", "id\nann\nbo\n")
    term.grade_copy("toy", {"ann": None, "bo": None})
    term.grade_copy("second", {"ann": None}, spread=term.signed)

    def export(settings="labs.other.weight = 0"):
        term.write("course.toml", f"seed = 1\nlimits = {{ cpu_seconds = 1, memory_mb = 256 }}\n{settings}\n")
        outcome = term.call("export", "--leave-empty")
        return totals(term, "total", "status") if outcome.code == 0 else outcome.text

    term.export = export
    return term


def test_a_total_waits_for_missing_work_and_for_a_lab_that_is_not_graded(two_labs):
    assert two_labs.export("")["ann"] == ("", "other: not graded")
    assert two_labs.export() == {"ann": ("48", "final"), "bo": ("", "second: missing")}
    assert two_labs.call("clear", "second", "bo", "--score", 5, "--reason", "On paper.").code == 0
    assert two_labs.export()["bo"] == ("40", "final")


def test_missing_work_is_not_zero_while_a_submission_has_no_owner(two_labs):
    zero = 'labs.other.weight = 0\ntotal.missing = "zero"'
    assert two_labs.export(zero)["bo"] == ("30", "final")
    two_labs.grade_copy("second", {"bobby": None})
    found = two_labs.export(zero)
    assert (found["bo"], found["bobby"]) == (("", "second: missing"), ("", "second: not on the roster"))
    (two_labs.root / "roster.csv").unlink()
    assert two_labs.export(zero) == {"ann": ("48", "final"), "bo": ("30", "final"), "bobby": ("30", "final")}


def test_one_lab_always_stays_and_weights_are_all_or_none(two_labs):
    base = "labs.other.weight = 0\nlabs.second.excused = ['bo']\n"
    assert two_labs.export(base + "total.drop_lowest = 5") == {"ann": ("60", "final"), "bo": ("60", "final")}
    assert two_labs.export(base + "labs.toy.excused = ['bo']")["bo"] == ("", "excused")
    assert "some labs have a `weight`, but not second" in two_labs.export(base + "labs.toy.weight = 2")
    assert "Name the lab" in two_labs.call("export", "--format", "canvas").text
