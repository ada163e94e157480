"""Splits an answer into tokens that stay the same when it is renamed, laid out anew or commented."""

import builtins
import keyword
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

_WORD = re.compile(r"[^\W_]+")
_CODE = re.compile(
    # Comments, imports and docstrings say nothing of how an exercise was solved.
    r"""(?P<ignored>(?:\#|\bimport\b|\bfrom\b)[^\n]*|[rR]?(?:'''.*?'''|\"\"\".*?\"\"\"))"""
    r"""|[rbfRBF]{0,2}(?P<quote>['"])(?P<string>(?:\\.|(?!(?P=quote))[^\\\n])*+)(?P=quote)?"""
    r"|(?P<name>[^\W\d]\w*)(?P<call>\s*\()?"
    r"|\d\w*(?:\.\d+)?"
    # Formatters add and remove round brackets, commas and line continuations.
    r"|[^\s(),;\\]",
    re.DOTALL,
)
_BUILT_IN = frozenset(dir(builtins))
_ANY_NAME = "name"


class Token(NamedTuple):
    value: str
    place: int  # among the text's tokens, from 0
    start: int  # of its characters in the text
    end: int


def word_tokens(text: str) -> list[Token]:
    """Return the words and numbers of a written answer, without case, punctuation or Markdown."""
    return [
        Token(unicodedata.normalize("NFKC", word[0]).casefold(), place, *word.span())
        for place, word in enumerate(_WORD.finditer(text))
    ]


def code_tokens(source: str) -> list[Token]:
    """Return the tokens of Python code, valid or not. All names that a student may choose are equal."""
    return [Token(value, place, *span) for place, (value, span) in enumerate(_code_values(source))]


def _code_values(source: str) -> Iterator[tuple[str, tuple[int, int]]]:
    before_last = last = ""
    for match in _CODE.finditer(source):
        if match["ignored"]:
            continue
        if name := match["name"]:
            is_of_a_library = last == "." and before_last != "self"
            is_built_in = keyword.iskeyword(name) or (match["call"] and name in _BUILT_IN)
            yield name if is_of_a_library or is_built_in else _ANY_NAME, match.span("name")
        else:
            yield f"'{match['string']}'" if match["quote"] else match[0], match.span()
        before_last, last = last, name or match[0]
