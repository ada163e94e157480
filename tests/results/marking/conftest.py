"""The toy course with a rubric for its first question, a marking server for it, and markers who use it."""

import html
import json
import re
import socket
import subprocess
import sys

import pytest

from autograder.marking.app import create_app
from autograder.marking.markers import Team

RUBRIC = """=== RUBRIC ITEMS ===

**The reason**

- 2 points: Names the outlier.
  - For markers: Accept skew.
- 1 point: Says which way the mean moves.

**The example**

- 2 points: Gives an example.
=== END MARK SCHEME ==="""
ANSWERS = {
    "s01": "One outlier drags the mean up, as with doses of 1, 1 and 100.",
    "s02": "Capitals matter a lot in any note.",
    "s03": "One outlier drags the mean up.",
    "s04": "One outlier drags the mean.",
}


@pytest.fixture
def answered(term):
    """Four students with 15 for code, and an answer to reflection_1, whose items are worth 2, 1 and 2."""
    with term.master() as cells:
        (cell,) = [cell for cell in cells if cell["id"] == "reflection_1"]
        cell["source"] = cell["source"].replace("=== END MARK SCHEME ===", RUBRIC)
    term.write(
        "roster.csv", "id,name\n" + "".join(f"{student},Synthetic {student[1:]}\n" for student in ANSWERS)
    )
    for student, text in ANSWERS.items():
        term.hand_in(student, reflection_1=text)
    term.grade()
    term.answers, term.team = ANSWERS, Team(term.root)
    return term


class Server:
    """`autograder mark`, in a process of its own."""

    def __init__(self, root):
        self.root, self.process = root, None
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

    def start(self, *options):
        command = [sys.executable, "-m", "autograder", "mark", "--no-browser", "--port", str(self.port)]
        self.process = subprocess.Popen(
            [*command, *options], cwd=self.root, stdout=subprocess.PIPE, text=True
        )
        self.link = re.search(r"http\S+", self.process.stdout.readline())[0]
        self.address = re.match(r"\w+://[^/]+", self.link)[0]
        return self

    def kill(self):
        if self.process and self.process.poll() is None:
            self.process.kill()
            self.process.communicate()


@pytest.fixture
def server(answered):
    started = Server(answered.root)
    yield started
    started.kill()


class Client:
    """A marker who makes the pages' requests. `session` is Flask's test client, or one of requests."""

    def __init__(self, session, marker, address=""):
        self.session, self.marker, self.address = session, marker, address
        self.get(f"/?token={marker.token}")

    def get(self, path):
        follow = {} if self.address else {"follow_redirects": True}
        return self.session.get(self.address + path, **follow)

    def submit(self, path, **fields):
        return self.session.post(self.address + path, data={"form_token": self.marker.form_token, **fields})

    def open(self, path):
        """What an answer's page gives its script; None for any other page."""
        text = self.get(path).text
        found = {
            name: html.unescape(value) for name, _, value in re.findall(r"data-(\w+)=(['\"])(.*?)\2", text)
        }
        if "status" not in found:
            return None
        items = re.findall(r'name="item" value="(\w+)"', text)
        return found | json.loads(found["status"]) | {"text": text, "items": items}

    def save(self, page, **draft):
        body = {name: page[name] for name in ("version", "seen", "out_of")} | draft
        headers = {"X-Form-Token": self.marker.form_token}
        return self.session.post(self.address + page["url"], json=body, headers=headers)


@pytest.fixture
def sign_in(answered):
    """Gives the instructor, or a new marker of that name, a client of the application in this process."""
    app = create_app(answered.root)

    def client(name=None, session=None, address=""):
        marker = answered.team.add(name) if name else answered.team.instructor()
        return Client(session or app.test_client(), marker, address)

    client.app = app
    yield client
    for desk in app.extensions["office"].desks.values():
        desk.close()
