"""Chooses the run that counts for each exercise of a lab that runs.

The notebook is run once, and then once more for each wrong answer that a later failed one builds on.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from autograder.grading.exercise_report import GradedProgram
from autograder.grading.known import Known
from autograder.grading.runner import Runner
from autograder.grading.scoring import share
from autograder.intake.answers import Answers

_LATER_NOTE = (
    "Further down, your notebook sets this answer again, or something that it uses. That version counts."
)


def choose_runs(
    runner: Runner, answers: Answers, names: Sequence[str], known: Mapping[str, Known], seed: int
) -> dict[str, tuple[GradedProgram, list[str]]]:
    """Return, for each attempted exercise among `names`, its run and the faulty answers that it ran over."""
    attempted = [name for name in names if answers.attempted(name)]
    best = _run(runner, answers, attempted, {}, seed)
    stood_in: dict[str, list[str]] = {name: [] for name in attempted}
    stand_ins: dict[str, str] = {}
    wrong: list[str] = []
    for position, name in enumerate(names):
        if name in best and best[name].outcome.passed:
            continue
        wrong.append(name)
        if not (code := known[name].stand_in):
            continue
        stand_ins[name] = code
        failed = [
            later for later in names[position + 1 :] if later in best and not best[later].outcome.passed
        ]
        affected = [later for later in failed if name in answers.builds_on(later)]
        for later, other in _run(runner, answers, affected, stand_ins, seed).items():
            if share(other.outcome) >= share(best[later].outcome):
                stood_in[later] = [used for used in answers.builds_on(later) if used in stand_ins]
                note = (
                    f"Graded over a correct {' and '.join(stood_in[later])}, so as not to charge you twice."
                )
                best[later] = replace(other, notes=(*other.notes, note))
    chosen = {}
    for name, replaced in stood_in.items():
        faulty = [used for used in answers.builds_on(name) if used in wrong and used not in replaced]
        chosen[name] = (best[name], faulty)
    return chosen


def _run(
    runner: Runner, answers: Answers, names: Sequence[str], stand_ins: Mapping[str, str], seed: int
) -> dict[str, GradedProgram]:
    """Run the suites of these exercises, and those that fail again where the notebook has a later version."""
    programs = [answers.program(name, stand_ins) for name in names]
    best = {
        program.exercise: GradedProgram(program, outcome)
        for program, outcome in zip(programs, runner.run_together(programs, seed), strict=True)
    }
    failed = [name for name in names if not best[name].outcome.passed]
    later = [program for name in failed for program in answers.alternatives(name, stand_ins)]
    for program, outcome in zip(later, runner.run_together(later, seed), strict=True):
        if share(outcome) > share(best[program.exercise].outcome):
            best[program.exercise] = GradedProgram(program, outcome, (_LATER_NOTE,))
    return best
