"""`min_customers`. A count of baskets bounds the customers, so any algorithm's answer can be filtered.

That fails where one customer repeats a long basket: its subsets are all frequent, and none has enough customers.
`auto` then goes level by level, and extends only the sets that have.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from spark_fim.algorithms.base import Algorithm, CountingAlgorithm
from spark_fim.algorithms.eclat import ExplosionError
from spark_fim.algorithms.levelwise import count_in_one_pass, grow_on_cluster
from spark_fim.algorithms.planner import Auto
from spark_fim.algorithms.query import DEFAULT_MAX_ITEMSETS, Query
from spark_fim.algorithms.top_k import run_query
from spark_fim.engine import counting
from spark_fim.engine.customers import count_customers
from spark_fim.engine.database import Database
from spark_fim.engine.family import Family
from spark_fim.errors import BudgetError, InputError
from spark_fim.kernels.jit import Array
from spark_fim.kernels.trie import Counted, Trie, single_items, union_counted, with_ancestors


def check(algorithm: Algorithm, query: Query) -> None:
    if _needs_pruning(query) and not isinstance(algorithm, Auto):
        raise InputError(
            f"With min_customers, top_k and kind='maximal' need a search that counts customers, which "
            f"{algorithm.name} does not. Use algorithm='auto'."
        )


def _needs_pruning(query: Query) -> bool:
    """Filtering afterwards would lose sets that these options had passed over."""
    return (query.min_customers or 1) > 1 and (query.top_k is not None or query.kind == "maximal")


def candidates(algorithm: Algorithm, db: Database, query: Query) -> Family:
    """The answer, perhaps with further sets that have too few customers."""
    unfiltered = replace(query, max_itemsets=max(query.max_itemsets, DEFAULT_MAX_ITEMSETS))
    if not isinstance(algorithm, Auto):
        return algorithm.run(db, unfiltered)
    if not _needs_pruning(query):
        few = max(db.run.settings.slice_candidates // 4, 1)
        try:
            if (family := algorithm.run(db, replace(query, max_itemsets=few))).total <= few:
                return family
        except ExplosionError:
            pass
    try:
        family = run_query(_Pruning(query.min_customers or 1), db, query)
    except BudgetError:
        if _needs_pruning(query):
            raise
        return algorithm.run(db, unfiltered)
    db.run.report.reason = "Going level by level lets min_customers prune the search."
    return family


@dataclass(frozen=True)
class _Pruning(CountingAlgorithm):
    name = "apriori"

    min_customers: int

    def family(self, db: Database, max_length: int) -> Counted:
        items = single_items(db.vocabulary.counts)
        items = items.where(self._qualified(db.unfiltered(), *items) > 0)
        return items if max_length == 1 or db.item_count < 2 else union_counted(items, self.frequent(db, max_length))

    def frequent(self, db: Database, max_length: int) -> Counted:
        def count_level(_level: Trie, trie: Trie) -> Array:
            return self._qualified(db, trie, count_in_one_pass(db, trie))

        trie, counts = pairs = counting.frequent_pairs(db)
        kept = self._qualified(db, trie, counts * ~db.kin.holds(_roots(trie), trie.items)) > 0
        return grow_on_cluster(db, pairs.where(kept), max_length, count_level)

    def _qualified(self, db: Database, trie: Trie, counts: Array) -> Array:
        """The counts of the deepest sets that reach both thresholds, and zeros."""
        is_frequent = (trie.depths == trie.longest) & (counts >= db.min_counts[db.vocabulary.groups[trie.items]])
        customers, needed = np.zeros(trie.nodes, np.int64), with_ancestors(trie, is_frequent)
        if needed.any():
            customers[needed] = count_customers(db.detailed(), trie.take(needed))
        return counts * (is_frequent & (customers >= self.min_customers))


def _roots(trie: Trie) -> Array:
    return trie.items[trie.depths == 1][np.cumsum(trie.depths == 1) - 1]
