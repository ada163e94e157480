import re
from datetime import datetime
from pathlib import Path

import pytest

from autograder.errors import CourseError
from autograder.settings import Settings, read_toml

TOP = 'seed = 1\ntimezone = "Europe/Zurich"\n'
LAB = f"{TOP}[labs.toy]\ndue = 2027-02-01T12:00:00\n"


def read(folder, text, encoding="utf-8"):
    (folder / "course.toml").write_text(text, encoding=encoding)
    return read_toml(folder / "course.toml", Settings)


def test_the_examples_in_the_course_s_own_file_are_valid(tmp_path):
    text = (Path(__file__).parents[1] / "course.toml").read_text()
    settings = read(tmp_path, re.sub(r"^# (?=\[|\w+ = )", "", text, flags=re.MULTILINE), "utf-8-sig")
    extensions = settings.labs["text_classification"].extensions
    assert list(extensions.values()) == [2, datetime(2027, 2, 8, 12), "waived"]


@pytest.mark.parametrize(
    ("due", "moment"),
    [
        ("2027-02-01T12:00:00", "2027-02-01T12:00:00+01:00"),
        ('"2027-02-01 12:00"', "2027-02-01T12:00:00+01:00"),
        ("2027-02-01T12:00:00Z", "2027-02-01T13:00:00+01:00"),
        ("2027-07-01", "2027-07-01T23:59:59+02:00"),
    ],
)
def test_a_due_date(tmp_path, due, moment):
    settings = read(tmp_path, f"{TOP}[labs.toy]\ndue = {due}")
    assert settings.local(settings.labs["toy"].due).isoformat() == moment


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "seed: Field required"),
        ("seed = ", "is not valid TOML"),
        ('seed = 1\ntimezone = "Zurich"', "timezone: invalid timezone"),
        ('seed = 1\n[late]\ntimezone = "UTC"', "late.timezone: there is no such key"),
        ("seed = 1\n[late]\npercent_per_day = 110", "late.percent_per_day"),
        ("seed = 1\n[late]\npercent_per_day = nan", "late.percent_per_day"),
        ("seed = 1\n[labs.toy]\ndue = 2027-02-01", "needs a line such as timezone"),
        (f'{TOP}[labs.toy]\ndue = "1/2/2027"', "write a date and time as"),
        (f"{TOP}[labs.toy.extensions]\ns01 = 2", "so it needs `due`"),
        (f"{LAB}extensions.s01 = -1", "give up to 366 days"),
        (f"{LAB}extensions.s01 = true", "give up to 366 days"),
        (f"{LAB}extensions.s01 = 2026-02-08", "s01 is before the lab's `due`"),
        (f"{LAB}extensions.sam.ple = 2", "put quotes around an id that holds a dot"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    with pytest.raises(CourseError, match=cause):
        read(tmp_path, text)


def test_another_encoding_is_named(tmp_path):
    with pytest.raises(CourseError, match="is not UTF-8"):
        read(tmp_path, TOP, "utf-16")
