"""Grades a class's submissions into a folder of reports."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from autograder.adopted.grader import AdoptedGrader
from autograder.course import Course
from autograder.files import write_whole
from autograder.grading.batch import grade_class, in_parallel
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
    kind = AdoptedGrader if course.is_adopted(lab) else Grader
    with kind(
        course,
        lab,
        options.layers,
        jobs=options.jobs,
        cache=options.cache,
        protected=protected,
        scoring=options.scoring,
    ) as grader:
        if isinstance(grader, AdoptedGrader):
            grader.run_solutions()
            reports = in_parallel(grader, grader.grade, submissions)
        else:
            grader.require_sound_suites()
            reports = grade_class(grader, submissions)
        folder.mkdir(parents=True, exist_ok=True)
        for report in watch(reports):
            write_report(report, folder)
    return [folder / f"{submission.id}.json" for submission in submissions]


def finish_shard(folder: Path, shard: tuple[int, int], submissions: Sequence[Submission]) -> None:
    """Leave the list by which `merge` knows that a shard is whole."""
    ids = "".join(f"{submission.id}\n" for submission in submissions)
    write_whole(folder / "shard-{}-of-{}.txt".format(*shard), ids)
