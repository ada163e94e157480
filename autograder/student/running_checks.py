"""Runs the notebook of a lab that runs, once, and each visible check where it stands."""

import os
from collections.abc import Mapping, Sequence
from multiprocessing.connection import Connection
from pathlib import Path

from autograder.errors import GraderError
from autograder.program import Program, Step
from autograder.running import RunningNotebook, import_from_working_folder
from autograder.student.process import (
    CANNOT_RUN,
    LOADING_SECONDS,
    STILL_RUNNING,
    Job,
    describe_error,
    import_ahead,
    second_process,
    silenced,
)

_MAX_STOPS = 10


def run_notebook_checks(jobs: Sequence[Job], files: Mapping[str, Path], seconds: float) -> list[str | None]:
    """Return, for each job, what is wrong, or None. Each job's program is the start of one notebook."""
    results: dict[int, str | None] = {}
    stopped: dict[Step, str] = {}
    order = sorted(range(len(jobs)), key=lambda index: len(jobs[index].program.steps))
    while waiting := {index: jobs[index] for index in order if index not in results}:
        place, problem = _run_until_stopped(waiting, files, seconds, stopped, results)
        if isinstance(place, Step) and len(stopped) < _MAX_STOPS:
            stopped[place] = f"Cell {place.cell}, line {place.line}: {problem}" if place.cell > 0 else problem
        elif place is not None:
            results[place if isinstance(place, int) else next(iter(waiting))] = problem
        elif problem:
            results |= {index: problem for index in waiting if index not in results}
    return [results[index] for index in range(len(jobs))]


def _run_until_stopped(
    jobs: Mapping[int, Job],
    files: Mapping[str, Path],
    seconds: float,
    stopped: Mapping[Step, str],
    results: dict[int, str | None],
) -> tuple[Step | int | None, str]:
    """Fill in `results`. Return the step or job that hung or ended the process, if any, and how."""
    place: Step | int | None = None
    with second_process(_serve, (jobs, stopped), files) as child:
        try:
            while child.poll(LOADING_SECONDS if place is None else seconds):
                match child.recv():
                    case "start", place:
                        pass
                    case "result", index, problem:
                        results[index] = problem
                    case "missing", fault:
                        raise GraderError(CANNOT_RUN.format(fault=fault))
                    case _:
                        return None, ""
            return place, STILL_RUNNING.format(seconds=seconds)
        except (EOFError, OSError):
            return place, "Python stopped. Look for an exit, or for far too large an array."


def _serve(parent: Connection, scratch: str, jobs: Mapping[int, Job], stopped: Mapping[Step, str]) -> None:
    os.environ["MPLBACKEND"] = "agg"
    with silenced(scratch):
        import_from_working_folder()
        import_ahead(next(iter(jobs.values())).program.imports)
        notebook, done = RunningNotebook(), 0
        failed = dict(stopped)
        for index, job in jobs.items():
            for step in [step for step in job.program.steps[done:] if step not in stopped]:
                parent.send(("start", step))
                try:
                    notebook.run(step)
                except BaseException as error:
                    if isinstance(error, ModuleNotFoundError) and step.cell < 0:
                        parent.send(("missing", f"{type(error).__name__}: {error}"))
                    failed[step] = describe_error(error, error, job.program)
            done = len(job.program.steps)
            parent.send(("start", index))
            parent.send(("result", index, _problem(job, notebook, failed)))
        parent.send(("done",))


def _problem(job: Job, notebook: RunningNotebook, failed: Mapping[Step, str]) -> str | None:
    try:
        exec(compile(job.check, "<visible check>", "exec"), dict(notebook.namespace))
    except BaseException as error:
        problem = describe_error(error, error.__cause__ or error, job.program)
        causes = _causes(job.program, failed)[:1]
        return "\n".join(causes if causes and isinstance(error, NameError) else [problem, *causes])
    return None


def _causes(program: Program, failed: Mapping[Step, str]) -> list[str]:
    """Return what went wrong in the statements that the answer comes from."""
    return [failed[step] for step in program.steps if step in failed and set(step.names) & set(program.needs)]
