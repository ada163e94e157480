"""Lists the statements that are run for a notebook of a lab that runs, from top to bottom."""

import functools
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from autograder.intake.budget import Budget
from autograder.intake.origins import find_origins
from autograder.intake.statements import Statement, statements_of
from autograder.intake.syntax import canonical, parts_of
from autograder.lab import Cell, Lab
from autograder.program import GIVEN_CELL, Program, Step


@dataclass(frozen=True)
class Line:
    """A top-level statement, with its place and the global names that it uses."""

    step: Step
    cell: Cell | None  # None for given code
    origin: Cell | None  # the lab's cell that its cell began as
    is_own: bool  # the student wrote or changed it
    binds: frozenset[str]
    sets: frozenset[str]  # bound, or assigned into
    changes: frozenset[str]  # set, or the owner of a method that is called for its effect
    mentions: frozenset[str]
    imports: tuple[str, ...]


def lines_to_run(lab: Lab, cells: Sequence[Cell], budget: Budget) -> list[Line]:
    """Return the statements of the student's code cells, with the lab's given code as the master has it.

    A given cell runs in the place of the student's copy, or where that copy would stand. What the student
    added to the copy runs after it, unless it sets a name that the given cell sets.
    """
    origins = find_origins(lab, cells)
    present = {origin.number for origin in origins.values()}
    printed = _lab_statements(lab)
    waiting = list(zip(_homes_of_given(lab), lab.given, strict=True))
    given_names = {home.number: _bound_in(source) for home, source in waiting if home}
    lines: list[Line] = []
    for cell in cells:
        origin = origins.get(cell.number)
        for home, source in list(waiting):
            is_missing = not home or home.number not in present
            is_passed = not home or (origin is not None and origin.number > home.number)
            if (home and home == origin) or (is_missing and is_passed):
                waiting.remove((home, source))
                lines += _lines(source, None, home, printed)
        if cell.kind != "code":
            continue
        taken = given_names.get(origin.number) if origin else None
        for line in _lines(cell.source, cell, origin, printed, budget):
            if taken is None or (line.is_own and not line.binds & taken):
                lines.append(line)
    return lines + [line for home, source in waiting for line in _lines(source, None, home, printed)]


def program_of_cells(name: str, cells: Sequence[Cell], whole: Collection[int]) -> Program:
    """Return a program that runs the cells as Jupyter does, so that an error ends its cell.

    Each cell whose number is in `whole` is one step. The others have a step for each statement, so that
    one which has to be stopped does not undo those before it.
    """
    steps, imports, budget = [], [], Budget()
    for cell in [cell for cell in cells if cell.kind == "code"]:
        lines, parts = list(_lines(cell.source, cell, None, frozenset(), budget)), parts_of(cell.source)
        imports += [statement for line in lines for statement in line.imports]
        if lines and cell.number not in whole and all(part.body is not None for part in parts):
            steps += [replace(line.step, kind="part") for line in lines]
        else:
            names = tuple(sorted({name for line in lines for name in line.binds}))
            steps.append(Step("\n".join(part.text for part in parts), cell.number, 1, names, kind="cell"))
    return Program(name, tuple(steps), tuple(dict.fromkeys(imports)), runs=True)


def _lines(
    source: str, cell: Cell | None, origin: Cell | None, printed: frozenset[str], budget: Budget | None = None
) -> Iterator[Line]:
    for statement in statements_of(source, budget):
        names = [piece.names for piece in statement.pieces]
        binds = frozenset().union(*(part.binds for part in names))
        stores = binds.union(*(part.stores for part in names))
        changes = stores.union(*(part.method_owners for part in names))
        number = cell.number if cell else GIVEN_CELL
        yield Line(
            Step(statement.source, number, statement.line, tuple(sorted(changes))),
            cell,
            origin,
            is_own=cell is not None and _canonical_form(statement) not in printed,
            binds=binds,
            sets=stores,
            changes=changes,
            mentions=frozenset().union(*(part.mentions for part in names)),
            imports=tuple(text for part in names for text in part.imports),
        )


@functools.lru_cache(maxsize=4096)
def _canonical_form(statement: Statement) -> str:
    return canonical(statement.source)


@functools.cache
def _lab_statements(lab: Lab) -> frozenset[str]:
    """Return the lab's own statements, in a form that layout and comments don't affect."""
    sources = [*lab.given, *(cell.source for cell in lab.cells if cell.kind == "code")]
    return frozenset(_canonical_form(statement) for source in sources for statement in statements_of(source))


def _bound_in(source: str) -> set[str]:
    return {name for line in _lines(source, None, None, frozenset()) for name in line.binds}


def _homes_of_given(lab: Lab) -> list[Cell | None]:
    """Return the cell of the student's release that each present given cell was. A new one has none."""
    released = [cell for cell in lab.cells if cell.is_given]
    if len(released) == len(lab.given):
        return list(released)
    homes: list[Cell | None] = []
    for source in lab.given:
        alike = [
            cell for cell in released if cell.source == source or _bound_in(cell.source) & _bound_in(source)
        ]
        homes.append(next((cell for cell in alike if cell not in homes), None))
    return homes
