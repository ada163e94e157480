"""Which other programs have the gradebook open. Formgrader does, for as long as it runs."""

import os
from pathlib import Path

import psutil


def readers(gradebook: Path) -> set[str]:
    """Return a name for each other process that has the gradebook open.

    No later process gets the same name.
    """
    path = str(gradebook.resolve())
    return {
        f"{process.pid}@{process.info['create_time']:.0f}"
        for process in psutil.process_iter(["open_files", "create_time"])
        if process.pid != os.getpid() and any(file.path == path for file in process.info["open_files"] or ())
    }
