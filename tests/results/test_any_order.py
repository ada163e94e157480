"""Plays a term's events in any order, against a model that knows only who gave what to which answer."""

import shutil
import sqlite3
from contextlib import closing

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from autograder.errors import CourseError
from autograder.grading.batch import grade_class
from autograder.grading.grader import Grader
from autograder.platforms.downloads import find_submissions
from autograder.platforms.nbgrader.sync import open_lab
from autograder.results.marks import checked, current_score, revised
from autograder.sandbox.confinement import offered
from autograder.usecases import holds
from autograder.usecases.export import export_lab
from autograder.usecases.record import record

STUDENTS = st.sampled_from(["s01", "s02"])
CODES = st.sampled_from(
    [
        "def mean_dose(doses):\n    return sum(doses) / max(len(doses), 1)",
        "def mean_dose(doses):\n    return sum(doses) / len(doses)",
    ]
)
TEXTS = st.sampled_from(["Outliers.", "Skew.", ""])
SCORES = st.sampled_from([0, 1, 2.5, 4])


class Term(RuleBasedStateMachine):
    def __init__(self, term, pristine):
        super().__init__()
        self.term, self.root = term, term.root
        for folder in ("source", "tests", "submitted", "reports", "marks", "handed_out", "autograded"):
            shutil.rmtree(self.root / folder, ignore_errors=True)
        shutil.copytree(pristine, self.root, dirs_exist_ok=True)
        self.names, self.points = ["reflection_1"], 5  # the question's names so far, and its points
        self.work = {}  # each student's present code and text
        self.marks = {}  # (student, name, text): (score, out of)
        self.overrides = {}  # (student, code): score
        self.overridden = set()  # the students whose code has had an override

    def grade(self, folder):
        course = self.term.toy.course
        with Grader(course, "toy", offered(), jobs=1) as grader:
            submissions = find_submissions(grader.lab, [self.root / folder]).submissions
            return submissions, list(grade_class(grader, submissions))

    @initialize(code=CODES)
    def first_hand_in(self, code):
        self.hand_in("s01", code, "Outliers.")

    @rule(student=STUDENTS, code=CODES, text=TEXTS)
    def hand_in(self, student, code, text):
        """Also resubmits. Only this student is graded."""
        notebook = self.term.toy.solved(mean_dose=code, **{self.names[-1]: text} if text else {})
        self.term.toy.save(f"submitted/{student}.ipynb", notebook)
        self.work[student] = code, text
        record(self.term.toy.course, "toy", *self.grade(f"submitted/{student}.ipynb"))

    def give(self, student, name, value, in_nbgrader):
        """Whether the answer was there to be marked."""
        with open_lab(self.term.toy.course, "toy") as opened:
            opened.sync()
            try:
                score = current_score(opened.records, student, name)
            except CourseError:
                return False
            if not in_nbgrader or score.given == value or score.hold == "unmarked":
                with opened.records.writing() as entries:
                    mark = revised(score, student, "a marker", score=value)
                    entries.append(checked(opened.records, mark, score.mark.id if score.mark else 0))
                return True
        # What formgrader does. No command has seen it yet.
        with closing(sqlite3.connect(self.root / "gradebook.db")) as database, database:
            query = """UPDATE grade SET manual_score = ?, needs_manual_grade = 0
            WHERE cell_id IN (SELECT id FROM base_cell WHERE name IN (?, 'check_' || ?))
            AND notebook_id IN (SELECT n.id FROM submitted_notebook n
                JOIN submitted_assignment s ON s.id = n.assignment_id WHERE s.student_id = ?)"""
            assert database.execute(query, (value, name, name, student)).rowcount == 1
        return True

    @rule(student=STUDENTS, value=SCORES, in_nbgrader=st.booleans())
    def mark(self, student, value, in_nbgrader):
        if self.give(student, self.names[-1], value, in_nbgrader):
            self.marks[student, self.names[-1], self.work[student][1]] = value, self.points

    @rule(student=STUDENTS, value=SCORES, in_nbgrader=st.booleans())
    def override(self, student, value, in_nbgrader):
        if self.give(student, "mean_dose", value, in_nbgrader):
            self.overrides[student, self.work[student][0]] = value
            self.overridden.add(student)

    @rule()
    def regrade(self):
        record(self.term.toy.course, "toy", *self.grade("submitted"))

    @rule()
    def mend_a_suite(self):
        suite = self.root / "tests/hidden/toy/test_mean_dose.py"
        old, new = ("weight=3", "weight=7") if "weight=3" in suite.read_text() else ("weight=7", "weight=3")
        suite.write_text(suite.read_text().replace(old, new))

    @rule(change=st.sampled_from(["heading", "wording", "points", "name"]))
    def edit_the_master(self, change):
        with self.term.master() as cells:
            position = next(k for k, cell in enumerate(cells) if cell["id"] == "reflection_1")
            question, answer = cells[position - 1], cells[position]
            if change == "heading":
                answer["source"] = answer["source"].replace("**\n", ":**\n", 1)
            elif change == "wording":
                question["source"] += " Say why."
            elif change == "points":
                self.points = answer["metadata"]["nbgrader"]["points"] = 15 - self.points
            else:
                self.names.append(f"{self.names[-1]}b")
                answer["metadata"]["nbgrader"]["grade_id"] = self.names[-1]

    @rule()
    def rescale(self):
        holds.rescale(self.term.toy.course, "toy", self.names[-1])
        for key, (value, out_of) in self.marks.items():
            if key[1] == self.names[-1]:
                self.marks[key] = round(value * self.points / out_of, 2), self.points

    @precondition(lambda self: len(self.names) > 1)
    @rule()
    def move_marks(self):
        for old in reversed(self.names[:-1]):
            if moved := [key for key in self.marks if key[1] == old]:
                holds.move_marks(self.term.toy.course, "toy", old, self.names[-1])
            for student, _, text in moved:
                self.marks.setdefault((student, self.names[-1], text), self.marks[student, old, text])

    def expected(self):
        """Each final grade, from grading the present state afresh with the marks that apply; or None."""
        finals = {}
        for report in self.grade("submitted")[1]:
            student, (code, text) = report.student, self.work[report.student]
            automatic, others = report.exercises[0].score, report.score - report.exercises[0].score
            exercise = self.overrides.get((student, code), None if student in self.overridden else automatic)
            value, out_of = self.marks.get(
                (student, self.names[-1], text), (None if text else 0, self.points)
            )
            is_known = exercise is not None and value is not None and (out_of == self.points or value == 0)
            finals[student] = round(exercise + others + value, 2) if is_known else None
        return finals

    def exported(self):
        export_lab(self.term.toy.course, "toy", ["csv"], leave_empty=True)
        return {
            row["id"]: float(row["score"]) if row["score"] else None for row in self.term.rows("grades.csv")
        }

    @rule()
    def export(self):
        expected = self.expected()
        for student, final in self.exported().items():
            assert final in (None, expected[student])

    def teardown(self):
        """After the ways out of the holds, every grade that can be known is there, and so is every mark."""
        if not self.work:
            return
        self.export()
        self.regrade()
        self.move_marks()
        self.rescale()
        assert self.exported() == self.expected()
        for student, name, text in list(self.marks):
            if name == self.names[-1] and text != self.work[student][1]:
                self.hand_in(student, self.work[student][0], text)
                assert self.term.standings()[student].scores[name].given == self.marks[student, name, text][0]


def test_no_mark_is_lost_and_no_final_grade_is_wrong(term, tmp_path):
    with open_lab(term.toy.course, "toy") as opened:
        opened.sync_marks()
    pristine = shutil.copytree(term.root, tmp_path / "pristine")
    how = settings(max_examples=15, stateful_step_count=14, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(lambda: Term(term, pristine), settings=how)
