"""A term that nbgrader began, and the engine goes on with."""

import csv
import json
import shutil
from datetime import datetime, timedelta

import pytest
from nbgrader.api import Gradebook
from nbgrader.converters import GenerateAssignment
from nbgrader.coursedir import CourseDirectory

from autograder.course import find_course
from autograder.errors import CourseError
from autograder.marking.app import create_app
from autograder.marking.desk import answer_key
from autograder.marking.markers import Team
from autograder.master.nbgrader_config import read_nbgrader_config
from autograder.master.rubric import marking_guides
from autograder.usecases.grades import lab_grades
from autograder.usecases.similar import solutions_entrant
from tests.results.marking.conftest import Client

DUE = datetime(2027, 2, 1, 12)


def files(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def gradebook(stats):
    return Gradebook(f"sqlite:///{stats.root}/marks.db", "stats")


def generate_with_nbgrader(stats, monkeypatch):
    monkeypatch.chdir(stats.root)
    config = read_nbgrader_config(stats.root).options
    config.CourseDirectory.assignment_id = "hw"
    GenerateAssignment(coursedir=CourseDirectory(config=config), config=config).start()


def give(book, student, notebook, cell, score, is_open=False):
    grade = book.find_grade(cell, notebook, "hw", student)
    grade.manual_score, grade.needs_manual_grade = score, is_open
    book.db.commit()
    return grade


def test_the_release_is_nbgraders_own(stats, monkeypatch):
    generate_with_nbgrader(stats, monkeypatch)
    theirs = files(stats.root / "release")
    with gradebook(stats) as book:
        cells = {cell.name: cell.checksum for cell in book.find_notebook("sums", "hw").source_cells}
    shutil.rmtree(stats.root / "release")
    (stats.root / "marks.db").unlink()
    assert stats.run("adopt").exit_code == 0
    assert stats.run("release", "--check").exit_code == 1
    assert stats.run("release").exit_code == 0
    assert files(stats.root / "release") == theirs
    assert stats.run("release", "--check").exit_code == 0
    with gradebook(stats) as book:
        notebook = book.find_notebook("sums", "hw")
        assert {cell.name: cell.checksum for cell in notebook.source_cells} == cells
        assert (notebook.max_score, notebook.assignment.course_id) == (12, "stats")
    guides = marking_guides("hw", find_course(stats.root).master("hw"))
    assert (guides["sums-why"].model_answer, guides["extend"].notes) == (
        "The 9 pulls it up.",
        "Any trial will do.",
    )


def test_adopt_lists_every_problem_and_serves_the_rest(stats, build):
    notebook, cell = build
    stats.save("source/in_r/one.ipynb", notebook(language="R"))
    broken = [cell("code", "# ANSWER FROM", "a", solution=True), cell("code", "", "b", grade=True)]
    stats.save("source/broken/one.ipynb", notebook(*broken))
    stats.save("source/broken/two.ipynb", notebook(cell("code", "### AUTOTEST x", "c", grade=True, points=1)))
    stats.save("source/rare/one.ipynb", notebook(cell("code", "import rare_tool", "c", grade=True, points=1)))
    result = stats.run("adopt")
    assert result.exit_code == 1
    for words in (
        "kernel is R",
        "cell 1 has ANSWER FROM without",
        "cell 2 is graded",
        "AUTOTEST",
        "rare_tool",
    ):
        assert words in result.output
    assert find_course(stats.root).lab("hw").max_score == 6


def test_adopt_writes_nothing_where_it_can_serve_nothing(stats):
    stats.save("nbgrader_config.py", 'c.CourseDirectory.db_url = "postgresql://db/marks"')
    before = files(stats.root)
    with pytest.raises(CourseError, match="only SQLite"):
        stats.run("adopt")
    assert files(stats.root) == before


def test_release_names_all_faults_and_builds_nothing(stats, build):
    notebook, cell = build
    tests = ["assert x == 2", "### begin hidden test\nassert x", "x / 2"]
    cells = [cell("code", test, f"t{number}", grade=True, points=1) for number, test in enumerate(tests)]
    stats.save("source/hw/sums.ipynb", notebook(cell("code", "x = 1", "x", solution=True), *cells))
    stats.run("adopt")
    result = stats.run("release", "hw")
    assert result.exit_code == 2
    for words in ("'t0': the solution fails", "would see `### begin hidden test`", "'t2': it ends on 0.5"):
        assert words in result.output
    assert not (stats.root / "release").exists()


def test_a_term_goes_on_with_its_marks_students_and_dates(stats, monkeypatch):
    generate_with_nbgrader(stats, monkeypatch)
    students = ["ann", "bob", "cat", "dan"]
    with gradebook(stats) as book:
        book.update_or_create_assignment("hw", duedate=DUE)
        book.add_student("eve")
        for student in students:
            book.add_student(student, first_name=student.title(), last_name="van Dyk")
            book.add_submission("hw", student, timestamp=DUE)
            for notebook, cell, score in [("sums", "why", 1), ("sums", "plot", 2), ("sums", "extend", 3)]:
                give(book, student, notebook, cell, score)
            give(book, student, "words", "why", 0.5, is_open=student == "dan")
        give(book, "ann", "sums", "its_mean", 2.5).extra_credit = 1
        book.find_comment("sum_cell", "sums", "hw", "ann").manual_comment = "Neat sum."
        book.find_submission("hw", "ann").extension = timedelta(days=2)
        book.db.commit()
    before = files(stats.root)
    assert stats.run("adopt").exit_code == 0
    adopted = files(stats.root)
    assert before.items() <= adopted.items()
    assert stats.run("adopt").exit_code == 0
    assert files(stats.root) == adopted

    for student in students:
        stats.hand_in(student, **({"why": "On second thought, no."} if student == "bob" else {}))
        if student != "cat":
            stats.hand_in(student, "autograded")
    stats.save("submitted/ann/hw/timestamp.txt", "2027-02-02 12:00:00 UTC")
    nbgraders = (stats.root / "autograded/ann/hw/sums.ipynb").read_bytes()
    assert stats.run("grade", "hw", "submitted").exit_code == 0
    standings = {standing.id: standing for standing in lab_grades(find_course(stats.root), "hw").standings}
    assert {student: list(standing.holds) for student, standing in standings.items()} == {
        "ann": [],
        "bob": ["unmarked"],
        "cat": ["unconfirmed mark"],
        "dan": ["unconfirmed mark"],
        "eve": ["missing"],
    }
    assert (standings["ann"].final, standings["ann"].lateness.days) == (13, 0)
    assert (stats.root / "autograded/ann/hw/sums.ipynb.before-adopt").read_bytes() == nbgraders
    assert (stats.root / "marks.db.before-adopt").exists()
    shown = json.loads((stats.root / "autograded/ann/hw/sums.ipynb").read_bytes())["cells"]
    boxes = [cell["metadata"]["nbgrader"]["grade_id"] for cell in shown if cell["metadata"]]
    assert boxes == ["sum_cell", "total", "mean_cell", "its_mean", "why", "plot", "extend"]

    with gradebook(stats) as book:
        assert book.find_submission("hw", "ann").score == 13
        assert book.find_student("ann").last_name == "van Dyk"
        give(book, "dan", "words", "why", 2)
    stats.run("feedback", "hw")
    page = (stats.root / "feedback/hw/ann.html").read_text()
    assert "Neat sum." in page
    assert "7001" not in page
    stats.run("export", "hw", "--leave-empty")
    with (stats.root / "exports/hw/grades.csv").open(encoding="utf-8-sig") as sheet:
        exported = {row["id"]: row["score"] for row in csv.DictReader(sheet)}
    assert exported == {"ann": "13", "bob": "", "cat": "", "dan": "14", "eve": ""}

    stats.save("source/hw/data/doses.txt", "4\n")
    assert "out of date" in lab_grades(find_course(stats.root), "hw").held()


def test_the_marking_pages_serve_each_kind_of_cell(stats):
    stats.run("adopt")
    stats.save("course.toml", 'scoring = "mistakes"\n' + (stats.root / "course.toml").read_text())
    stats.hand_in("ann")
    sums = stats.handed_out("sums", sum_cell="def total(xs):\n    return 3")
    sums["cells"][3]["outputs"] = [{"output_type": "stream", "name": "stdout", "text": "Saved output"}]
    stats.save("submitted/ann/hw/sums.ipynb", sums)
    assert stats.run("grade", "hw", "submitted").exit_code == 0
    app = create_app(stats.root)
    client = Client(app.test_client(), Team(stats.root).instructor())
    shown = {
        "total": ["7001", "A hidden test failed.", "Saved output"],
        "plot": ["Show the doses.", "sorted"],
        "extend": ["Any trial will do."],
        "sums-why": ["The 9 pulls it up."],
        "words-why": ["They split a word in two."],
    }
    for name, texts in shown.items():
        page = client.open(f"/labs/hw/mark/{name}/{answer_key('hw', 'ann')}")
        assert [text for text in texts if text not in page["text"]] == []
        assert name == "total" or client.save(page, score="1").status_code == 200
    app.extensions["office"].desks["hw"].close()
    assert [standing.final for standing in lab_grades(find_course(stats.root), "hw").standings] == [6.5]
    stats.run("feedback", "hw")
    assert "7001" not in (stats.root / "feedback/hw/ann.html").read_text()


def test_a_notebook_from_an_earlier_release_gets_the_present_tests(stats, build):
    stats.run("adopt")
    stats.run("release")
    stats.hand_in("ann")
    master = json.loads((stats.root / "source/hw/words.ipynb").read_bytes())
    master["cells"].insert(3, build[1]("code", "assert shout('') == ''", "empty", grade=True, points=1))
    master["cells"][4]["source"] = "Why might case matter?"
    stats.save("source/hw/words.ipynb", master)
    stats.run("release")
    stats.run("grade", "hw", "submitted", "--out", "out")
    report = json.loads((stats.root / "out/ann.json").read_bytes())
    assert (report["score"], report["notes"], report["doubts"]) == (7, [], [])
    assert report["written"][-1]["question"] == "Why do capitals matter?"


def test_the_masters_answers_are_a_source_that_could_be_copied(stats):
    stats.run("adopt")
    code = solutions_entrant(find_course(stats.root), "hw").code
    assert code["its_mean"] == "mean = total(doses) / len(doses)"


def test_commands_that_need_suites_say_so(stats):
    stats.run("adopt")
    for command in ("audit", "run"):
        with pytest.raises(CourseError, match="adopted"):
            stats.run(command, "hw")
