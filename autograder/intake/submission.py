"""What one student handed in, whichever way it arrived."""

from dataclasses import dataclass

from autograder.intake.entries import Entry
from autograder.report import Receipt


@dataclass(frozen=True)
class Arrival:
    """Signs of which of two files from one student is the newer. Lateness never depends on them."""

    saved_at: float | None = None  # the newest file's date, on disk or in its zip, in seconds since 1970
    downloaded_at: float | None = None  # the date of the class's zip
    upload_number: int | None = None  # Canvas numbers its uploads in order


@dataclass(frozen=True)
class Submission:
    id: str
    entries: tuple[Entry, ...]
    receipt: Receipt
    notes: tuple[str, ...] = ()
    arrival: Arrival = Arrival()
