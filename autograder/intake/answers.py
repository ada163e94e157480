"""Finds each answer in a notebook, and makes a program of it with the statements that it needs.

An answer is the student's last own definition of the exercise's name. What its helpers and constants hold may
be open to more than one reading, and each reading gives a program.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from autograder.intake.bindings import Bindings
from autograder.intake.budget import Budget
from autograder.intake.slicing import Slice
from autograder.lab import Cell, Lab
from autograder.program import Program


@dataclass(frozen=True)
class _Readings:
    programs: list[Program]  # all different, the likeliest first
    names_read: set[str]


class Answers:
    """The answers in one notebook's code cells."""

    def __init__(self, lab: Lab, cells: Sequence[Cell], budget: Budget | None = None) -> None:
        """Read the cells. Raise `Refused` if that takes more than the budget."""
        budget = budget or Budget()
        self._exercises, self._bindings = lab.names, Bindings(lab, cells, budget)
        self._readings = {name: self._read(name, {}, budget) for name in lab.names}

    def defines(self, name: str) -> bool:
        """Tell whether a `def` or `class` has this name. A statement with a syntax error counts too."""
        return any(site.piece.kind in ("definition", "broken") for site in self._bindings.binders[name])

    def attempted(self, exercise: str) -> bool:
        """Tell whether the student did more than leave the starter as it was."""
        chosen = self._bindings.definitions.get(exercise)
        if not chosen:
            return False
        actions = self._bindings.actions[exercise]
        patches = [
            site for site, action in actions if action == "changes" and site.position > chosen.position
        ]
        return not self._bindings.is_starter(chosen) or any(not site.from_lab for site in patches)

    def cell(self, exercise: str) -> Cell | None:
        """Return the cell with the definition that counts, or None if the notebook has none."""
        chosen = self._bindings.definitions.get(exercise)
        return chosen.cell if chosen else None

    def which_counts(self, exercise: str) -> str | None:
        """Return the words that tell a student which attempt counts, or None if there is only one."""
        attempts = [site for site in self._bindings.binders[exercise] if not self._bindings.is_starter(site)]
        chosen = self._bindings.definitions.get(exercise)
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
        """Return the answer, with its helpers and constants as they stood at its visible check.

        `stand_ins` gives source to run in place of the student's answers to other exercises.
        """
        return self._programs(exercise, stand_ins)[0]

    def alternatives(self, exercise: str, stand_ins: Mapping[str, str] | None = None) -> list[Program]:
        """Return up to four other readings of the notebook, to try in order if `program` fails."""
        return self._programs(exercise, stand_ins)[1:]

    def builds_on(self, exercise: str) -> list[str]:
        """Return the earlier exercises that this answer uses, directly or not."""
        earlier = self._exercises[: self._exercises.index(exercise)]
        return [name for name in earlier if name in self._readings[exercise].names_read]

    def _programs(self, exercise: str, stand_ins: Mapping[str, str] | None) -> list[Program]:
        return (self._read(exercise, stand_ins, Budget()) if stand_ins else self._readings[exercise]).programs

    def _read(self, exercise: str, stand_ins: Mapping[str, str], budget: Budget) -> _Readings:
        if exercise not in self._bindings.definitions:
            return _Readings([Program(exercise, ())], set())
        at_check = Slice(self._bindings, exercise, "check", stand_ins, budget)
        programs, names_read = [at_check.program()], at_check.names_read()
        wider = [at_check.program()] if at_check.widen() else []
        if not at_check.is_same_at_any_moment:
            at_end = Slice(self._bindings, exercise, "end", stand_ins, budget)
            mended = Slice(self._bindings, exercise, "mended", stand_ins, budget)
            programs += [at_end.program(), mended.program()]
            names_read |= at_end.names_read() | mended.names_read()
            wider += [at_end.program()] if at_end.widen() else []
        return _Readings(list(dict.fromkeys(programs + wider)), names_read)
