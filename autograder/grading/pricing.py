"""Works out an exercise's score from its report alone, so that a changed cost needs no regrade."""

from collections.abc import Collection, Mapping, Sequence

from autograder.report import CheckReport, ExerciseReport, Mistake

# A marker takes less for a second slip than for the first: a quarter each leaves 75%, 55% and 35%.
FURTHER_MISTAKE = 0.8
_STEPS = (0.5, 0.25, 0.1, 0.05)


def rescored(
    exercise: ExerciseReport, costs: Mapping[str, float] | None = None, void: Collection[str] = ()
) -> ExerciseReport:
    """Return the report with its score, its outcome and its mistakes' costs worked out.

    `costs` replaces the price of each group of mistakes that it names, as a share of the exercise's points.
    `void` holds the titles of checks by which nobody loses.
    """
    costs = costs or {}
    checks = [check.model_copy(update={"void": check.name in void}) for check in exercise.checks]
    unweighted = any(check.weight is None for check in checks)
    if not checks or (unweighted and not any(check.void and check.outcome == "failed" for check in checks)):
        return exercise.model_copy(update={"checks": checks})

    points, passed = exercise.max_score, passed_share(checks)
    shares = [_price(mistake, exercise, checks, costs) for mistake in exercise.mistakes]
    before_costs = round(points * passed, 2) if exercise.basis == "checks" else points
    if unweighted:  # the checks' rounded points stand for their weights
        before_costs = max(before_costs, exercise.score)
    charged = _charges(exercise.mistakes, shares, points, before_costs)
    score = round(before_costs - sum(charged), 2)

    faultless = all(map(_counts_as_passed, checks)) and not any(shares)
    earned_some = passed > 0 if exercise.basis == "checks" and not any(shares) else score > 0
    return exercise.model_copy(
        update={
            "score": score,
            "outcome": "passed" if faultless else "partial" if earned_some else "failed",
            "checks": [
                check.model_copy(update={"score": check.max_score if _earns(check, checks) else 0})
                for check in checks
            ],
            "mistakes": [
                mistake.model_copy(update={"cost": cost})
                for mistake, cost in zip(exercise.mistakes, charged, strict=True)
            ],
        }
    )


def passed_share(checks: Sequence[CheckReport]) -> float:
    """Return the share of the checks' weight that the answer earns."""
    total = sum(map(_weight, checks))
    return sum(_weight(check) for check in checks if _earns(check, checks)) / total if total else 0


def score_step(points: float) -> float:
    """Return the unit in which mistakes are charged: half a point, or at most a twentieth of the points."""
    return next((step for step in _STEPS if step <= points / 20), 0.01)


def _price(
    mistake: Mistake, exercise: ExerciseReport, checks: Sequence[CheckReport], costs: Mapping[str, float]
) -> float:
    """Return the share of the points that a mistake would cost by itself."""
    if mistake.kind != "forbidden":
        void = {check.name for check in checks if check.void}
        if all(map(_counts_as_passed, checks)) or (mistake.checks and void.issuperset(mistake.checks)):
            return 0
    if mistake.group in costs:
        return costs[mistake.group]
    if exercise.basis in ("weights", "little_work") and mistake.kind != "forbidden":
        return max(mistake.share, 1 - passed_share(checks))
    return mistake.share


def _charges(
    mistakes: Sequence[Mistake], shares: Sequence[float], points: float, available: float
) -> list[float]:
    """Return the points taken for each mistake, in whole steps, and together at most `available`."""
    step = score_step(points)
    charges = [0.0] * len(mistakes)
    owed = taken = 0.0
    discount = 1.0
    for index in sorted(range(len(mistakes)), key=lambda index: -shares[index]):
        if not shares[index]:
            continue
        if mistakes[index].kind == "wrong":
            owed += points * shares[index] * discount
            discount = FURTHER_MISTAKE
        else:
            owed += points * shares[index]
        # The running total is rounded, so that the charges add up to the points lost.
        total = available if owed >= available else min(available, step * max(1, round(owed / step)))
        charges[index], taken = round(total - taken, 2), total
    return charges


def _weight(check: CheckReport) -> float:
    return check.max_score if check.weight is None else check.weight


def _counts_as_passed(check: CheckReport) -> bool:
    return check.outcome == "passed" or check.void


def _earns(check: CheckReport, checks: Sequence[CheckReport]) -> bool:
    if check.supporting and not check.void:
        return check.outcome == "passed" and any(
            _counts_as_passed(other) and not other.supporting for other in checks
        )
    return _counts_as_passed(check)
