"""Searches what students can reach for anything that the release left out."""

import contextlib
import io
import json
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from autograder.course import Course
from autograder.errors import CourseError
from autograder.lab import joined
from autograder.master.versions import secrets

# Anything shorter, such as `len(tokens)`, is common property.
_CODE_TOKENS, _PROSE_WORDS = 9, 8


def require_no_leak(course: Course, lab: str, place: Path) -> None:
    """Stop if a file or archive at or under `place` holds part of a solution or marking guide."""
    wanted = list(_distinctive(course, lab))
    files = [place] if place.is_file() else sorted(file for file in place.rglob("*") if file.is_file())
    for file in files:
        name = file.name if file == place else file.relative_to(place).as_posix()
        for where, text in _texts(name, file.read_bytes()):
            forms = {"code": _as_code(text), "markdown": _as_prose(text)}
            for cell, kind, form, original in wanted:
                if form in forms[kind]:
                    what = "the solution" if kind == "code" else "the model answer or marking guide"
                    raise CourseError(
                        f"{lab}: {where} gives away {what} of cell {cell!r}: {original!r}. "
                        "Reword or remove it."
                    )


def _distinctive(course: Course, lab: str) -> Iterator[tuple[str, str, str, str]]:
    for cell, kind, text in secrets(lab, course.master(lab)):
        if kind == "code":
            if len(_as_code(text).split()) >= _CODE_TOKENS:
                yield cell, kind, _as_code(text), text
            continue
        sentences = re.split(r"(?<=[.?!])\s+|\n", text)
        long = [each for each in sentences if len(_as_prose(each).split()) >= _PROSE_WORDS]
        for sentence in long or ([text] if len(_as_prose(text).split()) > 2 else []):
            yield cell, "markdown", _as_prose(sentence), sentence


def _texts(name: str, content: bytes) -> Iterator[tuple[str, str]]:
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for member in archive.namelist():
                yield from _texts(f"{name}/{member}", archive.read(member))
        return
    text = content.decode(errors="replace")
    with contextlib.suppress(ValueError, KeyError, TypeError):
        # In a notebook's JSON, quotes and line ends are escaped, which would hide a match.
        for cell in json.loads(text)["cells"]:
            yield f"{name}, cell {cell.get('id')!r},", joined(cell["source"])
    yield name, text.replace('\\"', '"').replace("\\n", " ")


def _as_code(text: str) -> str:
    """The tokens, whatever their spacing and quotes."""
    return " ".join(["", *re.findall(r"\w+|\S", text.replace("'", '"')), ""])


def _as_prose(text: str) -> str:
    return " ".join(["", *re.findall(r"[^\W_]+", text.lower()), ""])
