import pytest

from autograder.master.blanks import BLOCK_COMMENT, MarkerError, blank_code, blank_text, refuse_markers


@pytest.mark.parametrize(
    ("master", "student"),
    [
        ("self.lstm = make(1)  # SOLUTION", "self.lstm = ???"),
        ("é: int = (  # why\n    1 + 2\n)  # SOLUTION", "é: int = ???"),
        ("_, (a, b) = f(\n    x,  # SOLUTION\n)", "_, (a, b) = ???"),
        ("n += 1  # SOLUTION", "n += ???"),
        ("def f():\n    return (a, b)  # SOLUTION", "def f():\n    return ???"),
        ("rows.append(row)  # SOLUTION", "rows.append(???)"),
        ("if a:  # SOLUTION\n    x\nelif (\n  b\n):  # SOLUTION\n    y", "if ???:\n    x\nelif ???:\n    y"),
        ("for i in range(3):  # SOLUTION\n    x = i  # SOLUTION", "for i in ???:\n    x = ???"),
        ("text = '# SOLUTION'", "text = '# SOLUTION'"),
        ("### BEGIN SOLUTION\na = 1\nb = a  # SOLUTION\n### END SOLUTION", f"{BLOCK_COMMENT}\nb = ???"),
        ("### BEGIN SOLUTION\nfor i in x:\n    a = i\n### END SOLUTION", f"{BLOCK_COMMENT}\n_ = ???"),
    ],
)
def test_a_blank_keeps_the_left_side(master, student):
    assert blank_code(master).source == student


@pytest.mark.parametrize(
    ("master", "line"),
    [
        ("x = 1  # SOLUTON", 1),
        ("x = 1  #solution", 1),
        ("x = 1  # SOLUTION: add one", 1),
        ("x = 1\n### BEGIN SOLUTION\ny = 2", 2),
        ("### BEGIN SOLUTION\ny = 2\n### END SOLUTON", 3),
        ("### Begin solution\ny = 2\n### End solution", 1),
        ("y = 2\n### END SOLUTION", 2),
        ("### BEGIN SOLUTION\n### BEGIN SOLUTION\ny = 2\n### END SOLUTION", 1),
        ("### BEGIN SOLUTION\nif x:\n    ### END SOLUTION\n    y = 2", 1),
        ("x = 1\n# SOLUTION", 2),
        ("a = 1; b = 2  # SOLUTION", 1),
        ("if a: b = 2  # SOLUTION", 1),
        ("### BEGIN HIDDEN TESTS\nassert x\n### END HIDDEN TESTS", 1),
    ],
)
def test_a_faulty_marker_is_refused_with_its_line(master, line):
    with pytest.raises(MarkerError, match=f"^line {line}:"):
        blank_code(master)


def test_a_written_answer_loses_its_model_answer_and_guide():
    master = "**A**\n\n### BEGIN SOLUTION\nyes\n### END SOLUTION\n\n"
    master += "=== BEGIN MARK SCHEME ===\n5\n=== END MARK SCHEME ==="
    blanked = blank_text(master)
    assert (blanked.source, set(blanked.removed)) == ("**A**\n\nYOUR ANSWER HERE", {"yes", "5"})


@pytest.mark.parametrize(
    "line", ["x = 1  # SOLUTION", "x = 1  # SOLUTON", "=== BEGIN MARKSCHEME ===", "### BEGIN HIDEN TESTS"]
)
def test_an_ordinary_cell_holds_no_marker(line):
    with pytest.raises(MarkerError):
        refuse_markers(f"## Solutions\nThe solution is below.\n{line}")
