"""Where the engine would be guessing, it holds the grade; and each hold has a way out."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing, contextmanager
from datetime import datetime, timedelta

import pytest

from autograder.errors import CourseError
from autograder.results.holds import NEXT_STEPS
from autograder.results.marks import StaleMark, checked, current_score, parse_points, revised
from autograder.results.records import Records
from autograder.usecases.record import record

WRITTEN = {"reflection_1": "An outlier drags it.", "reflection_2": "Capitals split counts."}
PIXELS = [
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==",
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==",
]


@pytest.fixture
def marked(term):
    """s01 has 15 + 5 + 3."""
    term.hand_in("s01", **WRITTEN)
    term.grade()
    term.mark("s01", "reflection_1", 5, "Well put.")
    term.mark("s01", "reflection_2", 3)
    assert term.finals() == {"s01": 23}
    return term


def cell_named(cells, name):
    return next(cell for cell in cells if cell["id"] == name)


def code_cell(source, **fields):
    return {"cell_type": "code", "metadata": {}, "source": source, "outputs": [], **fields}


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@contextmanager
def open_gradebook(term):
    """Another program that has the gradebook open, as formgrader has."""
    script = "import sys; file = open('gradebook.db'); print(flush=True); sys.stdin.read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=term.root, **pipes) as process:
        process.stdout.readline()
        yield


def test_an_empty_answer_waits_where_the_student_added_prose_elsewhere(term):
    notebook = term.toy.solved()
    notebook["cells"].insert(1, {"cell_type": "markdown", "metadata": {}, "source": "One outlier drags it."})
    term.hand_in("s01", notebook=notebook)
    term.grade()
    assert "reflection_1 (empty, but the answer may be in another cell)" in term.holds("s01")["unmarked"]
    assert "One outlier drags it." in (term.root / "autograded/s01/toy/toy.ipynb").read_text()
    term.mark("s01", "reflection_1", 4)
    term.clear("s01")
    assert term.finals() == {"s01": 19}


def test_a_blank_notebook_is_a_final_zero_that_the_class_report_lists(term):
    term.hand_in("s01", notebook=term.toy.notebook())
    term.grade()
    assert term.finals() == {"s01": 0}
    term.call("summary", "toy")
    assert "Blank: 1" in (term.root / "exports/toy/class-report.html").read_text()


@pytest.mark.parametrize(("first", "second"), [("s03", "S03"), ("jos\xe9", "Jose\u0301")])
def test_an_id_in_another_spelling_is_the_same_student(term, first, second):
    term.deadline('times = "times.csv"\n')
    term.write("times.csv", f"id,submitted_at\n{second},2027-02-02 12:00\n")
    term.toy.save(f"one/{first}.ipynb", term.toy.solved(reflection_1="Outliers."))
    term.grade("one")
    term.mark(first, "reflection_1", 5)
    term.toy.save(f"two/{second}.ipynb", term.toy.solved(reflection_1="Outliers.", spread=term.signed))
    term.grade("two")
    assert term.finals() == {first: 12.6}


def dated_zip(term, name, member, notebook, day):
    with zipfile.ZipFile(term.root / name, "w") as archive:
        archive.writestr(zipfile.ZipInfo(member, (2026, 2, day, 12, 0, 0)), json.dumps(notebook))
    return name


@pytest.mark.parametrize(
    ("student", "old", "new", "days"),
    [
        ("101", "plesam_101_7_a.ipynb", "plesam_101_9_a.ipynb", (5, 5)),
        ("15", *["Sam Ple_15_assignsubmission_file/toy.ipynb"] * 2, (1, 3)),
        ("s01", "s01.ipynb", "s01.ipynb", (1, 3)),
    ],
)
def test_an_older_download_that_is_graded_last_is_held(term, student, old, new, days):
    older = dated_zip(term, "old.zip", old, term.toy.solved(spread=term.signed), days[0])
    newer = dated_zip(term, "new.zip", new, term.toy.solved(), days[1])
    term.grade(newer)
    assert "Older file: " in term.grade(older)
    assert term.finals() == {student: "older file"}
    term.grade(newer)
    assert term.finals() == {student: 15}

    term.grade(older)
    term.clear(student)
    term.grade(older)
    assert term.finals() == {student: 9}
    assert "Cleared. Reason: Checked by hand." in term.call("history", "toy", student).text


def test_a_replaced_download_is_known_even_without_dates(term):
    member = "Sam Ple_15_assignsubmission_file/toy.ipynb"
    older = dated_zip(term, "old.zip", member, term.toy.solved(spread=term.signed), 1)
    for download in (older, dated_zip(term, "new.zip", member, term.toy.solved(), 1)):
        term.grade(download)
    assert term.finals() == {"15": 15}
    term.grade(older)
    assert term.finals() == {"15": "older file"}


def test_an_earlier_time_of_submission_marks_the_older_file(term):
    term.hand_in("s01", "2027-02-01 12:00:00 UTC")
    term.grade()
    term.hand_in("s01", "2027-01-30 12:00:00 UTC", spread=term.signed)
    term.grade()
    assert term.finals() == {"s01": "older file"}


def worksheet(term, time):
    header = "Identifier,Full name,Grade,Last modified (submission)"
    term.write("worksheet.csv", f"{header}\nParticipant 15,Sam Ple,,{time:%Y-%m-%d %H:%M}\n")


def test_a_worksheet_that_changes_after_the_zip_was_graded_holds_the_grade(term):
    term.deadline('worksheet = "worksheet.csv"\n')
    worksheet(term, datetime(2027, 2, 1, 12))
    download = term.download(
        {"Sam Ple_15_assignsubmission_file/toy.ipynb": term.toy.solved(spread=term.signed)}
    )
    term.grade(download)
    assert term.finals() == {"15": 9}
    worksheet(term, datetime(2027, 2, 2, 12))
    term.grade(download)
    assert term.finals() == {"15": "newer work"}
    term.grade(term.download({"Sam Ple_15_assignsubmission_file/toy.ipynb": term.toy.solved()}))
    assert term.finals() == {"15": 13.5}


def test_a_worksheet_with_a_time_after_the_download_holds_the_grade(term):
    download = term.download({"Sam Ple_15_assignsubmission_file/toy.ipynb": term.toy.solved()})
    downloaded = datetime.now() - timedelta(days=6)
    os.utime(term.root / download, (downloaded.timestamp(),) * 2)
    term.grade(download)
    term.deadline('worksheet = "worksheet.csv"\n')
    worksheet(term, downloaded - timedelta(days=2))
    assert not term.holds("15")
    worksheet(term, downloaded + timedelta(days=2))
    assert term.finals() == {"15": "newer work"}


def test_a_changed_weight_and_one_latecomer_leave_the_others_out_of_date(term):
    term.hand_in("s01", mean_dose=term.unguarded)
    term.grade()
    edit(term.root / "tests/hidden/toy/test_mean_dose.py", "weight=3", "weight=1")
    term.toy.save("s02.ipynb", term.toy.solved(mean_dose=term.unguarded))
    assert "Out of date: s01." in term.regrade("s02.ipynb").text
    assert term.finals() == {"s01": "out of date", "s02": 13}
    term.clear("s01")
    assert term.finals() == {"s01": 14, "s02": 13}
    term.regrade()
    assert term.finals() == {"s01": 13, "s02": 13}


def test_a_new_seed_puts_the_reports_out_of_date(marked):
    edit(marked.root / "course.toml", "seed = 1", "seed = 2")
    assert marked.holds("s01") == {"out of date": "It was graded with another seed."}


def test_a_fault_of_a_suite_stops_a_regrade_and_loses_nothing(marked):
    suite, report = marked.root / "tests/hidden/toy/test_spread.py", marked.root / "reports/toy/s01.json"
    before = report.read_bytes()
    edit(suite, "weight=5", "weight=0")
    outcome = marked.regrade()
    assert (outcome.code, "positive weight" in outcome.text) == (1, True)
    assert report.read_bytes() == before
    edit(suite, "weight=0", "weight=5")
    assert marked.finals() == {"s01": 23}


def test_a_fault_of_the_grader_on_the_same_file_replaces_no_report(marked):
    submissions, (report,) = marked.graded()
    fault = report.model_copy(
        update={"status": "grader_error", "score": None, "exercises": [], "written": []}
    )
    assert record(marked.toy.course, "toy", submissions, [fault]).kept == ["s01"]
    assert marked.finals() == {"s01": 23}
    record(marked.toy.course, "toy", submissions, [fault.model_copy(update={"sha256": "another"})])
    assert marked.finals() == {"s01": "grader error"}


def test_a_mended_heading_and_new_wording_leave_the_marks_under_the_old_wording(marked):
    with marked.master() as cells:
        answer, question = cell_named(cells, "reflection_1"), cell_named(cells, "questions_1")
        answer["source"] = answer["source"].replace("Reflection 1**", "Reflection 1:**")
        question["source"] = "### Reflection 1\n\nWhen does a median mislead?"
    assert marked.finals() == {"s01": 23}
    assert "No earlier score changed." in marked.regrade().text
    assert marked.finals() == {"s01": 23}
    marked.call("feedback", "toy")
    for path in ("feedback/toy/s01.html", "autograded/s01/toy/toy.ipynb"):
        text = (marked.root / path).read_text()
        assert ("a mean mislead" in text, "a median mislead" in text) == (True, False)


def test_the_marks_of_a_renamed_question_are_held_and_can_be_moved(marked):
    with marked.master() as cells:
        cell_named(cells, "reflection_1")["metadata"]["nbgrader"]["grade_id"] = "outliers"
    assert "move-marks" in marked.regrade().text
    assert marked.holds("s01") == {
        "stray mark": "It has a mark for reflection_1, which the lab does not have.",
        "unmarked": "outliers",
    }
    assert marked.call("move-marks", "toy", "outliers", "reflection_1").code == 2
    assert "Marks moved: 1." in marked.call("move-marks", "toy", "reflection_1", "outliers").text
    assert marked.finals() == {"s01": 23}
    assert marked.standings()["s01"].scores["outliers"].comment == "Well put."


def test_the_marks_of_a_removed_question_can_be_dropped(marked):
    with marked.master() as cells:
        del cells[-2:]
    marked.regrade()
    assert marked.finals() == {"s01": "stray mark"}
    marked.clear("--all", "--hold", "stray-mark")
    assert marked.finals() == {"s01": 20}


@pytest.mark.parametrize(
    ("way_out", "final"),
    [
        (["rescale", "toy", "reflection_1"], 38),
        (["clear", "toy", "s01", "--reason", "Out of 20 all along."], 23),
    ],
)
def test_marks_are_held_when_the_points_change(marked, way_out, final):
    with marked.master() as cells:
        cell_named(cells, "reflection_1")["metadata"]["nbgrader"]["points"] = 20
    assert marked.holds("s01") == {"points changed": "reflection_1 has 5 of 5, but is out of 20"}
    # Formgrader saves a box that the marker only passes through.
    marked.mark("s01", "reflection_1", 5, "Well put.")
    assert marked.finals() == {"s01": "points changed"}
    assert marked.call(*way_out).code == 0
    assert marked.finals() == {"s01": final}


def test_a_replaced_picture_opens_the_answer_again(term):
    def hand_in(pixel):
        notebook = term.toy.solved(reflection_1="See ![the plot](attachment:plot.png)")
        cell_named(notebook["cells"], "reflection_1")["attachments"] = {"plot.png": {"image/png": pixel}}
        term.hand_in("s01", notebook=notebook)
        return term.grade()

    hand_in(PIXELS[0])
    term.mark("s01", "reflection_1", 4, "A fine plot.", extra=1)
    assert "reflection_1 was rewritten" in hand_in(PIXELS[1])
    score = term.standings()["s01"].scores["reflection_1"]
    assert (score.hold, score.comment, score.extra_credit) == ("unmarked", "", 0)
    hand_in(PIXELS[0])
    assert term.finals() == {"s01": 20}


@pytest.mark.parametrize(("score", "extra"), [(3, None), (None, 1)])
def test_a_mended_helper_opens_an_override_again(term, score, extra):
    def hand_in(helper):
        notebook = term.toy.solved(mean_dose="def mean_dose(doses):\n    return average(doses)")
        notebook["cells"].insert(2, code_cell(f"def average(values):\n    return {helper}"))
        term.hand_in("s01", notebook=notebook)
        return term.grade()

    hand_in("sum(values)")
    term.mark("s01", "check_mean_dose", score, "Divide.", extra)
    assert "mean_dose was rewritten" in hand_in("sum(values) / max(len(values), 1)")
    assert term.holds("s01") == {"unmarked": "mean_dose"}
    term.clear("s01")
    standing = term.standings()["s01"]
    assert (standing.final, standing.scores["mean_dose"].comment) == (15, "")


def test_a_mark_from_a_formgrader_that_ran_through_a_regrade_is_held(marked):
    with open_gradebook(marked):
        marked.hand_in("s01", **WRITTEN | {"reflection_1": "A new thought."})
        assert "Formgrader is running" in marked.grade()
        marked.mark("s01", "reflection_1", 1)
        marked.mark("s01", "reflection_2", 4)
        assert list(marked.holds("s01")) == ["unconfirmed mark"]
        assert "reflection_2" not in marked.holds("s01")["unconfirmed mark"]
    assert marked.finals() == {"s01": "unconfirmed mark"}
    marked.mark("s01", "reflection_1", 1)  # Resolve, in a formgrader that was started afterwards
    assert marked.finals() == {"s01": 20}


def give(records, author, seen=None, **changes):
    with records.writing() as entries:
        score = current_score(records, "s01", "reflection_1")
        seen = score.mark.id if seen is None else seen
        entries.append(checked(records, revised(score, "s01", author, **changes), seen))


def test_a_write_is_refused_if_its_author_saw_another_mark_or_version(marked):
    with closing(Records(marked.toy.course, "toy")) as records:
        first = current_score(records, "s01", "reflection_1")
        give(records, "first marker", score=4)
        with pytest.raises(StaleMark, match="first marker has marked this answer meanwhile"):
            give(records, "second marker", first.mark.id, score=2)
        marked.hand_in("s01", **WRITTEN | {"reflection_1": "A new thought."})
        marked.grade()
        with pytest.raises(StaleMark, match="has handed in another answer"):
            give(records, "second marker", 0, score=2, version=first.version)
        assert [mark.score for mark in records.log.history("s01", "reflection_1")] == [5, 4]


def test_a_mark_in_nbgrader_does_not_overwrite_one_that_it_did_not_show(marked):
    with closing(Records(marked.toy.course, "toy")) as records:
        give(records, "first marker", score=4)
    marked.mark("s01", "reflection_1", 2)
    assert "without sight of a later mark by first marker" in marked.holds("s01")["unconfirmed mark"]
    marked.clear("s01", "--answer", "reflection_1", "--score", "3,5")
    assert marked.finals() == {"s01": 21.5}


@pytest.mark.parametrize("extra", [9450, -1, float("inf")])
def test_unlikely_extra_credit_is_held(marked, extra):
    marked.mark("s01", "reflection_2", 3, extra=extra)
    assert marked.finals() == {"s01": "invalid mark"}
    marked.mark("s01", "reflection_2", 3, extra=1)
    assert marked.finals() == {"s01": 24}


def test_large_extra_credit_can_be_confirmed(marked):
    marked.mark("s01", "reflection_2", 3, extra=10)
    marked.clear("s01")
    assert marked.finals() == {"s01": 33}


def test_a_due_date_from_nbgrader_is_kept_and_holds_those_it_could_change(term):
    term.deadline()
    term.hand_in("early", "2027-01-20 12:00:00 UTC")
    term.hand_in("late", "2027-02-02 20:00:00 UTC")
    term.grade()
    with term.gradebook() as book:
        book.update_or_create_assignment("toy", duedate="2027-02-05 05:00:00 UTC")
    assert "The due date was set to 2027-02-05 05:00 UTC in nbgrader" in term.grade()
    assert term.finals() == {"early": 15, "late": "nbgrader date"}
    with term.gradebook() as book:
        assert book.find_assignment("toy").duedate == datetime(2027, 2, 5, 5)
    edit(term.root / "course.toml", "2027-02-01T23:59:00", "2027-02-05T00:00:00")
    assert term.finals() == {"early": 15, "late": 15}
    edit(term.root / "course.toml", "2027-02-05T00:00:00", "2027-02-02T00:00:00")
    assert term.finals() == {"early": 15, "late": 13.5}


def test_an_extension_from_nbgrader_holds_the_grade(term):
    term.deadline()
    term.hand_in("s01", "2027-02-02 20:00:00 UTC")
    term.grade()
    with term.gradebook() as book:
        book.grant_extension("toy", "s01", days=2)
    assert "extension was set to 2 days in nbgrader" in term.holds("s01")["nbgrader date"]
    term.clear("s01")
    assert term.finals() == {"s01": 13.5}
    term.deadline("[labs.toy.extensions]\ns01 = 2\n")
    assert term.finals() == {"s01": 15}


def test_work_without_scores_takes_a_grade_from_a_person_until_it_is_graded(term):
    term.write("roster.csv", "id\ns01\ns02\n")
    term.hand_in("s01", notebook=b"{")
    term.grade()
    assert "give a grade from 0 to 25" in term.call("clear", "toy", "s01", "--reason", "Seen.").text
    assert "must be from 0 to 25" in term.call("clear", "toy", "s01", "--score", 26, "--reason", "Seen.").text
    term.clear("s01", "--score", 12)
    term.clear("--all", "--hold", "missing", "--score", 0)
    assert term.call("export", "toy").code == 0
    assert {row["id"]: row["score"] for row in term.rows("grades.csv")} == {"s01": "12", "s02": "0"}
    term.hand_in("s02")
    term.grade()
    assert term.finals() == {"s01": 12, "s02": 15}


def test_a_person_picks_the_submission_that_counts(term):
    term.write("roster.csv", "id,email\ns01,one@example.org\n")
    term.hand_in("s01", spread=term.signed)
    term.hand_in("one")
    term.grade()
    term.clear("one")
    assert term.finals() == {"one": 15}
    term.hand_in("s01", mean_dose=term.unguarded)
    term.grade()
    assert set(term.finals().values()) == {"handed in twice"}


def test_a_doubt_in_a_report_holds_the_grade(term):
    term.hand_in("s01")
    submissions, (report,) = term.graded()
    record(term.toy.course, "toy", submissions, [report.model_copy(update={"doubts": ["Look at cell 3."]})])
    listing = term.call("holds", "toy").text
    assert "Look at cell 3." in listing
    assert NEXT_STEPS["doubt"] in listing
    assert "s01: the final grade is 15." in term.clear("s01")
    assert "Every grade is final." in term.call("holds", "toy").text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nobody"], "has no student or submission 'nobody'"),
        (["s01"], "is not held"),
        ([], "Name the students, or pass --all"),
        (["--all", "--hold", "tardy"], "There is no hold 'tardy'"),
        (["s01", "--answer", "reflection_9", "--score", "1"], "toy has no 'reflection_9'"),
        (["s01", "--answer", "reflection_1", "--score", "3/5"], "'3/5' is not a score"),
        (["s01", "--answer", "reflection_1", "--score", "6"], "must be from 0 to 5"),
    ],
)
def test_a_wrong_call_of_clear_changes_nothing(marked, arguments, cause):
    outcome = marked.call("clear", "toy", *arguments, "--reason", "Why not.")
    assert (outcome.code, cause in outcome.text) == (2, True)
    assert marked.finals() == {"s01": 23}


@pytest.mark.parametrize(
    ("text", "value"), [("0,5", 0.5), (" 2. ", 2), (".25", 0.25), ("−1", -1), ("", None)]
)
def test_a_score_as_people_type_it(text, value):
    assert parse_points(text) == value


@pytest.mark.parametrize("text", ["3/5", "nan", "1e3", "1,000", "1 2", "five", "1_0"])
def test_what_is_not_a_score_is_refused(text):
    with pytest.raises(CourseError, match="is not a score"):
        parse_points(text)


def test_the_marks_outlast_the_gradebook(marked):
    (marked.root / "gradebook.db").unlink()
    assert marked.finals() == {"s01": 23}
    with marked.gradebook() as book:
        assert book.find_submission("toy", "s01").score == 23


def test_an_old_copy_of_the_gradebook_undoes_no_mark(marked):
    shutil.copy(marked.root / "gradebook.db", marked.root / "copy.db")
    marked.mark("s01", "reflection_2", 1)
    assert marked.finals() == {"s01": 21}
    shutil.copy(marked.root / "copy.db", marked.root / "gradebook.db")
    assert marked.finals() == {"s01": 21}


def test_the_log_is_append_only_and_ignored_by_git(marked):
    assert (marked.root / "marks/.gitignore").read_text() == "*\n"
    with closing(sqlite3.connect(marked.root / "marks/marks.db")) as database:
        for statement in ("DELETE FROM log", "UPDATE log SET entry = ''"):
            with pytest.raises(sqlite3.IntegrityError, match="append-only"):
                database.execute(statement)
