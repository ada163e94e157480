"""Gathers what a marker sees of one answer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from autograder.marking.desk import Desk, Pile
from autograder.pages.feedback import questions_as_asked
from autograder.pages.notebook import shown_notebook
from autograder.report import ExerciseReport, Report, WrittenAnswer
from autograder.results.marks import current_score
from autograder.results.scores import Score
from autograder.results.tables import points
from autograder.shown import ShownCell

# Digits first, and then the letters that no command has.
ITEM_KEYS = "1234567890qtyopdhjmv"


@dataclass(frozen=True)
class Reading:
    """One answer, with what it takes to judge it."""

    report: Report
    score: Score
    question: str  # as the student was asked it
    written: WrittenAnswer | None
    exercise: ExerciseReport | None
    outputs: Sequence[ShownCell]  # with outputs: an exercise's own, or those since the previous question


def reading(desk: Desk, name: str, submission: str) -> Reading:
    """Gather what a marker sees of one answer."""
    records = desk.records
    score, report = current_score(records, submission, name), records.report(submission)
    written = next((answer for answer in report.written if answer.name == name), None)
    exercise = next((answer for answer in report.exercises if answer.name == name), None)
    notebook = _notebook(desk, report)
    position = next((index for index, cell in enumerate(notebook) if cell.name == name), 0)
    if not written:
        statement = next((cell for cell in reversed(notebook[:position]) if cell.role == "lab"), None)
        question = statement.source if statement and statement.kind == "text" else ""
        own = [cell for cell in notebook if cell.name == name and cell.role == "exercise" and cell.outputs]
        return Reading(report, score, question, None, exercise, own)
    start = max((index for index in range(position) if notebook[index].role == "answer"), default=0)
    outputs = [cell for cell in notebook[start:position] if cell.outputs and cell.role in ("lab", "edited")]
    return Reading(report, score, questions_as_asked(records, report)[name], written, None, outputs)


def whole_notebook(desk: Desk, submission: str) -> list[ShownCell]:
    """Return a submission's cells, as a marker sees them."""
    return _notebook(desk, desk.records.report(submission))


def form_state(score: Score) -> dict[str, object]:
    """Return an answer's mark, as its page's form holds it."""
    mark = score.mark
    return {
        "items": list(mark.items) if mark and mark.items is not None else None,
        "score": points(mark.score) if mark and mark.score is not None else "",
        "extra_credit": points(score.extra_credit) if score.extra_credit else "",
        "comment": score.comment,
        "reason": mark.reason if mark and not score.answer.is_written else "",
        "flagged": bool(mark and mark.flagged),
    }


def total_text(score: Score) -> str:
    """Return the answer's points as they would count without any hold, such as "3.5 / 5"."""
    return f"{'–' if score.so_far is None else points(score.so_far)} / {points(score.max_score)}"


def used_comments(pile: Pile) -> list[str]:
    """Return the comments on this question's answers, the commonest first."""
    counts = Counter(score.comment for score in pile.scores.values() if score.comment)
    return [comment for comment, _ in counts.most_common(100)]


def _notebook(desk: Desk, report: Report) -> list[ShownCell]:
    filing = desk.records.log.filing(report.student)
    if filing and filing.provenance:
        return shown_notebook(report, desk.records.release(filing.provenance.release))
    return shown_notebook(report, desk.records.lab)
