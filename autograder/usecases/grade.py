"""Grades a class's submissions into a folder of reports."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.course import Course
from autograder.files import write_whole
from autograder.grading.batch import grade_class
from autograder.grading.grader import Grader
from autograder.intake.submission import Submission
from autograder.report import Report, write_report
from autograder.settings import Scoring

Watcher = Callable[[Iterable[Report]], Iterable[Report]]


@dataclass(frozen=True)
class GradeOptions:
    layers: tuple[str, ...]  # the confinement
    jobs: int | None = None
    cache: bool = True
    protected: Sequence[Path] = ()  # what answers must not read, besides the course
    scoring: Scoring | None = None  # in place of the course's rule


def grade_into(
    folder: Path,
    course: Course,
    lab: str,
    submissions: Sequence[Submission],
    options: GradeOptions,
    watch: Watcher,
) -> list[Path]:
    """Write a report on each submission, and return their files.

    Each report passes through `watch` when it is made. A fault in a suite stops this before any is written.
    """
    protected = [*options.protected, folder]
    with Grader(
        course,
        lab,
        options.layers,
        jobs=options.jobs,
        cache=options.cache,
        protected=protected,
        scoring=options.scoring,
    ) as grader:
        grader.require_sound_suites()
        folder.mkdir(parents=True, exist_ok=True)
        for report in watch(grade_class(grader, submissions)):
            write_report(report, folder)
    return [folder / f"{submission.id}.json" for submission in submissions]


def finish_shard(folder: Path, shard: tuple[int, int], submissions: Sequence[Submission]) -> None:
    """Leave the list by which `merge` knows that a shard is whole."""
    ids = "".join(f"{submission.id}\n" for submission in submissions)
    write_whole(folder / "shard-{}-of-{}.txt".format(*shard), ids)
