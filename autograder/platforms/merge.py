"""Joins the shards of `autograder grade --shard`, once it is sure that they are one whole class."""

import re
from collections.abc import Sequence
from pathlib import Path

from autograder.errors import CourseError
from autograder.report import Report, read_report

_MARKER = re.compile(r"shard-([1-9]\d*)-of-([1-9]\d*)\.txt")


def merged_reports(folders: Sequence[Path]) -> list[Report]:
    """Return the reports of all the shards under `folders`. Raise `CourseError` unless they are one class."""
    markers = _markers(folders)
    shards = [marker.read_text(encoding="utf-8").split("\n")[:-1] for marker in markers]
    everyone = sorted({student for shard in shards for student in shard}, key=str.casefold)
    if any(shard != everyone[index :: len(shards)] for index, shard in enumerate(shards)):
        raise CourseError("These shards were cut from different sets of submissions. Grade them all again.")
    reports = {}
    for marker, shard in zip(markers, shards, strict=True):
        for student in shard:
            path = marker.with_name(f"{student}.json")
            if not path.is_file():
                raise CourseError(
                    f"{marker} lists {student}, whose report is missing. Grade that shard again."
                )
            reports[student] = read_report(path)
    if len(labs := sorted({report.lab for report in reports.values()})) > 1:
        raise CourseError(
            f"These shards are of different labs: {' and '.join(labs)}. Merge one lab at a time."
        )
    return [reports[student] for student in everyone]


def _markers(folders: Sequence[Path]) -> list[Path]:
    """Return the file that each finished shard leaves, in the shards' order."""
    found: dict[tuple[int, int], Path] = {}
    for folder in folders:
        if not folder.is_dir():
            raise CourseError(f"There is no folder {folder}.")
        for path in sorted(folder.rglob("shard-*.txt")):
            if match := _MARKER.fullmatch(path.name):
                first = found.setdefault((int(match[1]), int(match[2])), path)
                if not first.samefile(path):
                    raise CourseError(f"{first} and {path} are the same shard. Remove the older one.")
    totals = sorted({total for _, total in found})
    if not totals:
        raise CourseError("There is no finished shard here. Grade with --shard I/N --out DIR first.")
    if len(totals) > 1:
        counts = " and ".join(map(str, totals))
        raise CourseError(f"These shards are from runs with {counts} shards. Remove those of the older run.")
    wanted = [(index, totals[0]) for index in range(1, totals[0] + 1)]
    if missing := [f"{index}/{total}" for index, total in wanted if (index, total) not in found]:
        raise CourseError(
            f"Missing or unfinished: shard {', '.join(missing[:20])}. Grade it, then merge again."
        )
    return [found[key] for key in wanted]
