"""The command that takes on a course from nbgrader."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from autograder.commands.console import problem, say, table
from autograder.errors import CourseError

if TYPE_CHECKING:
    from autograder.course import Course

app = typer.Typer()


@app.command()
def adopt() -> None:
    """In an nbgrader course's folder, add what the engine needs, and list every problem."""
    from autograder.platforms.nbgrader import adopt as adopting

    root = Path.cwd().resolve()
    adoption = adopting.adopt(root)
    rows = []
    for assignment in adoption.assignments:
        lab = assignment.lab
        points = lab.max_score + sum(question.points for question in lab.questions)
        counts = (len(assignment.notebooks), len(lab.exercises), len(lab.questions), points)
        rows.append([lab.name, *(f"{count:g}" for count in counts)])
    table(["lab", "notebooks", "test cells", "marked by hand", "points"], rows)
    for path in adoption.written:
        say(f"Wrote {path.relative_to(root)}")
    if not adoption.written:
        say("The course was adopted before, so nothing was written.")
    for text in adoption.problems:
        problem(text)
    submitted = adoption.assignments[0].config.folder("submitted").name
    say(f"Next: `autograder release LAB` hands one out, and `autograder grade LAB {submitted}` grades it.")
    raise typer.Exit(1 if adoption.problems else 0)


def release_one(course: "Course", lab: str) -> bool:
    """Release an adopted lab, or print its problems, which hold up no other lab. Return which it was."""
    from autograder.usecases.release import release_adopted_lab

    try:
        remarks = release_adopted_lab(course, lab)
    except CourseError as error:
        problem(f"{error}\n{lab} was not released.")
        return False
    for remark in remarks:
        say(remark)
    folder = course.nbgrader.folder("release").name
    say(f"{lab}: the solutions pass every test. Hand out {folder}/{lab}/.")
    return True
