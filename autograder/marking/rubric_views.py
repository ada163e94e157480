"""The pages on which markers add, reword and reprice a question's rubric items."""

import secrets
from collections import Counter

from flask import Blueprint, abort, redirect, request, url_for
from flask.typing import ResponseReturnValue

from autograder.errors import CourseError
from autograder.marking.desk import Desk
from autograder.marking.web import at_desk, instructors_only, marker, page
from autograder.results.entries import Rubric, RubricItem
from autograder.results.marks import parse_points, rescale
from autograder.results.previews import preview_digest, tally
from autograder.results.rubrics import current_rubric, edit_rubric, guide_has_changed
from autograder.results.tables import points

blueprint = Blueprint("rubrics", __name__, url_prefix="/labs/<lab>/rubric/<name>")
FormRow = dict[str, str]
_FIELDS = ("id", "group", "text", "points", "note", "kind")


@blueprint.get("/")
def show(lab: str, name: str) -> str:
    """Show a question's rubric as a form."""
    with at_desk(lab, name) as desk:
        rubric = _rubric(desk, name)
        return _page(desk, name, [*map(_as_row, rubric.items), _empty_row()], rubric.id)


@blueprint.post("/")
def edit(lab: str, name: str) -> ResponseReturnValue:
    """Save the whole rubric. If that changes scores, it first shows whose."""
    columns = [request.form.getlist(field) for field in _FIELDS]
    rows = [dict(zip(_FIELDS, values, strict=True)) for values in zip(*columns, strict=False)]
    seen = request.form.get("seen", 0, int)
    with at_desk(lab, name) as desk:
        old = _rubric(desk, name)
        try:
            new = _with_rows(desk, old, rows)
            changes = edit_rubric(
                desk.records, desk.guides[name], new, seen, request.form.get("previewed", "")
            )
        except CourseError as error:
            return _page(desk, name, rows, seen, problem=str(error)), 400
        if changes:
            return _page(desk, name, rows, seen, moves=tally(changes), previewed=preview_digest(changes))
    return redirect(_way_back(lab, name))


@blueprint.post("/items")
def add_item(lab: str, name: str) -> ResponseReturnValue:
    """Add one item to the rubric, from an answer's page."""
    row = _empty_row() | {field: request.form.get(field, "") for field in ("text", "points", "group")}
    with at_desk(lab, name) as desk:
        old = _rubric(desk, name)
        rows = [*map(_as_row, old.items), row]
        try:
            edit_rubric(desk.records, desk.guides[name], _with_rows(desk, old, rows), old.id)
        except CourseError as error:
            return _page(desk, name, rows, old.id, problem=str(error)), 400
    return redirect(_way_back(lab, name))


@blueprint.post("/scale")
@instructors_only
def scale(lab: str, name: str) -> ResponseReturnValue:
    """Scale a question's marks and rubric to its new points."""
    with at_desk(lab, name) as desk:
        rescale(desk.records, name, marker().name)
    return redirect(url_for("labs.overview", lab=lab))


def _rubric(desk: Desk, name: str) -> Rubric:
    return current_rubric(desk.records, name, desk.guides.get(name) or abort(404))


def _as_row(item: RubricItem) -> FormRow:
    texts = {"id": item.id, "group": item.group, "text": item.text, "note": item.note}
    return texts | {"points": points(item.points), "kind": "expected" if item.expected else "optional"}


def _empty_row() -> FormRow:
    return dict.fromkeys(_FIELDS, "") | {"kind": "optional"}


def _with_rows(desk: Desk, old: Rubric, rows: list[FormRow]) -> Rubric:
    known, items = {item.id: item for item in old.items}, []
    for row in rows:
        text, before = row["text"].strip(), known.pop(row["id"], None)
        if row["kind"] == "removed" or not (before or text or row["points"].strip()):
            continue
        value = parse_points(row["points"])
        if value is None:
            raise CourseError(f"Give {text!r} its points. They may be 0, or negative.")
        item = RubricItem(
            id=before.id if before else secrets.token_hex(6),
            group=row["group"].strip(),
            text=text,
            # Scaled points may have more decimals than the form shows.
            points=before.points if before and points(before.points) == points(value) else value,
            note=row["note"].strip(),
            expected=row["kind"] == "expected",
        )
        items.append(item)
    return Rubric(
        author=marker().name, name=old.name, out_of=desk.records.maxima[old.name], items=tuple(items)
    )


def _way_back(lab: str, name: str) -> str:
    if key := request.values.get("key"):
        return url_for("answers.answer", lab=lab, name=name, key=key)
    return url_for("answers.pile", lab=lab, name=name)


def _page(desk: Desk, name: str, rows: list[FormRow], seen: int, **values: object) -> str:
    marks = [score.mark for score in desk.scores(name).values() if score.mark]
    return page(
        "rubric.html",
        lab=desk.lab,
        name=name,
        rows=rows,
        seen=seen,
        uses=Counter(item for mark in marks for item in mark.items or ()),
        out_of=desk.records.maxima[name],
        guide_has_changed=guide_has_changed(desk.records, name, desk.guides[name]),
        key=request.values.get("key", ""),
        way_back=_way_back(desk.lab, name),
        **{"problem": None, "moves": None, "previewed": ""} | values,
    )
