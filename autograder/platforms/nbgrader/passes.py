"""What nbgrader_config.py plugs into nbgrader, so that its own commands give the same grades as ours."""

import weakref
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode
from nbgrader.plugins import ExportPlugin
from nbgrader.preprocessors import GetGrades, NbGraderPreprocessor, SaveCells

from autograder.course import Course, find_course
from autograder.errors import CourseError
from autograder.grading.batch import grade_submission
from autograder.grading.grader import Grader
from autograder.intake.submission import Submission
from autograder.platforms.downloads import find_submissions
from autograder.platforms.nbgrader.mirror import notebook_path
from autograder.platforms.nbgrader.sync import open_lab, register_lab
from autograder.results.filing import file_reports
from autograder.results.scoring_rule import lab_scoring
from autograder.results.sheets import plain_sheet
from autograder.results.shelf import graded_labs
from autograder.results.standing import LabGrades
from autograder.results.tables import Value, write_table
from autograder.sandbox.confinement import required

Resources = dict[str, Any]
# nbgrader makes its passes anew for each student, but one exporter for a whole command.
_graders: "weakref.WeakKeyDictionary[object, dict[str, tuple[Grader, dict[str, Submission]]]]"
_graders = weakref.WeakKeyDictionary()


def _course(plugin: Any) -> Course:
    return find_course(Path(plugin.config.CourseDirectory.root))


def _grades(course: Course, lab: str) -> LabGrades:
    with open_lab(course, lab) as opened:
        return opened.sync()


class RegisterLab(SaveCells):
    """Replaces SaveCells, which refuses a new cell once there are grades."""

    def preprocess(self, nb: NotebookNode, resources: Resources) -> tuple[NotebookNode, Resources]:
        """Remember the release, and give the gradebook its cells. The notebook is returned unchanged."""
        course, lab = _course(self), resources["nbgrader"]["assignment"]
        course.remember_releases(lab)
        register_lab(course, lab)
        return nb, resources


class GradeAnswers(NbGraderPreprocessor):
    """Replaces every pass of `nbgrader autograde` with what `autograder grade` does.

    It runs among the sanitizing passes, so that autograded/ never holds a notebook as the student saved it.
    """

    def preprocess(self, nb: NotebookNode, resources: Resources) -> tuple[NotebookNode, Resources]:
        """Grade one submission and file its report. Return the notebook that formgrader shows."""
        lab, student = resources["nbgrader"]["assignment"], resources["nbgrader"]["student"]
        course = _course(self)
        grader, submissions = self._started(course, lab)
        report = grade_submission(grader, submissions[student])
        with open_lab(course, lab) as opened:
            opened.read_in()
            file_reports(opened.records, [report], {student: submissions[student].arrival}, grader.scoring)
            opened.sync_marks()
        if report.status != "graded":
            raise CourseError(f"{student} was not graded: {' '.join(report.notes)}")
        return nbformat.read(notebook_path(course.root, lab, student), as_version=4), resources

    def _started(self, course: Course, lab: str) -> tuple[Grader, dict[str, Submission]]:
        started = _graders.setdefault(self.parent, {})
        if lab not in started:
            folder = course.root / self.parent.parent.coursedir.submitted_directory
            stack = ExitStack()
            weakref.finalize(self.parent, stack.close)
            grader = Grader(course, lab, required(), protected=[folder], scoring=lab_scoring(course, lab))
            stack.enter_context(grader)
            grader.require_sound_suites()
            found = find_submissions(grader.lab, [folder]).submissions
            started[lab] = grader, {submission.id: submission for submission in found}
        return started[lab]


class GetFinalGrades(GetGrades):
    """Replaces GetGrades, whose penalty was fixed before any mark was given."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._synced: set[str] = set()

    def preprocess(self, nb: NotebookNode, resources: Resources) -> tuple[NotebookNode, Resources]:
        """Bring the lab's grades in the gradebook up to date, once, and then do what GetGrades does."""
        if (lab := resources["nbgrader"]["assignment"]) not in self._synced:
            _grades(_course(self), lab)
            self._synced.add(lab)
        nb, resources = super().preprocess(nb, resources)
        return nb, resources


class ExportFinalGrades(ExportPlugin):
    """Replaces nbgrader's CSV, which quotes nothing and gives 0 for work that is not graded."""

    def export(self, gradebook: object) -> None:
        """Write the final grades as CSV. They come from the log, so `gradebook` is not read."""
        try:
            write_table(Path(self.to or "grades.csv"), self._table(_course(self)))
        except CourseError as error:
            self.parent.fail("%s", error)

    def _table(self, course: Course) -> list[list[Value]]:
        columns = ("id", "name", "email", "score", "max_score", "penalty", "status")
        table: list[list[Value]] = [["lab", *columns]]
        for lab in map(str, self.assignment or graded_labs(course)):
            header, *rows = plain_sheet(_grades(course, lab)).rows
            for cells in rows:
                row = dict(zip(header, cells, strict=True))
                if not self.student or {row["id"], row["submission"]} & set(map(str, self.student)):
                    table.append([lab, *(row[column] for column in columns)])
        return table
