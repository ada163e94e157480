"""Writes that an interruption can't leave half done."""

import os
from pathlib import Path


def write_whole(path: Path, content: str | bytes) -> None:
    """Replace `path` in one step, so that a reader sees the old content or the new."""
    data = content.encode() if isinstance(content, str) else content
    # ext4 writes a replaced file to disk at once, which costs more than reading it.
    if path.is_file() and path.read_bytes() == data:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    # A fixed name: the next run overwrites whatever a killed one left.
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(data)
    os.replace(partial, path)
