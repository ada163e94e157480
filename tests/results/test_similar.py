"""`autograder similar` ranks copies first, takes nothing common for evidence, and changes no grade."""

import csv
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autograder.course import find_course
from autograder.report import CheckReport, ExerciseReport, Mistake, Report, Statement, WrittenAnswer
from autograder.shown import ShownCell
from autograder.similarity.comparison import Comparison
from autograder.similarity.entrants import from_report
from autograder.similarity.runs import RunFinder
from autograder.similarity.tokens import code_tokens, word_tokens
from benchmarks.similar import rank_class

ESSAY = (
    "My grandmother's ward once gave <script>ten times</script> the dose, and the weekly mean looked fine."
)
REWORDED = "My Grandmother's ward once gave <script>ten times</script> the dose and the *weekly* mean was ok"
OTHERS = {"cyd": "Outliers pull it away.", "dan": "Skewed data has a long tail.", "eve": "With two peaks."}
LOOP = """def mean_dose(doses):
    total = 0  # so far
    for index in range(len(doses)):
        total = total + float(doses[index])
    return total / max(1, len(doses))"""
RENAMED = '''def mean_dose(xs):
  """Mine."""
  s = 0

  for i in range(len(xs)):
    s = (s +
         float(xs[i]))  # add
  return s / max(1, len(xs),)'''


def hand_in(term, **texts):
    for student, text in (OTHERS | texts).items():
        term.toy.save(f"class/{student}.ipynb", term.toy.solved(reflection_1=text))
    term.grade("class")


def listed(term, *options):
    outcome = term.call("similar", "toy", *options)
    assert outcome.code == 0, outcome.text
    with (term.root / "exports/toy/similar.csv").open(encoding="utf-8-sig") as file:
        return [(row["first"], row["second"]) for row in csv.DictReader(file)]


def report(student, code="", diagnosis=None, **written):
    outcome = "failed" if diagnosis else "passed"
    scores = {"outcome": outcome, "score": 0, "max_score": 1}
    program = [Statement(cell=1, line=1, source=code)]
    checks = [CheckReport(name="Right", **scores)]
    exercise = ExerciseReport(name="mean_dose", diagnosis=diagnosis, checks=checks, program=program, **scores)
    answer = WrittenAnswer(**{"name": "reflection_1", "max_score": 5, "text": ""} | written)
    return Report(
        lab="toy", student=student, status="graded", max_score=1, exercises=[exercise], written=[answer]
    )


def found(toy, *reports):
    """What each pair shares, in a class that has ten further students."""
    entrants = map(from_report, [*reports, *(report(f"other{number}") for number in range(10))])
    pairs = Comparison(toy.course.lab("toy"), list(entrants)).pairs()
    return {(pair.first.id, pair.second.id): {finding.kind for finding in pair.findings} for pair in pairs}


def test_every_planted_pair_of_a_synthetic_class_ranks_above_every_innocent_one():
    ranking = rank_class(find_course(Path(__file__).parent), seed=0)
    assert ranking.same_code > 0.3
    assert ranking.same_words > 0.8
    assert len(ranking.planted) == 9
    assert min(score for _, score in ranking.planted) > ranking.innocent > 0


def test_a_copy_is_shown_side_by_side_and_nothing_else_changes(term):
    hand_in(term, ada=ESSAY, bob=REWORDED)
    before = {path: path.read_bytes() for path in term.root.rglob("*") if path.is_file()}
    assert listed(term) == [("ada", "bob")]
    after = {path: path.read_bytes() for path in term.root.rglob("*") if path.is_file()}
    assert {path.name for path in after if after[path] != before.get(path)} == {"similar.csv", "similar.html"}
    page = (term.root / "exports/toy/similar.html").read_text()
    assert "They share wording in reflection_1." in page
    assert page.count("s ward once gave &lt;script&gt;ten times") == 2
    assert "<script" not in page


@pytest.mark.parametrize("roster", [None, "id,email\ns1,ada@x.org\ns2,bob@x.org\ns3,fay@x.org\n"])
def test_partners_are_no_pair_but_each_may_be_with_another(term, roster):
    hand_in(term, ada=ESSAY, bob=ESSAY, fay=REWORDED)
    if roster:
        term.toy.save("roster.csv", roster.encode())
    term.toy.save("groups.csv", b"group,id\nA,s1\nA,s2\n" if roster else b"group,id\nA,ada\nA,bob\n")
    term.toy.save("course.toml", b'seed = 1\n[labs.toy]\ngroups = "groups.csv"\n')
    assert listed(term) == [("ada", "fay"), ("bob", "fay")]


def test_the_solutions_and_an_earlier_terms_reports_or_notebooks_are_sources(term):
    hand_in(term, old=ESSAY, older=ESSAY)
    shutil.move(term.root / "class", term.root / "2025")
    shutil.copytree(term.root / "reports", term.root / "2026")
    for name in ("old", "older"):
        (term.root / f"reports/toy/{name}.json").unlink()
    term.toy.save("2025/broken.ipynb", b"{")
    hand_in(term, ada=REWORDED, bob="I think one huge dose drags the mean far from every usual dose!")
    assert listed(term) == [("bob", "(solutions)")]
    for year in ("2025", "2026"):
        pairs = {("ada", f"{year}/old"), ("ada", f"{year}/older"), ("bob", "(solutions)")}
        assert {pair for pair in listed(term, "--earlier", year) if pair[0] not in OTHERS} == pairs
    assert "2025/broken is left out" in term.call("similar", "toy", "--earlier", "2025").text


def test_a_wrong_call_says_what_to_do(term):
    assert "Run `autograder grade toy PATH` first" in term.call("similar", "toy").text
    hand_in(term)
    assert listed(term) == []
    term.toy.save("empty/notes.json", b"{}")
    for path, message in {"nowhere": "There is no file or folder", "empty": "no notebook"}.items():
        outcome = term.call("similar", "toy", "--earlier", path)
        assert (outcome.code, message in outcome.text) == (2, True), outcome.text


def test_names_comments_and_layout_do_not_hide_uncommon_code(module_toy):
    assert found(module_toy, report("ada", LOOP), report("bob", RENAMED)) == {("ada", "bob"): {"code"}}


def test_imports_and_comments_are_no_tokens():
    source = "import numpy as np\nfrom math import pi  # a note\nimported = np.sum('#')"
    assert [token.value for token in code_tokens(source)] == ["name", "=", "name", ".", "sum", "'#'"]


def test_code_that_a_person_marks_is_compared_as_code(module_toy):
    cells = [[ShownCell("answer", "code", source, name="reflection_1")] for source in (LOOP, RENAMED)]
    reports = report("ada", kind="code", cells=cells[0]), report("bob", kind="code", cells=cells[1])
    assert found(module_toy, *reports) == {("ada", "bob"): {"code"}}


def test_a_mistake_is_evidence_only_if_it_is_rare(module_toy):
    rare = [report(student, diagnosis="You divide twice.") for student in ("ada", "bob")]
    common = [report(f"s{number}", diagnosis="You forget the empty list.") for number in range(12)]
    assert found(module_toy, *rare, *common) == {("ada", "bob"): {"mistake"}}


@pytest.mark.parametrize(
    ("basis", "kind", "groups", "is_shared"),
    [
        ("repair", "wrong", ("1a", "1a"), True),
        ("repair", "wrong", ("1a", "2b"), False),
        ("repair", "unwritten", ("1a", "1a"), False),
        ("little_work", "wrong", ("1a", "1a"), False),
    ],
)
def test_an_unnamed_mistake_is_shared_if_it_is_proved_and_behaves_alike(
    module_toy, basis, kind, groups, is_shared
):
    reports = [report("ada"), report("bob")]
    for own, group in zip(reports, groups, strict=True):
        mistakes = [Mistake(group=own.student, share=0.25), Mistake(group=group, share=0.25, kind=kind)]
        own.exercises[0] = own.exercises[0].model_copy(update={"basis": basis, "mistakes": mistakes})
    assert found(module_toy, *reports) == ({("ada", "bob"): {"mistake"}} if is_shared else {})


def test_what_was_handed_out_or_what_many_write_is_no_evidence(module_toy):
    starter = "\n".join(cell.source for cell in module_toy.course.lab("toy").cells if cell.kind == "code")
    question = "When does the mean of a ward's daily doses mislead a reader?"
    quoting = [report(student, starter, "Blank.", text=question, question=question) for student in "ab"]
    alike = [report(f"s{number}", LOOP, text=ESSAY) for number in range(12)]
    assert found(module_toy, *quoting, *alike) == {}


@given(st.text("ab1 .'\"\\#(\né", max_size=60), st.sampled_from([word_tokens, code_tokens]))
def test_any_text_is_shown_whole(text, split):
    finder = RunFinder(split, 2, ["a b"])
    assert "".join(passage.text for passage in finder.passages(text, finder.runs(text))) == text
