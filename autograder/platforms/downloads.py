"""Splits what the instructor points at into one submission a student."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo

from autograder.errors import CourseError, Refused
from autograder.intake.beside import is_supplied
from autograder.intake.entries import Entry
from autograder.intake.submission import Arrival, Submission
from autograder.lab import Lab
from autograder.platforms.file_names import Sender, is_folder, senders
from autograder.platforms.listing import Listing, inside, is_notebook_or_zip, list_class
from autograder.report import Receipt

RECEIPT_FILE, TIMESTAMP_FILE = "receipt.json", "timestamp.txt"
# Rosters, grade sheets and settings, which staff keep beside a class.
_STAFF_ENDINGS = (".csv", ".tsv", ".xls", ".xlsx", ".ods", ".toml", ".yml", ".yaml", ".log")


@dataclass(frozen=True)
class Found:
    submissions: list[Submission]  # in order of id
    ignored: list[str]  # files that belong to no student


def find_submissions(
    lab: Lab, paths: Iterable[Path], platform: str | None = None, zone: tzinfo | None = None
) -> Found:
    """Return the submissions in `paths`, each of which is a student's file or folder, or a class's.

    `platform` is "canvas", "moodle", "blackboard", "github" or "plain"; by default the files' names tell.
    `zone` is the course's time zone.
    """
    submissions: dict[str, tuple[str, Submission]] = {}
    ignored: list[str] = []
    for path in paths:
        found = _in_class(lab, list_class(lab, path), platform, zone or UTC, ignored)
        if not found:
            raise CourseError(f"{path} holds no submission: no notebook, and no folder for a student.")
        for origin, submission in found:
            # Ids name files, and many file systems ignore case.
            key = submission.id.casefold()
            if key in submissions:
                raise CourseError(
                    f"{submissions[key][0]} and {origin} both have the id {submission.id!r}. "
                    "Rename or remove one."
                )
            if len(key.encode()) > 200:
                raise CourseError(f"The name of {origin} is too long for an id. Shorten it.")
            submissions[key] = origin, submission
    return Found([submissions[key][1] for key in sorted(submissions)], ignored)


def _in_class(
    lab: Lab, listing: Listing, platform: str | None, zone: tzinfo, ignored: list[str]
) -> list[tuple[str, Submission]]:
    """Return each submission with the path that it came from, and add the other files to `ignored`."""
    tops: dict[str, list[Entry]] = defaultdict(list)
    for entry in listing.entries:
        tops[entry.path.parts[0]].append(entry)
    # One file's name may follow a platform's pattern by chance.
    is_lone_file = listing.is_one_student and not any(map(is_folder, tops.values()))
    named = senders(listing.name, tops, platform or ("plain" if is_lone_file else None), zone)
    if platform not in (None, "plain") and not named:
        raise CourseError(f"No name in {listing.path} follows {platform}'s pattern. Leave out --platform.")

    found: list[tuple[str, Submission | None]] = []
    downloads: dict[str, dict[str, Sender]] = defaultdict(dict)
    files: dict[str, list[Entry]] = defaultdict(list)
    for top, entries in tops.items():
        if top in named:
            downloads[named[top].id][top] = named[top]
        elif is_folder(entries):
            found.append((top, _from_folder(lab, top, inside(entries), top in listing.repositories)))
        elif listing.is_one_student or _may_be_work(entries[0], in_download=2 * len(named) > len(tops)):
            files[_stem(top)] += entries
        else:
            ignored.append(str(listing.path / top))
    found += [(min(own), _from_download(own, tops)) for own in downloads.values()]
    found += [(own[0].path.name, Submission(stem, tuple(own), Receipt())) for stem, own in files.items()]
    return [
        (str(listing.path / top), _with_arrival(submission, listing))
        for top, submission in found
        if submission
    ]


def _may_be_work(entry: Entry, in_download: bool) -> bool:
    """Tell whether a file at the top of a class may be a student's. A platform names all that are."""
    if is_notebook_or_zip(entry.path.name) or entry.reader is None:
        return True
    return not (in_download or is_supplied(entry) or entry.path.suffix.lower() in _STAFF_ENDINGS)


def _stem(name: str) -> str:
    """Return the id in a file's name: `s01` for `s01.ipynb`, `s01.ipynb.json`, `s01.py` and `s01.tar.gz`."""
    match = re.fullmatch(r"(.+?)(\.ipynb.*|(\.tar)?\.\w+)?", name, re.IGNORECASE | re.DOTALL)
    return match[1] if match else name


def _with_arrival(submission: Submission, listing: Listing) -> Submission:
    """Add the signs of a submission's age, and spell its id's accents in one way, as macOS does not."""
    dates = [entry.saved_at for entry in submission.entries if entry.saved_at]
    arrival = Arrival(max(dates, default=None), listing.downloaded_at, submission.arrival.upload_number)
    return replace(submission, id=unicodedata.normalize("NFC", submission.id), arrival=arrival)


def _from_download(own: dict[str, Sender], tops: dict[str, list[Entry]]) -> Submission:
    """Join the files that a platform names after one student. Of several attempts, the last counts."""
    times = {sender.receipt.submitted_at for sender in own.values()}
    last = max(filter(None, times), default=None)
    attempt = {top: sender for top, sender in own.items() if sender.receipt.submitted_at == last}
    first = next(iter(attempt.values()))
    entries = [entry for top, sender in attempt.items() if not sender.is_receipt for entry in tops[top]]
    is_late = any(sender.receipt.marked_late for sender in attempt.values())
    uploads = [sender.upload_number for sender in attempt.values() if sender.upload_number]
    return Submission(
        first.id,
        inside(entries) if first.receipt.platform == "github" else tuple(entries),
        first.receipt.model_copy(update={"marked_late": is_late}),
        (f"The last of {len(times)} attempts counts.",) if len(times) > 1 else (),
        Arrival(upload_number=max(uploads, default=None)),
    )


def _from_folder(lab: Lab, student: str, entries: tuple[Entry, ...], is_clone: bool) -> Submission | None:
    """Return a folder's submission, or None if, in nbgrader's layout, it has only other labs' folders."""
    others = {name for name, _ in lab.other_labs}
    own = tuple(entry for entry in entries if entry.path.parts[0] not in others)
    if entries and not own:
        return None
    receipt, notes = Receipt(), []
    records = [entry for entry in own if entry.path.name in (RECEIPT_FILE, TIMESTAMP_FILE)]
    # A student can write such a file into their own repository, so a clone's is not believed.
    trusted = [] if is_clone else records
    for entry in sorted(trusted, key=lambda entry: entry.path.name, reverse=True):  # the receipt wins
        if str(entry.path.parent) in (".", lab.name):
            try:
                receipt = _receipt(entry)
            except (ValueError, KeyError, OSError, Refused):
                notes.append(f"{entry.path} could not be read, so the time of this submission is unknown.")
    return Submission(student, tuple(entry for entry in own if entry not in records), receipt, tuple(notes))


def _receipt(entry: Entry) -> Receipt:
    if entry.path.name == RECEIPT_FILE:
        return Receipt.model_validate_json(entry.read())
    # nbgrader writes "2027-02-01 14:58:23.948203 UTC", and reads a time without a zone as UTC.
    text = entry.read().decode("utf-8-sig").strip()
    named = re.fullmatch(r"(.*\d) +([A-Za-z][\w/+-]+)", text)
    time = datetime.fromisoformat(named[1] if named else text)
    time = time if time.tzinfo else time.replace(tzinfo=ZoneInfo(named[2]) if named else UTC)
    return Receipt(submitted_at=time, time_source="timestamp.txt")
