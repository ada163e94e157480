"""Cuts a notebook down to the statements that one answer needs: its slice.

A function looks up its helpers and constants when it is called, so a slice depends on the moment at which
the answer is taken to be called. Within a slice, every name is bound as Run All would bind it.
"""

import math
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from autograder.intake.bindings import STAR, Bindings, Position, Site
from autograder.intake.budget import Budget
from autograder.intake.history import History, Value
from autograder.intake.names import ANY_SLOT
from autograder.program import Program, Step

# "mended" is the moment of the visible check, but with each helper function as it was last defined.
Moment = Literal["check", "end", "mended"]
_END: Position = (math.inf, 0)
_ONLY_SHOW = {"print", "display", "len", "type"}


class _Call(NamedTuple):
    """A call of the functions that a value holds."""

    value: Value
    at: Position


# What a slice can need. An `int` is a statement's number, and stands for what controls its flow.
_Need = Site | Value | _Call | int


class Slice:
    """The statements that bind or change the names which an answer reads, directly or not."""

    def __init__(
        self, bindings: Bindings, exercise: str, moment: Moment, stand_ins: Mapping[str, str], budget: Budget
    ) -> None:
        self._bindings, self._exercise, self._stand_ins, self._budget = bindings, exercise, stand_ins, budget
        self._moment = moment
        self._called_at = _END if moment == "end" else bindings.checked_at[exercise]
        self._histories: dict[tuple[str, bool], History] = {}
        self._needs: dict[_Need, list[_Need]] = {}  # for each, what must run before it
        self._sites: list[Site] = []
        self._pending: list[_Need] = []
        self._is_widened = False
        self.is_same_at_any_moment = True
        if answer := self._history(exercise, called=False).value_at(_END):
            self._add(answer)

    def names_read(self) -> set[str]:
        """Return every name that the slice's statements read."""
        return {name for site in self._sites for name in site.piece.names.mentions}

    def widen(self) -> bool:
        """Add the student's statements that mention a value which the slice uses, and say if there were any.

        Text can't tell whether `fill(table)` or `row = table[0]` leads to a change of the table, nor which
        line of a `try` fails.
        """
        self._is_widened = True
        size, done = len(self._sites), 0
        seen: set[str] = set()
        followed = set(self._bindings.exercises)
        while done < len(self._sites):
            site, names = self._sites[done], self._sites[done].piece.names
            done += 1
            if site.piece.is_try and not site.from_lab:
                self._add(*self._bindings.statements[site.position[0]])
            for name in sorted((names.mentions | names.binds) - seen):
                seen.add(name)
                self._budget.spend(len(self._bindings.binders[name]))
                functions = self._bindings.global_binders[name]
                to_follow = [bound for function in functions for bound in sorted(function.piece.names.binds)]
                if self._bindings.is_changeable(name):
                    to_follow.append(name)
                self._add_mentions(to_follow, followed)
        return len(self._sites) > size

    def program(self) -> Program:
        """Return the slice as steps in running order, after any stand-ins."""
        wanted: dict[int, list[Site]] = {}
        for site in sorted(self._sites, key=lambda site: site.position):
            wanted.setdefault(site.position[0], []).append(site)
        steps = [Step(source, 0, 1, (name,)) for name, source in self._stand_ins.items()]
        imports: list[str] = []
        for number in self._in_running_order(wanted):
            first = wanted[number][0]
            statement, pieces = first.statement, [site.piece for site in wanted[number]]
            self._budget.spend(len(statement.pieces))
            names = tuple(sorted({name for piece in pieces for name in piece.names.binds}))
            keeps = self._safe_from_stars() if STAR in names else ()
            steps.append(Step(statement.keeping(pieces), first.cell.number, statement.line, names, keeps))
            imports += [line for piece in pieces for line in piece.names.imports]
        return Program(self._exercise, tuple(steps), tuple(dict.fromkeys(imports)))

    def _safe_from_stars(self) -> tuple[str, ...]:
        """Return the names that `import *` must not replace: the answers and the given code's."""
        given = [name for name, piece in self._bindings.given.items() if piece.kind != "import"]
        return (*self._bindings.exercises, *sorted(given))

    def _in_running_order(self, wanted: dict[int, list[Site]]) -> Iterator[int]:
        """Yield the statements' numbers in order, moving up any that stands below its first use."""
        seen: set[_Need] = set()
        stack: list[tuple[_Need, bool]] = [(number, False) for number in reversed(wanted)]
        while stack:
            need, is_ready = stack.pop()
            if isinstance(need, Site):
                need = need.position[0]
            if is_ready and isinstance(need, int):
                yield need
            elif need not in seen:
                seen.add(need)
                parts: list[_Need] = [*wanted[need]] if isinstance(need, int) else [need]
                stack.append((need, True))
                earlier = [before for part in parts for before in self._needs[part]]
                stack += [(before, False) for before in reversed(earlier)]

    def _add(self, *needs: _Need) -> None:
        """Add to the slice, with all that is needed in turn."""
        self._budget.spend(len(needs))
        self._pending += needs
        while self._pending:
            need = self._pending.pop()
            if need not in self._needs:
                self._needs[need] = list(self._needed_by(need))
                self._budget.spend(1 + len(self._needs[need]))
                self._pending += self._needs[need]

    def _add_mentions(self, names: list[str], followed: set[str]) -> None:
        """Add the student's pieces that mention these names, or that call a function which does."""
        while names:
            name = names.pop()
            if name in followed:
                continue
            followed.add(name)
            self._budget.spend(1 + len(self._bindings.mentions[name]))
            for site in self._bindings.mentions[name]:
                used = site.piece.names
                if site.from_lab or not used.binds.isdisjoint(self._bindings.exercises):
                    continue
                if name in used.reads_when_called:
                    names += sorted(used.binds)
                if (name not in used.reads and name not in used.reads_from_header) or _only_shows(site):
                    continue
                if site.position < self._called_at:
                    self._add(site)
                else:
                    self.is_same_at_any_moment = False

    def _needed_by(self, need: _Need) -> Iterator[_Need]:
        if isinstance(need, Site):
            yield from self._needed_to_run(need)
        elif isinstance(need, Value):
            if need.earlier:
                yield need.earlier
            if not (self._is_widened and need.site.is_lab_work):
                yield need.site
        elif isinstance(need, _Call):
            yield from self._needed_to_call(need.value, need.at)
        else:
            sites = self._bindings.statements[need]
            self._budget.spend(len(sites))
            # An import decides the flow too, where a `try` tests whether a library exists.
            yield from (site for site in sites if site.piece.kind in ("control", "import"))

    def _needed_to_run(self, site: Site) -> Iterator[_Need]:
        self._sites.append(site)
        names, number = site.piece.names, site.position[0]
        self._pending.append(number)
        if site.header:
            yield site.header
        runs_at = _runs_at(site)
        for name in sorted(names.reads):
            for value in self._look_up(name, runs_at, site):
                yield value
                # A call may also call a function that it is handed, as `sorted` does its key.
                is_handed = names.calls and value.site.piece.names.reads_when_called
                if value.with_code and (name in names.calls or is_handed):
                    yield _Call(value.with_code, runs_at)
        # Its functions may be called by the answer, by which time every statement has run.
        for name in sorted(names.reads_when_called):
            self._pending += self._look_up(name, self._final_position(name, site), site)

    def _needed_to_call(self, value: Value, at: Position) -> Iterator[_Need]:
        site, names = value.site, value.site.piece.names
        if value.earlier and value.earlier.with_code:
            yield _Call(value.earlier.with_code, at)
        for name in sorted(names.reads_when_called):
            for found in self._look_up(name, at, site):
                yield found
                if found.with_code:
                    yield _Call(found.with_code, at)
        # The value may be another name's function, or an object of another name's class.
        for name in sorted(names.reads):
            for found in self._look_up(name, _runs_at(site), site):
                if found.with_code:
                    yield _Call(found.with_code, at)

    def _final_position(self, name: str, reader: Site) -> Position:
        """Return where to look up a name that a function reads while the answer is being graded."""
        if name in self._bindings.exercises:
            return _END
        history = self._history(name, called=name in reader.piece.names.used_as_function)
        at = self._called_at
        if any(found.changes_from(min(at, reader.position)) for found in (history, self._history(STAR))):
            self.is_same_at_any_moment = False
        if self._moment == "mended":
            # An earlier answer that this one calls reads what it did at its own check.
            for exercise, checked_at in self._bindings.checked_at.items():
                if self._bindings.definitions[exercise] is reader:
                    at = min(at, checked_at)
            if history.last_definition:
                at = max(at, (history.last_definition.position[0], math.inf))
        value = history.value_at(at)
        return _END if value and value.binder and value.binder.piece.unfinished else at

    def _look_up(self, name: str, at: Position, reader: Site) -> list[Value]:
        """Return the value that a name has at a position, and every `import *` that may have replaced it."""
        self._budget.spend(1)
        if name in self._stand_ins or self._means_given_code(name, reader):
            return []
        is_exercise = name in self._bindings.exercises
        history = self._history(name, called=name in reader.piece.names.used_as_function and not is_exercise)
        value = history.value_at(at)
        stars = None if is_exercise else self._history(STAR).value_at(at)
        bound_by_call = any(site.position < at for site in self._bindings.global_binders[name][:1])
        if not ((value and value.binder) or stars or bound_by_call or history.is_predefined):
            value = history.value_at(_END)  # its cell was moved below its first use
        return [found for found in (stars, value) if found]

    def _means_given_code(self, name: str, reader: Site) -> bool:
        """Tell whether a name stands for the master's given function.

        It does, unless `reader` passes arguments that only the student's version takes.
        """
        given = self._bindings.given.get(name)
        if not given or given.kind != "definition":
            return False
        arguments = reader.piece.names.arguments
        self._budget.spend(len(arguments) // 50)
        slots = {slot for function, slot, _ in arguments if function == name}
        return slots <= given.names.slots or ANY_SLOT in given.names.slots

    def _history(self, name: str, *, called: bool = False) -> History:
        if (name, called) not in self._histories:
            self._budget.spend(1 + len(self._bindings.actions[name]))
            answer = self._bindings.definitions[self._exercise]
            self._histories[name, called] = History(self._bindings, name, answer, called=called)
        return self._histories[name, called]


def _runs_at(site: Site) -> Position:
    """Return the latest position at which a piece may run. In a loop, that is after all the loop's pieces."""
    return (site.position[0], math.inf) if site.piece.in_loop else site.position


def _only_shows(site: Site) -> bool:
    names = site.piece.names
    return not (names.binds or names.stores) and names.calls <= _ONLY_SHOW
