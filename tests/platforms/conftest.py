"""A GitHub on the loopback interface: its REST API, git over HTTP, and a runner for workflows."""

import base64
import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
import yaml

from autograder.master.versions import student_version

TOKEN = "github_pat_only_for_this_server"
ZEROS = "0" * 40


def git(folder, *args, date="2027-01-01T00:00:00Z"):
    """As a student would run it."""
    variables = {"GIT_CONFIG_GLOBAL": os.devnull}
    for role in ("AUTHOR", "COMMITTER"):
        variables |= {f"GIT_{role}_NAME": "S", f"GIT_{role}_EMAIL": "s@example.org", f"GIT_{role}_DATE": date}
    command = ["git", "-C", folder, *args]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, check=True)
    return done.stdout.strip()


@dataclass
class Repo:
    bare: Path
    work: Path
    details: dict
    activity: list = field(default_factory=list)  # oldest first
    roles: dict = field(default_factory=dict)  # of its direct collaborators
    invitations: list = field(default_factory=list)

    def git(self, *args):
        return git(self.bare, *args)

    def accept(self, user):
        (invitation,) = [sent for sent in self.invitations if sent["invitee"]["login"] == user]
        self.invitations.remove(invitation)
        self.roles[user] = "write"

    def student_git(self, *args):
        return git(self.work, *args)

    def push(self, at, files=(), date="2020-01-01T00:00:00Z", amend=False, recorded=True):
        """Commit `files` (None removes one) with the date `date`, and push at the time `at`."""
        for name, content in dict(files).items():
            path = self.work / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        before = self.git("for-each-ref", "--format=%(objectname)", "refs/heads/main") or ZEROS
        git(self.work, "add", "--all")
        git(self.work, "commit", "--allow-empty", "-m", "Work", *["--amend"] * amend, date=date)
        git(self.work, "push", "--force", "origin", "HEAD:main")
        after = git(self.work, "rev-parse", "HEAD")
        kind = "branch_creation" if before == ZEROS else "force_push" if amend else "push"
        if recorded:
            record = {"before": before, "after": after, "timestamp": at, "activity_type": kind}
            self.activity.append(
                {"id": len(self.activity), "ref": "refs/heads/main", "actor": None, **record}
            )
        return after


class Hub(ThreadingHTTPServer):
    token = TOKEN
    page_size = 2

    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), Handler)
        self.root, self.url = root, f"http://127.0.0.1:{self.server_port}"
        self.repos, self.renamed, self.asked = {}, {}, []
        self.accounts, self.members = {}, set()  # each account's type; who belongs to the organisation
        self.write_times = []
        self.lost_replies = 0  # so many writes take effect, and are then answered with 502
        self.faults = defaultdict(list)  # by the end of a path: replies to give before the real one

    def create(self, name, template=None, **details):
        bare, work = self.root / "school" / f"{name}.git", self.root / "laptops" / name
        if template:
            git(self.root, "clone", "--bare", template, bare)
        else:
            git(self.root, "init", "--bare", "--initial-branch=main", "--template=", bare)
        git(self.root, "clone", "--template=", bare, work)
        known = {"full_name": f"school/{name}", "clone_url": f"{self.url}/school/{name}.git"}
        known |= {"default_branch": "main", "private": True, "archived": False}
        self.repos[name.lower()] = Repo(bare, work, known | details)
        return self.repos[name.lower()]

    def fail(self, ending, status, message="", times=1, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        self.faults[ending] += [(status, {"message": message}, headers)] * times


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def do_GET(self):
        url = urlsplit(self.path)
        self.server.asked.append(self.path)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        for ending, replies in self.server.faults.items():
            if url.path.endswith(ending) and replies:
                return self.reply(*replies.pop(0))
        return self.serve_git(url) if ".git/" in url.path else self.reply(*self.api(url))

    do_POST = do_PUT = do_DELETE = do_GET

    def api(self, url):
        hub = self.server
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {"message": "Bad credentials"}
        if kind := hub.accounts.get(login := url.path.removeprefix("/users/").lower()):
            return 200, {"login": login, "type": kind}
        match = re.fullmatch(r"/repos/school/([^/]+)(?:/(\w+))?(?:/([\w-]+))?", url.path)
        if match and match[1] in hub.renamed:
            return 301, {"message": "Moved"}, {"Location": f"{hub.url}/repos/school/{hub.renamed[match[1]]}"}
        repo = match and hub.repos.get(match[1].lower())
        if not repo:
            return 404, {"message": "Not Found"}
        if self.command != "GET":
            return self.write(repo, match[2], match[3])
        if not match[2]:
            return 200, repo.details
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        pushes = [each for each in reversed(repo.activity) if each["ref"] == query.get("ref", each["ref"])]
        users = [{"login": user, "type": "User", "role_name": role} for user, role in repo.roles.items()]
        records = {"activity": pushes, "collaborators": users, "invitations": repo.invitations}[match[2]]
        start = int(query.get("after", "cursor0").removeprefix("cursor"))
        end = start + hub.page_size
        link = f'<{hub.url}{url.path}?{urlencode(query | {"after": f"cursor{end}"})}>; rel="next"'
        return 200, records[start:end], {"Link": link} if end < len(records) else {}

    def write(self, repo, what, which):
        hub, now = self.server, time.monotonic()
        hub.write_times.append(now)
        if any(
            sum(now - then < span for then in hub.write_times) > most
            for span, most in ((60, 80), (3600, 500))
        ):
            return 403, {"message": "You have exceeded a secondary rate limit"}
        change = {
            ("POST", "generate"): self.generate,
            ("PUT", "collaborators"): self.invite,
            ("DELETE", "invitations"): self.withdraw,
        }[self.command, what]
        reply = change(repo, which, json.loads(self.body or "{}"))
        if hub.lost_replies:
            hub.lost_replies -= 1
            return 502, {"message": "Bad Gateway"}
        return reply

    def generate(self, template, _, body):
        if not template.details.get("is_template") or body.get("owner") != "school":
            return 422, {"message": "Could not clone"}
        if body["name"].lower() in self.server.repos:
            return 422, {"message": "Could not clone: Name already exists on this account"}
        details = {"private": body.get("private", False), "template_repository": template.details}
        return 201, self.server.create(body["name"], template.bare, **details).details

    def invite(self, repo, user, body):
        assert body == {"permission": "push"}
        hub, invitee = self.server, {"login": user.lower(), "type": "User"}
        if user.lower() not in hub.accounts:
            return 404, {"message": "Not Found"}
        if user.lower() in hub.members or user.lower() in repo.roles:
            repo.roles[user.lower()] = "write"
            return 204, b""
        if not any(sent["invitee"] == invitee for sent in repo.invitations):
            repo.invitations.append({"id": len(hub.write_times), "invitee": invitee, "expired": False})
        return 201, repo.invitations[-1]

    def withdraw(self, repo, number, _):
        repo.invitations = [sent for sent in repo.invitations if sent["id"] != int(number)]
        return 204, b""

    def serve_git(self, url):
        if (
            self.headers["Authorization"]
            != "Basic " + base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
        ):
            return self.reply(401, {}, {"WWW-Authenticate": 'Basic realm="GitHub"'})
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REMOTE_USER": "staff",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        output = subprocess.run(
            ["git", "http-backend"], env=variables, input=self.body, capture_output=True
        ).stdout
        head, body = output.split(b"\r\n\r\n", 1)
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return self.reply(int(headers.pop("Status", "200")[:3]), body, headers)

    def reply(self, status, body, headers=None):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {**(headers or {}), "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Every command that a test runs is pointed here."""
    (tmp_path / "github").mkdir()
    with Hub(tmp_path / "github") as server:
        monkeypatch.setenv("GITHUB_API_URL", server.url)
        monkeypatch.setenv("GH_TOKEN", TOKEN)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def clock(monkeypatch):
    """Sleeping takes no time, and nothing else takes any. Gives the list of sleeps."""
    sleeps, sleep = [], time.sleep
    # subprocess polls with sleeps of at most 0.05 s.
    monkeypatch.setattr(
        time, "sleep", lambda seconds: sleeps.append(seconds) if seconds > 0.05 else sleep(seconds)
    )
    monkeypatch.setattr(time, "monotonic", lambda: sum(sleeps))
    return sleeps


@pytest.fixture
def cli(toy, monkeypatch, capsys):
    """Runs a command in this process, which saves its start-up. Gives the exit status and all output."""
    from autograder.cli import main

    monkeypatch.chdir(toy.root)

    def run(*args):
        monkeypatch.setattr(sys, "argv", ["autograder", *map(str, args)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, "".join(capsys.readouterr())

    return run


@pytest.fixture
def released(toy):
    """The toy course with its release, made without the gate, which has its own tests."""
    shutil.copytree(toy.root / "source/toy", toy.root / "release/toy")
    toy.save("release/toy/toy.ipynb", student_version("toy", toy.course.master("toy")))
    return toy


@dataclass
class Job:
    passed: bool
    log: str
    summary: str
    outputs: dict


class Actions:
    """Executes a workflow's own `run` steps. Actions are imitated, and every cache is a hit."""

    def __init__(self, root):
        self.root, self.artifacts, self.count = root, root / "artifacts", 0

    def starts(self, workflow, name, context):
        return evaluate(yaml.safe_load(Path(workflow).read_text())["jobs"][name].get("if", "true"), context)

    def run(self, workflow, name, repository, context):
        document = yaml.safe_load(Path(workflow).read_text())
        job, context = document["jobs"][name], dict(context)
        self.count += 1
        home = self.root / f"runner{self.count}"
        (home / "work").mkdir(parents=True)
        summary, output, log = home / "summary", home / "output", ""
        summary.touch()
        variables = {name: value for name, value in os.environ.items() if not name.endswith("_TOKEN")}
        variables |= {"HOME": str(home), "GITHUB_STEP_SUMMARY": str(summary), "GITHUB_OUTPUT": str(output)}
        variables |= {"GITHUB_REPOSITORY": f"school/{repository.stem}", "GITHUB_REF_NAME": "main"}
        assert self.starts(workflow, name, context)
        for step in job["steps"]:
            if not evaluate(step.get("if", "true"), context):
                continue
            output.write_text("")
            if "uses" in step:
                self.imitate(
                    step["uses"].split("@")[0], filled(step.get("with", {}), context), home, repository
                )
                passed = True
            else:
                own = filled(document.get("env", {}) | step.get("env", {}), context)
                command = ["bash", "-eo", "pipefail", "-c", step["run"]]
                done = subprocess.run(
                    command, cwd=home / "work", env=variables | own, capture_output=True, text=True
                )
                log, passed = log + done.stdout + done.stderr, done.returncode == 0
            for key, value in (line.split("=", 1) for line in output.read_text().splitlines()):
                context[f"steps.{step.get('id')}.outputs.{key}"] = value
            if not passed:
                break
        return Job(passed, log, summary.read_text(), filled(job.get("outputs", {}), context))

    def imitate(self, action, inputs, home, repository):
        if action == "actions/checkout":
            git(home, "clone", repository, "work")
        elif action in ("actions/cache", "actions/cache/restore"):
            folder = home / inputs["path"].removeprefix("~/") / "bin"
            folder.mkdir(parents=True)
            for name, arguments in {"python": "", "autograder": "-m autograder"}.items():
                (folder / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" {arguments} "$@"\n')
                (folder / name).chmod(0o755)
            (home / "output").write_text("cache-hit=true\n")
        elif action == "actions/upload-artifact":
            path, artifact = home / "work" / inputs["path"], self.artifacts / inputs["name"]
            artifact.mkdir(parents=True, exist_ok=inputs["overwrite"] == "True")
            for file in path.iterdir() if path.is_dir() else [path]:
                shutil.copy(file, artifact)
        elif action == "actions/download-artifact":
            for artifact in self.artifacts.glob(inputs.get("name") or inputs["pattern"]):
                inner = "" if "name" in inputs else artifact.name
                shutil.copytree(artifact, home / "work" / inputs.get("path", "") / inner, dirs_exist_ok=True)
        else:
            assert action == "actions/setup-python"


def evaluate(expression, context):
    def translate(token):
        operators = {"||": " or ", "&&": " and ", "!": " not ", "!=": "!=", "true": "True"}
        text = token[0]
        return text if text[0] == "'" else operators.get(text) or repr(context.get(text, ""))

    expression = re.sub(r"^\$\{\{|\}\}$|hashFiles\(.*?\)", "", expression).strip() or "''"
    return eval(re.sub(r"'[^']*'|\|\||&&|!=?|[a-z][\w.-]*", translate, expression).strip())


def filled(values, context):
    def fill(value):
        return re.sub(r"\$\{\{.*?\}\}", lambda match: str(evaluate(match[0], context)), str(value))

    return {name: fill(value) for name, value in values.items()}


@pytest.fixture
def actions(tmp_path):
    return Actions(tmp_path / "actions")
