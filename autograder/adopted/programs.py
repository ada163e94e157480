"""Turns a notebook's cells, and the files that go with it, into a program that a worker runs."""

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from autograder.adopted.order import Placed
from autograder.intake.run_order import program_of_cells
from autograder.intake.syntax import parts_of
from autograder.lab import Cell
from autograder.master.nbgrader_notebook import MasterCell
from autograder.program import Program, Step

_PREPARATION = """import base64, importlib, os, pathlib
os.environ["NBGRADER_EXECUTION"] = "autograde"
for name, content in {files!r}.items():
    pathlib.Path(name).parent.mkdir(parents=True, exist_ok=True)
    pathlib.Path(name).write_bytes(base64.b64decode(content))
importlib.invalidate_caches()
"""
# nbgrader fails a test for any output on stderr. That is meant only where the test itself writes there.
_WRITES_STDERR = re.compile(r"file *= *(sys\.)?stderr|stderr\.write|print_exc|logging\.(error|exception)")
_WATCH_STDERR = Step("import io, sys\nsys.stderr = io.StringIO()", 0, 1, ())
_READ_STDERR = Step(
    "import sys\nwatched, sys.stderr = sys.stderr, sys.__stderr__\n"
    "assert not watched.getvalue(), watched.getvalue()",
    0,
    1,
    (),
)
_WRITEFILE = re.compile(r"\s*%%(?:write)?file +(-a +|--append +)?[\"']?([^\n]+?)[\"']? *\n(.*)", re.DOTALL)
# The magics that change what later cells see. Other magics, and shell lines, do nothing.
_SCRIPT, _FOLDER = r"""["']?([^\s"']+\.py)["']?""", r"""["']?([^\s"']+)["']?"""
_LINE_MAGICS = {
    rf"%run +-i +{_SCRIPT}": r'exec(open("\1").read())',
    rf"%run +{_SCRIPT}": r'globals().update(__import__("runpy").run_path("\1", run_name="__main__"))',
    rf"%cd +{_FOLDER}": r'__import__("os").chdir("\1")',
    r"%pylab\b.*": "import matplotlib, numpy, pylab; from pylab import *; from numpy import *",
}
# In a cell of one line, Jupyter takes a magic without its `%`. These are the ones that change something.
_BARE_MAGIC = re.compile(r"(cd|run|mkdir|rmdir|cp|mv|rm) +(-\w+ +)?[\w.\"'~][^\n=]*")
_SHOWS_ONLY = re.compile(
    r"[!%](pip3?|conda|ls|cat|head|tail|pwd|echo|wc|which|nvidia-smi|python3? (-m pip|--version))\b[^>]*"
    r"|%%?(matplotlib|config|(re)?load_ext|autoreload|timeit|whos?|html|latex|markdown)\b.*|\?.*|.*\?"
)


@dataclass(frozen=True)
class Script:
    """The code cells of a notebook as it is graded."""

    lab: str
    cells: Mapping[int, Placed]  # by the number that a cell has when it runs
    files: Mapping[str, bytes]  # those that a worker does not get from the master's folder

    @cached_property
    def tests(self) -> dict[int, MasterCell]:
        """Return the test cells, by their numbers."""
        fixed = {number: cell.fixed for number, cell in self.cells.items()}
        return {number: cell for number, cell in fixed.items() if cell and cell.role == "test"}

    def source(self, number: int, hidden: bool) -> str:
        """Return the code that runs as this cell, with or without the hidden tests."""
        cell = self.cells[number]
        if cell.fixed:
            return cell.fixed.tested if hidden else cell.fixed.released
        assert cell.own
        return cell.own.source

    def program(self, numbers: Sequence[int], hidden: bool) -> Program:
        """Return the program that runs these cells, with or without the hidden tests."""
        cells = [Cell(number, "code", _without_magics(self.source(number, hidden))) for number in numbers]
        program = program_of_cells(self.lab, cells, whole=self.tests)
        encoded = {name: base64.b64encode(content).decode() for name, content in self.files.items()}
        steps = [Step(_PREPARATION.format(files=encoded), 0, 1, ())]
        for step in program.steps:
            if self.fails_on_stderr(step.cell):
                steps += [_WATCH_STDERR, step, _READ_STDERR]
            else:
                steps.append(step)
        return replace(program, steps=tuple(steps))

    def fails_on_stderr(self, number: int) -> bool:
        """Tell whether this cell is a test that reports a failure by writing to stderr."""
        return number in self.tests and bool(_WRITES_STDERR.search(self.tests[number].tested))

    def unrun_magic(self, number: int) -> str | None:
        """Return a magic or shell line of the student's that is not run, and may have had an effect."""
        cell = self.cells[number]
        printed = _magics_in(cell.master.released) if cell.master else ()
        typed = _magics_in(self.source(number, hidden=False))
        return next((magic for magic in typed if magic not in printed), None)


def script_of(lab: str, placed: Sequence[Placed], files: Mapping[str, bytes]) -> Script:
    """Return the code cells down to the last test. One that was put back gets a number beyond the file's."""
    beyond = max((cell.own.number for cell in placed if cell.own), default=0) + 1
    tests = [place for place, cell in enumerate(placed) if cell.fixed and cell.fixed.role == "test"]
    last_test = max(tests, default=-1)
    cells = {}
    for place, cell in enumerate(placed[: last_test + 1]):
        graded = cell.fixed or cell.own
        if graded and graded.kind == "code":
            number = cell.own.number if cell.own else beyond + place
            cells[number] = cell
    return Script(lab, cells, files)


@lru_cache(maxsize=1024)
def _magics_in(source: str) -> tuple[str, ...]:
    """Return the magics and shell lines that are not run, but for those that only show something."""
    source = _without_magics(source)
    parts = parts_of(source)
    if parts:
        # `parts_of` puts a call of IPython in the place of each magic.
        python = "\n".join(part.text for part in parts)
        pairs = zip(source.split("\n"), python.split("\n"), strict=False)
        magics = [typed.strip() for typed, translated in pairs if "get_ipython()." in translated]
    else:
        magics = source.split()[:1]  # a cell magic
    return tuple(magic for magic in magics if not _SHOWS_ONLY.fullmatch(magic))


def _without_magics(source: str) -> str:
    """Replace the magics that change what later cells see with Python that does the same."""
    if written := _WRITEFILE.fullmatch(source):
        append_flag, path, body = written.groups()
        mode = "a" if append_flag else "w"
        text = body.removesuffix("\n") + "\n"
        write = f"with open({path!r}, {mode!r}) as _file: _file.write({text!r})"
        return f"{write}\n__import__('importlib').invalidate_caches()"
    if _BARE_MAGIC.fullmatch(source.strip()) and not _is_python(source.strip()):
        source = "%" + source.strip()
    if "%" not in source:
        return source
    for magic, code in _LINE_MAGICS.items():
        source = re.sub(rf"^{magic} *$", code, source, flags=re.MULTILINE)
    return source


def _is_python(source: str) -> bool:
    return all(part.body is not None for part in parts_of(source))
