from autograder.suite import check


@check(weight=3, hint="Divide the total by the number of doses.")
def test_mean(answer, rng):
    """Gives the mean."""
    doses = rng.uniform(1, 9, size=5).round(1).tolist()
    answer(doses).expect(sum(doses) / 5)


@check(weight=1, hint="An empty list has nothing to divide by.", supporting=True)
def test_empty(answer):
    """Gives 0 for no doses."""
    answer([]).expect(0.0)
