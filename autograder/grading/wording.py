"""An exercise's mistakes and checks as plain text, for the terminal and for Gradescope."""

import textwrap

from autograder.report import CheckReport, ExerciseReport, Mistake


def mistake_texts(exercise: ExerciseReport) -> list[str]:
    """Return a paragraph for each mistake: its place, cost and name, and the failed check that shows it."""
    sources = {listing.cell: listing.source.split("\n") for listing in exercise.code}
    checks = {check.name: check for check in exercise.checks}
    texts = []
    for mistake in exercise.mistakes:
        source = sources.get(mistake.cell or 0, [])
        details = [source[line - 1].strip() for line in mistake.lines if line <= len(source)]
        if check := checks.get(mistake.shown_check or ""):
            details += [f"Failed: {check.name}", *failure_details(check)]
        heading = f"{mistake_place(mistake)} (-{mistake.cost:g}): {mistake_name(mistake, exercise)}"
        texts.append("\n".join([heading, *(textwrap.indent(detail, "    ") for detail in details)]))
    return texts


def further_diagnosis(exercise: ExerciseReport) -> str | None:
    """Return the diagnosis, unless one of the mistakes says the same."""
    is_said = any(mistake.text == exercise.diagnosis for mistake in exercise.mistakes)
    return None if is_said else exercise.diagnosis


def failure_details(check: CheckReport) -> list[str]:
    """Return a check's message and its hint, where it has them."""
    return [text for text in (check.message, check.hint and f"Hint: {check.hint}") if text]


def mistake_place(mistake: Mistake) -> str:
    """Return where a mistake is, such as "Cell 12, line 4"."""
    if not mistake.lines:
        return "Your answer"
    lines = "line" if len(mistake.lines) == 1 else "lines"
    after = "after " if mistake.missing else ""
    return f"Cell {mistake.cell}, {after}{lines} {', '.join(map(str, mistake.lines))}"


def mistake_name(mistake: Mistake, exercise: ExerciseReport) -> str:
    """Return what students are told of a mistake, whether it is a known one or not."""
    if mistake.text:
        return mistake.text
    if exercise.basis in ("weights", "little_work"):
        if not any(check.score for check in exercise.checks):
            return "It passes none of the checks of its results."
        return "It does not pass every check, and its score follows the checks that it passes."
    if mistake.missing:
        return "A step is missing here."
    if mistake.kind == "unwritten":
        return "This part is still to be written."
    return "There is a mistake here." if mistake.lines else "It has a mistake whose line could not be found."
