"""Executes a whole notebook, as a student's Run All does, and renders it."""

import os
from collections.abc import Mapping
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbconvert import HTMLExporter
from nbformat import NotebookNode


def run_notebook(path: Path, out: Path, env: Mapping[str, str]) -> NotebookNode:
    """Run `path` in the folder `out` with extra variables `env`, and write it there as .ipynb and .html."""
    notebook: NotebookNode = nbformat.read(path, as_version=4)
    out.mkdir(parents=True, exist_ok=True)
    client = NotebookClient(notebook, timeout=None, resources={"metadata": {"path": str(out)}})
    try:
        client.execute(env={**os.environ, **env})
    finally:
        # After a failure, the outputs so far are what explains it.
        nbformat.write(notebook, out / path.name)
    page, _ = HTMLExporter().from_notebook_node(notebook, {"metadata": {"name": path.stem}})
    (out / f"{path.stem}.html").write_text(page, encoding="utf-8")
    return notebook
