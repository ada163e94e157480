"""Reads tables as spreadsheets save them, and writes CSV that a spreadsheet won't execute."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bs4 import UnicodeDammit

from autograder.errors import CourseError
from autograder.files import write_whole

MAX_TABLE_MB = 20
FOR_EXCEL = "utf-8-sig"  # without the byte-order mark, Excel misreads every accented name
Headings = Mapping[str, Sequence[str]]  # for each field, the headings it goes by, the likeliest first
Value = str | float | None
_INVISIBLE = str.maketrans("\xa0", " ", "\ufeff\u200b")  # left by copying from a web page
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Row:
    line: int
    cells: tuple[str, ...]  # as many as the header has
    columns: Mapping[str, int]

    def __getitem__(self, field: str) -> str:
        """Empty where the table has no such column."""
        return self.cells[self.columns[field]] if field in self.columns else ""


@dataclass(frozen=True)
class Table:
    path: Path
    header: tuple[str, ...]
    columns: Mapping[str, int]  # the fields that were found
    rows: tuple[Row, ...]

    def error(self, row: Row, problem: str) -> CourseError:
        """Return an error that names the file and the row's line."""
        return CourseError(f"{self.path}, line {row.line}: {problem}")

    def lacks(self, what: str) -> CourseError:
        """Return an error that names a missing column, and the headings that the table has."""
        return CourseError(f"{self.path} has no column {what}. Its headings are: {', '.join(self.header)}.")


def squashed(text: str) -> str:
    """Return only the letters and digits, without case or accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def read_table(path: Path, headings: Headings, prose: Sequence[str] = ()) -> Table:
    """Read a table, by the separator and the header row under which the most `headings` appear.

    Only the fields named in `prose` may hold several lines.
    """
    text = _text(path)
    readings = {separator: _records(path, text, separator) for separator in ",;\t"}
    # The header may be any of the first 20 rows, under any separator.
    starts = [(sign, row) for sign, records in readings.items() for row in range(min(len(records), 20))]
    if not all(readings.values()):
        raise CourseError(f"{path} is empty.")

    def fit(start: tuple[str, int]) -> tuple[int, int]:
        sign, row = start
        _, cells = readings[sign][row]
        return len(_columns(cells, headings)), sum(map(bool, cells))

    separator, first = max(starts, key=fit)
    (_, header), *records = readings[separator][first:]
    while not header[-1]:
        header.pop()
    columns = _columns(header, headings)
    for index in columns.values():
        if list(map(squashed, header)).count(squashed(header[index])) > 1:
            raise CourseError(f"{path} has two columns headed {header[index]!r}. Remove or rename one.")
    rows = []
    for line, cells in records:
        if any(cells[len(header) :]):
            raise CourseError(
                f"{path}, line {line}: there are more cells than headings. "
                f"Put quotes around any text that holds {separator!r}."
            )
        short = [cells[index] for field, index in columns.items() if cells[index:] and field not in prose]
        if any("\n" in cell and separator in cell for cell in short):
            raise CourseError(f"{path}, line {line}: a quote is left open. Close or remove it.")
        cells = (cells + [""] * len(header))[: len(header)]
        if cells != header:
            rows.append(Row(line, tuple(cells), columns))
    return Table(path, tuple(header), columns, tuple(rows))


def write_table(path: Path, rows: Iterable[Sequence[Value]], encoding: str = FOR_EXCEL) -> None:
    """Write a CSV file. `rows` begins with the header, and `None` is an empty cell."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    write_whole(path, text.getvalue().encode(encoding))


def points(value: float) -> str:
    """Format a score to two decimals, without trailing zeros."""
    return f"{round(value, 2) + 0.0:.2f}".rstrip("0").rstrip(".")


def _cell(value: Value) -> str:
    if not isinstance(value, str):
        return "" if value is None else points(value)
    is_formula = re.match(r"\s*[=+\-@]", value) and not re.fullmatch(r"-[\d.,]*", value)
    return f"'{value}" if is_formula else value


def _text(path: Path) -> str:
    if not path.is_file():
        raise CourseError(f"There is no file {path}.")
    if path.stat().st_size > MAX_TABLE_MB << 20:
        raise CourseError(f"{path} is larger than {MAX_TABLE_MB} MB. Save just the rows of this class.")
    content = path.read_bytes()
    if content.startswith(_WORKBOOKS):
        raise CourseError(f'{path} is not a CSV file. In your spreadsheet, save it as "CSV UTF-8".')
    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def _records(path: Path, text: str, separator: str) -> list[tuple[int, list[str]]]:
    """Return the rows that hold anything, each with the line on which it begins."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    records, line = [], 1
    try:
        for row in reader:
            cells = [unicodedata.normalize("NFC", cell).translate(_INVISIBLE).strip() for cell in row]
            if any(cells):
                records.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise CourseError(f"{path}, line {line}: {error}. Look for a quote that is left open.") from error
    return records


def _columns(header: Sequence[str], headings: Headings) -> dict[str, int]:
    found = list(map(squashed, header))
    return {
        field: found.index(squashed(name))
        for field, names in headings.items()
        for name in reversed(names)
        if squashed(name) in found
    }
