"""From submissions to reports. Nothing in one submission can stop the others."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from autograder.errors import GraderError, Refused
from autograder.grading.grader import Grader
from autograder.intake.submission import Submission
from autograder.intake.work import read_work
from autograder.report import Report, WrittenAnswer

A = TypeVar("A")
B = TypeVar("B")


def grade_submission(grader: Grader, submission: Submission) -> Report:
    lab = grader.lab
    fields: dict[str, Any] = {"lab": lab.name, "student": submission.id, "max_score": lab.max_score}
    fields |= {"receipt": submission.receipt, "confinement": list(grader.layers)}
    try:
        work = read_work(lab, submission.entries)
        work.notebook.clear()  # its outputs may be large, and grading has no use for them
        exercises = grader.grade(work.answers, work.cells)
    except Refused as error:
        return Report(status="refused", notes=[str(error), *submission.notes], **fields)
    except Exception as error:
        cause = str(error) if isinstance(error, GraderError) else f"{type(error).__name__}: {error}"
        return Report(
            status="grader_error", notes=[f"The grader failed, not the submission. {cause}"], **fields
        )
    return Report(
        status="graded",
        score=round(sum(exercise.score for exercise in exercises), 2),
        notes=[*work.notes, *submission.notes],
        exercises=exercises,
        written=[
            WrittenAnswer(name=each.name, max_score=each.points, text=work.written[each.name])
            for each in lab.questions
        ],
        file=work.file,
        sha256=work.sha256,
        **fields,
    )


def grade_class(grader: Grader, submissions: Iterable[Submission]) -> Iterator[Report]:
    """The reports, in the order of the submissions."""
    return in_parallel(grader, lambda submission: grade_submission(grader, submission), submissions)


def in_parallel(grader: Grader, function: Callable[[A], B], items: Iterable[A]) -> Iterator[B]:
    """`map`, with enough calls under way to keep the grader's jobs busy, and no more in memory."""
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
