"""Reads an earlier term's work on a lab, from its reports or its notebooks. Nothing in it is run."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ValidationError

from autograder.errors import CourseError, Refused
from autograder.intake.entries import Entry, file_entry, folder_entries, zip_entries
from autograder.intake.view import view_of
from autograder.intake.work import read_work
from autograder.lab import Lab
from autograder.platforms.downloads import find_submissions
from autograder.report import Report
from autograder.similarity.entrants import Entrant, from_report, from_view


@dataclass(frozen=True)
class EarlierWork:
    entrants: list[Entrant]  # each under the id PATH/STUDENT
    warnings: list[str]


def read_earlier(lab: Lab, path: Path) -> EarlierWork:
    """Return the work in a file, folder or zip: its reports on the lab, or else its notebooks."""
    reports = (report for report in _reports(path) if report.lab == lab.name and report.status == "graded")
    entrants, warnings = list(map(from_report, reports)), []
    if not entrants:
        for submission in find_submissions(lab, [path]).submissions:
            try:
                entrants.append(from_view(submission.id, view_of(lab, read_work(lab, submission.entries))))
            except Refused as error:
                warnings.append(f"{path}/{submission.id} is left out: {error}")
    if not entrants:
        raise CourseError(f"{path} holds no report on {lab.name}, and no notebook of it that can be read.")
    named = [replace(entrant, id=f"{path}/{entrant.id}") for entrant in entrants]
    return EarlierWork(sorted(named, key=lambda entrant: entrant.id), warnings)


def _reports(path: Path) -> Iterator[Report]:
    for entry in _entries(path):
        if entry.path.suffix == ".json":
            try:
                yield Report.model_validate_json(entry.read())
            except (ValidationError, Refused):
                continue  # a receipt, or a student's own file


def _entries(path: Path) -> list[Entry]:
    if path.is_dir():
        return list(folder_entries(path))
    if not path.is_file():
        raise CourseError(f"There is no file or folder {path}.")
    try:
        return zip_entries(path) if path.suffix.lower() == ".zip" else [file_entry(path)]
    except Refused as error:
        raise CourseError(f"{path} {error}") from error
