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
    # Fetches each argument's name, its value as it was sent, and its value after the call.
    arguments: Callable[[], list[tuple[str, Any, Any]]] = list
    ignored: tuple[str, ...] = ()  # see `ignoring`

    def expect(self, expected: Any, rtol: float = 1e-4, atol: float = 1e-5) -> None:
        """Fail unless the value equals `expected`: integers exactly, and floats within the tolerance.

        Any container of the right numbers passes.

        Example:
            answer([2, 4]).expect(3.0)
        """
        if found := mismatch(self.value, expected, rtol, atol, self.ignored):
            self._fail(found.stage, found.got, found.expected, fingerprint(self.value))

    def ignoring(self, *aspects: Literal["index", "row order"]) -> Self:
        """Return the same table, for which `expect` accepts other row labels or another order of rows.

        Example:
            answer(visits).ignoring("index").expect(adults)
        """
        if unknown := set(aspects) - {"index", "row order"}:
            raise ValueError(f"a comparison can't ignore {unknown}")
        return replace(self, ignored=aspects)

    def column(self, name: Any) -> Self:
        """Return one column of a DataFrame. Fail unless exactly one has this name.

        Example:
            answer.value().column("age").expect([61, 47])
        """
        if not (is_table(self.value) and self.value.ndim == 2 and _count(name, self.value.columns) == 1):
            expected = f"a DataFrame with one column {show(name)}"
            self._fail("columns", described(self.value), expected, fingerprint(self.value))
        return self.about(f"column {show(name)} of {self.label}", self.value[name])

    def expect_dtypes(self, dtypes: Mapping[Any, str]) -> None:
        """Fail unless the name of each column's dtype starts with the given text.

        Example:
            answer.value().expect_dtypes({"admitted": "datetime", "ward": "category"})
        """
        for name, expected in dtypes.items():
            column = self.column(name)
            got = str(getattr(column.value, "dtype", "several columns"))
            if not got.lower().startswith(expected.lower()):
                column._fail("dtype", got, expected, got)

    def expect_choice(self, *right: str) -> None:
        """Fail unless just these options are chosen, in any order and case.

        Example:
            answer.value().expect_choice("a", "c")
        """
        chosen = self.value if isinstance(self.value, list | tuple | frozenset) else [self.value]
        options = sorted({_option(item) for item in chosen})
        if options != sorted(map(_option, right)):
            self._fail("choice", show(self.value), " and ".join(map(show, right)), options[:20])

    def expect_type(self, *types: type, dtype: str | None = None) -> Self:
        """Fail unless the value's type is exactly one of `types`. Return this result.

        NumPy's scalars arrive as `int` and `float`, and any set as `frozenset`.

        Example:
            answer(texts).expect_type(Tensor, dtype="int64")
        """
        array = as_array(self.value) if dtype else None
        if type(self.value) not in types or (dtype and (array is None or array.dtype != dtype)):
            expected = " or ".join(_TYPE_NAMES.get(kind, kind.__name__) for kind in types)
            expected += f" of dtype {dtype}" if dtype else ""
            self._fail("type", described(self.value), expected, kind_of(self.value))
        return self

    def array(self, shape: tuple[int, ...]) -> NDArray[np.float64]:
        """Return the numbers as a float64 array. Fail unless they have this shape.

        Example:
            weights = answer(scores).array((2, 3))
        """
        array = as_array(self.value)
        if array is None:
            self._fail("type", described(self.value), f"numbers of shape {shape}", kind_of(self.value))
        if array.shape != shape:
            self._fail("shape", f"shape {array.shape}", f"shape {shape}", str(array.shape))
        return array.astype(np.float64)

    def unpack(self, *labels: str) -> list[Self]:
        """Return a result for each item of a tuple or list. Fail unless each label has one.

        Example:
            output, weights = answer(Q, K, V).unpack("output", "weights")
        """
        if not isinstance(self.value, tuple | list) or len(self.value) != len(labels):
            expected = f"{len(labels)} items: ({', '.join(labels)})"
            self._fail("type", described(self.value), expected, fingerprint(self.value))
        return [self.about(label, item) for label, item in zip(labels, self.value, strict=True)]

    def about(self, label: str, value: Any) -> Self:
        """Return a result for a value that the check worked out from this one. Messages use `label`.

        Example:
            result.about("the sum of each row", weights.sum(axis=1)).expect([1, 1])
        """
        return replace(self, label=label, value=value)

    def expect_that(self, holds: object, expected: str, seen: str | None = None) -> None:
        """Fail unless `holds` is true. `expected` tells the student what should have held.

        Diagnoses tell faults apart by their values. Where the value is random, give `seen`: a few
        words that name the fault.

        Example:
            result.expect_that((weights >= 0).all(), "no negative weight")
        """
        if not holds:
            self._fail("value", show(self.value), expected, seen or fingerprint(self.value))

    def expect_unchanged(self) -> None:
        """Fail if the call changed one of its arguments.

        Example:
            answer([3.0, 1.0, 2.0]).expect_unchanged()
        """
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
