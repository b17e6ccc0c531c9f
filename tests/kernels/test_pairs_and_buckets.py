from collections import Counter
from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from spark_fim.algorithms.hashing import to_bitmap
from spark_fim.kernels import pairs
from spark_fim.kernels.buckets import Sieve, hash_subsets, open_sieve, random_keys
from tests import oracle
from tests.kernels.support import ITEMS, databases, members, to_arrays


def as_dict(parts):
    trie, counts = pairs.as_trie(parts, np.zeros(ITEMS, np.int64))
    return {each: count for each, count in zip(members(trie), counts.tolist(), strict=True) if len(each) == 2}


@given(databases, st.integers(1, 8), st.integers(1, 3))
def test_the_triangle_and_sparse_sums_agree_with_brute_force(baskets, min_count, tasks):
    expected = oracle.itemsets(baskets, min_count, min_length=2, max_length=2)
    triangle = pairs.count_triangle(to_arrays(baskets), ITEMS)
    assert as_dict([pairs.pairs_in_triangle(triangle, ITEMS, min_count)]) == expected

    sent = [
        each
        for half in (baskets[::2], baskets[1::2])
        for each in pairs.count_pairs(to_arrays(half), ITEMS, 1, open_sieve(), tasks)
    ]
    sums = [pairs.sum_pairs([part for to, part in sent if to == task], ITEMS, min_count)[0] for task in range(tasks)]
    assert as_dict(sums) == expected


def test_the_worked_hash_table():
    baskets = [[1, 3, 4], [2, 3, 5], [1, 2, 3, 5], [2, 5]]
    values = np.arange(ITEMS)
    keys = np.array([10 * values % 7, values % 7], np.uint32)  # h(a, b) = (10a + b) mod 7
    counts = np.zeros(7, np.uint32)
    hash_subsets(to_arrays(baskets), keys, counts, 100, open_sieve())
    assert counts.tolist() == [3, 1, 2, 0, 3, 1, 3]

    sieve = Sieve(keys[None], to_bitmap(2, counts)[None], 7)
    frequent_items = to_arrays([[item for item in basket if item != 4] for basket in baskets])
    survivors = as_dict([part for _, part in pairs.count_pairs(frequent_items, ITEMS, 1, sieve)])
    assert sorted(survivors) == [(1, 3), (2, 3), (2, 5), (3, 5)]


@given(databases, st.integers(2, 5), st.integers(1, 20), st.sampled_from([3, 10**6]))
def test_buckets_count_subsets_up_to_the_cap(baskets, length, buckets, cap):
    keys, counts = random_keys(1, length, ITEMS, buckets, seed=1)[0], np.zeros(buckets, np.uint32)
    hash_subsets(to_arrays(baskets), keys, counts, cap, open_sieve())
    subsets = (subset for basket in baskets for subset in combinations(basket, length))
    expected = Counter(sum(int(keys[at, item]) for at, item in enumerate(subset)) % buckets for subset in subsets)
    assert counts.tolist() == [min(expected[bucket], cap) for bucket in range(buckets)]
