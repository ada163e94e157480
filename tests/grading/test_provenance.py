"""An exercise's digest changes with whatever in the course decides its score, and with nothing else."""

import shutil
import subprocess
import sys

import pytest

from autograder.course import find_course
from autograder.grading.provenance import suite_digests

EVERY = {"mean_dose", "spread", "Chart"}
SUITES = "tests/hidden/toy"


def digests(root):
    course = find_course(root)
    return suite_digests(course, course.lab("toy"))


def changed_by(toy, file, old, new):
    before, path = digests(toy.root), toy.root / file
    text = path.read_text() if path.exists() else ""
    assert old in text
    toy.save(file, text.replace(old, new, 1).encode())
    return {name for name, digest in digests(toy.root).items() if digest != before[name]}


@pytest.mark.parametrize(
    ("file", "old", "new", "expected"),
    [
        (f"{SUITES}/test_spread.py", "weight=5", "weight=4", {"spread"}),
        (f"{SUITES}/helpers.py", "", "SHARED = 1", EVERY),
        (f"{SUITES}/data/doses.csv", "", "1,2", EVERY),
        (f"{SUITES}/props.py", "", "SHARED = 1", EVERY),
        ("tests/hidden/conftest.py", "", "SHARED = 1", EVERY),
        (f"{SUITES}/answers/mean_dose.toml", "np.mean", "np.average", {"spread", "Chart"}),
        ("course.toml", "memory_mb = 256", "memory_mb = 300", EVERY),
        ("source/toy/toy.ipynb", "strip()", "rstrip()", EVERY),
        ("source/toy/toy.ipynb", '"points": 6', '"points": 7', {"spread"}),
        (f"{SUITES}/answers/mean_dose.toml", "the total, not", "the sum, not", set()),
        (f"{SUITES}/__pycache__/helpers.pyc", "", "x", set()),
        (f"{SUITES}/.DS_Store", "", "x", set()),
        ("tests/hidden/other/test_double.py", "21", "22", set()),
        ("source/toy/toy.ipynb", "# Doses", "# Dosage", set()),
        ("course.toml", "seed = 1", "seed = 2", set()),
    ],
)
def test_an_edit(toy, file, old, new, expected):
    assert changed_by(toy, file, old, new) == expected


def test_a_suite_that_another_imports_counts_for_both(toy):
    changed_by(toy, f"{SUITES}/test_Chart.py", "", "from .test_spread import np\n")
    changed_by(toy, f"{SUITES}/test_spread.py", "", "from . import test_mean_dose as earlier\n")
    assert changed_by(toy, f"{SUITES}/test_mean_dose.py", "size=5", "size=6") == EVERY
    assert changed_by(toy, f"{SUITES}/test_spread.py", "size=3", "size=4") == {"spread", "Chart"}


def test_a_windows_checkout_in_another_folder_has_the_same_digests(toy, tmp_path):
    copy = shutil.copytree(toy.root, tmp_path / "elsewhere")
    for path in copy.rglob("*.*"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert digests(copy) == digests(toy.root)


def test_no_slow_library_is_imported():
    code = "import sys, autograder.grading.provenance; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"pytest", "numpy", "torch"}.isdisjoint(modules)
