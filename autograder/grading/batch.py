"""From submissions to reports. Nothing in one submission can stop the others."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Protocol, TypeVar

from autograder.errors import GraderError, Refused
from autograder.grading.grader import Grader
from autograder.intake.submission import Submission
from autograder.intake.view import CodeView, view_of
from autograder.intake.work import read_work
from autograder.report import ExerciseReport, Listing, Provenance, Report, Statement, WrittenAnswer

A = TypeVar("A")
B = TypeVar("B")


class _HasJobs(Protocol):
    jobs: int


def grade_submission(grader: Grader, submission: Submission) -> Report:
    """Return the report on one submission, with all that marking and feedback need of it."""
    lab = grader.lab
    fields: dict[str, Any] = {"lab": lab.name, "student": submission.id, "max_score": lab.max_score}
    fields |= {"receipt": submission.receipt, "confinement": list(grader.layers), "scoring": grader.scoring}
    try:
        work = read_work(lab, submission.entries)
        fields |= {"file": work.file, "sha256": work.sha256}
        view = view_of(lab, work)
        work.notebook.clear()  # its outputs may be large, and grading has no use for them
        exercises = grader.grade(work.answers, work.cells)
    except Refused as error:
        notes = [str(error), *submission.notes]
        return Report(status="refused", notes=notes, provenance=_provenance(grader, lab.digest), **fields)
    except Exception as error:
        cause = str(error) if isinstance(error, GraderError) else f"{type(error).__name__}: {error}"
        return Report(
            status="grader_error", notes=[f"The grader failed, not the submission. {cause}"], **fields
        )
    return Report(
        status="graded",
        score=round(sum(exercise.score for exercise in exercises), 2),
        notes=[*work.notes, *submission.notes],
        exercises=[_with_program(exercise, view.code[exercise.name]) for exercise in exercises],
        written=[
            WrittenAnswer(
                name=question.name,
                max_score=question.points,
                kind=question.kind,
                **vars(view.written[question.name]),
            )
            for question in lab.questions
        ],
        provenance=_provenance(grader, work.edition.digest),
        not_asked=view.not_asked,
        doubts=[*view.doubts, *(doubt for exercise in exercises for doubt in exercise.doubts)],
        unclaimed=view.unclaimed,
        notebook=view.notebook,
        **fields,
    )


def _provenance(grader: Grader, release: str) -> Provenance:
    return Provenance(seed=grader.seed, suites=grader.suite_digests, release=release)


def _with_program(exercise: ExerciseReport, code: CodeView) -> ExerciseReport:
    program = [Statement(cell=step.cell, line=step.line, source=step.source) for step in code.program]
    facts: dict[str, Any] = {"program": program, "version": code.version}
    if code.renamed and exercise.outcome == "not_attempted":
        cell = Listing(cell=code.renamed.number, source=code.renamed.source)
        note = f"Cell {cell.cell} does not define {exercise.name}. Keep that name: answers are found by it."
        facts |= {"notes": [note], "code": [cell]}
    return exercise.model_copy(update=facts)


def grade_class(grader: Grader, submissions: Iterable[Submission]) -> Iterator[Report]:
    """Grade the submissions in parallel, and yield their reports in the same order."""
    return in_parallel(grader, lambda submission: grade_submission(grader, submission), submissions)


def in_parallel(grader: _HasJobs, function: Callable[[A], B], items: Iterable[A]) -> Iterator[B]:
    """Yield `function(item)` for each item, in order, calling it from several threads.

    Enough calls are under way to keep the grader's jobs busy. The rest wait, so memory stays bounded.
    """
    threads = ThreadPoolExecutor(grader.jobs + 1)
    pending: deque[Future[B]] = deque()
    try:
        for item in items:
            pending.append(threads.submit(function, item))
            if len(pending) > 16 * grader.jobs:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
