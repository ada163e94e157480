import os
import shutil
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from autograder.errors import CourseError, Refused
from autograder.intake.submission import Arrival
from autograder.intake.work import read_work
from autograder.platforms.downloads import find_submissions


@pytest.fixture
def find(toy):
    def find(folder, files, as_zip=False, **options):
        for name in files:
            toy.save(f"{folder}/{name}", files[name] if isinstance(files, dict) else b"{}")
        path = toy.root / folder
        if as_zip:
            path = toy.root / shutil.make_archive(str(path), "zip", path)
        return {
            each.id: each for each in find_submissions(toy.course.lab("toy"), [path], **options).submissions
        }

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
    "dated": (["alice_2027_02_01.ipynb", "bob_2027_02_01.ipynb"], ["alice_2027_02_01", "bob_2027_02_01"]),
    "dates": (["a_2027_11_21.ipynb", "b_21_11_2027.ipynb"], ["a_2027_11_21", "b_21_11_2027"]),
    "timed": (["a_20270201_1030_toy.ipynb"], ["a_20270201_1030_toy"]),
    "numbered": (["a_1_2_final.ipynb", "b_1_2_final.ipynb"], ["a_1_2_final", "b_1_2_final"]),
    "mixed": (
        ["s01.ipynb", "s01.ipynb.json", "s01.pdf", "s02.json", "s03.py", "s04.tar.gz", "s05", "roster.csv"],
        ["s01", "s02", "s03", "s04", "s05"],
    ),
    "accents": (["jose\u0301.ipynb", "zoe\u0308/toy.ipynb"], ["jos\xe9", "zo\xeb"]),
    "s03": (["toy/toy.ipynb", "toy/timestamp.txt", "other/other.ipynb"], ["s03"]),
    "s04": (["toy.ipynb", "plots/a.png"], ["s04"]),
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


@pytest.mark.parametrize(("as_zip", "wrapper"), [(False, ""), (True, ""), (True, "class/")])
@pytest.mark.parametrize("sign", [".git/HEAD", ".checks/lab.json"])
def test_a_timestamp_in_a_students_own_repository_is_not_believed(find, as_zip, wrapper, sign):
    names = ["s01/timestamp.txt", f"s01/{sign}", "s02/timestamp.txt"]
    found = find("class", {wrapper + name: b"2020-01-01 00:00 UTC" for name in names}, as_zip)
    assert found["s01"].receipt.submitted_at is None
    assert found["s02"].receipt.submitted_at == datetime(2020, 1, 1, tzinfo=UTC)


def test_a_timestamp_in_a_students_own_zip_is_not_believed(find):
    files = {"toy/timestamp.txt": b"2020-01-01 00:00 UTC", "toy/toy.ipynb": b"{}"}
    assert find("s01", files, as_zip=True)["s01"].receipt.submitted_at is None


@pytest.mark.parametrize("inner", ["", "toy", "toy/toy.ipynb"])
def test_one_students_folder_is_one_student(toy, inner):
    toy.save("submitted/s03/toy/toy.ipynb", toy.solved())
    toy.save("submitted/s03/toy/timestamp.txt", b"2027-02-01 15:00")
    lab = toy.course.lab("toy")
    (found,) = find_submissions(lab, [toy.root / "submitted/s03" / inner]).submissions
    assert (found.id, read_work(lab, found.entries).file) == ("s03", "toy/toy.ipynb")
    assert found.receipt.time_source == (None if inner.endswith(".ipynb") else "timestamp.txt")


@pytest.mark.parametrize(
    ("platform", "files", "ids"),
    [
        ("plain", ["a_11_901_toy.ipynb"], ["a_11_901_toy"]),
        ("canvas", ["a_11_90_1.ipynb", "b.ipynb", "c.ipynb"], ["11", "b", "c"]),
    ],
)
def test_the_instructor_names_the_platform(find, platform, files, ids):
    assert list(find("class", files, platform=platform)) == ids


def test_clones_in_any_folder_are_githubs_if_the_instructor_says_so(find):
    found = find("class", {"ada/timestamp.txt": b"2020-01-01 00:00 UTC"}, platform="github")
    assert (found["ada"].receipt.platform, found["ada"].receipt.submitted_at) == ("github", None)


def test_a_platform_that_no_name_fits_is_an_error(find):
    with pytest.raises(CourseError, match="follows moodle's pattern"):
        find("class", ["s01.ipynb"], platform="moodle")


@pytest.mark.parametrize("as_zip", [False, True])
def test_blackboards_last_attempt_counts_with_its_time(find, as_zip):
    files = {}
    for user, day in [("s_01", "01"), ("s_01", "03"), ("s_02", "02")]:
        stem = f"Lab_1_{user}_attempt_2027-02-{day}-10-00-00"
        files |= {f"{stem}.txt": f"Name: A Student ({user})\r\n".encode(), f"{stem}_toy.ipynb": b"{}"}
    found = find("gradebook", files, as_zip, zone=ZoneInfo("America/New_York"))
    assert list(found) == ["s_01", "s_02"]
    assert [str(entry.path) for entry in found["s_01"].entries] == [
        "Lab_1_s_01_attempt_2027-02-03-10-00-00_toy.ipynb"
    ]
    receipt = found["s_01"].receipt
    assert (receipt.platform, receipt.submitted_at) == ("blackboard", datetime(2027, 2, 3, 15, tzinfo=UTC))
    assert (found["s_01"].notes, found["s_02"].notes) == (("The last of 2 attempts counts.",), ())


@pytest.mark.parametrize("users", [["s01"], ["s01", "s02"], ["ada_l", "bo"]])
def test_blackboards_user_names_without_receipts(find, users):
    files = [f"Lab 1_{user}_attempt_2027-02-01-10-00-00_toy.ipynb" for user in users]
    assert list(find("gradebook", files)) == users


def test_the_signs_of_a_files_age(toy):
    for name, date in {"a_11_901_toy.ipynb": 1_800_000_000, "a_11_905_plot.png": 1_800_000_100}.items():
        os.utime(toy.save(f"class/{name}", b"{}"), (date, date))
    archive = toy.root / shutil.make_archive(str(toy.root / "class"), "zip", toy.root / "class")
    os.utime(archive, (1_900_000_000, 1_900_000_000))
    for path, downloaded_at in {toy.root / "class": None, archive: 1_900_000_000}.items():
        (found,) = find_submissions(toy.course.lab("toy"), [path]).submissions
        assert found.arrival == Arrival(1_800_000_100, downloaded_at, 905)


@pytest.mark.parametrize(
    ("link", "target"), [("s01/toy.ipynb", "a/toy.ipynb"), ("s01.ipynb", "a/toy.ipynb"), ("s01", "a")]
)
def test_links_are_not_followed(toy, find, link, target):
    toy.save("a/toy.ipynb", toy.solved())
    (toy.root / "class" / link).parent.mkdir(parents=True)
    (toy.root / "class" / link).symlink_to(toy.root / target)
    with pytest.raises(Refused, match="links are not followed"):
        read_work(toy.course.lab("toy"), find("class", [])["s01"].entries)
