"""The little that is asked of GitHub's REST API: repositories, who may use them, and when pushes arrived."""

import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, TypeVar
from urllib.parse import urlencode, urlsplit

import requests
from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter, ValidationError

from autograder.errors import CourseError

T = TypeVar("T")
CommitId = Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")]
_ATTEMPTS = 4
_LONGEST_WAIT = 15 * 60
# GitHub allows 80 creating requests a minute and 500 an hour, and asks for a second between them.
_SECONDS_BETWEEN_WRITES, _WRITES_AN_HOUR = 1, 500


class GitHubError(Exception):
    """GitHub failed or refused for one repository. Others may still work."""


class _Named(BaseModel):
    full_name: str


class Repository(_Named):
    clone_url: str
    default_branch: str
    private: bool
    archived: bool = False
    is_template: bool = False
    template_repository: _Named | None = None  # the one that it was made from


class Account(BaseModel):
    login: str
    type: str = "User"
    role_name: str = ""  # in a repository's list of collaborators


class Invitation(BaseModel):
    id: int
    invitee: Account | None
    expired: bool = False


class Push(BaseModel):
    """Any change to a branch: a push, a forced one, a merge, or its creation or deletion."""

    before: CommitId
    after: CommitId
    timestamp: AwareDatetime


@dataclass(frozen=True)
class _Bearer:
    """Adds the token to a request. It is passed as `auth`, since a .netrc would override a plain header."""

    token: str

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self.token}"
        return request


class GitHub:
    """A client that several threads may share. It asks one thing at a time, as GitHub's rate limits want."""

    def __init__(self, url: str, token: str, wait: Callable[[float], None] = time.sleep) -> None:
        parts = urlsplit(url)
        local = parts.scheme == "http" and parts.hostname in ("127.0.0.1", "localhost", "::1")
        if not (local or (parts.scheme == "https" and parts.hostname)):
            raise CourseError(f"The API's address must start with https://, and {url!r} does not.")
        if not (token.isascii() and token.isprintable()):
            raise CourseError("GH_TOKEN holds characters that no token has. Copy it again.")
        self.token, self._url, self._wait = token, url.rstrip("/"), wait
        self._session, self._lock = requests.Session(), threading.Lock()
        self._session.auth = _Bearer(token)
        self._session.headers["Accept"] = "application/vnd.github+json"
        self._session.headers["X-GitHub-Api-Version"] = "2022-11-28"
        self._stopped: CourseError | None = None
        self._write_times: deque[float] = deque(maxlen=_WRITES_AN_HOUR)

    def repository(self, name: str) -> Repository | None:
        """Return OWNER/NAME, or None if it is missing or hidden from the token: GitHub doesn't say which."""
        reply = self._ask("GET", f"{self._url}/repos/{name}")
        return None if reply.status_code == 404 else _parsed(reply, TypeAdapter(Repository))

    def pushes(self, repository: Repository) -> list[Push]:
        """Return the pushes to the default branch, newest first, or none if the server keeps no record."""
        query = urlencode({"ref": f"refs/heads/{repository.default_branch}", "per_page": 100})
        reply = self._ask("GET", self._address(repository, f"activity?{query}"))
        return [] if reply.status_code == 404 else self._all_pages(reply, TypeAdapter(list[Push]))

    def has_user(self, name: str) -> bool:
        """Tell whether a person's account has this name."""
        reply = self._ask("GET", f"{self._url}/users/{name}")
        return reply.status_code != 404 and _parsed(reply, TypeAdapter(Account)).type == "User"

    def collaborators(self, repository: Repository) -> list[Account]:
        """Return those who were given this very repository, and have accepted it."""
        reply = self._ask("GET", self._address(repository, "collaborators?affiliation=direct&per_page=100"))
        return self._all_pages(reply, TypeAdapter(list[Account]))

    def invitations(self, repository: Repository) -> list[Invitation]:
        """Return the invitations that are unanswered, expired ones too."""
        reply = self._ask("GET", self._address(repository, "invitations?per_page=100"))
        return self._all_pages(reply, TypeAdapter(list[Invitation]))

    def generate(self, template: Repository, name: str) -> Repository:
        """Make the private repository `name`, which is OWNER/NAME, from a template."""
        owner, _, own_name = name.partition("/")
        body: dict[str, str | bool] = {"owner": owner, "name": own_name, "private": True}
        reply = self._ask("POST", self._address(template, "generate"), body)
        # An attempt whose reply was lost may have made it, and then the next finds the name taken.
        if not reply.ok and (made := self.repository(name)):
            return made
        return _parsed(reply, TypeAdapter(Repository))

    def invite(self, repository: Repository, user: str) -> bool:
        """Let a user push, and return whether they must accept. The organisation's members need not."""
        reply = self._ask("PUT", self._address(repository, f"collaborators/{user}"), {"permission": "push"})
        _require_ok(reply)
        return reply.status_code == 201

    def withdraw(self, repository: Repository, invitation: Invitation) -> None:
        """Delete an invitation."""
        _require_ok(self._ask("DELETE", self._address(repository, f"invitations/{invitation.id}")))

    def _address(self, repository: Repository, path: str) -> str:
        return f"{self._url}/repos/{repository.full_name}/{path}"

    def _all_pages(self, reply: requests.Response, shape: TypeAdapter[list[T]]) -> list[T]:
        items = _parsed(reply, shape)
        while url := reply.links.get("next", {}).get("url"):
            if urlsplit(url)[:2] != urlsplit(self._url)[:2]:
                raise GitHubError("GitHub's next page is on another host, which is not given the token.")
            reply = self._ask("GET", url)
            items += _parsed(reply, shape)
        return items

    def _ask(self, method: str, url: str, body: Mapping[str, str | bool] | None = None) -> requests.Response:
        with self._lock:
            if self._stopped:
                raise self._stopped
            try:
                return self._ask_with_retries(method, url, body)
            except CourseError as error:
                self._stopped = error
                raise

    def _ask_with_retries(
        self, method: str, url: str, body: Mapping[str, str | bool] | None
    ) -> requests.Response:
        for attempt in range(_ATTEMPTS):
            last = attempt == _ATTEMPTS - 1
            if method != "GET":
                self._pace()
            try:
                reply = self._session.request(method, url, json=body, timeout=60)
            except requests.RequestException as error:
                if last:
                    raise CourseError(
                        f"Can't reach {self._url} ({type(error).__name__}). Check it, and the connection."
                    ) from error
                self._wait(2**attempt)
                continue
            if reply.status_code == 401:
                raise CourseError(
                    "GitHub rejects the token in GH_TOKEN. It may have expired; make a new one."
                )
            if (delay := _rate_limit(reply, attempt)) is not None:
                if last or delay > _LONGEST_WAIT:
                    raise CourseError(
                        f"GitHub's rate limit is used up. Try again in {delay / 60 + 1:.0f} minutes."
                    )
                self._wait(delay)
            elif reply.status_code >= 500 and not last:
                self._wait(2**attempt)
            else:
                break
        return reply

    def _pace(self) -> None:
        """Wait until GitHub's limits allow another request that changes something."""
        times = self._write_times
        if len(times) == _WRITES_AN_HOUR and (rest := times[0] + 3601 - time.monotonic()) > 0:
            self._wait(rest)
        if times:
            time.sleep(max(times[-1] + _SECONDS_BETWEEN_WRITES - time.monotonic(), 0))
        times.append(time.monotonic())


def _rate_limit(reply: requests.Response, attempt: int) -> float | None:
    """Return the seconds to wait, if this reply is a rate limit."""
    if reply.status_code not in (403, 422, 429):
        return None
    if (after := reply.headers.get("retry-after", "")).isdigit():
        return float(after)
    reset = reply.headers.get("x-ratelimit-reset", "")
    if reply.headers.get("x-ratelimit-remaining") == "0" and reset.isdigit():
        return max(int(reset) - time.time(), 0) + 1
    # Making repositories has a limit of its own, which GitHub's docs don't give.
    says_so = any(words in reply.text.lower() for words in ("rate limit", "too quickly"))
    return 60.0 * 2**attempt if reply.status_code == 429 or says_so else None


class _Message(BaseModel):
    message: str


def _require_ok(reply: requests.Response) -> None:
    if not reply.ok:
        raise GitHubError(
            f"GitHub answered {reply.status_code}: {_read(reply, TypeAdapter(_Message)).message[:300]}"
        )


def _parsed(reply: requests.Response, shape: TypeAdapter[T]) -> T:
    _require_ok(reply)
    return _read(reply, shape)


def _read(reply: requests.Response, shape: TypeAdapter[T]) -> T:
    try:
        return shape.validate_json(reply.content)
    except ValidationError as error:
        raise GitHubError(
            f"GitHub answered {reply.status_code}: The reply is not one of GitHub's API."
        ) from error
