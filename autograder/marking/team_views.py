"""The page on which an instructor gives out and revokes sign-in links."""

from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue

from autograder.errors import CourseError
from autograder.marking.web import instructors_only, marker, office, page

blueprint = Blueprint("team", __name__, url_prefix="/team")


@blueprint.get("/")
@instructors_only
def show() -> str:
    """List the markers with their sign-in links."""
    return page("team.html", markers=office().team.markers())


@blueprint.post("/")
@instructors_only
def add() -> ResponseReturnValue:
    """Add a marker."""
    office().team.add(request.form["name"], is_instructor="is_instructor" in request.form)
    return redirect(url_for(".show"))


@blueprint.post("/revoke")
@instructors_only
def revoke() -> ResponseReturnValue:
    """End a marker's link. Nobody can end their own here."""
    if request.form["name"] == marker().name:
        raise CourseError("To replace your own link, run `autograder markers --revoke NAME`.")
    office().team.revoke(request.form["name"])
    return redirect(url_for(".show"))
