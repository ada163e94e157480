"""The answers of a lab that runs. An answer's program is the notebook, from its top to the visible check."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import replace

from autograder.intake.answers import Answers
from autograder.intake.budget import Budget
from autograder.intake.run_order import Line, lines_to_run
from autograder.lab import CHECK_PREFIX, Cell, Lab
from autograder.program import BLANK, Program, Step


def answers_in(lab: Lab, cells: Sequence[Cell], budget: Budget | None = None) -> Answers:
    """Return the answers in a notebook's cells, read in the way that the lab asks for."""
    return RunAnswers(lab, cells, budget) if lab.runs else Answers(lab, cells, budget)


class RunAnswers(Answers):
    """Reads each answer as it stands at its visible check, since later cells may go on to change it."""

    def __init__(self, lab: Lab, cells: Sequence[Cell], budget: Budget | None = None) -> None:
        self._exercises, self._lines = lab.names, lines_to_run(lab, cells, budget or Budget())
        self._numbers = {cell.grade_id: cell.number for cell in lab.cells if cell.grade_id}
        self._imports = tuple(dict.fromkeys(text for line in self._lines for text in line.imports))
        self._ends = {name: self._end(name) for name in lab.names}
        self._needs = {name: self._needed_names(name) for name in lab.names}
        # A statement has the time limit of the first exercise that is read after it.
        self._steps: list[Step] = []
        for name in sorted(lab.names, key=self._ends.__getitem__):
            section = self._lines[len(self._steps) : self._ends[name]]
            self._steps += [replace(line.step, exercise=name) for line in section]
        self._steps += [line.step for line in self._lines[len(self._steps) :]]

    def defines(self, name: str) -> bool:
        """Tell whether a statement in the student's cells binds this name."""
        return any(line.cell and name in line.binds for line in self._lines)

    def attempted(self, exercise: str) -> bool:
        """Tell whether the student wrote a statement in the answer's cell, or one that sets its name."""
        for line in self._lines:
            in_answer_cell = self._is_in_answer_cell(line, exercise)
            # An answer may read the same as a line that the lab prints elsewhere.
            fills_in = (
                in_answer_cell and exercise in line.binds and line.origin and BLANK not in line.step.source
            )
            if fills_in and line.origin and line.step.source not in line.origin.source:
                return True
            if line.is_own and (in_answer_cell or exercise in line.sets):
                return True
        return False

    def cell(self, exercise: str) -> Cell | None:
        """Return the last cell that binds the answer before it is read. The student's own code goes first."""
        lines = self._lines[: self._ends[exercise]] if exercise in self._ends else []
        binding = [line for line in lines if line.cell and exercise in line.binds]
        own = [line for line in binding if line.is_own]
        return (own or binding)[-1].cell if binding else None

    def which_counts(self, exercise: str) -> str | None:
        """Return the words that tell a student when the answer was read, if several cells set it."""
        cells = {line.cell for line in self._lines if line.is_own and exercise in line.binds}
        cell = self.cell(exercise)
        return f"it was read after cell {cell.number} had run." if cell and len(cells) > 1 else None

    def program(self, exercise: str, stand_ins: Mapping[str, str] | None = None) -> Program:
        """Return the notebook from its top to where the answer is read, with any stand-ins put in."""
        return self._up_to(exercise, self._ends[exercise], stand_ins or {})

    def alternatives(self, exercise: str, stand_ins: Mapping[str, str] | None = None) -> list[Program]:
        """Return the longer program, if the student sets the answer or what it uses again further down."""
        later = [
            index
            for index, line in enumerate(self._lines)
            if index >= self._ends[exercise] and self._may_correct(line, exercise)
        ]
        return [self._up_to(exercise, self._end_of_cell(later[-1]), stand_ins or {})] if later else []

    def builds_on(self, exercise: str) -> list[str]:
        """Return the earlier exercises that the answer's value may come from."""
        earlier = self._exercises[: self._exercises.index(exercise)]
        return [name for name in earlier if name in self._needs[exercise]]

    def whole(self) -> Program:
        """Return the program of the whole notebook."""
        return Program("", tuple(self._steps), self._imports, runs=True)

    def own_statements(self, exercise: str) -> list[Step]:
        """Return what a marker reads as the answer: its cell, and the student's statements that it uses."""
        end = max(len(program.steps) for program in (self.program(exercise), *self.alternatives(exercise)))
        home, needs = self.cell(exercise), self._needs[exercise]
        return [
            line.step
            for line in self._lines[:end]
            if line.cell and (line.cell == home or (line.is_own and line.changes & needs))
        ]

    def _up_to(self, exercise: str, end: int, stand_ins: Mapping[str, str]) -> Program:
        steps = self._steps[:end]
        for name in sorted(stand_ins, key=self._ends.__getitem__, reverse=True):
            # Not in place of the student's cell, which may also hold imports and helpers.
            steps.insert(self._ends[name], Step(stand_ins[name], 0, 1, (name,), exercise=name))
        needs = tuple(sorted(self._needs[exercise]))
        return Program(exercise, tuple(steps), self._imports, runs=True, needs=needs)

    def _end(self, exercise: str) -> int:
        """Return the number of statements that are run before the answer is read."""
        check = self._numbers.get(CHECK_PREFIX + exercise, 0)
        places = [line.origin.number if line.origin else 0 for line in self._lines]
        anchors = [index for index, place in enumerate(places) if place == check > 0]
        anchors += [
            index for index, line in enumerate(self._lines) if self._is_in_answer_cell(line, exercise)
        ]
        attempts = [
            index
            for index, line in enumerate(self._lines)
            if line.is_own and exercise in line.binds and BLANK not in line.step.source
        ]
        if check not in places or not check:
            # Without the check, read it before the lab's next cell, or else at the end.
            start = max(anchors + attempts[:1], default=0)
            following = [index for index, place in enumerate(places) if index > start and place > check > 0]
            anchors += [following[0] - 1 if following else len(places) - 1]
        # If the last attempt is a constant, such as a choice of "B", the student has changed their mind.
        last = attempts[-1:] if attempts and _sets_constant(self._lines[attempts[-1]]) else []
        return self._end_of_cell(max(anchors + attempts[:1] + last)) if self._lines else 0

    def _end_of_cell(self, index: int) -> int:
        cell, end = self._lines[index].cell, index + 1
        while end < len(self._lines) and self._lines[end].cell == cell:
            end += 1
        return end

    def _is_in_answer_cell(self, line: Line, exercise: str) -> bool:
        return line.origin is not None and line.origin.grade_id == exercise

    def _may_correct(self, line: Line, exercise: str) -> bool:
        is_other_answer = line.origin is not None and line.origin.grade_id in self._exercises
        if not line.is_own or (is_other_answer and exercise not in line.binds):
            return False
        return bool(self._needs[exercise] & line.sets or exercise in line.changes)

    def _needed_names(self, exercise: str) -> set[str]:
        """Return the names that the answer's value may come from, as far as the text tells."""
        changed_by: dict[str, list[int]] = {}
        lines, home = self._lines[: self._ends[exercise]], self.cell(exercise)
        modules = {name for line in lines if line.imports and not line.mentions for name in line.binds}
        for index, line in enumerate(lines):
            # `plt.plot(x)` draws on a figure of its own cell, and on no other.
            for name in line.changes if line.cell == home else line.changes - modules:
                changed_by.setdefault(name, []).append(index)
        needed, waiting = set(), [exercise]
        seen: set[int] = set()
        while waiting:
            name = waiting.pop()
            needed.add(name)
            for index in set(changed_by.pop(name, ())) - seen:
                seen.add(index)
                waiting += lines[index].mentions | lines[index].binds
        return needed


def _sets_constant(line: Line) -> bool:
    try:
        match ast.parse(line.step.source).body:
            case [ast.Assign(value=value)]:
                ast.literal_eval(value)
                return True
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        pass
    return False
