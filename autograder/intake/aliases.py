"""Follows imports, assignments and scopes, to find the built-in or library path behind a name."""

import ast
import builtins
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from autograder.intake.names import names_in
from autograder.program import Step

# The dotted paths, such as "numpy.sort", that an expression may stand for. Empty for the student's own code.
Paths = frozenset[str]
_OWN: Paths = frozenset()
_LIBRARY = "<library>"  # the path of anything that is not the student's, and leads to nothing forbidden
_BUILTINS = frozenset(dir(builtins))
_CONTAINER_TYPES = {"list", "dict", "set", "tuple", "str"}
_IMPORTERS = {"__import__", "importlib.import_module"}
_FOLLOWED = {"builtins", "getattr", *_CONTAINER_TYPES, *_IMPORTERS}
_LITERALS = (ast.List, ast.Tuple, ast.Set, ast.Dict, ast.ListComp, ast.SetComp, ast.DictComp, ast.JoinedStr)
_BRANCHING = (ast.If, ast.Try, ast.TryStar, ast.For, ast.AsyncFor, ast.While, ast.Match)
_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


@dataclass
class _OwnAttributes:
    """The names that the student gives to methods and fields."""

    members: set[str] = field(default_factory=set)  # defined in the body of a class
    fields: set[str] = field(default_factory=set)  # assigned to an object, or declared in a record
    holders: set[tuple[str, str]] = field(default_factory=set)  # ("self", "sort") for `self.sort = ...`

    @staticmethod
    def of(statements: Iterable[ast.stmt]) -> "_OwnAttributes":
        """Collect the names of the methods and fields that these statements define."""
        own = _OwnAttributes()
        for node in (node for statement in statements for node in ast.walk(statement)):
            match node:
                case ast.ClassDef():
                    own.members |= names_in(node.body).binds
                case ast.AnnAssign(target=ast.Name(id=name), value=None):
                    own.fields.add(name)
                case ast.Attribute(ctx=ast.Store()):
                    own.fields.add(node.attr)
                    own.holders.add((_last_name(node.value), node.attr))
                case ast.Call() if _last_name(node.func) in ("namedtuple", "SimpleNamespace"):
                    own.fields.update(re.findall(r"\w+", ast.unparse(node)))
        return own

    def may_be(self, holder: ast.expr, name: str, called: bool) -> bool:
        """Tell whether this attribute of an object of unknown type can be the student's own."""
        if name in self.members or (_last_name(holder), name) in self.holders:
            return True
        return name in self.fields and not called


def _last_name(node: ast.expr) -> str:
    """Return "c" for `c` and for `a.b.c`, and "" for any other kind of expression."""
    if isinstance(node, ast.Name):
        return node.id
    return node.attr if isinstance(node, ast.Attribute) else ""


@dataclass
class _Scope:
    kind: Literal["module", "function", "class", "comprehension"]
    outer: "_Scope | None" = None
    names: dict[str, Paths] = field(default_factory=dict)
    branches: int = 0  # how many `if`, `try` or loop statements enclose the code being read

    def bind(self, name: str, paths: Paths) -> None:
        """Bind a name. In a branch, which may not run, it may also keep its earlier meaning."""
        self.names[name] = paths | self.names.get(name, _OWN) if self.branches else paths

    def lookup(self, name: str) -> Paths | None:
        """Return a name's paths, or None if it is unbound. A class's names are hidden from inner scopes."""
        scope: _Scope | None = self
        while scope:
            if name in scope.names and (scope is self or scope.kind != "class"):
                return scope.names[name]
            scope = scope.outer
        return None


_Visits = Iterator[tuple[ast.AST, _Scope]]


class AliasReader:
    """Reads statements in the order in which they run, and then the bodies of the functions that they define.

    Its visiting methods yield the nodes to read next, so that no depth of nesting overflows the stack.
    """

    def __init__(self, forbid: Sequence[str], statements: Iterable[ast.stmt]) -> None:
        """Look for the entries of `forbid`.

        `statements` are all of the student's, and show which methods and fields are the student's own.
        """
        self._forbid, self._own = forbid, _OwnAttributes.of(statements)
        self._module = _Scope("module")
        self._starred: list[str] = []  # the modules of `from module import *`
        self._paths: dict[ast.AST, Paths] = {}  # of the expressions read so far
        self._stored: dict[tuple[str, str], Paths] = {}  # of `self.lib = np`, under ("self", "lib")
        self._called: set[ast.AST] = set()
        self._step: Step | None = None  # None while the given code is read
        self._bodies: list[tuple[Step, Sequence[ast.AST], _Scope]] = []
        self._uses: list[tuple[str, Step, int]] = []

    def read_given(self, body: list[ast.stmt]) -> None:
        """Bind the names of the lab's given code. What that code uses is not recorded."""
        self._read(body, self._module)
        for node in body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef):
                self._module.bind(node.name, frozenset({f"{_LIBRARY}.{node.name}"}))

    def read_step(self, step: Step, body: list[ast.stmt]) -> None:
        """Read one of the student's statements, whose parsed source is `body`."""
        self._step = step
        self._read(body, self._module)
        if not body:
            self._module.names.update(dict.fromkeys(step.names, _OWN))

    def finish(self) -> list[tuple[str, Step, int]]:
        """Read the functions' bodies, and return each use as a forbidden name, a step and a line of it."""
        for step, body, scope in self._bodies:  # nested functions are added as they are met
            self._step = step
            self._read(body, scope)
        return self._uses

    def _read(self, nodes: Sequence[ast.AST], scope: _Scope) -> None:
        pending = [_within(scope, nodes)]
        while pending:
            if visit := next(pending[-1], None):
                pending.append(self._visit(*visit))
            else:
                pending.pop()

    def _visit(self, node: ast.AST, scope: _Scope) -> _Visits:
        if isinstance(node, _LITERALS):
            self._paths[node] = frozenset({_LIBRARY})
        if isinstance(node, _Function):
            yield from self._visit_function(node, scope)
        elif isinstance(node, ast.ClassDef):
            yield from _within(scope, [*node.decorator_list, *node.bases, *node.keywords])
            yield from _within(_Scope("class", scope), node.body)
            scope.bind(node.name, _OWN)
        elif isinstance(node, _Comprehension):
            yield from _visit_comprehension(node, scope)
        elif isinstance(node, ast.Assign | ast.AnnAssign | ast.NamedExpr):
            yield from self._visit_assignment(node, scope)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            self._bind_import(node, scope)
        else:
            if isinstance(node, ast.Call):
                self._called.add(node.func)
            children = list(ast.iter_child_nodes(node))
            if isinstance(node, ast.For | ast.AsyncFor):
                children[:2] = node.iter, node.target
            elif isinstance(node, ast.ExceptHandler | ast.MatchAs | ast.MatchStar) and node.name:
                scope.bind(node.name, _OWN)
            elif isinstance(node, ast.MatchMapping) and node.rest:
                scope.bind(node.rest, _OWN)
            new_branches = 1 if isinstance(node, _BRANCHING) else 0
            scope.branches += new_branches
            yield from _within(scope, children)
            scope.branches -= new_branches
            if isinstance(node, ast.expr):
                self._evaluate(node, scope)

    def _visit_function(self, node: _Function, scope: _Scope) -> _Visits:
        """Read the decorators and defaults, and put the body off. Annotations run nothing."""
        arguments = node.args
        positional = [*arguments.posonlyargs, *arguments.args]
        defaults = [
            *zip(reversed(positional), reversed(arguments.defaults), strict=False),
            *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
        ]
        yield from _within(scope, [default for _, default in defaults if default])
        if not isinstance(node, ast.Lambda):
            yield from _within(scope, node.decorator_list)
            scope.bind(node.name, _OWN)
        if self._step is None:
            return
        body: Sequence[ast.AST] = [node.body] if isinstance(node, ast.Lambda) else node.body
        names = names_in(body)
        for name in names.binds & names.declared_global:
            self._module.names.setdefault(name, _OWN)
        parameters = [child.arg for child in ast.iter_child_nodes(arguments) if isinstance(child, ast.arg)]
        local = dict.fromkeys([*names.binds - names.declared_global, *parameters], _OWN)
        local |= {parameter.arg: self._paths_of(default) for parameter, default in defaults if default}
        self._bodies.append((self._step, body, _Scope("function", scope, local)))

    def _visit_assignment(self, node: ast.Assign | ast.AnnAssign | ast.NamedExpr, scope: _Scope) -> _Visits:
        if node.value is None:
            return
        yield node.value, scope
        self._paths[node] = self._paths_of(node.value)
        while scope.kind == "comprehension" and scope.outer:  # `:=` binds outside
            scope = scope.outer
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        pairs = [(target, node.value) for target in targets]
        for target, value in pairs:
            match target, value:
                case ast.Name(id=name), _:
                    scope.bind(name, self._paths_of(value))
                case (
                    ast.Tuple(elts=left) | ast.List(elts=left),
                    ast.Tuple(elts=right) | ast.List(elts=right),
                ) if len(left) == len(right):
                    pairs += zip(left, right, strict=True)
                case ast.Attribute(value=holder, attr=name), _:
                    yield holder, scope
                    self._stored[_last_name(holder), name] = self._paths_of(value)
                case _:
                    yield target, scope

    def _bind_import(self, node: ast.Import | ast.ImportFrom, scope: _Scope) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                package = alias.name.split(".")[0]
                scope.bind(alias.asname or package, frozenset({alias.name if alias.asname else package}))
            elif alias.name != "*":
                scope.bind(alias.asname or alias.name, frozenset({_joined(node.module or "", alias.name)}))
            else:
                self._bind_star(node.module or "", scope)

    def _bind_star(self, module: str, scope: _Scope) -> None:
        """Note `from module import *`. Only a forbidden path proves that the module has a name."""
        self._starred.append(module)
        for entry in self._forbid:
            if entry.startswith(f"{module}."):
                name = entry.removeprefix(f"{module}.").split(".")[0]
                if scope.lookup(name) != _OWN:
                    scope.bind(name, frozenset({_joined(module, name)}))

    def _evaluate(self, node: ast.expr, scope: _Scope) -> None:
        """Work out the paths of an expression whose parts have been read, and note the forbidden ones."""
        match node:
            case ast.Name(ctx=ast.Store()):
                scope.bind(node.id, _OWN)
            case ast.Name(ctx=ast.Load()):
                bound = scope.lookup(node.id)
                self._note(node, self._unbound_paths(node.id) if bound is None else bound)
            case ast.Attribute(ctx=ast.Load()):
                self._note(node, self._attribute_paths(node.value, node.attr, node in self._called))
            case ast.Call(args=[holder, ast.Constant(value=str(name)), *_]) if self._calls(node, {"getattr"}):
                self._note(node, self._attribute_paths(holder, name, node in self._called))
            case ast.Call(args=[ast.Constant(value=str(module)), *_]) if self._calls(node, _IMPORTERS):
                self._note(node, {module.split(".")[0] if self._calls(node, {"__import__"}) else module})
            case ast.Call() if self._calls(node, _CONTAINER_TYPES):
                self._paths[node] = frozenset({_LIBRARY})
            case ast.IfExp():
                self._paths[node] = self._paths_of(node.body) | self._paths_of(node.orelse)
            case ast.BoolOp():
                self._paths[node] = _OWN.union(*map(self._paths_of, node.values))

    def _paths_of(self, node: ast.AST) -> Paths:
        return self._paths.get(node, _OWN)

    def _calls(self, node: ast.Call, paths: set[str]) -> bool:
        return not paths.isdisjoint(self._paths_of(node.func))

    def _unbound_paths(self, name: str) -> set[str]:
        """Return the paths of a name that no statement binds."""
        if name == "__builtins__":
            return {"builtins"}
        if name in _BUILTINS or name.startswith("__"):
            return {name}
        return {_joined(module, name) for module in self._starred}

    def _attribute_paths(self, holder: ast.expr, name: str, called: bool) -> Collection[str]:
        if paths := self._paths_of(holder):
            return {_joined(path, name) for path in paths}
        if self._own.may_be(holder, name, called):
            return self._stored.get((_last_name(holder), name), _OWN)
        return {f"{_LIBRARY}.{name}"} if name in self._forbid else _OWN

    def _note(self, node: ast.expr, paths: Collection[str]) -> None:
        """Record the forbidden paths. Keep only those that can still matter, so that the sets stay small."""
        kept = set()
        for path in paths:
            matching = [entry for entry in self._forbid if _covers(entry, path)]
            if self._step:
                self._uses += [(entry, self._step, node.end_lineno or node.lineno) for entry in matching]
            may_lead_to_forbidden = any(
                f"{entry}.".startswith(f"{path}.") for entry in (*self._forbid, *_FOLLOWED)
            )
            if may_lead_to_forbidden:
                kept.add(path)
            else:
                kept.update(matching or [_LIBRARY])
        self._paths[node] = frozenset(kept)


def _visit_comprehension(node: _Comprehension, scope: _Scope) -> _Visits:
    inner = _Scope("comprehension", scope)
    for number, generator in enumerate(node.generators):
        yield generator.iter, inner if number else scope
        yield from _within(inner, [generator.target, *generator.ifs])
    yield from _within(inner, [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt])


def _within(scope: _Scope, nodes: Iterable[ast.AST]) -> _Visits:
    return ((node, scope) for node in nodes)


def _joined(path: str, name: str) -> str:
    """Return the path of an attribute. That of a built-in is its bare name."""
    return name if path == "builtins" else f"{path}.{name}"


def _covers(entry: str, path: str) -> bool:
    """Tell whether a forbidden entry is the path, a module above it, or the bare name at its end."""
    return f"{path}.".startswith(f"{entry.removeprefix('builtins.')}.") or path.rpartition(".")[2] == entry
