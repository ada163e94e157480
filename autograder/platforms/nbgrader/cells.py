"""Makes a lab's cells in the gradebook match its release, whatever grades there are."""

import json
from collections.abc import Mapping
from typing import Any

from autograder.platforms.nbgrader.database import Database

_CELL_TYPES = {
    "grade": ("GradeCell", "grade_cells"),
    "solution": ("SolutionCell", "solution_cells"),
    "task": ("TaskCell", "task_cells"),
}


def register_cells(db: Database, notebook: str, release: Mapping[str, Any]) -> None:
    """Give the gradebook's `notebook` the cells of `release`. Marks on the cells that stay are kept."""
    import nbformat

    cells = nbformat.from_dict(release["cells"])
    cells = [cell for cell in cells if cell.metadata.get("nbgrader", {}).get("grade_id")]
    _remove_others(db, notebook, {cell.metadata.nbgrader.grade_id: cell for cell in cells})
    for cell in cells:
        _add(db, notebook, cell)
    query = "SELECT id FROM submitted_notebook WHERE notebook_id = ?"
    for (submitted,) in db.execute(query, (notebook,)).fetchall():
        add_blank_marks(db, notebook, submitted)
    db.update("notebook", notebook, kernelspec=json.dumps(release["metadata"].get("kernelspec", {})))


def add_blank_marks(db: Database, notebook: str, submitted: str) -> None:
    """Give a submitted notebook the grades and comments that it lacks."""
    new = "SELECT lower(hex(randomblob(16))), ?, id"
    cells = "FROM base_cell WHERE notebook_id = ? AND type"
    for statement in (
        f"grade (id, notebook_id, cell_id, needs_manual_grade) {new}, 1 {cells} != 'SolutionCell'",
        f"comment (id, notebook_id, cell_id) {new} {cells} != 'GradeCell'",
    ):
        db.execute(f"INSERT OR IGNORE INTO {statement}", (submitted, notebook))


def _remove_others(db: Database, notebook: str, kept: Mapping[str, Any]) -> None:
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
    if role.get("grade") or role.get("task"):
        kind, table = _CELL_TYPES["task" if role.get("task") else "grade"]
        values = (db.row("base_cell", key | {"type": kind}), role.points, cell.cell_type)
        db.execute(f"REPLACE INTO {table} (id, max_score, cell_type) VALUES (?, ?, ?)", values)
