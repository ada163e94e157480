"""A path that released suites import from. New suites import the name from `autograder.suite`."""

from autograder.grading.failure import AnswerRaised

__all__ = ["AnswerRaised"]
