"""Commands that grade."""

import typer

app = typer.Typer()
