"""Picks out each answer, with the statements that it needs and no others.

An answer is the student's last own definition of the exercise's name. Every name that it reads is bound as
Run All would have left it, by running just the pieces that bind or change that name.
"""

import builtins
import functools
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from autograder.intake.statements import Piece, Statement, statements_of
from autograder.lab import Cell, Lab
from autograder.program import Program, Step

Position = tuple[float, float]  # statement, then piece
_END: Position = (math.inf, 0)


@dataclass(frozen=True, eq=False)
class _Site:
    """A piece at its place in one notebook."""

    position: tuple[int, int]
    cell: Cell
    statement: Statement
    piece: Piece


@dataclass(frozen=True)
class _LabCode:
    starters: frozenset[str]  # the unfinished code of every starter
    statements: frozenset[str]  # every statement that the lab itself holds
    given_names: frozenset[str]
    given_definitions: frozenset[str]
    given_cells: tuple[frozenset[str], ...]  # the names that each binds


@functools.cache
def _lab_code(lab: Lab) -> _LabCode:
    def pieces(source: str) -> list[Piece]:
        return [piece for statement in statements_of(source) for piece in statement.pieces]

    starters = [piece.unfinished for exercise in lab.exercises for piece in pieces(exercise.starter)]
    code = [cell.source for cell in lab.cells if cell.kind == "code" and cell.grade_id not in lab.names]
    given = [pieces(source) for source in lab.given]
    cells = tuple(frozenset(name for piece in cell for name in piece.names.binds) for cell in given)
    definitions = [piece.names.binds for cell in given for piece in cell if piece.kind == "definition"]
    return _LabCode(
        starters=frozenset(starters) - {""},
        statements=frozenset(statement.source for source in code for statement in statements_of(source)),
        given_names=frozenset().union(*cells),
        given_definitions=frozenset().union(*definitions),
        given_cells=cells,
    )


class Answers:
    """The answers in one notebook's code cells."""

    def __init__(self, lab: Lab, cells: Sequence[Cell]) -> None:
        self._exercises, self._lab = lab.names, _lab_code(lab)
        self._statements: list[list[_Site]] = []
        self._binders: dict[str, list[_Site]] = defaultdict(list)
        self._changers: dict[str, list[_Site]] = defaultdict(list)
        for cell in cells:
            if cell.kind == "code":
                self._index(cell)

    def defines(self, name: str) -> bool:
        return any(site.piece.kind in ("definition", "broken") for site in self._binders.get(name, ()))

    def attempted(self, exercise: str) -> bool:
        sites = self._resolve(exercise, _END, _END)
        return any(site.piece.unfinished not in self._lab.starters for site in sites)

    def cell(self, exercise: str) -> Cell | None:
        """Where the definition that counts is."""
        chosen = self._choose(self._binders[exercise], _END)
        return chosen.cell if chosen else None

    def attempts(self, exercise: str) -> int:
        return sum(site.piece.unfinished not in self._lab.starters for site in self._binders[exercise])

    def program(self, exercise: str, stand_ins: Mapping[str, str] | None = None) -> Program:
        """`stand_ins` gives source to run in place of the student's answers to other exercises."""
        stand_ins = stand_ins or {}
        wanted, needs = self._select(exercise, stand_ins)
        steps = [Step(source, 0, 1, (name,)) for name, source in stand_ins.items()]
        imports: list[str] = []
        done: set[int] = set()

        def emit(index: int) -> None:
            if index in done:
                return
            done.add(index)
            # Only a cell that was moved below its first use is out of order.
            for earlier in sorted(needs[index]):
                emit(earlier)
            sites = [site for site in self._statements[index] if site in wanted]
            statement = sites[0].statement
            source = statement.keeping([site.piece for site in sites])
            names = sorted({name for site in sites for name in site.piece.names.binds})
            steps.append(Step(source, sites[0].cell.number, statement.line, tuple(names)))
            imports.extend(line for site in sites for line in site.piece.names.imports)

        for index in sorted({site.position[0] for site in wanted}):
            emit(index)
        return Program(exercise, tuple(steps), tuple(dict.fromkeys(imports)))

    def builds_on(self, exercise: str) -> list[str]:
        """The earlier exercises that this answer uses, directly or not."""
        wanted, _ = self._select(exercise, {})
        read = {name for site in wanted for name in site.piece.names.now | site.piece.names.later}
        return [name for name in self._exercises[: self._exercises.index(exercise)] if name in read]

    def _index(self, cell: Cell) -> None:
        statements = statements_of(cell.source)
        bound = {name for each in statements for piece in each.pieces for name in piece.names.binds}
        # The master's given code counts, not the student's copy of its cell.
        copied = [names for names in self._lab.given_cells if 2 * len(names & bound) > len(names)]
        constants = frozenset().union(*copied)
        for statement in statements:
            index = len(self._statements)
            sites = [_Site((index, k), cell, statement, piece) for k, piece in enumerate(statement.pieces)]
            self._statements.append(sites)
            for site in sites:
                for name in site.piece.names.binds - self._lab.given_definitions:
                    if self._counts_as_binding(site.piece, name, constants):
                        self._binders[name].append(site)
                for name in self._changed_by(site.piece):
                    self._changers[name].append(site)

    def _counts_as_binding(self, piece: Piece, name: str, given_constants: frozenset[str]) -> bool:
        if name in self._exercises:
            # Importing a library's function of the same name, or `f = f(x)` in a demo, defines nothing.
            return piece.kind in ("definition", "broken") or (
                piece.kind == "plain" and name not in piece.names.calls
            )
        return piece.kind == "import" or name not in given_constants

    def _changed_by(self, piece: Piece) -> set[str]:
        names = piece.names
        if not names.calls.isdisjoint(self._exercises):
            return set()  # a demo
        changed = names.stores | names.pokes
        for function in names.calls:
            for site in self._binders.get(function, ())[-1:]:
                changed |= site.piece.names.effects
                changed |= names.passes if site.piece.names.changes_arguments else set()
        return changed

    def _select(self, exercise: str, replaced: Mapping[str, str]) -> tuple[set[_Site], dict[int, set[int]]]:
        """The pieces to run, and for each statement those that must run before it."""
        needs: dict[int, set[int]] = defaultdict(set)
        pending: list[tuple[_Site, Position]] = [(site, _END) for site in self._resolve(exercise, _END, _END)]
        seen = set(pending)
        while pending:
            for step in self._needed_by(*pending.pop(), replaced):
                site, used_at = step
                if used_at != _END and used_at[0] != site.position[0]:
                    needs[int(used_at[0])].add(site.position[0])
                if step not in seen:
                    seen.add(step)
                    pending.append(step)
        return {site for site, _ in seen}, needs

    def _needed_by(
        self, site: _Site, used_at: Position, replaced: Mapping[str, str]
    ) -> Iterator[tuple[_Site, Position]]:
        names, index = site.piece.names, site.position[0]
        runs_at: Position = (index, math.inf) if site.piece.in_loop else site.position
        reads = [(name, runs_at) for name in names.now]
        reads += [(name, at) for name in names.later for at in {used_at, _END}]
        for name, at in reads:
            if name not in replaced:
                yield from ((found, at) for found in self._resolve(name, at, site.position))
        # What decides whether the piece runs: the headers above it, a `break`, an import that a `try` tests.
        for other in self._statements[index]:
            start, end = other.piece.span
            if other.piece.kind in ("control", "import") or start <= site.piece.span[0] < end:
                yield other, used_at

    def _resolve(self, name: str, at: Position, reader: Position) -> list[_Site]:
        """The pieces that give `name` the value that it has at `at`, for the code at `reader`."""
        binders = [site for site in self._binders[name] if site.position < at]
        changers = [site for site in self._changers[name] if site.position < at]
        if not binders:
            stars = [site for site in self._binders["*"] if site.position < at]
            if name in self._lab.given_names or hasattr(builtins, name):
                return []
            binders = [site for site in self._binders[name] if site.position != reader]
            if not binders:
                # Only a function's `global`, or `import *`, can have bound it.
                return [] if name in self._exercises else [*stars, *changers]
        chosen = self._choose(binders, reader)
        assert chosen
        sites = [chosen, *self._fallbacks(name, chosen, binders)]
        if chosen.piece.kind == "import":
            return sites  # seeding or patching a library is no part of an answer
        since = next((site for site in sites if not site.piece.conditional), sites[-1]).position
        for site in changers:
            call_on_class = chosen.piece.kind == "definition" and name not in site.piece.names.stores
            if site.position > since and not call_on_class and not self._is_aside(site, reader):
                sites.append(site)
        return sites

    def _fallbacks(self, name: str, chosen: _Site, binders: list[_Site]) -> Iterator[_Site]:
        """Earlier bindings, which hold if the chosen one is not reached or fails."""
        uncertain = chosen.piece.conditional
        for site in reversed(binders[: binders.index(chosen)]):
            piece = site.piece
            harmless = piece.kind == "import" or not (
                piece.names.now or piece.names.later or piece.conditional
            )
            if not piece.unfinished and (uncertain or (harmless and name not in self._exercises)):
                yield site
                uncertain &= piece.conditional

    def _choose(self, binders: list[_Site], reader: Position) -> _Site | None:
        def rank(site: _Site) -> tuple[int, tuple[int, int]]:
            if site.piece.unfinished:
                return int(site.piece.unfinished not in self._lab.starters), site.position
            return 2 if self._is_aside(site, reader) else 3, site.position

        return max(binders, key=rank, default=None)

    def _is_aside(self, site: _Site, reader: Position) -> bool:
        """Whether a later piece reuses a name by accident: in the lab's own cells, a loop or a demo."""
        piece = site.piece
        if site.position <= reader or piece.kind == "import":
            return False
        demo = piece.kind == "header" or not piece.names.calls.isdisjoint(self._exercises)
        return demo or site.statement.source in self._lab.statements
