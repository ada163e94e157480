"""Builds the application, and guards it: nothing is served or changed without a sign-in."""

import hashlib
import hmac
from pathlib import Path

from flask import Flask, Response, abort, g, jsonify, make_response, redirect, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from autograder.errors import CourseError
from autograder.marking import answer_views, lab_views, rubric_views, ruling_views, team_views, term_views
from autograder.marking.web import Office, marker, office, page
from autograder.pages.render import render

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
    "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_SIGN_IN_SECONDS = 120 * 86_400
_EXPLANATIONS = {
    403: "This is for instructors, or it was not sent from one of these pages.",
    404: "There is no such page. The lab may have changed.",
}


def create_app(root: Path) -> Flask:
    """Build the marking application for the course in `root`."""
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = 1 << 20
    app.extensions["office"] = Office(root)
    app.before_request(_require_sign_in)
    app.after_request(_add_headers)
    app.register_error_handler(CourseError, _explain)
    app.register_error_handler(HTTPException, _explain)
    app.add_url_rule("/page.css", "page_css", lambda: Response(render("page.css"), mimetype="text/css"))
    for views in (lab_views, answer_views, rubric_views, ruling_views, team_views, term_views):
        app.register_blueprint(views.blueprint)
    return app


def _cookie_name() -> str:
    """Name the sign-in cookie after the course, since a browser sends a host's cookies to all its ports."""
    return "autograder-" + hashlib.sha256(bytes(office().root)).hexdigest()[:12]


def _require_sign_in() -> ResponseReturnValue | None:
    token = request.args.get("token") if request.method == "GET" else None
    signed_in = office().team.find(token or request.cookies.get(_cookie_name(), ""))
    if not signed_in:
        text = "You are not signed in. Open your sign-in link, or ask the instructor for a new one.\n"
        return Response(text, 401, {"WWW-Authenticate": "Bearer"}, mimetype="text/plain")
    if token:
        # The token leaves the address bar at once.
        known = request.endpoint and request.view_args is not None
        response = make_response(
            redirect(url_for(str(request.endpoint), **request.view_args or {}) if known else "/")
        )
        options = {
            "httponly": True,
            "samesite": "Lax",
            "secure": request.is_secure,
            "max_age": _SIGN_IN_SECONDS,
        }
        response.set_cookie(_cookie_name(), token, **options)  # type: ignore[arg-type]
        return response
    g.marker = signed_in
    if request.method not in ("GET", "HEAD"):
        sent = request.headers.get("X-Form-Token") or request.form.get("form_token", "")
        if not hmac.compare_digest(sent.encode(errors="replace"), marker().form_token.encode()):
            abort(403)
    return None


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def _explain(error: Exception) -> ResponseReturnValue:
    status = (error.code or 500) if isinstance(error, HTTPException) else 400
    text = _EXPLANATIONS.get(status, error.name) if isinstance(error, HTTPException) else str(error)
    if "marker" not in g:
        return Response("The server can't check your sign-in.\n", 500, mimetype="text/plain")
    if request.is_json:
        return jsonify(problem=text), status
    return page("problem.html", text=text), status
