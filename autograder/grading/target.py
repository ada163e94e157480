"""What a check holds in place of the student's function, class or object."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, TypeAdapter, ValidationError

from autograder.grading.compare import as_scalar
from autograder.grading.draws import Draws
from autograder.grading.failure import AnswerRaised, Call, Shown, failed, show
from autograder.grading.hidden_data import MetricMissed
from autograder.grading.loaded import LoadedProgram, garbled
from autograder.grading.plots import PLOTS, Plot
from autograder.grading.result import Result
from autograder.sandbox.wire import Ref

# Each batch of draws has the whole time limit to itself.
_BATCH = 250


class Layer(BaseModel):
    """One module inside a torch model, the model itself included."""

    name: str  # dotted; empty for the model
    kind: str  # the torch.nn class that it is or extends, such as "Linear"
    settings: dict[str, Any]  # its plain attributes, such as padding_idx
    parameters: dict[str, tuple[int, ...]]  # its own, not its children's, with their shapes

    def path(self, parameter: str) -> str:
        """Return the name by which `load` and `gradients` know one of the layer's parameters.

        Example:
            model.load({layer.path("bias"): np.zeros(4)})
        """
        return f"{self.name}.{parameter}" if self.name else parameter


_LAYERS = TypeAdapter(list[Layer])


@dataclass(frozen=True)
class Target:
    """The student's function, class or variable, which lives in the worker. Call it like the real one."""

    _loaded: LoadedProgram
    _address: tuple[Ref | None, str]
    _name: str
    _history: list[str] = field(default_factory=list)  # how it came to be, for messages

    def __call__(self, *args: Any, **kwargs: Any) -> Result:
        """Call it in the worker, and return the result. An error in the answer fails the check.

        Example:
            answer([2, 4], skip_missing=True).expect(3.0)
        """
        call = self._call(args, kwargs)

        def arguments() -> list[tuple[str, Any, Any]]:
            match self._loaded.request(call, "arguments", number=call.number):
                case (list(after), dict(named)) if len(after) == len(args):
                    rows = [(f"argument number {k + 1}", args[k], after[k]) for k in range(len(args))]
                    rows += [(f"argument {key}", kwargs[key], named.get(key)) for key in kwargs]
                case _:
                    raise garbled()
            return [(name, _plain(sent), now) for name, sent, now in rows if not isinstance(sent, Remote)]

        return Result(self._send(call, "call", args, kwargs, number=call.number), call, arguments=arguments)

    def value(self) -> Result:
        """Return what the variable holds, as plain data.

        Example:
            answer.value().expect(0.18)
        """
        call = self._looking(self._name)
        return Result(self._loaded.request(call, "get", target=self._address), call, self._name)

    def object(self) -> "Remote":
        """Return the object that the variable holds, such as a fitted model. It stays in the worker.

        Example:
            risks = answer.object().method("predict_proba")(patients)
        """
        ref = self._loaded.request(self._looking(self._name), "attribute", target=self._address)
        return self._remote(ref, self._name, list(self._history))

    def plots(self, count: int) -> tuple[list[Plot], Result]:
        """Return a figure's plots, and a result for `about`. Fail unless there are `count` plots.

        Example:
            (left, right), figure = answer.plots(2)
            figure.about("the left y scale", left.yscale).expect("log")
        """
        call = self._looking(self._name)
        try:
            plots = PLOTS.validate_python(self._loaded.request(call, "plots", target=self._address))
        except ValidationError:
            raise garbled() from None
        seen = Result(plots, call, self._name)
        seen.about("the number of plots", len(plots)).expect(count)
        return plots, seen

    def plot(self) -> tuple[Plot, Result]:
        """Return a figure's only plot, and a result for `about`.

        Example:
            plot, figure = answer.plot()
            figure.about("the heights of the bars", plot.heights).expect([0.2, 0.3])
        """
        (plot,), seen = self.plots(1)
        return plot, seen.about(self._name, plot)

    def expect_metric(
        self, name: str, value: float, *, at_least: float = -math.inf, at_most: float = math.inf
    ) -> None:
        """Fail unless a number that the check worked out is within these bounds.

        The student is shown the number, also by a check on hidden data.

        Example:
            answer.expect_metric("AUROC", roc_auc_score(labels, risks), at_least=0.7)
        """
        bounds = {"at least": at_least, "at most": at_most}
        wanted = " and ".join(f"{words} {bound:g}" for words, bound in bounds.items() if math.isfinite(bound))
        if not wanted:
            raise ValueError("give `at_least` or `at_most`")
        # What is shown decides, so that 0.7 never falls short of 0.7.
        shown = float(f"{value:.4g}")
        self._loaded.metric = f"{name}: {shown:g}"
        if not at_least <= shown <= at_most:
            evidence = {"label": name, "stage": "value", "seen": shown}
            raise MetricMissed(f"The {name} misses its target.", evidence, got=f"{shown:g}", expected=wanted)

    def raises(self, error: type[Exception], *args: Any, **kwargs: Any) -> None:
        """Fail unless a call with these arguments raises `error`, or a subclass of it.

        Example:
            answer.raises(ValueError, [], limit=0)
        """
        try:
            result = self(*args, **kwargs)
        except AnswerRaised as raised:
            if error.__name__ in raised.types:
                return
            raised.failure = replace(raised.failure, expected=error.__name__)
            raise
        headline = "The call should have raised an error."
        raise failed(
            result.call, headline, show(result.value), error.__name__, {"returned": show(result.value)}
        )

    def repeat(self, times: int, *args: Any, **kwargs: Any) -> Result:
        """Call it `times` times, and return the list of results. One-element tensors become numbers.

        Example:
            answer.repeat(3, tensor([0.0, 9.0])).expect([1, 1, 1])
        """
        draws = self.draws(*args, **kwargs)
        return Result(draws.draw(times), draws.call, f"{times} calls")

    def draws(self, *args: Any, **kwargs: Any) -> Draws:
        """Return a sampler's draws for these arguments, to check against a distribution.

        Example:
            answer.draws(tensor([0.0, 0.0])).expect({0: 0.5, 1: 0.5})
        """
        call = self._call(args, kwargs)

        def draw(times: int) -> list[Any]:
            drawn: list[Any] = []
            while size := min(_BATCH, times - len(drawn)):
                batch = self._send(call, "repeat", args, kwargs, times=size, new_clock=True)
                if not isinstance(batch, list) or len(batch) != size:
                    raise garbled()
                drawn += map(as_scalar, batch)
            return drawn

        return Draws(call, draw)

    def gradients(
        self, upstream: Sequence[NDArray[Any] | None], *args: Any, **kwargs: Any
    ) -> Callable[[int | str, str], Result]:
        """Call it, run `backward`, and return a function that gives each gradient as a result.

        `backward` runs on the sum of each output times its `upstream` array; None leaves an output out.
        The function takes a key and a label for messages. The key is the position of an argument that
        requires a gradient, or the path of a parameter. A gradient that never arrived is None.

        Example:
            gradient = answer.gradients([np.ones(2)], tensor([1.0, 3.0], requires_grad=True))
            gradient(0, "x").expect([2, 6])
        """
        call = self._call(args, kwargs, suffix=", then backward()")
        gradients = self._send(call, "gradients", args, kwargs, upstream=list(upstream))
        if not isinstance(gradients, dict):
            raise garbled()
        return lambda key, label: Result(gradients.get(key), call, f"the gradient of {label}")

    def make(self, *args: Any, **kwargs: Any) -> "Remote":
        """Call it, and return the new object, which stays in the worker. Messages call it `model`.

        Example:
            model = answer.make(vocab_size=20)
        """
        call = self._call(args, kwargs)
        return self._remote(self._send(call, "make", args, kwargs), "model", [f"model = {call.describe()}"])

    def prop(self, name: str, *args: Any, **kwargs: Any) -> "Remote":
        """Return an object that the function `name` of the lab's props.py makes in the worker.

        Example:
            answer(answer.prop("tiny_model"), "No fever.")
        """
        call = Call(0, lambda: f"{name}(...), which prepares an argument")
        ref = self._loaded.request(call, "prop", name=name, arguments=_arguments(args, kwargs))
        return self._remote(ref, name, [])

    def _remote(self, ref: Any, name: str, history: list[str]) -> "Remote":
        if not isinstance(ref, Ref):
            raise garbled()
        return Remote(self._loaded, (ref, ""), name, history)

    def _send(self, call: Call, operation: str, args: Any, kwargs: Any, **fields: Any) -> Any:
        arguments = _arguments(args, kwargs)
        return self._loaded.request(call, operation, target=self._address, arguments=arguments, **fields)

    def _looking(self, text: str) -> Call:
        history = list(self._history)
        return Call(0, lambda: "\n".join([*history, text]))

    def _call(self, args: Any, kwargs: Any, suffix: str = "") -> Call:
        history = list(self._history)

        def describe() -> str:
            shown = [*map(_text, args), *(f"{key}={_text(value)}" for key, value in kwargs.items())]
            return "\n".join([*history, f"{self._name}({', '.join(shown)}){suffix}"])

        return Call(self._loaded.next_call(), describe)


class Remote(Target):
    """An object in the worker. Calling it calls the object, as one does a torch module."""

    def method(self, name: str) -> Target:
        """Return one of the object's methods, to call or to check.

        Example:
            model.method("prob")("fever", ("no",)).expect(0.25)
        """
        return Target(self._loaded, (self._address[0], name), f"{self._name}.{name}", self._history)

    def do(self, name: str, *args: Any, **kwargs: Any) -> Result:
        """Call a method for its effect. Later messages show this call too.

        Example:
            model.do("train", sentences)
        """
        method = self.method(name)
        result = method(*args, **kwargs)
        self._history.append(result.call.describe().rsplit("\n", 1)[-1])
        return result

    def get(self, attribute: str) -> Result:
        """Return one of the object's attributes, as plain data.

        Example:
            model.get("vocab_size").expect(20)
        """
        call = self._looking(f"{self._name}.{attribute}")
        return Result(
            self._loaded.request(call, "get", target=(self._address[0], attribute)), call, attribute
        )

    def layers(self) -> tuple[list[Layer], Result]:
        """Return a torch model's modules, and a result for `about`.

        Example:
            layers, seen = model.layers()
            seen.expect_that(any(layer.kind == "LSTM" for layer in layers), "an nn.LSTM")
        """
        call = self._looking(f"{self._name}.named_modules()")
        try:
            layers = _LAYERS.validate_python(self._loaded.request(call, "layers", module=self._address[0]))
        except ValidationError:
            raise garbled() from None
        return layers, Result(sorted(layer.kind for layer in layers if layer.parameters), call, "the layers")

    def load(self, weights: Mapping[str, NDArray[Any]]) -> None:
        """Set a torch model's parameters by their paths. Check their shapes first, with `layers`.

        Example:
            model.load({"head.bias": np.zeros(1)})
        """
        call = self._looking("(setting the model's weights)")
        arrays = {path: np.asarray(array) for path, array in weights.items()}
        self._loaded.request(call, "load", module=self._address[0], weights=arrays)
        self._history.append("(its weights are set to seeded random values)")


def _plain(value: Any) -> Any:
    """Return an argument as the worker gets it."""
    if isinstance(value, Remote):
        return value._address[0]
    return value.value if isinstance(value, Shown) else value


def _text(value: Any) -> str:
    return value._name if isinstance(value, Remote) else show(value)


def _arguments(args: Any, kwargs: Any) -> tuple[list[Any], dict[str, Any]]:
    return list(map(_plain, args)), {key: _plain(value) for key, value in kwargs.items()}
