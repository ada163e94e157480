"""The page on which the instructor prices and names an exercise's mistakes, and voids its checks."""

from flask import Blueprint, abort, redirect, request, url_for
from flask.typing import ResponseReturnValue

from autograder.errors import CourseError
from autograder.marking.desk import Desk
from autograder.marking.web import at_desk, instructors_only, marker, page
from autograder.results.entries import Ruling
from autograder.results.marks import parse_points
from autograder.results.previews import preview_digest, tally
from autograder.results.rulings import (
    current_ruling,
    failed_checks,
    faulty_answers,
    make_ruling,
    mistake_groups,
)
from autograder.results.tables import points

blueprint = Blueprint("rulings", __name__, url_prefix="/labs/<lab>/mistakes/<name>")


@blueprint.get("/")
@instructors_only
def show(lab: str, name: str) -> str:
    """Show an exercise's mistakes and failed checks, with how many students have each."""
    with at_desk(lab, name) as desk:
        ruling, most = current_ruling(desk.records, name), desk.records.maxima[name]
        costs = {group: points(share * most) for group, share in ruling.costs.items()}
        return _page(desk, name, ruling.id, costs=costs, texts=ruling.texts, void=ruling.void)


@blueprint.post("/")
@instructors_only
def edit(lab: str, name: str) -> ResponseReturnValue:
    """Save the whole page. If that changes scores, it first shows how."""
    costs, texts, void = _filled("cost"), _filled("text"), tuple(request.form.getlist("void"))
    typed, seen = {"costs": costs, "texts": texts, "void": void}, request.form.get("seen", 0, int)
    with at_desk(lab, name) as desk:
        if name in desk.guides:
            abort(404)
        most = desk.records.maxima[name] or 1
        try:
            shares = {group: (parse_points(cost) or 0) / most for group, cost in costs.items()}
            new = Ruling(author=marker().name, name=name, costs=shares, texts=texts, void=void)
            changes = make_ruling(desk.records, new, seen, request.form.get("previewed", ""))
        except CourseError as error:
            return _page(desk, name, seen, problem=str(error), **typed), 400
        if changes:
            return _page(desk, name, seen, moves=tally(changes), previewed=preview_digest(changes), **typed)
    return redirect(url_for(".show", lab=lab, name=name))


def _filled(field: str) -> dict[str, str]:
    """Return the boxes of one column that are not empty, by the group of their mistake."""
    boxes = zip(request.form.getlist("group"), request.form.getlist(field), strict=False)
    return {group: text.strip() for group, text in boxes if text.strip()}


def _page(desk: Desk, name: str, seen: int, **values: object) -> str:
    if name in desk.guides:
        abort(404)
    records = desk.records
    counting = desk.scores(name)  # a group's work counts once
    answers = {key: answer for key, answer in faulty_answers(records, name).items() if key in counting}
    return page(
        "mistakes.html",
        lab=desk.lab,
        name=name,
        seen=seen,
        groups=mistake_groups(answers),
        failed=failed_checks(answers).most_common(),
        total=len(counting),
        out_of=records.maxima[name],
        last=records.log.rulings.get(name),
        key=desk.key,
        local=records.course.settings.local,
        **{"problem": None, "moves": None, "previewed": ""} | values,
    )
