"""Commands that start a course or a lab."""

import typer

app = typer.Typer()
