"""The little that is asked of GitHub's REST API: where a repository is, and when each push arrived."""

import threading
import time
from collections.abc import Callable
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


class GitHubError(Exception):
    """GitHub failed or refused for one repository. Others may still work."""


class Repository(BaseModel):
    full_name: str
    clone_url: str
    default_branch: str
    private: bool
    archived: bool = False


class Push(BaseModel):
    """Any change to a branch: a push, a forced one, a merge, or its creation or deletion."""

    before: CommitId
    after: CommitId
    timestamp: AwareDatetime


@dataclass(frozen=True)
class _Bearer:
    """As `auth`, since requests would let a .netrc override a plain header."""

    token: str

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {self.token}"
        return request


class GitHub:
    """May be used from several threads. It asks one thing at a time, as GitHub's rate limits want."""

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

    def repository(self, name: str) -> Repository | None:
        """None if there is none, or the token may not see it: GitHub doesn't say which."""
        reply = self._get(f"{self._url}/repos/{name}")
        return None if reply.status_code == 404 else _parsed(reply, TypeAdapter(Repository))

    def pushes(self, repository: Repository) -> list[Push]:
        """To the default branch, newest first. Empty where the server keeps no such record."""
        query = urlencode({"ref": f"refs/heads/{repository.default_branch}", "per_page": 100})
        reply = self._get(f"{self._url}/repos/{repository.full_name}/activity?{query}")
        if reply.status_code == 404:
            return []
        pushes = _parsed(reply, TypeAdapter(list[Push]))
        while url := reply.links.get("next", {}).get("url"):
            if urlsplit(url)[:2] != urlsplit(self._url)[:2]:
                raise GitHubError("GitHub's next page is on another host, which is not given the token.")
            reply = self._get(url)
            pushes += _parsed(reply, TypeAdapter(list[Push]))
        return pushes

    def _get(self, url: str) -> requests.Response:
        with self._lock:
            if self._stopped:
                raise self._stopped
            try:
                return self._patiently(url)
            except CourseError as error:
                self._stopped = error
                raise

    def _patiently(self, url: str) -> requests.Response:
        for attempt in range(_ATTEMPTS):
            last = attempt == _ATTEMPTS - 1
            try:
                reply = self._session.get(url, timeout=60)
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


def _rate_limit(reply: requests.Response, attempt: int) -> float | None:
    """The seconds to wait, if this reply is a rate limit."""
    if reply.status_code not in (403, 429):
        return None
    if (after := reply.headers.get("retry-after", "")).isdigit():
        return float(after)
    reset = reply.headers.get("x-ratelimit-reset", "")
    if reply.headers.get("x-ratelimit-remaining") == "0" and reset.isdigit():
        return max(int(reset) - time.time(), 0) + 1
    return 60.0 * 2**attempt if reply.status_code == 429 or "rate limit" in reply.text.lower() else None


class _Message(BaseModel):
    message: str


def _parsed(reply: requests.Response, shape: TypeAdapter[T]) -> T:
    try:
        if reply.ok:
            return shape.validate_json(reply.content)
        message = _Message.model_validate_json(reply.content).message[:300]
    except ValidationError:
        message = "The reply is not one of GitHub's API."
    raise GitHubError(f"GitHub answered {reply.status_code}: {message}")
