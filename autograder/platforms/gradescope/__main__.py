"""What setup.sh and run_autograder call, with `prepare` or `grade` and the folder /autograder."""

import json
import os
import sys
from pathlib import Path
from typing import cast

from autograder.course import find_course
from autograder.errors import CourseError, GraderError
from autograder.files import write_whole
from autograder.grading.batch import grade_submission
from autograder.grading.grader import Grader
from autograder.grading.known import answers_from
from autograder.intake.entries import folder_entries
from autograder.intake.submission import Submission
from autograder.platforms.gradescope.results import results
from autograder.report import Receipt
from autograder.results.ruled import RULINGS, ruled_report
from autograder.sandbox import confinement
from autograder.settings import Scoring


def prepare(root: Path) -> None:
    """Fetch the lab's models, and fail the image's build unless the solution earns full marks in it."""
    with _grader(root) as grader:
        for exercise in grader.grade(answers_from(grader.lab, grader.solutions)):
            if exercise.outcome != "passed":
                raise GraderError(f"The solution of {exercise.name} does not pass here.")
        print(f"The solution earns full marks. Confinement: {', '.join(grader.layers)}.")


def grade(root: Path) -> None:
    """Grade the submission under `root`, and write results/results.json there."""
    path = root / "results/results.json"
    path.unlink(missing_ok=True)
    submission = Submission("submission", tuple(folder_entries(root / "submission")), Receipt())
    with _grader(root) as grader:
        report = grade_submission(grader, submission)
    report = ruled_report(report, RULINGS.validate_json((root / "source/rulings.json").read_bytes()))
    print(f"Status: {report.status}. Confinement: {', '.join(grader.layers)}.")
    write_whole(path, json.dumps(results(report, _setting(root, "visibility")), indent=1))


def _grader(root: Path) -> Grader:
    if os.geteuid() == 0:
        # Without Landlock, this is what keeps answers from the suites, the submission and the results.
        root.chmod(0o700)
        layers = (*confinement.offered(), confinement.SECOND_USER)
    else:
        layers = confinement.required()
    course = find_course(root / "source/course")
    scoring = cast(Scoring, _setting(root, "scoring"))
    return Grader(
        course, _setting(root, "lab"), layers, jobs=1, cache=False, protected=[root], scoring=scoring
    )


def _setting(root: Path, name: str) -> str:
    return (root / f"source/{name}.txt").read_text(encoding="utf-8").strip()


if __name__ == "__main__":
    try:
        {"prepare": prepare, "grade": grade}[sys.argv[1]](Path(sys.argv[2]))
    except (CourseError, GraderError) as error:
        # Without results Gradescope says that the autograder failed. A score would pass for a grade.
        sys.exit(str(error))
