"""Lists what the instructor points at as a class: a file or a folder for each student."""

import zipfile
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from autograder.errors import CourseError, Refused
from autograder.intake.entries import Entry, file_entry, folder_entries, zip_entries
from autograder.lab import Lab
from autograder.platforms.file_names import is_folder_of_clones, is_moodle_folder

# What marks a folder as a student's repository, also in a zip that leaves out .git.
_REPOSITORY_SIGNS = (".git", ".github", ".checks")


@dataclass(frozen=True)
class Listing:
    """A folder or a zip with a file or a folder for each student."""

    path: Path
    name: str
    entries: Sequence[Entry]
    repositories: Collection[str] = ()  # the folders at its top that are clones
    downloaded_at: float | None = None
    is_one_student: bool = False


def list_class(lab: Lab, path: Path) -> Listing:
    """Return what is at `path` as a class. One student's file or folder is a class of one."""
    if not path.is_dir() and not path.is_file():
        raise CourseError(f"There is no file or folder {path}.")
    if folder := _students_folder(lab, path):
        entries = [file_entry(path)] if path.is_file() else list(folder_entries(path))
        place = path.resolve().parent if path.is_file() else path.resolve()
        return _class_of_one(folder, _under(place.relative_to(folder.parent).as_posix(), entries))
    if path.is_dir():
        entries = list(folder_entries(path))
        if _is_one_students(lab, entries):
            return _class_of_one(path.resolve(), _under(path.resolve().name, entries))
        clones = {entry.path.name for entry in entries if _is_at_top(entry) and _is_clone(path / entry.path)}
        return Listing(path, path.resolve().name, entries, clones)
    if path.suffix.lower() == ".zip":
        try:
            name, entries = _unwrapped(path.stem, zip_entries(path))
        except Refused as error:
            raise CourseError(f"{path} {error}") from error
        if not _is_one_students(lab, entries):
            return Listing(path, name, entries, _clones_in_zip(path, name), path.stat().st_mtime)
    return Listing(path.parent, "", [file_entry(path)], is_one_student=True)


def _students_folder(lab: Lab, path: Path) -> Path | None:
    """Return `submitted/ID`, if `path` is the lab's folder or notebook in there."""
    place = path.resolve()
    while place.name in (lab.name, f"{lab.name}.ipynb"):
        place = place.parent
    is_inside = (
        place != path.resolve() or (place / lab.name).is_dir() or (place / f"{lab.name}.ipynb").exists()
    )
    return place if is_inside and place.parent.name == "submitted" else None


def _is_one_students(lab: Lab, entries: Sequence[Entry]) -> bool:
    """Tell whether a folder's notebooks are all named after labs, or lie in folders that are."""
    labs = [lab.name, *lab.notebooks, *(name for name, _ in lab.other_labs)]
    tops = {entry.path.parts[0] for entry in entries if is_notebook_or_zip(entry.path.name)}
    return bool(tops) and all(top.removesuffix(".ipynb") in labs for top in tops)


def _class_of_one(folder: Path, entries: Sequence[Entry]) -> Listing:
    clones = [folder.name] if _is_clone(folder) else []
    return Listing(folder.parent, folder.parent.name, entries, clones, is_one_student=True)


def _is_clone(folder: Path) -> bool:
    return any((folder / sign).exists() for sign in _REPOSITORY_SIGNS)


def _clones_in_zip(path: Path, wrapper: str) -> set[str]:
    with zipfile.ZipFile(path) as archive:
        members = [member.replace("\\", "/").split("/") for member in archive.namelist()]
    members += [parts[1:] for parts in members if parts[0] == wrapper]
    return {parts[0] for parts in members if len(parts) > 1 and parts[1] in _REPOSITORY_SIGNS}


def _unwrapped(name: str, entries: list[Entry]) -> tuple[str, list[Entry]]:
    """Take off the folder that zipping a class's folder puts around the students."""
    tops = {entry.path.parts[0] for entry in entries}
    inner = inside(entries)
    if len(tops) != 1 or not inner or is_moodle_folder(top := tops.pop()):
        return name, entries
    several = len({entry.path.parts[0] for entry in inner if is_notebook_or_zip(entry.path.name)}) > 1
    if several or top in (name, "submitted") or is_folder_of_clones(top):
        return top, list(inner)
    return name, entries


def is_notebook_or_zip(name: str) -> bool:
    """Tell whether a file's name ends as a notebook's or a zip's does."""
    return name.lower().endswith((".ipynb", ".ipynb.txt", ".ipynb.json", ".zip"))


def _is_at_top(entry: Entry) -> bool:
    return entry.is_folder and len(entry.path.parts) == 1


def inside(entries: Iterable[Entry]) -> tuple[Entry, ...]:
    """Return the entries of one folder, named from within it."""
    nested = [entry for entry in entries if len(entry.path.parts) > 1]
    return tuple(replace(entry, path=PurePosixPath(*entry.path.parts[1:])) for entry in nested)


def _under(folder: str, entries: Iterable[Entry]) -> list[Entry]:
    """Return the entries of `folder`, named from outside it."""
    return [replace(entry, path=folder / entry.path) for entry in entries]
