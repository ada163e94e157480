"""Which file is graded, and when none is."""

import io
import json
import zipfile

import pytest

from autograder.intake import entries
from autograder.student.notebooks import notebooks_among


def text(notebook):
    return json.dumps(notebook, indent=1)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def conflicted(content, line, other):
    return content.replace(line, f"<<<<<<< HEAD\n{line}\n=======\n{other}\n>>>>>>> origin/main", 1).encode()


def test_a_renamed_notebook_among_clutter(module_toy, grade_files):
    older = module_toy.notebook(mean_dose="def mean_dose(doses): return 1")
    report = grade_files(
        {
            "toy.ipynb": module_toy.notebook(),
            "my work/Copy of toy (1).IPYNB": module_toy.solved(),
            "my work/.ipynb_checkpoints/toy-checkpoint.ipynb": older,
            "__MACOSX/toy.ipynb": b"\0\5\26\7",
            "other.ipynb": module_toy.notebook("other", double="def double(x): return x + x"),
            "notes.txt": b"hello",
        }
    )
    assert (report.score, report.file) == (15, "my work/Copy of toy (1).IPYNB")
    assert report.notes == ["Graded the file my work/Copy of toy (1).IPYNB."]


@pytest.mark.parametrize("name", ["toy.ipynb.txt", "toy.json", "Copy of toy"])
def test_a_notebook_that_lost_its_ending(module_toy, grade_files, name):
    assert grade_files({name: module_toy.solved(), "notes.txt": b"hi"}).score == 15


def test_a_notebook_in_the_students_own_zip(module_toy, grade_files):
    report = grade_files({"work.zip": zipped({"lab/toy.ipynb": text(module_toy.solved())})})
    assert (report.score, report.file) == (15, "work.zip/lab/toy.ipynb")


@pytest.mark.parametrize("name", ["toy-checkpoint.ipynb", "toy.ipynb.orig", "toy_REMOTE_41.ipynb"])
def test_a_backup_beside_the_notebook(module_toy, grade_files, name):
    older = module_toy.notebook(mean_dose="def mean_dose(doses): return 1")
    report = grade_files({name: older, "toy.ipynb": module_toy.solved()})
    assert (report.score, report.notes) == (15, ["Graded the file toy.ipynb."])


def test_a_printout_and_a_damaged_zip_beside_the_notebook(module_toy, grade_files):
    report = grade_files(
        {"toy.ipynb - Colab.pdf": b"\xff", "data.zip": b"PK", "toy.ipynb": module_toy.solved()}
    )
    assert report.score == 15
    assert [note.split(" is ")[0] for note in report.notes[1:]] == ["Not graded: data.zip"]


def test_the_report_names_a_notebook_in_a_sub_folder(module_toy, grade_files):
    assert grade_files({"final/toy.ipynb": module_toy.solved()}).notes == ["Graded the file final/toy.ipynb."]


def test_a_byte_order_mark_and_crlf(module_toy, grade_files):
    assert grade_files(text(module_toy.solved()).replace("\n", "\r\n").encode("utf-8-sig")).score == 15


def test_colabs_format_with_large_outputs(module_toy, grade_files):
    notebook = module_toy.solved() | {"nbformat_minor": 0}
    notebook["metadata"] = {"kernelspec": {"name": "conda-env-ml"}, "widgets": {"application/x": {}}}
    for cell in notebook["cells"]:
        del cell["id"]
    notebook["cells"][3]["outputs"] = [{"output_type": "stream", "text": "x" * (50 << 20)}]
    assert grade_files(notebook).score == 15


def test_two_copies_of_the_same_answers(module_toy, grade_files):
    commented = module_toy.solved(mean_dose="# again\n" + module_toy.right["mean_dose"])
    assert grade_files({"a.ipynb": commented, "toy.ipynb": module_toy.solved()}).file == "toy.ipynb"


def test_a_conflict_outside_the_answers(module_toy, grade_files):
    content = conflicted(text(module_toy.solved()), '   "execution_count": null,', '   "execution_count": 3,')
    report = grade_files(content)
    assert report.score == 15
    assert "git conflict" in report.notes[0]


def test_a_conflict_in_an_answer(module_toy, grade_files):
    content = text(module_toy.solved())
    line = next(line for line in content.split("\n") if "total = sum" in line)
    report = grade_files(conflicted(content, line, line.replace("sum(", "max(")))
    assert (report.status, report.score) == ("refused", None)
    assert "git conflict markers" in report.notes[0]


def test_a_conflict_that_a_notebook_merger_left_inside_a_cell(module_toy, grade_files):
    answer = conflicted(module_toy.right["mean_dose"], "    total = sum(doses)", "    total = 0").decode()
    assert "hold different answers" in grade_files(module_toy.solved(mean_dose=answer)).notes[0]


REFUSALS = {
    "is empty": lambda toy: b"",
    "is cut short": lambda toy: text(toy.solved()).encode()[:900],
    "is a web page": lambda toy: b"\n<!DOCTYPE html><html>",
    "is not UTF-8": lambda toy: text(toy.solved()).encode("utf-16"),
    "is a Git LFS pointer": lambda toy: b"version https://git-lfs.github.com/spec/v1\n",
    "is not a notebook": lambda toy: b"[" * 100_000,
    "is the lab other": lambda toy: toy.notebook("other"),
    "holds none of the exercises": lambda toy: {"cells": [None, 3, {"source": 4}]},
    "hold different answers": lambda toy: {"a.ipynb": toy.solved(), "b.ipynb": toy.solved(reflection_1="x")},
    "mine.ipynb is cut short": lambda toy: {"toy.ipynb": toy.notebook(), "mine.ipynb": b'{"cells": ['},
    "over 20,000 cells": lambda toy: {"cells": [{}] * 20_001},
    "over 200,000 lines": lambda toy: toy.solved(reflection_1="a\n" * 200_000),
    "not toy.py": lambda toy: {"toy.ipynb": toy.notebook(), "toy.py": b"def mean_dose(doses): ..."},
    "not work.tar.gz": lambda toy: {"toy.ipynb": toy.notebook(), "work.tar.gz": b"\x1f\x8b"},
    "There is no notebook (found toy.pdf)": lambda toy: {"toy.pdf": b"%PDF"},
    "outside its folder": lambda toy: {"a.zip": zipped({"../toy.ipynb": text(toy.solved())})},
    "is not a whole zip": lambda toy: {"a.zip": b"PK"},
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_refused_with_the_cause_and_never_a_zero(module_toy, grade_files, cause):
    report = grade_files(REFUSALS[cause](module_toy))
    assert (report.status, report.score, report.exercises) == ("refused", None, [])
    assert cause in report.notes[0]


def test_a_blank_notebook_with_only_the_labs_files_is_a_plain_zero(module_toy, grade_files):
    report = grade_files(
        {"toy.ipynb": module_toy.notebook(), "README.md": b"#", "requirements.txt": b"numpy"}
    )
    assert (report.status, report.score, report.doubts, report.unclaimed) == ("graded", 0, [], [])


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    path = tmp_path / "toy.ipynb"
    with path.open("wb") as file:
        file.truncate((entries.MAX_FILE_MB << 20) + 1)
    entry = entries.file_entry(path)
    path.unlink()
    with pytest.raises(entries.Refused, match="larger than 200 MB"):
        entry.read()


def test_a_zip_past_the_limit_is_refused_unread(monkeypatch):
    monkeypatch.setattr(entries, "MAX_ZIP_MB", 1)
    with pytest.raises(entries.Refused, match="unpacks to more than 1 MB"):
        entries.zip_entries(zipped({"a": bytes(1 << 20), "b": b"x"}))


def test_a_repository_hands_in_its_notebook_with_what_may_go_with_it(toy):
    for name in ["plots/a.png", "work.py", "check.py", "README.md", "model.pt", "data/train/pos/1.txt"]:
        toy.save(f"clone/{name}", b"def spread(doses): ...")

    def handed_in():
        return [str(entry.path) for entry in notebooks_among(entries.folder_entries(toy.root / "clone"))]

    assert handed_in() == []
    toy.save("clone/toy.ipynb", toy.notebook())
    assert handed_in() == ["toy.ipynb", "work.py", "plots/a.png"]
