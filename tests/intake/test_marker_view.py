"""Everything that a student added reaches a marker, and an answer's version changes only with the answer."""

import base64
import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.intake import pictures

PNG = b"\x89PNG\r\n\x1a\n"
# Places in the toy notebook.
MEAN_DOSE, TRAINING, PROMPT_1, ANSWER_1, BELOW_1, ANSWER_2 = 3, 8, 9, 10, 11, 15


def encoded(content):
    return base64.b64encode(content).decode()


def url(content):
    return f"data:image/png;base64,{encoded(content)}"


def text(source, **more):
    return {"cell_type": "markdown", "metadata": {}, "source": source, **more}


def code(source, printed=None):
    outputs = [{"output_type": "stream", "name": "stdout", "text": printed}] if printed else []
    return {"cell_type": "code", "metadata": {}, "source": source, "outputs": outputs}


def pasted(content):
    return {"image.png": {"image/png": encoded(content)}}


def inserted(notebook, place, *cells):
    notebook["cells"][place:place] = cells
    return notebook


def stripped(notebook):
    for cell in notebook["cells"]:
        cell["metadata"] = {}
        cell.pop("id", None)
    return notebook


def texts(seen):
    return [answer.text for answer in seen.written.values()]


def versions(seen):
    return {name: answer.version for name, answer in (seen.written | seen.code).items()}


@pytest.mark.parametrize("saved", [copy.copy, stripped])
def test_an_answer_below_a_code_cell_below_the_stub(module_toy, view, saved):
    notebook = inserted(module_toy.solved(), BELOW_1, code("print(2 + 2)", "4\n"), text("With outliers."))
    seen = view(module_toy, saved(notebook))
    assert texts(seen) == ["With outliers.", ""]
    (cell,) = seen.written["reflection_1"].cells
    assert (cell.source, cell.outputs[0].text, cell.name) == ("print(2 + 2)", "4\n", "reflection_1")
    assert seen.unclaimed == seen.doubts == []


def test_a_split_answer_cell_is_read_whole(module_toy, view):
    notebook = module_toy.solved(reflection_1="First.")
    half = notebook["cells"][ANSWER_1]
    inserted(notebook, BELOW_1, half | code("print(1)", "1") | {"metadata": half["metadata"]})
    inserted(notebook, BELOW_1 + 1, half | {"source": "Second.", "id": "other"})
    answer = view(module_toy, notebook).written["reflection_1"]
    assert answer.text == "First.\n\nSecond."
    assert [cell.source for cell in answer.cells] == ["print(1)"]


@pytest.mark.parametrize(
    ("later", "read"),
    [("Outliers.", "Outliers."), ("Outliers. Skew.", "Outliers. Skew."), ("Skew.", "Outliers.\n\nSkew.")],
)
def test_a_copied_answer_cell_repeats_nothing_and_loses_nothing(module_toy, view, later, read):
    twin = module_toy.solved(reflection_1=later)["cells"][ANSWER_1]
    assert (
        texts(view(module_toy, inserted(module_toy.solved(reflection_1="Outliers."), BELOW_1, twin)))[0]
        == read
    )


@pytest.mark.parametrize("saved", [copy.copy, stripped])
def test_an_answer_in_the_questions_cell_with_see_above_in_the_stub(module_toy, view, saved):
    notebook = module_toy.solved(reflection_1="see above")
    notebook["cells"][PROMPT_1]["source"] += "\n\nWith outliers."
    assert texts(view(module_toy, saved(notebook))) == ["With outliers.\n\nsee above", ""]


def test_short_answers_between_the_parts_of_a_split_question(module_toy, view):
    notebook = module_toy.solved(reflection_1="Yes.")
    prompt = notebook["cells"][PROMPT_1]
    parts = [
        prompt | {"source": "### Reflection 1\nYes."},
        prompt | {"source": "When does a mean mislead?\nYes."},
    ]
    notebook["cells"][PROMPT_1 : PROMPT_1 + 1] = parts
    assert texts(view(module_toy, notebook)) == ["Yes.\n\nYes.\n\nYes.", ""]


def test_an_answer_cell_that_became_code_keeps_its_output(module_toy, view):
    notebook = module_toy.solved()
    notebook["cells"][ANSWER_1] |= code("print(6 * 7)", "42") | {"metadata": {}}
    answer = view(module_toy, notebook).written["reflection_1"]
    assert (answer.text, answer.cells[0].outputs[0].text) == ("print(6 * 7)", "42")


def test_a_corrected_word_in_the_question_is_no_answer(module_toy, view):
    notebook = module_toy.solved(reflection_1="With outliers.")
    notebook["cells"][PROMPT_1]["source"] = "### Reflection 1\n\nWhen does an average mislead?"
    seen = view(module_toy, notebook)
    assert (texts(seen), seen.unclaimed) == (["With outliers.", ""], [])


@pytest.mark.parametrize("first", ["With outliers.", None])
@pytest.mark.parametrize("opening", ["", "Reflection 2: "])
def test_a_line_that_only_refers_to_another_question_stays(module_toy, view, first, opening):
    if opening and not first:
        first = "Skew."  # or the cell is a list of answers
    answer = "Case differs.\nReflection 1: as I said, it varies.\nSo tidy."
    notebook = module_toy.solved(reflection_1=first)
    notebook["cells"].append(text(opening + answer))
    seen = view(module_toy, notebook)
    assert texts(seen) == [first or "", answer]
    # Where the question that it names has no answer, a person decides.
    assert [cell.source for cell in seen.unclaimed] == ([] if first else [answer])


def test_both_answers_in_the_first_cell_keep_the_second_from_a_zero(module_toy, view):
    seen = view(module_toy, module_toy.solved(reflection_1="Outliers.\n\nReflection 2: case."))
    assert [cell.source for cell in seen.unclaimed] == ["Outliers.\n\nReflection 2: case."]


def test_a_heading_in_one_cell_and_its_answer_in_the_next(module_toy, view):
    notebook = inserted(module_toy.solved(), 1, text("## Reflection 2"), text("Case."))
    assert texts(view(module_toy, notebook)) == ["", "Case."]


@pytest.mark.parametrize("heading", ["**Your answer to Reflection 1:**", "## your answer to reflection 1"])
def test_a_headings_punctuation_is_no_answer(module_toy, view, heading):
    notebook = stripped(module_toy.solved())
    notebook["cells"][ANSWER_1]["source"] = f"{heading}\n\nWith outliers."
    assert texts(view(module_toy, notebook)) == ["With outliers.", ""]


def test_what_is_unclaimed(module_toy, view):
    badge = '<a href="https://colab.research.google.com/x"><img src="https://x/colab-badge.svg"/></a>'
    notebook = module_toy.solved(mean_dose="def mean_dose(doses):\n    return helper(doses)")
    notebook["cells"][TRAINING] |= code("print(mean_dose([7]))", "7") | {"metadata": {}}
    notebook["cells"][0]["source"] += "\n\nA mean hides outliers."
    added = [
        text(badge),
        code("!pip install numpy\nimport numpy", "Installed"),
        code("def helper(doses):\n    return 1\nprint(helper([]))", "1"),
        code("x = 1"),
        text("My thoughts."),
        code("print(6 * 7)", "42"),
    ]
    seen = view(module_toy, inserted(notebook, 2, *added))
    assert [cell.source for cell in seen.unclaimed] == [
        "A mean hides outliers.",
        "My thoughts.",
        "print(6 * 7)",
    ]


@pytest.mark.parametrize("saved", [copy.copy, stripped])
def test_the_notebook_has_the_labs_cells_in_order_with_additions_in_place(module_toy, view, saved):
    notebook = module_toy.solved(reflection_1="With outliers.")
    cells = notebook["cells"]
    cells[TRAINING]["outputs"] = [{"output_type": "stream", "text": ["10%\r", "\x1b[32m100%\x1b[0m\n"]}]
    cells[1]["source"] += "\nEXTRA = 1"
    cells.insert(BELOW_1, code("plot()"))
    cells.insert(0, cells.pop(MEAN_DOSE))
    del cells[-3]
    shown = view(module_toy, saved(notebook)).notebook
    assert [(cell.role, cell.name) for cell in shown if cell.role != "lab"] == [
        ("edited", None),
        ("exercise", "mean_dose"),
        ("check", "mean_dose"),
        ("exercise", "spread"),
        ("check", "spread"),
        ("answer", "reflection_1"),
        ("added", "reflection_1"),
        ("exercise", "Chart"),
        ("check", "Chart"),
        ("answer", "reflection_2"),
    ]
    assert (shown[MEAN_DOSE].number, shown[TRAINING].outputs[0].text) == (1, "100%\n")
    assert (shown[ANSWER_1].source, shown[-3].number) == ("With outliers.", None)


def test_pictures_pasted_inline_and_beside_the_notebook(module_toy, view):
    inline = url(PNG + b"2")
    answer = f'![a](attachment:image.png) ![b]({inline}) <img src="./plots/My%20Plot.png"> ![c](fake.png)'
    notebook = module_toy.solved(reflection_1=answer, reflection_2="x")
    notebook["cells"][ANSWER_1]["attachments"] = pasted(PNG + b"1")
    inserted(notebook, BELOW_1, text("![a](attachment:image.png)", attachments=pasted(PNG + b"4")))
    files = {"plots/My Plot.png": PNG + b"3", "fake.png": b"<script>"}
    seen = view(module_toy, notebook, files).written["reflection_1"]
    assert seen.text == f"{answer}\n\n![a](attachment:image.png-2)"
    assert seen.pictures == {
        "attachment:image.png": url(PNG + b"1"),
        inline: inline,
        "./plots/My%20Plot.png": url(PNG + b"3"),
        "attachment:image.png-2": url(PNG + b"4"),
    }


def test_a_picture_past_the_limit_is_a_doubt(module_toy, view, monkeypatch):
    monkeypatch.setattr(pictures, "MAX_PICTURE_MB", 1)
    notebook = module_toy.solved(reflection_1="![a](a.png)")
    seen = view(module_toy, notebook, {"a.png": PNG + bytes(1 << 20)})
    assert seen.written["reflection_1"].pictures == {}
    assert ["past the limits" in doubt for doubt in seen.doubts] == [True]


def worked(toy):
    notebook = toy.solved(
        mean_dose="def mean_dose(doses):\n    return helper(doses)",
        reflection_1="With outliers. ![a](attachment:image.png)",
    )
    notebook["cells"][ANSWER_1]["attachments"] = pasted(PNG)
    inserted(notebook, BELOW_1, code("print(1)", "1"))
    return inserted(notebook, 2, code("def helper(doses):\n    return 1"))


CHANGES = {
    "a picture": (ANSWER_1 + 1, {"attachments": pasted(PNG + b"2")}, {"reflection_1"}),
    "an output": (BELOW_1 + 1, code("print(1)", "2"), {"reflection_1"}),
    "a helper": (2, {"source": "def helper(doses):\n    return 2"}, {"mean_dose", "spread"}),
    "blank lines": (2, {"source": "\ndef helper(doses):  \n\n    return 1\n"}, set()),
    "a note in the title": (0, {"source": "# Doses\nCase varies."}, {"reflection_2"}),
    "the lab's output": (TRAINING + 1, {"outputs": code("", "1 mg")["outputs"]}, set()),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_version_changes_with_what_a_marker_sees(module_toy, view, change):
    place, fields, expected = CHANGES[change]
    before, notebook = versions(view(module_toy, worked(module_toy))), worked(module_toy)
    notebook["cells"][place] |= fields
    after = versions(view(module_toy, inserted(notebook, 0, code("scratch = 1"))))
    assert {name for name in before if before[name] != after[name]} == expected


def test_spacing_and_the_spelling_of_accents_change_no_version(module_toy, view):
    seen = [
        view(module_toy, module_toy.solved(reflection_1=text)) for text in ("A caf\xe9.", "A\n cafe\u0301.")
    ]
    assert versions(seen[0]) == versions(seen[1])


def test_the_version_of_a_function_under_another_name_follows_its_cell(module_toy, view):
    seen = [view(module_toy, module_toy.solved(spread=f"def sprad(doses): return {n}")) for n in (1, 2)]
    assert seen[0].code["spread"].version != seen[1].code["spread"].version


@pytest.mark.parametrize(
    ("answers", "file", "held"),
    [
        ({}, "answers.docx", True),
        ({"reflection_1": "a", "reflection_2": "b"}, "answers.docx", False),
        ({"reflection_1": "a", "reflection_2": "b", "spread": None}, "spread.py", True),
        ({}, "toy.ipynb - Colab.pdf", False),
        ({}, "README.md", False),
        ({}, "model.pt", False),
    ],
)
def test_a_file_that_may_hold_a_missing_answer_is_a_doubt(module_toy, view, answers, file, held):
    doubts = view(module_toy, module_toy.solved(**answers), {file: b"x"}).doubts
    assert [file in doubt for doubt in doubts] == ([True] if held else [])


PLACES = st.lists(
    st.tuples(st.integers(0, 99), st.sampled_from(["text", "code", "typed", "split"])), max_size=6
)


@settings(max_examples=60)
@given(PLACES, st.booleans())
def test_every_addition_is_in_an_answer_or_unclaimed(module_toy, view, additions, is_stripped):
    notebook = module_toy.solved()
    cells = notebook["cells"]
    for number, (place, how) in enumerate(additions):
        prose = [cell for cell in cells if cell["cell_type"] == "markdown"]
        host = prose[place % len(prose)]
        if how == "typed":
            host["source"] += f"\nmine{number}"
        elif how == "split":
            cells.insert(cells.index(host) + 1, host | {"source": f"mine{number}"})
        else:
            added = text(f"mine{number}") if how == "text" else code(f"print('mine{number}')", "out")
            cells.insert(place % len(cells), added)
    seen = view(module_toy, stripped(notebook) if is_stripped else notebook)
    cells = [*seen.unclaimed, *(cell for answer in seen.written.values() for cell in answer.cells)]
    for reached in (
        [*texts(seen), *(cell.source for cell in cells)],
        [cell.source for cell in seen.notebook],
    ):
        assert all(f"mine{number}" in " ".join(reached) for number in range(len(additions)))


def test_the_report_carries_the_view(module_toy, grade_files):
    report = grade_files(worked(module_toy))
    assert report.provenance.release == module_toy.course.lab("toy").digest
    assert (report.provenance.seed, list(report.provenance.suites)) == (1, ["mean_dose", "spread", "Chart"])
    assert [statement.cell for statement in report.exercises[0].program] == [3, 5]
    answer = report.written[0]
    assert answer.question == "### Reflection 1\n\nWhen does a mean mislead?"
    assert (answer.pictures, len(answer.cells)) == ({"attachment:image.png": url(PNG)}, 1)
    assert all(part.version for part in (*report.exercises, *report.written))
    assert type(report).model_validate_json(report.model_dump_json()) == report
    assert grade_files(b"").provenance == report.provenance
