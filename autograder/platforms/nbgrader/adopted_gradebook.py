"""An adopted lab's rows in the gradebook, as nbgrader lays them out: by notebook and by cell id."""

import hashlib
import json
from collections import defaultdict
from datetime import datetime

from autograder.master.assignment import Assignment
from autograder.platforms.nbgrader.cells import add_blank_marks, register_cells
from autograder.platforms.nbgrader.database import Database
from autograder.platforms.nbgrader.gradebook import Boxes, Gradebook, Row, Shown

_SUBMITTED = """submitted_assignment s JOIN submitted_notebook n ON n.assignment_id = s.id
JOIN notebook b ON b.id = n.notebook_id"""
_GRADES = f"""
SELECT s.student_id, b.name, c.name, g.id, coalesce(gc.max_score, tc.max_score), g.auto_score,
       g.manual_score, g.extra_credit, g.needs_manual_grade,
       o.submission, o.version, o.out_of, o.mark_id, o.readers,
       o.manual_score, o.extra_credit, o.is_open, o.comment
FROM {_SUBMITTED}
JOIN grade g ON g.notebook_id = n.id
JOIN base_cell c ON c.id = g.cell_id
LEFT JOIN grade_cells gc ON gc.id = c.id
LEFT JOIN task_cells tc ON tc.id = c.id
LEFT JOIN autograder_shown o ON o.grade_id = g.id
WHERE s.assignment_id = ?
"""
_COMMENTS = f"""
SELECT s.student_id, b.name, c.name, m.id, m.auto_comment, nullif(m.manual_comment, '')
FROM {_SUBMITTED}
JOIN comment m ON m.notebook_id = n.id
JOIN base_cell c ON c.id = m.cell_id
WHERE s.assignment_id = ?
"""


class AdoptedGradebook(Gradebook):
    """The rows of an adopted lab, which may have several notebooks."""

    def __init__(self, db: Database, assignment: Assignment) -> None:
        self.db, self.lab, self.assignment = db, assignment.name, assignment
        course = db.row("course", {"id": assignment.config.course_id})
        self._assignment = db.row("assignment", {"name": self.lab}, course_id=course)
        self._notebooks = {
            notebook.name: db.row("notebook", {"name": notebook.name, "assignment_id": self._assignment})
            for notebook in assignment.notebooks
        }
        self._notebook = self._notebooks[(assignment.graded_notebooks or assignment.notebooks)[0].name]
        self._commented = {notebook.name: notebook.commented for notebook in assignment.notebooks}

    def match_masters(self) -> str:
        """Give each notebook its master's cells, with the hidden tests. Return a digest of those cells."""
        tested = {
            master.name: master.version(lambda cell: cell.tested) for master in self.assignment.notebooks
        }
        version = hashlib.sha256(json.dumps(tested, sort_keys=True).encode()).hexdigest()
        if not self._has_version(version):
            for name, notebook in tested.items():
                register_cells(self.db, self._notebooks[name], notebook)
            for student in self.submissions():
                self.add_submission(student)
            self._note_version(version)
        return version

    def rows(self) -> dict[str, dict[str, Row]]:
        """Return the rows by submission and name. One that the engine never wrote has all of its comments."""
        comments = {tuple(row[:3]): row[3:] for row in self.db.execute(_COMMENTS, (self._assignment,))}
        rows: dict[str, dict[str, Row]] = defaultdict(dict)
        for student, notebook, cell, *fields in self.db.execute(_GRADES, (self._assignment,)):
            grade_id, max_score, auto_score, manual_score, extra_credit, is_open = fields[:6]
            shown = Shown._make([*fields[6:11], Boxes(*fields[11:])]) if fields[6] is not None else None
            cells = self._commented.get(notebook, {}).get(cell, [cell])
            boxes = [box for name in cells if (box := comments.get((student, notebook, name)))]
            # Without a box, a comment is only in the log, and so no one can have changed it here.
            comment_id, hint, comment = boxes[-1] if boxes else ("", None, shown and shown.boxes.comment)
            if not shown:
                comment = "\n\n".join(text for _, _, text in boxes if text) or None
            entered = Boxes(manual_score, extra_credit, is_open, comment)
            row = Row(grade_id, comment_id, max_score, auto_score, hint, entered, shown)
            rows[student][self.assignment.answer_name(notebook, cell)] = row
        return dict(rows)

    def add_submission(self, student: str) -> None:
        """Give a student the rows that they lack, for every notebook."""
        self.db.row("student", {"id": student})
        submission = self._submitted(student)[0]
        for notebook in self._notebooks.values():
            key = {"assignment_id": submission, "notebook_id": notebook}
            add_blank_marks(self.db, notebook, self.db.row("submitted_notebook", key, flagged=False))

    def handed_in_at(self, student: str) -> datetime | None:
        """Return the time, in UTC, of the submission that nbgrader graded."""
        query = "SELECT timestamp FROM submitted_assignment WHERE assignment_id = ? AND student_id = ?"
        (stored,) = self.db.execute(query, (self._assignment, student)).fetchone()
        return datetime.fromisoformat(f"{stored}+00:00") if stored else None

    def set_name(self, student: str, name: str, email: str) -> None:
        """Name a student whom the gradebook knows by id alone."""
        query = "SELECT coalesce(first_name, last_name, email) FROM student WHERE id = ?"
        if self.db.execute(query, (student,)).fetchone() == (None,):
            super().set_name(student, name, email)

    def set_lateness(
        self, student: str, time: datetime | None, extension: float | None, penalty: float
    ) -> None:
        """Put the whole penalty on one notebook, since nbgrader adds those of all."""
        query = "UPDATE submitted_notebook SET late_submission_penalty = NULL WHERE assignment_id = ?"
        self.db.execute(query, (self._submitted(student)[0],))
        super().set_lateness(student, time, extension, penalty)
