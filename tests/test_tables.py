import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autograder.errors import CourseError
from autograder.results.tables import MAX_TABLE_MB, points, read_table, write_table

HEADINGS = {"id": ("id", "student id"), "name": ("name",)}
CLEAN = 'id,name\ns01,"Müller, Zoë"\ns02,José García\n'


def read(folder, content):
    (folder / "table.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return [(row["id"], row["name"]) for row in read_table(folder / "table.csv", HEADINGS).rows]


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "id;name\ns01;Müller, Zoë\ns02;José García",
        "sep=;\nid;name\ns01;Müller, Zoë\ns02;José García\n",
        "NAME\tStudent_ID\nMüller, Zoë\ts01\nJosé García\ts02\n",
        f"Class of 2027, spring\n\n{CLEAN}",
        CLEAN.replace("\n", ",,\n,,\n\n"),
        CLEAN.replace("s02,", " s02\u200b , ").replace("José ", "Jose\u0301\xa0"),
        CLEAN.replace("s02", "id,name\ns02"),
    ],
)
def test_a_table_as_spreadsheets_save_it(tmp_path, content):
    assert read(tmp_path, content) == [("s01", "Müller, Zoë"), ("s02", "José García")]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_a_table_of_one_row_keeps_its_accents(tmp_path, encoding):
    assert read(tmp_path, "id,name\ns01,Hämäläinen\n".encode(encoding)) == [("s01", "Hämäläinen")]


@given(st.lists(st.text("abeëüîçâäßñŁżИван王伟すず", min_size=1, max_size=12), min_size=1, max_size=4))
def test_utf8_is_never_taken_for_another_encoding(tmp_path_factory, names):
    content = "id,name\n" + "".join(f"s01,{name}\n" for name in names)
    assert [name for _, name in read(tmp_path_factory.getbasetemp(), content)] == names


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\n,\n", "is empty"),
        (b"PK\x03\x04workbook", 'save it as "CSV UTF-8"'),
        ("id,name\ns01,Müller, Zoë\n", "line 2: there are more cells than headings"),
        ('id,name\ns01,"Zoë\ns02,José\n', "line 2: a quote is left open"),
        ("id,name,ID\n1,a,2\n", "two columns headed 'id'"),
    ],
)
def test_what_can_not_be_read_is_explained(tmp_path, content, cause):
    with pytest.raises(CourseError, match=cause):
        read(tmp_path, content)


def test_a_missing_or_huge_file(tmp_path):
    with pytest.raises(CourseError, match="There is no file"):
        read_table(tmp_path / "table.csv", HEADINGS)
    with pytest.raises(CourseError, match=f"larger than {MAX_TABLE_MB} MB"):
        read(tmp_path, bytes((MAX_TABLE_MB << 20) + 1))


def test_written_text_stays_text(tmp_path):
    texts = ["a, b", 'say "x"', "two\nlines", "Zoë", "-", "-1.5"]
    formulas = ["=1+1", " +1", "-1+1", "@SUM(A1)", "\t=1"]
    write_table(tmp_path / "out.csv", [texts, formulas, [None, 0, -2.5, 1 / 3]])
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [texts, [f"'{each}" for each in formulas], ["", "0", "-2.5", "0.33"]]


def test_points():
    assert list(map(points, [100, 0, -0.001, 7.50, 0.1 + 0.2])) == ["100", "0", "0", "7.5", "0.3"]
