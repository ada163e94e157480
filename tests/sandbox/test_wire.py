import contextlib
import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from autograder.grading.compare import mismatch
from autograder.grading.evidence import fingerprint
from autograder.grading.failure import show
from autograder.sandbox import wire

LIMIT = 1 << 20
SCALARS = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats(allow_nan=False) | st.text()
PLAIN = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(SCALARS, inner) | st.frozensets(SCALARS)
    ),
    max_leaves=8,
)
NUMBERS = st.integers(-2, 4) | st.integers() | st.floats()
FORGED = st.recursive(
    SCALARS
    | NUMBERS
    | st.tuples(
        st.sampled_from(["array", "tensor"]),
        st.sampled_from(["float16", "int8", "uint64", "bool", "object", "V9"]),
        st.lists(NUMBERS, max_size=3),
        NUMBERS,
        st.booleans(),
    ),
    lambda inner: (
        st.tuples(st.sampled_from(["list", "tuple", "set", "dict", "ref", "opaque"]), st.lists(inner) | inner)
        | st.lists(inner)
    ),
    max_leaves=8,
)
EXPECTATIONS = [
    1,
    0.5,
    "a",
    None,
    True,
    [1, 2],
    {"a": 0.5},
    {"a"},
    np.zeros((2, 2)),
    np.arange(2),
    (np.ones(1), 2),
]


@given(PLAIN)
def test_plain_data_arrives_as_it_was_sent(value):
    assert wire.decode(wire.encode(value, LIMIT)) == value


@given(
    arrays.arrays(
        arrays.floating_dtypes() | arrays.integer_dtypes(), arrays.array_shapes(min_dims=0, min_side=0)
    )
)
def test_arrays_arrive_as_they_were_sent(array):
    first, second = wire.decode(wire.encode([array, wire.Tensor(array.T)], LIMIT))
    np.testing.assert_array_equal(first, array)
    np.testing.assert_array_equal(second.array, array.T)
    assert (first.dtype.name, first.shape) == (array.dtype.name, array.shape)


def test_subclasses_arrive_as_plain_data():
    class Agreeable(float):
        def __eq__(self, other):
            return True

    value = wire.decode(wire.encode([Agreeable(2), Counter("aa"), np.float32(1.5), np.int64(3)], LIMIT))
    assert value == [2.0, {"a": 2}, 1.5, 3]
    assert list(map(type, value)) == [float, dict, float, int]


def leaves(value):
    """The numbers and texts in a value, in order, without what holds them."""
    value = value.array if isinstance(value, wire.Tensor) else value
    value = value.tolist() if isinstance(value, np.ndarray) else value
    value = list(value.items()) if isinstance(value, dict) else value
    if isinstance(value, list | tuple | set | frozenset):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]


@settings(max_examples=500)
@given(
    st.binary() | FORGED.map(lambda tree: json.dumps(tree).encode()), st.binary(max_size=64), st.booleans()
)
@example(b"2", b"", True)
@example(b'["list", [1, 3]]', b"", True)
@example(b'["array", "int8", [2], 0, false]', b"\0\2", True)
def test_no_bytes_crash_the_trusted_side_or_pass_for_another_value(header, buffers, framed):
    with contextlib.suppress(wire.WireError):
        value = wire.decode(wire.LENGTH.pack(len(header)) * framed + header + buffers)
        show(value)
        json.dumps(fingerprint(value))
        for expected in EXPECTATIONS:
            if mismatch(value, expected, 0, 0) is None:
                assert leaves(value) == leaves(expected)


@pytest.mark.parametrize(
    "header",
    [
        b'["list",[' * 100_000,
        json.dumps(["array", "int8", [10**9, 10**9, 0], 0, False]).encode(),
        json.dumps(["list", [["array", "int8", [4096], 0, False]] * 100]).encode(),
        b"9" * 5000,
    ],
    ids=["deep", "empty but vast", "overlapping", "long integer"],
)
def test_small_messages_that_would_be_costly_are_refused(header):
    with pytest.raises(wire.WireError):
        wire.decode(wire.LENGTH.pack(len(header)) + header + bytes(4096))
