"""What a release offered to import stays importable, and the reference lists it."""

import pkgutil
from pathlib import Path

import pytest

SUITE = "check oracle tensor Layer Remote Result Shown Target Tensor".split()
SUITE += ["AnswerRaised", "as_array", "fetch_model", "mismatch"]
METHODS = {
    "Target": "raises repeat draws gradients make prop",
    "Remote": "method do get layers load",
    "Result": "expect expect_type array unpack about expect_that expect_unchanged",
    "Layer": "path",
}
PATHS = [
    *(f"autograder.suite.{name}" for name in SUITE),
    "autograder.authoring.passes.BlankSolutions",
    "autograder.authoring.passes.RemoveMarkers",
    "autograder.results.passes.RegisterLab",
    "autograder.results.passes.GradeAnswers",
    "autograder.results.passes.GetFinalGrades",
    "autograder.results.passes.ExportFinalGrades",
    "autograder.cli.main",
    "autograder.grading.compare.as_array",
    "autograder.grading.compare.mismatch",
    "autograder.grading.session.AnswerRaised",
    "autograder.grading.setup.fetch_model",
]


@pytest.mark.parametrize("path", PATHS)
def test_a_public_path_is_importable_and_listed(path):
    assert callable(pkgutil.resolve_name(path))
    module, _, name = path.rpartition(".")
    lines = (Path(__file__).parents[1] / "docs/reference.md").read_text().splitlines()
    assert any(f"`{module}`" in line and f"`{name}`" in line for line in lines)


@pytest.mark.parametrize("owner", METHODS)
def test_the_methods_of_what_a_suite_imports(owner):
    for method in METHODS[owner].split():
        assert callable(pkgutil.resolve_name(f"autograder.suite.{owner}.{method}"))
