"""Finds a small set of changes that makes an answer pass, and sorts it into separate mistakes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from autograder.grading.known import KnownMistake
from autograder.grading.outcome import SuiteOutcome
from autograder.grading.repair.behaviour import (
    does_worse,
    fails_alike,
    fails_anywhere_sooner,
    mostly_works,
    raises_sooner,
)
from autograder.grading.repair.changes import Change, Changes, difference, share_a_variable
from autograder.grading.repair.runs import Runs
from autograder.grading.repair.splitting import single_slips

_MOST_PARTS = 3
Namer = Callable[[SuiteOutcome], KnownMistake | None]


@dataclass(frozen=True, eq=False)
class Fault:
    """Changes that mend one mistake, and how the answer does when it lacks only these."""

    changes: tuple[Change, ...]
    alone: SuiteOutcome
    name: KnownMistake | None
    tangled: bool = False  # its changes depend on each other, so some may replace sound statements


def first_repair(changes: Changes, runs: Runs) -> list[Change] | None:
    """Return the changes that seem to matter if the answer passes with them, or else all, or else None."""
    likely = [change for change in changes.all if _seems_to_matter(change, changes)]
    for made in filter(None, (likely, list(changes.all))):
        if runs.passes(changes.source(made)):
            return made
    return None


def _seems_to_matter(change: Change, changes: Changes) -> bool:
    """Say whether a change does more than rename, regroup, or drop a statement such as a `print`."""
    if has_blank(change):
        return True
    if all(row.student and not (row.right or row.student.writes or row.student.exits) for row in change):
        return False
    ours, theirs = changes.operations([change])
    return ours != theirs


def smallest_repair(changes: Changes, first: Sequence[Change], runs: Runs) -> list[Change]:
    """Return the changes of a first repair that the answer needs. Takes the others back by halves."""
    needed = list(first)

    def take_back(group: Sequence[Change]) -> None:
        rest = [change for change in needed if change not in group]
        if rest and passes_with(rest):
            needed[:] = rest
        elif len(group) > 1:
            take_back(group[: len(group) // 2])
            take_back(group[len(group) // 2 :])

    def passes_with(rest: Sequence[Change]) -> bool:
        # If one of a few changes is needed, `Separator` will ask for every check of this same program.
        is_asked_again = len(rest) + 1 == len(needed) <= _MOST_PARTS
        source = changes.source(rest)
        return runs.outcome(source).passed if is_asked_again else runs.passes(source)

    take_back([change for change in needed if not has_blank(change)])
    return needed


def has_blank(change: Change) -> bool:
    """Say whether a change replaces a statement that still has a `???`."""
    return any(row.student and row.student.is_blank for row in change)


class Separator:
    """Puts the student's statements back into a repaired answer, one mistake at a time."""

    def __init__(
        self, changes: Changes, repair: Sequence[Change], runs: Runs, original: SuiteOutcome, name: Namer
    ) -> None:
        self._changes, self._repair, self._runs = changes, list(repair), runs
        self._original, self._name = original, name

    def faults(self) -> list[Fault]:
        """Return the mistakes, in the order of the answer's statements."""
        faults = [self._alone(group) for group in _repeated_slips(self._repair)]
        while len(faults) > 1:
            if sound := next((fault for fault in faults if fault.alone.passed), None):
                self._repair = [change for change in self._repair if change not in sound.changes]
                faults = [self._alone(fault.changes, fault.tangled) for fault in faults if fault is not sound]
            elif tangle := self._tangle(faults):
                joined = self._alone([change for fault in tangle for change in fault.changes], tangled=True)
                faults = [joined, *(fault for fault in faults if fault not in tangle)]
            else:
                break
        return [part for fault in sorted(faults, key=self._place) for part in self._split(fault)]

    def _alone(self, group: Sequence[Change], tangled: bool = False) -> Fault:
        rest = [change for change in self._repair if change not in group]
        outcome = self._runs.outcome(self._changes.source(rest)) if rest else self._original
        return Fault(tuple(sorted(group, key=self._changes.all.index)), outcome, self._name(outcome), tangled)

    def _tangle(self, faults: Sequence[Fault]) -> list[Fault]:
        """Return faults that seem to be separate only because the student's statements suit each other."""
        if mostly_works(self._original):
            # Nothing is hidden in an answer that mostly works, so one fault may account for all of it.
            for fault in faults:
                rivals = [other for other in faults if _same_checks(fault, other)]
                if len(rivals) > 1 and not _all_known(rivals) and fails_alike(fault.alone, self._original):
                    return rivals
        misfits = [fault for fault in faults if self._is_misfit(fault)]
        tangle = misfits[:1]
        for member in tangle:
            tangle += [fault for fault in misfits if fault not in tangle and self._linked(member, fault)]
        if len(tangle) == 1:
            tangle.append(self._nearest(tangle[0], faults))
        return tangle

    def _is_misfit(self, fault: Fault) -> bool:
        """Say whether a fault may only be a clash with the right answer's statements.

        Where statements are replaced one for one, two mistakes can cancel out, so it takes more to show a
        clash. An error that the student never had is always a clash.
        """
        if not all(row.student and row.right for row in self._changes.switched(self._repair)):
            return fails_anywhere_sooner(fault.alone, self._original)
        return (raises_sooner if fault.name else does_worse)(fault.alone, self._original)

    def _nearest(self, fault: Fault, faults: Sequence[Fault]) -> Fault:
        def distance(other: Fault) -> tuple[bool, bool, int]:
            apart = abs(self._place(other) - self._place(fault))
            return not self._is_misfit(other), not self._linked(fault, other), apart

        return min((other for other in faults if other is not fault), key=distance)

    def _linked(self, first: Fault, second: Fault) -> bool:
        rows = self._changes.switched
        return share_a_variable(rows(first.changes), rows(second.changes))

    def _place(self, fault: Fault) -> int:
        return self._changes.all.index(fault.changes[0])

    def _split(self, fault: Fault) -> list[Fault]:
        """Return the known mistakes that an unnamed fault consists of, or else the fault as it is."""
        if not fault.name and not fault.tangled and 1 < len(fault.changes) <= _MOST_PARTS:
            parts = [self._alone([change]) for change in fault.changes]
            return parts if _all_known(parts) else [fault]
        rows = self._changes.switched(fault.changes)
        if fault.name or len(rows) != 1 or has_blank(fault.changes[0]):
            return [fault]
        (row,) = rows
        parts = []
        for text in single_slips(row.student.node, row.right.node) if row.student and row.right else ():
            outcome = self._runs.outcome(self._changes.source(self._repair, {row: text}))
            if outcome.passed:
                continue
            if not (name := self._name(outcome)):
                return [fault]
            parts.append(Fault(fault.changes, outcome, name))
        return parts if len(parts) > 1 else [fault]


def _repeated_slips(repair: Sequence[Change]) -> list[list[Change]]:
    """Group the changes that add and remove the same words, as where four layers all lack one argument."""
    groups: dict[object, list[Change]] = {}
    for change in repair:
        removed, added = difference(change)
        words = (frozenset(removed.items()), frozenset(added.items()))
        is_slip = (removed or added) and not has_blank(change)
        groups.setdefault(words if is_slip else change, []).append(change)
    return list(groups.values())


def _all_known(faults: Sequence[Fault]) -> bool:
    """Say whether each fault is a known mistake, and another than the rest."""
    return len({fault.name for fault in faults if fault.name}) == len(faults)


def _same_checks(first: Fault, second: Fault) -> bool:
    """Say whether two faults stand in one function and fail the same checks."""
    pairs = zip(first.alone.checks, second.alone.checks, strict=True)
    together = first.changes[0][0].function == second.changes[0][0].function
    return together and all(ours.passed == theirs.passed for ours, theirs in pairs)
