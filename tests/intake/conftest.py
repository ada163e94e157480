import json
from pathlib import PurePosixPath

import pytest

from autograder.intake.entries import Entry
from autograder.intake.view import view_of
from autograder.intake.work import read_work


@pytest.fixture(scope="session")
def view():
    """What a marker sees of a notebook that is handed in beside `files`, with no answer run."""

    def view(toy, notebook, files=None):
        lab = toy.course.lab("toy")
        contents = {"toy.ipynb": json.dumps(notebook).encode(), **(files or {})}
        entries = [Entry(PurePosixPath(name), len(data), data.__bytes__) for name, data in contents.items()]
        return view_of(lab, read_work(lab, entries))

    return view
