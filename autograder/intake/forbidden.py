"""Finds where an answer uses a built-in, method or library path that its exercise forbids.

The code is read and never run, so a name that is put together at run time, as for `eval`, goes unseen.
"""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from autograder.intake.aliases import AliasReader
from autograder.intake.answers import Answers
from autograder.intake.names import names_in
from autograder.intake.run_answers import RunAnswers
from autograder.intake.syntax import parts_of
from autograder.lab import Lab
from autograder.program import Program, Step


@dataclass(frozen=True)
class ForbiddenUse:
    name: str  # as the list of forbidden names has it
    cell: int
    line: int


def uses_in_answer(lab: Lab, answers: Answers, program: Program, forbid: Sequence[str]) -> list[ForbiddenUse]:
    """Return the forbidden uses in one of a notebook's programs, without those that are not the answer's."""
    uses = forbidden_uses(program, forbid, lab.given, lab.names)
    if not (uses and isinstance(answers, RunAnswers)):
        return uses
    # The program of a lab that runs holds every cell above the answer.
    own = replace(program, steps=tuple(answers.own_statements(program.exercise)))
    return [use for use in uses if own.line(use.cell, use.line) is not None]


def forbidden_uses(
    program: Program, forbid: Sequence[str], given: Sequence[str] = (), exercises: Sequence[str] = ()
) -> list[ForbiddenUse]:
    """Return each line of the answer and its helpers that uses something in `forbid`, in order.

    `given` holds the sources of the lab's given code. `exercises` names the lab's exercises in order, so that
    the answer to an earlier exercise is not charged to this one.
    """
    if not forbid:
        return []
    bodies = {step: _parsed(step.source) if step.cell else [] for step in program.steps}
    earlier = exercises[: exercises.index(program.exercise)] if program.exercise in exercises else ()
    charged = _charged_steps(bodies, earlier)
    reader = AliasReader(forbid, [node for body in bodies.values() for node in body])
    for source in given:
        reader.read_given(_parsed(source))
    for step, body in bodies.items():
        reader.read_step(step, body)
    uses = {
        ForbiddenUse(name, step.cell, step.line + line - 1)
        for name, step, line in reader.finish()
        if step in charged
    }
    return sorted(uses, key=lambda use: (use.cell, use.line, use.name))


def _parsed(source: str) -> list[ast.stmt]:
    """Return the statements, or none if the source has a syntax error and so never runs."""
    parts = parts_of(source)
    return (parts[0].body or []) if len(parts) == 1 else []


def _charged_steps(bodies: dict[Step, list[ast.stmt]], earlier: Collection[str]) -> set[Step]:
    """Return all steps but those that only the answers to the `earlier` exercises need."""
    reads: dict[Step, set[str]] = {}
    steps_setting: dict[str, list[Step]] = defaultdict(list)  # the steps that bind or change each name
    imported: set[str] = set()
    for step, body in bodies.items():
        names = names_in(body)
        reads[step] = names.mentions
        if body and isinstance(body[0], ast.Import | ast.ImportFrom):
            imported |= names.binds
        for name in step.names or reads[step] - imported:
            steps_setting[name].append(step)

    def with_needs(first: Iterable[Step], skipped: Collection[str]) -> set[Step]:
        found, seen = set(first), set(skipped)
        pending = list(found)
        while pending:
            for name in reads[pending.pop()] - seen:
                seen.add(name)
                pending += set(steps_setting[name]) - found
                found.update(steps_setting[name])
        return found

    for_earlier = with_needs((step for name in earlier for step in steps_setting[name]), ())
    return with_needs(bodies.keys() - for_earlier, earlier)
