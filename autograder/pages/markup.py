"""Students' and markers' text as HTML that runs nothing, fetches nothing, and changes no number or sign."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from urllib.parse import unquote

from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markdown_it.utils import EnvType, OptionsDict
from markupsafe import Markup, escape

from autograder.pages import dialect
from autograder.pages.formulas import Formula, split_formulas, typeset
from autograder.pages.sanitizer import PICTURE, sanitized

MAX_TEXT_CHARACTERS = 2_000_000
_MAX_COPIES_OF_A_PICTURE = 3

# While Markdown is read, a formula is replaced by its number between two characters that Unicode reserves
# for such use. A third stands for a ">" that starts a line and is no quotation.
_OPEN, _CLOSE, _GREATER = "\ufdd0", "\ufdd1", "\ufdd2"
_STAND_IN = re.compile(rf"{_OPEN}(\d+){_CLOSE}|{_GREATER}")
_UNSHOWABLE = re.compile(f"[\0\ud800-\udfff{_OPEN}{_CLOSE}{_GREATER}]")
_LINE_START = re.compile(r"^(?:[ \t>]|[-+*][ \t]|\d{1,9}[.)][ \t])++", re.MULTILINE)
# Words, or the empty line between two quoted paragraphs.
_QUOTED = re.compile(r"""(?:\n *> *)?[*_"“'(]{0,3}(?:[^\W\d_]{2}|[AI] \w)""")


def markdown(text: str, pictures: Mapping[str, str] | None = None) -> Markup:
    """Render an answer or a question. `pictures` gives the data URL for each address in the text."""
    formulas: list[Formula] = []
    source = []
    for part in split_formulas(_showable(text), in_markdown=True):
        if isinstance(part, Formula):
            source.append(f"{_OPEN}{len(formulas)}{_CLOSE}")
            formulas.append(part)
        else:
            source.append(part)
    tokens = _PARSER.parse(_LINE_START.sub(_keep_greater_than, "".join(source)))
    return Markup(sanitized(_Renderer(formulas, pictures or {}).html(tokens)))


def comment(text: str) -> Markup:
    """Render a marker's comment or a rubric item: plain text with formulas, its line breaks kept."""
    parts = split_formulas(_showable(text), in_markdown=False)
    html = "".join(_formula(part) if isinstance(part, Formula) else _lines(part) for part in parts)
    return Markup(sanitized(html))


def _showable(text: str) -> str:
    if len(text) > MAX_TEXT_CHARACTERS:
        text = f"{text[:MAX_TEXT_CHARACTERS]}\n\n[Cut after {MAX_TEXT_CHARACTERS:,} characters.]"
    return _UNSHOWABLE.sub("\ufffd", re.sub(r"\r\n?", "\n", text))


def _keep_greater_than(start: re.Match[str]) -> str:
    """Let ">" at the start of a line begin a quotation only before words: "> 0.5" is a comparison."""
    signs = start[0].rstrip(" \t>") if _QUOTED.match(start.string, start.end()) else start[0]
    return signs.replace(">", _GREATER) + start[0].removeprefix(signs)


def _formula(formula: Formula) -> str:
    return typeset(formula) or _lines(formula.typed)


def _lines(text: str) -> str:
    return str(escape(text)).replace("\n", "<br>")


class _Renderer(RendererHTML):
    """Renders one text. markdown-it calls the method that is named after a token's type."""

    def __init__(self, formulas: Sequence[Formula], pictures: Mapping[str, str]) -> None:
        super().__init__()
        self._formulas = formulas
        self._pictures = {unquote(address): url for address, url in pictures.items()}
        self._copies: Counter[str] = Counter()

    def html(self, tokens: Sequence[Token]) -> str:
        html = self.render(tokens, _PARSER.options, {})
        # What is left stands in code or in an attribute.
        return _STAND_IN.sub(lambda match: str(escape(self._typed(match))), html)

    def text(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        html = str(escape(tokens[idx].content))
        return _STAND_IN.sub(
            lambda match: _formula(self._formulas[int(match[1])]) if match[1] else "&gt;", html
        )

    typed_tag = text

    def tag(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        token = tokens[idx]
        if token.tag == "img":
            return self._picture(token, str(token.attrs.get("alt", "")))
        if token.tag == "table":
            return "</table></figure>" if token.markup else "<figure><table>"
        return token.content

    def image(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return self._picture(tokens[idx], tokens[idx].content)

    def table_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return "<figure><table>"  # the box in which a wide table scrolls

    def table_close(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return "</table></figure>\n"

    def list_item_open(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        return self.renderToken(tokens, idx, options, env) + str(tokens[idx].meta.get("marker", ""))

    def fence(self, tokens: Sequence[Token], idx: int, options: OptionsDict, env: EnvType) -> str:
        """Render fenced code, with whatever follows the fence unless that is a language's name."""
        token = tokens[idx]
        first_line = "" if re.fullmatch(r"[A-Za-z]*|python3", token.info.strip()) else f"{token.info}\n"
        return f"<pre><code>{escape(first_line + token.content)}</code></pre>\n"

    def _picture(self, token: Token, description: str) -> str:
        address = _STAND_IN.sub(self._typed, str(token.attrs.get("src", "")))
        url = self._pictures.get(unquote(address), address)
        self._copies[url] += 1
        if self._copies[url] > _MAX_COPIES_OF_A_PICTURE or not PICTURE.fullmatch(url):
            if token.type == "tag":
                return str(escape(token.content[:1000]))
            name = f"{description} ({address[:200]})" if description else address[:200]
            return str(escape(f"[picture not shown: {name}]"))
        width = Markup(' width="{}"').format(token.attrs["width"]) if "width" in token.attrs else ""
        return f'<img src="{url}" alt="{escape(description or "A picture")}"{width}>'

    def _typed(self, stand_in: re.Match[str]) -> str:
        return self._formulas[int(stand_in[1])].typed if stand_in[1] else ">"


_PARSER = dialect.parser()


def sentence(text: str) -> Markup:
    """Render a diagnosis or a hint. Only backticks mean anything, so `__init__` and `a * b * c` stay."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def code_lines(source: str) -> list[Markup]:
    """Return each line of `source` as highlighted HTML."""
    from pygments import highlight
    from pygments.formatters.html import HtmlFormatter
    from pygments.lexers.python import PythonLexer

    html = highlight(source, PythonLexer(stripnl=False), HtmlFormatter(nowrap=True))
    return [Markup(line) for line in html.removesuffix("\n").split("\n")]
