"""Commands for writing and releasing labs."""

from typing import Annotated

import typer

from autograder.commands.adopt import release_one
from autograder.commands.console import problem, say, table
from autograder.commands.options import Jobs, Labs
from autograder.errors import CourseError

app = typer.Typer()


@app.command()
def release(
    labs: Labs = None,
    check: Annotated[
        bool, typer.Option("--check", help="Change nothing; fail if the built trees are stale.")
    ] = False,
) -> None:
    """Build release/ and solutions/, if the solution scores 100%, the blanks 0%, and nothing leaks."""
    from autograder.course import find_course
    from autograder.usecases.release import chosen_labs, release_labs, stale_folders

    course = find_course()
    skipped = {} if labs else course.misnamed()
    labs = chosen_labs(course, labs or ())
    for reason in skipped.values():
        problem(f"Not released: {reason}")
    if check:
        stale = stale_folders(course, labs)
        for folder in stale:
            problem(f"{folder} is stale. Run `make release`, and commit the result.")
        raise typer.Exit(1 if stale else 0)
    own = [lab for lab in labs if not course.is_adopted(lab)]
    released = [release_one(course, lab) for lab in labs if lab not in own]
    release_labs(course, own)
    for lab in own:
        say(f"{lab}: the solution scores 100%, the blanks 0%, and nothing leaks. Hand out release/{lab}/.")
        if files := [path for path, _ in course.lab(lab).files]:
            more = f" and {len(files) - 10} more" if len(files) > 10 else ""
            say(f"Beside the notebook, students get {', '.join(files[:10])}{more}.")
    if not all(released):
        raise typer.Exit(2)


@app.command()
def run(labs: Labs = None) -> None:
    """Execute the solutions from top to bottom, and render them as HTML in build/run/."""
    import time

    from nbclient.exceptions import CellExecutionError

    from autograder.authoring.run import run_notebook
    from autograder.course import find_course
    from autograder.master.files import lab_files
    from autograder.running import copy_files

    course = find_course()
    for lab in labs or course.lab_names:
        course.master(lab)
        if not course.solution_path(lab).exists():
            raise CourseError(f"{lab} has no solutions yet. Run `autograder release {lab}` first.")
        out, start = course.root / "build" / "run" / lab, time.monotonic()
        say(f"Running {lab} ...")
        copy_files(lab_files(course.solution_path(lab).parent), out)
        try:
            run_notebook(course.solution_path(lab), out, {})
        except CellExecutionError as error:
            problem(f"{lab} stopped with {error.ename}: {error.evalue}\nSee {out / f'{lab}.ipynb'}.")
            raise typer.Exit(1) from error
        say(f"{lab} ran in {time.monotonic() - start:.0f} s: {out / f'{lab}.html'}")


@app.command()
def audit(
    labs: Labs = None,
    mutants: Annotated[
        bool, typer.Option("--mutants", help="Also try mechanical changes to the solutions.")
    ] = False,
    pairs: Annotated[
        int, typer.Option(min=0, help="Also try this many pairs of known mistakes in each exercise.")
    ] = 0,
    seeds: Annotated[int, typer.Option(min=1, help="Try this many seeds, from the course's on.")] = 1,
    exercise: Annotated[list[str] | None, typer.Option(help="Only this exercise. May be repeated.")] = None,
    verbose: Annotated[
        bool, typer.Option("--verbose", help="Show which checks each wrong answer fails.")
    ] = False,
    jobs: Jobs = None,
) -> None:
    """Run the known right and wrong answers against the suites."""
    from autograder.authoring.audit import Audit, audit_answers, audit_mutants
    from autograder.authoring.credit import audit_idle_answers, audit_pairs
    from autograder.course import find_course
    from autograder.grading.grader import Grader
    from autograder.sandbox.confinement import offered

    course = find_course()
    by_mistakes = course.settings.scoring == "mistakes"
    if pairs and not by_mistakes:
        raise CourseError('--pairs tries the rule "mistakes". Set scoring = "mistakes" in course.toml.')
    columns = ["right accepted", "wrong caught", "diagnosed"]
    columns += ["mutants killed", "equivalent"] if mutants else []
    columns += ["idle unpaid"] if by_mistakes else []
    columns += ["pairs in order"] if pairs else []
    chosen = {lab: course.lab(lab).names for lab in labs or course.lab_names}
    if unknown := set(exercise or ()).difference(*chosen.values()):
        raise CourseError(f"There is no exercise {min(unknown)!r} in {' or '.join(chosen)}.")
    sound = True
    for lab, names in chosen.items():
        audits = [Audit(name) for name in names if not exercise or name in exercise]
        with Grader(course, lab, offered(), jobs=jobs) as grader:
            for audit in audits:
                for seed in range(grader.seed, grader.seed + seeds):
                    audit_answers(grader, audit, seed)
                if mutants:
                    audit_mutants(grader, audit, grader.seed)
                if by_mistakes:
                    audit_idle_answers(grader, audit, grader.seed)
                    audit_pairs(grader, audit, grader.seed, pairs)
        rows = [[audit.exercise, *(audit.row()[title] for title in columns)] for audit in audits]
        table([lab, *columns], rows)
        for audit in audits:
            if verbose:
                for detail in audit.details:
                    say(f"{audit.exercise}, {detail}")
            for text in audit.problems:
                problem(f"{audit.exercise}, {text}")
                sound = False
    raise typer.Exit(0 if sound else 1)
