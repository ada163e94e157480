"""What HTML may reach a page: which typed tags count as tags, and the cleaning of the result."""

import re

import nh3

from autograder.pages.formulas import MATHML_ATTRIBUTES, MATHML_TAGS

WEB_ADDRESS = re.compile(r"https?://|mailto:", re.IGNORECASE)
PICTURE = re.compile(r"data:image/(?:png|jpeg|gif|webp);base64,[A-Za-z0-9+/=\s]+")

# People may type these. <s> is left out: in a language model it starts a sentence.
VOID_TAGS = frozenset({"br", "hr", "img"})
BLOCK_TAGS = frozenset(
    "blockquote caption center details div h1 h2 h3 h4 h5 h6 hr li ol p pre summary table tbody td tfoot th "
    "thead tr ul".split()
)
TYPED_TAGS = VOID_TAGS | BLOCK_TAGS
TYPED_TAGS |= frozenset("a b code del em font i ins kbd mark small span strong sub sup u".split())

_CELL_ATTRIBUTES = {"align", "colspan", "rowspan"}
_ATTRIBUTES = {
    "a": {"href", "title"},
    "img": {"src", "alt", "title", "width"},
    "ol": {"start", "type"},
    "li": {"value", "type"},
    "td": _CELL_ATTRIBUTES,
    "th": _CELL_ATTRIBUTES,
}


def _address_filter(tag: str, attribute: str, value: str) -> str | None:
    """Keep a link only to the web, and a picture only if its address holds the picture itself."""
    if attribute == "href" and not WEB_ADDRESS.match(value):
        return None
    if attribute == "src" and not PICTURE.fullmatch(value):
        return None
    return value


_CLEANER = nh3.Cleaner(
    tags=TYPED_TAGS | MATHML_TAGS | {"data", "figure", "s"},
    attributes={"*": set(), **_ATTRIBUTES, **dict.fromkeys(MATHML_TAGS, MATHML_ATTRIBUTES)},
    attribute_filter=_address_filter,
    url_schemes={"http", "https", "mailto", "data"},
    url_relative="deny",
)


def sanitized(html: str) -> str:
    """Return the HTML with only the allowed tags and attributes, and with every tag closed."""
    clean = _CLEANER.clean(html).replace("<p></p>", "")
    return f"<ul>{clean}</ul>" if _has_stray_item(clean) else clean


def _has_stray_item(html: str) -> bool:
    """Tell whether an <li> stands outside every list. It would end an item of the page that shows it."""
    lists = 0
    for tag in re.findall(r"</?[ou]l\b|<li\b", html):
        if tag != "<li":
            lists += -1 if "/" in tag else 1
        elif not lists:
            return True
    return False
