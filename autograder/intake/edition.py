"""Finds which version of a lab a notebook started from, and relates that version to the present one."""

import functools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from autograder.intake.origins import heading_of, words
from autograder.lab import TEXT_STUB, Cell, Lab, Question


@dataclass(frozen=True)
class Edition:
    """A lab as one student was handed it."""

    digest: str
    lab: Lab  # that version's cells, starters, checks and questions, with the present points and given code
    asked: Mapping[str, Question]  # for each present question's name, its counterpart in `lab`
    lacking: tuple[str, ...]  # the present exercises and questions that the version does not have


def edition_of(present: Lab, cells: Sequence[Cell]) -> Edition:
    """Return the version that the cells resemble most. A tie goes to the present one."""
    if not present.earlier:
        return _edition(present, present)
    found = features_of(cells)

    def resemblance(version: Lab) -> tuple[int, int]:
        printed = _printed_features(version)
        shared = len(printed & found)
        missing = sum("???" not in line and TEXT_STUB not in line for line in printed - found)
        # A notebook that lacks most of every version must not go to the shortest.
        return max(shared - missing, 0), shared

    return _edition(present, max((present, *present.earlier), key=resemblance))


def features_of(cells: Iterable[Cell]) -> set[str]:
    """Return the cells' lines and grade_ids."""
    features: set[str] = set()
    for cell in cells:
        features.update(line.strip() for line in cell.source.split("\n"))
        if cell.grade_id:
            features.add(f"\n{cell.grade_id}")  # no line holds a line break
    return features - {""}


@functools.cache
def _printed_features(version: Lab) -> set[str]:
    return features_of(version.cells)


@functools.cache
def _edition(present: Lab, version: Lab) -> Edition:
    handed_out = {exercise.name: exercise for exercise in version.exercises}
    exercises = []
    for exercise in present.exercises:
        old = handed_out.get(exercise.name, exercise)
        exercises.append(replace(exercise, starter=old.starter, visible_check=old.visible_check))
    asked = _counterparts(present, version)
    new_questions = [question for question in present.questions if question.name not in asked]
    lacking = [name for name in present.names if name not in handed_out]
    lacking += [question.name for question in new_questions]
    # A student who was told of a new question may have answered it under its heading.
    taken = {question.name for question in version.questions}
    announced = {question.name: question for question in new_questions if question.name not in taken}
    questions = (*version.questions, *announced.values())
    lab = replace(present, cells=version.cells, exercises=tuple(exercises), questions=questions, earlier=())
    return Edition(version.digest, lab, asked | announced, tuple(lacking))


def _counterparts(present: Lab, version: Lab) -> dict[str, Question]:
    """Pair the questions of two versions, by the surest sign that is left. The keys are present names."""
    signs: list[Callable[[Lab, Question], object]] = [
        # The wording, less its title: renumbering gives a question the name and title of another.
        lambda lab, question: words(question.prompt.partition("\n")[2]),
        _cell_id,
        lambda lab, question: words(question.prompt),
        lambda lab, question: question.name,
        lambda lab, question: words(heading_of(question)),
    ]
    pairs: dict[str, Question] = {}
    for sign in signs:
        unpaired_new = [question for question in present.questions if question.name not in pairs]
        unpaired_old = [question for question in version.questions if question not in pairs.values()]
        new, old = _by_sign(present, unpaired_new, sign), _by_sign(version, unpaired_old, sign)
        pairs |= {question.name: old[key] for key, question in new.items() if key in old}
    return pairs


def _by_sign(
    lab: Lab, questions: list[Question], sign: Callable[[Lab, Question], object]
) -> dict[object, Question]:
    """Index the questions by a sign, leaving out those that lack it or share it."""
    counts = Counter(sign(lab, question) for question in questions)
    return {key: question for question in questions if (key := sign(lab, question)) and counts[key] == 1}


def _cell_id(lab: Lab, question: Question) -> str | None:
    return next((cell.id for cell in lab.cells if cell.grade_id == question.name), None)
