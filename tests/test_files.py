import os

from autograder.files import write_whole


def test_a_file_is_replaced_only_if_its_content_changes(tmp_path):
    path = tmp_path / "new" / "report.json"
    write_whole(path, "é")
    os.utime(path, (0, 0))
    write_whole(path, "é".encode())
    assert path.stat().st_mtime == 0
    write_whole(path, "è")
    assert path.read_bytes() == "è".encode()
    assert list(path.parent.iterdir()) == [path]
