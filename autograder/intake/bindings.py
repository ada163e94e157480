"""Indexes a notebook's code by name: which pieces bind each name, change its value or mention it."""

import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from autograder.intake.budget import Budget
from autograder.intake.statements import Piece, Statement, statements_of
from autograder.lab import CHECK_PREFIX, Cell, Lab

Position = tuple[float, float]  # statement, then piece
# To restore a name is to run the student's copy of the given cell that binds it.
Action = Literal["binds", "changes", "may change", "restores"]
STAR = "*"  # the name that `from library import *` is said to bind


@dataclass(frozen=True, eq=False)
class Site:
    """A piece at its place in one notebook."""

    position: tuple[int, int]
    cell: Cell
    statement: Statement
    piece: Piece
    header: "Site | None"  # that of the `if`, `for`, `with` or `try` which it stands directly under
    from_lab: bool  # the lab was handed out with this statement
    holds_code: bool  # what it binds or stores may be, or contain, a function of the notebook's

    @property
    def is_lab_work(self) -> bool:
        """Whether this is the lab's own computing, which may load data or train a model."""
        return self.from_lab and self.piece.kind != "definition" and bool(self.piece.names.calls)


@dataclass(frozen=True)
class _LabCode:
    starters: frozenset[str]  # the unfinished code of every starter
    statements: frozenset[str]  # every statement outside the answer cells
    checks: Mapping[str, frozenset[str]]  # the statements of each exercise's visible check
    given: Mapping[str, Piece]  # by the name that it binds
    given_cells: tuple[frozenset[str], ...]  # the names that each binds


@functools.cache
def _lab_code(lab: Lab) -> _LabCode:
    def pieces(source: str) -> list[Piece]:
        return [piece for statement in statements_of(source) for piece in statement.pieces]

    def texts(*sources: str) -> frozenset[str]:
        return frozenset(statement.source for source in sources for statement in statements_of(source))

    starters = [piece.unfinished for exercise in lab.exercises for piece in pieces(exercise.starter)]
    code = [cell.source for cell in lab.cells if cell.kind == "code" and cell.grade_id not in lab.names]
    given = [pieces(source) for source in lab.given]
    return _LabCode(
        starters=frozenset(starters) - {""},
        statements=texts(*code),
        checks={exercise.name: texts(exercise.visible_check) for exercise in lab.exercises},
        given={name: piece for cell in given for piece in cell for name in piece.names.binds},
        given_cells=tuple(frozenset(name for piece in cell for name in piece.names.binds) for cell in given),
    )


class Bindings:
    """The index of one notebook. Every list is in the notebook's order."""

    def __init__(self, lab: Lab, cells: Sequence[Cell], budget: Budget) -> None:
        self._lab, self._budget = _lab_code(lab), budget
        self.exercises, self.given = lab.names, self._lab.given
        self.statements: list[list[Site]] = []
        self.binders: dict[str, list[Site]] = defaultdict(list)
        self.actions: dict[str, list[tuple[Site, Action]]] = defaultdict(list)
        self.mentions: dict[str, list[Site]] = defaultdict(list)
        self.global_binders: dict[str, list[Site]] = defaultdict(list)  # functions that say `global name`
        self._holding_code: set[str] = set()
        for cell in cells:
            if cell.kind == "code":
                self._add_cell(cell)
        # A demo such as `f = np.mean(x)` reuses an exercise's name without defining it.
        attempts = [site for name in self.exercises for site in self.binders[name]]
        self._not_functions = {site for site in attempts if not self._may_be_function(site)}
        # The definition that counts, for each exercise that has one.
        self.definitions = {
            name: max(self.binders[name], key=lambda site: (self.rank(name, site), site.position))
            for name in self.exercises
            if self.binders[name]
        }
        self.checked_at = {name: self._find_check(name) for name in self.definitions}

    def is_starter(self, site: Site) -> bool:
        """Tell whether a piece is a starter's unfinished code, as it was handed out."""
        return site.piece.unfinished in self._lab.starters

    def rank(self, name: str, binder: Site) -> int:
        """Return how finished a binding is. A binding never replaces one of a higher rank.

        0 is the untouched starter, 1 a value that is no function under an exercise's name, 2 an attempt with
        a blank or a syntax error, and 3 finished code.
        """
        if binder.piece.unfinished:
            return 0 if self.is_starter(binder) else 2
        return 1 if name in self.exercises and binder in self._not_functions else 3

    def is_changeable(self, name: str) -> bool:
        """Tell whether the name may hold a value, other than the lab's data, that can be changed in place."""
        return any(not site.piece.is_immutable and not site.is_lab_work for site in self.binders[name])

    def _find_check(self, exercise: str) -> Position:
        """Return where the visible check runs the answer or, with no check below it, where its cell ends."""
        source = self.definitions[exercise].statement.source
        first_copy = next(site for site in self.binders[exercise] if site.statement.source == source)
        for site in reversed(self.mentions[exercise]):
            in_check_cell = site.cell.grade_id == CHECK_PREFIX + exercise
            is_check = in_check_cell or site.statement.source in self._lab.checks[exercise]
            if is_check and site.position > first_copy.position:
                return site.position
        in_its_cell = [sites[0] for sites in self.statements if sites[0].cell is first_copy.cell]
        return in_its_cell[-1].position[0] + 1, 0

    def _add_cell(self, cell: Cell) -> None:
        statements = statements_of(cell.source, self._budget)
        bound = {name for statement in statements for piece in statement.pieces for name in piece.names.binds}
        # The master's given constants count, not those in the student's copy of their cell.
        copied = [names for names in self._lab.given_cells if 2 * len(names & bound) > len(names)]
        given = frozenset().union(*copied)
        for statement in statements:
            sites: dict[Piece | None, Site] = {}
            from_lab = statement.source in self._lab.statements
            for number, piece in enumerate(statement.pieces):
                names = piece.names
                holds_code = bool(names.reads_when_called or names.reads & self._holding_code)
                if holds_code:
                    self._holding_code |= names.binds | names.stores
                position, header = (len(self.statements), number), sites.get(piece.header)
                sites[piece] = Site(position, cell, statement, piece, header, from_lab, holds_code)
                self._add_site(sites[piece], given)
            self.statements.append(list(sites.values()))

    def _add_site(self, site: Site, given: frozenset[str]) -> None:
        piece, names = site.piece, site.piece.names
        for name, action in self._changes(piece).items():
            self.actions[name].append((site, action))
        for name in names.binds:
            if name in given and piece.kind not in ("import", "definition"):
                self.actions[name].append((site, "restores"))
            elif self._counts_as_binding(name, site):
                self.binders[name].append(site)
                self.actions[name].append((site, "binds"))
        for name in names.mentions:
            self.mentions[name].append(site)
        for name in names.binds_when_called:
            self.global_binders[name].append(site)

    def _counts_as_binding(self, name: str, site: Site) -> bool:
        piece = site.piece
        if name in self.exercises:
            # Importing a library's function of the same name, or `f = f(x)` in a demo, defines nothing.
            assigned = piece.kind == "plain" and piece.value != "data" and name not in piece.names.calls
            return piece.kind in ("definition", "broken") or assigned
        return name == STAR or not self._is_repeat(name, site)

    def _is_repeat(self, name: str, site: Site) -> bool:
        """Tell whether a statement binds a name to what it holds already, as a second `import math` does."""
        piece = site.piece
        if not self.binders[name] or not piece.is_immutable or piece.conditional or piece.names.reads:
            return False
        last = self.binders[name][-1]
        unchanged = piece.kind == "import" or self.actions[name][-1][0] is last
        no_star_since = all(star.position < last.position for star in self.binders[STAR][-1:])
        is_same = last.statement.source == site.statement.source
        return is_same and unchanged and no_star_since and not self.global_binders[name]

    def _changes(self, piece: Piece) -> dict[str, Action]:
        """Return the names whose values a piece changes, by its text and the functions that it calls."""
        names = piece.names
        if not names.calls.isdisjoint(self.exercises):
            return {}  # a call of an answer only tries it out
        called = {name: site.piece.names for name in names.calls for site in self.binders[name][-1:]}
        self._budget.spend(sum(len(function.changes_when_called) for function in called.values()))
        at_risk = names.method_owners.union(*(function.changes_when_called for function in called.values()))
        changes: dict[str, Action] = dict.fromkeys(at_risk, "may change")
        changes.update(dict.fromkeys(names.stores, "changes"))
        for function, slot, passed in names.arguments:
            if function in called and slot in called[function].changed_slots:
                changes[passed] = "changes"
        return changes

    def _may_be_function(self, site: Site) -> bool:
        """Tell whether a piece may bind a function.

        A call's result may be a function if the notebook's own function returns one, or if the call is given
        a function.
        """
        names = site.piece.names
        if site.piece.value != "result":
            return site.piece.value == "function"

        def pieces(among: set[str]) -> list[Piece]:
            found = [binder.piece for name in among for binder in self.binders[name]]
            self._budget.spend(sum(1 + len(piece.names.reads) for piece in found))
            return found

        if called := [piece for piece in pieces(names.calls) if piece.kind == "definition"]:
            return any(piece.names.returns_function for piece in called)
        read = pieces(names.reads)
        # The function may be read through a list or a dict that holds it.
        read += pieces({name for piece in read if piece.value == "data" for name in piece.names.reads})
        return site.piece.kind == "broken" or any(piece.kind == "definition" for piece in read)
