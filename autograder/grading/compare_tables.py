"""Compares a DataFrame or a Series with the expected one: type, columns, rows, labels, and then values."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from autograder.grading.compare import Mismatch, described, mismatch
from autograder.grading.failure import show


def table_mismatch(
    got: Any, expected: Any, rtol: float, atol: float, ignored: Collection[str] = ()
) -> Mismatch | None:
    """Return the first difference. The order of the columns, and the dtypes that hold the values, are free.

    `ignored` may hold "index" and "row order".
    """
    is_frame = isinstance(expected, pd.DataFrame)
    is_column = isinstance(got, list | tuple) or (isinstance(got, np.ndarray) and got.ndim == 1)
    if not is_frame and "index" in ignored and is_column:
        got = pd.Series(np.fromiter(got, object, len(got)))
    if not isinstance(got, pd.DataFrame if is_frame else pd.Series):
        return Mismatch("type", described(got), described(expected))
    if not is_frame:
        got, expected = got.to_frame(0), expected.to_frame(0)
    if found := _columns(list(got.columns), list(expected.columns)):
        return found
    if list(got.columns) != list(expected.columns):
        got = got.iloc[:, [list(got.columns).index(name) for name in expected.columns]]
    if len(got) != len(expected):
        return Mismatch(
            "length", f"{len(got)} rows{_odd_row(got, expected, ignored)}", f"{len(expected)} rows"
        )
    if "row order" in ignored:
        got, expected = _sorted(got, ignored), _sorted(expected, ignored)
    if "index" not in ignored and (found := _labels(got.index, expected.index, rtol, atol)):
        return found
    for position, name in enumerate(expected.columns):
        ours, theirs = got.iloc[:, position], expected.iloc[:, position]
        if len(wrong := _differences(ours, theirs, rtol, atol)):
            row = wrong[0]
            place = f"in column {show(name)}, row" if is_frame else "in row"
            labels = [show(table.index[row]) for table in (got, expected)]
            count = f" ({len(wrong)} of {len(ours)} rows differ)"
            return Mismatch(
                "values",
                f"{show(ours.iloc[row])} {place} {labels[0]}{count}",
                f"{show(theirs.iloc[row])} {place} {labels[1]}",
            )
    return None


def _columns(got: list[Any], expected: list[Any]) -> Mismatch | None:
    ours, theirs = set(got), set(expected)
    missing = [name for name in expected if name not in ours]
    extra = [name for name in got if name not in theirs]
    if not missing and not extra and len(got) == len(expected):
        return None
    lines = [show(got)]
    lines += [
        f"{word} {show(names)}" for word, names in (("without", missing), ("with extra", extra)) if names
    ]
    return Mismatch("columns", "\n".join(lines), show(expected))


def _odd_row(got: Any, expected: Any, ignored: Collection[str]) -> str:
    """Name a row that only one of the tables has."""
    if "index" in ignored:
        return ""
    for words, table, other in [("without", expected, got), ("with the extra", got, expected)]:
        labels = set(other.index)
        if odd := [label for label in table.index if label not in labels]:
            return f", {words} row {show(odd[0])}"
    return ""


def _labels(got: Any, expected: Any, rtol: float, atol: float) -> Mismatch | None:
    ours, theirs = pd.Series(got.to_flat_index()), pd.Series(expected.to_flat_index())
    if not len(wrong := _differences(ours, theirs, rtol, atol)):
        return None
    stage = "row order" if set(ours) == set(theirs) else "row labels"
    texts = [f"row {show(labels.iloc[wrong[0]])} at position {wrong[0]}" for labels in (ours, theirs)]
    return Mismatch(stage, texts[0], texts[1])


def _sorted(table: Any, ignored: Collection[str]) -> Any:
    """Sort the rows by a key that a dtype or a rounding error does not change."""

    def key(value: Any) -> tuple[int, float, str]:
        if is_missing(value):
            return 0, 0, ""
        if isinstance(value, int | float | np.number | np.bool_):
            return 1, float(value) if float(value).is_integer() else float(f"{value:.6g}"), ""
        return 2, 0, str(value)

    keys = [tuple(map(key, row)) for row in table.itertuples("index" not in ignored, name=None)]
    return table.iloc[sorted(range(len(keys)), key=keys.__getitem__)]


def is_missing(value: Any) -> bool:
    """Tell whether a value is one of pandas' missing values: None, NaN, NA or NaT."""
    return pd.api.types.is_scalar(value) and bool(pd.isna(value))


def _differences(got: Any, expected: Any, rtol: float, atol: float) -> NDArray[np.intp]:
    """Return the positions at which two columns differ. Every kind of missing value equals every other."""
    if got.dtype.kind in "biuf" and expected.dtype.kind in "biuf":
        ours, theirs = (column.to_numpy(np.float64, na_value=np.nan) for column in (got, expected))
        if expected.dtype.kind != "f":
            rtol = atol = 0
        with np.errstate(all="ignore"):
            return np.flatnonzero(~np.isclose(ours, theirs, rtol, atol, equal_nan=True))

    def differ(ours: Any, theirs: Any) -> bool:
        if type(ours) is type(theirs) is str:
            return ours != theirs
        if is_missing(ours) or is_missing(theirs):
            return is_missing(ours) != is_missing(theirs)
        return mismatch(ours, theirs, rtol, atol) is not None

    return np.flatnonzero([differ(*pair) for pair in zip(got.tolist(), expected.tolist(), strict=True)])
