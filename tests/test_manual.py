"""The manual's links lead somewhere, and its reference names every command and option."""

import re
from pathlib import Path

import pytest
import typer

from autograder.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMANDS = typer.main.get_command(app).commands


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)


def anchors(page):
    """The names that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for link in re.findall(r'(?:\]\(|src=")(?!https:)([^)"]+)', prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.is_file(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"\(docs/(\w+\.md)\)", prose(ROOT / "README.md")))
    assert linked == {page.name for page in PAGES[1:]}


@pytest.mark.parametrize("name", COMMANDS)
def test_the_reference_has_each_command_and_its_options(name):
    rows = [row for row in prose(ROOT / "docs/reference.md").splitlines() if re.search(f"`{name}[` ]", row)]
    assert rows
    named = set(re.findall(r"--[\w-]+", "\n".join(rows)))
    for parameter in COMMANDS[name].params:
        spellings = {*parameter.opts, *parameter.secondary_opts}
        if any(spelling.startswith("--") for spelling in spellings):
            assert spellings & named, spellings
