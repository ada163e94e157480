"""`autograder merge` joins a whole class, or nothing."""

import shutil

import pytest

from autograder.report import Report, read_reports, write_report

CLASS = ["ada", "Bo", "cy"]


def shard(toy, index, total, students=None, lab="toy"):
    folder = toy.root / f"shards/{index}-{total}"
    students = CLASS[index - 1 :: total] if students is None else students
    for student in students:
        write_report(Report(lab=lab, student=student, status="graded", score=1, max_score=15), folder)
    toy.save(folder / f"shard-{index}-of-{total}.txt", "".join(f"{each}\n" for each in students).encode())
    return folder


@pytest.mark.parametrize("total", [1, 2, 5])
def test_the_shards_make_the_class(toy, cli, total):
    for index in range(1, total + 1):
        shard(toy, index, total)
    for _ in range(2):
        assert cli("merge", "shards", "--out", "all") == (0, "Merged into all: 3 graded, 0 not graded.\n")
    assert {report.student for report in read_reports(toy.root / "all")} == set(CLASS)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda toy, second: shutil.rmtree(second), "Missing or unfinished: shard 2/2"),
        (lambda toy, second: (second / "shard-2-of-2.txt").unlink(), "Missing or unfinished: shard 2/2"),
        (lambda toy, second: (second / "Bo.json").unlink(), "lists Bo, whose report is missing"),
        (lambda toy, second: (second / "Bo.json").write_text("{"), "is not a report"),
        (lambda toy, second: shutil.copytree(second, second.with_name("copy")), "the same shard"),
        (lambda toy, second: shard(toy, 1, 3), "runs with 2 and 3 shards"),
        (lambda toy, second: shard(toy, 2, 2, ["cy"]), "different sets of submissions"),
        (lambda toy, second: shard(toy, 2, 2, lab="other"), "different labs"),
        (lambda toy, second: toy.save("all/gone.json", {}), "which no shard lists"),
    ],
)
def test_anything_less_is_an_error(toy, cli, spoil, message):
    shard(toy, 1, 2)
    spoil(toy, shard(toy, 2, 2))
    status, output = cli("merge", "shards", "--out", "all")
    assert status == 2
    assert message in output
    assert not (toy.root / "all/ada.json").exists()
