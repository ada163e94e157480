"""Writes a lab's scores and marks to nbgrader's gradebook, and its notebooks to autograded/."""

import functools
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from autograder.files import write_whole
from autograder.platforms.nbgrader.gradebook import Boxes, Gradebook, Row, Shown, gradebook_id
from autograder.platforms.nbgrader.notebook import for_formgrader
from autograder.platforms.nbgrader.readers import readers
from autograder.results.currency import has_the_labs_answers
from autograder.results.log import Log
from autograder.results.records import Records
from autograder.results.scores import Score, points_given
from autograder.results.tables import points


def notebook_path(root: Path, lab: str, submission: str) -> Path:
    """Return the path of the notebook that formgrader shows for a submission."""
    return root / "autograded" / gradebook_id(submission) / lab / f"{lab}.ipynb"


def write_marks(book: Gradebook, records: Records) -> None:
    """Bring every row up to date. Read in what people entered first, or this overwrites it."""
    summaries = records.shelf.summaries()
    scores = {gradebook_id(name): (name, records.scores(name)) for name in summaries}
    known = book.rows()
    newcomers = [student for student, (_, own) in scores.items() if own and student not in known]
    for student in newcomers:
        book.add_submission(student)
    running = functools.cache(lambda: readers(records.course.gradebook))
    for student, rows in (book.rows() if newcomers else known).items():
        submission, own = scores.get(student, ("", {}))
        for name, row in rows.items():
            if name in own:
                _write_row(book, row, submission, own[name], records.log, running)
            elif row.shown:
                # The marks wait for the next report that can be used.
                mark = records.log.mark(row.shown.submission, name, row.shown.version)
                is_ungraded = submission and summaries[submission].report.status != "graded"
                shown = row.shown._replace(boxes=row.boxes, mark_id=mark.id if mark else 0)
                book.write(row, None if is_ungraded else row.auto_score, row.hint, shown)


def _write_row(
    book: Gradebook, row: Row, submission: str, score: Score, log: Log, running: Callable[[], set[str]]
) -> None:
    manual = score.given
    hint = "No response." if score.answer.is_written and score.answer.is_empty else None
    if score.answer.is_empty and score.answer.auto_score is None:
        hint = "Empty, but the answer may be in another cell."
    if score.earlier and score.hold:
        before = points_given(score.earlier, log)
        hint = f"Rewritten. The earlier answer got {points(before or 0)}. {score.earlier.comment}".strip()
        if not score.answer.is_written:
            # Formgrader offers its Resolve button only beside a mark.
            manual = score.answer.auto_score if before is None else before
    boxes = Boxes(manual, score.extra_credit or None, bool(score.hold), score.comment or None)

    # Formgrader sends no version with a mark, so a page that was open before a change can't be trusted.
    names = set[str]()
    if row.shown:
        is_same = row.shown.version in log.names_of_version(submission, score.version)
        if not is_same or row.shown.out_of != score.max_score:
            names = running()
        elif row.shown.readers:
            names = running() & set(row.shown.readers.split())
    shown = Shown(submission, score.version, score.max_score, score.mark_id, " ".join(sorted(names)), boxes)
    book.write(row, score.answer.auto_score, hint, shown)


def write_notebooks(book: Gradebook, records: Records, release: Mapping[str, Any], version: str) -> None:
    """Write the notebooks that formgrader shows, where a report or the release's `version` has changed."""
    made_from = book.notebook_stamps()
    for submission, summary in records.shelf.summaries().items():
        path = notebook_path(records.course.root, book.lab, submission)
        stamp = f"{summary.digest} {version} {len(records.log.all_rulings)}"
        filing = records.log.filing(submission)
        if summary.report.status != "graded":
            path.unlink(missing_ok=True)
        elif filing and filing.digest == summary.digest and has_the_labs_answers(summary, records.lab):
            # The first release's reports lack the outputs, which its own notebook has.
            is_irreplaceable = not summary.report.provenance and submission not in made_from
            if not path.exists() or (made_from.get(submission) != stamp and not is_irreplaceable):
                notebook = for_formgrader(records.report(submission), records.lab, release)
                write_whole(path, json.dumps(notebook))
                book.note_notebook(submission, stamp)
