"""Makes a lab's cells in the gradebook match its release, whatever grades there are."""

import json
from collections.abc import Mapping
from typing import Any

from autograder.platforms.nbgrader.database import Database
from autograder.platforms.nbgrader.marks import add_blank_marks, read_marks, set_aside

_CELL_TYPES = {"grade": ("GradeCell", "grade_cells"), "solution": ("SolutionCell", "solution_cells")}


def register_cells(db: Database, lab: str, notebook: str, release: Mapping[str, Any]) -> None:
    import nbformat

    cells = nbformat.from_dict(release["cells"])
    cells = [cell for cell in cells if cell.metadata.get("nbgrader", {}).get("grade_id")]
    _remove_others(db, lab, notebook, {cell.metadata.nbgrader.grade_id: cell for cell in cells})
    for cell in cells:
        _add(db, notebook, cell)
    query = "SELECT id FROM submitted_notebook WHERE notebook_id = ?"
    for (submitted,) in db.execute(query, (notebook,)).fetchall():
        add_blank_marks(db, notebook, submitted)
    db.update("notebook", notebook, kernelspec=json.dumps(release["metadata"].get("kernelspec", {})))


def _remove_others(db: Database, lab: str, notebook: str, kept: Mapping[str, Any]) -> None:
    for student, marks in read_marks(db, notebook).items():
        for name in marks.keys() - kept.keys():
            set_aside(db, (lab, student, name), marks[name])
            # Should the cell come back, as on another branch, only a new import restores its marks.
            db.execute(
                "UPDATE autograder_import SET report = '' WHERE (lab, student) = (?, ?)", (lab, student)
            )
    for role, (kind, table) in _CELL_TYPES.items():
        query = "SELECT id, name FROM base_cell WHERE notebook_id = ? AND type = ?"
        for identity, name in db.execute(query, (notebook, kind)).fetchall():
            if name not in kept or not kept[name].metadata.nbgrader.get(role):
                for place in ("grade WHERE cell_id", "comment WHERE cell_id", f"{table} WHERE id"):
                    db.execute(f"DELETE FROM {place} = ?", (identity,))
                db.execute("DELETE FROM base_cell WHERE id = ?", (identity,))
    db.execute("DELETE FROM source_cell WHERE notebook_id = ?", (notebook,))


def _add(db: Database, notebook: str, cell: Any) -> None:
    from nbgrader.utils import compute_checksum, is_locked

    role = cell.metadata.nbgrader
    key = {"name": role.grade_id, "notebook_id": notebook}
    facts = {"source": cell.source, "checksum": compute_checksum(cell), "locked": is_locked(cell)}
    db.row("source_cell", key, cell_type=cell.cell_type, **facts)
    if role.get("solution"):
        db.row("solution_cells", {"id": db.row("base_cell", key | {"type": "SolutionCell"})})
    if role.get("grade"):
        values = (db.row("base_cell", key | {"type": "GradeCell"}), role.points, cell.cell_type)
        db.execute("REPLACE INTO grade_cells (id, max_score, cell_type) VALUES (?, ?, ?)", values)
