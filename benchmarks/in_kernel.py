"""Runs the hidden suites inside a notebook's own kernel, which is how nbgrader and Otter check answers.

The checks and their inputs are ours, without the worker, the confinement, pytest's loop or the diagnosis.
"""

import functools
import importlib
import inspect
import itertools
import sys
from pathlib import Path
from typing import Any

import numpy as np

from autograder.grading import scoring
from autograder.grading.failure import AnswerRaised, Call, CheckFailed
from autograder.grading.outcome import CheckOutcome, SuiteOutcome
from autograder.grading.plugin import check_seed
from autograder.grading.target import Target
from autograder.sandbox import wire
from autograder.sandbox.worker import Operations

_LIMIT = 1 << 30


class _Here:
    """Takes the place of a `LoadedProgram` and its worker."""

    def __init__(self, namespace: dict[str, Any], props: dict[str, Any]) -> None:
        self._operations = Operations({}, props)
        self._operations._namespace = namespace
        self.next_call = itertools.count(1).__next__

    def request(self, call: Call, operation: str, *, new_clock: bool = False, **fields: object) -> Any:
        try:
            fields = wire.decode(wire.encode(fields, _LIMIT), self._operations._revive)
            return wire.decode(wire.encode(getattr(self._operations, operation)(**fields), _LIMIT))
        except Exception as error:
            raised = AnswerRaised(str(error), {})
            raised.types = [kind.__name__ for kind in type(error).__mro__]
            raise raised from error


@functools.cache
def _props(suites: str, models: tuple[tuple[str, str], ...]) -> dict[str, Any]:
    props: dict[str, Any] = {}
    exec(Path(suites, "props.py").read_text(encoding="utf-8"), props)
    props["warm"]({name: Path(folder) for name, folder in models})
    return props


def share(namespace: dict[str, Any], exercise: str, suites: str, models: dict[str, str], seed: int) -> float:
    """Return the part of its points that the notebook's answer earns."""
    sys.path.append(str(Path(suites).parent))
    suite = importlib.import_module(f"{Path(suites).name}.test_{exercise}")
    here: Any = _Here(namespace, _props(suites, tuple(models.items())))

    def call(function: Any, fixtures: dict[str, Any]) -> Any:
        names = inspect.signature(function).parameters
        for name in names:
            if name not in fixtures:
                fixtures[name] = call(inspect.unwrap(getattr(suite, name)), fixtures)
        return function(*(fixtures[name] for name in names))

    outcomes = []
    for name, check in vars(suite).items():
        if name.startswith("test_"):
            rng = np.random.default_rng(check_seed(seed, "inputs", exercise, name))
            failure = None
            try:
                call(check, {"answer": Target(here, (None, exercise), exercise), "rng": rng})
            except CheckFailed as error:
                failure = error.failure
            outcomes.append(CheckOutcome(name, name, **check.pytestmark[0].kwargs, failure=failure))
    return scoring.share(SuiteOutcome(tuple(outcomes)))
