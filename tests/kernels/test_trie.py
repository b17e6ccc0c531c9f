from itertools import combinations

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from spark_fim.algorithms import chunk_miners
from spark_fim.algorithms.levelwise import with_negative_border
from spark_fim.kernels import hash_tree
from spark_fim.kernels.candidates import best_superset_counts, join_and_prune
from spark_fim.kernels.counter import count_by_projections, count_trie, count_trie_and_pairs, trim
from spark_fim.kernels.trie import Counted, deepest_itemsets, from_itemsets, slices, union
from tests import oracle
from tests.kernels.support import ITEMS, databases, itemset_lists, members, to_arrays, to_rows, to_trie, with_prefixes


@given(itemset_lists)
def test_a_trie_holds_its_itemsets_and_their_prefixes_in_order(itemsets):
    trie, node_of = from_itemsets(to_arrays(itemsets))
    assert members(trie) == with_prefixes(itemsets)
    assert [members(trie)[node] for node in node_of] == itemsets


def test_items_past_one_byte_sort_by_value():
    assert members(to_trie([(256,), (1,), (70_000,)])) == [(1,), (256,), (70_000,)]


@given(itemset_lists, itemset_lists)
def test_union_says_where_each_node_went(left, right):
    both, left_at, right_at = union(to_trie(left), to_trie(right))
    assert members(both) == with_prefixes(left + right)
    assert [members(both)[at] for at in left_at] == with_prefixes(left)
    assert [members(both)[at] for at in right_at] == with_prefixes(right)


@given(itemset_lists, st.integers(1, 9))
def test_slices_cover_the_trie_once(itemsets, size):
    covered = [each for part, repeated in slices(to_trie(itemsets), size) for each in members(part)[repeated:]]
    assert covered == with_prefixes(itemsets)


@settings(max_examples=200)
@given(databases, st.integers(1, 8), st.integers(2, 5))
def test_candidates_are_the_sets_whose_subsets_are_all_frequent(baskets, min_count, length):
    frequent = oracle.itemsets(baskets, min_count)
    expected = [
        s for s in combinations(range(ITEMS), length) if all(t in frequent for t in combinations(s, length - 1))
    ]
    assert members(join_and_prune(to_trie(frequent), length, 10_000)) == with_prefixes(expected)


def test_too_many_candidates_give_none():
    assert join_and_prune(to_trie((item,) for item in range(9)), 2, 30) is None


def test_the_textbook_negative_border():
    b, c, j, m = range(4)
    family = [(b,), (c,), (j,), (m,), (b, m), (b, c), (c, j)]
    border = set(members(with_negative_border(to_trie(family), 2, 9, 100))) - set(family)
    assert border == {(b, j), (c, m), (j, m)}  # The other member, p, is an item, which the census counts.


@given(databases, itemset_lists)
def test_the_counter_counts_every_node(baskets, itemsets):
    trie, counts = to_trie(itemsets), oracle.count_all(baskets)
    expected, pairs = [counts[each] for each in members(trie)], [counts[each] for each in combinations(range(ITEMS), 2)]
    for count in (count_trie, count_by_projections):
        assert count(trie, to_arrays(baskets), ITEMS).tolist() == expected
    assert [each.tolist() for each in count_trie_and_pairs(trie, to_arrays(baskets), ITEMS)] == [expected, pairs]


@given(databases, st.integers(2, 4), st.sampled_from([1, 16, 64]))
def test_the_hash_tree_counts_like_the_trie(baskets, length, spread):
    """A spread of 16 or 64 makes different items share a hash."""
    candidates = deepest_itemsets(to_trie(combinations(range(ITEMS), length)))
    spread_out = to_arrays([[item * spread for item in basket] for basket in baskets])
    counts = hash_tree.count(hash_tree.build(candidates * np.uint32(spread)), spread_out, ITEMS * spread)
    expected = oracle.count_all(baskets)
    assert counts.tolist() == [expected[each] for each in combinations(range(ITEMS), length)]


@given(databases, st.integers(1, 8), st.integers(2, 3), st.integers(1, 3))
def test_trimming_keeps_just_the_items_in_enough_frequent_sets(baskets, min_count, length, least):
    level = oracle.itemsets(baskets, min_count, min_length=length, max_length=length)
    held = [[each for each in combinations(basket, length) if each in level] for basket in baskets]
    useful = [tuple(i for i in range(ITEMS) if sum(i in each for each in own) >= least) for own in held]
    if level:
        trimmed = trim(to_trie(level), to_arrays(baskets), ITEMS, least)
        assert to_rows(trimmed) == [row if len(row) > length else () for row in useful]


@given(databases, st.integers(1, 8))
def test_superset_counts_tell_the_closed_sets(baskets, min_count):
    frequent = oracle.itemsets(baskets, min_count)
    trie = to_trie(frequent)
    counts = np.array([frequent[each] for each in members(trie)], np.int64)
    is_closed = best_superset_counts(Counted(trie, counts)) < counts
    assert set(members(trie)) & set(oracle.itemsets(baskets, min_count, kind="closed")) == {
        each for each, flag in zip(members(trie), is_closed, strict=True) if flag
    }


@given(
    databases,
    st.integers(1, 8),
    st.sampled_from([chunk_miners.apriori, chunk_miners.eclat]),
    st.sampled_from([2, 3, 9]),
)
def test_both_local_miners_find_every_set_of_two_or_more(baskets, min_count, miner, max_length):
    trie, counts = miner(to_arrays(baskets), ITEMS, min_count, max_length, 10_000)
    listed = {each: count for each, count in zip(members(trie), counts.tolist(), strict=True) if len(each) > 1}
    assert listed == oracle.itemsets(baskets, min_count, min_length=2, max_length=max_length)
