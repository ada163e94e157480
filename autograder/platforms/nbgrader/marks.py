"""Scores, marks and comments. A person's mark belongs to the very answer that they read."""

from collections import defaultdict
from dataclasses import dataclass

from autograder.lab import CHECK_PREFIX
from autograder.platforms.nbgrader.database import Database

_MARKS = """
SELECT s.student_id, b.name, g.id, c.id, gc.max_score,
       g.auto_score, g.manual_score, g.extra_credit, g.needs_manual_grade, c.manual_comment
FROM submitted_notebook n
JOIN submitted_assignment s ON s.id = n.assignment_id
JOIN grade g ON g.notebook_id = n.id
JOIN grade_cells gc ON gc.id = g.cell_id
JOIN base_cell d ON d.id = g.cell_id
JOIN base_cell b ON b.notebook_id = n.notebook_id AND b.type = 'SolutionCell'
     AND b.name IN (d.name, substr(d.name, :after_prefix)) AND d.name IN (b.name, :prefix || b.name)
JOIN comment c ON c.notebook_id = n.id AND c.cell_id = b.id
WHERE n.notebook_id = :notebook
"""
Key = tuple[str, str, str]  # lab, student, and exercise or question


@dataclass(frozen=True, slots=True)
class Mark:
    """What the gradebook holds on one student's answer to one exercise or question."""

    grade_id: str
    comment_id: str
    max_score: float
    auto_score: float | None
    manual_score: float | None
    extra_credit: float | None
    is_open: bool
    comment: str | None

    @property
    def is_out_of_range(self) -> bool:
        return not 0 <= (self.manual_score or 0) <= self.max_score or (self.extra_credit or 0) < 0

    @property
    def score(self) -> float | None:
        """None until it can be relied on."""
        score = self.auto_score if self.manual_score is None else self.manual_score
        if score is None or self.is_open or self.is_out_of_range:
            return None
        return score + (self.extra_credit or 0)


@dataclass(frozen=True, slots=True)
class Answer:
    digest: str
    auto_score: float | None  # None where a person has to mark it
    is_written: bool


def read_marks(db: Database, notebook: str) -> dict[str, dict[str, Mark]]:
    """By student, and by the name of the exercise or question."""
    marks: dict[str, dict[str, Mark]] = defaultdict(dict)
    values = {"notebook": notebook, "prefix": CHECK_PREFIX, "after_prefix": len(CHECK_PREFIX) + 1}
    for student, name, *fields in db.execute(_MARKS, values):
        marks[student][name] = Mark(*fields)
    return dict(marks)


def add_blank_marks(db: Database, notebook: str, submitted: str) -> None:
    """Gives a submitted notebook the grades and comments that it lacks."""
    new = "SELECT lower(hex(randomblob(16))), ?, id"
    cells = "FROM base_cell WHERE notebook_id = ? AND type"
    for statement in (
        f"grade (id, notebook_id, cell_id, needs_manual_grade) {new}, 1 {cells} = 'GradeCell'",
        f"comment (id, notebook_id, cell_id) {new} {cells} = 'SolutionCell'",
    ):
        db.execute(f"INSERT OR IGNORE INTO {statement}", (submitted, notebook))


def store_answer(db: Database, key: Key, mark: Mark, answer: Answer) -> bool:
    """Makes `answer` the current one. Says whether that opens a person's mark again."""
    query = "SELECT digest, current, manual_score, extra_credit, comment FROM autograder_answer"
    history = db.execute(f"{query} WHERE (lab, student, name) = (?, ?, ?)", key).fetchall()
    seen = next((row for row in history if row[0] == answer.digest), None)
    manual, extra, comment = mark.manual_score, mark.extra_credit, mark.comment
    was_marked = manual is not None or bool(extra)
    is_open, reopened = bool(mark.is_open) and manual is not None, False
    if not (seen and seen[1]):
        set_aside(db, key, mark)
        hint = "No response." if answer.is_written and answer.auto_score is not None else None
        if seen:
            (manual, extra, comment), is_open = seen[2:], False
            reopened = was_marked and manual is None
        elif history and answer.is_written:
            if was_marked and answer.auto_score is None:
                hint = f"Rewritten. The earlier answer got {manual or 0:g}. {comment or ''}".strip()
            manual, extra, comment, is_open, reopened = None, None, None, False, was_marked
        elif history:
            # Formgrader offers its Resolve button only beside a mark.
            is_open = reopened = manual is not None
        db.execute(
            "REPLACE INTO autograder_answer VALUES (?, ?, ?, ?, 1, NULL, NULL, NULL)", (*key, answer.digest)
        )
        db.update("comment", mark.comment_id, manual_comment=comment, auto_comment=hint)
    is_open = is_open or (manual is None and answer.auto_score is None)
    scores = {"auto_score": answer.auto_score, "manual_score": manual, "extra_credit": extra}
    db.update("grade", mark.grade_id, needs_manual_grade=is_open, **scores)
    return reopened


def set_aside(db: Database, key: Key, mark: Mark) -> None:
    """Keeps the current answer's mark and comment, in case that answer comes back."""
    # An open mark was given to an even earlier answer.
    given = (None, None) if mark.is_open else (mark.manual_score, mark.extra_credit)
    db.execute(
        "UPDATE autograder_answer SET current = 0, manual_score = ?, extra_credit = ?, comment = ? "
        "WHERE (lab, student, name) = (?, ?, ?) AND current",
        (*given, mark.comment, *key),
    )
