"""Takes pandas objects apart into plain data for the wire, and builds them again from parts that may lie.

A column is a tuple whose first item names its kind. No name in a message is looked up, except in the tables
below, so a message can't choose a class, a module or a file.
"""

import datetime
import re
import sys
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

_MASKED = frozenset("boolean Float32 Float64 Int8 Int16 Int32 Int64 UInt8 UInt16 UInt32 UInt64".split())
_TIMES = frozenset(
    f"{kind}64[{unit}]" for kind in ("datetime", "timedelta") for unit in ("s", "ms", "us", "ns")
)
_TEXTS = frozenset(["object", "str", "string"])
_FREQUENCY = re.compile(r"\d{0,4}[A-Za-z]{1,3}(-[A-Z]{3})?")
_MAX_LEVELS = 32
_MAX_TEXTS = 2_000_000


def is_table(value: object) -> bool:
    """Tell whether a value is a DataFrame, a Series or an Index, without importing pandas."""
    pd = sys.modules.get("pandas")
    return pd is not None and isinstance(value, pd.DataFrame | pd.Series | pd.Index)


def parts_of(value: Any) -> tuple[Any, ...] | None:
    """Return a table, a pandas scalar or a date as plain data. Return None for any other value."""
    if type(value) is datetime.date:
        return ("date", value.toordinal())
    if not (pd := sys.modules.get("pandas")):
        return None
    if isinstance(value, pd.DataFrame):
        columns = [_column(column) for _, column in value.items()]
        return ("frame", _index(value.columns), _index(value.index), columns)
    if isinstance(value, pd.Series):
        return ("series", value.name, _index(value.index), _column(value))
    if isinstance(value, pd.Index | pd.api.extensions.ExtensionArray):
        return ("index", _index(value if isinstance(value, pd.Index) else pd.Index(value)))
    if value is pd.NA:
        return ("NA",)
    times = (datetime.datetime, datetime.timedelta, np.datetime64, np.timedelta64)
    if value is pd.NaT or isinstance(value, (*times, pd.Interval, pd.Period)):
        column = _column(pd.Series([value]))
        return ("scalar", column) if column[0] != "objects" else None
    return None


def from_parts(parts: object) -> Any:
    """Return what `parts_of` took apart. Raises an error, of any kind, unless the parts fit."""
    import pandas as pd

    match parts:
        case ("date", int(ordinal)):
            return datetime.date.fromordinal(ordinal)
        case ("frame", names, index, list(columns)):
            rows = _read_index(index)
            frame = pd.DataFrame(dict(enumerate(_series(column, len(rows)) for column in columns)))
            return frame.reindex(range(len(rows))).set_axis(rows).set_axis(_read_index(names), axis=1)
        case ("series", name, index, column):
            rows = _read_index(index)
            series = _series(column, len(rows)).set_axis(rows)
            series.name = name
            return series
        case ("index", index):
            return _read_index(index)
        case ("NA",):
            return pd.NA
        case ("scalar", column):
            return _series(column, 1).iloc[0]
    raise ValueError("not a table")


def _index(index: Any) -> tuple[Any, ...]:
    return (list(index.names), [_column(index.get_level_values(level)) for level in range(index.nlevels)])


def _read_index(parts: object) -> Any:
    import pandas as pd

    match parts:
        case (list(names), list(levels)) if 0 < len(names) == len(levels) <= _MAX_LEVELS:
            arrays = [_read_column(level) for level in levels]
            if len(arrays) > 1:
                return pd.MultiIndex.from_arrays(arrays, names=names)
            index = pd.Index(arrays[0], dtype=arrays[0].dtype, name=names[0], tupleize_cols=False)
            index.is_unique  # noqa: B018 (raises unless every label can be hashed)
            return index
    raise ValueError("not an index")


def _series(parts: object, length: int) -> Any:
    import pandas as pd

    values = _read_column(parts)
    if len(values) != length:
        raise ValueError("a column of another length")
    return pd.Series(values, dtype=values.dtype)


def _column(values: Any) -> tuple[Any, ...]:
    """Take apart a Series, or an Index of one level."""
    import pandas as pd

    dtype, array = values.dtype, values.array
    if isinstance(dtype, pd.CategoricalDtype):
        return ("category", _column(array.categories), array.codes, bool(dtype.ordered))
    if isinstance(dtype, pd.DatetimeTZDtype):
        zone = getattr(dtype.tz, "key", None) or getattr(dtype.tz, "zone", None)
        offset = dtype.tz.utcoffset(None) or datetime.timedelta()
        return ("zoned", _column(pd.Series(array.tz_convert(None))), zone or int(offset.total_seconds()))
    if isinstance(dtype, pd.IntervalDtype):
        return ("interval", _column(array.left), _column(array.right), array.closed)
    if isinstance(dtype, pd.PeriodDtype):
        return ("period", array.freqstr, array.asi8)
    if dtype.name in _TIMES:
        return ("times", dtype.name, values.to_numpy().view(np.int64))
    if dtype.name in _MASKED:
        return ("masked", dtype.name, array.to_numpy(dtype.numpy_dtype, na_value=0), array.isna())
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return ("numbers", values.to_numpy())
    items, missing = values.tolist(), np.asarray(values.isna())
    present = [item for item, is_missing in zip(items, missing, strict=True) if not is_missing]
    if dtype.name in _TEXTS and all(isinstance(item, str) for item in present):
        # As one array, since a message holds only so many items.
        text = np.frombuffer("".join(present).encode(errors="surrogatepass"), np.uint8)
        return ("texts", dtype.name, text, np.array([len(item) for item in present], np.uint32), missing)
    return ("objects", items)


def _read_column(parts: Any) -> Any:
    import pandas as pd

    if any(isinstance(part, np.ndarray) and part.ndim != 1 for part in parts):
        raise ValueError("a column of more than one axis")
    match parts:
        case ("numbers", np.ndarray() as numbers):
            return numbers
        case ("times", str(dtype), np.ndarray() as ticks) if dtype in _TIMES and ticks.dtype == np.int64:
            return ticks.view(dtype)
        case ("zoned", ("times", *_) as times, str() | int() as zone):
            tz = ZoneInfo(zone) if isinstance(zone, str) else datetime.timezone(datetime.timedelta(0, zone))
            return pd.DatetimeIndex(_read_column(times)).tz_localize("UTC").tz_convert(tz).array
        case ("masked", str(dtype), np.ndarray() as numbers, np.ndarray() as missing) if dtype in _MASKED:
            masked = pd.array(numbers, dtype)
            masked[missing.astype(bool)] = pd.NA
            return masked
        case ("category", names, np.ndarray() as codes, bool(ordered)):
            categories = _read_column(names)
            return pd.Categorical.from_codes(codes, pd.Index(categories, dtype=categories.dtype), ordered)
        case ("interval", left, right, str(closed)):
            return pd.arrays.IntervalArray.from_arrays(_read_column(left), _read_column(right), closed)
        case ("period", str(frequency), np.ndarray() as ordinals) if _FREQUENCY.fullmatch(frequency):
            return pd.PeriodIndex.from_ordinals(ordinals, freq=frequency).array
        case ("texts", str(dtype), np.ndarray() as text, np.ndarray() as lengths, np.ndarray() as missing):
            return _read_texts(dtype, text, lengths, missing.astype(bool))
        case ("objects", list(items)):
            return np.fromiter(items, object, len(items))
    raise ValueError("not a column")


def _read_texts(dtype: str, encoded: NDArray[Any], lengths: NDArray[Any], missing: NDArray[Any]) -> Any:
    import pandas as pd

    text = encoded.tobytes().decode(errors="surrogatepass")
    if dtype not in _TEXTS or lengths.dtype != np.uint32 or len(lengths) > _MAX_TEXTS:
        raise ValueError("not a column of texts")
    ends = np.cumsum(lengths, dtype=np.int64).tolist()
    items = np.full(len(missing), np.nan, object)
    items[~missing] = [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    return items if dtype == "object" else pd.array(items, dtype)
