"""Which pieces of a notebook give a name its value, for the code that reads it.

A name is bound as Run All would have left it, except where other work reuses it by accident.
"""

import builtins
import functools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from autograder.intake.names import ANY_SLOT
from autograder.intake.statements import Piece, Statement, statements_of
from autograder.lab import Cell, Lab

Position = tuple[float, float]  # statement, then piece
END: Position = (math.inf, 0)


@dataclass(frozen=True, eq=False)
class Site:
    """A piece at its place in one notebook."""

    position: tuple[int, int]
    cell: Cell
    statement: Statement
    piece: Piece


@dataclass(frozen=True)
class _LabCode:
    starters: frozenset[str]  # the unfinished code of every starter
    statements: frozenset[str]  # every statement that the lab itself holds
    given: Mapping[str, Piece]  # by the name that it binds
    given_cells: tuple[frozenset[str], ...]  # the names that each binds


@functools.cache
def _lab_code(lab: Lab) -> _LabCode:
    def pieces(source: str) -> list[Piece]:
        return [piece for statement in statements_of(source) for piece in statement.pieces]

    starters = [piece.unfinished for exercise in lab.exercises for piece in pieces(exercise.starter)]
    code = [cell.source for cell in lab.cells if cell.kind == "code" and cell.grade_id not in lab.names]
    given = [pieces(source) for source in lab.given]
    cells = tuple(frozenset(name for piece in cell for name in piece.names.binds) for cell in given)
    return _LabCode(
        starters=frozenset(starters) - {""},
        statements=frozenset(statement.source for source in code for statement in statements_of(source)),
        given={name: piece for cell in given for piece in cell for name in piece.names.binds},
        given_cells=cells,
    )


class Bindings:
    def __init__(self, lab: Lab, cells: Sequence[Cell]) -> None:
        self._exercises, self._lab = lab.names, _lab_code(lab)
        self.statements: list[list[Site]] = []
        self.binders: dict[str, list[Site]] = defaultdict(list)
        self._changers: dict[str, list[Site]] = defaultdict(list)
        for cell in cells:
            if cell.kind == "code":
                self._index(cell)

    def is_starter(self, site: Site) -> bool:
        return site.piece.unfinished in self._lab.starters

    def answer(self, exercise: str) -> Site | None:
        """The definition that counts."""
        return self._choose(exercise, self.binders[exercise], None)

    def resolve(self, name: str, at: Position = END, reader: Site | None = None) -> list[Site]:
        """The pieces that give `name` the value that it has at `at`, for the code at `reader`."""
        candidates = self._candidates(name, reader)
        binders = [site for site in candidates if site.position < at]
        changers = [site for site in self._changers[name] if site.position < at]
        if not binders:
            stars = [site for site in self.binders["*"] if site.position < at]
            if name in self._lab.given:
                return []
            if hasattr(builtins, name):
                return [site for site in stars if not _is_below(site, reader)]
            binders = [site for site in candidates if site is not reader]
            if not binders:
                # Only a function's `global`, or `import *`, can have bound it.
                return [] if name in self._exercises else [*stars, *changers]
        chosen = self._choose(name, binders, reader)
        assert chosen
        sites = [chosen, *self._fallbacks(name, chosen, binders, reader)]
        if chosen.piece.kind == "import":
            return sites  # seeding or patching a library is no part of an answer
        since = next((site for site in sites if not site.piece.conditional), sites[-1]).position
        for site in changers:
            names = site.piece.names
            patches = name in names.stores or any(passed == name for _, _, passed in names.arguments)
            call_on_class = chosen.piece.kind == "definition" and not patches
            if site.position > since and not call_on_class and not self._is_aside(site, reader):
                sites.append(site)
        return sites

    def _index(self, cell: Cell) -> None:
        statements = statements_of(cell.source)
        bound = {name for each in statements for piece in each.pieces for name in piece.names.binds}
        # The master's given constants count, not those in the student's copy of their cell.
        copied = [names for names in self._lab.given_cells if 2 * len(names & bound) > len(names)]
        given = frozenset().union(*copied)
        for statement in statements:
            index = len(self.statements)
            sites = [Site((index, k), cell, statement, piece) for k, piece in enumerate(statement.pieces)]
            self.statements.append(sites)
            for site in sites:
                for name in site.piece.names.binds:
                    if self._counts_as_binding(site.piece, name, given):
                        self.binders[name].append(site)
                for name in self._changed_by(site.piece):
                    self._changers[name].append(site)

    def _counts_as_binding(self, piece: Piece, name: str, given: frozenset[str]) -> bool:
        if name in self._exercises:
            # Importing a library's function of the same name, or `f = f(x)` in a demo, defines nothing.
            assigned = piece.kind == "plain" and piece.value != "data" and name not in piece.names.calls
            return piece.kind in ("definition", "broken") or assigned
        return piece.kind in ("import", "definition") or name not in given

    def _changed_by(self, piece: Piece) -> set[str]:
        names = piece.names
        if self._is_demo(piece):
            return set()
        changed = names.stores | names.pokes
        for function in names.calls:
            for site in self.binders.get(function, ())[-1:]:
                called = site.piece.names
                changed |= called.effects
                slots = [(slot, passed) for callee, slot, passed in names.arguments if callee == function]
                changed |= {passed for slot, passed in slots if slot in called.changed_slots}
        return changed

    def _candidates(self, name: str, reader: Site | None) -> list[Site]:
        """The bindings that the reader can mean, to judge by how it uses the name."""
        binders, given = self.binders[name], self._lab.given.get(name)
        if not binders or not reader or name in self._exercises:
            return binders
        uses = reader.piece.names
        if given and given.kind == "definition":
            # The master's given code counts, unless the reader calls it as only the student's allows.
            slots = {slot for function, slot, _ in uses.arguments if function == name}
            return [] if slots <= given.names.slots or ANY_SLOT in given.names.slots else binders
        above = [site.piece for site in binders if not _is_below(site, reader)]
        current = above[-1] if above else given
        if not current and not hasattr(builtins, name):
            return binders

        def is_meant(site: Site) -> bool:
            piece = site.piece
            if name in uses.invoked and piece.value == "data":
                return False
            if not _is_below(site, reader):
                return True
            if name in uses.dotted and current and current.kind == "import":
                return piece.kind == "import" and piece.value in ("module", current.value)
            if current and current.kind == "definition" and piece.kind == "import":
                return False
            if name in uses.invoked and (not current or current.value == "function"):
                return self._may_be_function(site) and not self._is_aside(site, reader)
            return not self._is_aside(site, reader)

        return [site for site in binders if is_meant(site)]

    def _may_be_function(self, site: Site) -> bool:
        """A result may be one if the notebook's own function makes it, or if it is made from a function."""
        names = site.piece.names
        if site.piece.value != "result":
            return site.piece.value == "function"

        def pieces(among: set[str]) -> list[Piece]:
            return [each.piece for name in among for each in self.binders.get(name, ())]

        if called := [piece for piece in pieces(names.calls) if piece.kind == "definition"]:
            return any(piece.names.returns_function for piece in called)
        read = pieces(names.now)
        # A table of functions may stand between.
        read += pieces({name for piece in read if piece.value == "data" for name in piece.names.now})
        return site.piece.kind == "broken" or any(piece.kind == "definition" for piece in read)

    def _fallbacks(self, name: str, chosen: Site, binders: list[Site], reader: Site | None) -> Iterator[Site]:
        """Earlier bindings, which hold if the chosen one is not reached or fails."""
        uncertain = chosen.piece.conditional
        # One that the reader was written under is worth running, where a later one may need the lab's data.
        superseded = _is_below(chosen, reader) and chosen.piece.kind == "plain"
        for site in reversed(binders[: binders.index(chosen)]):
            piece = site.piece
            if piece.unfinished:
                continue
            harmless = piece.kind == "import" or not (
                piece.names.now or piece.names.later or piece.conditional
            )
            if superseded and not _is_below(site, reader):
                uncertain, superseded = True, False
            if uncertain or (harmless and name not in self._exercises):
                yield site
                uncertain &= piece.conditional

    def _choose(self, name: str, binders: list[Site], reader: Site | None) -> Site | None:
        def rank(site: Site) -> tuple[int, tuple[int, int]]:
            if site.piece.unfinished:
                return 0 if self.is_starter(site) else 2, site.position
            if name in self._exercises and not self._may_be_function(site):
                return 1, site.position
            return 3 if self._is_aside(site, reader) else 4, site.position

        return max(binders, key=rank, default=None)

    def _is_aside(self, site: Site, reader: Site | None) -> bool:
        """Whether a later piece reuses a name by accident: in the lab's own cells, a loop or a demo."""
        piece = site.piece
        if not _is_below(site, reader) or piece.kind == "import":
            return False
        together = site.statement.pieces if piece.in_loop else (piece,)
        demo = piece.kind == "header" or any(map(self._is_demo, together))
        return demo or site.statement.source in self._lab.statements

    def _is_demo(self, piece: Piece) -> bool:
        return not piece.names.calls.isdisjoint(self._exercises)


def _is_below(site: Site, reader: Site | None) -> bool:
    return reader is not None and site.position > reader.position
