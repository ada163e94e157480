"""Picks out each answer, with the statements that it needs and no others.

An answer is the student's last own definition of the exercise's name. Every name that it reads is bound by
running just the pieces that bind or change that name.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from autograder.intake.bindings import END, Bindings, Position, Site
from autograder.lab import Cell, Lab
from autograder.program import Program, Step


class Answers:
    """The answers in one notebook's code cells."""

    def __init__(self, lab: Lab, cells: Sequence[Cell]) -> None:
        self._exercises, self._bindings = lab.names, Bindings(lab, cells)
        self._statements = self._bindings.statements

    def defines(self, name: str) -> bool:
        return any(site.piece.kind in ("definition", "broken") for site in self._bindings.binders[name])

    def attempted(self, exercise: str) -> bool:
        return not all(map(self._bindings.is_starter, self._bindings.resolve(exercise)))

    def cell(self, exercise: str) -> Cell | None:
        """Where the definition that counts is."""
        chosen = self._bindings.answer(exercise)
        return chosen.cell if chosen else None

    def which_counts(self, exercise: str) -> str | None:
        """For the student, where there is more than one attempt."""
        attempts = [site for site in self._bindings.binders[exercise] if not self._bindings.is_starter(site)]
        chosen = self._bindings.answer(exercise)
        if not chosen or len(attempts) < 2:
            return None
        if chosen.piece.conditional:
            return "the last definition that its conditions let run counts."
        last, verdict = attempts[-1], f"the definition in cell {chosen.cell.number} counts"
        if last is chosen or not last.piece.unfinished:
            return f"{verdict}."
        problem = "a syntax error" if last.piece.kind == "broken" else "a ??? left"
        return f"{verdict}, as the later one in cell {last.cell.number} has {problem}."

    def program(self, exercise: str, stand_ins: Mapping[str, str] | None = None) -> Program:
        """`stand_ins` gives source to run in place of the student's answers to other exercises."""
        return self._program(exercise, stand_ins or {}, END)

    def alternatives(self, exercise: str, stand_ins: Mapping[str, str] | None = None) -> list[Program]:
        """The other reasonable readings of the notebook, in the order to try if `program` fails."""
        chosen = self._bindings.answer(exercise)
        if not chosen:
            return []
        last = max(sites[0].position[0] for sites in self._statements if sites[0].cell is chosen.cell)
        earlier = self._program(exercise, stand_ins or {}, (last, math.inf))
        return [] if earlier == self.program(exercise, stand_ins) else [earlier]

    def _program(self, exercise: str, stand_ins: Mapping[str, str], moment: Position) -> Program:
        wanted, needs = self._select(exercise, stand_ins, moment)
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
        wanted, _ = self._select(exercise, {}, END)
        read = {name for site in wanted for name in site.piece.names.now | site.piece.names.later}
        return [name for name in self._exercises[: self._exercises.index(exercise)] if name in read]

    def _select(
        self, exercise: str, replaced: Mapping[str, str], moment: Position
    ) -> tuple[set[Site], dict[int, set[int]]]:
        """The pieces to run, and for each statement those that must run before it."""
        needs: dict[int, set[int]] = defaultdict(set)
        pending: list[tuple[Site, Position]] = [(site, moment) for site in self._bindings.resolve(exercise)]
        seen = set(pending)
        while pending:
            for step in self._needed_by(*pending.pop(), replaced, moment):
                site, used_at = step
                if used_at not in (END, moment) and used_at[0] != site.position[0]:
                    needs[int(used_at[0])].add(site.position[0])
                if step not in seen:
                    seen.add(step)
                    pending.append(step)
        return {site for site, _ in seen}, needs

    def _needed_by(
        self, site: Site, used_at: Position, replaced: Mapping[str, str], moment: Position
    ) -> Iterator[tuple[Site, Position]]:
        names, index = site.piece.names, site.position[0]
        runs_at: Position = (index, math.inf) if site.piece.in_loop else site.position
        reads = [(name, runs_at) for name in names.now]
        reads += [
            (name, at) for name in names.later for at in {used_at, END if name in self._exercises else moment}
        ]
        for name, at in reads:
            if name not in replaced:
                yield from ((found, at) for found in self._bindings.resolve(name, at, site))
        # What decides whether the piece runs: the headers above it, a `break`, what a `try` tests.
        tests = ("import", "probe") if site.statement.source.startswith("try") else ("import",)
        for other in self._statements[index]:
            start, end = other.piece.span
            if other.piece.kind in ("control", *tests) or start <= site.piece.span[0] < end:
                yield other, used_at
