"""Students' Markdown and code as HTML that runs nothing and fetches nothing."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup, escape

MAX_TEXT_CHARACTERS = 2_000_000
_MATH = re.compile(r"\$\$[^$]{1,5000}\$\$|\$[^$\s][^$\n]{0,500}(?<!\s)\$(?!\d)")
_PICTURE = re.compile(r"data:image/(png|jpeg|gif|webp);base64,[\w+/=]+")


def _keep_math(state: StateInline, silent: bool) -> bool:
    """The stars and underscores of a formula are not emphasis."""
    match = _MATH.match(state.src, state.pos, state.posMax)
    if match:
        state.pending += "" if silent else match[0]
        state.pos = match.end()
    return bool(match)


def _picture(renderer: Any, tokens: Sequence[Token], index: int, options: Any, env: Mapping[str, str]) -> str:
    address, description = str(tokens[index].attrs["src"]), escape(tokens[index].content)
    address = env.get(address, address)
    if _PICTURE.fullmatch(address):
        return f'<img src="{address}" alt="{description}">'
    return f"[picture: {description or escape(address[:200])}]"


class _Markdown(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """A relative link would lead into formgrader, or to another file that the student handed in."""
        return bool(re.match(r"https?://|mailto:|#|attachment:", url) or _PICTURE.match(url))


_MARKDOWN = _Markdown("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
_MARKDOWN.inline.ruler.before("escape", "math", _keep_math)
_MARKDOWN.add_render_rule("image", _picture)


def markdown(text: str, pictures: Mapping[str, str] | None = None) -> Markup:
    """`pictures` gives the data URL of each of the cell's attachments."""
    if len(text) > MAX_TEXT_CHARACTERS:
        text = f"{text[:MAX_TEXT_CHARACTERS]}\n\n[Cut after {MAX_TEXT_CHARACTERS:,} characters.]"
    return Markup(_MARKDOWN.render(text, dict(pictures or {})))


def sentence(text: str) -> Markup:
    """A diagnosis or a hint. Only backticks mean anything, so `__init__` and `a * b * c` stay as they are."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def message_rows(message: str) -> list[tuple[str, str]]:
    """A check's message as labels and texts. It aligns its texts at column 10, which a phone can't spare."""
    rows = []
    for row in re.split(r"\n(?! {10})", message):
        if re.fullmatch(r"[A-Z][a-z]+: +", row[:10]):
            rows.append((row[:10].rstrip(": "), row[10:].replace("\n" + " " * 10, "\n")))
        else:
            rows.append(("", row))
    return rows


def code_lines(source: str) -> list[Markup]:
    """Highlighted, one for each line of `source`."""
    from pygments import highlight
    from pygments.formatters.html import HtmlFormatter
    from pygments.lexers.python import PythonLexer

    html = highlight(source, PythonLexer(stripnl=False), HtmlFormatter(nowrap=True))
    return [Markup(line) for line in html.removesuffix("\n").split("\n")]
