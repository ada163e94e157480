"""Commands for the term's bookkeeping."""

import typer

app = typer.Typer()
