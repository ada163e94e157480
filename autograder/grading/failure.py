"""A failed check: what the student reads, and the evidence by which the mistake is recognised."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from autograder.sandbox.wire import Opaque, Tensor

_MAX_ITEMS, _MAX_CHARACTERS = 24, 400


@dataclass(frozen=True)
class Shown:
    """An argument, with the words that messages use for it."""

    value: Any
    text: str


@dataclass(frozen=True)
class Call:
    number: int  # its place among the check's calls
    describe: Callable[[], str]  # most calls pass, so the text is made on demand


class CheckFailed(AssertionError):
    def __init__(
        self, message: str, evidence: dict[str, Any], location: tuple[int, int] | None = None
    ) -> None:
        super().__init__(printable(message))
        self.evidence, self.location = evidence, location


def failed(call: Call, headline: str, got: str, expected: str, evidence: dict[str, Any]) -> CheckFailed:
    rows = {"Called:": call.describe(), "Got:": got, "Expected:": expected}
    lines = [label.ljust(10) + text.replace("\n", "\n" + " " * 10) for label, text in rows.items()]
    return CheckFailed("\n".join([headline, *lines]), {"call": call.number, **evidence})


def printable(text: str) -> str:
    """Without the control characters that would act on a terminal."""
    return "".join(each if each.isprintable() or each == "\n" else repr(each)[1:-1] for each in text)


def show(value: Any, depth: int = 0) -> str:
    """Like `repr`, but short."""
    if isinstance(value, Shown):
        return value.text
    if isinstance(value, Opaque):
        return f"<{value.type_name}>"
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
    return (
        text
        if len(text) <= _MAX_CHARACTERS
        else f"{text[: _MAX_CHARACTERS // 2]}... ({len(text)} characters)"
    )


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
