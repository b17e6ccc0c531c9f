"""Between Python sets and the kernels' arrays."""

import numpy as np
from hypothesis import strategies as st

from spark_fim.kernels.sets import from_lengths
from spark_fim.kernels.trie import from_itemsets
from tests.support import random_baskets, seeds

ITEMS = 9

databases = st.one_of(
    st.lists(st.sets(st.integers(0, ITEMS - 1)).map(sorted), max_size=20),
    st.builds(random_baskets, seeds, st.sampled_from([30, 64, 65, 300])),
)
itemset_lists = st.lists(st.sets(st.integers(0, ITEMS - 1), min_size=1, max_size=5).map(lambda s: tuple(sorted(s))))


def to_arrays(rows):
    return from_lengths(
        np.array([len(row) for row in rows], np.int64), np.array([i for row in rows for i in row], np.int64)
    )


def to_rows(baskets):
    return [tuple(baskets.items[a:b].tolist()) for a, b in zip(baskets.offsets, baskets.offsets[1:], strict=False)]


def to_trie(itemsets):
    return from_itemsets(to_arrays(list(itemsets)))[0]


def members(trie):
    """Each node's itemset, in the trie's order."""
    path, listed = [], []
    for item, depth in zip(trie.items.tolist(), trie.depths.tolist(), strict=True):
        path[depth - 1 :] = [item]
        listed.append(tuple(path))
    return listed


def with_prefixes(itemsets):
    return sorted({itemset[:length] for itemset in itemsets for length in range(1, len(itemset) + 1)})
