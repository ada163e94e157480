"""Features that are each tested by themselves elsewhere, used together."""

import os
import shutil
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from autograder.results.entries import Ruling
from autograder.results.marks import current_score, rescale, revised
from autograder.results.records import Records
from autograder.results.roster import Student
from autograder.usecases.github import feedback_to_return
from autograder.usecases.record import record

GROUPS = 'groups = "groups.csv"\n'
OTHER = "[labs.other]\nweight = 0\n"


@pytest.fixture
def pair(term):
    """Ann and Bo are a group, and Cy works alone."""
    rows = "".join(f"{name.lower()},{name} S,{name.lower()}@example.org\n" for name in ("Ann", "Bo", "Cy"))
    term.write("roster.csv", f"id,name,email\n{rows}")
    term.write("groups.csv", "group,id\nRed,ann\nRed,bo\n")
    term.deadline(GROUPS + "assume_on_time = true\n")
    return term


def set_points(term, name, points):
    with term.master() as cells:
        next(cell for cell in cells if cell["id"] == name)["metadata"]["nbgrader"]["points"] = points


def test_the_class_report_counts_a_groups_work_once(pair):
    pair.hand_in("ann")
    pair.hand_in("cy", spread=pair.signed)
    pair.grade()
    assert pair.call("summary", "toy").code == 0
    report = (pair.root / "exports/toy/class-report.html").read_text()
    assert (report.count("<b>100%</b> passed"), report.count("<b>50%</b> passed")) == (2, 1)


def test_unchanged_answers_keep_their_marks_when_a_partner_resubmits(pair):
    def hand_in(student, **answers):
        pair.hand_in(student, spread=pair.signed, reflection_1="Outliers.", **answers)
        pair.grade()

    hand_in("ann", reflection_2="Capitals.")
    for name, score in {"check_spread": 4, "reflection_1": 5, "reflection_2": 1}.items():
        pair.mark("ann", name, score)
    hand_in("bo", reflection_2="Capitals split counts.")
    pair.clear("bo")
    assert pair.holds("ann") == {"unmarked": "reflection_2"}
    pair.mark("bo", "reflection_2", 3)
    assert pair.finals()["ann"] == 9 + 4 + 5 + 3

    pair.mark("bo", "check_spread", 5)
    hand_in(
        "ann",
    )
    pair.clear("ann")
    assert pair.finals()["bo"] == 9 + 5 + 5


def test_a_worksheet_holds_whoever_handed_in_after_the_download(pair):
    download = pair.download({"Ann S_1_assignsubmission_file/toy.ipynb": pair.toy.solved()})
    downloaded = datetime.now() - timedelta(days=6)
    os.utime(pair.root / download, (downloaded.timestamp(),) * 2)
    pair.grade(download)
    pair.deadline(f'{GROUPS}worksheet = "worksheet.csv"\n{OTHER}[total]\nmissing = "zero"\n')
    before, after = (f"{downloaded + timedelta(days=days):%Y-%m-%d %H:%M}" for days in (-2, 2))

    def totals(bo, cy):
        header = "Identifier,Email address,Grade,Last modified (submission)\n"
        times = enumerate({"ann": before, "bo": bo, "cy": cy}.items(), start=1)
        rows = [f"Participant {number},{name}@example.org,,{time}\n" for number, (name, time) in times]
        pair.write("worksheet.csv", header + "".join(rows))
        assert pair.call("export", "--leave-empty").code == 0
        return [row["total"] or row["status"] for row in pair.rows("course.csv", "")]

    assert totals(bo=before, cy="-") == ["60", "60", "0"]  # Moodle gives a team's time to each member
    assert totals(bo=after, cy=after) == ["toy: newer work"] * 3
    pair.clear("--all", "--hold", "missing", "--score", 0)
    pair.clear("bo")
    assert pair.finals() == {"1": 15, "bo": 15, "cy": "newer work"}


def test_a_grade_by_hand_can_be_corrected_and_lapses_with_the_labs_points(pair):
    pair.hand_in("ann", notebook=b"{")
    pair.grade()
    pair.clear("ann", "--score", 2)
    pair.clear("bo", "--score", 20)
    pair.clear("cy", "--score", 0)
    assert pair.finals() == {"ann": 20, "bo": 20, "cy": 0}
    set_points(pair, "reflection_1", 20)
    assert pair.finals() == {"ann": "refused", "bo": "refused", "cy": 0}
    assert "given 20 of 25" in pair.holds("ann")["refused"]


def test_a_grade_by_hand_is_not_for_a_later_file(term):
    for file, final in (("first", 10), ("first", 10), ("second", "grader error")):
        term.hand_in("s01")
        submissions, (report,) = term.graded()
        fault = {"status": "grader_error", "score": None, "exercises": [], "written": [], "sha256": file}
        if not record(term.toy.course, "toy", submissions, [report.model_copy(update=fault)]).known:
            term.clear("s01", "--score", 10)
        assert term.finals() == {"s01": final}


def test_a_grade_by_hand_that_reaches_no_row_stops_the_sheet(term):
    term.write("roster.csv", "id,name\nann,Ann S\nbo,Bo S\n")
    term.write("canvas.csv", 'Student,ID,Section,Toy (7)\n"S, Ann",101,A,\n"S, Bo",102,A,0\n')
    term.grade(term.download({"sann_101_7_a.ipynb": term.toy.solved()}))
    term.clear("bo", "--score", 20)
    outcome = term.call("export", "toy", "--sheet", "canvas.csv")
    assert (outcome.code, "no row" in outcome.text) == (1, True)


def test_scaling_brings_back_no_mark_that_was_replaced(term):
    term.hand_in("s01")
    submissions, (report,) = term.graded()
    term.grade()
    term.mark("s01", "check_spread", 3)
    # The same file, cut into another program, as after a change to the given code.
    exercises = [exercise.model_copy(update={"version": exercise.name}) for exercise in report.exercises]
    record(term.toy.course, "toy", submissions, [report.model_copy(update={"exercises": exercises})])
    set_points(term, "check_spread", 12)
    with closing(Records(term.toy.course, "toy")) as records:
        with records.writing() as entries:
            entries.append(revised(current_score(records, "s01", "spread"), "s01", "marker", score=11))
        rescale(records, "spread", "instructor")
        assert current_score(records, "s01", "spread").value == 11


def test_the_rulings_of_a_renamed_exercise_are_held_and_can_be_moved(term):
    term.hand_in("s01", mean_dose=term.unguarded)
    term.hand_in("s02")
    term.grade()
    with closing(Records(term.toy.course, "toy")) as records, records.writing() as entries:
        void = records.scores("s01")["mean_dose"].answer.faults
        entries.append(Ruling(author="instructor", name="average", void=void))
    assert term.finals() == {"s01": "stray mark", "s02": 15}
    assert term.call("move-marks", "toy", "average", "mean_dose").code == 0
    assert term.finals() == {"s01": 15, "s02": 15}


def test_a_graded_lab_that_is_gone_stops_the_totals(term):
    term.add_lab("second")
    term.write("course.toml", (term.root / "course.toml").read_text() + OTHER)
    term.grade_copy("toy", {"ann": None})
    term.grade_copy("second", {"ann": None}, spread=term.signed)
    shutil.rmtree(term.root / "source/second")
    outcome = term.call("export")
    assert (outcome.code, "reports/second/" in outcome.text) == (2, True)
    assert "reports/second/" in term.call("holds", "toy").text
    shutil.rmtree(term.root / "reports/second")
    assert term.call("export").code == 0
    assert term.rows("course.csv", "")[0]["total"] == "60"


def test_without_a_roster_work_on_another_platform_is_not_taken_for_missing(term):
    term.add_lab("second")
    term.write("course.toml", f'{(term.root / "course.toml").read_text()}{OTHER}[total]\nmissing = "zero"\n')
    term.grade(term.download({"sann_101_7_a.ipynb": term.toy.solved()}))
    term.grade_copy("second", {"ann": None})
    assert term.call("export", "--leave-empty").code == 0
    assert [row["status"] for row in term.rows("course.csv", "")] == ["second: missing", "toy: missing"]


def shared_page(term, student):
    """The page that `return` has for the group, when its roster lists just this student."""
    term.call("feedback", "toy")
    ((page,),) = feedback_to_return(term.toy.course, "toy", [Student(student)]).values()
    return page.shared_path.read_text()


def test_a_groups_page_has_nothing_of_one_member_whoever_handed_in(pair):
    pair.hand_in("ann")
    pair.grade()
    assert 'id="total">15 ' in shared_page(pair, "bo")

    pair.hand_in("bo", spread=pair.signed)
    pair.grade()
    for setting in ("adjustments.bo = -7", 'excused = ["bo"]'):
        pair.deadline(f"{GROUPS}assume_on_time = true\n{setting}\n")
        page = shared_page(pair, "bo")
        assert ('id="total">9 ' in page, "are excused" in page) == (True, False)
