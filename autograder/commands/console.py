"""Terminal output. Much of it comes from students, so none of it is read as markup or control codes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table

T = TypeVar("T")


def _console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200
    return console


def plain(text: str) -> str:
    """Return `text` with control characters spelled out, and nothing that is a GitHub Actions command."""
    text = "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text)
    return re.sub(r"^(\s*)::", r"\1: :", text, flags=re.MULTILINE).replace("##[", "## [")


def say(text: str = "", style: str | None = None) -> None:
    """Print a line, with no character of it read as markup or as a terminal's command."""
    _console().print(plain(text), style=style, soft_wrap=True)


def problem(text: str) -> None:
    """Print a line in red, on standard error."""
    _console(stderr=True).print(plain(text), style="red", soft_wrap=True)


def table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print rows under their headers."""
    # The frame keeps a cell's text from ever starting a line.
    grid = Table(box=box.ROUNDED)
    for header in headers:
        grid.add_column(header, overflow="fold")
    for row in rows:
        grid.add_row(*map(plain, row))
    _console().print(grid)


def progress(items: Iterable[T], total: int, description: str) -> Iterator[T]:
    """Yield the items, and show a progress bar on standard error."""
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=_console(stderr=True), refresh_per_second=4) as bar:
        yield from bar.track(items, total=total, description=description)
