"""A lab that runs: the notebook's cells run in order, beside the lab's files."""

import pytest

from autograder.grading.cell_runner import CellRunner
from autograder.grading.grader import Grader
from autograder.grading.provenance import suite_digests
from autograder.grading.worker_setup import sandbox_setup
from autograder.intake.entries import file_entry
from autograder.intake.run_order import program_of_cells
from autograder.intake.work import read_work
from autograder.lab import Cell
from autograder.sandbox import client
from autograder.sandbox.confinement import offered


def scores(report):
    return [exercise.score for exercise in report.exercises]


def named(notebook, name):
    return next(cell for cell in notebook["cells"] if cell["id"] == name)


HARMLESS = {
    "an error": {"doses": "print(nothing)\nimport not_installed"},
    "a syntax error": {"doses": "x = (1,\nif"},
    "magics and shell lines": {"title": "%matplotlib inline\n!pip install x\n%load_ext y\nz = !ls"},
    "a cell magic": {"title": "%%bash\nrm -r data"},
    "an endless loop": {"doses": "while True: pass"},
    "an exit": {"doses": "import os\nos._exit(3)"},
    "a written file": {"doses": "np.savetxt('data/doses.csv', rows)\nopen('notes', 'w').close()"},
    "a later change": {"check_total": "doses.clear()"},
    "a later use of the name": {"check_share": "total = len(doses)"},
}


@pytest.mark.parametrize("case", HARMLESS)
def test_a_cell_that_no_answer_needs_costs_nothing(solved, grade, case):
    assert scores(grade(solved(after=HARMLESS[case]))) == [2, 4, 3]


def test_an_untouched_notebook_is_not_attempted(shared_ward, grade):
    report = grade(shared_ward.notebook("ward"), {"data/doses.csv": b"1\n", "units.py": b"def f(): pass"})
    assert [exercise.outcome for exercise in report.exercises] == ["not_attempted"] * 3
    assert not report.doubts


@pytest.mark.parametrize(
    "change",
    [
        lambda source: source.replace("data/doses.csv", "/content/drive/doses.csv"),
        lambda source: source + "\nprint(rows)",
        lambda source: "",
    ],
)
def test_given_code_runs_once_as_the_master_has_it(solved, grade, change):
    notebook = solved()
    named(notebook, "given_data")["source"] = change(named(notebook, "given_data")["source"])
    assert scores(grade(notebook)) == [2, 4, 3]


def test_answers_are_found_without_metadata_or_checks(solved, grade):
    cells = [cell for cell in solved()["cells"] if not cell["id"].startswith(("check_", "given"))]
    bare = [{"cell_type": cell["cell_type"], "source": cell["source"]} for cell in cells]
    assert scores(grade({"cells": bare})) == [2, 4, 3]


def test_a_correction_further_down_counts_but_a_second_guess_does_not(solved, grade):
    corrected = solved(total="total = max(doses)", after={"check_share": "total = sum(doses)"})
    assert scores(grade(corrected)) == [2, 4, 3]
    assert scores(grade(solved(total="total = 4.0", after={"check_share": "total = 5.0"})))[1] == 0


@pytest.mark.parametrize("doses", ["doses = rows.tolist()", "doses = rows.to_list()", "doses = ???"])
def test_a_wrong_variable_is_charged_once_and_costs_one_more_run(
    solved, grade, ward_grader, monkeypatch, doses
):
    ward_grader.require_sound_suites()
    batches, run_together = [], ward_grader.runner.run_together

    def counted(programs, seed):
        batches.extend([len(programs)] if programs else [])
        return run_together(programs, seed)

    monkeypatch.setattr(ward_grader.runner, "run_together", counted)
    report = grade(solved(doses=doses))
    assert scores(report) == [0, 4, 3]
    assert report.exercises[2].notes == ["Graded over a correct doses, so as not to charge you twice."]
    assert batches[1:] == [2]


def test_a_missing_variable_shows_the_error_that_kept_it_from_being_set(solved, grade):
    check = grade(solved(total="step = doses.size\ntotal = step")).exercises[1].checks[0]
    assert check.headline.startswith("Your code raised AttributeError at line 1 of cell 7")
    assert check.line == "step = doses.size"


def test_the_notebook_runs_once_and_no_check_disturbs_the_next(solved, grade):
    share = """import os, time
calls = []
def share(dose):
    calls.append(dose)
    if len(calls) > 1 or os.path.exists("seen"):
        return -1
    open("seen", "w").close()
    raise ValueError(started)"""
    timed = "import time\nstarted = time.time_ns()\n"
    report = grade(solved(total=timed + "total = started", share=share))
    first, second = (check.headline for check in report.exercises[2].checks)
    assert first == second
    assert "ValueError" in first


def test_a_check_that_changes_a_data_file_does_not_disturb_the_next(solved, grade):
    share = "def share(dose):\n    kept = len(np.loadtxt('data/doses.csv'))\n"
    share += "    open('data/doses.csv', 'w').write('1\\n2')\n    return dose / (kept + 1)"
    assert scores(grade(solved(share=share))) == [2, 4, 3]


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_an_answer_can_keep_its_data_in_an_sqlite_file(solved, grade, journal):
    code = f"""import sqlite3
db = sqlite3.connect("doses.db")
db.execute("PRAGMA journal_mode = {journal}")
db.execute("CREATE TABLE given (dose)")
db.executemany("INSERT INTO given VALUES (?)", [(dose,) for dose in doses])
db.commit()
total = sqlite3.connect("doses.db").execute("SELECT sum(dose) FROM given").fetchone()[0]"""
    assert grade(solved(total=code)).score == 9


def test_each_cell_reports_its_error_or_last_value(shared_ward):
    course = shared_ward.course
    sources = [
        "x = len(open('data/doses.csv').readlines())\nx / 2",
        "1 / 0\nx = 0",
        "while 1: pass",
        "%time x",
    ]
    cells = [Cell(number, "code", source) for number, source in enumerate([*sources, "x;"], start=1)]
    with CellRunner(sandbox_setup(course, course.lab("ward"), offered())) as runner:
        outcomes = runner.submit(program_of_cells("all", cells, range(6))).result()
    assert [outcome.value for outcome in outcomes] == ["1.5", None, None, "3", None]
    assert (outcomes[1].raised[0], outcomes[1].location) == ("ZeroDivisionError", (2, 1))
    assert [outcome.stopped for outcome in outcomes] == [None, None, "timeout", None, None]


def test_code_cells_and_tasks_reach_the_marker_with_their_outputs(solved, grade):
    notebook = solved(listing="print(doses)")
    named(notebook, "room")["source"] = "print(max(doses))"
    for name in ("listing", "room"):
        named(notebook, name)["outputs"] = [{"output_type": "stream", "name": "stdout", "text": name}]
    listing, essay = grade(notebook).written
    assert [(answer.kind, answer.max_score) for answer in (listing, essay)] == [("code", 3), ("task", 2)]
    assert [(cell.source, cell.outputs[0].text) for cell in listing.cells] == [("print(doses)", "listing")]
    assert [(cell.source, cell.outputs[0].text) for cell in essay.cells] == [("print(max(doses))", "room")]
    assert essay.question == "Say how you would check the doses."
    assert [(answer.text, answer.cells) for answer in grade(solved()).written] == [("", [])] * 2


def test_a_version_covers_the_cells_above_an_answer_and_none_below(solved, grade):
    plain, edited = (grade(solved(after=after)).exercises for after in ({}, {"check_doses": "unit = 1"}))
    assert [old.version == new.version for old, new in zip(plain, edited, strict=True)] == [
        True,
        False,
        False,
    ]


def test_digests_cover_data_and_limits(ward):
    def digests():
        return suite_digests(ward.course, ward.course.lab("ward"))["total"]

    seen = [digests()]
    ward.save("source/ward/data/doses.csv", b"1000\r\n-1000\r\n3000\r\n")
    assert digests() == seen[0]
    ward.save("source/ward/data/doses.csv", b"2000\n")
    seen.append(digests())
    with (ward.root / "course.toml").open("a") as settings:
        settings.write("[labs.ward.exercise_limits.total]\ncpu_seconds = 9\n")
    assert len({*seen, digests()}) == 3


def test_a_sliced_lab_has_its_files_too(toy):
    toy.save("source/toy/scale.txt", b"1")
    master = toy.root / "source/toy/toy.ipynb"
    master.write_text(
        master.read_text().replace("import random", "import random; ONE = int(open('scale.txt').read())")
    )
    code = (
        "def mean_dose(doses):\n    return sum(doses) * ONE / max(len(doses), int(open('scale.txt').read()))"
    )
    with Grader(toy.course, "toy", offered(), jobs=1, cache=False) as grader:
        assert grader.grade(grader.with_answer("mean_dose", code), only=["mean_dose"])[0].score == 4


def test_without_forks_each_check_gets_a_run_of_its_own(shared_ward, monkeypatch):
    monkeypatch.setattr(client, "can_fork", lambda: False)
    share = "calls = []\ndef share(dose):\n    calls.append(dose)\n    return sum(calls) / total"
    with Grader(shared_ward.course, "ward", (), jobs=1, cache=False) as grader:
        program = grader.with_answer("share", share).program("share")
        assert grader.runner.submit(program, 1).result().passed


def test_under_mistakes_a_priced_known_answer_has_its_cost_and_weights_decide_the_rest(ward, solved):
    known = """forbid = ["max"]
        wrong = [
            {name = "short", code = "total = 3.0", cost = 0.25, diagnosis = "One is missing."},
            {name = "count", code = "total = 2", diagnosis = "You count."},
        ]"""
    ward.save("tests/hidden/ward/answers/total.toml", known.encode())
    with Grader(ward.course, "ward", offered(), jobs=1, scoring="mistakes") as grader:

        def total(code):
            path = ward.save("ada.ipynb", solved(total=code, after={"check_doses": "print(max(doses))"}))
            (report,) = grader.grade(read_work(grader.lab, [file_entry(path)]).answers, only=["total"])
            return report.score, report.basis, [mistake.text for mistake in report.mistakes]

        assert total("total = sum(doses)") == (4, "checks", [])
        assert total("total = sum(doses[1:])") == (3, "match", ["One is missing."])
        assert total("total = len(doses)") == (0, "weights", ["You count."])
        assert total("total = 7") == (0, "weights", [None])
        assert total("total = max(doses) + 1") == (0, "checks", ["You use max, which this exercise forbids."])
