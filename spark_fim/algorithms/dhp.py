"""DHP (Park, Chen and Yu 1995): PCY's filter at every level, on a database that shrinks."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from spark_fim.algorithms.levelwise import deepest, grow_on_cluster
from spark_fim.algorithms.pcy import PCY, bucket_cap, new_tables
from spark_fim.engine import counting
from spark_fim.engine.database import Database
from spark_fim.engine.view import Reading
from spark_fim.kernels.baskets import Baskets, count_sizes
from spark_fim.kernels.buckets import hash_subsets, open_sieve, random_keys
from spark_fim.kernels.candidates import sum_along_paths
from spark_fim.kernels.counter import count_trie
from spark_fim.kernels.jit import Array
from spark_fim.kernels.trie import Counted, Trie, with_ancestors

_SUBSETS_PER_ITEM = 32  # Past this, hashing a block costs more than its filter could save.


@dataclass(frozen=True)
class DHP(PCY):
    name = "dhp"

    def frequent(self, db: Database, max_length: int) -> Counted:
        remaining = db
        keys, bucket_counts = np.empty((0, 0)), np.empty(0)
        details = db.run.report.details

        def count_level(level: Trie, candidates: Trie) -> Array:
            nonlocal remaining, keys, bucket_counts
            length = candidates.longest
            chosen = candidates.depths == length
            if len(keys):  # The pass before hashed the subsets of this length.
                buckets = sum_along_paths(candidates, keys) % len(bucket_counts)
                chosen &= bucket_counts[buckets] >= bucket_cap(db.min_count)
                details["longer_sets_spared"] += deepest(candidates) - int(chosen.sum())
            counts = np.zeros(candidates.nodes, np.int64)
            if chosen.any():
                remaining = remaining.trimmed(level)
                needed = with_ancestors(candidates, chosen)
                # Enough buckets to keep their mean count well under the threshold. More only miss the cache.
                size = self.buckets_for(db, _SUBSETS_PER_ITEM * db.items / db.min_count / 2)
                keys = random_keys(1, length + 1, db.item_count, size, seed=length)[0]
                counts[needed], bucket_counts = _count_and_hash(remaining, candidates.take(needed), keys, size)
            return counts

        details["longer_sets_spared"] = 0
        return grow_on_cluster(db, self.frequent_pairs(db), max_length, count_level)


def _count_and_hash(db: Database, candidates: Trie, keys: Array, buckets: int) -> tuple[Array, Array]:
    """One pass: count the k-sets, and hash every (k + 1)-subset for the level after."""
    with db.run.step(f"trim, count {candidates.longest}-sets and hash", deepest(candidates)) as record:
        tally = partial(_tally, candidates, keys, buckets, bucket_cap(db.min_count))
        counts = counting.sum_arrays(db, record, tally, candidates.nodes + buckets).counts.astype(np.int64)
    return counts[: candidates.nodes], counts[candidates.nodes :]


def _tally(candidates: Trie, keys: Array, buckets: int, cap: int, reading: Reading) -> Array:
    counts, table = np.zeros(candidates.nodes, np.int64), new_tables(1, buckets)[0, :buckets]
    for baskets in reading:
        counts += count_trie(candidates, baskets, reading.item_count)
        if _subsets(baskets, len(keys)) <= _SUBSETS_PER_ITEM * len(baskets.items):
            hash_subsets(baskets, keys, table, cap, open_sieve())
        else:
            table.fill(cap)  # Unhashed baskets could hold anything, so no bucket may filter.
    return np.concatenate([counts, table])


def _subsets(baskets: Baskets, size: int) -> int:
    return sum(math.comb(length, size) * rows for length, rows in count_sizes(baskets).items())
