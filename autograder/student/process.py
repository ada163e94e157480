"""Runs visible checks in a second process, which can be ended on every system if an answer never returns."""

import ast
import contextlib
import multiprocessing
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from autograder.errors import GraderError
from autograder.no_gpu import run_cuda_on_cpu
from autograder.program import Program, locate, new_namespace, run_given, run_step
from autograder.running import copy_files, import_from_working_folder

LOADING_SECONDS = 300
MAX_MESSAGE = 2000
CANNOT_RUN = "The lab's own code can't run here ({fault}). Run: pip install -r requirements.txt"
STILL_RUNNING = "Still running after {seconds:g} seconds. Look for a loop that never ends."


@dataclass(frozen=True)
class Job:
    """An answer, and the source of its visible check."""

    program: Program
    check: str


def run_checks(
    given: Sequence[str], jobs: Sequence[Job], seconds: float, files: Mapping[str, Path] | None = None
) -> list[str | None]:
    """Return, for each job, what is wrong, or None if its check passes."""
    problems: list[str | None] = []
    while len(problems) < len(jobs):
        problems += _in_one_process(given, jobs[len(problems) :], seconds, files or {})
    return problems


def _in_one_process(
    given: Sequence[str], jobs: Sequence[Job], seconds: float, files: Mapping[str, Path]
) -> Iterator[str | None]:
    """Yield each job's problem, or None. Stop after a job that hangs or ends the process."""
    with second_process(_serve, (given, jobs), files, daemon=True) as child:
        try:
            for _ in jobs:
                if not child.poll(LOADING_SECONDS):
                    raise GraderError(f"The lab's libraries did not load within {LOADING_SECONDS} seconds.")
                if fault := child.recv():
                    raise GraderError(CANNOT_RUN.format(fault=fault))
                if not child.poll(seconds):
                    yield STILL_RUNNING.format(seconds=seconds)
                    return
                yield child.recv()
        except (EOFError, OSError):
            yield "Python stopped while it ran this answer. Look for an exit, or for far too large an array."


@contextlib.contextmanager
def second_process(
    serve: Callable[..., None], arguments: Sequence[object], files: Mapping[str, Path], daemon: bool = False
) -> Iterator[Connection]:
    """Start a process, yield the connection on which it reports, and kill it afterwards.

    It calls `serve` with its end of the connection, a folder with a copy of `files`, and the `arguments`.
    """
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, ours:
        copy_files(files, Path(scratch))
        process = context.Process(target=serve, args=(theirs, scratch, *arguments), daemon=daemon)
        process.start()
        theirs.close()
        try:
            yield ours
        finally:
            process.kill()
            process.join()


def import_ahead(statements: Iterable[str]) -> None:
    """Run imports before the clock starts. An import that fails will fail again where it stands."""
    for statement in statements:
        with contextlib.suppress(Exception):
            exec(statement, {})


@contextlib.contextmanager
def silenced(scratch: str) -> Iterator[None]:
    """Make this process work in the folder `scratch`, and discard whatever it prints."""
    os.chdir(scratch)
    os.environ["CUDA_VISIBLE_DEVICES"] = "-1"  # the grader has no GPU
    null = os.open(os.devnull, os.O_RDWR)
    for standard in (0, 1, 2):
        os.dup2(null, standard)
    with (
        open(os.devnull, "w", encoding="utf-8") as nowhere,
        contextlib.redirect_stdout(nowhere),
        contextlib.redirect_stderr(nowhere),
    ):
        yield


def _serve(parent: Connection, scratch: str, sources: Sequence[str], jobs: Sequence[Job]) -> None:
    """Run the jobs. Send two messages for each: one when its libraries are loaded, and then its result."""
    with silenced(scratch):
        import_from_working_folder()
        try:
            given = run_given(sources)
        except Exception as error:
            parent.send(f"{type(error).__name__}: {error}")
            return
        for job in jobs:
            import_ahead([*job.program.imports, *_imports(job.check, sources)])
            parent.send(None)
            parent.send(_problem(job, given))


def _imports(check: str, given: Sequence[str]) -> list[str]:
    """Return the import statements in a check, and in the given functions that it names."""
    helpers = [node for source in given for node in ast.parse(source).body]
    used = [node for node in helpers if isinstance(node, ast.FunctionDef) and node.name in check]
    nodes = [node for tree in (ast.parse(check), *used) for node in ast.walk(tree)]
    return [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]


def _problem(job: Job, given: dict[str, Any]) -> str | None:
    namespace = new_namespace(given)
    unbound: dict[str | None, BaseException] = {}
    for step in job.program.steps:
        run_cuda_on_cpu(step.source)
        try:
            run_step(step, namespace, given)
        except BaseException as error:  # as in grading, this matters only if the answer needs the name
            unbound.update(dict.fromkeys(step.names, error))
    try:
        exec(compile(job.check, "<visible check>", "exec"), namespace)
    except BaseException as error:
        cause = error.__cause__ or error
        if isinstance(cause, NameError) and cause.name in unbound:
            return describe_error(unbound[cause.name], unbound[cause.name], job.program)
        return describe_error(error, cause, job.program)
    return None


def describe_error(error: BaseException, cause: BaseException, program: Program) -> str:
    """Return an error's message, with the student's line at which it or its `cause` arose."""
    text = str(error.msg if isinstance(error, SyntaxError) else error).strip()
    if not (text and isinstance(error, AssertionError)):
        text = f"{type(error).__name__}: {text}".removesuffix(": ")
    text = text[:MAX_MESSAGE]
    if place := locate(error) or locate(cause):
        text += f"\nCell {place[0]}, line {place[1]}: {(program.line(*place) or '')[:200]}"
    return text
