"""Tells the HTML that someone meant from text that only looks like it, such as <UNK> or a<b and c>d."""

import re
from html import unescape

from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from autograder.pages.sanitizer import BLOCK_TAGS, TYPED_TAGS, VOID_TAGS

_ATTRIBUTE = re.compile(r"""\s++([A-Za-z-]++)\s*+=\s*+("[^"<>]*+"|'[^'<>]*+'|[^\s"'<>=]++)|\s++open\b""")
_TAG = re.compile(rf"<(?P<closing>/?)(?P<name>[A-Za-z][A-Za-z0-9]*+)(?:{_ATTRIBUTE.pattern})*+\s*+/?>")
# These count wherever their list or table does, since HTML lets them go unclosed.
_PARENTS = {"li": {"ol", "ul"}} | {
    name: {"table"} for name in ("caption", "tbody", "td", "tfoot", "th", "thead", "tr")
}
_MAX_DEPTH = 20


def read_tag(state: StateInline, silent: bool) -> bool:
    """Read an allowed tag. Until `pair_tags` confirms it, it is text."""
    match = _TAG.match(state.src, state.pos, state.posMax)
    if not match or match["name"].lower() not in TYPED_TAGS:
        return False
    if not silent:
        token = state.push("typed_tag", match["name"].lower(), 0)
        token.content, token.markup = match[0], match["closing"]
        for name, value in _ATTRIBUTE.findall(match[0]):
            token.attrs[name.lower()] = unescape(value.strip("\"'"))
    state.pos = match.end()
    return True


def pair_tags(state: StateCore) -> None:
    """Confirm each tag that is closed and in its place, by setting its type to `tag`."""
    # Each open tag, with the tags inside it that count only if it does.
    opened: list[tuple[Token, list[Token]]] = []
    for block in state.tokens:
        for token in block.children or ():
            if token.type == "typed_tag":
                _place(token, opened)
    for block in state.tokens:
        _hide_breaks_between_blocks(block.children or [])


def _place(token: Token, opened: list[tuple[Token, list[Token]]]) -> None:
    names = [opening.tag for opening, _ in opened]
    if token.tag in VOID_TAGS:
        token.type = "tag"
    elif token.tag in _PARENTS:
        holders = [parts for opening, parts in opened if opening.tag in _PARENTS[token.tag]]
        if holders:
            holders[-1].append(token)
    elif not token.markup:
        if len(opened) == _MAX_DEPTH:
            del opened[0]
        opened.append((token, []))
    elif token.tag in names:
        while opened[-1][0].tag != token.tag:
            opened.pop()
        opening, parts = opened.pop()
        for confirmed in (opening, *parts, token):
            confirmed.type = "tag"


def _hide_breaks_between_blocks(tokens: list[Token]) -> None:
    """Mark the line ends that only lay out the source of a table or list."""
    blocks = {index for index, token in enumerate(tokens) if token.type == "tag" and token.tag in BLOCK_TAGS}
    for index, token in enumerate(tokens):
        if token.type == "softbreak" and (index - 1 in blocks or index + 1 in blocks):
            token.type, token.content = "text", "\n"
