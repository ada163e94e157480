"""How a check fails, and how its values are written for the student."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograder.grading.outcome import Failure
from autograder.sandbox.frames import is_table
from autograder.sandbox.wire import Opaque, Tensor

_MAX_ITEMS, _MAX_CHARACTERS = 24, 400


@dataclass(frozen=True)
class Shown:
    """An argument, with the words that messages use in its place.

    Example:
        answer(Shown(logits, "<400 logits>"))
    """

    value: Any
    text: str


@dataclass(frozen=True)
class Call:
    """One call of an answer, which a failure's message quotes."""

    number: int  # its place among the check's calls
    describe: Callable[[], str]  # most calls pass, so the text is made on demand


class CheckFailed(AssertionError):
    """Ends a check. Every text is made safe for a terminal, since any may come from the answer."""

    def __init__(
        self,
        headline: str,
        evidence: dict[str, Any],
        *,
        location: tuple[int, int] | None = None,
        **parts: str | None,
    ) -> None:
        """`parts` are the other fields of a `Failure`."""
        safe = {name: printable(text) for name, text in parts.items() if text is not None}
        self.failure = Failure(printable(headline), evidence, location=location, **safe)

    def __str__(self) -> str:
        return self.failure.message


class AnswerRaised(CheckFailed):
    """The answer raised an exception. Unless a check catches this, the check fails.

    Example:
        with contextlib.suppress(AnswerRaised):
            model.do("train", [])
    """

    types: list[str]  # the names of the exception's class and of its bases


def failed(call: Call, headline: str, got: str, expected: str, evidence: dict[str, Any]) -> CheckFailed:
    """Return the error that fails a check because `call` gave `got` and not `expected`."""
    evidence = {"call": call.number, **evidence}
    return CheckFailed(headline, evidence, call=call.describe(), got=got, expected=expected)


def printable(text: str) -> str:
    """Escape the control characters, which would act on a terminal."""
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text)


def show(value: Any, depth: int = 0) -> str:
    """Return a value's text for a message: like `repr`, but shortened."""
    if isinstance(value, Shown):
        return value.text
    if isinstance(value, Opaque):
        return f"<{value.type_name}>"
    if is_table(value):
        return _show_table(value, depth)
    if isinstance(value, Tensor | np.ndarray):
        kind, array = ("tensor", value.array) if isinstance(value, Tensor) else ("array", value)
        if not 0 < array.size <= _MAX_ITEMS:
            return f"<{kind} of shape {array.shape}>"
        return f"{kind}({show(array.tolist())})"
    if isinstance(value, float | np.floating):
        text = f"{value:.6g}"
        return text + ".0" if text.lstrip("-").isdigit() else text
    if isinstance(value, np.generic):
        return show(value.item())
    if isinstance(value, list | tuple | set | frozenset | dict):
        return "..." if depth > 4 else _show_container(value, depth + 1)
    text = repr(value)
    if len(text) > _MAX_CHARACTERS:
        return f"{text[: _MAX_CHARACTERS // 2]}... ({len(text)} characters)"
    return text


def _show_table(table: Any, depth: int) -> str:
    kind = type(table).__name__
    if table.ndim == 2:
        return f"<{kind} of {len(table)} rows, with the columns {show(list(table.columns), depth + 1)}>"
    if len(table) > _MAX_ITEMS:
        return f"<{kind} of {len(table)} rows>"
    labels = f", index={show(table.index.tolist(), depth + 1)}" if kind == "Series" else ""
    return f"{kind}({show(table.tolist(), depth + 1)}{labels})"


def _show_container(value: Any, depth: int) -> str:
    items = sorted(value, key=repr) if isinstance(value, set | frozenset) else value
    texts: list[str] = []
    for item in items:
        if len(texts) == _MAX_ITEMS or sum(map(len, texts)) > _MAX_CHARACTERS:
            texts.append(f"... ({len(value)} items)")
            break
        texts.append(show(item, depth) + (f": {show(value[item], depth)}" if isinstance(value, dict) else ""))
    inner = ", ".join(texts)
    if isinstance(value, tuple):
        return f"({inner},)" if len(value) == 1 else f"({inner})"
    if isinstance(value, list):
        return f"[{inner}]"
    return f"{{{inner}}}" if value or isinstance(value, dict) else "set()"
