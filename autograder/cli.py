"""The command line. Each module of `commands` holds one group of commands."""

import gc
import io
import sys

import typer

from autograder.commands import adopt, authoring, demo, grading, marking, platforms, scaffold, similar, term
from autograder.commands.console import problem
from autograder.errors import CourseError, GraderError

app = typer.Typer(
    help="Release notebook labs, and grade what students hand in.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (scaffold, adopt, authoring, grading, marking, term, similar, platforms, demo):
    app.add_typer(module.app)


def skip_slow_imports() -> None:
    """Keep an optional library that is slow to load from being imported."""
    # Where this is installed, jsonschema (under nbformat) spends 3 s building a grammar for IRIs, which no
    # notebook's schema uses. None makes the import fail, as it does where the package is absent.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]


def main() -> None:
    """Run the command line. Exit with 2 for a fault of the call or the course, and 1 for the grader's."""
    skip_slow_imports()
    gc.set_threshold(50_000)  # at the default of 700, collecting takes a tenth of the grader's own time
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal's encoding may lack a student's name
    try:
        app(prog_name="autograder")
    except (CourseError, GraderError) as error:
        problem(str(error))
        sys.exit(2 if isinstance(error, CourseError) else 1)
    except OSError as error:
        problem(f"{error.strerror}: {error.filename}" if error.filename else error.strerror or str(error))
        sys.exit(2)
