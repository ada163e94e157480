"""Markdown as Jupyter reads it, except where that would change or drop a number or a sign."""

import re
from collections.abc import Callable

from markdown_it import MarkdownIt, rules_block, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit, getLine
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from autograder.pages.sanitizer import WEB_ADDRESS
from autograder.pages.typed_html import pair_tags, read_tag

_InlineRule = Callable[[StateInline, bool], bool]

# markdown-it drops whatever is nested 20 levels deep.
_MAX_LEVEL = 14
# A backslash before any other character is part of the text, as in C:\.cache or \d+\.\d.
_ESCAPABLE = frozenset("*_~`$|#<>")
_WEB_LINK = re.compile(rf"(?:\]\(\s*<?|<)(?:{WEB_ADDRESS.pattern})", re.IGNORECASE)
_BEFORE_EMPHASIS = re.compile(r"(?:^|[\s(\[{\"'“‘—–*_~]|<(?:br|li|p|t[dh])>|[^\W\d][-/:])\Z")
_AFTER_EMPHASIS = re.compile(r"\Z|[\s)\]}\"'”’—–<*_~]|[-/.,;:!?](?![\d(]|\.\d)")
_BETWEEN_NUMBERS = re.compile(r"[\d)%] *[*~]+ *[-+]?\.?\d")
_BOLD_INITIALS = re.compile(r"(?<!\S)\*\*[^\W\d_]+\Z")  # as in **f**orget
_DUNDER = re.compile(r"__[a-z]+__")


class _Parser(MarkdownIt):
    """Leaves addresses as they were typed. The rule for links and the sanitizer judge them."""

    def validateLink(self, url: str) -> bool:
        return True

    def normalizeLink(self, url: str) -> str:
        return url


def parser() -> MarkdownIt:
    """Build the Markdown parser for what students and authors write."""
    markdown = _Parser("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
    # These would swallow a line such as "[1]: 0.5", or a lone "=" or "-".
    markdown.disable(["reference", "lheading"])
    markdown.block.ruler.before("table", "too_deep", _too_deep)
    markdown.block.ruler.at("table", _table, {"alt": ["paragraph"]})
    markdown.inline.ruler.at("escape", _escape)
    markdown.inline.ruler.at("emphasis", _around_words(rules_inline.emphasis.tokenize))
    markdown.inline.ruler.at("strikethrough", _around_words(rules_inline.strikethrough.tokenize))
    markdown.inline.ruler.at("link", _link)
    markdown.inline.ruler.at("autolink", _autolink)
    markdown.inline.ruler.at("html_inline", read_tag)
    markdown.core.ruler.push("pair_tags", pair_tags)
    markdown.core.ruler.push("list_markers", _keep_list_markers)
    return markdown


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    return state.level >= _MAX_LEVEL and rules_block.paragraph(state, start, end, silent)


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Read a table, and keep in a row's last cell whatever the row holds beyond the header's columns."""
    # Short rows are filled up with empty cells, so allow a text no more cells than it has characters.
    cells_left = state.env.setdefault("cells_left", len(state.src))
    columns = getLine(state, start).count("|") + 1
    end = min(end, start + cells_left // columns + 2)
    first = len(state.tokens)
    if not rules_block.table(state, start, end, silent):
        return False
    cells: list[Token] = []
    for token in state.tokens[first:]:
        if token.type in ("th_open", "td_open") and token.attrs:
            token.attrs = {"align": str(token.attrs["style"]).removeprefix("text-align:")}
        elif token.type == "inline":
            cells.append(token)
        elif token.type == "tr_close" and cells[0].map:
            typed = escapedSplit(getLine(state, cells[0].map[0]).strip().removeprefix("|"))
            surplus = "|".join(typed[len(cells) :]).removesuffix("|")
            if surplus.strip():
                cells[-1].content = f"{typed[len(cells) - 1]}|{surplus}".strip()
            state.env["cells_left"] -= len(cells)
            cells = []
    return True


def _escape(state: StateInline, silent: bool) -> bool:
    if state.src[state.pos] != "\\":
        return False
    following = state.src[state.pos + 1 : min(state.pos + 2, state.posMax)]
    if following in _ESCAPABLE:
        return rules_inline.escape(state, silent)
    typed = "\\\\" if following == "\\" else "\\"
    if not silent:
        state.push("text", "", 0).content = typed
    state.pos += len(typed)
    return True


def _around_words(rule: _InlineRule) -> _InlineRule:
    """Restrict a rule for paired marks to the edges of words, so that 2*3*4 and 2**3 stay arithmetic."""

    def restricted(state: StateInline, silent: bool) -> bool:
        start, known = state.pos, len(state.delimiters)
        if not rule(state, silent):
            return False
        before = state.src[max(start - 4, 0) : start]
        operand = max(start - 1 - (len(before) - len(before.rstrip(" "))), 0)
        literal = _BETWEEN_NUMBERS.match(state.src, operand) or _DUNDER.match(state.src, start)
        opens = bool(_BEFORE_EMPHASIS.search(before)) and not literal
        at_end = _AFTER_EMPHASIS.match(state.src, state.pos, state.posMax)
        closes = bool(at_end or _BOLD_INITIALS.search(state.src, max(start - 12, 0), start)) and not literal
        for delimiter in state.delimiters[known:]:
            delimiter.open &= opens
            delimiter.close &= closes
        return True

    return restricted


def _link(state: StateInline, silent: bool) -> bool:
    """Read a link only if it leads to the web, so that x[0](3) is text."""
    if state.src[state.pos] != "[":
        return False
    label_end = state.md.helpers.parseLinkLabel(state, state.pos, True)
    return label_end >= 0 and bool(_WEB_LINK.match(state.src, label_end)) and rules_inline.link(state, silent)


def _autolink(state: StateInline, silent: bool) -> bool:
    return bool(_WEB_LINK.match(state.src, state.pos)) and rules_inline.autolink(state, silent)


def _keep_list_markers(state: StateCore) -> None:
    """Start each list item with its marker as typed, since "3." is a number and "-" may be a minus."""
    tokens = state.tokens
    for index, token in enumerate(tokens):
        if token.type != "list_item_open":
            continue
        token.attrs = {"type": "none"}  # hides the browser's own marker
        if token.info:
            token.attrs["value"] = token.info
        marker = Token("html_inline", "", 0, content=f"<data>{token.info}{token.markup}</data> ")
        if tokens[index + 1].type == "paragraph_open":
            tokens[index + 2].children = [marker, *(tokens[index + 2].children or ())]
        else:
            token.meta["marker"] = marker.content
