"""DataFrames and Series cross the wire whole, and a difference between two names its column and row."""

import contextlib
import datetime
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.grading.compare import mismatch
from autograder.grading.evidence import fingerprint
from autograder.grading.failure import Call, CheckFailed, show
from autograder.grading.result import Result
from autograder.sandbox import wire

DAYS = pd.to_datetime(["2025-03-01 08:00", None, "2025-07-01 09:30"])
EVERY_KIND = pd.DataFrame(
    {
        "float": np.array([1.5, np.nan, -np.inf], np.float32),
        "int": np.array([1, 2, 3], np.int8),
        "bool": [True, False, True],
        "Int64": pd.array([2**60 + 1, None, 3], "Int64"),
        "boolean": pd.array([True, None, False], "boolean"),
        "text": ["fièvre", None, ""],
        "string": pd.array(["a", None, "c"], "string"),
        "object": pd.Series(["a", np.nan, "c"], dtype=object),
        "mixed": [1, "two", (3.0, None)],
        "date": [datetime.date(2025, 1, 2), None, datetime.date(1999, 1, 2)],
        "time": DAYS,
        "zoned": DAYS.tz_localize("Europe/Zurich"),
        "utc": DAYS.tz_localize("UTC"),
        "stay": DAYS - DAYS[0],
        "month": DAYS.to_period("M"),
        "grade": pd.Categorical(["low", None, "high"], ["low", "mid", "high"], ordered=True),
        "band": pd.cut([30, 70, np.nan], [0, 50, 100]),
    }
).set_axis(pd.Index(["p1", "p2", "p2"], name="patient"))
TABLES = [
    EVERY_KIND,
    EVERY_KIND.iloc[:0],
    EVERY_KIND[[]],
    EVERY_KIND[["int", "int"]],
    EVERY_KIND.set_index(["grade", "time"]),
    EVERY_KIND.set_index("band"),
    EVERY_KIND.groupby("bool")[["int", "float"]].agg(["mean", "max"]),
]


def crossed(value):
    return wire.decode(wire.encode(value, 16 << 20))


@pytest.mark.parametrize("table", TABLES)
def test_a_frame_arrives_as_it_was_sent(table):
    pd.testing.assert_frame_equal(crossed(table), table, check_exact=True)
    assert mismatch(crossed(table), table, 0, 0) is None
    json.dumps(fingerprint(table))


def test_series_labels_and_scalars_arrive_as_they_were_sent():
    for _, column in EVERY_KIND.items():
        pd.testing.assert_series_equal(crossed(column), column)
    scalars = [DAYS[0], DAYS[0] - DAYS[2], pd.Interval(0, 5), pd.Period("2025-03"), datetime.date(2025, 1, 1)]
    assert crossed(scalars) == scalars
    assert (crossed(pd.NA), crossed(pd.NaT)) == (pd.NA, pd.NaT)
    for labels in (EVERY_KIND.columns, EVERY_KIND.columns.unique().array, np.array(list(EVERY_KIND))):
        assert mismatch(crossed(labels), list(EVERY_KIND), 0, 0) is None


def test_a_long_column_of_text_is_not_counted_item_by_item():
    column = pd.Series(["ward"] * (wire.MAX_ITEMS + 1))
    pd.testing.assert_series_equal(crossed(column), column)


def nodes(tree):
    """Each list in a message's JSON."""
    return [tree, *(node for item in tree for node in nodes(item))] if isinstance(tree, list) else []


MESSAGE = wire.encode(EVERY_KIND, 1 << 20)
END = wire.LENGTH.size + wire.LENGTH.unpack_from(MESSAGE)[0]
FORGED = [
    None,
    -1,
    0,
    2,
    10**18,
    "",
    "object",
    "int64",
    "../../etc/passwd",
    ["list", []],
    ["dict", []],
    [3, 1],
]


@settings(max_examples=120)
@given(st.integers(0, 10**6), st.integers(0, 9), st.sampled_from(FORGED))
def test_a_forged_table_is_refused_or_can_be_compared(place, position, forged):
    tree = json.loads(MESSAGE[wire.LENGTH.size : END])
    lists = [node for node in nodes(tree) if node]
    node = lists[place % len(lists)]
    node[position % len(node)] = forged
    header = json.dumps(tree).encode()
    with contextlib.suppress(wire.WireError):
        value = wire.decode(wire.LENGTH.pack(len(header)) + header + MESSAGE[END:])
        mismatch(value, EVERY_KIND, 0, 0)
        json.dumps([show(value), fingerprint(value)])


LABS = pd.DataFrame({"ward": ["a", "b", None], "urea": [4.0, np.nan, 6.0]}, index=[11, 12, 13])


@pytest.mark.parametrize(
    ("got", "stage", "text"),
    [
        (LABS.assign(urea=[4, 5, 7]), "values", "5 in column 'urea', row 12 (2 of 3 rows differ)"),
        (LABS.assign(ward=["a", "b", "c"]), "values", "'c' in column 'ward', row 13"),
        (LABS.rename(columns={"urea": "Urea"}), "columns", "without ['urea']\nwith extra ['Urea']"),
        (LABS.dropna(subset="urea"), "length", "2 rows, without row 12"),
        (LABS.iloc[::-1], "row order", "row 13 at position 0"),
        (LABS.reset_index(drop=True), "row labels", "row 0 at position 0"),
        (LABS["urea"], "type", "of type Series"),
    ],
)
def test_a_difference_names_its_place(got, stage, text):
    found = mismatch(got, LABS, 1e-4, 1e-5)
    assert found.stage == stage
    assert text in found.got


def test_what_holds_the_values_is_free():
    other = LABS[["urea", "ward"]].astype({"urea": "Int64", "ward": "category"})
    assert mismatch(other, LABS, 0, 0) is None
    assert mismatch(LABS["urea"], np.array([4, np.nan, 6]), 0, 0) is None
    assert mismatch(LABS["urea"], {11: 4.0, 12: float("nan"), 13: 6.0}, 0, 0) is None
    assert mismatch(1.0, float("nan"), 0, 0).stage == "value"


def test_a_check_can_ignore_labels_or_order_and_ask_for_dtypes():
    def result(value):
        return Result(value, Call(0, str))

    result(LABS.iloc[::-1]).ignoring("row order").expect(LABS)
    result(LABS.reset_index(drop=True)).ignoring("index").expect(LABS)
    result(LABS.iloc[::-1].reset_index(drop=True)).ignoring("index", "row order").expect(LABS)
    result(EVERY_KIND).expect_dtypes({"time": "datetime", "grade": "category", "Int64": "int"})
    with pytest.raises(CheckFailed, match="Wrong dtype for column 'urea'"):
        result(LABS).expect_dtypes({"urea": "int"})
    with pytest.raises(CheckFailed, match="Wrong values"):
        result(LABS.iloc[::-1].set_axis(LABS.index)).ignoring("row order").expect(LABS)


@pytest.mark.parametrize("got", [LABS, LABS["urea"], pd.NA, pd.NaT, DAYS[0], np.array(["a"], object)])
def test_any_table_or_scalar_differs_from_other_things_without_an_error(got):
    for expected in (1, 0.5, "a", None, True, [1], {"a": 1}, np.ones(2), DAYS[2], LABS.head(1), LABS["ward"]):
        assert mismatch(got, expected, 0, 0)
    json.dumps(fingerprint(got))
