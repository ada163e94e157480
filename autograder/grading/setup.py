"""A path that released suites import from. New suites import the name from `autograder.suite`."""

from autograder.grading.worker_setup import fetch_model

__all__ = ["fetch_model"]
