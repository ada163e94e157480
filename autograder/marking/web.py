"""What every view needs: the signed-in marker, a lab's desk, and the page's frame."""

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import ParamSpec, TypeVar

from flask import abort, current_app, g, request, url_for

from autograder.course import Course, find_course
from autograder.marking.desk import Desk
from autograder.marking.markers import Marker, Team
from autograder.pages.render import render
from autograder.platforms.nbgrader.sync import open_lab
from autograder.results.shelf import graded_labs

P = ParamSpec("P")
T = TypeVar("T")
NAMES_COOKIE = "autograder-names"


class Office:
    """The course that the server serves: its team, and a desk for each lab that has been opened."""

    def __init__(self, root: Path) -> None:
        self.root, self.team = root, Team(root)
        self.desks: dict[str, Desk] = {}
        self._lock = threading.Lock()
        self._gradebook = self.course.gradebook
        self._gradebook_stamps: dict[str, int] = {}

    @property
    def course(self) -> Course:
        """The course, read afresh."""
        return find_course(self.root)

    def desk(self, lab: str) -> Desk | None:
        """Return the lab's desk; None unless the lab has been graded."""
        if lab not in self.desks and lab in graded_labs(self.course):
            self.read_in(lab)
            self.desks.setdefault(lab, Desk(self.root, lab))
        return self.desks.get(lab)

    def read_in(self, lab: str) -> None:
        """Take in what was entered in nbgrader, if its gradebook has changed."""
        gradebook = self._gradebook
        with self._lock:
            if not gradebook.exists() or gradebook.stat().st_mtime_ns != self._gradebook_stamps.get(lab):
                stamp = gradebook.stat().st_mtime_ns if gradebook.exists() else 0
                with open_lab(self.course, lab) as opened:
                    opened.read_in()
                self._gradebook_stamps[lab] = stamp


def office() -> Office:
    """Return the course that this application serves."""
    found: Office = current_app.extensions["office"]
    return found


def marker() -> Marker:
    """Return the marker who sent the present request."""
    signed_in: Marker = g.marker
    return signed_in


def shows_names() -> bool:
    """Tell whether this browser has asked to see students' names."""
    return request.cookies.get(NAMES_COOKIE) == "shown"


@contextmanager
def at_desk(lab: str, name: str | None = None) -> Iterator[Desk]:
    """Lock the lab and bring it up to date. Reply with 404 unless it is graded and has `name`."""
    desk = office().desk(lab) or abort(404)
    with desk.in_use():
        if name is not None and name not in desk.records.maxima:
            abort(404)
        yield desk


def submission_of(desk: Desk, key: str) -> str:
    """Return the submission that a key stands for, or reply with 404."""
    return desk.submissions.get(key) or abort(404)


def instructors_only(view: Callable[P, T]) -> Callable[P, T]:
    """Make a view reply with 403 to any marker who is no instructor."""

    @functools.wraps(view)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        return view(*args, **kwargs) if marker().is_instructor else abort(403)

    return guarded


def page(template: str, **values: object) -> str:
    """Fill one of the application's templates."""
    return render(template, __package__, url_for=url_for, marker=marker(), names=shows_names(), **values)
