"""Work that answers share changes no report: replayed checks, and one pass for the same code."""

import pytest

from autograder.grading.grader import Grader
from autograder.grading.same_code import code_digest
from autograder.program import Program, Step
from autograder.sandbox.confinement import offered

MEAN = "def mean_dose(doses):\n    total = sum(doses)\n    return total / max(len(doses), 1)"
# The answer counts its calls where reloading it does not reach, so a request that is sent twice shows.
COUNTER = """def mean_dose(step):
    import sys
    sys.calls = 1 if step == 0 else sys.calls + 1
    return {result}"""
COUNTING_SUITE = '''import itertools
from autograder.suite import check
runs = itertools.count(1)

@check(weight=1, hint="Count.")
def test_count(answer):
    """Counts its calls."""
    run = next(runs)
    with open({log!r}, "a") as log:
        log.write("ran\\n")
    answer(0).expect(1)
    answer({second}).expect(2)
    answer(-1).expect(3)
'''


def digest(source, cell=1, line=1):
    return code_digest(Program("f", (Step(source, cell, line, ("f",)),)))


def grade(grader, code):
    (report,) = grader.grade(grader.with_answer("mean_dose", code), only=["mean_dose"], repair=False)
    return report


def counting_grader(toy, second="1"):
    log = toy.save("runs.txt", b"")
    toy.save(
        "tests/hidden/toy/test_mean_dose.py", COUNTING_SUITE.format(log=str(log), second=second).encode()
    )
    return Grader(toy.course, "toy", offered(), jobs=1, cache=False), log


def run(grader, result):
    program = grader.with_answer("mean_dose", COUNTER.format(result=result)).program("mean_dose")
    (check,) = grader.runner.submit(program, 1).result().checks
    return check


def test_comments_spacing_place_and_local_names_leave_the_digest_alone():
    plain = "def f(xs):\n    total = sum(x for x in xs)\n    return lambda: total"
    restyled = "def f( xs ):  # adds\n\n    s = sum(item for item in xs)\n    return (lambda: s)"
    assert digest(plain) == digest(restyled, cell=7, line=3) is not None


def test_anything_that_a_caller_could_notice_changes_the_digest():
    sources = [
        "def f(a, b): return a - b",
        "def f(a, b): return b - a",
        "def f(b, a): return b - a",
        "def f(a, *, b): return a - b",
        "def f(a, b=1): return a - b",
        "def f(a, b=1.0): return a - b",
        "def f(a, b=True): return a - b",
        "def f(a, b: int): return a - b",
        "def f(a, b): 'Subtracts.'; return a - b",
        "def f(a, b): return a - c",
        "def f(a, b): return a - d",
        "def f(a, b): c = a; return f'{c=}'",
        "def f(a, b): d = a; return f'{d=}'",
        "def f(a, b): return a - b  # on cuda",
        "class f: a = 1",
        "class f: b = 1",
        "def f(a): a.eval()",
    ]
    digests = [*map(digest, sources), digest(sources[0], cell=0)]
    assert None not in digests and len(set(digests)) == len(digests)


@pytest.mark.parametrize(
    "body",
    [
        "return locals()['a']",
        "return eval('a')",
        "return table.eval('x + @a')",
        "return table.query('x > @a')",
        "import inspect",
        "return (",
        "try: pass\n    finally: pass\n    " * 3,
        "return " + "a + " * 6000 + "a",
    ],
    ids=lambda body: body[:20],
)
def test_code_that_may_read_itself_or_is_costly_to_compile_has_no_digest(body):
    assert digest(f"def f(a):\n    {body}") is None


def test_a_pass_is_shared_and_a_failure_is_told_in_each_students_own_lines(toy):
    with Grader(toy.course, "toy", offered(), jobs=1, cache=False) as grader:
        reports = [grade(grader, code) for code in (MEAN, "# mine\n" + MEAN.replace("total", "whole"))]
        assert [report.score for report in reports] == [4, 4] and grader.runner.ran["mean_dose"] == 1
        wrong = MEAN.replace("max(len(doses), 1)", "len(doses)")
        for code, line in ((wrong, 3), ("# mine\n" + wrong.replace("total", "whole"), 4)):
            check = grade(grader, code).checks[1]
            assert (check.location.line, check.line) == (line, code.split("\n")[-1].strip())


def test_a_check_is_replayed_for_equal_replies_and_run_from_the_first_other_reply(toy):
    grader, log = counting_grader(toy)
    with grader:
        assert run(grader, "sys.calls").passed and run(grader, "sys.calls + 0").passed
        assert log.read_text().count("ran") == 1
        assert run(grader, "sys.calls if step == 0 else float(sys.calls)").passed
        assert run(grader, "min(sys.calls, 2)").evidence["call"] == 3
        assert run(grader, "sys.calls if step == 0 else __import__('os')._exit(0)").evidence == {
            "call": 2,
            "stopped": "died",
        }
        assert log.read_text().count("ran") == 4


def test_a_check_whose_inputs_vary_still_sends_each_request_once(toy):
    grader, _ = counting_grader(toy, second="run")
    with grader:
        assert run(grader, "sys.calls").passed
        assert run(grader, "sys.calls if step >= 0 else float(sys.calls)").passed
