"""Tells when a student's file is older than one that was graded before it."""

from collections.abc import Sequence

from autograder.report import Receipt
from autograder.results.entries import Filing


def why_older(new: Filing, receipt: Receipt, earlier: Sequence[Filing]) -> str | None:
    """Return why the `new` file seems older than the student's last one in `earlier`, or None."""
    if earlier and new.file == earlier[-1].file:
        return earlier[-1].why_older
    newest = next((filing for filing in reversed(earlier) if not filing.why_older), None)
    if not newest or newest.file == new.file:
        return None
    # The surest sign that both files carry decides.
    if new.submitted_at and newest.submitted_at and new.submitted_at != newest.submitted_at:
        return _said("was handed in before") if new.submitted_at < newest.submitted_at else None
    ours, theirs = new.arrival, newest.arrival
    if ours.upload_number and theirs.upload_number and ours.upload_number != theirs.upload_number:
        return _said("was uploaded to Canvas before") if ours.upload_number < theirs.upload_number else None
    age = theirs.saved_at - ours.saved_at if ours.saved_at and theirs.saved_at else 0
    if age > 0:
        return _said("is dated before")
    # Unzipping a download may date its files anew, so only a date inside a zip shows that a file came back.
    has_come_back = age < 0 and (receipt.platform is None or ours.downloaded_at is not None)
    if not has_come_back and any(filing.file == new.file for filing in earlier):
        return _said("had already been replaced by")
    return None


def _said(how: str) -> str:
    return f"The file that was graded last {how} another that was graded earlier."
