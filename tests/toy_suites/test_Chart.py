from autograder.suite import check


@check(weight=3, hint="Count each call of add.")
def test_count(answer):
    """Counts the notes."""
    chart = answer.make()
    for note in ("fever", "cough", "fever"):
        chart.do("add", note)
    chart.method("count")("fever").expect(2)


@check(weight=2, hint="Give every note the same chance.")
def test_pick(answer):
    """Picks a note at random."""
    chart = answer.make()
    for note in ("fever", "cough", "fever", "fever"):
        chart.do("add", note)
    chart.method("pick").draws().expect({"fever": 0.75, "cough": 0.25})
