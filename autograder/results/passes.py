"""The path by which a course's nbgrader_config.py names these passes."""

from autograder.platforms.nbgrader.passes import ExportFinalGrades, GetFinalGrades, GradeAnswers, RegisterLab

__all__ = ["ExportFinalGrades", "GetFinalGrades", "GradeAnswers", "RegisterLab"]
