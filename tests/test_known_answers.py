"""The real labs' suites accept every known right answer, and catch and explain every wrong one."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from autograder.authoring.audit import Audit, audit_answers
from autograder.authoring.samples import filled
from autograder.course import find_course
from autograder.grading.grader import Grader
from autograder.intake.entries import file_entry
from autograder.intake.work import read_work
from autograder.sandbox.confinement import offered

pytestmark = pytest.mark.slow
COURSE = find_course(Path(__file__).parent)


@pytest.fixture(scope="module", params=COURSE.lab_names)
def grader(request, tmp_path_factory):
    """With a cache of its own, so that every run does the work."""
    root = tmp_path_factory.mktemp("course")
    for folder in ("source", "tests", "handed_out"):
        (root / folder).symlink_to(COURSE.root / folder)
    with Grader(replace(COURSE, root=root), request.param, offered()) as grader:
        yield grader


def test_the_audit_holds(grader):
    audits = [Audit(name) for name in grader.lab.names]
    for audit in audits:
        audit_answers(grader, audit, grader.seed)
    assert [(audit.exercise, problem) for audit in audits for problem in audit.problems] == []
    for audit in audits:
        for tally in (audit.accepted, audit.caught, audit.diagnosed):
            assert tally.good == tally.total > 0, audit.row()


def test_every_earlier_release_earns_full_marks_when_it_is_solved(grader, tmp_path):
    assert grader.lab.earlier
    for version in grader.lab.earlier:
        release = json.loads((COURSE.handed_out(version.name) / f"{version.digest}.ipynb").read_bytes())
        (tmp_path / "solved.ipynb").write_text(json.dumps(filled(release, grader.solutions)))
        answers = read_work(grader.lab, [file_entry(tmp_path / "solved.ipynb")]).answers
        assert sum(report.score for report in grader.grade(answers)) == grader.lab.max_score


def test_a_blank_in_one_method_costs_only_the_checks_that_reach_it(grader):
    exercise, statement, reaching = {
        "language_models": ("NGramLM", "0.4 * self.score(word, context[1:])", "score "),
        "text_classification": ("LSTMClassifier", "torch.sigmoid(logits).squeeze(1)", ""),
    }[grader.lab.name]
    code = grader.solutions[exercise].replace(statement, "???")
    line = code[: code.index("???")].count("\n") + 1
    (report,) = grader.grade(grader.with_answer(exercise, code), only=[exercise])
    failed = [check for check in report.checks if check.outcome == "failed"]
    assert report.outcome == "partial" and failed
    for check in failed:
        assert check.name.startswith(reaching)
        assert check.message.startswith(f"There is still a ??? to fill in at line {line} ")


def test_statements_that_only_clash_with_a_right_answers_are_no_mistakes_of_their_own(grader):
    """Both answers are rewritten, and have one mistake."""
    wanted = {"language_models": "a38", "text_classification": "a08"}[grader.lab.name]
    lines = (COURSE.root / "benchmarks/blind/tuning.jsonl").read_bytes().splitlines()
    (answer,) = [answer for answer in map(json.loads, lines) if answer["id"] == wanted]
    (report,) = grader.grade(
        grader.with_answer(answer["exercise"], answer["code"]), only=[answer["exercise"]]
    )
    assert [bool(mistake.text) for mistake in report.mistakes] == [True]


def test_every_mistake_is_priced_in_steps_of_a_twentieth_and_nothing_is_forbidden(grader):
    for known in grader.known.values():
        assert not known.forbid
        for mistake in known.mistakes.values():
            assert mistake.cost in [step / 20 for step in range(1, 21)], mistake
