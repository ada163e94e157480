"""An answer with the statements that it needs, and how those are run."""

import __future__

import ast
import asyncio
import functools
import itertools
import linecache
import re
import sys
import traceback
import types
import typing
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NoReturn

# What `???` becomes. A subscript is valid on either side of an assignment.
BLANK = "__blank__[0]"
# The cell of a step that is the lab's given code, in a lab that runs.
GIVEN_CELL = -1
# Where `run_step` can leave the value of a step's last expression.
LAST_VALUE = "__last_value__"
_DEFINITION = re.compile(r"@|(?:def|class)\b")
_CELL_FILE = re.compile(r"<cell (\d{1,9})>")


@dataclass(frozen=True)
class Step:
    """One top-level statement. In a lab that runs, it may also be a whole cell."""

    source: str
    cell: int  # 0 for a stand-in, which is not in the student's notebook
    line: int
    names: tuple[str, ...]  # what it binds
    keeps: tuple[str, ...] = ()  # the names that its `import *` must not replace
    exercise: str | None = None  # in a lab that runs: the exercise whose time limit it has
    # A "cell" has a last value. A "part" is not run after an error in its cell, as in Jupyter.
    kind: Literal["statement", "cell", "part"] = "statement"


@dataclass(frozen=True)
class Program:
    """An answer with the statements that it needs, in running order."""

    exercise: str
    steps: tuple[Step, ...]
    imports: tuple[str, ...] = ()  # every import statement in the steps, those inside functions too
    runs: bool = False  # the steps are a notebook from its top: they are run once, and not for each check
    needs: tuple[str, ...] = ()  # in a lab that runs: the names that the answer's value comes from

    def line(self, cell: int, line: int) -> str | None:
        """Return the text of one of the student's lines, if the program holds it."""
        for step in self.steps:
            lines = step.source.split("\n")
            if step.cell == cell > 0 and step.line <= line < step.line + len(lines):
                return lines[line - step.line].replace(BLANK, "???").strip()
        return None


class Blank(BaseException):
    """Execution reached a `???`. Not an `Exception`, so that an answer's own handlers let it through."""


class _Blanks:
    def __getitem__(self, key: object) -> NoReturn:
        raise Blank

    def __setitem__(self, key: object, value: object) -> NoReturn:
        raise Blank


class _Shell:
    """Stands where IPython would, for magics and shell lines inside a definition."""

    def __getattr__(self, name: str) -> Any:
        return _nothing


def _nothing(*args: object, **kwargs: object) -> None:
    return None


@dataclass(frozen=True)
class _FailedDefault:
    error: Exception


def _default(evaluate: Callable[[], object]) -> object:
    try:
        return evaluate()
    except Exception as error:
        return _FailedDefault(error)


def _require(argument: object) -> None:
    if isinstance(argument, _FailedDefault):
        raise argument.error


def _batched(items: Iterable[object], n: int, *, strict: bool = False) -> Iterator[tuple[object, ...]]:
    if n < 1:
        raise ValueError("n must be at least one")
    rest = iter(items)
    while batch := tuple(itertools.islice(rest, n)):
        if strict and len(batch) < n:
            raise ValueError("batched(): incomplete batch")
        yield batch


def run_given(sources: Iterable[str]) -> dict[str, Any]:
    """Run the lab's given code, and return the names that it binds."""
    module = sys.modules["given"] = types.ModuleType("given")
    for source in sources:
        exec(compile(source, "<given>", "exec"), vars(module))
    return {name: value for name, value in vars(module).items() if not name.startswith("__")}


def new_namespace(given: dict[str, Any]) -> dict[str, Any]:
    """Return an empty notebook's globals, with the given code.

    This replaces the module `__main__`, since dataclasses look for a class's globals there.
    """
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(module).update(__blank__=_Blanks(), __default__=_default, __require__=_require)
    vars(module).update({"get_ipython": _Shell, "display": _nothing}, **given)
    # Colab has these, from Python 3.12.
    vars(typing).setdefault("override", lambda method: method)
    vars(itertools).setdefault("batched", _batched)
    return vars(module)


def run_step(step: Step, namespace: dict[str, Any], given: dict[str, Any], keep_last: bool = False) -> None:
    """Run a step in `namespace`. `keep_last` leaves its last expression's value under `LAST_VALUE`.

    A definition that fails is run again with late defaults, in case a default value was the cause.
    """
    if step.cell:
        kept = {name: namespace[name] for name in step.keeps if name in namespace and name not in step.names}
        try:
            # Code with `await` at its top level gives a coroutine, and has not run yet.
            if awaiting := eval(_compiled(step, keep_last=keep_last), namespace):
                asyncio.run(awaiting)
        except Exception:
            if keep_last or not _DEFINITION.match(step.source):
                raise
            exec(_compiled(step, late_defaults=True), namespace)
        namespace.update(kept)
        return
    # A stand-in has globals of its own: the student's helpers can't change it, nor it theirs.
    own = {"__name__": "__main__", **given}
    exec(_compiled(step), own)
    namespace.update({name: own[name] for name in step.names})


@functools.cache
def _compiled(step: Step, *, late_defaults: bool = False, keep_last: bool = False) -> types.CodeType:
    filename = f"<cell {step.cell}>"
    if step.cell:
        # Decorators such as torch.jit.script read the source back.
        lines = list(linecache.getlines(filename))
        own = [line + "\n" for line in step.source.split("\n")]
        lines += ["\n"] * (step.line - 1 + len(own) - len(lines))
        lines[step.line - 1 : step.line - 1 + len(own)] = own
        linecache.cache[filename] = (0, None, lines, filename)
    # Annotations stay unevaluated, as they do from Python 3.14 on: one that names nothing changes no result.
    flags = __future__.annotations.compiler_flag | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    source = "\n" * (step.line - 1) + step.source + "\n"
    tree = None
    if keep_last:
        tree = _keeping_last_value(ast.parse(source, filename))
    elif late_defaults:
        tree = _with_late_defaults(ast.parse(source, filename))
    code: types.CodeType = compile(tree or source, filename, "exec", flags)
    return code


def _keeping_last_value(tree: ast.Module) -> ast.Module:
    if tree.body and isinstance(last := tree.body[-1], ast.Expr):
        target = ast.copy_location(ast.Name(LAST_VALUE, ast.Store()), last)
        tree.body[-1] = ast.copy_location(ast.Assign([target], last.value), last)
    return tree


def _with_late_defaults(tree: ast.Module) -> ast.Module:
    """Rewrite functions so that a default which fails spoils only the calls that rely on it.

    A default may need the lab's data, as `size=len(vocab)` does.
    """

    def guarded(function: ast.FunctionDef, parameter: ast.arg, default: ast.expr) -> ast.expr:
        function.body.insert(0, ast.Expr(call("__require__", ast.Name(parameter.arg, ast.Load()))))
        return call("__default__", ast.Lambda(ast.arguments([], [], None, [], [], None, []), default))

    def call(name: str, argument: ast.expr) -> ast.expr:
        return ast.Call(ast.Name(name, ast.Load()), [argument], [])

    for node in [child for child in ast.walk(tree) if isinstance(child, ast.FunctionDef)]:
        args = node.args
        last = (args.posonlyargs + args.args)[-len(args.defaults) :]
        args.defaults = [guarded(node, *pair) for pair in zip(last, args.defaults, strict=False)]
        pairs = zip(args.kwonlyargs, args.kw_defaults, strict=True)
        args.kw_defaults = [default and guarded(node, parameter, default) for parameter, default in pairs]
    return ast.fix_missing_locations(tree)


def locate(error: BaseException) -> tuple[int, int] | None:
    """Return the cell and line of the student's own code that was running last when `error` arose."""
    places = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        places.append((error.filename or "", error.lineno or 1))
    for filename, line in reversed(places):
        if (match := _CELL_FILE.fullmatch(filename)) and int(match[1]):
            return int(match[1]), line
    return None
