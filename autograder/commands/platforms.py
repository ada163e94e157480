"""Commands for GitHub, Classroom 50 and Gradescope."""

import typer

app = typer.Typer()
