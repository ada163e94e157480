"""Under the rule "mistakes", each mistake is located by repair, named and charged once."""

import json
import re
from dataclasses import replace

import pytest

from autograder.authoring.audit import Audit
from autograder.authoring.credit import audit_idle_answers, audit_pairs
from autograder.grading.batch import grade_submission
from autograder.grading.grader import Grader
from autograder.grading.pricing import rescored
from autograder.grading.provenance import suite_digests
from autograder.grading.repair import runs
from autograder.intake.answers import Answers
from autograder.lab import Cell
from autograder.platforms.downloads import find_submissions
from autograder.platforms.gradescope.results import results
from autograder.sandbox.confinement import offered

MASTER = """def z_scores(doses):
    count = len(doses)
    mean = sum(doses) / count  # SOLUTION
    squares = [(dose - mean) ** 2 for dose in doses]  # SOLUTION
    deviation = math.sqrt(sum(squares) / count)  # SOLUTION
    if deviation == 0:  # SOLUTION
        return [0.0] * count
    return [(dose - mean) / deviation for dose in doses]  # SOLUTION"""
RIGHT = MASTER.replace("  # SOLUTION", "")
SUITE = b'''import numpy as np

from autograder.suite import check


def expect_scores(answer, doses):
    answer(doses).expect(((np.array(doses) - np.mean(doses)) / np.std(doses)).tolist())


@check(weight=4, hint="Subtract the mean, and divide by the deviation.")
def test_scores(answer):
    """Gives the scores."""
    expect_scores(answer, [1.0, 2.0, 7.0])


@check(weight=2, hint="Mind the signs.")
def test_negative(answer):
    """Takes negative doses."""
    expect_scores(answer, [-1.0, -5.0, 2.0, 9.0])


@check(weight=1, hint="There is nothing to divide by.")
def test_equal(answer):
    """Gives zeros for equal doses."""
    answer([2.0, 2.0]).expect([0.0, 0.0])


@check(weight=1, hint="Work on a copy.", supporting=True)
def test_unchanged(answer):
    """Leaves its argument alone."""
    answer([3.0, 3.0]).expect_unchanged()
'''
KNOWN = b"""
[[wrong]]
name = "variance"
edits = [["math.sqrt(", "("]]
id = "no-root"
cost = 0.3
diagnosis = "You take no square root."

[[wrong]]
name = "sample"
edits = [["(squares) / count", "(squares) / (count - 1)"]]
id = "sample"
cost = 0.4
diagnosis = "You divide by one too few."

[[wrong]]
name = "unguarded"
edits = [["deviation == 0", "deviation < 0"]]
id = "unguarded"
cost = 0.1
diagnosis = "You divide by zero."
"""
NO_ROOT, SAMPLE = ("math.sqrt(", "("), ("(squares) / count", "(squares) / (count - 1)")
CUBES, FLIPPED = ("(dose - mean) ** 2", "abs(dose - mean) ** 3"), ("[(dose - mean) /", "[(mean - dose) /")


def edited(*edits, code=RIGHT):
    for old, new in edits:
        assert old in code
        code = code.replace(old, new)
    return code


def add_lab(toy, known=KNOWN):
    """Adds the lab z, whose one exercise is in its second cell."""
    master = json.dumps(toy.course.master("other")).replace("double", "z_scores")
    master = json.loads(master)
    _, answer, check = master["cells"]
    answer["source"], check["metadata"]["nbgrader"]["points"] = MASTER, 10
    master["cells"][0] = toy.course.master("toy")["cells"][1] | {"source": "import math"}
    toy.save("source/z/z.ipynb", master)
    toy.save("tests/hidden/z/test_z_scores.py", SUITE)
    toy.save("tests/hidden/z/answers/z_scores.toml", known)
    toy.save("course.toml", b'seed = 1\nscoring = "mistakes"\n[limits]\ncpu_seconds = 1\n')
    return toy


@pytest.fixture(scope="module")
def course(module_toy):
    return add_lab(module_toy)


@pytest.fixture(scope="module")
def grader(course):
    with Grader(course.course, "z", offered(), jobs=1) as grader:
        yield grader


@pytest.fixture
def grade(grader):
    return lambda code: grader.grade(grader.with_answer("z_scores", code))[0]


@pytest.fixture
def grade_with(grader, grade, monkeypatch):
    """Grades as if the exercise's file of known answers had other keys."""

    def grade_with(code, **keys):
        monkeypatch.setitem(grader.known, "z_scores", replace(grader.known["z_scores"], **keys))
        monkeypatch.setattr(grader, "_repairers", {})
        monkeypatch.setattr(grader, "_diagnosers", {})
        return grade(code)

    return grade_with


def found(report):
    return [(mistake.id, mistake.lines, mistake.cost) for mistake in report.mistakes]


def report_of(course, grader, code):
    path = course.save("class/ada.ipynb", course.notebook("z", z_scores=code))
    (submission,) = find_submissions(grader.lab, [path]).submissions
    return grade_submission(grader, submission)


def test_a_right_answer_needs_no_repair(grade):
    report = grade(RIGHT)
    assert (report.score, report.mistakes, report.repair_runs) == (10, [], 0)


def test_each_mistake_has_its_line_its_name_and_its_cost(grade):
    report = grade(edited(NO_ROOT, FLIPPED))
    assert found(report) == [("no-root", [5], 3), (None, [8], 2)]
    assert (report.score, report.basis, report.outcome) == (5, "repair", "partial")
    assert report.mistakes[0].checks == ["Gives the scores", "Takes negative doses"]
    assert rescored(report) == report


def test_own_names_temporaries_and_sound_rewrites_are_not_blamed(grade):
    code = """def z_scores(doses):
    n = len(doses)
    centre = math.fsum(doses) / n
    gaps = [round(d - centre) for d in doses]
    squares = [g**2 for g in gaps]
    sd = (sum(squares) / n) ** 0.5
    if not sd:
        return [0.0] * n
    return [(d - centre) / sd for d in doses]"""
    assert found(grade(code)) == [(None, [4], 2.5)]


@pytest.mark.parametrize("extra", ["print(count)", "assert count > 0, 'no doses'"])
def test_a_harmless_statement_costs_no_repair_run(grade, extra):
    report = grade(edited(NO_ROOT, ("len(doses)", f"len(doses)\n    {extra}")))
    assert (found(report), report.repair_runs) == ([("no-root", [6], 3)], 1)


def test_a_statement_that_only_looks_harmless_is_blamed(grade):
    report = grade(edited(FLIPPED, ("len(doses)", "len(doses)\n    assert len(set(doses)) > 1")))
    assert [mistake.lines for mistake in report.mistakes] == [[3], [9]]


@pytest.mark.parametrize("slips", [[NO_ROOT], [CUBES, FLIPPED], [("/ count", "// count")]])
@pytest.mark.parametrize("name", ["count", "mean", "squares", "deviation"])
def test_an_assignment_in_two_steps_changes_no_mistake(grade, name, slips):
    code = edited(*slips)
    in_steps = re.sub(rf"    {name} = (.*)", rf"    step = \1\n    {name} = step", code)
    one, two = ([(mistake.id, mistake.cost) for mistake in grade(text).mistakes] for text in (code, in_steps))
    assert one == two != []


def test_a_mistake_in_the_first_of_two_steps_is_on_that_line(grade):
    code = edited(
        ("deviation = math.sqrt(sum(squares) / count)", "step = sum(squares) / count\n    deviation = step")
    )
    assert found(grade(code)) == [("no-root", [5], 3)]


def test_a_step_that_the_solution_has_too_keeps_its_own_line(grade):
    report = grade(edited(("math.sqrt(sum(squares) / count)", "squares")))
    assert [(mistake.lines, mistake.missing) for mistake in report.mistakes] == [([5], False)]


def test_one_mistake_in_two_spellings_has_one_group(grade):
    other = edited(("[(dose - mean) / deviation", "[-(dose - mean) * (1 / deviation)"), ("mean", "m"))
    (first,), (second,) = grade(edited(FLIPPED)).mistakes, grade(other).mistakes
    (cubes,) = grade(edited(CUBES)).mistakes
    assert first.group == second.group != cubes.group
    assert [mistake.group for mistake in grade(edited(CUBES, FLIPPED)).mistakes] == [cubes.group, first.group]


def test_two_known_mistakes_in_one_statement_are_both_charged(grade):
    assert found(grade(edited(NO_ROOT, SAMPLE))) == [("no-root", [5], 2.5), ("sample", [5], 4)]


def test_two_known_mistakes_that_look_like_one_edit_are_both_charged(toy):
    """`abs` stands where `sqrt` did, so the statement does not come apart by its syntax."""
    absolute = ("sum(squares) / count", "abs(sum(squares) / count - 1)")
    known = KNOWN + b'[[wrong]]\nname = "x"\nid = "less"\ncost = 0.5\ndiagnosis = "Less."\nedits = '
    with Grader(
        add_lab(toy, known + json.dumps([absolute]).encode()).course, "z", offered(), jobs=1
    ) as grader:
        (report,) = grader.grade(grader.with_answer("z_scores", edited(NO_ROOT, absolute)))
    assert sorted(found(report)) == [("less", [5], 5), ("no-root", [5], 2.5)]


def test_a_missing_statement_is_placed_after_the_line_before_it(grade):
    (mistake,) = grade(edited(("    if deviation == 0:\n        return [0.0] * count\n", ""))).mistakes
    assert (mistake.id, mistake.lines, mistake.missing) == ("unguarded", [5], True)


def test_a_syntax_error_is_one_mistake(grade):
    report = grade(edited(("if deviation == 0:", "if deviation = 0"), NO_ROOT))
    assert found(report) == [("no-root", [5], 3), (None, [6], 2)]


def test_a_lab_without_known_answers_still_locates(grade_with):
    report = grade_with(edited(NO_ROOT, FLIPPED), wrong=[], mistakes={})
    assert found(report) == [(None, [5], 2.5), (None, [8], 2)]


def test_an_author_prices_an_unnamed_mistake_by_its_blank(grade_with):
    report = grade_with(edited(CUBES, FLIPPED), unnamed_cost=0.1, blank_costs={"squares = ???": 0.5})
    assert [mistake.share for mistake in report.mistakes] == [0.5, 0.1]


def test_a_blank_costs_its_part_of_the_work(grade):
    blanks = [("sum(doses) / count", "???"), ("math.sqrt(sum(squares) / count)", "???")]
    report = grade(edited(*blanks))
    assert found(report) == [(None, [3], 2), (None, [5], 2)]
    assert {mistake.kind for mistake in report.mistakes} == {"unwritten"}
    assert len({mistake.group for mistake in report.mistakes}) == 2


def test_checks_that_follow_from_a_mistake_are_folded_and_have_no_hint(grade):
    report = grade(edited(FLIPPED))
    failed = [(check.name, check.folded, bool(check.hint)) for check in report.checks if check.message]
    assert failed == [("Gives the scores", False, True), ("Takes negative doses", True, False)]
    assert report.mistakes[0].shown_check == "Gives the scores"


def test_a_mistake_that_an_earlier_error_hides_has_no_check_to_show(grade):
    report = grade(edited(("sum(doses)", "doses.sum()"), FLIPPED))
    assert [mistake.shown_check for mistake in report.mistakes] == ["Gives the scores", None]


def test_under_checks_nothing_is_repaired_and_one_error_gets_one_hint(course):
    with Grader(course.course, "z", offered(), jobs=1, scoring="checks") as grader:
        report = report_of(course, grader, edited(("return [0.0] * count", "return doses[9]")))
        assert grader.runner.ran["z_scores"] <= 2  # the answer and the solution
    (graded,) = report.exercises
    assert (report.scoring, graded.basis, graded.score, graded.mistakes) == ("checks", "checks", 7.5, [])
    failed = [(check.folded, check.hint) for check in graded.checks if check.outcome == "failed"]
    assert failed == [(False, "There is nothing to divide by."), (True, None)]


def test_an_answer_that_reads_the_repaired_program_can_not_put_it_in_a_report(course, grader):
    spy = "raise ValueError(__import__('inspect').getsource(z_scores)[-90:])"
    code = edited(("count = len(doses)", f"count = len(doses)\n    {spy}"), FLIPPED)
    report = report_of(course, grader, code.replace(spy, f"if doses[0] < 0: {spy}"))
    assert report.exercises[0].basis == "repair" and len(report.exercises[0].mistakes) == 2
    for text in (report.model_dump_json(), json.dumps(results(report, "visible"))):
        assert "(mean - dose) / deviation" in text and "(dose - mean) / deviation" not in text


def test_an_unchanged_answer_runs_nothing_again_and_the_cache_changes_no_score(course, grade):
    code = edited(CUBES, NO_ROOT)
    first = grade(code)
    for cache, jobs in ((True, 1), (False, 2)):
        with Grader(course.course, "z", offered(), jobs=jobs, cache=cache) as other:
            assert other.grade(other.with_answer("z_scores", code)) == [first]
            assert bool(other.runner.ran) != cache


def test_past_its_budget_of_runs_the_weights_decide(grade, monkeypatch):
    monkeypatch.setattr(runs, "BUDGET", 2)
    report = grade(edited(CUBES, FLIPPED, ("count", "size")))
    assert (report.basis, report.repair_runs, report.score) == ("weights", 2, 2.5)
    assert report.mistakes[0].lines == []


def test_a_very_long_answer_is_not_repaired(grade):
    report = grade(edited(FLIPPED, ("count = len(doses)", "\n    ".join(["count = len(doses)"] * 1000))))
    assert (report.basis, report.repair_runs) == ("weights", 0)


def test_a_forbidden_name_costs_the_authors_price_on_its_line(grade_with):
    report = grade_with(RIGHT, forbid=("math.sqrt",), forbid_cost=0.5)
    assert (found(report), report.score, report.outcome) == ([("forbidden", [5], 5)], 5, "partial")


@pytest.mark.parametrize(("helper", "score"), [("math.fsum(xs)", 10), ("0", 0)])
def test_a_later_helper_with_a_forbidden_name_counts_if_it_does_as_well(grader, grade_with, helper, score):
    grade_with(RIGHT, forbid=("sum",))
    cells = [Cell(1, "code", RIGHT), Cell(2, "code", f"def sum(xs):\n    return {helper}")]
    assert grader.grade(Answers(grader.lab, cells))[0].score == score


def test_a_flagged_name_holds_the_grade_and_costs_nothing(course, grader, grade_with):
    grade_with(RIGHT, forbid=("math.sqrt",), forbid_cost="flag")
    report = report_of(course, grader, RIGHT)
    assert report.score == 10
    assert report.doubts == ["z_scores uses math.sqrt at line 5 of cell 2, which the exercise forbids."]


def test_gradescope_shows_the_same_score_and_each_mistake(course, grader):
    shown = results(report_of(course, grader, edited(NO_ROOT, FLIPPED)), "visible")
    output = shown["tests"][1]["output"]
    assert shown["score"] == shown["tests"][1]["score"] == 5
    assert "Cell 2, line 5 (-3): You take no square root.\n    deviation = (sum(squares) / count)" in output
    assert "Cell 2, line 8 (-2): There is a mistake here." in output


def test_costs_are_in_the_digests_only_under_mistakes(toy):
    add_lab(toy)

    def digests():
        return [suite_digests(toy.course, toy.course.lab("z"), rule) for rule in ("checks", "mistakes")]

    before = digests()
    toy.save("tests/hidden/z/answers/z_scores.toml", KNOWN.replace(b"0.3", b"0.35"))
    repriced = digests()
    toy.save("tests/hidden/z/answers/z_scores.toml", b'forbid = ["sum"]')
    assert before[0] == repriced[0] != digests()[0] and before[1] != repriced[1]


def test_the_audit_tries_idle_answers_and_pairs(grader):
    audit = Audit("z_scores")
    audit_idle_answers(grader, audit, grader.seed)
    audit_pairs(grader, audit, grader.seed, 5)
    assert audit.problems == []
    assert (str(audit.idle), str(audit.pairs)) == ("13 of 13", "3 of 3")


def test_the_audit_names_a_pair_that_earns_more_than_one_of_its_mistakes(toy):
    both = (
        b'[[wrong]]\nname = "both"\ncost = 0.05\ndiagnosis = "Both."\nedits = '
        + json.dumps([NO_ROOT, SAMPLE]).encode()
    )
    with Grader(add_lab(toy, KNOWN + both).course, "z", offered(), jobs=1) as grader:
        audit_pairs(grader, audit := Audit("z_scores"), grader.seed, 9)
    assert "variance and sample (seed 1): earns 9.5 of 10, but sample alone earns only 6" in audit.problems
