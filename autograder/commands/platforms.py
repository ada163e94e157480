"""Commands for GitHub, Classroom 50 and Gradescope."""

import math
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from autograder.commands import github
from autograder.commands.console import say
from autograder.commands.options import LabName
from autograder.errors import CourseError

app = typer.Typer()


class Visibility(StrEnum):
    after_due_date = "after_due_date"
    after_published = "after_published"


@app.command()
def template(
    lab: LabName,
    out: Annotated[Path | None, typer.Option(help="A new folder. By default, build/template/LAB.")] = None,
    workflow: Annotated[
        bool, typer.Option(help="Check each push. Leave it out where Classroom 50 does so.")
    ] = True,
) -> None:
    """Turn a lab's release into the repository that students start from."""
    from autograder.course import find_course
    from autograder.platforms.handouts import write_template

    course = find_course()
    out = out or course.root / "build/template" / lab
    write_template(course, lab, out, workflow)
    say(f"{out} is a git repository with one commit. Push it to GitHub, and mark it as a template there.")


@app.command()
def classroom50(
    lab: LabName,
    out: Annotated[Path | None, typer.Option(help="A new folder. By default, build/classroom50/LAB.")] = None,
) -> None:
    """Write a Classroom 50 grader that runs a lab's visible checks."""
    from autograder.course import find_course
    from autograder.platforms.handouts import write_classroom50
    from autograder.platforms.libraries import PYTHON

    course = find_course()
    out = out or course.root / "build/classroom50" / lab
    write_classroom50(course, lab, out)
    say(f"The grader is in {out}. In your classroom50 repository it is CLASSROOM/autograders/ASSIGNMENT/.")
    say(f"Set the assignment's Python to {PYTHON}, for which its libraries are pinned.")


app.add_typer(github.app)


@app.command()
def merge(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="The shards' folders, or one that holds them.")
    ],
    out: Annotated[Path, typer.Option(help="Write the whole class's reports here.")],
) -> None:
    """Join the reports of `grade --shard`. Stops if a shard is missing."""
    from autograder.platforms.merge import merged_reports
    from autograder.report import write_report

    reports = merged_reports(folders)
    if stale := {path.stem for path in out.glob("*.json")} - {report.student for report in reports}:
        raise CourseError(
            f"{out} holds {min(stale)}.json, which no shard lists. Remove it, or choose another --out."
        )
    out.mkdir(parents=True, exist_ok=True)
    for report in reports:
        write_report(report, out)
    graded = sum(report.status == "graded" for report in reports)
    say(f"Merged into {out}: {graded} graded, {len(reports) - graded} not graded.")


@app.command()
def gradescope(
    lab: LabName,
    out: Annotated[Path | None, typer.Option(help="The zip. By default, build/gradescope/LAB.zip.")] = None,
    visibility: Annotated[
        Visibility, typer.Option(help="When students see the hidden checks' results.")
    ] = Visibility.after_due_date,
) -> None:
    """Build a Gradescope autograder with a lab's hidden suites."""
    from autograder.course import find_course
    from autograder.files import write_whole
    from autograder.platforms.gradescope.archive import build_zip

    course = find_course()
    out = out or course.root / f"build/gradescope/{lab}.zip"
    if out.suffix != ".zip":
        raise CourseError(f"--out names a file that ends in .zip, and {out} does not.")
    write_whole(out, build_zip(course, lab, visibility))
    say(f"Upload {out} to Gradescope. It holds the solutions, so keep it from students.")
    # 1 GB for the grader with torch and a small model, 1 GB to spare, and what an answer may take.
    memory = 2 + math.ceil(course.settings.limits.memory_mb / 1024)
    say(f"Set its points to {course.lab(lab).max_score:g}, and its memory to at least {memory} GB.")
