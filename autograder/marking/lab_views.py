"""The pages about a whole lab: progress, the markers' means, held grades, and each student's marks."""

import statistics
from collections import defaultdict
from dataclasses import dataclass

from flask import Blueprint, abort, redirect, request, url_for
from flask.typing import ResponseReturnValue

from autograder.marking.desk import Desk, answer_key, needs_marking
from autograder.marking.screen import total_text
from autograder.marking.web import at_desk, instructors_only, marker, office, page
from autograder.results.grades import work_out_grades
from autograder.results.history import history_of
from autograder.results.holds import ABOUT_A_MARK, NEXT_STEPS, WITHOUT_SCORES
from autograder.results.marks import move_marks, parse_points
from autograder.results.shelf import graded_labs
from autograder.results.standing import LabGrades, Standing
from autograder.usecases.holds import ClearRequest, clear_holds

blueprint = Blueprint("labs", __name__)


@dataclass(frozen=True)
class Progress:
    """How far the marking of one exercise or question has come."""

    name: str
    max_score: float
    total: int
    waiting: int
    flagged: int
    mean: float | None
    by_marker: dict[str, tuple[float, int]]  # the mean of each marker's scores, and their number


@blueprint.get("/")
def home() -> ResponseReturnValue:
    """List the graded labs, or go straight to the only one."""
    labs = graded_labs(office().course)
    return redirect(url_for(".overview", lab=labs[0])) if len(labs) == 1 else page("labs.html", labs=labs)


@blueprint.get("/labs/<lab>/")
def overview(lab: str) -> str:
    """Show a lab's progress by question, and to instructors each marker's mean."""
    _read_in(lab)
    with at_desk(lab) as desk:
        rows = [_progress(desk, name) for name in desk.records.maxima]
        return page(
            "lab.html",
            lab=lab,
            questions=[row for row in rows if row.name in desk.guides],
            exercises=[row for row in rows if row.name not in desk.guides],
            markers=sorted({author for row in rows if row.name in desk.guides for author in row.by_marker}),
            grades=work_out_grades(desk.records) if marker().is_instructor else None,
        )


@blueprint.get("/labs/<lab>/holds")
@instructors_only
def holds(lab: str) -> str:
    """List the held grades, each with the form that clears it."""
    _read_in(lab)
    with at_desk(lab) as desk:
        log, maxima = desk.records.log, desk.records.maxima
        marked = {name for marks in log.marks.values() for name in marks} | log.rulings.keys()
        return page(
            "holds.html",
            lab=lab,
            grades=work_out_grades(desk.records),
            key=desk.key,
            next_steps=NEXT_STEPS,
            about_a_mark=ABOUT_A_MARK,
            without_scores=WITHOUT_SCORES,
            present_names=list(maxima),
            former_names=sorted(marked - maxima.keys()),
        )


@blueprint.post("/labs/<lab>/holds")
@instructors_only
def clear(lab: str) -> ResponseReturnValue:
    """Clear one hold for the chosen students."""
    form = request.form
    with at_desk(lab) as desk:
        score = parse_points(form.get("score", ""))
        wish = ClearRequest(
            form.getlist("student"),
            form["reason"],
            marker().name,
            hold=form["hold"],
            score=score,
            facts=form.get("facts"),
        )
        clear_holds(desk.records, wish)
    return redirect(url_for(".holds", lab=lab))


@blueprint.post("/labs/<lab>/move")
@instructors_only
def move(lab: str) -> ResponseReturnValue:
    """Move the marks of a renamed question to its new name."""
    with at_desk(lab) as desk:
        move_marks(desk.records, request.form["old"], request.form["new"], marker().name)
    return redirect(url_for(".holds", lab=lab))


@blueprint.get("/labs/<lab>/students")
@instructors_only
def students(lab: str) -> str:
    """List the students with their grades."""
    with at_desk(lab) as desk:
        return page("students.html", lab=lab, grades=work_out_grades(desk.records), key=desk.key)


@blueprint.get("/labs/<lab>/students/<key>")
@instructors_only
def student(lab: str, key: str) -> str:
    """Show one student's scores and their whole history, as a request for a regrade needs."""
    with at_desk(lab) as desk:
        grades = work_out_grades(desk.records)
        standing = _standing(desk, grades, key)
        events = history_of(desk.records.log, standing.id, standing.submission)
        local = desk.records.course.settings.local
        return page(
            "student.html",
            lab=lab,
            key=desk.key(standing.submission or standing.id),
            term_key=standing.person and answer_key("", standing.person),
            grades=grades,
            standing=standing,
            total=total_text,
            events=events,
            local=local,
        )


def _standing(desk: Desk, grades: LabGrades, key: str) -> Standing:
    for standing in grades.standings:
        if desk.key(standing.id) == key:
            return standing
    abort(404)


def _read_in(lab: str) -> None:
    if office().desk(lab):
        office().read_in(lab)


def _progress(desk: Desk, name: str) -> Progress:
    scores = desk.scores(name).values()
    values = [score.value for score in scores if score.value is not None]
    given = defaultdict(list)
    for score in scores:
        if score.mark and score.given is not None:
            given[score.mark.author].append(score.given)
    return Progress(
        name=name,
        max_score=desk.records.maxima[name],
        total=len(scores),
        waiting=sum(map(needs_marking, scores)),
        flagged=sum(score.hold == "flagged" for score in scores),
        mean=statistics.fmean(values) if values else None,
        by_marker={author: (statistics.fmean(own), len(own)) for author, own in given.items()},
    )
