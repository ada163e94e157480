"""Fills the templates of every page."""

import functools
from collections.abc import Mapping
from datetime import datetime

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from autograder.grading.wording import further_diagnosis, mistake_name, mistake_place
from autograder.pages.markup import code_lines, comment, markdown, sentence
from autograder.results.tables import points


def render(template: str, package: str = "autograder.pages", /, **values: object) -> str:
    """Fill a template from the folder templates/ of `package`, or else of this package."""
    return _environment(package).get_template(template).render(values)


_recurring = functools.lru_cache(512)(markdown)  # as the lab's own text does


def _markdown(text: str, pictures: Mapping[str, str] | None = None) -> Markup:
    return markdown(text, pictures) if pictures else _recurring(text)


def _moment(time: datetime) -> str:
    return f"{time:%a} {time.day} {time:%b %Y, %H:%M %Z}"


@functools.cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader("autograder.pages")]),
        auto_reload=False,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "points": points,
        "moment": _moment,
        "markdown": _markdown,
        "comment": functools.lru_cache(256)(comment),  # rubric items recur
        "sentence": sentence,
        "further_diagnosis": further_diagnosis,
        "mistake_name": mistake_name,
        "mistake_place": mistake_place,
        "code_lines": functools.lru_cache(64)(code_lines),
        "words": lambda name: name.replace("_", " ").capitalize(),
    }
    return environment
