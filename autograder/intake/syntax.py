"""From a cell's text to Python, line for line: blanks, magics, and the parts around a syntax error."""

import ast
import bisect
import re
import threading
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from autograder.intake.budget import Budget
from autograder.intake.portability import on_the_cpu, without_newer_syntax
from autograder.program import BLANK

if TYPE_CHECKING:
    from IPython.core.inputtransformer2 import TransformerManager

# An escaped quote is matched by itself, so that a string which never ends is searched only once.
_STRING_OR_COMMENT = (
    r"""'''(?:\\.|[^\\])*?'''|\"\"\"(?:\\.|[^\\])*?\"\"\""""
    r"""|'(?:\\.|[^\\'\n])*'|"(?:\\.|[^\\"\n])*"|\#[^\n]*|\\."""
)
_BLANKS = re.compile(rf"({_STRING_OR_COMMENT})|\?{{3,}}", re.DOTALL)
_BRACKETS_AND_LINE_ENDS = re.compile(rf"{_STRING_OR_COMMENT}|[][(){{}}\n]", re.DOTALL)
# `%magic`, `!command`, `x = !command` and `name?`
_IPYTHON_LINE = re.compile(r"\A\s*[!%?,;/]|=[ \t]*[!%]|\?\s*\Z")
# These magics run their body in the notebook's namespace.
_WRAPPING_MAGIC = re.compile(r"^[ \t]*%%(?:time|capture|prun)\b.*|^([ \t]*)%time[ \t]+", re.MULTILINE)
_NEW_STATEMENT = re.compile(r"(?!(?:else|elif|except|finally)\b)[^\s#)\]}]")
_STEPS_PER_CALL = 20  # of Python's parser or of IPython, apart from the text's length
_LONGEST_MAGIC = 2000  # characters; IPython's patterns are slow on longer ones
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


def parts_of(source: str, budget: Budget | None = None) -> list[Part]:
    """Return a cell as Python: whole if it is valid, or else statement by statement.

    A syntax error then spoils just one statement.
    """
    budget = budget or Budget()
    _charge(budget, source)
    text = _BLANKS.sub(lambda match: match[1] or BLANK, on_the_cpu(source))
    if isinstance(body := _parse(text), list):
        return [Part(text, 1, body)]
    text = _WRAPPING_MAGIC.sub(lambda match: match[1] or "", text)
    if text.lstrip().startswith("%%"):
        return []
    whole, problem = _translate(text, 1, budget)
    return _split(text, budget) if problem else [whole]


def valid_statements(source: str) -> list[ast.stmt]:
    """Return a cell's top-level statements, without those that have a syntax error."""
    return [statement for part in parts_of(source) for statement in part.body or ()]


def _charge(budget: Budget, text: str) -> None:
    """Count the steps of one pass over a text."""
    budget.spend(_STEPS_PER_CALL + text.count("\n") + len(text) // 4)
    # Python 3.11 goes over an f-string again for each of its fields.
    strings = [
        found[0]
        for found in _BLANKS.finditer(text)
        if "f" in text[max(0, found.start() - 2) : found.start()].lower()
    ]
    budget.spend(sum(string.count("{") * len(string) for string in strings) // 10_000)


def syntax_error_line(text: str) -> int | None:
    """Return the line of the first syntax error in Python without blanks or magics, if it has one."""
    problem = _parse(text)
    found = re.search(rf"{_FILE}, line (\d+)\)$", problem) if isinstance(problem, str) else None
    return min(int(found[1]), text.count("\n") + 1) if found else None


def _parse(text: str) -> list[ast.stmt] | str:
    """Return the statements, or a message that says what is wrong."""
    try:
        with _PARSING:
            body = ast.parse(text, _FILE).body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return str(error) or "too complex"
    return "'return' outside function" if any(isinstance(node, ast.Return) for node in body) else body


def _translate(text: str, line: int, budget: Budget) -> tuple[Part, str]:
    """Return the text as Python that the grader can run, and what is still wrong with it, if anything."""
    _charge(budget, text)
    body = _parse(text)
    if isinstance(body, list):
        return Part(text, line, body), ""
    _charge(budget, text)
    translated = _without_magics(without_newer_syntax(text), budget)
    body = _parse(translated)
    if isinstance(body, list):
        return Part(translated, line, body), ""
    return Part(translated, line, None), body


def _last_lines(text: str) -> list[int]:
    """Return, for each line, the last line that its brackets, strings and backslashes reach, from 0."""
    last = list(range(text.count("\n") + 1))
    opened: list[int] = []
    line = 0
    for token in _BRACKETS_AND_LINE_ENDS.findall(text):
        start, line = line, line + token.count("\n")
        if token in ("(", "[", "{"):
            opened.append(line)
        elif token in (")", "]", "}") and opened:
            last[opened.pop()] = line
        elif token != "\n":
            last[start] = line
    # What closes on a line may be followed there by something that opens.
    for line in reversed(range(len(last))):
        last[line] = last[last[line]]
    return last


def _without_magics(text: str, budget: Budget) -> str:
    """Return the text as IPython would run it.

    IPython reads all of its input again after each magic, so it is given one magic at a time.
    """
    from IPython.core.inputtransformer2 import TransformerManager

    ipython = TransformerManager()
    lines = [line + "\n" for line in text.split("\n")]
    # These remove pasted prompts, a common indent, and blank lines at the top.
    cleanups: list[Any] = ipython.cleanup_transforms
    for clean in cleanups:
        lines = clean(lines)
    cleaned = "".join(lines).removesuffix("\n")
    lines = [""] * (text.count("\n") - cleaned.count("\n")) + cleaned.split("\n")
    last_lines = _last_lines("\n".join(lines))
    first = 0
    while first < len(lines):
        end = last_lines[first] + 1
        if _IPYTHON_LINE.search(lines[first]):
            last = first  # a magic's brackets and quotes mean nothing, but a backslash continues it
            while last + 1 < len(lines) and lines[last].endswith("\\"):
                last += 1
            if python := _magic_as_python("\n".join(lines[first : last + 1]), ipython, budget):
                end = last + 1
                lines[first:end] = [python] + [""] * (last - first)
        first = end
    return "\n".join(lines)


def _magic_as_python(text: str, ipython: "TransformerManager", budget: Budget) -> str | None:
    """Return the call that IPython makes of one magic or shell line, or None if the text is neither."""
    _charge(budget, text)
    magic = text.lstrip()
    if len(magic) > _LONGEST_MAGIC:
        return None
    try:
        python: str = ipython.transform_cell(magic).removesuffix("\n")
    except Exception:  # its tokenizer gives up in many ways on text that is not Python
        return None
    return None if python == magic else text.removesuffix(magic) + python


def _split(text: str, budget: Budget) -> list[Part]:
    """Cut the text at each line that starts a statement at the margin."""
    lines, last_lines = text.split("\n"), _last_lines(text)
    starts, decorated = [0], lines[0].startswith("@")
    for index, line in enumerate(lines[1:], start=1):
        if _NEW_STATEMENT.match(line):
            if not decorated:
                starts.append(index)
            decorated = line.startswith("@")
    starts.append(len(lines))

    def next_start(line: int) -> int:
        return starts[bisect.bisect_right(starts, line)]

    def translate(first: int, end: int) -> tuple[Part, str]:
        return _translate("\n".join(lines[first:end]), first + 1, budget)

    parts: list[Part] = []
    first = 0
    while first < len(lines):
        end = next_start(first)
        part, problem = translate(first, end)
        # A line at the margin may lie inside brackets or a long string: take in more until those close.
        done, closed = first, end
        while problem and done < closed:
            done, closed = closed, next_start(max(last_lines[done:closed]))
        if closed > end and (longer := translate(first, closed)[0]).body is not None:
            part, problem, end = longer, "", closed
        if problem and parts and _lost_its_indentation(parts[-1], part, problem):
            top = parts.pop().line
            part = Part("\n".join(lines[top - 1 : end]), top, None)
            _charge(budget, part.text)
        parts.append(part)
        first = end
    return parts


def _lost_its_indentation(previous: Part, part: Part, problem: str) -> bool:
    """Tell whether `part` is the rest of the definition before it."""
    follows_definition = re.search(r"^(def|class)\b", previous.text, re.MULTILINE)
    inner = "indent" in problem or "outside function" in problem
    belongs_inside = re.search(r"^[ \t]*return\b|\bself\b", part.text, re.MULTILINE)
    return bool(follows_definition and inner and belongs_inside and not re.match(r"def|class", part.text))


def canonical(text: str) -> str:
    """Return a text that is equal for code which differs only in layout and comments."""
    body = _parse(text)
    try:
        return text if isinstance(body, str) else "".join(map(ast.dump, body))
    except RecursionError:
        return text
