"""Which global names a piece of code binds, reads and changes, found without running it."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)

Slot = int | str  # an argument's position or keyword
ANY_SLOT = "*"


@dataclass
class Names:
    """What a piece of code does with global names."""

    # What happens when the code runs.
    binds: set[str] = field(default_factory=set)
    reads: set[str] = field(default_factory=set)
    reads_from_header: set[str] = field(default_factory=set)  # bound by a `for` or `with` around it
    calls: set[str] = field(default_factory=set)  # `x(...)`, `x.method(...)`
    stores: set[str] = field(default_factory=set)  # `x.a = ...`, `x[i] = ...`, `@x.register`
    method_owners: set[str] = field(default_factory=set)  # `x.method(...)` as a statement, which may change x
    # What happens when a function that it defines is called.
    reads_when_called: set[str] = field(default_factory=set)
    binds_when_called: set[str] = field(default_factory=set)  # by `global`
    changes_when_called: set[str] = field(default_factory=set)  # bound or changed
    slots: set[Slot] = field(default_factory=set)
    changed_slots: set[Slot] = field(default_factory=set)
    returns_function: bool = False
    # At either time.
    used_as_function: set[str] = field(default_factory=set)  # `x(...)`
    arguments: set[tuple[str, Slot, str]] = field(default_factory=set)  # function, slot, the name passed
    declared_global: set[str] = field(default_factory=set)
    imports: list[str] = field(default_factory=list)

    @property
    def mentions(self) -> set[str]:
        """Every name that it reads, at either time."""
        return self.reads | self.reads_from_header | self.reads_when_called


def names_in(nodes: Iterable[ast.AST]) -> Names:
    """Return what these nodes, taken together, do with global names."""
    found = Names()
    for node in nodes:
        _visit(node, found)
    return found


def single_imports(node: ast.Import | ast.ImportFrom) -> Iterator[ast.stmt]:
    """Yield one import for each name, so that a missing module doesn't take the others with it."""
    for alias in node.names:
        if isinstance(node, ast.Import):
            yield ast.Import([alias])
        else:
            yield ast.ImportFrom(node.module, [alias], node.level)


def _visit(node: ast.AST, found: Names) -> None:
    if isinstance(node, ast.Name):
        if isinstance(node.ctx, ast.Load):
            found.reads.add(node.id)
        else:
            found.binds.add(node.id)
        return
    if isinstance(node, _FUNCTIONS):
        return _visit_function(node, found)
    if isinstance(node, ast.ClassDef):
        _visit_definition(node, found)
        found.slots = _constructor_slots(node)
        found.returns_function = any(getattr(member, "name", "") == "__call__" for member in node.body)
        return _merge(names_in([*node.bases, *node.keywords, *node.body]), found, hidden=set())
    if isinstance(node, _COMPREHENSIONS):
        # The first iterable is evaluated outside the comprehension, and all else inside.
        first = node.generators[0]
        _visit(first.iter, found)
        rest = [child for child in ast.iter_child_nodes(node) if child is not first]
        inner = names_in([first.target, *first.ifs, *rest])
        targets = names_in(generator.target for generator in node.generators).binds
        found.binds |= inner.binds - targets  # by `:=`
        return _merge(inner, found, hidden=targets)
    match node:
        case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
            found.stores |= _root(node)
        case ast.Call(func=ast.Name(id="setattr"), args=[owner, *_]):
            found.stores |= _root(owner)
        case ast.Call(func=ast.Name(id=name)):
            found.calls.add(name)
            found.used_as_function.add(name)
            passed: list[tuple[Slot, ast.expr]] = [*enumerate(node.args)]
            passed += [(keyword.arg, keyword.value) for keyword in node.keywords if keyword.arg]
            found.arguments |= {(name, slot, getattr(value, "id", "")) for slot, value in passed}
        case ast.Call():
            found.calls |= _root(node.func)
        case ast.Expr(value=ast.Call(func=ast.Attribute() as method)):
            found.method_owners |= _root(method)
        case ast.AugAssign(target=ast.Name(id=name)):
            found.reads.add(name)
        case ast.AnnAssign(value=None) | ast.Delete(targets=[ast.Name(), *_]):
            return
        case ast.Import() | ast.ImportFrom():
            found.binds |= {alias.asname or alias.name.split(".")[0] for alias in node.names}
            found.imports += map(ast.unparse, single_imports(node))
        case ast.Global():
            found.declared_global.update(node.names)
        case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)):
            found.binds.add(name)
    for child in ast.iter_child_nodes(node):
        _visit(child, found)


def _visit_definition(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, found: Names) -> None:
    found.binds.add(node.name)
    for decorator in node.decorator_list:
        _visit(decorator, found)
        found.calls |= _root(decorator)
        applied = decorator.func if isinstance(decorator, ast.Call) else decorator
        if isinstance(applied, ast.Attribute):
            found.stores |= _root(applied)


def _visit_function(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda, found: Names) -> None:
    if not isinstance(node, ast.Lambda):
        _visit_definition(node, found)
    for default in filter(None, [*node.args.defaults, *node.args.kw_defaults]):
        _visit(default, found)
    arguments = [child for child in ast.iter_child_nodes(node.args) if isinstance(child, ast.arg)]
    found.reads_when_called |= names_in(arg.annotation for arg in arguments if arg.annotation).reads
    body = names_in([node.body] if isinstance(node, ast.Lambda) else node.body)
    parameters = {arg.arg for arg in arguments}
    local = (body.binds | parameters) - body.declared_global
    changed = body.stores | body.method_owners | body.changes_when_called
    found.reads_when_called |= (body.reads | body.reads_when_called) - local
    found.changes_when_called |= (changed | body.declared_global) - local
    found.binds_when_called |= body.declared_global | body.binds_when_called
    slots = _slots(node.args)
    found.slots = set(slots)
    found.changed_slots = {slot for slot, parameter in slots.items() if parameter in changed}
    if not isinstance(node, ast.Lambda):
        found.returns_function = _may_return_function(node.body, parameters - body.calls)
    _merge_uses(body, found, hidden=local)


def _slots(arguments: ast.arguments, skip: int = 0) -> dict[Slot, str]:
    """Return the parameter that takes each argument."""
    positional = [arg.arg for arg in (*arguments.posonlyargs, *arguments.args)][skip:]
    slots: dict[Slot, str] = dict(enumerate(positional))
    slots.update({name: name for name in (*positional, *(arg.arg for arg in arguments.kwonlyargs))})
    if arguments.vararg or arguments.kwarg:
        slots[ANY_SLOT] = ""
    return slots


def _constructor_slots(node: ast.ClassDef) -> set[Slot]:
    for member in node.body:
        if isinstance(member, ast.FunctionDef) and member.name == "__init__":
            return set(_slots(member.args, skip=1))
    return {ANY_SLOT}


def _may_return_function(body: list[ast.stmt], uncalled_parameters: set[str]) -> bool:
    """Tell whether a function's result may hold a function that it defined or was passed."""
    functions = {node.name for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    functions |= uncalled_parameters
    last = body[-1]
    return not isinstance(last, ast.Expr) and any(
        isinstance(node, ast.Lambda) or getattr(node, "id", "") in functions for node in ast.walk(last)
    )


def _merge(inner: Names, found: Names, hidden: set[str]) -> None:
    """Add what a class body or a comprehension does, apart from the names that it keeps to itself."""
    found.reads |= inner.reads - hidden
    found.calls |= inner.calls - hidden
    found.reads_when_called |= inner.reads_when_called - hidden
    found.binds_when_called |= inner.binds_when_called - hidden
    found.changes_when_called |= inner.changes_when_called - hidden
    _merge_uses(inner, found, hidden)


def _merge_uses(inner: Names, found: Names, hidden: set[str]) -> None:
    found.used_as_function |= inner.used_as_function - hidden
    found.arguments |= {argument for argument in inner.arguments if argument[0] not in hidden}
    found.imports += inner.imports


def _root(node: ast.expr) -> set[str]:
    """Return {"a"} for `a.b[c].d`, and an empty set if the chain doesn't start at a name."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return {node.id} if isinstance(node, ast.Name) else set()
