"""What a call returned, and what a check can expect of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NoReturn, Self

import numpy as np
from numpy.typing import NDArray

from autograder.grading.compare import as_array, described, kind_of, mismatch
from autograder.grading.evidence import fingerprint
from autograder.grading.failure import Call, failed, show
from autograder.sandbox.frames import is_table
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

    ignored: tuple[str, ...] = ()

    def expect(self, expected: Any, rtol: float = 1e-4, atol: float = 1e-5) -> None:
        """Equal to `expected`: integers exactly, floats within the tolerance, in any container."""
        if found := mismatch(self.value, expected, rtol, atol, self.ignored):
            self._fail(found.stage, found.got, found.expected, fingerprint(self.value))

    def ignoring(self, *aspects: Literal["index", "row order"]) -> Self:
        """The same table, for which `expect` accepts other row labels, or the rows in another order."""
        if unknown := set(aspects) - {"index", "row order"}:
            raise ValueError(f"a comparison can't ignore {unknown}")
        return replace(self, ignored=aspects)

    def column(self, name: Any) -> Self:
        """The Series in a DataFrame, which must have one column of this name."""
        if not (is_table(self.value) and self.value.ndim == 2 and _count(name, self.value.columns) == 1):
            expected = f"a DataFrame with one column {show(name)}"
            self._fail("columns", described(self.value), expected, fingerprint(self.value))
        return self.about(f"column {show(name)} of {self.label}", self.value[name])

    def expect_dtypes(self, dtypes: Mapping[Any, str]) -> None:
        """Each named column has a dtype whose name starts so, such as "datetime", "int" or "category"."""
        for name, expected in dtypes.items():
            column = self.column(name)
            got = str(getattr(column.value, "dtype", "several columns"))
            if not got.lower().startswith(expected.lower()):
                column._fail("dtype", got, expected, got)

    def expect_choice(self, *right: str) -> None:
        """The option, or all the options, that are right. Case, spaces around each, and order are free."""
        chosen = self.value if isinstance(self.value, list | tuple | frozenset) else [self.value]
        options = sorted({_option(item) for item in chosen})
        if options != sorted(map(_option, right)):
            self._fail("choice", show(self.value), " and ".join(map(show, right)), options[:20])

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


def _option(value: Any) -> str:
    return value.strip().casefold() if isinstance(value, str) else show(value)


def _count(name: Any, labels: Any) -> int:
    return sum(mismatch(label, name, 0, 0) is None for label in labels)
