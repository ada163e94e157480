"""The files in a folder or a zip, listed without following a link or unpacking anything."""

import io
import os
import stat
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath

from autograder.errors import Refused

MAX_FILE_MB = 200
MAX_ZIP_MB = 2000
_CLUTTER = {"__MACOSX", "__pycache__", "node_modules", "site-packages"}
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError)


@dataclass(frozen=True)
class Entry:
    """A file, a folder or a link, whose content is read only when it is asked for."""

    path: PurePosixPath
    size: int
    reader: Callable[[], bytes] | None  # None for a link or a device
    is_folder: bool = False
    saved_at: float | None = None  # the file's date, in seconds since 1970

    def read(self) -> bytes:
        """Return the file's content. Raise `Refused` for a link, a huge file or a damaged zip."""
        if self.reader is None:
            raise Refused("is a link, and links are not followed. Hand in the file itself.")
        if self.size > MAX_FILE_MB << 20:
            raise Refused(
                f"is larger than {MAX_FILE_MB} MB. Clear its outputs, save it and hand it in again."
            )
        try:
            return self.reader()
        except _ZIP_FAULTS as error:
            raise Refused(
                "can't be unpacked: its zip is damaged or has a password. Hand it in again."
            ) from error


def file_entry(path: Path) -> Entry:
    """Return the entry of a file on disk, under its bare name."""
    status = path.stat()
    return Entry(
        PurePosixPath(_printable(path.name)), status.st_size, path.read_bytes, False, status.st_mtime
    )


def folder_entries(folder: Path) -> Iterator[Entry]:
    """Yield all that lies up to 12 levels below a folder, except clutter."""
    pending = [(folder, PurePosixPath())]
    while pending:
        parent, relative = pending.pop()
        for child in sorted(os.scandir(parent), key=lambda child: child.name):
            if is_clutter(child.name):
                continue
            path = relative / _printable(child.name)
            if child.is_dir(follow_symlinks=False):
                yield Entry(path, 0, None, is_folder=True)
                if len(path.parts) < 12:
                    pending.append((Path(child.path), path))
            elif child.is_file(follow_symlinks=False):
                yield replace(file_entry(Path(child.path)), path=path)
            else:
                yield Entry(path, 0, None)


def zip_entries(source: Path | bytes) -> list[Entry]:
    """List a zip's members, except clutter. Raise `Refused` if the zip is damaged, too large or unsafe."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source)
    except _ZIP_FAULTS as error:
        raise Refused("is not a whole zip file. Make or download it again.") from error
    if sum(member.file_size for member in archive.infolist()) > MAX_ZIP_MB << 20:
        raise Refused(f"unpacks to more than {MAX_ZIP_MB} MB. Unpack it, and hand over just the notebooks.")
    entries = []
    for member in archive.infolist():
        path = PurePosixPath(member.filename.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or member.filename[1:3] in (":/", ":\\"):
            raise Refused(f"would unpack {member.filename!r} outside its folder. Make the zip again.")
        if path.parts and not any(map(is_clutter, path.parts)):
            reader = None if stat.S_ISLNK(member.external_attr >> 16) else partial(_unpack, archive, member)
            entries.append(Entry(path, member.file_size, reader, member.is_dir(), _date(member)))
    return entries


def _date(member: zipfile.ZipInfo) -> float | None:
    """Return a file's date, which a zip stores in local time, or None for the 1980 that stands for none."""
    return time.mktime((*member.date_time, 0, 0, -1)) if member.date_time[0] > 1980 else None


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    with archive.open(member) as file:
        # Asking for the stated size bounds the memory, even where that size is a lie.
        return file.read(member.file_size)


def is_clutter(name: str) -> bool:
    """Tell whether a file or folder is hidden, or is one that tools leave, such as __pycache__."""
    return name.startswith(".") or name in _CLUTTER


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")
