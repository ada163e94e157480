"""Why a grade may not be final yet, and the way out of each such hold."""

from dataclasses import dataclass
from typing import Literal

Reason = Literal[
    "refused",
    "grader error",
    "out of date",
    "missing",
    "handed in twice",
    "older file",
    "newer work",
    "doubt",
    "lateness",
    "slip days",
    "nbgrader date",
    "stray mark",
    "points changed",
    "invalid mark",
    "unconfirmed mark",
    "flagged",
    "unmarked",
]
NEXT_STEPS: dict[Reason, str] = {
    "refused": "Ask for the file again and grade it, or clear this with a score of your own.",
    "grader error": "Mend the cause and grade again, or clear this with a score of your own.",
    "out of date": "Grade again, or clear this to keep the scores as they are.",
    "missing": "Grade their work when it comes, or clear this with a score of your own.",
    "handed in twice": "Clear this for the submission that should count.",
    "older file": "Grade the newest file again, or clear this if the older file should count.",
    "newer work": "Download the submissions again and grade them, or clear this if the file is the same.",
    "doubt": "Look at the submission, and clear this if its scores are right.",
    "lateness": "In course.toml, give the lab `due` and a table of `times` or Moodle's `worksheet`, "
    'or give the student the extension "waived". Or clear this to accept the lateness as it is shown.',
    "slip days": "Settle the earlier lab, or clear this to accept the slip days as they are shown.",
    "nbgrader date": "Only course.toml counts. Put the date there, or clear this to drop it.",
    "stray mark": "Move the marks with `autograder move-marks LAB OLD NEW`, or clear this to drop them.",
    "points changed": "Scale the marks with `autograder rescale LAB NAME`, or clear this to keep them.",
    "invalid mark": "Correct the mark. If large extra credit is meant, clear this.",
    "unconfirmed mark": "Read the answer again. Then change the mark, or clear this to confirm it.",
    "flagged": "Look at the answer, and take the flag off or clear this.",
    "unmarked": "Mark them with `autograder mark`.",
}
# Work under one of these holds has no scores, so only a score from a person can clear it.
WITHOUT_SCORES: tuple[Reason, ...] = ("refused", "grader error", "missing", "out of date")
# While one of these stands, the days that a student was late may still change.
ABOUT_TIME: tuple[Reason, ...] = ("handed in twice", "older file", "newer work", "lateness", "nbgrader date")
# These are about one answer's mark, so they end with a new mark.
ABOUT_A_MARK: tuple[Reason, ...] = (
    "points changed",
    "invalid mark",
    "unconfirmed mark",
    "flagged",
    "unmarked",
)


@dataclass(frozen=True, slots=True)
class Hold:
    detail: str
    facts: str = ""  # a clearance lasts until these change
