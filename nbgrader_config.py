"""Makes nbgrader's own commands use this course's blanks, suites and gradebook rules."""

import os
import sysconfig
from pathlib import Path

c = get_config()  # noqa: F821

# nbgrader runs `alembic` to start a gradebook, also where its environment was never activated.
if sysconfig.get_path("scripts") not in os.get_exec_path():
    os.environ["PATH"] = os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")])

c.CourseDirectory.root = str(Path(__file__).resolve().parent)
c.CourseDirectory.solution_directory = "solutions"

c.GenerateAssignment.preprocessors = [
    "autograder.authoring.passes.BlankSolutions",
    "nbgrader.preprocessors.LockCells",
    "nbgrader.preprocessors.ClearOutput",
    "nbgrader.preprocessors.ComputeChecksums",
    "nbgrader.preprocessors.CheckCellMetadata",
    "autograder.results.passes.RegisterLab",
]
c.GenerateSolution.preprocessors = [
    "autograder.authoring.passes.RemoveMarkers",
    "nbgrader.preprocessors.ClearOutput",
]

c.Autograde.sanitize_preprocessors = ["autograder.results.passes.GradeAnswers"]
c.Autograde.autograde_preprocessors = []
c.GenerateFeedback.preprocessors = [
    "autograder.results.passes.GetFinalGrades",
    "nbconvert.preprocessors.CSSHTMLHeaderPreprocessor",
]
c.ExportApp.plugin_class = "autograder.results.passes.ExportFinalGrades"
