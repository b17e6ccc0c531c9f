"""Apriori (Agrawal and Srikant 1994): one pass over the database for each level."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from spark_fim.algorithms.base import CountingAlgorithm
from spark_fim.algorithms.levelwise import deepest, grow_on_cluster
from spark_fim.engine import counting
from spark_fim.engine.database import Database
from spark_fim.engine.view import Scan
from spark_fim.errors import check_choice
from spark_fim.kernels import hash_tree
from spark_fim.kernels.jit import Array
from spark_fim.kernels.trie import Counted, Trie, deepest_itemsets
from spark_fim.settings import setting


@dataclass(frozen=True)
class Apriori(CountingAlgorithm):
    name = "apriori"

    counter: str = setting("trie", "How sets of three and more are counted: trie, or the paper's slower hash-tree.")

    def frequent(self, db: Database, max_length: int) -> Counted:
        count_level = partial(_count_in_hash_tree, db) if self.counter == "hash-tree" else None
        return grow_on_cluster(db, counting.frequent_pairs(db), max_length, count_level)

    def __post_init__(self) -> None:
        check_choice("counter", self.counter, ("trie", "hash-tree"))


@dataclass(frozen=True)
class AprioriTid(CountingAlgorithm):
    """Apriori with transaction reduction: what holds no frequent k-set cannot help at k + 1.

    The paper's AprioriTid replaces each basket by a list of its candidates. This keeps the items, which are fewer.
    """

    name = "apriori-tid"

    def frequent(self, db: Database, max_length: int) -> Counted:
        remaining = db

        def count_level(level: Trie, candidates: Trie) -> Array:
            nonlocal remaining
            with db.run.step(f"trim and count {candidates.longest}-sets", deepest(candidates)) as record:
                tally = counting.trie_tally(candidates)
                remaining, counts = counting.trim_and_sum(remaining, record, level, 1, tally, candidates.nodes)
            return counts

        return grow_on_cluster(db, counting.frequent_pairs(db), max_length, count_level)


def _count_in_hash_tree(db: Database, _level: Trie, candidates: Trie) -> Array:
    itemsets = deepest_itemsets(candidates)
    size = max(db.run.settings.slice_candidates // (8 * candidates.longest), 1)  # The tree is bulkier than a trie.
    with db.run.step(f"count {candidates.longest}-sets in a hash tree", len(itemsets)) as record:
        parts = np.split(itemsets, range(size, len(itemsets), size))
        sums = [counting.sum_arrays(db, record, partial(_tally, part), len(part)).counts for part in parts]
        record.slices = len(parts)
    counts = np.zeros(candidates.nodes, np.int64)
    counts[candidates.depths == candidates.longest] = np.concatenate(sums)
    return counts


def _tally(itemsets: Array, scan: Scan) -> Array:
    tree = hash_tree.build(itemsets)
    counts = np.zeros(len(itemsets), np.int64)
    for baskets in scan:
        counts += hash_tree.count(tree, baskets, scan.item_count)
    return counts
