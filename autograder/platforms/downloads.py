"""Splits what the instructor points at into one submission a student."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from zoneinfo import ZoneInfo

from autograder.errors import CourseError, Refused
from autograder.intake.entries import Entry, file_entry, folder_entries, zip_entries
from autograder.intake.submission import Submission
from autograder.lab import Lab
from autograder.report import Receipt

RECEIPT_FILE, TIMESTAMP_FILE = "receipt.json", "timestamp.txt"
_MOODLE = re.compile(r"(?P<name>.*)_(?P<id>\d+)_assignsubmission_.*")
_CANVAS_FILE = r"(\d+_.+|text\.html|link\.html)"  # an upload, typed text or a link
_CANVAS = re.compile(rf"(?P<name>.*?)(?P<late>_LATE)?_(?P<id>\d+)_{_CANVAS_FILE}")
_CANVAS_ANONYMOUS = re.compile(rf"(?P<late>LATE_)?(?P<id>anon_[A-Za-z0-9]+)_{_CANVAS_FILE}")
_GITHUB_FOLDER = re.compile(r"(?P<prefix>.+?)(-submissions|_submissions_.+)")


@dataclass(frozen=True)
class Found:
    submissions: list[Submission]  # in order of id
    ignored: list[str]  # files that belong to no student


def find_submissions(lab: Lab, paths: Iterable[Path]) -> Found:
    """Each path is one notebook, or a class: a folder or zip with a notebook or a folder for each student."""
    submissions: dict[str, tuple[str, Submission]] = {}
    ignored: list[str] = []
    for path in paths:
        found = _in_path(lab, path, ignored)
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
    return Found([submission for _, (_, submission) in sorted(submissions.items())], ignored)


def _in_path(lab: Lab, path: Path, ignored: list[str]) -> list[tuple[str, Submission]]:
    if path.is_dir():
        name, entries = path.resolve().name, list(folder_entries(path))
    elif not path.is_file():
        raise CourseError(f"There is no file or folder {path}.")
    elif path.suffix.lower() == ".zip":
        try:
            name, entries = _unwrapped(path.stem, zip_entries(path))
        except Refused as error:
            raise CourseError(f"{path} {error}") from error
    else:
        entry = file_entry(path)
        return [(str(path), Submission(entry.path.stem, (entry,), Receipt()))]

    tops: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        tops[entry.path.parts[0]].append(entry)
    # An ordinary file name can look like Canvas's by chance; most of a class can't.
    is_canvas = 2 * sum(bool(_canvas(top)) for top in tops) > len(tops)
    github = _GITHUB_FOLDER.fullmatch(name)
    prefix = github["prefix"] + "-" if github else None

    found: dict[str, tuple[str, Submission]] = {}
    for top, inside in tops.items():
        is_folder = any(entry.is_folder or len(entry.path.parts) > 1 for entry in inside)
        key, submission = top, None
        if match := _MOODLE.fullmatch(top) or (is_canvas and _canvas(top)):
            key = f"/{match['id']}"  # such a student may have several files
            submission = _from_download(match, inside, found[key][1] if key in found else None)
        elif is_folder and prefix and top.lower().startswith(prefix.lower()):
            submission = Submission(top[len(prefix) :], _inside(inside), Receipt(platform="github"))
        elif is_folder:
            submission = _from_folder(lab, top, _inside(inside), is_clone=(path / top / ".git").exists())
        elif match := re.fullmatch(r"(.+?)(\.ipynb(\.txt|\.json)?|\.zip)", top, re.IGNORECASE):
            submission = Submission(match[1], tuple(inside), Receipt())
        elif inside[0].reader is None:
            submission = Submission(top, tuple(inside), Receipt())
        else:
            ignored.append(str(path / top))
        if submission:
            found[key] = str(path / top), submission
    return list(found.values())


def _unwrapped(name: str, entries: list[Entry]) -> tuple[str, list[Entry]]:
    """Zipping a class's folder puts that folder around the students."""
    tops = {entry.path.parts[0] for entry in entries}
    inner = _inside(entries)
    if len(tops) != 1 or not inner or _MOODLE.fullmatch(top := tops.pop()):
        return name, entries
    handed_in = [entry for entry in inner if entry.path.suffix.lower() in (".ipynb", ".zip")]
    several = len({entry.path.parts[0] for entry in handed_in}) > 1
    if several or top in (name, "submitted") or _GITHUB_FOLDER.fullmatch(top):
        return top, list(inner)
    return name, entries


def _inside(entries: Iterable[Entry]) -> tuple[Entry, ...]:
    """The entries of one folder, named from within it."""
    nested = [entry for entry in entries if len(entry.path.parts) > 1]
    return tuple(replace(entry, path=PurePosixPath(*entry.path.parts[1:])) for entry in nested)


def _canvas(name: str) -> re.Match[str] | None:
    return _CANVAS_ANONYMOUS.fullmatch(name) or _CANVAS.fullmatch(name)


def _from_download(match: re.Match[str], entries: list[Entry], earlier: Submission | None) -> Submission:
    fields = match.groupdict()
    receipt = Receipt(
        platform="moodle" if match.re is _MOODLE else "canvas",
        name=fields.get("name"),
        marked_late=bool(fields.get("late") or (earlier and earlier.receipt.marked_late)),
    )
    return Submission(match["id"], (*(earlier.entries if earlier else ()), *entries), receipt)


def _from_folder(lab: Lab, student: str, entries: tuple[Entry, ...], is_clone: bool) -> Submission | None:
    """nbgrader's layout has a folder for each lab inside the student's."""
    others = {name for name, _ in lab.other_labs}
    own = tuple(entry for entry in entries if entry.path.parts[0] not in others)
    if entries and not own:
        return None
    receipt, notes = Receipt(), []
    records = [entry for entry in own if entry.path.name in (RECEIPT_FILE, TIMESTAMP_FILE)]
    # In a clone of a student's repository, such a file is the student's own word.
    for entry in () if is_clone else sorted(records, key=lambda entry: entry.path.name, reverse=True):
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
