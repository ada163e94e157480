"""git's plumbing on bare repositories. Nothing is checked out, so no hook, filter or link takes effect."""

import base64
import os
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path, PurePosixPath

from autograder.intake.entries import Entry, is_clutter

STAFF_NAME, STAFF_EMAIL = "Course staff", "staff@course.invalid"
_TIMEOUT = 600


class GitError(Exception):
    """git failed. The message is the last thing that it said."""


@dataclass(frozen=True)
class Git:
    """Runs git in one folder, as the course's staff and without hooks."""

    folder: Path
    settings: Mapping[str, str] = field(default_factory=dict, repr=False)

    def run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        """Run a git command and return its output. Raise `GitError` if it fails."""
        # Clones keep what a student overwrote by force, so they are never pruned.
        settings = {"core.hooksPath": os.devnull, "commit.gpgSign": "false", "gc.auto": "0", **self.settings}
        # Inside a hook of the course's own repository, these would point git there.
        local = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")
        variables = {name: value for name, value in os.environ.items() if name not in local}
        variables |= {"GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_COUNT": str(len(settings))}
        for index, (key, value) in enumerate(settings.items()):
            variables |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        for role in ("AUTHOR", "COMMITTER"):
            variables |= {f"GIT_{role}_NAME": STAFF_NAME, f"GIT_{role}_EMAIL": STAFF_EMAIL}
        try:
            done = subprocess.run(
                ["git", *arguments],
                cwd=self.folder,
                env=variables,
                input=stdin,
                capture_output=True,
                timeout=_TIMEOUT,
            )
        except subprocess.TimeoutExpired as error:
            raise GitError(f"git {arguments[0]} took over {_TIMEOUT} seconds.") from error
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().split("\n")
            causes = [line.strip() for line in said if line.startswith(("fatal:", "remote:", " !"))]
            raise GitError(f"git {arguments[0]} failed: {' '.join(causes[:3] or said[-1:])}")
        return done.stdout

    def text(self, *arguments: str, stdin: bytes = b"") -> str:
        """Run a git command and return its output as stripped text."""
        return self.run(*arguments, stdin=stdin).decode(errors="replace").strip()

    def find_commit(self, name: str) -> str | None:
        """Return the id of the commit that `name` stands for, or None if this copy lacks it."""
        reply = self.text("cat-file", "--batch-check", stdin=f"{name}^{{commit}}\n".encode())
        return None if reply.endswith(" missing") else reply.split()[0]

    def dated_commits(self, *revisions: str) -> list[tuple[str, datetime]]:
        """Return the branch's own commits, newest first, with the dates that their makers gave them."""
        lines = self.text("rev-list", "--first-parent", "--timestamp", *revisions, "--").splitlines()
        now = datetime.now(UTC).timestamp()
        pairs = [line.split() for line in lines]
        return [(commit, datetime.fromtimestamp(int(min(int(time), now)), UTC)) for time, commit in pairs]

    def files(self, commit: str) -> dict[Entry, str]:
        """Return what intake would find in a checkout of the commit, and the id of each file's content."""
        return dict(self._files(commit))

    def _files(self, commit: str) -> Iterator[tuple[Entry, str]]:
        for line in self.run("ls-tree", "-r", "-z", "--long", commit).split(b"\0")[:-1]:
            details, name = line.decode(errors="replace").split("\t", 1)
            mode, kind, blob, size = details.split()
            if kind == "blob" and not any(not part or is_clutter(part) for part in name.split("/")):
                reader = None if mode == "120000" else partial(self.run, "cat-file", "blob", blob)
                yield Entry(PurePosixPath(name), int(size), reader), blob


def mirror(folder: Path, url: str, token: str) -> Git:
    """Make or update a bare copy of every branch at `url`."""
    folder.mkdir(parents=True, exist_ok=True)
    # Passed in the environment, so the token is in no file and on no command line.
    login = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    settings = {"remote.origin.url": url, f"http.{url}.extraHeader": f"Authorization: Basic {login}"}
    git = Git(folder, settings | {"credential.helper": "", "safe.bareRepository": "all"})
    git.run("init", "--quiet", "--bare", "--template=", ".")
    git.run("fetch", "--quiet", "--prune", "--no-tags", "origin", "+refs/heads/*:refs/heads/*")
    return git
