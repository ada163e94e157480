"""What the feedback page and the class report share."""

import functools
from datetime import datetime

from jinja2 import Environment, PackageLoader, StrictUndefined

from autograder.pages.markup import code_lines, comment, markdown, message_rows, sentence
from autograder.results.tables import points


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def _moment(time: datetime) -> str:
    return f"{time:%a} {time.day} {time:%b %Y, %H:%M %Z}"


@functools.cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("autograder.pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "points": points,
        "moment": _moment,
        "markdown": functools.lru_cache(64)(markdown),  # the questions recur
        "comment": functools.lru_cache(256)(comment),  # and so do rubric items
        "sentence": sentence,
        "message_rows": message_rows,
        "code_lines": functools.lru_cache(64)(code_lines),
        "words": lambda name: name.replace("_", " ").capitalize(),
    }
    return environment
