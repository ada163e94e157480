"""Classes grade as they were downloaded."""

import pytest

from autograder.report import read_reports


@pytest.mark.parametrize(
    ("folder", "prefix"),
    [("lab-1-submissions", "lab-1"), ("ml4h-toy_submissions_2027_02_09_T_08_15_00", "ml4h-toy")],
    ids=["gh classroom clone", "gh teacher download"],
)
def test_clones_grade_under_their_user_names(released, cli, folder, prefix):
    for user, notebook in {"ada-l": released.solved(), "Bo": released.notebook()}.items():
        clone = released.root / folder / f"{prefix}-{user}"
        cli("template", "toy", "--out", clone)
        released.save(clone / "toy.ipynb", notebook)
        released.save(clone / "result.json", {"score": 15})
        released.save(clone / "receipt.json", {"submitted_at": "2020-01-01T00:00:00Z", "time_source": "push"})
    released.save(f"{folder}/scores.csv", b"username,score\n")
    assert cli("grade", "toy", folder, "--out", "out", "--jobs", "1")[0] == 0
    reports = read_reports(released.root / "out")
    assert {report.student: report.score for report in reports} == {"ada-l": 15, "Bo": 0}
    assert [report.receipt.submitted_at for report in reports] == [None, None]


def test_every_file_of_a_flat_class_is_graded_or_refused(released, cli):
    for name in ("s01.ipynb", "s01.ipynb.json", "s02.json", "a_11_901_toy.ipynb"):
        released.save(f"class/{name}", released.solved())
    released.save("class/s03.py", released.right["mean_dose"].encode())
    assert cli("grade", "toy", "class", "--out", "out", "--jobs", "1", "--platform", "canvas")[0] == 1
    scores = {report.student: report.score for report in read_reports(released.root / "out")}
    assert scores == {"11": 15, "s01": 15, "s02": 15, "s03": None}
