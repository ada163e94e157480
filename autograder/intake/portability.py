"""Rewrites, line for line, code that is right on the student's machine and would not run on the grader's."""

import re
import sys

_GPU_CHOICE = re.compile(
    r"""^([ \t]*[\w.]+[ \t]*=[ \t]*(?:torch\.device\()?)(["'])(?:cuda(?::\d+)?|mps)\2"""
    r"(?:, *\d+(?=\)))?(?=\)?[ \t]*(?:#|$))",
    re.MULTILINE,
)
_TYPE_PARAMETERS = re.compile(
    r"^([ \t]*(?:async def|def|class) +\w+)\[(?:[^][\n]|\[[^][\n]*\])*\]", re.MULTILINE
)
_TYPE_ALIAS = re.compile(r"^([ \t]*)type +(\w+)(?:\[[^=\n]*\])? *=", re.MULTILINE)
_COMMENT_OR_QUOTE = re.compile(r"""#[^\n]*|(?:\b(?P<prefix>[rRbBuUfF]{1,2}))?(?P<quote>"{3}|'{3}|["'])""")


def on_the_cpu(text: str) -> str:
    """Replace "cuda" or "mps" with "cpu" in lines such as `device = "cuda"`. The grader has no GPU."""
    return _GPU_CHOICE.sub(r'\1"cpu"', text) if "cuda" in text or "mps" in text else text


def without_newer_syntax(text: str) -> str:
    """Rewrite Python 3.12's type parameters and freer f-strings for 3.11. Colab runs 3.12."""
    if sys.version_info >= (3, 12):
        return text
    text = _TYPE_ALIAS.sub(r"\1\2 = lambda:", _TYPE_PARAMETERS.sub(r"\1", text))
    done: list[str] = []
    at = 0
    try:
        while start := _COMMENT_OR_QUOTE.search(text, at):
            rewritten, end = _string(text, start)
            gap = text[at : start.start()]
            # Python joins neighbouring strings by itself, but not a call of `format`.
            neighbours = done and done[-1][0] != "#" and start["quote"] and not gap.strip()
            if neighbours and ")" in (done[-1][-1], rewritten[-1]):
                gap = "+" + gap
            done += [gap, rewritten]
            at = end
    except (IndexError, RecursionError):
        pass  # a string that never ends, which the parser will report
    return "".join([*done, text[at:]])


def _string(text: str, start: re.Match[str]) -> tuple[str, int]:
    """Return the comment or string that starts here, and its end. An f-string may become a `format` call."""
    prefix, quote = (start["prefix"] or "").lower(), start["quote"]
    if not quote:
        return start[0], start.end()
    fields: list[str] = []
    template: list[str] = []
    at, depth = start.end(), 0
    while not text.startswith(quote, at):
        size = 1
        if text[at] == "\n" and len(quote) == 1:
            return text[start.start() : at], at  # an apostrophe in a shell line, or a mistake
        if text[at] == "\\":
            size = 1 if text[at + 1] in "{}" else 2
        elif not depth and text[at : at + 2] in ("{{", "}}"):
            size = 2
        elif text[at] == "{" and "f" in prefix:
            field, at = _field(text, at + 1)
            fields.append(field)
            template.append("{")
            depth += 1
            continue
        elif text[at] == "}" and depth:
            depth -= 1
        template.append(text[at : at + size])
        at += size
    end = at + len(quote)
    original = text[start.start() : end]
    if not any(sign in field for field in fields for sign in (quote, "\\", "\n", "#")):
        return original, end
    arguments = ", ".join(f"({field})" for field in fields)
    return f"{prefix.replace('f', '')}{quote}{''.join(template)}{quote}.format({arguments})", end


def _field(text: str, at: int) -> tuple[str, int]:
    """Return the expression that starts here, up to its conversion, its format or the closing brace."""
    field: list[str] = []
    depth = 0
    while depth or not (text[at] in ":}" or (text[at] == "!" and text[at + 1] != "=")):
        if start := _COMMENT_OR_QUOTE.match(text, at):
            rewritten, at = _string(text, start)
            field.append(rewritten)
        else:
            if text[at] in "([{":
                depth += 1
            elif text[at] in ")]}":
                depth -= 1
            field.append(text[at])
            at += 1
    return re.sub(r"=(\s*)\Z", r"\1", "".join(field)), at
