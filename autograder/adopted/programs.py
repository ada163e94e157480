"""Turns a notebook's cells, and the files that go with it, into a program that a worker runs."""

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from autograder.adopted.order import Placed
from autograder.intake.run_order import program_of_cells
from autograder.lab import Cell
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
_LINE_MAGICS = {
    r"%run +-i +(\S+\.py)": r'exec(open("\1").read())',
    r"%run +(\S+\.py)": r'globals().update(__import__("runpy").run_path("\1", run_name="__main__"))',
    r"%cd +(\S+)": r'__import__("os").chdir("\1")',
    r"%pylab\b.*": "import matplotlib, numpy, pylab; from pylab import *; from numpy import *",
}


@dataclass(frozen=True)
class Script:
    """The code cells of a notebook as it is graded."""

    lab: str
    cells: Mapping[int, Placed]  # by the number that a cell has when it runs
    files: Mapping[str, bytes]  # those that a worker does not get from the master's folder

    def source(self, number: int, hidden: bool) -> str:
        cell = self.cells[number]
        if cell.fixed:
            return cell.fixed.tested if hidden else cell.fixed.released
        assert cell.own
        return cell.own.source

    def program(self, numbers: Sequence[int], hidden: bool) -> Program:
        """Return the program that runs these cells, with or without the hidden tests."""
        cells = [Cell(number, "code", _without_magics(self.source(number, hidden))) for number in numbers]
        program = program_of_cells(self.lab, cells)
        encoded = {name: base64.b64encode(content).decode() for name, content in self.files.items()}
        steps = [Step(_PREPARATION.format(files=encoded), 0, 1, ())]
        for step in program.steps:
            steps += [_WATCH_STDERR, step, _READ_STDERR] if self.fails_on_stderr(step.cell) else [step]
        return replace(program, steps=tuple(steps))

    def fails_on_stderr(self, number: int) -> bool:
        test = self.cells[number].fixed
        return bool(test and test.role == "test" and _WRITES_STDERR.search(test.tested))


def script_of(lab: str, placed: Sequence[Placed], files: Mapping[str, bytes]) -> Script:
    """Return the code cells down to the last test. One that was put back gets a number beyond the file's."""
    beyond = max((cell.own.number for cell in placed if cell.own), default=0) + 1
    tests = [place for place, cell in enumerate(placed) if cell.fixed and cell.fixed.role == "test"]
    cells = {}
    for place, cell in enumerate(placed[: max(tests, default=-1) + 1]):
        typed = cell.fixed or cell.own
        if typed and typed.kind == "code":
            cells[cell.own.number if cell.own else beyond + place] = cell
    return Script(lab, cells, files)


def _without_magics(source: str) -> str:
    if written := _WRITEFILE.fullmatch(source):
        text, mode = written[3].removesuffix("\n") + "\n", "a" if written[1] else "w"
        write = f"with open({written[2]!r}, {mode!r}) as _file: _file.write({text!r})"
        return f"{write}\n__import__('importlib').invalidate_caches()"
    for magic, code in _LINE_MAGICS.items() if "%" in source else ():
        source = re.sub(rf"^{magic} *$", code, source, flags=re.MULTILINE)
    return source
