"""Makes nbgrader's own commands use this course's blanks, suites and gradebook rules."""

from pathlib import Path

c = get_config()  # noqa: F821

c.CourseDirectory.root = str(Path(__file__).resolve().parent)
c.CourseDirectory.solution_directory = "solutions"

c.GenerateAssignment.preprocessors = [
    "autograder.authoring.passes.BlankSolutions",
    "nbgrader.preprocessors.LockCells",
    "nbgrader.preprocessors.ClearOutput",
    "nbgrader.preprocessors.ComputeChecksums",
    "nbgrader.preprocessors.CheckCellMetadata",
    "nbgrader.preprocessors.SaveCells",
]
c.GenerateSolution.preprocessors = [
    "autograder.authoring.passes.RemoveMarkers",
    "nbgrader.preprocessors.ClearOutput",
]
