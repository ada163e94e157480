"""A term that an earlier release stored opens whole. Its script in tests/stored/ says what it holds."""

import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from autograder.marking.markers import Team
from autograder.results.store import Store

STORED = Path(__file__).parents[1] / "stored"


def unpack(term, name):
    shutil.rmtree(term.root)
    with zipfile.ZipFile(STORED / name) as archive:
        archive.extractall(term.root)
    term.exported = term.rows("grades.csv")
    return term


@pytest.fixture
def stored(term):
    """The term of the first release."""
    return unpack(term, "efa19aa.zip")


def export(term):
    assert term.call("export", "toy", "--leave-empty").code == 0
    return term.rows("grades.csv")


def comments(term):
    standings = term.standings().values()
    return {
        (own.id, name): score.comment
        for own in standings
        for name, score in own.scores.items()
        if score.comment
    }


def test_it_exports_the_same_sheet_with_no_regrade_and_after_one(stored):
    expected_comments = {
        ("marked", "reflection_1"): "Give an example.",
        ("marked", "Chart"): "Tidy code.",
        ("extra", "reflection_1"): "A fine plot.",
        ("overridden", "spread"): "Only the sign is missing.",
        ("rewrote", "reflection_1"): "Better.",
    }
    assert {row["id"]: row["score"] for row in stored.exported if row["score"]} == {
        "blank": "0",
        "extended": "15",
        "extra": "21.5",
        "late": "16.42",
        "marked": "21.5",
        "overridden": "13",
        "rewrote": "20",
    }
    assert (export(stored), comments(stored)) == (stored.exported, expected_comments)
    assert "No earlier score changed." in stored.regrade().text
    assert (export(stored), comments(stored)) == (stored.exported, expected_comments)


def test_a_regrade_may_be_the_first_command(stored):
    stored.regrade()
    assert export(stored) == stored.exported


def test_marks_that_were_set_aside_return_with_their_answers(stored):
    for student in ("rewrote", "recoded", "damaged"):
        notebook = (stored.root / f"first_submissions/{student}/toy/toy.ipynb").read_bytes()
        stored.hand_in(student, notebook=notebook)
    stored.regrade()
    finals = stored.finals()
    assert (finals["rewrote"], finals["recoded"], finals["damaged"]) == (17, 14.5, 18)
    assert comments(stored)["rewrote", "reflection_1"] == "Too short."


def test_marking_goes_on_in_nbgrader_without_a_regrade(stored):
    stored.finals()
    stored.mark("waiting", "reflection_1", 2)
    stored.mark("recoded", "check_mean_dose", 3.5)
    for _ in range(2):
        assert (stored.finals()["waiting"], stored.finals()["recoded"]) == (17, 14.5)
        stored.regrade()


def test_its_pages_are_written_under_the_wording_that_was_handed_out(stored):
    with stored.master() as cells:
        cells[-2]["source"] = "### Reflection 2\n\nWhy scrub a note?"
    assert stored.call("release", "toy").code == stored.call("feedback", "toy").code == 0
    assert stored.call("summary", "toy").code == 0
    page = (stored.root / "feedback/toy/late.html").read_text()
    assert "Why tidy a note?" in page
    assert "ZeroDivisionError" in page


def test_a_weight_that_changed_before_the_upgrade_shows_once_a_latecomer_is_graded(stored):
    suite = stored.root / "tests/hidden/toy/test_mean_dose.py"
    stored.toy.save("absent.ipynb", stored.toy.solved())
    suite.write_text(suite.read_text().replace("weight=3", "weight=1"))
    stored.regrade("absent.ipynb")
    assert stored.finals()["late"] == "out of date"


def test_a_latecomer_alone_holds_no_one(stored):
    stored.toy.save("absent.ipynb", stored.toy.solved())
    stored.regrade("absent.ipynb")
    assert stored.finals()["late"] == 16.42


def test_its_reports_can_be_recorded_in_a_new_gradebook(stored):
    shutil.move(stored.root / "reports/toy", stored.root / "out")
    shutil.rmtree(stored.root / "autograded")
    (stored.root / "gradebook.db").unlink()
    stored.call("record", "toy", "submitted", "--reports", "out")
    assert "Not read yet." in (stored.root / "autograded/waiting/toy/toy.ipynb").read_text()
    stored.mark("waiting", "reflection_1", 2)
    stored.regrade()
    assert stored.finals()["waiting"] == 17


def dump(path):
    with closing(sqlite3.connect(path)) as database:
        return list(database.iterdump())


def test_the_upgrade_keeps_a_copy_and_is_all_or_nothing(stored, monkeypatch):
    before, append, appended = dump(stored.root / "gradebook.db"), Store.append, []

    def fill_the_disk(store, lab, entry):
        appended.append(entry)
        if len(appended) == 5:
            raise sqlite3.OperationalError("database or disk is full")
        append(store, lab, entry)

    with monkeypatch.context() as patch:
        patch.setattr(Store, "append", fill_the_disk)
        outcome = stored.call("export", "toy")
    assert (outcome.code, "disk is full" in outcome.text) == (2, True)
    assert not any("INSERT" in line for line in dump(stored.root / "marks/marks.db"))
    assert dump(stored.root / "gradebook.db") == before
    assert export(stored) == stored.exported
    assert dump(stored.root / "gradebook.db.before-upgrade") == before


def test_a_term_with_a_rubric_rulings_and_a_group_keeps_its_grades_and_its_markers(term):
    stored = unpack(term, "marked_term.zip")
    assert stored.finals() == {
        "leader": 15 + 3,
        "partner": 15 + 3 - 2,
        "priced": 15 - 1,
        "named": 15 - 2,
        "overridden": 11 + 1,
        "late": (15 + 5) * 0.9,
        "absent": 7,
        "flagged": "flagged",
    }
    assert export(stored) == stored.exported
    assert "No earlier score changed." in stored.regrade().text
    assert export(stored) == stored.exported
    assert stored.call("feedback", "toy").code == 0
    assert "You count each dose twice." in (stored.root / "feedback/toy/named.html").read_text()
    assert "assistant" in [marker.name for marker in Team(stored.root).markers()]
