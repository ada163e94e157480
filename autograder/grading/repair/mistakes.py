"""Locates each mistake in a wrong answer, names it, and gives it its price."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from autograder.grading import scoring
from autograder.grading.diagnosis import Diagnoser
from autograder.grading.findings import Findings
from autograder.grading.known import Known, KnownMistake
from autograder.grading.outcome import SuiteOutcome
from autograder.grading.pricing import FURTHER_MISTAKE
from autograder.grading.repair.alignment import align
from autograder.grading.repair.behaviour import behaviour_digest, best_showing, mostly_works, shows_values
from autograder.grading.repair.blame import Place, place_of
from autograder.grading.repair.changes import Change, Changes
from autograder.grading.repair.known_edits import without_parts_of_known
from autograder.grading.repair.known_pairs import as_known_pair
from autograder.grading.repair.own_work import Work, live_operations, operations_of
from autograder.grading.repair.reading import Code, read_code
from autograder.grading.repair.runs import OutOfRuns, Runs
from autograder.grading.repair.search import Fault, Separator, first_repair, has_blank, smallest_repair
from autograder.grading.repair.statements import resemblance
from autograder.grading.runner import Runner
from autograder.program import Program
from autograder.report import Basis, Mistake

# Shares of the work. Past either, repair earns an answer nothing.
_LEAST_OWN_WORK, _MOST_UNWRITTEN = 0.3, 0.65
_RIGHT_ANSWERS_TRIED = 2


@dataclass(frozen=True)
class _Repair:
    code: Code
    changes: Changes
    faults: list[Fault]
    by_solution: bool  # and not by another right answer

    @property
    def made(self) -> list[Change]:
        return list(dict.fromkeys(change for fault in self.faults for change in fault.changes))

    def place(self, fault: Fault) -> Place:
        return place_of(fault, self.made, self.changes, self.code, self.by_solution)


class Repairer:
    """Finds the mistakes in answers to one exercise. It keeps nothing of one answer for the next."""

    def __init__(
        self,
        runner: Runner,
        seed: int,
        diagnoser: Diagnoser,
        known: Known,
        starter: Program,
        right: Sequence[Program],
        exercises: Sequence[str],
    ) -> None:
        """`right` holds the solution, then the known right answers. `exercises` names all of the lab's."""
        self._runner, self._seed, self._diagnoser, self._known = runner, seed, diagnoser, known
        self._exercises = exercises
        self._right = [(program, code) for program in right if (code := read_code(program, exercises))]
        self._solution = self._right[0][1] if self._right else None
        self._starter, self._starter_program = read_code(starter, exercises), starter
        given = self._starter.definitions if self._starter else []
        self._work = Work(given, [code.definitions for _, code in self._right])

    def by_weights(self, outcome: SuiteOutcome) -> Findings:
        """Return the findings on an answer whose failures may not be its own."""
        return self._as_a_whole(outcome, None, "weights")

    def find(self, program: Program, outcome: SuiteOutcome) -> Findings:
        """Return the mistakes of a program that failed with this outcome."""
        whole = self._name(outcome)
        try:
            code = read_code(program, self._exercises, self._solution)
            if code is None:
                # A wrong choice or number is no slip in a sound method, unless its author prices it so.
                priced = whole and whole.cost and shows_values(outcome)
                return self._as_a_whole(outcome, whole, "match" if priced else "weights")
            if not whole and not mostly_works(outcome) and self._lacks_work(code):
                return self._as_a_whole(outcome, None, "little_work")
            runs = Runs(self._runner, self._seed, program, code.home, outcome)
            findings = self._judge(self._best_repair(code, outcome, runs), code, outcome, whole)
        except RecursionError:  # an expression of hundreds of terms
            return self._as_a_whole(outcome, whole, "weights")
        return findings.model_copy(update={"runs": runs.used})

    def _best_repair(self, code: Code, outcome: SuiteOutcome, runs: Runs) -> _Repair | None:
        """Try the nearest right answers in turn, until one gives a repair whose every place is sure."""
        found = []
        try:
            for changes, first, right in self._first_repairs(code, runs):
                made = smallest_repair(changes, first, runs)
                faults = Separator(changes, made, runs, outcome, self._name).faults()
                faults = [
                    part for fault in faults for part in as_known_pair(fault, changes, self._known, runs)
                ]
                repair = _Repair(code, changes, faults, by_solution=right is self._solution)
                if all(repair.place(fault).lines for fault in repair.faults):
                    return repair
                found.append(repair)
        except OutOfRuns:
            pass
        return min(found, key=lambda repair: repair.changes.size(repair.made), default=None)

    def _first_repairs(self, code: Code, runs: Runs) -> Iterator[tuple[Changes, list[Change], Code]]:
        """Yield a first repair by each near right answer that gives one, with `runs` made ready for it."""
        for changes, program, right in itertools.islice(self._aligned(code), _RIGHT_ANSWERS_TRIED):
            runs.borrow([step for step in program.steps if step is not right.home], program.imports)
            if first := first_repair(changes, runs):
                yield changes, first, right
            else:  # the student's names may be the mistake, where the statement fixes them
                renamed = Changes(align(code.definition, right.definition, adopt_names=False))
                if first := first_repair(renamed, runs):
                    yield renamed, first, right

    def _aligned(self, code: Code) -> Iterator[tuple[Changes, Program, Code]]:
        """Yield the changes towards each right answer, the smallest first."""
        others = list(self._right)
        likeness = [resemblance(code.words, right.words) for _, right in others]
        if likeness and likeness[0] == max(likeness):
            # Most answers are nearest to the solution, and are never aligned with anything else.
            program, right = others.pop(0)
            yield Changes(align(code.definition, right.definition)), program, right
        aligned = [
            (Changes(align(code.definition, right.definition)), program, right) for program, right in others
        ]
        yield from sorted(aligned, key=lambda entry: entry[0].size(entry[0].all))

    def _judge(
        self, repair: _Repair | None, code: Code, outcome: SuiteOutcome, whole: KnownMistake | None
    ) -> Findings:
        if not mostly_works(outcome) and self._is_little_work(repair, code, outcome, whole):
            return self._as_a_whole(outcome, whole, "little_work")
        if repair is None:
            return self._as_a_whole(outcome, whole, "match")
        if whole and whole not in [fault.name for fault in repair.faults]:
            # If no part behaves as the known mistake does, it takes all the parts to make it.
            place = repair.place(Fault(tuple(repair.made), outcome, whole, tangled=True))
            return self._as_a_whole(outcome, whole, "match", place)
        mistakes: list[Mistake] = []
        for fault in without_parts_of_known(repair.faults, repair.changes, self._known):
            shown = best_showing(fault.alone, outcome, [mistake.shown_check for mistake in mistakes])
            mistake = self._mistake(fault.alone, fault.name, repair.place(fault), shown)
            # An error or a wrong type hides whatever else is wrong in a tangle, so its name sets no price.
            priced = fault.name and (shows_values(fault.alone) or not fault.tangled)
            mistakes.append(mistake if priced else self._priced(mistake, fault, repair))
        return Findings(basis="repair", mistakes=_each_name_once(mistakes))

    def _lacks_work(self, code: Code, repair: _Repair | None = None) -> bool:
        """Say whether too little of the work is in the answer. With a repair, dead code does not count."""
        if repair:
            operations = live_operations(code.definitions, repair.changes, repair.made)
        else:
            operations = operations_of(code.definitions)
        return self._work.share_in(operations) < _LEAST_OWN_WORK

    def _is_little_work(
        self, repair: _Repair | None, code: Code, outcome: SuiteOutcome, whole: KnownMistake | None
    ) -> bool:
        if repair and self._work.unwritten_share(repair.made, repair.changes) > _MOST_UNWRITTEN:
            return True
        # In an exercise of one statement, one wrong call is all of the work. Its results must vouch for it.
        one_statement = repair and self._work.statements(repair.changes.rows) == 1
        return self._lacks_work(code, repair) and not (one_statement and whole and shows_values(outcome))

    def _priced(self, mistake: Mistake, fault: Fault, repair: _Repair) -> Mistake:
        """Give an unnamed mistake its price: the author's, or more if it leaves more of the work undone."""
        share = self._unnamed_cost(mistake, repair.code)
        unwritten = self._work.unwritten_share(fault.changes, repair.changes)
        if any(map(has_blank, fault.changes)):
            # Every blank fails alike, so its group is told by where it stands.
            where = [
                f"{row.function} {sorted(row.right.operations)}" for row in fault.changes[0] if row.right
            ]
            blanks = sum(any(map(has_blank, other.changes)) for other in repair.faults)
            update = {"kind": "unwritten", "group": behaviour_digest(fault.alone, *where)}
            return mistake.model_copy(update={"share": max(unwritten, share / blanks), **update})
        if fault.tangled or not mistake.lines:  # it may hold two mistakes, and the checks say how likely
            share = min(max(share, 1 - scoring.share(fault.alone)), share * (1 + FURTHER_MISTAKE))
        elif unwritten > share:
            return mistake.model_copy(update={"share": unwritten, "kind": "unwritten"})
        return mistake.model_copy(update={"share": min(max(share, mistake.share if fault.name else 0), 1)})

    def _unnamed_cost(self, mistake: Mistake, code: Code) -> float:
        """Return the author's price for an unnamed mistake: that of its blank, or else the exercise's."""
        if (
            self._known.blank_costs
            and self._starter
            and mistake.cell == code.home.cell
            and not mistake.missing
        ):
            for row in align(code.definition, self._starter.definition):
                if row.student and row.right and row.student.node.lineno in mistake.lines[:1]:
                    line = self._starter_program.line(self._starter.home.cell, row.right.node.lineno)
                    return self._known.unnamed_cost_at(line or "")
        return self._known.unnamed_cost

    def _as_a_whole(
        self, outcome: SuiteOutcome, name: KnownMistake | None, basis: Basis, place: Place | None = None
    ) -> Findings:
        """Return the answer as one mistake. A match needs a name, and no blank."""
        mistake = self._mistake(outcome, name, place or Place(), best_showing(outcome, outcome, ()))
        if basis == "match" and (name is None or any(check.reached_blank for check in outcome.checks)):
            basis = "weights"
        return Findings(basis=basis, mistakes=[mistake])

    def _mistake(
        self, alone: SuiteOutcome, name: KnownMistake | None, place: Place, shown: str | None
    ) -> Mistake:
        return Mistake(
            id=name.id if name else None,
            text=name.diagnosis if name else None,
            cell=place.cell,
            lines=list(place.lines),
            missing=place.missing,
            group=name.id if name else behaviour_digest(alone),
            share=name.cost if name and name.cost else self._known.unnamed_cost,
            checks=[check.title for check in alone.checks if not check.passed],
            shown_check=shown,
        )

    def _name(self, outcome: SuiteOutcome) -> KnownMistake | None:
        diagnosis = self._diagnoser.diagnose(outcome)
        return next((known for known in self._known.mistakes.values() if known.diagnosis == diagnosis), None)


def _each_name_once(mistakes: Sequence[Mistake]) -> list[Mistake]:
    """Join the mistakes that have one name, so that it is charged once."""
    joined: dict[object, Mistake] = {}
    for index, mistake in enumerate(mistakes):
        first = joined.setdefault(mistake.id or index, mistake)
        if first is not mistake and (first.cell, first.missing) == (mistake.cell, mistake.missing):
            checks = list(dict.fromkeys([*first.checks, *mistake.checks]))
            lines = sorted({*first.lines, *mistake.lines})
            joined[mistake.id] = first.model_copy(update={"lines": lines, "checks": checks})
    return list(joined.values())
