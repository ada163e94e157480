"""Finds the formulas in a text, and typesets them as MathML."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element

MAX_FORMULA_CHARACTERS = 5_000
MATHML_TAGS = frozenset(
    "math mrow mi mn mo mtext mspace mstyle msub msup msubsup munder mover munderover mfrac msqrt mroot "
    "menclose mtable mtr mtd".split()
)
MATHML_ATTRIBUTES = frozenset(
    "accent columnalign display displaystyle fence form largeop linethickness lspace mathvariant maxsize "
    "minsize movablelimits rspace scriptlevel stretchy width".split()
)

_ENVIRONMENTS = r"(?:align(?:ed|at)?|flalign|eqnarray|equation|gather(?:ed)?|multline|split|cases|array"
_ENVIRONMENTS += r"|[pbBvV]?matrix)\*?"
_IN_PARAGRAPH = r"(?!\n[ \t]*\n)"
# A formula's body ends at the next opening of its kind, so unclosed ones don't each search the whole text.
_FORMULA = rf"""
    \$\$ (?P<display> (?:{_IN_PARAGRAPH} (?:\\.|[^$\\`]))++ ) \$\$
  | \$ (?P<dollars> (?:{_IN_PARAGRAPH} (?:\\.|[^$\\`]))++ ) \$
  | \\\\?\( (?P<parentheses> (?:{_IN_PARAGRAPH} (?!\\\\?[()]) [^`])++ ) \\\\?\)
  | \\\[ (?P<brackets> (?:{_IN_PARAGRAPH} (?:\\[^][]|[^\\`]))++ ) \\\]
  | \\\\\[ (?P<doubled> (?:{_IN_PARAGRAPH} (?!\\\\?[][]) [^`])++ ) \\\\\]
  | (?P<environment> \\begin\{{(?P<name>{_ENVIRONMENTS})\}}
        (?:(?!\\(?:begin|end)\{{(?P=name)\}}) [^`])*+ \\end\{{(?P=name)\}} )
  | \\[\\$`]
"""
_CODE = rf"""
    ^[ \t]*+ (?P<fence>`{{3,}}+(?=[^`\n]*+$)|~{{3,}}+) .*? (?:^[ \t]*+(?P=fence)|\Z)
  | (?<!`) (?P<ticks>`{{1,3}}+) (?!`) (?:{_IN_PARAGRAPH} .)+? (?<!`)(?P=ticks)(?!`)
  | `++
"""
_FLAGS = re.VERBOSE | re.DOTALL | re.MULTILINE
_IN_PLAIN_TEXT, _IN_MARKDOWN = re.compile(_FORMULA, _FLAGS), re.compile(f"{_FORMULA}|{_CODE}", _FLAGS)
_INLINE, _BLOCK = ("dollars", "parentheses"), ("display", "brackets", "doubled", "environment")

# What latex2mathml would misread, and TeX of the same meaning that it reads well.
_RESPELLINGS = (
    (r"(?<!\\)%", r"\\%"),  # in an answer, a percentage and not a comment
    (r"\\(?:begin|end)\{equation\*?\}|\\label\{[^{}]*\}|(?<=\\\\)\[\d+(?:pt|ex|em|mm)\]", ""),
    (r"\\begin\{alignat\*?\}\{\d\}", r"\\begin{align}"),
    (r"\\(begin|end)\{(?:align|aligned|alignat|flalign|eqnarray)\*?\}", r"\\\1{align*}"),
    (r"\\(begin|end)\{(?:gather|gathered|multline)\*?\}", r"\\\1{matrix}"),
    (r"(?<=\d)(?:,|\{,\})(?=\d{3}(?!\d))", r"\\text{,}"),  # or 3,550 reads as the list "3, 550"
    (r"\\arg(?![A-Za-z])", r"\\operatorname{arg}"),
    (r"(\\(?:math[a-z]+|boldsymbol|bm)\s*\{[^{}]*\})", r"{\1}"),  # or d_\mathrm{model} lowers only the m
)
# Macros can grow without limit, and links and styles are not mathematics.
_REFUSED = re.compile(r"\\(?:def|new(?:command|environment)|Declare|href|style|class|unicode)|&#")
# TeX would raise only the 1 of 2^10, join "3 4" into 34, and take the ~ of ~5 for a space.
_MISREAD_NUMBER = re.compile(r"[_^]\s*(?:\d\.?\d|[-+]\s*\w)|(?<![_^])\d\s+\d|~\s*\d")
_NOT_SHOWN = re.compile(
    r"\\begin\{array\}\s*\{[^{}]*\}|\\(?:begin|end|color|textcolor)\{[^{}]*\}|\\[A-Za-z]+|\\."
)
_CHILDREN = dict.fromkeys(("msub", "msup", "munder", "mover", "mfrac", "mroot"), 2)
_CHILDREN |= {"msubsup": 3, "munderover": 3}
_MAX_DEPTH = 60


@dataclass(frozen=True)
class Formula:
    typed: str  # with its delimiters
    tex: str
    block: bool


def split_formulas(text: str, *, in_markdown: bool) -> Iterator[str | Formula]:
    """Split a text into formulas and what lies between them. Code in Markdown holds no formula."""
    pattern = _IN_MARKDOWN if in_markdown else _IN_PLAIN_TEXT
    done = position = 0
    while match := pattern.search(text, position):
        position = match.end()
        kind = next((name for name in _INLINE + _BLOCK if match[name]), None)
        if kind == "dollars" and _is_money(match):
            position = match.start() + 1
        elif kind:
            yield text[done : match.start()]
            yield Formula(match[0], match[kind], block=kind in _BLOCK)
            done = position
    yield text[done:]


def _is_money(match: re.Match[str]) -> bool:
    """Tell whether a pair of dollar signs is currency, judging by what stands between and beside them."""
    start, end = match.span()
    before, between, after = (
        match.string[max(start - 1, 0) : start],
        match["dollars"],
        match.string[end : end + 1],
    )
    if between[-1].isspace() and after.isalnum() and not between[0].isspace():
        return True  # the second one opens something: "$5 for $x$"
    if between[0].isdigit() and after.isdigit():
        return True  # "$5-$10"
    if re.search(r"[\\^_{]", between):
        return False
    if before.isdigit() or after.isdigit() or (between[0].isdigit() and between[-1].isspace()):
        return True
    if re.match(r"\s*\d", between):
        return bool(re.search(r"\s[A-Za-z]{2,}[\s,.]|[A-Z]{2}$|[-–+*/=,]\s*$", between))
    return bool(re.search(r"[A-Za-z]{2}\s+[A-Za-z]{2}", between))


@functools.lru_cache(256)
def typeset(formula: Formula) -> str | None:
    """Return the formula as unsanitized MathML, or None if that would not show what was typed."""
    tex = formula.tex
    if len(tex) > MAX_FORMULA_CHARACTERS or _REFUSED.search(tex) or _MISREAD_NUMBER.search(tex):
        return None
    if tex.count("{") - tex.count(r"\{") != tex.count("}") - tex.count(r"\}"):
        return None
    for pattern, respelling in _RESPELLINGS:
        tex = re.sub(pattern, respelling, tex)
    display = "block" if formula.block else "inline"
    try:
        math = convert_to_element(tex, display=display)
        if math.find(".//mspace[@linebreak]") is not None:  # browsers break lines only in a table
            math = convert_to_element(rf"\begin{{matrix}}{tex}\end{{matrix}}", display=display)
    except Exception:  # latex2mathml's errors share no class, and include StopIteration and IndexError
        return None
    for element in math.iter():
        _adapt(element)
    if not (_is_drawable(math) and _shows_all(math, tex)):
        return None
    return tostring(math, encoding="unicode", short_empty_elements=False)


def _adapt(element: Element) -> None:
    """Turn one element of latex2mathml's into the MathML that browsers draw."""
    text = re.sub(r"&#x([0-9A-Fa-f]+);", lambda match: chr(int(match[1], 16)), element.text or "")
    element.text = re.sub(r"\\([%$&#_])", r"\1", text)
    if len(element) and element.tag in ("mi", "mo"):
        element.tag = "mrow"
    elif element.tag in ("mi", "mo") and re.fullmatch(r"[A-Za-z]{2,}", text):
        element.tag = "mo"  # or "\log x" reads "logx"
        element.attrib |= {"lspace": "0.17em", "rspace": "0.17em"}
    if not re.fullmatch(r"\d(\.\d+)?em", element.get("width", "")):
        element.attrib.pop("width", None)  # a negative space could hide a digit under another


def _is_drawable(element: Element, depth: int = 0) -> bool:
    """Tell whether the element is complete, has no unknown command, and needs nothing browsers lack."""
    return (
        depth < _MAX_DEPTH
        and element.tag in MATHML_TAGS
        and len(element) == _CHILDREN.get(element.tag, len(element))
        and "\\" not in (element.text or "")
        and "linebreak" not in element.attrib
        and element.get("notation", "box") == "box"
        and all(_is_drawable(child, depth + 1) for child in element)
    )


def _shows_all(math: Element, tex: str) -> bool:
    """Tell whether the formula shows each letter, digit and sign that was typed, and no other digit."""
    typed = _symbols(_NOT_SHOWN.sub(" ", tex))
    shown = _symbols("".join(math.itertext()))
    return any(math.itertext()) and typed <= shown and not any(map(str.isdigit, shown - typed))


def _symbols(text: str) -> Counter[str]:
    plain = unicodedata.normalize("NFKC", text).replace("−", "-").replace("∗", "*")
    return Counter(re.findall(r"[^\W_]|[-+*/=<>%]", plain))
