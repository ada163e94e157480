"""The result of the visible checks, for a terminal and as Markdown. A student's text is always set apart."""

import re
from collections.abc import Mapping
from urllib.parse import quote

from autograder.student.checks import Checked

PROVISIONAL = (
    "This score is provisional. It counts only the visible checks, all or nothing. Your grade comes from "
    "the hidden checks, which give partial credit, and from your written answers."
)
UNREADABLE = "Your notebook can't be graded as it is."


def as_text(checked: Checked) -> str:
    """Return the result for a terminal."""
    lines = [] if checked.file else [UNREADABLE]
    lines += map(_quoted, checked.notes)
    for item in checked.exercises if checked.file else ():
        lines.append(f"{'FAIL' if item.problem else 'ok  '}  {item.name} ({item.score:g}/{item.points:g})")
        if item.problem:
            lines.append(_quoted(item.problem))
    return "\n".join([*lines, "", *_written(checked), _headline(checked) + ".", PROVISIONAL])


def as_markdown(checked: Checked, variables: Mapping[str, str]) -> str:
    """Return the result as Markdown. GitHub Actions' `variables` say where the student's copy is."""
    parts = [f"## {_headline(checked)}", PROVISIONAL]
    if not checked.file:
        return "\n\n".join([*parts, f"### ❌ {UNREADABLE}", *map(_fenced, checked.notes)]) + "\n"
    repository, ref = variables.get("GITHUB_REPOSITORY"), variables.get("GITHUB_REF_NAME")
    if repository and ref:
        path = quote(f"{repository}/blob/{ref}/{checked.file}")
        parts.append(f"[Open in Colab](https://colab.research.google.com/github/{path})")
    rows = [
        f"| `{item.name}` | {'❌ fails' if item.problem else '✅ passes'} | {item.score:g}/{item.points:g} |"
        for item in checked.exercises
    ]
    parts.append("\n".join(["| Exercise | Visible check | Points |", "|---|---|--:|", *rows]))
    parts += _written(checked)
    for item in checked.exercises:
        if item.problem:
            parts += [f"### `{item.name}`", _fenced(item.problem)]
    if checked.notes:
        parts += ["### How your notebook was read", _fenced("\n".join(checked.notes))]
    return "\n\n".join(parts) + "\n"


def _headline(checked: Checked) -> str:
    return f"Provisional score for {checked.lab}: {checked.score:g}/{checked.max_score:g}"


def _written(checked: Checked) -> list[str]:
    if empty := [item.name for item in checked.written if item.problem]:
        return [f"Written answers that are still empty: {', '.join(empty)}."]
    return ["Every written answer has text. A person will mark them."] if checked.written else []


def _printable(text: str) -> str:
    """Return the text with each control character but the line break written as an escape."""
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text)


def _quoted(text: str) -> str:
    # Actions obeys "::" at the start of a line, and "##[" anywhere in it.
    return "\n".join(f"    | {line}" for line in _printable(text).replace("##[", "## [").split("\n"))


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{_printable(text)}\n{fence}"
