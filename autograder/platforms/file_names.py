"""Reads who handed in a file, and when, from the name that a platform's download gives it."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo

from autograder.errors import Refused
from autograder.intake.entries import Entry
from autograder.report import Receipt

Tops = Mapping[str, Sequence[Entry]]  # the entries of a class, by the file or folder at its top

_MOODLE = re.compile(r"(?P<name>.*)_(?P<id>\d+)_assignsubmission_.*")
_CANVAS_FILE = r"((?P<upload>\d+)_.+|text\.html|link\.html)"  # an upload, typed text or a link
_CANVAS = re.compile(rf"(?P<name>.*?)(?P<late>_LATE)?_(?P<id>\d+)_{_CANVAS_FILE}")
_CANVAS_ANONYMOUS = re.compile(rf"(?P<late>LATE_)?(?P<id>anon_[A-Za-z0-9]+)_{_CANVAS_FILE}")
# 2027_02_01, 1_2_2027, 27_02_01 or 20270201_1030, where Canvas would have its two numbers.
_DATE = re.compile(r"20\d\d_\d\d?_|\d\d?_\d\d?_\d|20\d\d[01]\d[0-3]\d_[0-2]\d[0-5]\d(\d\d)?_")
# The assignment's title and the user name, the attempt's time, and the student's file or else a receipt.
_BLACKBOARD = re.compile(r"(?P<head>.+_.+?)_attempt_(?P<time>\d{4}(-\d\d){5})(?P<file>_.+|\.txt)")
_GITHUB_FOLDER = re.compile(r"(?P<prefix>.+?)(-submissions|_submissions_.+)")


@dataclass(frozen=True)
class Sender:
    """What a download says of one file or folder."""

    id: str
    receipt: Receipt
    upload_number: int | None = None
    is_receipt: bool = False  # the platform wrote the file, not the student


def senders(folder: str, tops: Tops, platform: str | None, zone: tzinfo) -> dict[str, Sender]:
    """Return the sender of each name in a class's `folder` that follows a platform's pattern.

    Without `platform`, any platform's names are recognised. `zone` is that of the times in names.
    """
    found: dict[str, Sender] = {}
    if platform in ("github", None):
        found |= _from_github(folder, tops, is_certain=bool(platform))
    if platform == "canvas" or (platform is None and _looks_like_canvas(tops)):
        found |= {top: _from_canvas(match) for top in tops if (match := _canvas(top))}
    if platform in ("blackboard", None):
        found |= _from_blackboard(tops, zone)
    if platform in ("moodle", None):
        for top in tops:
            if match := _MOODLE.fullmatch(top):
                found[top] = Sender(match["id"], Receipt(platform="moodle", name=match["name"]))
    return found


def is_moodle_folder(name: str) -> bool:
    """Tell whether a name is that of one student's folder in Moodle's download."""
    return bool(_MOODLE.fullmatch(name))


def is_folder_of_clones(name: str) -> bool:
    """Tell whether a name is that of a folder which GitHub Classroom clones a class into."""
    return bool(_GITHUB_FOLDER.fullmatch(name))


def is_folder(entries: Sequence[Entry]) -> bool:
    """Tell whether the entries under one name at the top of a class are a folder's."""
    return any(entry.is_folder or len(entry.path.parts) > 1 for entry in entries)


def _from_github(folder: str, tops: Tops, is_certain: bool) -> dict[str, Sender]:
    match = _GITHUB_FOLDER.fullmatch(folder)
    prefix = f"{match['prefix']}-".lower() if match else None
    found = {}
    for top, entries in tops.items():
        has_prefix = prefix is not None and top.lower().startswith(prefix) and top.lower() != prefix
        if is_folder(entries) and (has_prefix or is_certain):
            user = top[len(prefix) :] if prefix and has_prefix else top
            found[top] = Sender(user, Receipt(platform="github"))
    return found


def _canvas(name: str) -> re.Match[str] | None:
    return _CANVAS_ANONYMOUS.fullmatch(name) or _CANVAS.fullmatch(name)


def _looks_like_canvas(tops: Tops) -> bool:
    """Tell whether most names follow Canvas's pattern, other than by a date, with one name for each id."""
    matches = [match for top in tops if (match := _canvas(top)) and not _DATE.match(top, match.start("id"))]
    names = defaultdict(set)
    for match in matches:
        names[match["id"]].add(match.groupdict().get("name"))
    return 2 * sum(len(names[match["id"]]) == 1 for match in matches) > len(tops)


def _from_canvas(match: re.Match[str]) -> Sender:
    receipt = Receipt(platform="canvas", name=match.groupdict().get("name"), marked_late=bool(match["late"]))
    return Sender(match["id"], receipt, int(match["upload"]) if match["upload"] else None)


def _from_blackboard(tops: Tops, zone: tzinfo) -> dict[str, Sender]:
    matches = {top: match for top in tops if (match := _BLACKBOARD.fullmatch(top))}
    title = _blackboard_title(matches, tops)
    found = {}
    for top, match in matches.items():
        try:
            time = datetime.strptime(match["time"], "%Y-%m-%d-%H-%M-%S").replace(tzinfo=zone)
        except ValueError:
            continue
        receipt = Receipt(platform="blackboard", submitted_at=time, time_source="blackboard")
        found[top] = Sender(match["head"].removeprefix(title), receipt, is_receipt=match["file"] == ".txt")
    return found


def _blackboard_title(matches: Mapping[str, re.Match[str]], tops: Tops) -> str:
    """Return what precedes the user name in each file's name. Both may hold underscores."""
    for top, match in matches.items():
        user = _user_in_receipt(tops[top][0]) if match["file"] == ".txt" else None
        if user and match["head"].endswith(f"_{user}"):
            return match["head"].removesuffix(user)
    # Without a receipt, the title is the words that all the names share.
    title = ""
    for column in zip(*(match["head"].split("_")[:-1] for match in matches.values()), strict=False):
        if len(set(column)) > 1:
            break
        title += f"{column[0]}_"
    return title


def _user_in_receipt(receipt: Entry) -> str | None:
    """Return the user name from a first line such as "Name: Ada Lovelace (ada_l)"."""
    try:
        first_line = receipt.read()[:1000].decode(errors="replace").partition("\n")[0]
    except Refused:
        return None
    match = re.search(r"\(([^()]+)\)\s*$", first_line)
    return match[1] if match else None
