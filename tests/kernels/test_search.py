import random
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_fim.algorithms.query import KINDS
from spark_fim.kernels.entries import Entries, expand
from spark_fim.kernels.merging import merge_equal, unmerged
from spark_fim.kernels.search import search
from spark_fim.kernels.search_state import NO_LIMIT, plain_goal
from tests import oracle
from tests.kernels.support import ITEMS, databases, to_arrays, to_rows


def mine(data, goal, batch=1000):
    listed = []
    for entries, sizes in search(data, goal, np.arange(len(goal.groups)), batch):
        sets = [
            pair
            for part in expand(entries, goal.min_length, goal.max_length, batch)
            for pair in zip(to_rows(part.sets), part.counts.tolist(), strict=True)
        ]
        assert sizes.sum() == len(sets)
        listed += sets
    return listed


@settings(max_examples=1000)
@given(
    baskets=databases,
    min_count=st.integers(1, 12),
    kind=st.sampled_from(KINDS),
    min_length=st.integers(1, 3),
    extra_length=st.sampled_from([0, 1, 2, NO_LIMIT - 3]),
    containing=st.sets(st.integers(0, ITEMS - 1), max_size=2),
    top_k=st.sampled_from([0, 0, 1, 7]),
    shares=st.sampled_from([1, 1, 2, 2, 3, 5, 17]),
    merge=st.sampled_from([merge_equal, unmerged]),
    batch=st.sampled_from([1, 5, 1000]),
    bitmap_words=st.sampled_from([1, 1000]),
)
def test_the_miner_agrees_with_brute_force(
    baskets, min_count, kind, min_length, extra_length, containing, top_k, shares, merge, batch, bitmap_words
):
    max_length = min_length + extra_length
    goal = plain_goal(ITEMS, min_count, max_length)._replace(
        kind=KINDS.index(kind),
        min_length=min_length,
        wanted=np.isin(np.arange(ITEMS), list(containing)),
        needs_wanted=bool(containing),
        top_k=top_k,
        shares=shares,
        bitmap_words=bitmap_words,
    )
    listed = []
    for share in range(shares):  # Executors fetch their pieces in different orders.
        data = merge(to_arrays(random.Random(share).sample(baskets, len(baskets))))
        listed += mine(data, goal._replace(share=share), batch)

    options = {"min_length": min_length, "max_length": max_length, "kind": kind, "containing": containing}
    expected = oracle.itemsets(baskets, min_count, top_k=top_k, **options)
    bar = min(expected.values(), default=0)  # Under top-k the miner also lists what it found before the bar rose.
    assert sorted(pair for pair in listed if not top_k or pair[1] >= bar) == sorted(expected.items())


def test_tasks_that_share_a_search_agree_on_ties_whatever_the_order_of_their_rows():
    orders = [[[0, 1], [0, 2], [0, 1, 2], [3]], [[0, 2], [0, 1], [0, 1, 2], [3]]]
    goal = plain_goal(4, 1)._replace(shares=2)
    listed = [pair for at in (0, 1) for pair in mine(unmerged(to_arrays(orders[at])), goal._replace(share=at))]
    assert sorted(listed) == sorted(oracle.itemsets(orders[0], 1).items())


def test_perfect_extensions_size_a_family_without_listing_it():
    (found,) = search(unmerged(to_arrays([range(40)] * 2)), plain_goal(40, 2), np.arange(40))
    assert found.sizes.sum() == 2**40 - 1
    assert len(found.sizes) == 40 * 41 / 2


def test_equal_baskets_merge_into_a_row_for_each_bit_of_their_number():
    merged = merge_equal(to_arrays([[1, 2]] * 5 + [[0]] * 2))
    assert to_rows(merged.baskets) == [(1, 2), (0,), (1, 2)]
    assert merged.class_ends.tolist() == [2, 3, 5]


def test_each_group_has_its_own_threshold():
    goal = plain_goal(4, 0)._replace(min_counts=np.array([2, 2, 1, 1]), groups=np.array([0, 0, 1, 1]))
    listed = mine(unmerged(to_arrays([[0, 1], [1], [2, 3]])), goal)
    assert dict(listed) == {(1,): 2, (2,): 1, (3,): 1, (2, 3): 1}


@pytest.mark.parametrize("required", [1, 12, 15, 16, 17, 28, 40])
@pytest.mark.parametrize("batch_items", [1, 300, 5000, 1 << 19])
def test_options_are_listed_in_order_whatever_the_length_of_the_rows(required, batch_items):
    draw = random.Random(required * batch_items)
    items = draw.sample([0, 2**32 - 2, *range(1, required + 10)], required + 11)
    entries = Entries(
        np.array(items),
        np.arange(len(items)) >= required,
        np.arange(len(items)) + 1,
        np.array([*[0] * (len(items) - 1), 7]),
    )
    for shortest, longest in [(1, NO_LIMIT), (required + 2, required + 6)]:
        parts = list(expand(entries, shortest, longest, batch_items))
        chosen = (each for size in range(12) for each in combinations(items[required:], size))
        expected = [tuple(sorted([*items[:required], *each])) for each in chosen]
        assert sorted(row for part in parts for row in to_rows(part.sets)) == sorted(
            row for row in expected if shortest <= len(row) <= longest
        )
        assert all((part.counts == 7).all() for part in parts)
