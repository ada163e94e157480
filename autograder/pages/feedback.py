"""One self-contained page a student, made only of their report, their marks and the released questions."""

import re
import zipfile
from pathlib import Path

from autograder.files import write_whole
from autograder.pages.render import render
from autograder.results.standing import Results, Standing


def feedback_page(results: Results, standing: Standing) -> str:
    prompts = {question.name: question.prompt for question in results.lab.questions}
    report = results.report(standing)
    return render("feedback.html", results=results, standing=standing, report=report, prompts=prompts)


def write_pages(results: Results, folder: Path) -> None:
    pages = {folder / f"{each.id}.html": each for each in results.standings if each.has_feedback}
    for path, standing in pages.items():
        write_whole(path, feedback_page(results, standing))
    for outdated in set(folder.glob("*.html")) - pages.keys():
        outdated.unlink()


def write_zip(results: Results, path: Path) -> None:
    partial = path.with_name(f".{path.name}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
        for each in (each for each in results.standings if each.has_feedback):
            name = f"{each.id}.html"
            if each.platform == "moodle":
                # Moodle splits this at its underscores to hand each file to its participant.
                person = re.sub(r"[\W_]+", " ", each.name).strip() or "Participant"
                name = f"{person}_{each.id}_assignsubmission_file_feedback.html"
            archive.writestr(name, feedback_page(results, each))
    partial.replace(path)
