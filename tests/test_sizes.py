"""Batches are cut by what they take once decoded."""

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from spark_fim.encoding.batches import with_values
from spark_fim.encoding.sizes import most_bytes, value_bytes, within_bytes

BASKETS = st.lists(st.none() | st.lists(st.none() | st.sampled_from(["", "a", "é" * 30, "x" * 500])), max_size=30)


def size(basket):
    return 4 + sum(4 + len((item or "").encode()) for item in basket or ())


@given(BASKETS, st.booleans(), st.integers(0, 3), st.integers(1, 3000))
def test_slices_hold_every_row_and_keep_to_the_budget(baskets, is_coded, skipped, budget):
    lists = pa.array(baskets, pa.list_(pa.string()))
    lists = with_values(lists, lists.flatten().dictionary_encode()) if is_coded else lists
    lists, baskets = lists[skipped:], baskets[skipped:]
    assert value_bytes(lists).tolist() == [*map(size, baskets)]
    assert most_bytes(lists) >= sum(map(size, baskets))
    slices = [each.column(0).to_pylist() for each in within_bytes(pa.record_batch([lists], ["items"]), budget)]
    assert [basket for own in slices for basket in own] == baskets
    assert all(sum(map(size, own[:-1])) <= budget for own in slices)
