"""A notebook from the labs' first release is read as one from the present release is."""

import json
from pathlib import Path, PurePosixPath

import pytest

from autograder.authoring.samples import filled
from autograder.course import find_course
from autograder.grading.known import read_known
from autograder.intake.entries import Entry
from autograder.intake.work import read_work
from autograder.master.versions import solutions

COURSE = find_course(Path(__file__).parent)
FIRST = {"language_models": "bdc314268b97", "text_classification": "0e567f3492d0"}


def first_release(name):
    return json.loads((COURSE.handed_out(name) / f"{FIRST[name]}.ipynb").read_bytes())


def read(lab, notebook, keep_metadata):
    if not keep_metadata:
        cells = [{"cell_type": cell["cell_type"], "source": cell["source"]} for cell in notebook["cells"]]
        notebook = {"cells": cells}
    content = json.dumps(notebook).encode()
    return read_work(lab, [Entry(PurePosixPath(f"{lab.name}.ipynb"), len(content), content.__bytes__)])


@pytest.mark.parametrize("keep_metadata", [True, False])
@pytest.mark.parametrize("name", FIRST)
def test_it_gives_the_same_programs_and_written_answers(name, keep_metadata):
    lab, right = COURSE.lab(name), solutions(COURSE.master(name))
    wrong = {key: read_known(COURSE.suites(name), key, right[key]).wrong[0].code for key in lab.names}
    written = {question.name: f"My thoughts on {question.name[-1]}." for question in lab.questions}
    releases = first_release(name), json.loads(COURSE.release_path(name).read_bytes())
    for answers in ({}, right | written, wrong):
        old, new = (read(lab, filled(release, answers), keep_metadata) for release in releases)
        assert (old.edition.digest, new.edition.digest) == (FIRST[name], lab.digest)
        assert old.edition.lacking == ()
        assert old.notes == new.notes
        assert old.written == {question: answers.get(question, "") for question in written}
        assert not old.writing.loose.passages and not old.writing.loose.code
        for exercise in lab.names:
            assert old.answers.attempted(exercise) == bool(answers)
            assert old.answers.program(exercise) == new.answers.program(exercise)
            assert old.answers.alternatives(exercise) == []


def test_its_checks_are_found_without_metadata():
    """A constant counts as it stood at the check, which only the first release's text can place."""
    lab, notebook = COURSE.lab("text_classification"), first_release("text_classification")
    notebook = filled(notebook, {"build_bow_matrix": "K = 1\ndef build_bow_matrix(*args):\n    return K"})
    check = [cell["id"] for cell in notebook["cells"]].index("check_build_bow_matrix")
    notebook["cells"].insert(check, {"cell_type": "code", "source": "K = 2"})
    work = read(lab, notebook, keep_metadata=False)
    assert work.edition.lab.exercises[0].visible_check.endswith("\nvisible_check_bow()")
    assert work.answers.program("build_bow_matrix").steps[-1].source == "K = 2"
