"""A question's rubric. It starts as the master's marking guide, and lives in the log once it is used."""

from collections.abc import Sequence

from autograder.errors import CourseError
from autograder.master.rubric import Guide
from autograder.results.entries import Rubric, RubricItem
from autograder.results.marks import StaleMark
from autograder.results.previews import Rescore, preview_digest
from autograder.results.records import Records
from autograder.results.scores import rubric_total
from autograder.results.tables import points

MAX_ITEMS, MAX_ITEM_CHARACTERS = 20, 2000


def guide_items(guide: Guide) -> tuple[RubricItem, ...]:
    """Return a marking guide's items as the log stores them."""
    return tuple(RubricItem(**vars(item)) for item in guide.items)


def current_rubric(records: Records, name: str, guide: Guide) -> Rubric:
    """Return the log's rubric, or else the guide's, with the id 0. An edit to the master so moves no mark."""
    from_guide = Rubric(author="the master", name=name, out_of=records.maxima[name], items=guide_items(guide))
    return records.log.rubrics.get(name, from_guide)


def guide_has_changed(records: Records, name: str, guide: Guide) -> bool:
    """Tell whether the master's items differ from those that marking began with."""
    first = next((rubric for rubric in records.log.all_rubrics if rubric.name == name), None)
    return first is not None and first.items != guide_items(guide)


def rescores(records: Records, rubric: Rubric, items: Sequence[RubricItem]) -> list[Rescore]:
    """List the scores that would change if the rubric had these items."""
    found = []
    for submission, score in records.scores_for(rubric.name).items():
        mark = score.mark
        if mark and mark.items is not None and mark.score is None:
            before = rubric_total(rubric.items, mark.items, mark.out_of)
            after = rubric_total(items, mark.items, mark.out_of)
            if before != after:
                found.append(Rescore(submission, before, after))
    return found


def edit_rubric(records: Records, guide: Guide, new: Rubric, seen: int, previewed: str = "") -> list[Rescore]:
    """Store `new`, unless it changes scores in a way that was not previewed. Then return those changes."""
    _require_sound(new)
    with records.writing() as entries:
        old = current_rubric(records, new.name, guide)
        if old.id != seen and not (seen == 0 and old.items == guide_items(guide)):
            raise StaleMark(f"{old.author} has changed the rubric meanwhile. Open it again.")
        changes = rescores(records, old, new.items)
        if changes and preview_digest(changes) != previewed:
            return changes
        entries += [new] if old.id else [old, new]
    return []


def _require_sound(rubric: Rubric) -> None:
    if len(rubric.items) > MAX_ITEMS:
        raise CourseError(f"A rubric has at most {MAX_ITEMS} items.")
    for item in rubric.items:
        if not item.text:
            raise CourseError("Each item needs its text.")
        if max(map(len, (item.text, item.note, item.group))) > MAX_ITEM_CHARACTERS:
            raise CourseError(f"An item's text has at most {MAX_ITEM_CHARACTERS:,} characters.")
        if abs(item.points) > rubric.out_of:
            raise CourseError(f"An item is worth at most {points(rubric.out_of)}, not {points(item.points)}.")
