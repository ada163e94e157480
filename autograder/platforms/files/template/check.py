"""Reads your notebook as the grader will, and runs its visible checks. Run it with: python check.py"""

import sys
from pathlib import Path

if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("This needs Python 3.11 or newer.")
    here = Path(__file__).resolve().parent
    # In place of this folder, so that no file of yours is taken for a library.
    sys.path[:] = [str(here / ".checks"), *(path for path in sys.path if Path(path).resolve() != here)]
    from autograder.student.classroom import main

    sys.exit(main(here, here / ".checks"))
