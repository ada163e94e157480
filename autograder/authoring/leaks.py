"""Searches what students can reach for anything that the release left out."""

import contextlib
import io
import json
import re
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from autograder.authoring.choices import choices_in
from autograder.course import Course
from autograder.errors import CourseError
from autograder.lab import joined
from autograder.master.versions import Notebook, released_cells, secrets

# The shortest texts that are searched for. Shorter ones, such as `len(tokens)`, stand anywhere by chance.
_CODE_TOKENS, _PROSE_WORDS = 9, 8


class _Secret(NamedTuple):
    """A text that the release leaves out."""

    cell: str
    kind: str  # "code" or "markdown"
    form: str  # as it is searched for
    original: str


def require_no_leak(course: Course, lab: str, place: Path) -> None:
    """Stop if a file or archive at or under `place` holds part of a solution or marking guide."""
    if leaks := leaks_at(course, lab, place):
        raise CourseError("\n".join(leaks))


def leaks_at(course: Course, lab: str, place: Path) -> list[str]:
    """Return a problem for each solution or marking guide that a file at or under `place` gives away."""
    files = [place] if place.is_file() else sorted(file for file in place.rglob("*") if file.is_file())
    names = [file.name if file == place else file.relative_to(place).as_posix() for file in files]
    texts = (
        text for name, file in zip(names, files, strict=True) for text in _texts(name, file.read_bytes())
    )
    return _leaks(lab, course.master(lab), texts)


def leaks_in_master(lab: str, master: Notebook) -> list[str]:
    """Return the leaks in the students' cells alone. This serves where no release can be built."""
    texts = [(f"cell {name!r}", source) for name, source in released_cells(lab, master)]
    return _leaks(lab, master, texts)


def _leaks(lab: str, master: Notebook, texts: Iterable[tuple[str, str]]) -> list[str]:
    choices = list(choices_in(lab, master))
    listed = {(choice.exercise, choice.source) for choice in choices if choice.is_listed}
    wanted = [secret for secret in _distinctive(lab, master) if (secret.cell, secret.original) not in listed]
    # A leak is listed at its first place only, since a notebook is searched both by cell and as a whole.
    found: dict[tuple[str, str], tuple[str, str]] = {}
    for where, text in texts:
        for cell, kind, _, original in _secrets_in(text, wanted):
            what = "the solution" if kind == "code" else "the model answer or marking guide"
            found.setdefault((cell, what), (where, original))
        for choice in choices:
            if choice.is_stated_in(text):
                found.setdefault((choice.exercise, "the solution"), (where, choice.source))
    for name, source in released_cells(lab, master):
        for choice in choices:
            if choice.exercise in source and choice.is_singled_out_by(source):
                found.setdefault((choice.exercise, "the solution"), (f"cell {name!r}", choice.source))
    return [
        f"{lab}: {where} gives away {what} of cell {cell!r}: {original!r}. Reword or remove it."
        for (cell, what), (where, original) in found.items()
    ]


def _secrets_in(text: str, wanted: list[_Secret]) -> Iterator[_Secret]:
    lower = text.lower()
    forms: dict[str, str] = {}
    for secret in wanted:
        kind, form = secret.kind, secret.form
        # Look for the words first, so that a large data file is seldom split into tokens.
        if all(word in lower for word in form.lower().split() if word.isalpha()):
            if kind not in forms:
                forms[kind] = _as_code(text) if kind == "code" else _as_prose(text)
            if form in forms[kind]:
                yield secret


def _distinctive(lab: str, master: Notebook) -> Iterator[_Secret]:
    """Yield the blanked code and the hidden sentences that are too long to stand elsewhere by chance."""
    for cell, kind, text in secrets(lab, master):
        if kind == "code":
            if len(_as_code(text).split()) >= _CODE_TOKENS:
                yield _Secret(cell, kind, _as_code(text), text)
            continue
        sentences = re.split(r"(?<=[.?!])\s+|\n", text)
        long = [sentence for sentence in sentences if len(_as_prose(sentence).split()) >= _PROSE_WORDS]
        if not long and len(_as_prose(text).split()) > 2:
            long = [text]
        for sentence in long:
            yield _Secret(cell, "markdown", _as_prose(sentence), sentence)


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
    """Return the tokens with a space around each, so that neither spacing nor the kind of quote matters."""
    return " ".join(["", *re.findall(r"\w+|\S", text.replace("'", '"')), ""])


def _as_prose(text: str) -> str:
    """Return the words in lower case, with a space around each."""
    return " ".join(["", *re.findall(r"[^\W_]+", text.lower()), ""])
