"""Finds the pictures and files that a master refers to, and that students would not get."""

import ast
import re
from collections import Counter
from collections.abc import Collection, Iterator
from posixpath import normpath, splitext
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

from autograder.intake.syntax import valid_statements
from autograder.lab import joined
from autograder.master.versions import Notebook, cell_name

_IMG_TAG = re.compile(r"""<img\b[^>]*?\ssrc\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""", re.IGNORECASE)
_READER = re.compile(r"read_(?!sql|html|clipboard)\w+|open|load|loadtxt|genfromtxt|loadmat|imread")
# After one of these, a file may be there that the notebook never names.
_FETCHES = re.compile(r"^\s*[!%](?!pip|matplotlib)|download|extract|unpack|urlretrieve|chdir", re.MULTILINE)


def dead_pictures(lab: str, master: Notebook, files: Collection[str]) -> Iterator[str]:
    """Yield a problem for each picture in a text cell that is no attachment, released file or web address."""
    for cell in [cell for cell in master["cells"] if cell["cell_type"] == "markdown"]:
        for address in _pictures_in(joined(cell["source"])):
            where = f"{lab}, cell {cell_name(cell)!r}: the picture {unquote(address)!r}"
            scheme, host, path, *_ = urlsplit(address)
            if scheme == "attachment":
                if {path, unquote(path)}.isdisjoint(cell.get("attachments", {})):
                    yield f"{where} is not attached to the cell. Paste it in again."
            elif (
                scheme not in ("http", "https", "data") and not host and normpath(unquote(path)) not in files
            ):
                yield f"{where} is not in source/{lab}/. Put it there, or correct the link."


def missing_files(lab: str, master: Notebook, files: Collection[str]) -> Iterator[str]:
    """Yield a problem for each file that the code reads by a fixed path, and that nothing provides."""
    code = [cell for cell in master["cells"] if cell["cell_type"] == "code"]
    trees = [valid_statements(joined(cell["source"])) for cell in code]
    reads = [list(_paths_read(tree)) for tree in trees]
    times_read = Counter(path for paths in reads for path in paths)
    everything = "\n".join(joined(cell["source"]) for cell in code)
    for cell, paths in zip(code, reads, strict=True):
        if _FETCHES.search(joined(cell["source"])):
            return
        for path in dict.fromkeys(paths):
            may_be_written = everything.count(path) > times_read[path]
            if normpath(path) not in files and not may_be_written:
                yield (
                    f"{lab}, cell {cell_name(cell)!r}: it reads {path!r}, which is not in source/{lab}/. "
                    "Put it there, or correct the path."
                )


def _pictures_in(text: str) -> Iterator[str]:
    for block in MarkdownIt().parse(text):
        for token in block.children or [block]:
            if token.type == "image":
                yield str(token.attrs["src"])
            elif token.type in ("html_inline", "html_block"):
                yield from ("".join(groups) for groups in _IMG_TAG.findall(token.content))


def _paths_read(statements: list[ast.stmt]) -> Iterator[str]:
    """Yield the paths that are read whenever these statements run: not under a condition or in a function."""
    for statement in statements:
        if isinstance(statement, ast.With):
            yield from _paths_read([ast.Expr(item.context_expr) for item in statement.items] + statement.body)
        if hasattr(statement, "body"):
            continue
        for node in ast.walk(statement):
            match node:
                case ast.Call(
                    func=ast.Name(id=name) | ast.Attribute(attr=name), args=[ast.Constant(str(path)), *rest]
                ) if _READER.fullmatch(name):
                    modes = [
                        *rest[:1],
                        *(keyword.value for keyword in node.keywords if keyword.arg == "mode"),
                    ]
                    writes = name == "open" and any(re.search("[wax]", ast.unparse(mode)) for mode in modes)
                    if not writes and "://" not in path and splitext(path)[1]:
                        yield path
