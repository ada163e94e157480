"""A submission's notebook as a marker reads it, from its report alone."""

from autograder.lab import CHECK_PREFIX, Lab
from autograder.report import Report
from autograder.shown import ShownCell


def shown_notebook(report: Report, lab: Lab) -> list[ShownCell]:
    """Return the report's notebook. For a first release's report, put its answers into `lab`'s cells."""
    if report.notebook:
        return report.notebook
    code = {exercise.name: exercise.code for exercise in report.exercises}
    written = {answer.name: answer.text for answer in report.written}
    cells = []
    for cell in lab.cells:
        name = cell.grade_id or ""
        if name in code:
            source = "\n\n".join(listing.source for listing in code[name]) or cell.source
            cells.append(ShownCell("exercise", "code", source, name=name))
        elif name in written:
            cells.append(ShownCell("answer", "text", written[name], name=name))
        elif name.removeprefix(CHECK_PREFIX) in code:
            cells.append(ShownCell("check", "code", cell.source, name=name.removeprefix(CHECK_PREFIX)))
        else:
            cells.append(ShownCell("lab", "code" if cell.kind == "code" else "text", cell.source))
    return cells
