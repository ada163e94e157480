"""Reading an exercise's file of known answers."""

import pytest

from autograder.errors import CourseError
from autograder.grading.known import KnownMistake, read_known

TABLE = '[mistakes.total]\ndiagnosis = "You return the total."\ncost = 0.4\n'


def wrong(name, *lines):
    return "\n".join(["[[wrong]]", f'name = "{name}"', 'code = "pass"', *lines, ""])


@pytest.fixture
def read(tmp_path):
    def read(*parts):
        (tmp_path / "answers").mkdir(exist_ok=True)
        (tmp_path / "answers" / "mean.toml").write_text("\n".join(parts), encoding="utf-8")
        return read_known(tmp_path, "mean", "def mean(xs): return sum(xs) / len(xs)")

    return read


def test_an_exercise_without_a_file_has_the_defaults(tmp_path):
    known = read_known(tmp_path, "mean", "")
    assert (known.mistakes, known.unnamed_cost, known.forbid, known.forbid_cost) == ({}, 0.25, (), 1)


def test_wrong_answers_share_a_mistake_by_its_id_or_by_its_diagnosis(read):
    known = read(
        TABLE,
        wrong("points to the table", 'mistake = "total"'),
        wrong("repeats its diagnosis", 'diagnosis = """You return\n  the total."""'),
        wrong("points ahead", 'mistake = "zero"', 'credit = "little"'),
        wrong("short form", 'id = "zero"', "cost = 1", 'diagnosis = "You return 0."'),
    )
    total, zero = ("total", "You return the total.", 0.4), ("zero", "You return 0.", 1.0)
    assert known.mistakes == {"total": KnownMistake(*total), "zero": KnownMistake(*zero)}
    assert [(answer.id, answer.diagnosis, answer.cost) for answer in known.wrong] == [
        total,
        total,
        zero,
        zero,
    ]
    assert known.wrong[2].credit == "little"


def test_a_diagnosis_alone_has_no_cost_and_an_id_that_depends_on_nothing_else(read):
    median = wrong("median", 'diagnosis = "You return the mean\'s neighbour."')
    others = [
        wrong(text, f'diagnosis = "{text}"') for text in ("You return the mean plus 1.", "合計", "平均")
    ]
    (alone,) = read(median).wrong
    together = read(*others, median)
    assert alone.cost is None and alone.id.startswith("you-return-the-mean-")
    assert together.wrong[-1] == alone and len(together.mistakes) == 4


def test_a_blank_can_have_its_own_cost(read):
    known = read("unnamed_cost = 0.2", "[blank_costs]", '"scores = ???" = 0.4')
    assert known.unnamed_cost_at("    scores  =  ???  # (batch, keys)") == 0.4
    assert known.unnamed_cost_at("    masked_scores = ???") == 0.2


@pytest.mark.parametrize(("text", "cost"), [("0.5", 0.5), ('"flag"', "flag")])
def test_what_is_forbidden_has_a_cost_or_a_flag(read, text, cost):
    known = read('forbid = ["sorted", "numpy.argsort"]', f"forbid_cost = {text}")
    assert (known.forbid, known.forbid_cost) == (("sorted", "numpy.argsort"), cost)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ([TABLE, wrong("a", 'diagnosis = "You return the total."', "cost = 0.5")], "the costs 0.4 and 0.5"),
        ([TABLE, wrong("a", 'diagnosis = "You return the total."', 'id = "sum"')], "ids 'sum' and 'total'"),
        ([TABLE, wrong("a", 'diagnosis = "Other."', 'id = "total"')], "'total' has two diagnoses"),
        ([TABLE, wrong("a", 'mistake = "total"', "cost = 0.4")], "'a' takes its id, cost and diagnosis from"),
        ([TABLE, wrong("a", 'mistake = "totl"')], "there is no mistake 'totl'"),
        ([TABLE], "no wrong answer has the mistake 'total'"),
        ([wrong("a", "cost = 0.4")], "'a' needs a `diagnosis`"),
        ([wrong("a", 'diagnosis = "A."', 'id = "two words"')], "an id is up to 64 letters"),
        *(
            ([wrong("a", 'diagnosis = "A."', f"cost = {cost}")], "above 0 and at most 1")
            for cost in ("0", "25", "nan", "true", '"0.5"')
        ),
        (["unnamed_cost = -1"], "unnamed_cost: give a share"),
        (['forbid_cost = "hold"'], 'or "flag"'),
        (['forbid = ["sorted()"]'], "give a name or a dotted path"),
        (['forbid = "sorted"'], "forbid: "),
    ],
)
def test_a_contradiction_or_a_bad_value_is_named(read, parts, message):
    with pytest.raises(CourseError, match=r"mean\.toml") as error:
        read(*parts)
    assert message in str(error.value)
