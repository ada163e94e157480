"""A notebook's pictures and outputs, in forms that can run nothing."""

import base64
import posixpath
import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from autograder.errors import Refused
from autograder.intake.entries import Entry
from autograder.lab import Cell
from autograder.shown import Output

MAX_PICTURE_MB = 10
MAX_NOTEBOOK_PICTURES_MB = 30
MAX_OUTPUT_CHARACTERS = 20_000  # for one cell
MAX_OUTPUTS = 200
LEFT_OUT = "[A picture is left out here: it is too large.]"
_ADDRESS = re.compile(
    r"""!\[[^\[\]]*\]\(\s*(?:<([^<>\n]+)>|((?:[^\s()]|\([^\s()]*\))++))"""  # ![description](address)
    r"""|<img\s[^<>]*?\bsrc\s*=\s*(?:"([^"<>]+)"|'([^'<>]+)'|([^\s"'<>]+))"""
    r"""|^[ ]{0,3}\[[^\[\]\n]+\]:[ ]*<?([^\s<>]+)""",  # [name]: address
    re.IGNORECASE | re.MULTILINE,
)
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_SIGNATURES = {
    "png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "jpeg": re.compile(rb"\xff\xd8\xff"),
    "gif": re.compile(rb"GIF8[79]a"),
    "webp": re.compile(rb"RIFF.{4}WEBP", re.DOTALL),
    "svg+xml": re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<[?!].{0,2000}?)?<svg\b", re.DOTALL),
}


def addresses_in(text: str) -> list[str]:
    """Return the address of each picture that Markdown or HTML text shows, as it is written there."""
    found = (match[match.lastindex or 0] for match in _ADDRESS.finditer(text))
    return list(dict.fromkeys(found))


def with_addresses(text: str, renamed: Mapping[str, str]) -> str:
    """Return the text with some pictures' addresses replaced."""

    def replaced(match: re.Match[str]) -> str:
        start, end = match.span(match.lastindex or 0)
        address = text[start:end]
        return text[match.start() : start] + renamed.get(address, address) + text[end : match.end()]

    return _ADDRESS.sub(replaced, text) if renamed else text


class Pictures:
    """Reads the pictures of one notebook until they reach the limit, so ask for the important ones first."""

    def __init__(self, notebook: Mapping[str, Any], path: str, files: Iterable[Entry]) -> None:
        self._cells, self._folder = notebook["cells"], posixpath.dirname(path)
        self._files = {str(entry.path).casefold(): entry for entry in files}
        self._room = MAX_NOTEBOOK_PICTURES_MB << 20
        self._outputs: dict[int, tuple[Output, ...]] = {}
        self._read: dict[tuple[int, str], str | None] = {}
        self.too_large: set[int] = set()  # the cells of which a picture was left out
        self.files_shown: set[PurePosixPath] = set()

    def in_text(self, cell: Cell, text: str) -> dict[str, str]:
        """Return a data: URL for each address in a cell's text that leads to a picture."""
        pictures = {}
        for address in addresses_in(text):
            if (cell.number, address) not in self._read:
                self._read[cell.number, address] = self._url(cell, self._content(cell, address))
            if url := self._read[cell.number, address]:
                pictures[address] = url
        return pictures

    def outputs(self, cell: Cell) -> tuple[Output, ...]:
        """Return what a code cell showed, cut to the limits."""
        if cell.number not in self._outputs:
            saved = self._raw(cell).get("outputs")
            self._outputs[cell.number] = self._shown(cell, saved if isinstance(saved, list) else [])
        return self._outputs[cell.number]

    def _shown(self, cell: Cell, saved: list[object]) -> tuple[Output, ...]:
        shown: list[Output] = []
        room = MAX_OUTPUT_CHARACTERS
        for output in map(_mapping, saved):
            if len(shown) == MAX_OUTPUTS:
                return (*shown, Output(text="[cut]"))
            if content := _picture_in_bundle(_mapping(output.get("data"))):
                url = self._url(cell, content)
                shown.append(Output(picture=url) if url else Output(text=LEFT_OUT))
            elif room > 0 and (text := _output_text(output)).strip():
                shown.append(Output(text=text[:room] + ("\n[cut]" if len(text) >= room else "")))
                room -= len(text)
        return tuple(shown)

    def _content(self, cell: Cell, address: str) -> bytes:
        if address.startswith("attachment:"):
            attachments, name = _mapping(self._raw(cell).get("attachments")), address.partition(":")[2]
            return _picture_in_bundle(_mapping(attachments.get(name) or attachments.get(unquote(name))))
        if address.startswith("data:"):
            return _decoded(address.partition(";base64,")[2])
        path = posixpath.normpath(posixpath.join(self._folder, unquote(address).replace("\\", "/")))
        entry = self._files.get(path.casefold())
        if not entry:
            return b""
        self.files_shown.add(entry.path)
        if not self._has_room(cell, entry.size):
            return b""
        try:
            content = entry.read()
        except (Refused, OSError):
            return b""
        if not _picture_type(content):
            del self._files[path.casefold()]  # or every cell that names it would read it again
        return content

    def _url(self, cell: Cell, content: bytes) -> str | None:
        kind = _picture_type(content)
        if not kind or not self._has_room(cell, len(content)):
            return None
        self._room -= len(content)
        return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"

    def _has_room(self, cell: Cell, size: int) -> bool:
        """Tell whether a picture of this size is within the limits. If not, note its cell."""
        fits = size <= min(MAX_PICTURE_MB << 20, self._room)
        if not fits:
            self.too_large.add(cell.number)
        return fits

    def _raw(self, cell: Cell) -> Mapping[str, Any]:
        return _mapping(self._cells[cell.number - 1])


def _picture_type(content: bytes) -> str | None:
    """Return a picture's type by its first bytes, whatever its name or label claims."""
    return next((kind for kind, signature in _SIGNATURES.items() if signature.match(content[:4000])), None)


def _picture_in_bundle(bundle: Mapping[str, Any]) -> bytes:
    """Return the picture among the forms that Jupyter saved of an output or an attachment."""
    for kind in _SIGNATURES:
        saved = _string(bundle.get(f"image/{kind}"))
        # An output's SVG is saved as text, and an attachment's in base64.
        content = saved.encode() if "<" in saved else _decoded(saved)
        if _picture_type(content):
            return content
    return b""


def _output_text(output: Mapping[str, Any]) -> str:
    if output.get("output_type") == "error":
        return f"{_string(output.get('ename'))}: {_string(output.get('evalue'))}"
    data = _mapping(output.get("data"))
    # Beside Markdown or LaTeX, the plain text is only the name of IPython's class.
    forms = (output.get("text"), data.get("text/markdown"), data.get("text/latex"), data.get("text/plain"))
    text = _COLOUR_CODE.sub("", _string(next(filter(None, forms), "")))
    # A progress bar redraws its line after each carriage return.
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))


def _decoded(text: str) -> bytes:
    try:
        return base64.b64decode(text)
    except ValueError:
        return b""


def _mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _string(value: object) -> str:
    lines = value if isinstance(value, list) else [value]
    return "".join(line for line in lines if isinstance(line, str)).encode(errors="replace").decode()
