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
        """Return the master's cell, if it takes the place of the student's copy."""
        return self.master if self.master and self.master.is_fixed else None

    @property
    def is_work(self) -> bool:
        """Tell whether the student typed anything into the cell."""
        if not self.own or self.fixed:
            return False
        released = self.master.released if self.master else ""
        return _without_spaces(self.own.source) != _without_spaces(released)


@dataclass(frozen=True)
class _Chain:
    """Some of the student's cells, which stand in the master's order."""

    weight: float
    indices: dict[int, int]  # by a cell's number, its index in the master


def in_order(notebook: MasterNotebook, cells: Sequence[Cell], origins: Mapping[int, Cell]) -> list[Placed]:
    """Return the notebook as it is graded. `origins` has the released cell that each of `cells` began as."""
    indices = _master_indices(notebook, origins)
    anchors = _anchors(notebook, cells, indices)
    placed: list[Placed] = []
    waiting: list[Placed] = []  # tests that go below whatever the student added to their answer

    def put_back(after: int) -> None:
        """Restore the master's cells that are missing between the anchor at this index and the next."""
        following = min((index for index in anchors.values() if index > after), default=len(notebook.cells))
        for master in notebook.cells[after + 1 : following]:
            if master.is_fixed and (waiting or master.role == "test"):
                waiting.append(Placed(None, master))
            elif master.is_fixed:
                placed.append(Placed(None, master))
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
    """Return the anchors: the part of `indices` with the greatest weight that is in the master's order."""
    best = {-1: _Chain(0, {})}  # by the index on which a chain ends
    for cell in cells:
        if cell.number not in indices:
            continue
        index = indices[cell.number]
        before = max((best[last] for last in best if last < index), key=lambda chain: chain.weight)
        weight = before.weight + _weight(notebook.cells[index], cell, len(notebook.cells))
        # Of equal copies the last counts, as in nbgrader.
        if index not in best or weight >= best[index].weight:
            best[index] = _Chain(weight, before.indices | {cell.number: index})
    return max(best.values(), key=lambda chain: chain.weight).indices


def _weight(master: MasterCell, cell: Cell, count: int) -> float:
    """Rank an answer above all other cells together, so that each test comes after its answer."""
    if master.role in ("answer", "question"):
        return 2 * count
    return 1.5 if cell.source.strip() == master.released.strip() else 1


def _without_spaces(source: str) -> str:
    return "".join(source.split())
