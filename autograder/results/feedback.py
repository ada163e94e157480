"""One self-contained page a student, made only of their report, their marks and the released questions."""

from pathlib import Path

from autograder.course import Course
from autograder.files import write_whole
from autograder.results.pages import render
from autograder.results.standing import Results, Standing


def has_page(standing: Standing) -> bool:
    return bool(standing.report) and "out of date" not in standing.holds


def feedback_page(results: Results, standing: Standing) -> str:
    prompts = {question.name: question.prompt for question in results.lab.questions}
    return render(
        "feedback.html", results=results, standing=standing, report=standing.report, prompts=prompts
    )


def write_pages(course: Course, results: Results) -> Path:
    folder = course.root / "feedback" / results.lab.name
    pages = {folder / f"{each.id}.html": each for each in results.standings if has_page(each)}
    for path, standing in pages.items():
        write_whole(path, feedback_page(results, standing))
    for outdated in set(folder.glob("*.html")) - pages.keys():
        outdated.unlink()
    return folder
