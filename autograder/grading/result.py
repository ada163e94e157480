"""What a call returned, and what a check can expect of it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import NDArray

from autograder.grading.compare import as_array, described, kind_of, mismatch
from autograder.grading.evidence import fingerprint
from autograder.grading.failure import Call, failed, show
from autograder.sandbox.wire import Tensor

_TYPE_NAMES: dict[type, str] = {Tensor: "torch tensor", np.ndarray: "NumPy array", frozenset: "set"}


@dataclass(frozen=True)
class Result:
    value: Any  # plain data of any kind: use a method below before relying on its form
    call: Call
    label: str = "the result"
    arguments: Callable[[], list[tuple[str, Any, Any]]] = (
        list  # fetches each one's name, as sent and as it is now
    )

    def expect(self, expected: Any, rtol: float = 1e-4, atol: float = 1e-5) -> None:
        """Equal to `expected`: integers exactly, floats within the tolerance, in any container."""
        if found := mismatch(self.value, expected, rtol, atol):
            self._fail(found.stage, found.got, found.expected, fingerprint(self.value))

    def expect_type(self, *types: type, dtype: str | None = None) -> Self:
        """Exactly one of `types`. NumPy's scalars arrive as `int` and `float`, and any set as `frozenset`."""
        array = as_array(self.value) if dtype else None
        if type(self.value) not in types or (dtype and (array is None or array.dtype != dtype)):
            expected = " or ".join(_TYPE_NAMES.get(each, each.__name__) for each in types)
            expected += f" of dtype {dtype}" if dtype else ""
            self._fail("type", described(self.value), expected, kind_of(self.value))
        return self

    def array(self, shape: tuple[int, ...]) -> NDArray[np.float64]:
        """The numbers, which must have this shape."""
        array = as_array(self.value)
        if array is None:
            self._fail("type", described(self.value), f"numbers of shape {shape}", kind_of(self.value))
        if array.shape != shape:
            self._fail("shape", f"shape {array.shape}", f"shape {shape}", str(array.shape))
        return array.astype(np.float64)

    def unpack(self, *labels: str) -> list[Self]:
        """The items of a tuple or list, which must have one for each label."""
        if not isinstance(self.value, tuple | list) or len(self.value) != len(labels):
            expected = f"{len(labels)} items: ({', '.join(labels)})"
            self._fail("type", described(self.value), expected, fingerprint(self.value))
        return [self.about(label, item) for label, item in zip(labels, self.value, strict=True)]

    def about(self, label: str, value: Any) -> Self:
        """Something worked out from this result, to expect things of."""
        return replace(self, label=label, value=value)

    def expect_that(self, holds: object, expected: str, seen: str | None = None) -> None:
        """Give `seen`, a few words for the fault, where the value is random and can't identify it."""
        if not holds:
            self._fail("value", show(self.value), expected, seen or fingerprint(self.value))

    def expect_unchanged(self) -> None:
        """The call left its arguments as they were."""
        for name, before, after in self.arguments():
            if found := mismatch(after, before, 0, 0):
                headline = f"The call changed its {name}."
                raise failed(
                    self.call, headline, found.got, found.expected, {"changed": name, "stage": found.stage}
                )

    def _fail(self, stage: str, got: str, expected: str, seen: Any) -> NoReturn:
        evidence = {"label": self.label, "stage": stage, "seen": seen}
        raise failed(self.call, f"Wrong {stage} for {self.label}.", got, expected, evidence)
