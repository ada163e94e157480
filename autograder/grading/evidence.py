"""What a failed check saw, in a form that tells whether two answers make the same mistake."""

import hashlib
import math
from typing import Any

import numpy as np

from autograder.grading.failure import show
from autograder.sandbox.frames import is_table
from autograder.sandbox.wire import Tensor

_SAMPLE = 96


def fingerprint(value: Any, depth: int = 0) -> Any:
    """Summarize a value as a small piece of JSON, by which two failures can be compared.

    The summary ignores what holds the numbers: list or tuple, array or tensor, and any dtype.
    """
    value = value.array if isinstance(value, Tensor) else value
    if is_table(value):
        return _table_fingerprint(value)
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = value.tolist()
    if isinstance(value, np.ndarray | np.number | np.bool_):
        flat = np.asarray(value, dtype=np.float64).ravel()
        if value.ndim == 0:
            return flat.item()
        picked = flat if flat.size <= _SAMPLE else flat[np.linspace(0, flat.size - 1, _SAMPLE).astype(int)]
        with np.errstate(all="ignore"):
            return {"shape": str(value.shape), "values": picked.tolist(), "size": float(np.abs(flat).sum())}
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value)
    if depth < 3 and isinstance(value, list | tuple):
        return [len(value), *(fingerprint(item, depth + 1) for item in value[:_SAMPLE])]
    if depth < 3 and isinstance(value, dict):
        return {show(key): fingerprint(value[key], depth + 1) for key in sorted(value, key=repr)[:_SAMPLE]}
    return show(value)


def _table_fingerprint(table: Any) -> Any:
    if table.ndim == 2:
        return {show(name): _table_fingerprint(column) for name, column in list(table.items())[:_SAMPLE]}
    labels = _digest(table.index.tolist()) if hasattr(table, "iloc") else ""
    if table.dtype.kind in "biuf":
        numbers = table.to_numpy(np.float64, na_value=np.nan)
        return [labels, float(np.isnan(numbers).sum()), fingerprint(np.nan_to_num(numbers))]
    return [labels, _digest(table.tolist())]


def _digest(items: list[Any]) -> str:
    return hashlib.sha256(ascii(items).encode()).hexdigest()[:16]


def alike(first: dict[str, Any], second: dict[str, Any], loose_errors: bool) -> bool:
    """Tell whether two failures have the same evidence, up to rounding and the chance of random draws.

    With `loose_errors`, exceptions of one type are alike whatever their text.
    """
    if "draws" in first and "draws" in second:
        return first["call"] == second["call"] and _same_distribution(first["draws"], second["draws"])
    if loose_errors and "raised" in first:
        return _close({**first, "text": ""}, {**second, "text": ""})
    return _close(first, second)


def _close(first: Any, second: Any) -> bool:
    if isinstance(first, float) and isinstance(second, float):
        both_nan = math.isnan(first) and math.isnan(second)
        return both_nan or math.isclose(first, second, rel_tol=3e-4, abs_tol=1e-5)
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(_close, first, second))
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(_close(first[key], second[key]) for key in first)
    return bool(first == second)


def _same_distribution(first: dict[str, int], second: dict[str, int]) -> bool:
    """Compare two sets of counts by a two-sample chi-squared test, at four standard deviations."""
    ratio = math.sqrt(sum(second.values()) / sum(first.values()))
    pairs = [(first.get(key, 0), second.get(key, 0)) for key in first.keys() | second.keys()]
    statistic = math.fsum((ratio * a - b / ratio) ** 2 / (a + b) for a, b in pairs)
    freedom = max(len(pairs) - 1, 1)
    return statistic <= freedom + 4 * math.sqrt(2 * freedom) + 4
