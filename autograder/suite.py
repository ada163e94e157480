"""What a hidden suite imports. Its checks also take the fixtures `answer`, `rng` and `files`."""

import functools
import pickle
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np
import pytest
from numpy.typing import ArrayLike, DTypeLike

from autograder.grading.compare import as_array, mismatch
from autograder.grading.failure import AnswerRaised, Shown
from autograder.grading.plots import Plot
from autograder.grading.result import Result
from autograder.grading.target import Layer, Remote, Target
from autograder.grading.worker_setup import fetch_model
from autograder.sandbox.wire import Tensor

__all__ = [
    "AnswerRaised",
    "Layer",
    "Plot",
    "Remote",
    "Result",
    "Shown",
    "Target",
    "Tensor",
    "as_array",
    "check",
    "fetch_model",
    "mismatch",
    "oracle",
    "tensor",
]

P = ParamSpec("P")
T = TypeVar("T")


def check(
    *, weight: float, hint: str, supporting: bool = False, hidden: bool = False
) -> pytest.MarkDecorator:
    """Mark a test as a check. Its docstring's first line is the title that students read.

    A `supporting` check, such as "leaves its arguments alone", is one that an answer which does nothing
    could pass. It earns its weight only if some other check passes too.

    A `hidden` check hands over data that students must never see. Its report shows only its metric.

    Example:
        @check(weight=3, hint="Divide by the number of doses.")
    """
    if weight <= 0 or not hint:
        raise ValueError("a check needs a positive weight and a hint")
    return pytest.mark.check(weight=weight, hint=hint, supporting=supporting, hidden=hidden)


def oracle(function: Callable[P, T]) -> Callable[P, T]:
    """Make a pure function remember its results, so that it runs once for a whole class.

    Callers share each result, so a check must not change it.

    Example:
        @oracle
        def slow_mean(doses): ...
    """
    results: dict[bytes, T] = {}

    @functools.wraps(function)
    def remembered(*args: P.args, **kwargs: P.kwargs) -> T:
        key = pickle.dumps((args, kwargs))
        if key not in results:
            results[key] = function(*args, **kwargs)
        return results[key]

    return remembered


def tensor(data: ArrayLike, dtype: DTypeLike | None = None, requires_grad: bool = False) -> Tensor:
    """Return an argument that the answer receives as a torch tensor. Floats are float32 by default.

    Example:
        answer(tensor([[0.5, 2.0]]), tensor([1, 0], "int64"))
    """
    array: Any = np.array(data, dtype)
    return Tensor(
        array.astype(np.float32) if dtype is None and array.dtype.kind == "f" else array, requires_grad
    )
