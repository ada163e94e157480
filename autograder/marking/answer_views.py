"""The page on which one answer is marked, and the requests that the page makes."""

from flask import Blueprint, abort, jsonify, redirect, request, url_for
from flask.typing import ResponseReturnValue
from pydantic import ValidationError

from autograder.marking.desk import Desk
from autograder.marking.saving import Draft, save
from autograder.marking.screen import (
    ITEM_KEYS,
    form_state,
    reading,
    total_text,
    used_comments,
    whole_notebook,
)
from autograder.marking.web import at_desk, marker, page, shows_names, submission_of
from autograder.results.history import mark_history
from autograder.results.marks import StaleMark, current_score
from autograder.results.rubrics import current_rubric
from autograder.results.scores import Score, points_given

blueprint = Blueprint("answers", __name__, url_prefix="/labs/<lab>/mark/<name>")


@blueprint.get("/next")
def next_unmarked(lab: str, name: str) -> ResponseReturnValue:
    """Go to the next answer that needs marking, or to the question's list when there is none."""
    with at_desk(lab, name) as desk:
        submission = desk.hand_out(name, marker().name, desk.submissions.get(request.args.get("after", "")))
        if submission:
            return redirect(url_for(".answer", lab=lab, name=name, key=desk.key(submission)))
    return redirect(url_for(".pile", lab=lab, name=name))


@blueprint.get("/")
def pile(lab: str, name: str) -> str:
    """List a question's answers in the order of marking."""
    with at_desk(lab, name) as desk:
        questions = list(desk.guides)
        later = questions[questions.index(name) + 1 :] if name in questions else []
        following = next((other for other in later if desk.pile(other).waiting), None)
        values = {"pile": desk.pile(name), "key": desk.key, "total": total_text, "following": following}
        return page("pile.html", lab=lab, name=name, is_question=name in desk.guides, **values)


@blueprint.get("/<key>")
def answer(lab: str, name: str, key: str) -> str:
    """Show one answer beside its question, model answer and rubric."""
    with at_desk(lab, name) as desk:
        submission = submission_of(desk, key)
        shown, records = reading(desk, name, submission), desk.records
        answers, guide, score = desk.pile(name), desk.guides.get(name), shown.score
        position = answers.order.index(submission)
        before, after = (answers.order[(position + step) % len(answers.order)] for step in (-1, 1))
        return page(
            "answer.html",
            lab=lab,
            name=name,
            key=key,
            reading=shown,
            guide=guide,
            solution=desk.solutions.get(name),
            rubric=guide and current_rubric(records, name, guide),
            item_keys=ITEM_KEYS,
            state=form_state(score),
            status=_status(desk, name, submission, score),
            earlier_points=score.earlier and points_given(score.earlier, records.log),
            comments=used_comments(answers),
            history=mark_history(records.log, submission, name),
            student=desk.label(submission) if shows_names() else None,
            local=records.course.settings.local,
            position=position + 1,
            pile=answers,
            previous=desk.key(before),
            following=desk.key(after),
        )


@blueprint.post("/<key>")
def save_mark(lab: str, name: str, key: str) -> ResponseReturnValue:
    """Store the mark that a page sends. Reply with 409 if the answer or its mark has changed meanwhile."""
    try:
        draft = Draft.model_validate_json(request.get_data())
    except ValidationError:
        abort(400)
    with at_desk(lab, name) as desk:
        submission = submission_of(desk, key)
        try:
            save(desk.records, desk.guides.get(name), submission, name, draft, marker().name)
        except StaleMark as error:
            score = desk.scores(name).get(submission)
            return jsonify(problem=str(error), status=score and _status(desk, name, submission, score)), 409
        return jsonify(status=_status(desk, name, submission, current_score(desk.records, submission, name)))


@blueprint.get("/<key>/status")
def status(lab: str, name: str, key: str) -> ResponseReturnValue:
    """Tell an open page whether its answer has changed, and keep the answer from other markers."""
    with at_desk(lab, name) as desk:
        submission = submission_of(desk, key)
        return jsonify(status=_status(desk, name, submission, current_score(desk.records, submission, name)))


@blueprint.get("/<key>/notebook")
def notebook(lab: str, name: str, key: str) -> str:
    """Show the whole notebook that an answer comes from."""
    with at_desk(lab, name) as desk:
        return page("notebook.html", lab=lab, name=name, cells=whole_notebook(desk, submission_of(desk, key)))


def _status(desk: Desk, name: str, submission: str, score: Score) -> dict[str, object]:
    rubric = desk.records.log.rubrics.get(name)
    return {
        "version": score.version,
        "seen": score.mark_id,
        "author": score.mark.author if score.mark else "",
        "out_of": score.max_score,
        "total": total_text(score),
        "comment": score.comment,
        "hold": score.hold,
        # The page is drawn again when this changes.
        "frame": f"{rubric.id if rubric else 0} {score.answer.auto_score}",
        "also_open": desk.claim(name, marker().name, submission),
    }
