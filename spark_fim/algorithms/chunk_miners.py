"""Mining baskets that one process holds, into a trie."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce

import numpy as np

from spark_fim.algorithms.levelwise import check_budget, counting_ahead, grow
from spark_fim.kernels import pairs
from spark_fim.kernels.buckets import open_sieve
from spark_fim.kernels.counter import count_trie
from spark_fim.kernels.entries import Found, expand
from spark_fim.kernels.merging import merge_if_dense
from spark_fim.kernels.projection import count_items
from spark_fim.kernels.search import search
from spark_fim.kernels.search_state import plain_goal
from spark_fim.kernels.sets import Sets
from spark_fim.kernels.trie import Counted, blank, from_itemsets, union_counted

_TRIANGLE_ITEMS = 2048  # A larger triangle leaves the cache, and loses to projections.


def apriori(baskets: Sets, item_count: int, min_count: int, max_length: int, budget: int) -> Counted:
    """Level by level. Every pair is a candidate, so pairs are counted without being listed."""
    found, total = [], 0
    for part in _frequent_pairs(baskets, item_count, min_count):
        found.append(part)
        check_budget(total := total + len(part.counts), budget)
    frequent_pairs = pairs.as_trie(found, count_items(baskets, item_count))
    count_level = counting_ahead(lambda trie: count_trie(trie, baskets, item_count), max_length, budget)
    return grow(frequent_pairs, count_level, min_count, max_length, budget)


def _frequent_pairs(baskets: Sets, item_count: int, min_count: int) -> Iterable[pairs.Pairs]:
    if item_count <= _TRIANGLE_ITEMS:
        return [pairs.pairs_in_triangle(pairs.count_triangle(baskets, item_count), item_count, min_count)]
    return (part for _, part in pairs.count_pairs(baskets, item_count, min_count, open_sieve()))


def eclat(baskets: Sets, item_count: int, min_count: int, max_length: int, budget: int) -> Counted:
    """Depth first."""
    found = search(
        merge_if_dense(baskets, item_count), plain_goal(item_count, min_count, max_length), np.arange(item_count)
    )
    return to_trie(found, max_length, budget)


def to_trie(batches: Iterable[Found], max_length: int, budget: int) -> Counted:
    """The depth-first miner's output as a trie. The output must list every subset of its sets."""
    entries, total = [], 0.0
    for found in batches:
        check_budget(total := total + found.sizes.sum(), budget)
        entries.append(found.entries)
    tries = [Counted(blank(0), np.empty(0, np.int64))]
    for each in entries:
        for sets, counts, _ in expand(each, 1, max_length):
            trie, node_of = from_itemsets(sets)
            tries.append(Counted(trie, np.zeros(trie.nodes, np.int64)))
            tries[-1].counts[node_of] = counts
            # Uniting equal sizes, as a merge sort does, keeps the work near linear.
            while len(tries) > 1 and tries[-2].trie.nodes <= 2 * tries[-1].trie.nodes:
                tries.append(union_counted(tries.pop(), tries.pop()))
    return reduce(union_counted, reversed(tries))
