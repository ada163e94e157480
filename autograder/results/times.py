"""Times of submission from a table: the instructor's own, or Moodle's grading worksheet."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from pathlib import Path

from autograder.results.tables import Row, Table, read_table

_TIMES = {
    "id": ("id", "student id", "student", "username", "email", "identifier"),
    "time": ("submitted_at", "submitted", "time", "timestamp", "submission time", "date"),
}
_WORKSHEET = {
    "identifier": ("Identifier",),
    "name": ("Full name",),
    "email": ("Email address",),
    "number": ("ID number",),
    "time": ("Last modified (submission)",),
    "grade": ("Grade",),
    "maximum": ("Maximum grade",),
    "graded": ("Last modified (grade)",),
    "comments": ("Feedback comments",),
}


@dataclass(frozen=True)
class Participant:
    """A row of Moodle's worksheet."""

    id: str  # the number in the names of the download; it differs from one assignment to the next
    aliases: tuple[str, ...]
    row: Row


def read_times(path: Path, zone: tzinfo) -> dict[str, datetime]:
    """Read a table of the times at which students handed in, by their id."""
    table = read_table(path, _TIMES)
    for field, heading in (("id", "id"), ("time", "submitted_at")):
        if field not in table.columns:
            raise table.lacks(heading)
    times: dict[str, datetime] = {}
    for row in table.rows:
        if (time := time_in(table, row, zone)) and times.setdefault(row["id"], time) != time:
            raise table.error(row, f"{row['id']} has a second time. Keep the one that counts.")
    return times


def read_worksheet(path: Path) -> tuple[Table, list[Participant]]:
    """Read Moodle's grading worksheet. The identifier comes first, whatever the headings' language."""
    table, participants = read_table(path, _WORKSHEET), []
    for row in table.rows:
        identifier = re.fullmatch(r"\D+(\d+)", row["identifier"] or row.cells[0])
        if not identifier:
            raise table.error(
                row,
                "this is no participant, so the file is neither Canvas's gradebook nor Moodle's grading "
                "worksheet as it is downloaded. Download it again.",
            )
        email = row["email"] or next((cell for cell in row.cells if re.fullmatch(r"\S+@\S+", cell)), "")
        participants.append(Participant(identifier[1], tuple(filter(None, (email, row["number"]))), row))
    return table, participants


def time_in(table: Table, row: Row, zone: tzinfo) -> datetime | None:
    """Read a row's time, in `zone` unless it names another. Return None for an empty cell."""
    text = unicodedata.normalize("NFKC", row["time"])
    if text in ("", "-"):
        return None
    try:
        time = _parse(text)
    except (ValueError, OverflowError) as error:
        raise table.error(
            row,
            f"can't tell when {text!r} is: it lacks a part, or can be read in two ways. "
            "Write it as 2027-02-01 23:59; in a spreadsheet, give the column the format yyyy-mm-dd hh:mm.",
        ) from error
    return time if time.tzinfo else time.replace(tzinfo=zone)


def _parse(text: str) -> datetime:
    """Refuse what lacks a part, or could be read in two ways."""
    from dateutil import parser, tz  # type: ignore[import-untyped]

    def zone(name: str | None, offset: int | None) -> tzinfo | int | None:
        if name and (offset is None or (offset and name in ("UTC", "GMT"))):
            raise ValueError(f"{name} is not a definite zone")
        if offset is None:
            return None
        return tz.tzoffset(None, offset) if offset else UTC

    if re.search(r"(UTC|GMT) ?[+-]", text):
        text = re.sub(r"UTC|GMT", "", text)  # dateutil would reverse the sign, as POSIX does
    has_short_year = re.search(r"(?<![\d:])\d\d?([-/.])\d\d?\1\d\d?(?!\d)", text)
    if has_short_year or not re.search(r"(?<![+\d])\d{4}", text):
        raise ValueError("a year of two digits could be the day")
    # Month before day is usual only with slashes, and after the year.
    day_first = [False, True]
    if re.match(r"\d{4}", text):
        day_first = [False]
    elif re.match(r"\d+\.", text):
        day_first = [True]
    # A part that the text lacks is taken from the default, and so differs between these two.
    defaults = [datetime(2000, 1, 1, 0, 0), datetime(2004, 3, 3, 3, 3)]
    readings = {
        parser.parse(text, default=default, dayfirst=order, tzinfos=zone)
        for default in defaults
        for order in day_first
    }
    if len(readings) > 1:
        raise ValueError("ambiguous")
    time: datetime = readings.pop()
    return time
