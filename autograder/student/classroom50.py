"""The visible checks as a Classroom 50 grader, which runs in the student's checkout."""

import importlib
import json
import math
import os
import subprocess
import sys
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from autograder.student.checks import Checked, check_folder, load_forbidden, load_lab, load_seconds
from autograder.student.display import as_markdown, as_text

TORCH_INDEX = "https://download.pytorch.org/whl/cpu"


def main(checks: Path) -> None:
    """Check the notebook in the working folder, and write the two files that Classroom 50 publishes."""
    _install((checks / "requirements.txt").read_text(encoding="utf-8").splitlines())
    checked = check_folder(
        load_lab(checks), Path.cwd(), load_seconds(checks), checks / "files", load_forbidden(checks)
    )
    print(as_text(checked))
    Path("result.json").write_text(json.dumps(result(checked, os.environ), indent=1), encoding="utf-8")
    Path("release-body.md").write_text(as_markdown(checked, os.environ), encoding="utf-8")


def result(checked: Checked, variables: Mapping[str, str]) -> dict[str, Any]:
    """Return the content of result.json. `variables` are those that Classroom 50's runner sets."""
    # Classroom 50 takes only integers.
    scores = [(math.ceil(item.score), math.ceil(item.points)) for item in checked.items]
    return {
        "schema": "classroom50/result/v1",
        "classroom": variables["CLASSROOM"],
        "assignment": variables["ASSIGNMENT"],
        "assignment_type": variables.get("ASSIGNMENT_TYPE") or "individual",
        "owner": variables.get("OWNER") or variables["USERNAME"],
        "submission": variables["SUBMISSION_TAG"],
        "commit": variables["COMMIT_URL"],
        "release": variables["RELEASE_URL"],
        "review": variables.get("REVIEW_URL") or variables["COMMIT_URL"],
        # Classroom 50 replaces this with the date of the commit.
        "datetime": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "score": sum(score for score, _ in scores),
        "max-score": sum(most for _, most in scores),
        "tests": [
            {
                "test-name": f"{item.name} (provisional)",
                "passed": not item.problem,
                "score": score,
                "max-score": most,
            }
            for item, (score, most) in zip(checked.items, scores, strict=True)
        ],
    }


def _install(requirements: list[str]) -> None:
    missing = [line for line in requirements if not any(metadata.distributions(name=line.split("==")[0]))]
    pip = [sys.executable, "-I", "-m", "pip", "install", "--quiet"]
    # On Linux, PyPI's torch brings gigabytes of CUDA.
    if torch := [line for line in missing if line.startswith("torch==")]:
        index = os.environ.get("TORCH_INDEX", TORCH_INDEX)
        subprocess.run([*pip, "--no-deps", "--index-url", index, *torch], check=True)
    if missing:
        subprocess.run([*pip, *missing], check=True)
        importlib.invalidate_caches()
