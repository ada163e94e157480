"""Recognises programs that differ only in comments, spacing, place in the notebook and local names.

Python compiles such programs to the same instructions, so if one passes its suite, all do. A failure is never
shared, since its message may quote the code.
"""

import __future__

import functools
import hashlib
import inspect
import re
import warnings
from types import CodeType

from autograder.program import Program

# With these, code can read its own text or its local names. pandas' `query` reads them too.
_READS_ITSELF = re.compile(
    r"\b(?:locals|vars|dir|eval|exec|inspect|linecache|traceback|dis|jit|_getframe|__code__|__traceback__"
    r"|UnboundLocalError|NameError)\b(?<!\.eval)|\.(?:query\(|eval\((?!\)))"
)
# Compiling must stay cheap, as it is done outside the sandbox. Each nested `finally` doubles the work.
_MAX_CHARACTERS, _MAX_FINALLY = 20_000, 2
_FILE = "<same code>"

warnings.filterwarnings("ignore", module=_FILE)


def code_digest(program: Program) -> bytes | None:
    """Return a digest of what the program does, or None if its text may matter too. Runs none of it."""
    if program.runs:
        return None
    parts: list[object] = [program.exercise, program.imports]
    for step in program.steps:
        digest = _source_digest(step.source) if len(step.source) <= _MAX_CHARACTERS else None
        if digest is None:
            return None
        is_stand_in, redirects_cuda = step.cell == 0, "cuda" in step.source
        parts.append((digest, step.names, step.keeps, is_stand_in, redirects_cuda))
    return hashlib.sha256(repr(parts).encode()).digest()


@functools.lru_cache(maxsize=256)
def _source_digest(source: str) -> bytes | None:
    if _READS_ITSELF.search(source) or source.count("finally") > _MAX_FINALLY:
        return None
    try:
        code = compile(source, _FILE, "exec", __future__.annotations.compiler_flag)
        return hashlib.sha256(ascii(_instructions(code)).encode()).digest()
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _instructions(code: CodeType) -> tuple[object, ...]:
    """Return all of a compiled block but its positions and local names. Instructions number the locals."""
    variables = (*code.co_varnames, *code.co_cellvars, *code.co_freevars)
    if code.co_flags & inspect.CO_OPTIMIZED:  # a function, whose callers see only its parameters' names
        starred = bool(code.co_flags & inspect.CO_VARARGS) + bool(code.co_flags & inspect.CO_VARKEYWORDS)
        parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + starred]
        # super() finds `__class__` by its name.
        variables = tuple(name if name in (*parameters, "__class__") else "" for name in variables)
    counts = (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags)
    constants = [
        _instructions(item) if isinstance(item, CodeType) else ascii(item) for item in code.co_consts
    ]
    return code.co_qualname, code.co_code, code.co_exceptiontable, code.co_names, variables, counts, constants
