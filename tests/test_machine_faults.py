"""A full disk, or a terminal that lacks a character, gives a message and no traceback."""

import os
import resource

import pytest


def with_files_of_at_most(size):
    """A write past `size` fails as it does on a full disk."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_release_on_a_full_disk(toy):
    result = toy.run("release", "toy", preexec_fn=with_files_of_at_most(1000))
    assert (result.returncode, "File too large" in result.stderr) == (2, True)
    assert "Traceback" not in result.stderr
    assert not (toy.root / "release").exists()


def test_the_first_gradebook_on_a_full_disk(toy):
    toy.save("class/s01.ipynb", b"{")
    toy.run("grade", "toy", "class", "--out", "out")
    record = ["record", "toy", "class", "--reports", "out"]
    result = toy.run(*record, preexec_fn=with_files_of_at_most(8000))
    assert (result.returncode, "Check that the disk has room" in result.stderr) == (2, True)
    assert "Traceback" not in result.stderr
    assert "Recorded 1" in toy.run(*record).stdout


@pytest.mark.parametrize("encoding", ["latin-1", "ascii"])
def test_an_id_that_the_terminal_lacks(toy, encoding):
    toy.save("class/李.ipynb", toy.notebook())
    result = toy.run("grade", "toy", "class", "--out", "out", env=os.environ | {"PYTHONIOENCODING": encoding})
    assert (result.returncode, "\\u674e" in result.stdout) == (0, True)
    assert (toy.root / "out/李.json").exists()
