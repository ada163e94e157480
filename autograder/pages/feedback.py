"""One self-contained page a student, made only of their report, their marks and the questions as asked."""

import re
import zipfile
from dataclasses import dataclass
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
    return course.root / "feedback" / lab


def feedback_page(records: Records, grades: LabGrades, standing: Standing) -> str:
    report = records.report(standing.id)
    rubrics = {name: _rubric(records, score) for name, score in standing.scores.items()}
    questions = questions_as_asked(records, report)
    return render(
        "feedback.html", grades=grades, standing=standing, report=report, questions=questions, rubrics=rubrics
    )


def questions_as_asked(records: Records, report: Report) -> dict[str, str]:
    """The wording of each question in the notebook that the student was given."""
    asked = {question.name: question.prompt for question in records.lab.questions}
    if (filing := records.log.filing(report.student)) and filing.provenance and not report.provenance:
        release = records.release(filing.provenance.release)
        asked |= {question.name: question.prompt for question in release.questions}
    return {answer.name: answer.question or asked.get(answer.name, "") for answer in report.written}


def write_pages(records: Records, grades: LabGrades) -> None:
    """Writes each submission's page, and removes any other from the folder."""
    folder = feedback_folder(records.course, records.lab.name)
    pages = {
        folder / f"{standing.id}.html": standing for standing in grades.standings if standing.has_feedback
    }
    for path, standing in pages.items():
        write_whole(path, feedback_page(records, grades, standing))
    for outdated in set(folder.glob("*.html")) - pages.keys():
        outdated.unlink()


def write_zip(records: Records, grades: LabGrades, path: Path) -> None:
    partial = path.with_name(f".{path.name}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
        for standing in grades.standings:
            if standing.has_feedback:
                archive.writestr(_name_in_zip(standing), feedback_page(records, grades, standing))
    partial.replace(path)


def _name_in_zip(standing: Standing) -> str:
    if standing.platform != "moodle":
        return f"{standing.id}.html"
    # Moodle splits this at its underscores to hand each file to its participant.
    person = re.sub(r"[\W_]+", " ", standing.name).strip() or "Participant"
    return f"{person}_{standing.id}_assignsubmission_file_feedback.html"


def _rubric(records: Records, score: Score) -> list[tuple[str, list[RubricLine]]]:
    """By sub-question, the items that the answer met, and the expected ones that it missed."""
    rubric, met = records.log.rubrics.get(score.name), score.mark.items if score.mark else None
    if not rubric or met is None or score.value is None:
        return []
    groups: dict[str, list[RubricLine]] = {}
    for item in rubric.items:
        if item.expected or item.id in met:
            groups.setdefault(item.group, []).append(RubricLine(item.text, item.points, item.id in met))
    return list(groups.items())
