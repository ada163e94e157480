"""Commands for marking: the web application, its sign-in links, and sheets for those who can't reach it."""

from pathlib import Path
from typing import Annotated

import typer

from autograder.commands.console import problem, say, table
from autograder.commands.options import LabName
from autograder.errors import CourseError

app = typer.Typer()


@app.command()
def mark(
    lab: Annotated[str | None, typer.Argument(metavar="[LAB]", help="Open at this lab.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8642,
    host: Annotated[
        str, typer.Option(help="Where to listen. 0.0.0.0 serves other machines, with TLS.")
    ] = "127.0.0.1",
    browser: Annotated[bool, typer.Option(help="Open a browser.")] = True,
    certificate: Annotated[
        Path | None, typer.Option(metavar="FILE", help="For TLS, in PEM. By default, a self-signed one.")
    ] = None,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="The certificate's private key.")] = None,
) -> None:
    """Mark answers in the browser, question by question, alone or as a team."""
    import signal
    import threading
    import webbrowser

    from autograder.course import find_course
    from autograder.marking.server import Certificate, MarkingServer

    if bool(certificate) != bool(key):
        raise CourseError("Give --certificate and --key together.")
    server = MarkingServer(
        find_course(), lab, host, port, Certificate(certificate, key) if certificate and key else None
    )
    link = server.sign_in_link()
    say(f"Sign in at {link}")
    say("That link is yours alone: give each marker their own, under Team. Ctrl-C stops the server.")
    if server.own_certificate:
        say("Browsers will warn that the certificate is self-signed. Its SHA-256 fingerprint is")
        say(server.own_certificate.fingerprint)
    if browser:
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    server.serve()


@app.command()
def markers(
    add: Annotated[str | None, typer.Option(metavar="NAME", help="Make a link for a new marker.")] = None,
    instructor: Annotated[
        bool, typer.Option("--instructor", help="With --add: also show grades and holds.")
    ] = False,
    revoke: Annotated[str | None, typer.Option(metavar="NAME", help="End this marker's link.")] = None,
) -> None:
    """List, add or revoke the markers' sign-in links. Works while the server runs."""
    from autograder.course import find_course
    from autograder.marking.markers import Team

    team = Team(find_course().root)
    if revoke:
        team.revoke(revoke)
    if add:
        team.add(add, instructor)
    rows = [
        [marker.name, "instructor" if marker.is_instructor else "marker", f"/?token={marker.token}"]
        for marker in team.markers()
    ]
    table(["name", "role", "link, after the server's address"], rows)


@app.command("export-question")
def export_question(
    lab: LabName,
    question: Annotated[str, typer.Argument(help="The question's id, such as reflection_1.")],
    everything: Annotated[bool, typer.Option("--all", help="Include the answers that are marked.")] = False,
) -> None:
    """Write a question's answers as a sheet, for a marker who can't reach the server."""
    from autograder.course import find_course
    from autograder.marking.sheets import open_desk, write_sheet

    with open_desk(find_course(), lab) as desk:
        sheet, page, count = write_sheet(desk, question, everything)
    say(f"Wrote {count} answers to {sheet}, and to {page} with their pictures and the rubric. Send both.")
    say(f"Take the sheet back with: autograder import-marks {lab} FILE --marker NAME")


@app.command("import-marks")
def import_marks(
    lab: LabName,
    sheet: Annotated[Path, typer.Argument(metavar="FILE", help="A filled-in sheet, saved as CSV.")],
    marker: Annotated[str, typer.Option(metavar="NAME", help="Who marked it.")],
) -> None:
    """Take in the marks of a sheet from `export-question`."""
    from autograder.course import find_course
    from autograder.marking.sheets import import_sheet, open_desk

    with open_desk(find_course(), lab) as desk:
        imported = import_sheet(desk, sheet, marker)
    for text in imported.problems:
        problem(text)
    say(f"Saved: {imported.saved}. Unchanged: {imported.unchanged}. Not saved: {len(imported.problems)}.")
    raise typer.Exit(1 if imported.problems else 0)
