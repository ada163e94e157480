import shutil
from datetime import UTC, datetime

import pytest

from autograder.errors import CourseError, Refused
from autograder.intake.work import read_work
from autograder.platforms.downloads import find_submissions


@pytest.fixture
def find(toy):
    def find(folder, files, as_zip=False):
        for name in files:
            toy.save(f"{folder}/{name}", files[name] if isinstance(files, dict) else b"{}")
        path = toy.root / folder
        if as_zip:
            path = toy.root / shutil.make_archive(str(path), "zip", path)
        return {each.id: each for each in find_submissions(toy.course.lab("toy"), [path]).submissions}

    return find


CLASSES = {
    "class": (
        ["s01.ipynb", "s.02/deep/x.ipynb", "s03.zip", "README.md", "__MACOSX/x"],
        ["s.02", "s01", "s03"],
    ),
    "submitted": (["s01/toy/toy.ipynb", "s01/other/other.ipynb", "s02/other/other.ipynb"], ["s01"]),
    "canvas": (["a_b_LATE_11_901_toy-1.ipynb", "c_12_902_toy.pdf", "c_12_903_lab_1_2_x.ipynb"], ["11", "12"]),
    "no-upload": (["a_11_link.html", "b_LATE_12_text.html", "c_13_903_toy.ipynb"], ["11", "12", "13"]),
    "anonymous": (["LATE_anon_x9Zq1_77_toy.ipynb"], ["anon_x9Zq1"]),
    "moodle": (
        ["A B_7_assignsubmission_file/toy.ipynb", "A B_8_assignsubmission_file_toy.ipynb"],
        ["7", "8"],
    ),
    "lab-1-submissions": (["lab-1-user-a/toy.ipynb", "lab-1-user-b/toy.ipynb"], ["user-a", "user-b"]),
    "ml-lab_submissions_2027_01_02": (["ml-lab-user-a/toy.ipynb"], ["user-a"]),
    "chance": (["s_1_2_x.ipynb", "s2.ipynb", "s3.ipynb"], ["s2", "s3", "s_1_2_x"]),
}


@pytest.mark.parametrize("as_zip", [False, True])
@pytest.mark.parametrize("folder", CLASSES)
def test_ids(find, folder, as_zip):
    files, ids = CLASSES[folder]
    assert list(find(folder, files, as_zip)) == ids


@pytest.mark.parametrize("second", ["s02/a.ipynb", "s02.zip"])
def test_a_zip_of_the_class_folder_itself(find, second):
    assert list(find("download", ["week 3/s01.ipynb", f"week 3/{second}"], as_zip=True)) == ["s01", "s02"]


def test_canvas_says_who_is_late_but_not_when(find):
    receipt = find("canvas", CLASSES["canvas"][0])["11"].receipt
    assert (receipt.platform, receipt.name, receipt.marked_late, receipt.submitted_at) == (
        "canvas",
        "a_b",
        True,
        None,
    )


@pytest.mark.parametrize("files", [["s01.ipynb", "s01/toy.ipynb"], ["s01.ipynb", "S01.zip"]])
def test_two_students_with_one_id_are_an_error(find, files):
    with pytest.raises(CourseError, match="both have the id"):
        find("class", files)


@pytest.mark.parametrize(
    "stamp",
    [
        "2027-02-01 15:00:00.000000 UTC\n",
        "2027-02-01 15:00",
        "2027-02-01T16:00+01:00",
        "2027-02-01 10:00 America/New_York",
    ],
)
def test_timestamps(find, stamp):
    submission = find("class", {"s01/toy/timestamp.txt": stamp.encode("utf-8-sig")})["s01"]
    assert submission.receipt.submitted_at == datetime(2027, 2, 1, 15, tzinfo=UTC)


def test_an_unreadable_timestamp_is_noted(find):
    submission = find("class", {"s01/toy/timestamp.txt": b"last Tuesday"})["s01"]
    assert submission.receipt.submitted_at is None
    assert "timestamp.txt could not be read" in submission.notes[0]


def test_a_timestamp_in_a_students_own_repository_is_not_believed(find):
    files = {"s01/timestamp.txt": b"2020-01-01 00:00 UTC", "s01/.git/HEAD": b""}
    assert find("class", files)["s01"].receipt.submitted_at is None


@pytest.mark.parametrize(
    ("link", "target"), [("s01/toy.ipynb", "a/toy.ipynb"), ("s01.ipynb", "a/toy.ipynb"), ("s01", "a")]
)
def test_links_are_not_followed(toy, find, link, target):
    toy.save("a/toy.ipynb", toy.solved())
    (toy.root / "class" / link).parent.mkdir(parents=True)
    (toy.root / "class" / link).symlink_to(toy.root / target)
    with pytest.raises(Refused, match="links are not followed"):
        read_work(toy.course.lab("toy"), find("class", [])["s01"].entries)
