"""Puts a student's cells and the master's fixed cells into the order in which they run.

The student's cells keep their order. Each test cell and read-only cell comes from the master, once: in the
place of the student's copy, or where the master has it if that copy was moved or deleted.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from autograder.lab import Cell
from autograder.master.nbgrader_notebook import MasterCell, MasterNotebook


@dataclass(frozen=True)
class Placed:
    """A cell of the notebook as it is graded."""

    own: Cell | None  # in the student's file; None for a fixed cell that had to be put back
    master: MasterCell | None  # what it began as; None for a cell that the student added

    @property
    def fixed(self) -> MasterCell | None:
        return self.master if self.master and self.master.is_fixed else None

    @property
    def is_work(self) -> bool:
        """Whether the student typed anything into it."""
        if not self.own or self.fixed:
            return False
        return "".join(self.own.source.split()) != "".join(
            self.master.released.split() if self.master else []
        )


def in_order(notebook: MasterNotebook, cells: Sequence[Cell], origins: Mapping[int, Cell]) -> list[Placed]:
    """Return the notebook as it is graded. `origins` has the released cell that each of `cells` began as."""
    indices = _master_indices(notebook, origins)
    anchors = _anchors(notebook, cells, indices)
    placed: list[Placed] = []
    waiting: list[Placed] = []  # tests that go below whatever the student added to their answer

    def put_back(after: int) -> None:
        following = min((index for index in anchors.values() if index > after), default=len(notebook.cells))
        for master in notebook.cells[after + 1 : following]:
            if master.is_fixed:
                (waiting if waiting or master.role == "test" else placed).append(Placed(None, master))
            elif master.role != "plain" and master.kind == "code":
                # Its answer may have been typed into a new cell, which a read-only cell below may need.
                waiting.append(Placed(None, master))

    put_back(after=-1)
    for cell in cells:
        master = notebook.cells[indices[cell.number]] if cell.number in indices else None
        if cell.number in anchors:
            placed += [*waiting, Placed(cell, master)]
            waiting.clear()
            put_back(after=anchors[cell.number])
        elif not (master and master.is_fixed):
            placed.append(Placed(cell, master))
        elif cell.source.strip() != origins[cell.number].source.strip():
            placed.append(Placed(cell, None))  # a copy that the student typed over
    return [cell for cell in (*placed, *waiting) if cell.own or cell.fixed]


def _master_indices(notebook: MasterNotebook, origins: Mapping[int, Cell]) -> dict[int, int]:
    """Return, by a cell's number, the index of the present master's cell that it began as."""
    by_id = {cell.grade_id: index for index, cell in enumerate(notebook.cells) if cell.grade_id}
    plain = [(index, cell.released) for index, cell in enumerate(notebook.cells) if not cell.grade_id]
    indices = {}
    for number, origin in origins.items():
        if origin.grade_id in by_id:
            indices[number] = by_id[origin.grade_id]
        elif alike := [index for index, source in plain if source == origin.source]:
            indices[number] = min(alike, key=lambda index: abs(index + 1 - origin.number))
    return indices


def _anchors(notebook: MasterNotebook, cells: Sequence[Cell], indices: Mapping[int, int]) -> dict[int, int]:
    """Return the weightiest part of `indices` that is in the master's order."""
    # For each index, the best run of cells that ends on it, and its weight.
    runs: dict[int, tuple[float, dict[int, int]]] = {-1: (0, {})}
    for cell in cells:
        if (index := indices.get(cell.number)) is not None:
            weight, run = max((runs[last] for last in runs if last < index), key=lambda pair: pair[0])
            weight += _weight(notebook.cells[index], cell, len(notebook.cells))
            # Of equal copies the last counts, as in nbgrader.
            if index not in runs or weight >= runs[index][0]:
                runs[index] = weight, run | {cell.number: index}
    return max(runs.values(), key=lambda pair: pair[0])[1]


def _weight(master: MasterCell, cell: Cell, count: int) -> float:
    """Rank an answer above all other cells together, so that each test comes after its answer."""
    if master.role in ("answer", "question"):
        return 2 * count
    return 1.5 if cell.source.strip() == master.released.strip() else 1
