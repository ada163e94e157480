import pytest

from autograder.authoring.scaffold import start_course, start_lab
from autograder.course import find_course
from autograder.errors import CourseError


def test_a_new_lab_passes_the_gate_and_the_audit_as_it_is(toy):
    assert toy.run("new", "week-3").returncode == 0
    for command in (["release", "week-3"], ["audit", "week-3", "--mutants"]):
        result = toy.run(*command)
        assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("3 of 3") == 2  # caught, and diagnosed
    released = toy.course.release_path("week-3").read_text()
    assert "tokens = ???" in released and "# week-3" in released


@pytest.mark.parametrize("name", ["toy", "../up", "two words", "", "3d", "é"])
def test_a_taken_or_unusable_name_writes_nothing(toy, name):
    before = {path: path.read_bytes() for path in toy.root.rglob("*") if path.is_file()}
    with pytest.raises(CourseError, match=r"already there|can't name a lab"):
        start_lab(toy.course, name)
    assert before == {path: path.read_bytes() for path in toy.root.rglob("*") if path.is_file()}


def test_a_new_course_has_both_labs_with_their_suites(tmp_path):
    start_course(tmp_path / "term")
    course = find_course(tmp_path / "term")
    assert course.settings.scoring == "mistakes"
    assert {"language_models", "text_classification"} <= set(course.lab_names)
    for lab in course.lab_names:
        assert len(list(course.suites(lab).glob("test_*.py"))) == len(course.lab(lab).exercises)
    assert "/submitted/" in (course.root / ".gitignore").read_text()
    assert not list(course.root.rglob("__pycache__"))


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "course.toml").write_text("mine")
    with pytest.raises(CourseError, match=r"course\.toml is already there"):
        start_course(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["course.toml"]
