"""Starts a Jupyter server that has nbgrader's formgrader, on this machine only."""

import os
import sys
from typing import NoReturn
from urllib.parse import quote

from autograder.course import Course

# Formgrader needs none of these, and most would run a student's notebook unconfined at one click.
_UNWANTED = [
    "jupyter_lsp",
    "jupyter_server_terminals",
    "jupyterlab",
    "notebook",
    "notebook_shim",
    "nbgrader.server_extensions.assignment_list",
    "nbgrader.server_extensions.course_list",
    "nbgrader.server_extensions.validate_assignment",
]


def serve(course: Course, lab: str | None, port: int, browser: bool) -> NoReturn:
    """Replace this process with the server, which prints its address and the token to log in with."""
    exchange = course.state / "exchange"
    exchange.mkdir(parents=True, exist_ok=True)
    extensions = dict.fromkeys(_UNWANTED, False) | {"nbgrader.server_extensions.formgrader": True}
    page = ""
    if lab:
        # Open the lab's one notebook. An adopted lab may have several, so open the page that lists them.
        page = f"/{quote(lab)}" if course.is_adopted(lab) else f"/{quote(lab)}/{quote(lab)}"
    options = {
        "ServerApp.ip": "127.0.0.1",
        "ServerApp.port": port,
        "ServerApp.open_browser": browser,
        "ServerApp.default_url": f"/formgrader/gradebook{page}",
        "ServerApp.root_dir": course.root,
        "ServerApp.allow_root": True,
        "ServerApp.log_level": "WARN",
        "ServerApp.jpserver_extensions": extensions,
        # Formgrader would limit the login to the first page's folder, which leaves out its own data.
        "IdentityProvider.cookie_options": {"path": "/"},
        # Nothing here uses an exchange, but without one every page logs an error.
        "Exchange.root": exchange,
    }
    # The server has the gradebook open from its start, by which a regrade knows that it is running.
    os.set_inheritable(os.open(course.gradebook, os.O_RDONLY), True)
    os.chdir(course.root)  # where nbgrader looks for its configuration
    arguments = [f"--{name}={value}" for name, value in options.items()]
    os.execv(sys.executable, [sys.executable, "-P", "-m", "jupyter_server", *arguments])
