"""Audits the rule "mistakes": tries to win credit without work, and tries known mistakes in pairs."""

import ast
import itertools
import random
from collections.abc import Mapping, Sequence

from autograder.authoring.audit import LITTLE, Audit, junk_answers
from autograder.authoring.problems import is_variable
from autograder.errors import GraderError
from autograder.grading.batch import in_parallel
from autograder.grading.grader import Grader
from autograder.grading.known import Wrong
from autograder.grading.repair.known_pairs import with_both
from autograder.intake.syntax import valid_statements
from autograder.report import ExerciseReport

_PLACEHOLDERS = ("None", "0", "[]")
# Ways to keep a function's body from running, around BODY.
_DEAD_CODE = {
    "under `if False`": "if False:\n    BODY",
    "under a condition that never holds": "if len([]) > 0:\n    BODY",
    "after a return": "return None\nBODY",
    "in a function that is never called": "def unused():\n    BODY",
}


def audit_idle_answers(grader: Grader, audit: Audit, seed: int) -> None:
    """Check that constants, placeholders and dead code earn next to nothing."""
    name = audit.exercise
    (starter,) = [exercise.starter for exercise in grader.lab.exercises if exercise.name == name]
    solution = grader.solutions[name]
    answers = junk_answers(name, solution)
    answers |= {f"{value} in every blank": starter.replace("???", value) for value in _PLACEHOLDERS}
    if not is_variable(name, solution):
        answers |= {f"the solution {how}": _as_dead_code(solution, form) for how, form in _DEAD_CODE.items()}
    for label, report in _graded(grader, audit, answers, seed).items():
        audit.idle.count(report.score <= LITTLE * report.max_score)
        if report.score > LITTLE * report.max_score:
            audit.problems.append(f"{label} (seed {seed}): does no work, but earns {_earned(report)}")


def audit_pairs(grader: Grader, audit: Audit, seed: int, count: int) -> None:
    """Check, on a seeded sample of pairs of known mistakes, that mending either never lowers the score."""
    pairs = _sample_pairs(grader.known[audit.exercise].wrong, count, random.Random(seed))
    answers = {wrong.name: wrong.code for pair in pairs for wrong in pair}
    answers |= {f"{first.name} and {second.name}": code for (first, second), code in pairs.items()}
    reports = _graded(grader, audit, answers, seed)
    for label, report in reports.items():
        if report.score == report.max_score and _failed(report):
            audit.problems.append(f"{label} (seed {seed}): fails a check, but earns full marks")
    for first, second in pairs:
        label = f"{first.name} and {second.name}"
        both = reports.get(label)
        if both is None or both.outcome == "passed":
            continue
        alone = {wrong.name: reports[wrong.name] for wrong in (first, second) if wrong.name in reports}
        # One edit can undo the other, as two minus signs do. The pair then passes what one alone fails.
        present = {name: report for name, report in alone.items() if _failed(report) <= _failed(both)}
        lower = {name: report for name, report in present.items() if report.score < both.score}
        audit.pairs.count(not lower)
        audit.details.append(f"{label}: {_earned(both)}, by {both.basis}")
        audit.problems += [
            f"{label} (seed {seed}): earns {_earned(both)}, but {name} alone earns only {report.score:g}"
            for name, report in lower.items()
        ]


def _graded(grader: Grader, audit: Audit, answers: Mapping[str, str], seed: int) -> dict[str, ExerciseReport]:
    """Grade each answer. One that stops the grader is a problem, and is left out."""
    name = audit.exercise

    def grade(code: str) -> ExerciseReport | GraderError:
        try:
            return grader.grade(grader.with_answer(name, code), only=[name], seed=seed)[0]
        except GraderError as error:
            return error

    reports = {}
    for label, report in zip(answers, in_parallel(grader, grade, answers.values()), strict=True):
        if isinstance(report, GraderError):
            audit.problems.append(f"{label} (seed {seed}): {report}")
        else:
            reports[label] = report
    return reports


def _failed(report: ExerciseReport) -> set[str]:
    return {check.name for check in report.checks if check.outcome == "failed"}


def _earned(report: ExerciseReport) -> str:
    return f"{report.score:g} of {report.max_score:g}"


def _as_dead_code(solution: str, form: str) -> str:
    """Return the solution with each function's body where `form` has BODY."""
    tree = ast.Module(valid_statements(solution), [])
    for function in [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]:
        indent = form.split("\n")[-1].removesuffix("BODY")
        body = "\n".join(map(ast.unparse, function.body)).replace("\n", f"\n{indent}")
        function.body = ast.parse(form.replace("BODY", body)).body
    return ast.unparse(tree)


def _sample_pairs(wrong: Sequence[Wrong], count: int, rng: random.Random) -> dict[tuple[Wrong, Wrong], str]:
    """Return up to `count` pairs of different mistakes that fit in one answer, each with that answer."""
    candidates = list(itertools.combinations(wrong, 2))
    rng.shuffle(candidates)
    joined = ((pair, code) for pair in candidates if (code := with_both(*pair)))
    return dict(itertools.islice(joined, count))
