"""The renderer of students' and markers' text."""

import json
import re
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.master.rubric import marking_guides
from autograder.pages.formulas import Formula, split_formulas, typeset
from autograder.pages.markup import comment, markdown, sentence
from autograder.pages.render import render

MASTERS = sorted((Path(__file__).parents[2] / "source").glob("*/*.ipynb"))
PIXEL = (
    "data:image/png;base64,"
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
)
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=300)
both_renderers = pytest.mark.parametrize("renderer", [markdown, comment])


class Parsed(HTMLParser):
    """The text, tags and attributes of HTML, in which every tag must be closed in order."""

    def __init__(self, html):
        super().__init__()
        self.text, self.tags, self.attributes, self.open = "", [], [], []
        self.feed(str(html))
        self.close()
        assert self.open == []
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes
        if tag in ("br", "hr", "img"):
            self.text += " "
        else:
            self.open.append(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.text += data


@both_renderers
@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("$a_1 * b_2 * c$", "a1*b2*c"),
        ("$ 0.9*20 / (0.1*980) $", "0.9*20/(0.1*980)"),
        ("$$\n1\n+ 2\n- 3\n$$", "1+2−3"),
        (r"\(\frac{1}{2}\)", "12"),
        (r"\\(x^2\\)", "x2"),
        (r"\[ \sqrt{d_k} \]", "dk"),
        ("\\begin{align}\na &= 1 \\\\[2pt]\nb &= 2\n\\end{align}", "a=1b=2"),
        (r"\begin{equation}x = 1\end{equation}", "x=1"),
        (r"\begin{gather*}1 \\ 2\end{gather*}", "12"),
        (r"$$\begin{aligned}a &= \begin{cases}1 & x \\ 0\end{cases}\end{aligned}$$", "a={1x0"),
        (r"$94% + 1\% = \text{95\%}$", "94%+1%=95%"),
        (r"$d_\mathrm{model}$", "dmodel"),
        (r"2$\times$3", "2×3"),
        ("It is $10. $ 2*3 $", "It is $10. 2*3"),
        ("$5 for $x$", "$5 for x"),
        (r"$\text{<script>}$", "<script>"),
    ],
)
def test_a_formula_is_typeset(renderer, text, shown):
    page = Parsed(renderer(text))
    assert (page.tags.count("math"), page.text) == (1, shown)


def test_a_formula_keeps_its_structure():
    assert "<mn>3</mn><mtext>,</mtext><mn>550</mn>" in markdown("$3,550$")
    assert "<mfrac><mrow><mn>1</mn></mrow><mrow><mn>2</mn></mrow></mfrac>" in markdown(r"$\frac{1}{2}$")
    assert Parsed(markdown(r"$$a = 1 \\ b = 2$$")).tags.count("mtr") == 2
    assert Parsed(markdown("| $|x|$ | b |\n|-|-|")).tags.count("th") == 2


@both_renderers
@pytest.mark.parametrize(
    "text",
    [
        *["$5 and $10", "$5-$10", "5$ or 10$", "$ 5 and $ 10", "$ 5 - $ 10", "$5, in US$", "in $ and in $"],
        *[r"$\frac{1}$", r"$\nosuch*2*3$", "$x^$", "$2^10$", "$10^-3$", "$3 4$", "$~5$", "$a}*2*3$"],
        *[r"$\phantom{1}2$", r"$\cancel{2}$", r"$\hspace{5}$", r"$\def\a{\a\a}\a$", r"$\unicode{x3c}$"],
        *[r"$\href{javascript:f()}{x}$", r"$\style{color:red}{x}$", r"\begin{align} 2*3*4"],
        *["15000*128 and 15000*1", "a*b*c", "(a+b)*(c+d)*2", "2**3 and 3**2", "5 *3 and 4* 2", "__init__"],
        *["a_1 and b_2", "~5 and ~7", "> 0.5", ">= 3", "+ 1", "- 0.5 for this", "* 2", "3) 4", "007. 8"],
        *[r"C:\.cache\\a \d+\.\d 5\%", "x[0](3)", "[1]: 0.5", "12\n=\n13", "1. a\n3. b\n4. c", "1. a\n1. b"],
        *["<UNK> and <unk>", "<s> a </s>", "a<b and c>d", "<b>1", "</div>", "<!-- 5 -->", "<ab:1>", "<li>1"],
        "> 3. So",
        "<UNK>*5 + 2*<UNK>",
        "$5+a_1+$5",
        "- " * 30 + "5",
        "2. It is 31*50 + 32*2000\n4. No edge\n- 0.5 for this",
    ],
)
def test_text_is_shown_as_typed(renderer, text):
    page = Parsed(renderer(text))
    assert page.text == " ".join(text.split())
    assert "math" not in page.tags


NUMBERS = st.integers(-99, 20_000).map(str) | st.sampled_from(["0.5", ".5", "-0.25", "94%", "1,000", "007"])
OPERANDS = NUMBERS | st.sampled_from(["x", "b", "a_1", "b_2", "(n+1)", "~5", "$5", "x[0](3)", "<UNK>"])
SIGNS = ["+", "-", "*", "**", "/", "=", "<", ">", ">=", "^", "~", "\\"]
OPERATORS = st.sampled_from([*SIGNS[:-1], *(f" {sign} " for sign in SIGNS), " and ", ", ", " | "])
LINE_STARTS = st.sampled_from(["", "", "- ", "+ ", "* ", "1. ", "3. ", "12) ", "  - ", "    ", "> 0", "= "])
SUMS = st.builds(
    lambda start, first, rest: start + first + "".join(map("".join, rest)),
    LINE_STARTS,
    OPERANDS,
    st.lists(st.tuples(OPERATORS, OPERANDS), max_size=6),
)
PROSE = st.lists(st.tuples(SUMS, st.sampled_from(["\n", "\n\n", ". So "])).map("".join), max_size=6).map(
    "".join
)


@SEEDED
@given(PROSE)
def test_digits_and_signs_survive_in_order(text):
    kept = re.compile(r"[-\d+*/=<>^~%$_\\|.()]")
    for renderer in (markdown, comment):
        assert kept.findall(Parsed(renderer(text)).text) == kept.findall(text)


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**94%**, *(1 point)*, _so_", "<strong>94%</strong>, <em>(1 point)</em>, <em>so</em>"),
        ("**2*3** to **f**orget", "<strong>2*3</strong> to <strong>f</strong>orget"),
        ("~~12~~ is wrong", "<s>12</s> is wrong"),
        (r"\$5 \* 2 \<UNK\>", "$5 * 2 &lt;UNK&gt;"),
        ("`$a$` and `$b`", "<code>$a$</code> and <code>$b</code>"),
        ("x<sup>2</sup><br>H<SUB>2</SUB>", "x<sup>2</sup><br>H<sub>2</sub>"),
        ("> She said\n>\n> no", "<blockquote>\n<p>She said</p>\n<p>no</p>\n</blockquote>"),
        ("```python\n> $a$\n```", "<pre><code>&gt; $a$\n</code></pre>"),
        ("```94%", "<code>94%"),
        ("<table>\n<tr><td>1<td>2\n</table>", "<figure><table>\n<tbody><tr><td>1</td><td>2\n</td>"),
        ("a|b\n-|-:\nP(a|b)|0.5", '<td align="right">b)|0.5</td>'),
    ],
)
def test_markdown_and_html_work(text, html):
    assert html in markdown(text)


def test_a_comment_interprets_only_formulas():
    assert comment("**a** `b`\r\n\n<b>c</b> &lt;") == "**a** `b`<br><br>&lt;b&gt;c&lt;/b&gt; &amp;lt;"


@pytest.mark.parametrize(
    "text",
    [
        "![plot](attachment:a%20b.png)",
        "![plot](<attachment:a b.png>)",
        "![plot](plot.png)",
        '<img src="plot.png" alt=plot>',
        f"![plot]({PIXEL})",
    ],
)
def test_a_picture_appears(text):
    html = markdown(text, {"attachment:a%20b.png": PIXEL, "plot.png": PIXEL})
    assert Parsed(html).attributes == [("src", PIXEL), ("alt", "plot")]


def test_any_other_picture_is_named():
    html = markdown("![far](https://example.org/a.png) <img src=b.svg>", {"b.svg": "data:text/html,<p>"})
    assert Parsed(html).text == "[picture not shown: far (https://example.org/a.png)] <img src=b.svg>"


def test_only_a_link_to_the_web_is_a_link():
    html = markdown(f'[a](https://example.org/) [b](b.html) [c](//example.org) <a href="{PIXEL}">d</a>')
    assert [value for name, value in Parsed(html).attributes if name == "href"] == ["https://example.org/"]


FRAGMENTS = [
    *["<script>", "</script>", "<style>", "<form>", "<input name=a>", "<svg onload=f()>", "<math>", "<!--"],
    *['<div id=a class="b" style="c" onclick=f()>', "</div>", "<a href=../a name=b>", "</a>", "<b>", "</b>"],
    *["<table background=a>", "<td>", "</table>", "<ul>", "<li>", "</ul>", "<img src=a onerror=f()>"],
    *["[a](javascript:f())", "![", "](a)", '<b title="', '">', "$", "$x$", r"$\text{<img src=a>}$", "`"],
    *[r"$\color{red}x$", r"\(", r"\)", "\n", "\n\n", "> so ", "- ", "|a|\n|-:|\n", "\ud800", "\ufdd00\ufdd1"],
]


@SEEDED
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=14).map("".join))
def test_nothing_runs_fetches_or_is_left_open(text):
    for renderer in (markdown, comment):
        page = Parsed(renderer(text))
        assert not {"script", "style", "form", "input", "svg", "img"} & set(page.tags)
        assert {name for name, _ in page.attributes} <= {"align", "display", "rel", "type", "stretchy"}


def test_an_item_whose_list_has_ended_gets_another():
    assert markdown("> so <ul>\n\n<li>1</ul>").startswith("<ul><blockquote>")


@pytest.mark.parametrize(
    "unit",
    [
        "[",
        "![a](",
        "*a ",
        "$1 ",
        "<b>",
        "<ul><li>",
        "> so\n",
        "- ",
        "|a" * 40 + "\n" + "|-" * 40 + "\na" * 40,
    ],
)
def test_work_grows_in_proportion_to_size(unit):
    def calls(text):
        events = []
        sys.setprofile(lambda *_: events.append(None))
        try:
            markdown(text)
        finally:
            sys.setprofile(None)
        return len(events)

    copies = 600 // len(unit)
    assert calls(unit * copies * 4) < 6 * calls(unit * copies)


def test_a_repeated_picture_does_not_multiply_the_page():
    assert markdown("![](a.png)" * 100, {"a.png": PIXEL}).count("<img") == 3


@pytest.mark.parametrize("path", MASTERS, ids=lambda path: path.stem)
def test_every_formula_of_our_labs_is_typeset(path):
    master = json.loads(path.read_text())
    texts = ["".join(cell["source"]) for cell in master["cells"] if cell["cell_type"] == "markdown"]
    texts += [guide.model_answer for guide in marking_guides(path.stem, master).values()]
    parts = [part for text in texts for part in split_formulas(text, in_markdown=True)]
    formulas = [part for part in parts if isinstance(part, Formula)]
    assert len(formulas) > 40
    assert [formula.typed for formula in formulas if not typeset(formula)] == []
    assert [part for part in parts if isinstance(part, str) and "$" in part] == []


def test_wide_tables_and_formulas_scroll_in_their_own_box(page):
    terms = " + ".join(["x_i^2"] * 40)
    table = "|".join(["perplexity"] * 6) + "\n" + "|".join("-" * 6) + "\n" + "|".join(["1234.5678"] * 6)
    html = markdown(f"{table}\n\n$${terms}$$\n\n1. So ${terms}$")
    page.set_viewport_size({"width": 360, "height": 700})
    page.set_content(render("page.html").replace("<main>", f"<main>{html}"))
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    scroll = "boxes => boxes.map(box => { box.scrollLeft = 50; return box.scrollLeft })"
    assert page.locator("figure, math").evaluate_all(scroll) == [50, 50, 50]


def test_a_diagnosis_is_not_markdown():
    assert sentence("Call __init__ on a * b * `<c>`.") == "Call __init__ on a * b * <code>&lt;c&gt;</code>."
