"""Fetching a model, from a stand-in for the hub on the loopback interface."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

COMMIT = "a" * 40
FILES = {"config.json": b"{}", "model.safetensors": b"weights", "model.bin": b"a second copy"}
FETCH = """
from autograder.grading import worker_setup
worker_setup._HUB_SECONDS = {seconds}
print(*sorted(path.name for path in worker_setup.fetch_model("clinic/tiny").iterdir()))
"""


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += "clinic/tiny" in self.path
        if self.server.silent:
            self.server.closing.wait()
            return
        if "/resolve/" in self.path:
            body = FILES[self.path.rpartition("/")[2]]
        elif "/tree/" in self.path:
            listing = [
                {"type": "file", "path": name, "size": len(FILES[name]), "oid": name} for name in FILES
            ]
            body = json.dumps(listing).encode()
        else:
            body = json.dumps({"id": "clinic/tiny", "sha": COMMIT}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests, server.silent, server.closing = 0, False, threading.Event()
        variables = {"HF_HOME": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        variables["PYTHONPATH"] = os.environ.get("PYTHONPATH", "")

        def fetch(seconds=10):
            command = [sys.executable, "-c", FETCH.format(seconds=seconds)]
            return subprocess.run(command, env=variables, capture_output=True, text=True, timeout=120)

        server.fetch = fetch
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.closing.set()
        server.shutdown()


def test_a_hub_that_never_answers_is_asked_once_and_gives_an_error(hub):
    hub.silent = True
    assert "CourseError: Can't download the model clinic/tiny: Got: ReadTimeout" in hub.fetch(0.3).stderr
    assert hub.requests == 1


def test_a_cached_model_needs_no_request_and_a_partial_one_is_completed(hub, tmp_path):
    assert hub.fetch().stdout == "config.json model.safetensors\n"
    weights = next(tmp_path.rglob("model.safetensors"))
    weights.resolve().unlink()
    weights.unlink()
    assert hub.fetch().stdout == "config.json model.safetensors\n"

    hub.requests, hub.silent = 0, True
    cached = hub.fetch()
    assert (cached.stdout, cached.stderr, hub.requests) == ("config.json model.safetensors\n", "", 0)
