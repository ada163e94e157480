"""Runs a notebook's statements one after another in one namespace, as Jupyter would without a screen."""

import os
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from autograder.no_gpu import run_cuda_on_cpu
from autograder.program import LAST_VALUE, Step, new_namespace, run_step


class RunningNotebook:
    """The state of a notebook that is being run, in the working folder."""

    def __init__(self) -> None:
        self.namespace = new_namespace({})
        self._cell: int | None = None
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.show = _close_figures  # type: ignore[attr-defined]

    def run(self, step: Step) -> Any:
        """Run a statement or a whole cell. Return the value that Jupyter would show under it, or None."""
        if step.cell != self._cell:
            self._cell = step.cell
            _close_figures()
        run_cuda_on_cpu(step.source)
        # A stand-in reads the notebook's variables, and sets only the one that it stands in for.
        run_step(step, self.namespace, self.namespace, keep_last=True)
        value = self.namespace.pop(LAST_VALUE, None)
        return None if step.source.rstrip().endswith(";") else value


def copy_files(files: Mapping[str, Path], folder: Path) -> None:
    """Put the lab's files into a working folder, each at its relative path."""
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / name)


def import_from_working_folder() -> None:
    """Let `import helpers` find a module among the lab's files."""
    sys.dont_write_bytecode = True
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())


def _close_figures(*args: object, **kwargs: object) -> None:
    """Make the next plot start a new figure, as Jupyter does after `plt.show()` and after each cell."""
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
