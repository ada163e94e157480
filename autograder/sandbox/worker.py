"""The process that holds an answer, and does what a suite asks of it, one request at a time.

Nothing here is trusted: an answer can rewrite all of it. It can then lie about its results, but it passes
a check only by sending the right ones.
"""

import contextlib
import copy
import socket
from collections.abc import Callable
from typing import Any

import numpy as np

from autograder.no_gpu import run_cuda_on_cpu
from autograder.program import Blank, Step, locate, new_namespace, run_step
from autograder.running import RunningNotebook, import_from_working_folder
from autograder.sandbox import copies, figures, frames, libraries, seeding, wire

Arguments = tuple[list[Any], dict[str, Any]]
_MAX_VALUE_CHARACTERS = 10_000


class Operations:
    """The requests that a worker serves: each public method is one.

    A `target` is an owner and a name. With None as the owner, the name is one of the answer's globals.
    """

    def __init__(self, given: dict[str, Any], props: dict[str, Any]) -> None:
        self._given, self._props = given, props
        self._namespace: dict[str, Any] = {}
        self._steps: list[Step] = []
        self._unbound: dict[str, tuple[Step, BaseException]] = {}
        self._objects: list[Any] = []
        self._arguments: dict[int, Arguments] = {}
        self._notebook: RunningNotebook | None = None

    def prepare(self, imports: list[str]) -> None:
        """Begin a program. Imports come first, so that a slow library is not charged to the answer."""
        self._namespace, self._steps, self._unbound = new_namespace(self._given), [], {}
        for statement in imports:
            with contextlib.suppress(BaseException):
                exec(statement, {})
        seeding.seed_all(0)

    def step(self, fields: tuple[Any, ...]) -> None:
        """Run one top-level statement of the program. `fields` are those of a `Step`."""
        step = Step(*fields)
        run_cuda_on_cpu(step.source)
        try:
            run_step(step, self._namespace, self._given)
        except BaseException as error:
            self._unbound.update(dict.fromkeys(step.names, (step, error)))
            raise
        self._steps.append(step)

    def open_notebook(self, imports: list[str]) -> None:
        """Begin a program that is a notebook from its top."""
        import_from_working_folder()
        self.prepare(imports)
        self._notebook = RunningNotebook()
        self._namespace = self._notebook.namespace

    def run(self, fields: tuple[Any, ...], with_value: bool) -> str | None:
        """Run the notebook's next step. `with_value` asks for the text of its last expression's value."""
        assert self._notebook
        step = Step(*fields)
        try:
            value = self._notebook.run(step)
        except BaseException as error:
            self._unbound.update(dict.fromkeys(step.names, (step, self._first_cause(error))))
            raise
        return repr(value)[:_MAX_VALUE_CHARACTERS] if with_value and value is not None else None

    def copy(self) -> None:
        """Fork, and serve the requests that follow in the copy."""
        copies.continue_in_copy()

    def reset(self, seed: int) -> None:
        """Load the answer anew, so that what one check leaves in a class or a global can't fail the next."""
        seeding.seed_all(seed)
        self._objects.clear()
        self._arguments.clear()
        if self._notebook:
            return  # each check has a copy of the process to itself
        self._namespace = new_namespace(self._given)
        for step in self._steps:
            run_step(step, self._namespace, self._given)

    def call(self, target: tuple[Any, str], arguments: Arguments, number: int = 0) -> Any:
        """Call the target, and return its result. The arguments are kept under the call's `number`."""
        args, kwargs = self._arguments[number] = arguments
        return self._find(target)(*args, **kwargs)

    def arguments(self, number: int) -> Arguments:
        """Return the arguments of an earlier call of this check, as they are now."""
        return self._arguments[number]

    def repeat(self, target: tuple[Any, str], arguments: Arguments, times: int) -> list[Any]:
        """Call the target `times` times, and return the results."""
        function = self._find(target)
        args, kwargs = arguments
        # Each call gets copies, so an answer that changes an argument does not also spoil its draws.
        positional = [_copier(value) for value in args]
        named = {name: _copier(value) for name, value in kwargs.items()}
        return [
            function(*[fresh() for fresh in positional], **{name: fresh() for name, fresh in named.items()})
            for _ in range(times)
        ]

    def make(self, target: tuple[Any, str], arguments: Arguments) -> wire.Ref:
        """Call the target, keep the object that it returns, and return a reference to that."""
        return self._keep(self.call(target, arguments))

    def prop(self, name: str, arguments: Arguments) -> wire.Ref:
        """Call a function of the lab's props, keep what it returns, and return a reference to that."""
        args, kwargs = arguments
        return self._keep(self._props[name](*args, **kwargs))

    def get(self, target: tuple[Any, str]) -> Any:
        """Return the target's value."""
        return self._find(target)

    def plots(self, target: tuple[Any, str]) -> list[dict[str, Any]]:
        """Describe the plots of the figure that the target holds."""
        return figures.plots_in(self._find(target))

    def attribute(self, target: tuple[Any, str]) -> wire.Ref:
        """Keep what a variable or an attribute holds, so that its methods can be called."""
        return self._keep(self._find(target), allow_none=True)

    def layers(self, module: Any) -> list[dict[str, Any]]:
        """Describe each module of a torch model once, with the fields of a `Layer`."""
        # A layer that is also part of a Sequential goes by its own, shorter name.
        named = sorted(
            _module(module).named_modules(remove_duplicate=False), key=lambda pair: pair[0].count(".")
        )
        once = {id(layer): (name, layer) for name, layer in reversed(named)}
        return [
            {
                "name": name,
                "kind": next(cls.__name__ for cls in type(layer).__mro__ if _is_torch(cls)),
                "settings": {key: value for key, value in vars(layer).items() if _is_setting(key, value)},
                "parameters": {
                    key: tuple(value.shape) for key, value in layer.named_parameters(recurse=False)
                },
            }
            for name, layer in reversed(once.values())
        ]

    def load(self, module: Any, weights: dict[str, Any]) -> None:
        """Copy `weights` into a torch model's parameters, by their names."""
        import torch

        for name, array in weights.items():
            _module(module).get_parameter(name).data.copy_(torch.from_numpy(array))

    def gradients(self, target: tuple[Any, str], arguments: Arguments, upstream: list[Any]) -> dict[Any, Any]:
        """Call the target, run `backward`, and return the gradients by argument index and parameter name.

        `backward` runs on the sum of each output times its `upstream` array.
        """
        import torch

        owner = target[0]
        leaves: dict[Any, Any] = {}
        if isinstance(owner, torch.nn.Module):
            leaves.update(owner.named_parameters(remove_duplicate=False))
        for index, value in enumerate(arguments[0]):
            if isinstance(value, torch.Tensor) and value.requires_grad:
                leaves[index] = value
        for leaf in leaves.values():
            leaf.grad = None
        result = self.call(target, arguments)
        outputs = result if isinstance(result, tuple | list) else [result]
        pairs = zip(outputs, upstream, strict=False)
        terms = [(out * torch.from_numpy(weight)).sum() for out, weight in pairs if weight is not None]
        total = sum(terms, torch.zeros(()))
        if total.requires_grad:
            total.backward()
        return {key: None if leaf.grad is None else leaf.grad.to_dense() for key, leaf in leaves.items()}

    def _find(self, target: tuple[Any, str]) -> Any:
        owner, name = target
        if owner is not None:
            return getattr(owner, name) if name else owner
        if name not in self._namespace:
            raise NameError(f"name {name!r} is not defined", name=name)
        return self._namespace[name]

    def _keep(self, value: Any, allow_none: bool = False) -> wire.Ref:
        if value is None and not allow_none:
            raise TypeError("the call made no object")
        self._objects.append(value)
        return wire.Ref(len(self._objects) - 1)

    def _revive(self, value: wire.Tensor | wire.Ref) -> Any:
        if isinstance(value, wire.Ref):
            return self._objects[value.id]
        import torch

        return torch.from_numpy(value.array).clone().requires_grad_(value.requires_grad)

    def _first_cause(self, error: BaseException) -> BaseException:
        """For a name that a notebook lacks, return the error of the statement that should have set it."""
        if isinstance(error, NameError) and error.name in self._unbound:
            return self._unbound[error.name][1]
        return error

    def _describe(self, error: BaseException) -> dict[str, Any]:
        text = None
        if self._notebook:
            error = self._first_cause(error)
        elif isinstance(error, NameError) and error.name in self._unbound:
            # The name is missing because the statement that binds it failed.
            step, cause = self._unbound[error.name]
            if isinstance(cause, SyntaxError | Blank | ModuleNotFoundError) or not locate(error):
                error = cause
            else:
                text = (
                    f"{error.name!r} could not be loaded, since line {step.line} of cell {step.cell} failed "
                    f"({type(cause).__name__}: {str(cause)[:150]}). An answer is graded without the "
                    "notebook's data, files and network, so it must work from its arguments."
                )
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        if missing and "." not in missing:
            text = libraries.not_available(missing)
        return {
            "missing": missing,
            "types": ["Blank"] if isinstance(error, Blank) else [cls.__name__ for cls in type(error).__mro__],
            "text": text or str(error.msg if isinstance(error, SyntaxError) else error)[:500],
            "location": locate(error),
        }


def serve(channel: socket.socket, given: dict[str, Any], props: dict[str, Any], limit: int) -> None:
    """Answer requests until the other side hangs up. A reply is at most `limit` bytes."""
    seeding.replace_entropy()
    operations = Operations(given, props)
    incoming = channel.makefile("rb")
    while header := incoming.read(wire.LENGTH.size):
        request = incoming.read(wire.LENGTH.unpack(header)[0])
        try:
            name, fields = wire.decode(request, operations._revive)
            if "reset" in fields:  # rides on a check's first request, to save a round trip
                operations.reset(fields.pop("reset"))
            operation: Callable[..., Any] = getattr(operations, name)
            reply = wire.encode(("value", operation(**fields)), limit)
        except copies.CopyEnded as end:
            reply = wire.encode(("ended", (end.status, end.is_intact)), limit)
        except wire.WireError as error:
            reply = wire.encode(("unsendable", str(error)), limit)
        except BaseException as error:
            reply = wire.encode(("raised", operations._describe(error)), limit)
        channel.sendall(wire.LENGTH.pack(len(reply)) + reply)


def rehearse() -> None:
    """Run the code that every request needs, so that Python has specialized it before workers are forked."""
    sample = ("call", {"a": [0, 0.5, None, {"b"}], "c": np.zeros(2), "d": wire.Tensor(np.zeros(2))})
    for _ in range(20):
        wire.decode(wire.encode(sample, 1 << 20))
        seeding.seed_all(0)


def _copier(value: Any) -> Any:
    """Return a function that gives a new copy of a container or tensor, and any other value as it is."""
    if frames.is_table(value):
        return value.copy
    if hasattr(value, "clone"):
        return value.clone
    if isinstance(value, list | dict | set) or hasattr(value, "dtype"):
        return lambda: copy.copy(value)
    return lambda: value


def _module(value: Any) -> Any:
    import torch

    if not isinstance(value, torch.nn.Module):
        raise TypeError(f"{type(value).__name__} is not an nn.Module")
    return value


def _is_torch(cls: type) -> bool:
    return cls.__module__.startswith("torch.nn.modules.")


def _is_setting(key: str, value: object) -> bool:
    return not key.startswith("_") and (value is None or isinstance(value, bool | int | float | str))
