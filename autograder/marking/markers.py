"""Who may mark. Each marker has a secret token, which their sign-in link carries."""

import hmac
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, TypeAdapter, ValidationError

from autograder.errors import CourseError
from autograder.results.records import local_user
from autograder.results.store import marks_folder

MAX_NAME_CHARACTERS = 60


class Marker(BaseModel, frozen=True):
    name: str
    token: str
    is_instructor: bool = False

    @property
    def form_token(self) -> str:
        """Comes with each change, and so shows that one of our own pages sent it."""
        return hmac.new(self.token.encode(), b"form", "sha256").hexdigest()


_MARKERS = TypeAdapter(list[Marker])


class Team:
    """The file marks/markers.json. It is read for each request, so a revoked link stops working at once."""

    def __init__(self, root: Path) -> None:
        self._path = marks_folder(root) / "markers.json"

    def markers(self) -> list[Marker]:
        """Read everyone who has a sign-in link."""
        try:
            return _MARKERS.validate_json(self._path.read_bytes())
        except FileNotFoundError:
            return []
        except ValidationError as error:
            raise CourseError(f"{self._path} is damaged. Delete it, and give out new links.") from error

    def find(self, token: str) -> Marker | None:
        """Return the marker whose link has this token, or None."""
        given = token.encode(errors="replace")
        for marker in self.markers():
            if hmac.compare_digest(marker.token.encode(), given):
                return marker
        return None

    def instructor(self) -> Marker:
        """Return the first instructor. If there is none, the person who runs the command becomes one."""
        with self._editing() as markers:
            if not any(marker.is_instructor for marker in markers):
                name = local_user()
                markers[:] = [
                    _new(name, is_instructor=True),
                    *(other for other in markers if other.name != name),
                ]
        return next(marker for marker in markers if marker.is_instructor)

    def add(self, name: str, is_instructor: bool = False) -> Marker:
        """Add a marker, with a new sign-in token."""
        name = " ".join(name.split())
        if not (0 < len(name) <= MAX_NAME_CHARACTERS and name.isprintable()):
            raise CourseError(f"Give the marker a name of up to {MAX_NAME_CHARACTERS} characters.")
        with self._editing() as markers:
            if any(marker.name.casefold() == name.casefold() for marker in markers):
                raise CourseError(
                    f"There is a marker called {name}. Revoke that link first, or pick another name."
                )
            markers.append(_new(name, is_instructor))
        return markers[-1]

    def revoke(self, name: str) -> None:
        """End a marker's link. Their marks stay."""
        with self._editing() as markers:
            if all(marker.name != name for marker in markers):
                raise CourseError(f"There is no marker called {name}.")
            markers[:] = [marker for marker in markers if marker.name != name]

    @contextmanager
    def _editing(self) -> Iterator[list[Marker]]:
        with FileLock(f"{self._path}.lock"):
            markers = self.markers()
            yield markers
            partial = self._path.with_suffix(".partial")
            partial.touch(mode=0o600)
            partial.write_bytes(_MARKERS.dump_json(markers, indent=1))
            os.replace(partial, self._path)


def _new(name: str, is_instructor: bool) -> Marker:
    return Marker(name=name, token=secrets.token_hex(24), is_instructor=is_instructor)
