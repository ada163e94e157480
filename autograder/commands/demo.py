"""The whole path in one command, on a synthetic class."""

import contextlib
import shlex
import shutil
import sys

import typer

from autograder.commands.console import say

app = typer.Typer()


@app.command()
def demo() -> None:
    """Release the labs and grade a synthetic class, in a copy of the course under build/demo/."""
    from autograder.authoring.samples import write_sample_class
    from autograder.commands.authoring import release
    from autograder.commands.grading import grade_paths
    from autograder.course import find_course
    from autograder.sandbox.confinement import offered
    from autograder.usecases.grades import write_class_report, write_feedback

    # A copy, so that no synthetic student enters the real gradebook.
    course = find_course()
    real, settings = course.root, course.settings
    root = real / "build" / "demo"
    if root.exists():
        shutil.rmtree(root)
    for folder in ("source", "tests/hidden"):
        shutil.copytree(real / folder, root / folder, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(real / "nbgrader_config.py", root)
    # The roster and the due dates are the real class's, so they stay behind.
    limits = "".join(f"{name} = {value}\n" for name, value in settings.limits)
    text = f'seed = {settings.seed}\nscoring = "{settings.scoring}"\n\n[limits]\n{limits}'
    (root / "course.toml").write_text(text, encoding="utf-8")

    course = find_course(root)
    with contextlib.chdir(root):
        release()
    graded, pages = True, []
    for lab in course.lab_names:
        write_sample_class(course, lab, root / "submitted")
        graded &= grade_paths(course, lab, [root / "submitted"], offered(), verbose=True)
        pages += [f"{lab}, feedback pages: {write_feedback(course, lab)[0]}"]
        pages += [f"{lab}, class report:   {write_class_report(course, lab)}"]
    say("\n".join(["", *pages]))
    say(f"To try marking: cd {shlex.quote(str(root))} && {shlex.quote(sys.executable)} -m autograder mark")
    raise typer.Exit(0 if graded else 1)
