"""Builds the autograder zip. It holds the solutions and the hidden suites, so it is for staff alone."""

import io
import stat
import zipfile
from pathlib import Path

from autograder.course import Course
from autograder.errors import CourseError
from autograder.master.files import lab_files
from autograder.platforms import libraries
from autograder.results.records import lab_rulings
from autograder.results.ruled import RULINGS
from autograder.results.scoring_rule import lab_scoring

_ENGINE = Path(__file__).parents[2]
_SCRIPTS = _ENGINE / "platforms/files/gradescope"


def build_zip(course: Course, lab: str, visibility: str) -> bytes:
    """Return a lab's autograder zip. The same course and engine give the same bytes."""
    described, suites = course.lab(lab), course.suites(lab)
    for name in described.names:
        if not (suites / f"test_{name}.py").is_file():
            raise CourseError(f"{lab}, cell {name!r}: it has no suite. Write {suites}/test_{name}.py.")
    # The other masters let the grader tell a student that they uploaded the wrong lab.
    own = [course.root / "course.toml", *map(course.master_path, course.lab_names)]
    own += [*suites.parent.glob("*.py"), *suites.rglob("*")]
    own += [course.release_path(lab), *course.handed_out(lab).glob("*.ipynb")]
    own += lab_files(course.master_path(lab).parent).values()
    files = _under("course", course.root, own)
    modules = [path for path in _ENGINE.rglob("*.py") if not path.is_relative_to(_ENGINE / "starter")]
    files |= _under("engine", _ENGINE.parent, modules)
    files["requirements.txt"] = libraries.for_grading(course, described)
    settings = {"lab": lab, "visibility": visibility, "python": libraries.PYTHON}
    settings["scoring"] = lab_scoring(course, lab)
    files["rulings.json"] = RULINGS.dump_json(lab_rulings(course, lab))
    files |= {f"{name}.txt": value.encode() for name, value in settings.items()}
    # read_text, since bash can't run a script that a Windows checkout gave its line ends.
    scripts = {name: (_SCRIPTS / name).read_text().encode() for name in ("setup.sh", "run_autograder")}

    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in sorted((files | scripts).items()):
            member = zipfile.ZipInfo(name)
            member.create_system = 3  # Unix, or the mode would be ignored
            member.external_attr = (stat.S_IFREG | (0o755 if name in scripts else 0o644)) << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def _under(folder: str, root: Path, paths: list[Path]) -> dict[str, bytes]:
    kept = [path for path in paths if path.is_file() and "__pycache__" not in path.parts]
    return {f"{folder}/{path.relative_to(root).as_posix()}": path.read_bytes() for path in kept}
