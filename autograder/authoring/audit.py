"""Tries a lab's suites on answers whose worth is known."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from autograder.authoring.mutants import mutants_of
from autograder.authoring.problems import is_variable
from autograder.errors import GraderError
from autograder.grading.batch import in_parallel
from autograder.grading.grader import Grader
from autograder.grading.known import SOLUTION, Wrong
from autograder.grading.pricing import passed_share
from autograder.report import ExerciseReport

LITTLE, MOST = 0.2, 0.5
_STAND_IN = "the stand-in"
# Answers that do no work. Every suite must survive them, and give them next to nothing.
_JUNK = ("None", "0", "'text'", "[]", "(None, None)", "object()")
_JUNK_FUNCTION = "def {name}(*args, **kwargs):\n    return {value}"
_JUNK_CLASS = """class {name}:
    def __init__(self, *args, **kwargs): pass
    def __call__(self, *args, **kwargs): return {value}
    def __getattr__(self, name): return self
"""


@dataclass
class Tally:
    """How many of the cases that were tried came out well."""

    good: int = 0
    total: int = 0

    def count(self, good: bool) -> None:
        """Add one case."""
        self.total += 1
        if good:
            self.good += 1

    def __str__(self) -> str:
        return f"{self.good} of {self.total}"


@dataclass
class Audit:
    """What the audit of one exercise found."""

    exercise: str
    accepted: Tally = field(default_factory=Tally)
    caught: Tally = field(default_factory=Tally)
    diagnosed: Tally = field(default_factory=Tally)
    killed: Tally = field(default_factory=Tally)
    equivalent: int = 0
    idle: Tally = field(default_factory=Tally)  # answers without work that earn next to nothing
    pairs: Tally = field(default_factory=Tally)  # pairs of mistakes that earn no more than either alone
    problems: list[str] = field(default_factory=list)
    details: list[str] = field(default_factory=list)

    def row(self) -> dict[str, str]:
        """Return the counts, by the titles of their columns."""
        return {
            "right accepted": str(self.accepted),
            "wrong caught": str(self.caught),
            "diagnosed": str(self.diagnosed),
            "mutants killed": str(self.killed),
            "equivalent": str(self.equivalent),
            "idle unpaid": str(self.idle),
            "pairs in order": str(self.pairs),
        }


def junk_answers(name: str, solution: str) -> dict[str, str]:
    """Return answers that give one constant whatever they are asked, by a label for each."""
    template = _JUNK_CLASS if f"class {name}" in solution else _JUNK_FUNCTION
    template = "{name} = {value}" if is_variable(name, solution) else template
    return {f"always {value}": template.format(name=name, value=value) for value in _JUNK}


def audit_answers(grader: Grader, audit: Audit, seed: int) -> None:
    """Check that right answers get full marks, and that wrong ones lose points and are told why.

    A wrong answer must cost points in its own exercise alone.
    """
    name = audit.exercise
    known = grader.known[name]
    solved = grader.with_answer(name, grader.solutions[name])
    later = [other for other in grader.lab.names if name in solved.builds_on(other)]
    rights = {SOLUTION: grader.solutions[name], **known.right}
    if known.stand_in:
        rights[_STAND_IN] = known.stand_in
    junk = junk_answers(name, grader.solutions[name])
    wrongs = {wrong.name: wrong for wrong in known.wrong}
    cases = {**rights, **junk, **{wrong.name: wrong.code for wrong in known.wrong}}

    def grade(label: str) -> Sequence[ExerciseReport] | GraderError:
        only = [name] if label in junk else [name, *later]
        try:
            answers = grader.with_answer(name, cases[label])
            return grader.grade(answers, only=only, seed=seed, explain=label in wrongs, repair=False)
        except GraderError as error:
            return error

    grader.diagnoser(name, seed).run_all()
    for label, reports in zip(cases, in_parallel(grader, grade, cases), strict=True):
        if isinstance(reports, GraderError):
            problems = [str(reports)]
        else:
            report = reports[0]
            problems = [
                f"also costs points in {other.name}" for other in reports[1:] if other.outcome != "passed"
            ]
            if label in rights:
                problems += _judge_right(label, report)
            elif label in wrongs:
                problems += _judge_wrong(wrongs[label], report, audit)
            elif report.score > LITTLE * report.max_score:
                problems.append(f"does no work, but earns {report.score:g} of {report.max_score:g}")
        if label in known.right:
            audit.accepted.count(not problems)
        elif label in wrongs and isinstance(reports, GraderError):
            audit.caught.count(False)
        audit.problems += [f"{label} (seed {seed}): {problem}" for problem in problems]


def _judge_right(label: str, report: ExerciseReport) -> list[str]:
    if report.outcome == "passed":
        return []
    forbidden = [mistake for mistake in report.mistakes if mistake.kind == "forbidden"]
    if not forbidden or any(check.outcome == "failed" for check in report.checks):
        return [f"is right, but fails {_failures(report, messages=True)}"]
    # A stand-in is built from a library's routines, which are just what an exercise tends to forbid.
    if label == _STAND_IN:
        return []
    return [f"is right, but is told: {mistake.text}" for mistake in forbidden]


def _judge_wrong(wrong: Wrong, report: ExerciseReport, audit: Audit) -> list[str]:
    audit.caught.count(report.outcome != "passed")
    audit.diagnosed.count(report.diagnosis == wrong.diagnosis)
    share = passed_share(report.checks)
    undiagnosed = "" if report.diagnosis else "; NOT DIAGNOSED"
    audit.details.append(f"{wrong.name}: {share:.0%}{undiagnosed}; fails {_failures(report)}")
    if report.outcome == "passed":
        return ["is wrong, but passes every check"]
    if report.diagnosis not in (None, wrong.diagnosis):
        return [f"gets another answer's diagnosis: {report.diagnosis}"]
    if (wrong.credit == "most" and share <= MOST) or (wrong.credit == "little" and share > LITTLE + 1e-9):
        return [f"should earn {wrong.credit} of the points, but earns {share:.0%}"]
    return []


def _failures(report: ExerciseReport, messages: bool = False) -> str:
    failed = [check for check in report.checks if check.outcome == "failed"]
    names = ", ".join(repr(check.name) for check in failed)
    return f"{names}\n{failed[0].message}" if messages and failed else names


def audit_mutants(grader: Grader, audit: Audit, seed: int) -> None:
    """Check that each mutant of the solution fails a check, or is recorded as equivalent."""
    name = audit.exercise
    mutants = mutants_of(grader.solutions[name])
    recorded = dict(grader.known[name].equivalent)
    programs = [grader.with_answer(name, mutant.code).program(name) for mutant in mutants]
    runs = [grader.runner.submit(program, seed) for program in programs]
    for mutant, run in zip(mutants, runs, strict=True):
        try:
            survived = run.result().passed
        except GraderError as error:
            audit.problems.append(f"mutant {mutant.name}: {error}")
            continue
        if survived and mutant.name in recorded:
            del recorded[mutant.name]
            audit.equivalent += 1
            continue
        audit.killed.count(not survived)
        if survived:
            audit.problems.append(f"mutant survives: {mutant.name}")
    audit.problems += [f"recorded as equivalent, but no such mutant survives: {label}" for label in recorded]
