"""Workers for the suites when plain pytest runs them, on the solutions or on one submission."""

import socket
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from autograder.course import find_course
from autograder.errors import CourseError, Refused
from autograder.grading.known import answers_from
from autograder.grading.loaded import LoadedProgram
from autograder.grading.loaded_notebook import load
from autograder.grading.worker_setup import sandbox_setup
from autograder.intake.answers import Answers
from autograder.intake.entries import file_entry
from autograder.intake.work import read_work
from autograder.master.versions import solutions
from autograder.sandbox import confinement
from autograder.sandbox.client import WarmParent


class Labs:
    """Starts a warm parent for each lab when its first suite runs."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._started: dict[Path, tuple[socket.socket, confinement.Policy, Answers]] = {}

    def load(self, suite: Path, exercise: str, submission: Path | None, unconfined: bool) -> LoadedProgram:
        """Return the exercise's program from `submission`, or from the solutions if that is None."""
        if suite.parent not in self._started:
            try:
                self._start(suite.parent, submission, unconfined)
            except (CourseError, Refused, OSError) as error:
                pytest.fail(str(error), pytrace=False)
        spawner, policy, answers = self._started[suite.parent]
        return load(spawner, policy, answers.program(exercise))

    def _start(self, folder: Path, submission: Path | None, unconfined: bool) -> None:
        course = find_course(folder)
        lab = course.lab(folder.name)
        if submission:
            answers = read_work(lab, [file_entry(submission)]).answers
        else:
            answers = answers_from(lab, solutions(course.master(lab.name), lab.runs))
        layers = confinement.required() if submission and not unconfined else confinement.offered()
        setup = sandbox_setup(course, lab, layers)
        parent = self._stack.enter_context(closing(WarmParent(setup)))
        spawner = self._stack.enter_context(parent.new_spawner())
        self._started[folder] = spawner, setup.policy, answers
