"""One self-contained page a student, made only of their report, their marks and the questions as asked."""

import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from autograder.course import Course
from autograder.files import write_whole
from autograder.pages.render import render
from autograder.report import Report
from autograder.results.records import Records
from autograder.results.scores import Score
from autograder.results.standing import LabGrades, Standing


@dataclass(frozen=True)
class RubricLine:
    text: str
    points: float
    is_met: bool


def feedback_folder(course: Course, lab: str) -> Path:
    """Return the folder that holds a lab's feedback pages."""
    return course.root / "feedback" / lab


def feedback_page(records: Records, grades: LabGrades, standing: Standing) -> str:
    """Return one student's page."""
    return _page(records, grades, standing, who=standing.label, is_shared=False, withholds_grade=False)


def group_page(records: Records, grades: LabGrades, submission: str, members: Sequence[Standing]) -> str:
    """Return the page for a place that a whole group can read, with only what holds for all members."""
    sharing = (member for member in members if member.submission == submission)
    standing = min(sharing, key=lambda member: member.is_excused)
    late, differ = standing.lateness, grades_differ(members)
    if differ or len({member.lateness.slip_days_left for member in members}) > 1:
        late = replace(late, slip_days_left=None)
    standing = replace(standing, lateness=late)
    if differ:
        holds = dict(standing.holds)
        holds.pop("slip days", None)
        late = replace(late, percent=0)
        standing = replace(standing, lateness=late, adjustment=0, holds=holds, is_excused=False)
    assert standing.group
    return _page(
        records, grades, standing, who=f"Group {standing.group.name}", is_shared=True, withholds_grade=differ
    )


def grades_differ(members: Sequence[Standing]) -> bool:
    """Tell whether slip days, an adjustment or an excuse set the members of a group apart."""
    own = {
        (member.lateness.percent, member.adjustment, member.is_excused, member.knows_slip_days)
        for member in members
    }
    return len(own) > 1


def _page(records: Records, grades: LabGrades, standing: Standing, **values: object) -> str:
    report = records.report(standing.submission or standing.id)
    rubrics = {name: _rubric(records, score) for name, score in standing.scores.items()}
    questions = questions_as_asked(records, report)
    values |= {"report": report, "questions": questions, "rubrics": rubrics}
    return render("feedback.html", grades=grades, standing=standing, **values)


def questions_as_asked(records: Records, report: Report) -> dict[str, str]:
    """Return the wording of each question in the notebook that the student was given."""
    asked = {question.name: question.prompt for question in records.lab.questions}
    if (filing := records.log.filing(report.student)) and filing.provenance and not report.provenance:
        release = records.release(filing.provenance.release)
        asked |= {question.name: question.prompt for question in release.questions}
    return {answer.name: answer.question or asked.get(answer.name, "") for answer in report.written}


def write_pages(records: Records, grades: LabGrades) -> None:
    """Write each student's page, and remove any other from the folder."""
    folder = feedback_folder(records.course, records.lab.name)
    pages = {folder / standing.page_name: standing for standing in grades.standings if standing.has_feedback}
    for path, standing in pages.items():
        write_whole(path, feedback_page(records, grades, standing))
    for outdated in set(folder.glob("*.html")) - pages.keys():
        outdated.unlink()


def write_zip(records: Records, grades: LabGrades, path: Path, names: Mapping[str, str]) -> None:
    """Write each student's page into one zip. `names` gives other file names, by a standing's id."""
    partial = path.with_name(f".{path.name}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
        for standing in grades.standings:
            if standing.has_feedback:
                name = names.get(standing.id, standing.page_name)
                archive.writestr(name, feedback_page(records, grades, standing))
    partial.replace(path)


def _rubric(records: Records, score: Score) -> list[tuple[str, list[RubricLine]]]:
    """List, by sub-question, the items that the answer met, and the expected ones that it missed."""
    rubric, met = records.log.rubrics.get(score.name), score.mark.items if score.mark else None
    if not rubric or met is None or score.value is None:
        return []
    groups: dict[str, list[RubricLine]] = {}
    for item in rubric.items:
        if item.expected or item.id in met:
            groups.setdefault(item.group, []).append(RubricLine(item.text, item.points, item.id in met))
    return list(groups.items())
