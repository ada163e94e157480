"""Starts a Jupyter server that has nbgrader's formgrader, on this machine only."""

import os
import sys
from typing import NoReturn
from urllib.parse import quote

from autograder.course import Course


def serve(course: Course, lab: str | None, port: int, browser: bool) -> NoReturn:
    """Becomes that server. It prints its address, with the token that lets the instructor in."""
    page = "/formgrader/gradebook" + (f"/{quote(lab)}" * 2 if lab else "")
    options = {
        "ip": "127.0.0.1",
        "port": port,
        "open_browser": browser,
        "default_url": page,
        "root_dir": course.root,
        "allow_root": True,
        "jpserver_extensions": "nbgrader.server_extensions.formgrader=True",
    }
    os.chdir(course.root)  # where nbgrader looks for its configuration
    arguments = [f"--ServerApp.{name}={value}" for name, value in options.items()]
    os.execv(sys.executable, [sys.executable, "-P", "-m", "jupyter_server", *arguments])
