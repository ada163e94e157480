from autograder.authoring.mutants import mutants_of


def test_mutants_change_operators_constants_axes_and_statements():
    source = 'def f(x: list[int]):\n    """Doc."""\n    y = x.sum(axis=-1) / 2.0\n    return not y < 0'
    changed = {mutant.name.split(" -> ")[1] for mutant in mutants_of(source)}
    assert changed == {
        "pass",
        *(f"y = x.sum(axis={axis}) / 2.0" for axis in ("+1", "-2", "-0")),
        *(f"y = x.sum(axis=-1) {rest}" for rest in ("* 2.0", "/ 1.0")),
        *(f"return not {rest}" for rest in ("not y < 0", "y <= 0", "y > 0", "y < 1", "y < -1")),
    }


def test_a_sound_lab_passes(toy):
    result = toy.run("audit", "toy")
    assert result.returncode == 0, result.stderr
    assert "mean_dose 1 of 1 2 of 2 2 of 2" in " ".join(result.stdout.replace("│", " ").split())


def test_every_kind_of_gap_is_named(toy):
    toy.save(
        "tests/hidden/toy/answers/mean_dose.toml",
        b"""
        right = [{name = "strict", edits = [["else 0.0", "else None"]]}]
        equivalent = [{mutant = "a -> b", reason = "gone"}]
        [[wrong]]
        name = "single"
        base = "solution"
        edits = [["> 0", "> 1"]]
        diagnosis = "One dose gives 0."
        [[wrong]]
        name = "total"
        base = "solution"
        edits = [[" / len(doses)", ""]]
        diagnosis = "No division."
        credit = "most"
        """,
    )
    result = toy.run("audit", "toy", "--exercise", "mean_dose", "--mutants")
    assert result.returncode == 1
    for problem in (
        "strict (seed 1): is right, but fails 'Gives 0 for no doses'",
        "single (seed 1): is wrong, but passes every check",
        "total (seed 1): also costs points in spread",
        "total (seed 1): should earn most of the points, but earns 0%",
        "mutant survives: return total / len(doses) if len(doses) > 0 else 0.0 -> "
        "return total / len(doses) if len(doses) > 1",
        "no such mutant survives: a -> b",
    ):
        assert problem in result.stderr


def test_a_stand_in_may_use_a_forbidden_name_and_a_right_answer_may_not(toy):
    toy.save(
        "tests/hidden/toy/answers/mean_dose.toml",
        b"""
        forbid = ["numpy.mean"]
        stand_in = "def mean_dose(doses): return float(np.mean(doses or [0]))"
        right = [{name = "library", code = "def mean_dose(doses): return np.mean(doses) if doses else 0.0"}]
        """,
    )
    result = toy.run("audit", "toy", "--exercise", "mean_dose", "--jobs", "1")
    assert result.returncode == 1
    assert result.stderr.splitlines() == [
        "mean_dose, library (seed 1): is right, but is told: You use numpy.mean, which this exercise forbids."
    ]
