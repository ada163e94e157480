"""A student's notebook as a marker reads it. Every part is plain text or a picture, and can run nothing."""

from dataclasses import dataclass, field
from typing import Literal

# "lab": the lab's own text or code, unchanged. "edited": the student's changed copy of the lab's code.
# "exercise", "check", "answer": an exercise's code, its visible check, and a written answer.
# "added": a cell of the student's own.
Role = Literal["lab", "edited", "exercise", "check", "answer", "added"]


@dataclass(frozen=True)
class Output:
    """What a code cell showed: text, or a picture."""

    text: str = ""
    picture: str = ""  # a data: URL of a PNG, JPEG, GIF, WebP or SVG


@dataclass(frozen=True)
class ShownCell:
    role: Role
    kind: Literal["code", "text"]
    source: str
    number: int | None = None  # its place in the student's file, from 1; None if the file lacks it
    name: str | None = None  # the exercise or question that it belongs to, by its present name
    outputs: tuple[Output, ...] = ()
    pictures: dict[str, str] = field(default_factory=dict)  # data: URLs, by the address that `source` gives
