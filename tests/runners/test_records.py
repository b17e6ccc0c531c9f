"""The forms in which objects are stored and sent."""

import json
import pickle
from collections import Counter
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spark_fim.engine.proof import Proof
from spark_fim.errors import FimError, LimitError
from spark_fim.kernels.sets import Sets
from spark_fim.runners import records
from spark_fim.runners.spark.cells import PART_BYTES, SENT, STORED

FORMS = pytest.mark.parametrize("form", [SENT, STORED], ids=["sent", "stored"])
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text() | st.binary()
PLAIN = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.sets(SCALARS) | st.dictionaries(SCALARS, inner),
    max_leaves=8,
)
WORDS = pa.array([["a", None], None, [], ["é", "a"]])


def again(form, value):
    (copy,) = form.objects(cell.as_buffer() for cell in form.cells(value))
    assert type(copy) is type(value)
    return copy


@FORMS
@given(PLAIN)
def test_plain_values_come_back(form, value):
    assert again(form, value) == value


@FORMS
def test_our_own_types_come_back(form):
    moment = datetime(2024, 3, 1, 8, tzinfo=timezone.utc)
    ledger = Counter({("rows", (1, 2)): 2**70, (date(2024, 3, 1), moment, timedelta(1), Decimal("2.00")): 1})
    assert again(form, ledger) == ledger
    assert vars(again(form, Proof(1, 2**63, 3))) == vars(Proof(1, 2**63, 3))
    assert again(form, Sets(np.arange(3), np.arange(2))).items.tolist() == [0, 1]
    assert str(again(form, LimitError("too many"))) == "too many"


@FORMS
@pytest.mark.parametrize(
    "array",
    [
        np.arange(12, dtype=np.uint16).reshape(3, 4).T,
        np.arange(9.0)[::2],
        np.empty((0, 2), bool),
        np.array(["2024-03-01"], "datetime64[D]"),
        np.array([(1, 2.5)], [("a", "i4"), ("b", "f8")]),
        np.array(["a", None], object),
        np.uint64(2**63 + 1),
        np.float64(0.1),
    ],
    ids=repr,
)
def test_numpy_comes_back_without_naming_its_modules(form, array):
    assert b"numpy" not in form.dumps(array)
    copy = again(form, array)
    assert (copy.dtype, copy.shape, copy.tolist()) == (array.dtype, array.shape, array.tolist())
    assert copy.flags.writeable == array.flags.writeable


@FORMS
def test_arrow_comes_back_and_a_slice_travels_without_its_parent(form):
    coded = pa.chunked_array([pa.array(words).dictionary_encode() for words in (["a", "b"], ["c"])])
    empty = pa.record_batch([WORDS[:0]], ["a"])
    for value in (WORDS[1:], coded, pa.table({"a": WORDS}), pa.table({"a": WORDS})[:0], empty):
        assert again(form, value).equals(value)
    assert len(form.dumps(pa.array(["x" * 100] * 10_000)[5000:5002])) < 2000


@FORMS
def test_an_object_that_ends_where_a_cell_does_is_not_joined_to_the_next(form):
    overhead = len(form.dumps(bytes(PART_BYTES // 2))) - PART_BYTES // 2
    values = [bytes(cells * PART_BYTES - overhead + more) for cells in (1, 2) for more in (-1, 0, 1)]
    assert any(len(form.dumps(value)) % PART_BYTES == 0 for value in values)
    assert [*form.objects(cell.as_py() for value in values for cell in form.cells(value))] == values


@pytest.mark.parametrize("name", ["builtins:print", "spark_fim.errors:warn", "spark_fim.runners.records:Decimal"])
def test_a_record_builds_only_data(name):
    text = json.dumps([name, "1"]).encode()
    with pytest.raises(FimError, match="never stores"):
        records.loads(len(text).to_bytes(8, "little") + text)


def test_a_record_is_no_pickle():
    with pytest.raises(ValueError):  # noqa: PT011
        records.loads(pickle.dumps([1, 2, 3]))
    with pytest.raises(TypeError, match="cannot be stored"):
        records.dumps(print)
