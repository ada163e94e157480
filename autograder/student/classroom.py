"""`python check.py`. In GitHub Actions it also reports in GitHub Classroom's format."""

import argparse
import base64
import io
import json
import os
import sys
from pathlib import Path

from autograder.errors import GraderError
from autograder.student.checks import Checked, check_folder, load_forbidden, load_lab, load_seconds
from autograder.student.display import as_markdown, as_text


def main(repository: Path, checks: Path) -> int:
    """Check the notebook in `repository`, and return the exit code. `checks` is the folder of lab.json.

    The code is 0 if all is done, 1 if something is still to do, and 2 if the checks can't run.
    """
    parser = argparse.ArgumentParser(description="Read your notebook as the grader will, and check it.")
    parser.add_argument(
        "--seconds", type=int, default=load_seconds(checks), help="the time limit of each check"
    )
    parser.add_argument("--actions", action="store_true", help="also report to GitHub Actions")
    options = parser.parse_args()
    if not 0 < options.seconds <= 3600:
        parser.error("--seconds must be from 1 to 3600")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a Windows code page lacks most characters
    try:
        checked = check_folder(
            load_lab(checks), repository, options.seconds, forbidden=load_forbidden(checks)
        )
    except (GraderError, ModuleNotFoundError) as error:
        advice = "" if isinstance(error, GraderError) else ". Run: pip install -r requirements.txt"
        print(f"{error}{advice}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    print(as_text(checked))
    if options.actions:
        _append("GITHUB_STEP_SUMMARY", as_markdown(checked, os.environ))
        _append("GITHUB_OUTPUT", f"result={reporter_result(checked)}\n")
        print(notices(checked))
    return 0 if checked.complete else 1


def notices(checked: Checked) -> str:
    """Return the two lines by which GitHub Classroom reads a score from a workflow's log."""
    score, most = f"{checked.score:g}", f"{checked.max_score:g}"
    return (
        f"::notice title=Autograding complete::Points {score}/{most}\n"
        f'::notice title=Autograding report::{{"totalPoints":{score},"maxPoints":{most}}}'
    )


def reporter_result(checked: Checked) -> str:
    """Return the result in the form that classroom-resources/autograding-grading-reporter reads."""
    failure = "fail" if checked.file else "error"
    tests = [
        {
            "name": item.name,
            "status": failure if item.problem else "pass",
            "score": item.score,
            # The reporter prints a message raw, so none of the student's text may be in it.
            "message": "See the job's summary." if item.problem else "",
        }
        for item in checked.items
    ]
    status = "pass" if checked.complete else failure
    result = {"version": 1, "status": status, "max_score": checked.max_score, "tests": tests}
    return base64.b64encode(json.dumps(result).encode()).decode()


def _append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        file.write(text)
