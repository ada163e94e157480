"""Classroom 50's grader for one lab. It holds only the visible checks, since this folder is public."""

import sys
from pathlib import Path

if __name__ == "__main__":
    checks = Path(__file__).resolve().parent / "checks"
    # First on the path, or this file would be taken for the package of the same name.
    sys.path.insert(0, str(checks))
    from autograder.student.classroom50 import main

    main(checks)
