"""From a cell's text to Python, line for line: blanks, magics, and the parts around a syntax error."""

import ast
import re
import threading
import warnings
from dataclasses import dataclass

from autograder.intake.portability import on_the_cpu, without_newer_syntax
from autograder.program import BLANK

_STRING_COMMENT_OR_BLANK = re.compile(
    r"""('''(?:\\.|[^\\])*?'''|\"\"\"(?:\\.|[^\\])*?\"\"\"|'(?:\\.|[^\\'\n])*'|"(?:\\.|[^\\"\n])*"|\#[^\n]*)"""
    r"|\?{3,}",
    re.DOTALL,
)
# These magics run their body in the notebook's namespace.
_WRAPPING_MAGIC = re.compile(r"^[ \t]*%%(?:time|capture|prun)\b.*|^([ \t]*)%time[ \t]+", re.MULTILINE)
_NEW_STATEMENT = re.compile(r"(?!(?:else|elif|except|finally)\b)[^\s#)\]}]")
_UNFINISHED = ("never closed", "triple-quoted", "unexpected EOF")
_MAX_ATTEMPTS = 1000
_FILE = "<notebook>"
# Some releases of Python 3.11 corrupt their recursion count when two threads build syntax trees at once.
_PARSING = threading.Lock()

warnings.filterwarnings("ignore", module=_FILE)


@dataclass(frozen=True)
class Part:
    """Consecutive lines of a cell."""

    text: str
    line: int
    body: list[ast.stmt] | None  # None where the text is not valid Python


def parts_of(source: str) -> list[Part]:
    """The whole cell if it is valid; otherwise its top-level statements, so that an error spoils just one."""
    text = _STRING_COMMENT_OR_BLANK.sub(lambda match: match[1] or BLANK, on_the_cpu(source))
    if isinstance(body := _parse(text), list):
        return [Part(text, 1, body)]
    text = _WRAPPING_MAGIC.sub(lambda match: match[1] or "", text)
    if text.lstrip().startswith("%%"):
        return []
    whole, problem = _attempt(text, 1)
    return _split(text) if problem else [whole]


def _parse(text: str) -> list[ast.stmt] | str:
    """The statements, or what is wrong."""
    try:
        with _PARSING:
            body = ast.parse(text, _FILE).body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return str(error) or "too complex"
    return "'return' outside function" if any(isinstance(node, ast.Return) for node in body) else body


def _attempt(text: str, line: int) -> tuple[Part, str]:
    body = _parse(text)
    if isinstance(body, str):
        translated = _without_magics(without_newer_syntax(text))
        if isinstance(again := _parse(translated), list):
            return Part(translated, line, again), ""
        return Part(translated, line, None), again
    return Part(text, line, body), ""


def _without_magics(text: str) -> str:
    from IPython.core.inputtransformer2 import TransformerManager

    code = re.sub(r"\A(?:[ \t]*\n)+", "", text)
    try:
        translated: str = TransformerManager().transform_cell(code)
    except Exception:  # its tokenizer gives up in many ways on text that is not Python
        return text
    return "\n" * (text.count("\n") - code.count("\n")) + translated.removesuffix("\n")


def _split(text: str) -> list[Part]:
    lines = text.split("\n")
    starts, decorated = [0], lines[0].startswith("@")
    for index, line in enumerate(lines[1:], start=1):
        if _NEW_STATEMENT.match(line):
            starts += [] if decorated else [index]
            decorated = line.startswith("@")
    starts.append(len(lines))

    parts: list[Part] = []
    first = attempts = 0
    while first < len(starts) - 1:
        # A line at the margin may lie inside brackets or a long string: take in more until it closes.
        tried: list[tuple[Part, str]] = []
        for end in starts[first + 1 :]:
            tried.append(_attempt("\n".join(lines[starts[first] : end]), starts[first] + 1))
            attempts += 1
            if attempts > _MAX_ATTEMPTS or not any(sign in tried[-1][1] for sign in _UNFINISHED):
                break
        part, problem = tried[0] if tried[-1][1] else tried[-1]
        first += 1 if problem else len(tried)
        if problem and parts and _lost_its_indentation(parts[-1], part, problem):
            top = parts.pop().line
            part = Part("\n".join(lines[top - 1 : starts[first]]), top, None)
        parts.append(part)
    return parts


def _lost_its_indentation(previous: Part, part: Part, problem: str) -> bool:
    """Whether `part` is the rest of the definition before it."""
    follows_definition = re.search(r"^(def|class)\b", previous.text, re.MULTILINE)
    inner = "indent" in problem or "outside function" in problem
    belongs_inside = re.search(r"^\s*return\b|\bself\b", part.text, re.MULTILINE)
    return bool(follows_definition and inner and belongs_inside and not re.match(r"def|class", part.text))


def canonical(text: str) -> str:
    """The same for code that differs only in layout and comments."""
    body = _parse(text)
    return text if isinstance(body, str) else "".join(map(ast.dump, body))
