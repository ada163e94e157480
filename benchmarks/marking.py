"""Times the step to the next answer in `autograder mark`, and in formgrader on the same class."""

import base64
import io
import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import requests
from matplotlib.figure import Figure
from playwright.sync_api import Page, sync_playwright

from autograder.authoring.samples import filled
from autograder.commands.console import say, table
from autograder.course import Course
from autograder.files import write_whole
from autograder.marking.markers import Marker, Team
from autograder.master.rubric import marking_guides
from autograder.master.versions import solutions
from benchmarks.measure import measure

LAB, QUESTION = "text_classification", "reflection_3"
PAUSE = 0.25  # seconds between one marker's answers; a person takes a hundred times as long
_FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


def bench_marking(course: Course, students: int) -> None:
    say(f"Timing the marking of {students} students ...")
    measure(course.root, "autograder", "release", LAB)
    _write_class(course, students)
    measure(course.root, "autograder", "grade", LAB, "submitted")
    each = min(60, students // 5)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_FLAGS)
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.set_default_timeout(180_000)
        with _serving(course.root, "mark", "0") as link:
            in_browser, by_request = _ours(course.root, page, link, each)
        with _serving(course.root, "formgrader", "18890") as link:
            theirs = _formgrader(page, link, min(10, each))
    rows = [
        _row("mark, in Chromium, beside three other markers", in_browser, "f n"),
        _row("mark, those three markers' requests", by_request, "f n"),
        _row("formgrader, in Chromium, alone", theirs, "5 Ctrl-."),
    ]
    table([f"next answer, {students} students", "steps", "median ms", "95th percentile ms", "keys"], rows)


def _row(title: str, seconds: list[float], keys: str) -> list[str]:
    tail = statistics.quantiles(seconds, n=20, method="inclusive")[-1]
    return [title, str(len(seconds)), f"{statistics.median(seconds) * 1000:.0f}", f"{tail * 1000:.0f}", keys]


def _write_class(course: Course, students: int) -> None:
    """Right code, 150 words for each question, and a plot under each of the lab's figure cells."""
    rng, master, png = random.Random(0), course.master(LAB), io.BytesIO()
    figure = Figure(figsize=(7, 3), dpi=80)
    figure.subplots().plot([rng.random() for _ in range(50)])
    figure.savefig(png, format="png")
    plot = {"output_type": "display_data", "data": {"image/png": base64.b64encode(png.getvalue()).decode()}}
    release = json.loads(course.release_path(LAB).read_bytes())
    for cell in release["cells"]:
        if "@title Figure" in "".join(cell["source"]):
            cell["outputs"] = [plot]
    words = {
        name: re.findall(r"[A-Za-z]+", guide.model_answer)
        for name, guide in marking_guides(LAB, master).items()
    }
    for number in range(students):
        written = {name: " ".join(rng.choices(pool, k=150)) for name, pool in words.items()}
        notebook = filled(release, solutions(master) | written)
        write_whole(course.root / f"submitted/s{number:04}.ipynb", json.dumps(notebook))


@contextmanager
def _serving(root: Path, command: str, port: str) -> Iterator[str]:
    """Starts a server, and gives its sign-in link."""
    arguments = [sys.executable, "-m", "autograder", command, LAB, "--no-browser", "--port", port]
    variables = os.environ | dict.fromkeys(("JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR"), str(root / "jupyter"))
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(arguments, cwd=root, env=variables, text=True, **output) as server:
        try:
            link = next(
                found[0] for line in server.stdout if (found := re.search(r"http://127\S+token=\w+", line))
            )
            threading.Thread(target=server.stdout.read, daemon=True).start()
            yield link
        finally:
            server.kill()


def _timed(step: Callable[[], object]) -> float:
    start = time.perf_counter()
    step()
    return time.perf_counter() - start


def _ours(root: Path, page: Page, link: str, count: int) -> tuple[list[float], list[float]]:
    address, done, by_request = link.partition("/labs/")[0], threading.Event(), []
    first = f"{address}/labs/{LAB}/mark/{QUESTION}/next"

    def mark_by_request(marker: Marker) -> None:
        session = requests.Session()
        session.get(f"{address}/?token={marker.token}")
        reply = session.get(first)
        while not done.wait(PAUSE) and (found := re.search(r"data-status='(.*?)'", reply.text)):
            headers = {"X-Form-Token": marker.form_token}
            session.post(
                reply.url, json=json.loads(found[1]) | {"score": "5"}, headers=headers
            ).raise_for_status()
            start = time.perf_counter()
            reply = session.get(first, params={"after": reply.url.rpartition("/")[2]})
            by_request.append(time.perf_counter() - start)

    # From the key to the frame in which the next answer is painted, by the page's own clock.
    step = """async () => {
        const [old, start] = [document.querySelector('#screen'), performance.now()];
        document.body.dispatchEvent(new KeyboardEvent('keydown', {key: 'n', bubbles: true}));
        await new Promise((done) => {
            new MutationObserver(() => old.isConnected || done()).observe(document.body, {childList: true});
        });
        await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
        return (performance.now() - start) / 1000;
    }"""
    others = [
        threading.Thread(target=mark_by_request, args=[Team(root).add(f"marker {k}")]) for k in range(3)
    ]
    page.goto(link)
    page.goto(first)
    in_browser = []
    for thread in others:
        thread.start()
    try:
        for _ in range(count):
            page.keyboard.press("f")
            time.sleep(PAUSE)
            in_browser.append(page.evaluate(step))
    finally:
        done.set()
        for thread in others:
            thread.join()
    return in_browser, by_request


def _formgrader(page: Page, link: str, count: int) -> list[float]:
    page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: route.abort())
    # Formgrader's keys need MathJax, which comes from a CDN. This stand-in typesets nothing, in its favour.
    page.add_init_script("window.MathJax = {Hub: {Config() {}, Startup: {signal: {Interest() {}}}}}")
    page.goto(link)
    page.locator("tbody tr a:visible").first.click()
    is_ready = "window.formgrader?.grades?.loaded"
    page.wait_for_function(is_ready)

    def step() -> None:
        page.evaluate("window.isOldPage = true")
        page.keyboard.press("Control+.")
        page.wait_for_function(f"!window.isOldPage && {is_ready}")

    seconds = []
    for _ in range(count):
        page.fill(f"#{QUESTION}", "5")
        seconds.append(_timed(step))
    return seconds
