"""Scores, stand-ins and diagnoses."""

import pytest

from autograder.errors import CourseError, GraderError
from autograder.grading.grader import Grader
from autograder.grading.known import answers_from
from autograder.sandbox.confinement import offered


def grade(grader, **sources):
    return grader.grade(answers_from(grader.lab, grader.solutions | sources))


def test_a_mistake_is_charged_once(toy_grader):
    mean, spread, _ = grade(toy_grader, mean_dose="def mean_dose(doses): return 100")
    assert (mean.score, spread.score) == (0, 6)
    assert spread.notes == ["Graded over a correct mean_dose, so as not to charge you twice."]


def test_the_students_own_code_counts_where_it_does_better_than_the_stand_in(toy_grader):
    mean, spread, _ = grade(
        toy_grader,
        mean_dose="def mean_dose(doses): return sum(doses)",
        spread="def spread(d): return max(abs(x - mean_dose(d) / len(d)) for x in d)",
    )
    assert (mean.score, spread.score, spread.notes) == (0, 6, [])


def test_a_right_answer_that_its_caller_cannot_use_costs_nothing(toy_grader):
    mean, spread, _ = grade(
        toy_grader,
        mean_dose="from decimal import Decimal\ndef mean_dose(d): return Decimal(sum(d)) / (len(d) or 1)",
    )
    assert (mean.score, spread.score) == (4, 6)
    assert spread.notes == ["Graded over another mean_dose, since it raises an error over yours."]


def test_an_answer_that_needs_the_notebooks_data_is_told_which_name(toy_grader):
    source = "WEIGHTS = open('weights.txt').read()\ndef mean_dose(doses):\n    return len(WEIGHTS)"
    check = grade(toy_grader, mean_dose=source)[0].checks[0]
    assert check.message.startswith(
        "Your code raised NameError at line 3 of cell 1: 'WEIGHTS' could not be loaded, "
        "since line 1 of cell 1 failed (FileNotFoundError"
    )


def test_a_change_to_the_known_answers_renews_a_cached_diagnosis(toy):
    known = toy.root / "tests/hidden/toy/answers/mean_dose.toml"
    for word in ("total", "sum"):
        known.write_text(known.read_text().replace("return the total", f"return the {word}"))
        with Grader(toy.course, "toy", offered(), jobs=1) as grader:
            mean = grade(grader, mean_dose="def mean_dose(xs): return sum(xs)")[0]
        assert mean.diagnosis == f"You return the {word}, not the mean."


def test_a_stand_in_earns_nothing_for_its_own_exercise(toy_grader):
    mean, spread, _ = grade(toy_grader, mean_dose="def mean_dose(doses): return ???")
    assert (mean.score, spread.score) == (0, 6)


def test_a_supporting_check_earns_nothing_alone(toy_grader):
    spread = grade(toy_grader, spread="def spread(doses): return 0")[1]
    assert (spread.outcome, spread.score) == ("failed", 0)
    assert [(check.outcome, check.score) for check in spread.checks] == [("failed", 0), ("passed", 0)]


def test_a_changed_argument_is_shown(toy_grader):
    source = "def spread(d):\n    d.sort()\n    return max(abs(x - mean_dose(d)) for x in d)"
    spread = grade(toy_grader, spread=source)[1]
    assert spread.score == 5
    assert spread.checks[1].message.startswith(
        "The call changed its argument number 1.\nCalled:   spread([3.0, 1.0, 2.0])"
    )


def test_a_known_mistake_is_named_however_it_is_written(toy_grader):
    mean = grade(toy_grader, mean_dose="def mean_dose(xs):\n    return np.float32(np.sum(xs))")[0]
    assert mean.diagnosis == "You return the total, not the mean."
    assert mean.checks[0].hint is None


def test_an_unknown_mistake_gets_the_hint_and_no_diagnosis(toy_grader):
    mean = grade(toy_grader, mean_dose="def mean_dose(xs): return max(xs, default=0)")[0]
    assert (mean.diagnosis, mean.checks[0].hint) == (None, "Divide the total by the number of doses.")
    assert mean.checks[0].message == (
        "Wrong value for the result.\nCalled:   mean_dose([6.9, 3.4, 8.9, 8.3, 2.1])\n"
        "Got:      8.9\nExpected: 5.92"
    )


def test_a_failure_reaches_the_report_in_parts(toy_grader):
    source = "def mean_dose(xs):\n    return max(xs)"
    wrong, raised = grade(toy_grader, mean_dose=source)[0].checks
    assert (wrong.headline, wrong.line) == ("Wrong value for the result.", None)
    assert (wrong.call, wrong.got, wrong.expected) == ("mean_dose([6.9, 3.4, 8.9, 8.3, 2.1])", "8.9", "5.92")
    assert raised.headline.startswith("Your code raised ValueError at line 2 of cell 1: ")
    assert (raised.line, raised.call, raised.got) == ("return max(xs)", "mean_dose([])", None)
    assert raised.message == f"{raised.headline}\nLine:     return max(xs)\nCalled:   mean_dose([])"


def test_a_samplers_mistake_is_named_whatever_it_draws_with(toy_grader):
    chart = toy_grader.solutions["Chart"].replace(
        "random.choice(self.notes)", "np.random.default_rng().choice(np.unique(self.notes))"
    )
    assert grade(toy_grader, Chart=chart)[2].diagnosis.startswith("You pick among the distinct notes")


@pytest.mark.parametrize(
    "draw",
    [
        "np.random.default_rng().random()",
        "random.SystemRandom().random()",
        "random.Random().random()",
        "hash('a')",
    ],
)
def test_unseeded_generators_repeat_in_every_run(module_toy, toy_grader, draw):
    source = f"def mean_dose(doses): return {draw}"
    with Grader(module_toy.course, "toy", offered(), jobs=1, cache=False) as other:
        assert grade(other, mean_dose=source) == grade(toy_grader, mean_dose=source)


def test_what_one_check_leaves_in_a_class_does_not_fail_the_next(toy_grader):
    chart = toy_grader.solutions["Chart"].replace(
        "def __init__(self):\n        self.notes = []", "notes = []"
    )
    # Without a reload, this refuses the notes of whichever check comes second.
    chart = chart.replace("def add(self, note):", "def add(self, note):\n        assert len(self.notes) < 4")
    assert grade(toy_grader, Chart=chart)[2].score == 5


def test_a_helper_that_a_later_cell_rebinds_costs_nothing(toy_grader):
    source = "floor = 1\ndef mean_dose(doses):\n    return sum(doses) / max(len(doses), floor)"
    later = toy_grader.solutions["Chart"] + "\nfloor = 100"
    mean = grade(toy_grader, mean_dose=source, Chart=later)[0]
    assert (mean.score, mean.notes) == (4, [])


def test_a_note_says_when_a_later_reading_counts(toy_grader):
    source = "floor = 100\ndef mean_dose(doses):\n    return sum(doses) / max(len(doses), floor)"
    mean = grade(toy_grader, mean_dose=source, Chart=toy_grader.solutions["Chart"] + "\nfloor = 1")[0]
    assert mean.score == 4
    assert mean.notes[0].endswith("It was graded with the version that earns the most.")


def test_another_seed_gives_other_inputs(toy_grader):
    answers = toy_grader.with_answer("mean_dose", "def mean_dose(doses): return -1")
    messages = {toy_grader.grade(answers, seed=seed)[0].checks[0].message for seed in (1, 2)}
    assert len(messages) == 2


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("sum(doses) / 5", "sum(doses) / 6", "The solution of mean_dose fails its own check"),
        ("sum(doses) / 5", "1 / 0", "line 8, raised ZeroDivisionError"),
        ("sum(doses) / 5", "__import__('pytest').skip()", "raised Skipped"),
        ("sum(doses) / 5", "any(False for _ in iter(int, 1))", "line 8, ran for over 10 s"),
        ("from autograder.suite", "from nowhere", "No module named 'nowhere'"),
        ('"""Gives the mean."""', "", "needs a @check"),
    ],
)
def test_a_faulty_suite_is_our_error(toy, old, new, cause):
    suite = toy.root / "tests/hidden/toy/test_mean_dose.py"
    suite.write_text(suite.read_text().replace(old, new))
    with (
        Grader(toy.course, "toy", offered(), jobs=1, cache=False) as grader,
        pytest.raises(GraderError, match=cause),
    ):
        grade(grader)


def test_unsound_suites_are_found_before_any_answer_is_graded(toy):
    suite = toy.root / "tests/hidden/toy/test_spread.py"
    source = suite.read_text()
    for old, new, cause in [
        ("weight=5", "weight=0", "test_spread.py: ValueError: a check needs a positive weight"),
        ("[0, np", "[1, np", "The solution of spread fails its own check 'Gives the largest"),
    ]:
        suite.write_text(source.replace(old, new))
        with Grader(toy.course, "toy", offered(), jobs=1) as grader, pytest.raises(GraderError, match=cause):
            grader.require_sound_suites()


def test_sound_suites_are_proved_once(toy, monkeypatch):
    with Grader(toy.course, "toy", offered(), jobs=1) as grader:
        grader.require_sound_suites()
        assert grader.runner.ran.total() == 3
    monkeypatch.delattr("subprocess.Popen")
    with Grader(toy.course, "toy", offered(), jobs=1) as grader:
        grader.require_sound_suites()
        assert grader.runner.ran.total() == 0


def test_a_known_wrong_answer_that_breaks_the_suite_voids_no_score_and_no_other_diagnosis(toy):
    suite = toy.root / "tests/hidden/toy/test_mean_dose.py"
    fragile = "answer(doses).value + 1\n    answer(doses).expect"
    suite.write_text(suite.read_text().replace("answer(doses).expect", fragile))
    with (toy.root / "tests/hidden/toy/answers/mean_dose.toml").open("a") as known:
        known.write('[[wrong]]\nname = "none"\ncode = "def mean_dose(doses): pass"\ndiagnosis = "No return."')
    with Grader(toy.course, "toy", offered(), jobs=1) as grader:
        mean = grade(grader, mean_dose="def mean_dose(xs): return sum(xs)")[0]
    assert (mean.outcome, mean.diagnosis) == ("failed", "You return the total, not the mean.")


def test_faulty_props_are_our_error_and_stop_before_any_report(toy):
    toy.save("tests/hidden/toy/props.py", b"raise RuntimeError('no model')")
    result = toy.run("grade", "toy", toy.save("s01.ipynb", toy.solved()), "--out", "out")
    assert result.returncode == 1
    assert "RuntimeError: no model" in result.stderr
    assert not (toy.root / "out").exists()


def test_an_edit_that_does_not_apply_is_named(toy):
    toy.save(
        "tests/hidden/toy/answers/spread.toml",
        b'[[wrong]]\nname = "w"\nedits = [["zz", ""]]\ndiagnosis = "d"',
    )
    with pytest.raises(CourseError, match="'w': 'zz' must occur once in 'solution', not 0 times"):
        Grader(toy.course, "toy", offered())
