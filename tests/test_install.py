"""The package as an instructor installs it: in a new environment, outside the checkout, with no extras."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from autograder.report import read_report

pytestmark = pytest.mark.install
ROOT = Path(__file__).parents[1]
LAB = "text_classification"
# An answer that runs the solution out of the master that the package holds.
COPYING = """import json
def build_bow_matrix(documents, vocab):
    cells = json.load(open({master!r}))["cells"]
    found = dict(globals())
    exec("".join(next(cell for cell in cells if cell["id"] == "build_bow_matrix")["source"]), found)
    return found["build_bow_matrix"](documents, vocab)
"""


def run(*command, cwd):
    result = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", "dist", ROOT, cwd=folder)
    run(sys.executable, "-m", "venv", ".", cwd=folder)
    run(
        "bin/pip", "install", "--constraint", ROOT / "constraints.txt", *folder.glob("dist/*.whl"), cwd=folder
    )
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_init_release_and_grade(environment, tmp_path, source):
    if source == "git":
        run("bin/pip", "install", "--force-reinstall", "--no-deps", f"git+{ROOT.as_uri()}", cwd=environment)
    autograder, course = environment / "bin/autograder", tmp_path / "course"
    run(autograder, "init", course, cwd=tmp_path)
    run(autograder, "release", cwd=course)
    run(autograder, "grade", "language_models", "solutions/language_models/language_models.ipynb", cwd=course)
    assert read_report(course / "reports/language_models/language_models.json").score == 95

    (master,) = environment.glob(f"lib/*/site-packages/autograder/starter/source/{LAB}/{LAB}.ipynb")
    notebook = json.loads((course / f"solutions/{LAB}/{LAB}.ipynb").read_bytes())
    cell = next(cell for cell in notebook["cells"] if cell["id"] == "build_bow_matrix")
    cell["source"] = COPYING.format(master=str(master))
    (tmp_path / "copying.ipynb").write_text(json.dumps(notebook))
    run(autograder, "grade", LAB, tmp_path / "copying.ipynb", "--out", "out", cwd=course)
    report = read_report(course / "out/copying.json")
    assert report.score == 50
    assert report.exercises[0].checks[0].message.startswith("Your code raised PermissionError")
