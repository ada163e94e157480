"""The pytest plugin: gives checks their fixtures. Under plain pytest it runs them on one notebook."""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pytest

if TYPE_CHECKING:
    from autograder.grading.loaded import LoadedProgram
    from autograder.grading.standalone import Labs
    from autograder.grading.target import Target

# A suite process puts these in pytest's stash. Where they are absent, the fixtures work them out.
LOADED = pytest.StashKey["LoadedProgram"]()
SEED = pytest.StashKey[int]()


def exercise_of(path: Path) -> str:
    """Return the name of the exercise that a suite's file is for."""
    return path.stem.removeprefix("test_")


def is_hidden(item: pytest.Item) -> bool:
    """Tell whether a check hands over data that students must never see."""
    marker = item.get_closest_marker("check")
    return bool(marker and marker.kwargs["hidden"])


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add the options for running the suites under plain pytest."""
    parser.addoption(
        "--submission", type=Path, help="run the hidden suites on this notebook, not the solutions"
    )
    parser.addoption("--hidden-seed", type=int, help="draw hidden inputs from this seed, not course.toml's")
    parser.addoption(
        "--unconfined", action="store_true", help="run a submission even where it can't be confined"
    )


def pytest_configure(config: pytest.Config) -> None:
    """Register the `check` marker, and import a course's suites as the grader does."""
    config.addinivalue_line("markers", "check(weight, hint, supporting, hidden): one check of a hidden suite")
    if (config.rootpath / "course.toml").is_file():
        # As the grader does: suites import their helpers relatively, and two labs' may share a name.
        config.option.importmode = "importlib"


def check_seed(seed: int, purpose: str, exercise: str, check: str) -> int:
    """Return a seed for one check. It depends on no other check, so adding a check changes none."""
    return int.from_bytes(hashlib.sha256(f"{seed} {purpose} {exercise} {check}".encode()).digest()[:7])


def _seed_for(request: pytest.FixtureRequest, purpose: str) -> int:
    seed = request.config.stash.get(SEED, request.config.getoption("hidden_seed"))
    if seed is None:
        from autograder.course import find_course

        seed = find_course(request.path).settings.seed
    return check_seed(seed, purpose, exercise_of(request.path), request.node.name)


@pytest.fixture
def rng(request: pytest.FixtureRequest) -> np.random.Generator:
    """Return the seeded generator from which this check draws its hidden inputs."""
    return np.random.default_rng(_seed_for(request, "inputs"))


@pytest.fixture(scope="module")
def files(request: pytest.FixtureRequest) -> Path:
    """Return the folder of the lab's master, which holds the files that students get."""
    suites = request.path.parent
    return suites.parents[2] / "source" / suites.name


@pytest.fixture
def answer(request: pytest.FixtureRequest) -> "Target":
    """Start the check, and return the function, class or variable that its suite is named for."""
    from autograder.grading.target import Target

    loaded = request.config.stash.get(LOADED, None) or request.getfixturevalue("_own_program")
    loaded.begin(_seed_for(request, "worker"), is_hidden(request.node))
    return Target(loaded, (None, loaded.program.exercise), loaded.program.exercise)


@pytest.fixture(scope="session")
def _labs() -> Iterator["Labs"]:
    from autograder.grading.standalone import Labs

    with ExitStack() as stack:
        yield Labs(stack)


@pytest.fixture(scope="module")
def _own_program(request: pytest.FixtureRequest, _labs: "Labs") -> Iterator["LoadedProgram"]:
    options = request.config.option
    loaded = _labs.load(request.path, exercise_of(request.path), options.submission, options.unconfined)
    with closing(loaded):
        yield loaded
