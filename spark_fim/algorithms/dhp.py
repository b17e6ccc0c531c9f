"""DHP (Park, Chen and Yu 1995): PCY's filter at every level, on a database that shrinks."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from spark_fim.algorithms.hashing import bucket_cap, describe_sieve, useful_buckets
from spark_fim.algorithms.levelwise import deepest, grow_on_cluster
from spark_fim.algorithms.pcy import PCY
from spark_fim.engine import counting
from spark_fim.engine.database import Database
from spark_fim.engine.view import Scan
from spark_fim.kernels.buckets import hash_subsets, open_sieve, random_keys
from spark_fim.kernels.candidates import sum_along_paths
from spark_fim.kernels.counter import count_trie
from spark_fim.kernels.jit import Array
from spark_fim.kernels.sets import Sets, count_sizes
from spark_fim.kernels.trie import Counted, Trie, with_ancestors

_SUBSETS_PER_ITEM = 32  # Past this for triples, and half as many with each item, hashing costs more than it saves.


@dataclass(frozen=True)
class DHP(PCY):
    name = "dhp"

    def frequent(self, db: Database, max_length: int) -> Counted:
        # Each pass that counts k-sets also hashes the subsets one item longer.
        sieve, hashing = self.build_sieve(db), self._hashing(db, 3, max_length)
        pairs = counting.sieve_pairs(db, sieve, counting.Beside(hashing.buckets, hashing.add))
        remaining, bucket_counts, spared = db, pairs.beside, []

        def count_level(level: Trie, candidates: Trie) -> Array:
            nonlocal remaining, hashing, bucket_counts
            chosen = (candidates.depths == candidates.longest) & hashing.passes(candidates, bucket_counts)
            spared.append(deepest(candidates) - int(chosen.sum()))
            counts = np.zeros(candidates.nodes, np.int64)
            if chosen.any():
                needed = with_ancestors(candidates, chosen)
                hashing = self._hashing(db, candidates.longest + 1, max_length)
                remaining, counts[needed], bucket_counts = _one_pass(remaining, level, candidates.take(needed), hashing)
            return counts

        family = grow_on_cluster(db, pairs.frequent, max_length, count_level)
        db.run.report.details |= describe_sieve(sieve, pairs)
        db.run.report.details |= {"longer_sets_spared": sum(spared), "spared_by_level": spared}
        return family

    def _hashing(self, db: Database, length: int, max_length: int) -> _Hashing:
        # Enough buckets to keep their mean count well under the threshold. More only miss the cache.
        buckets = self.buckets or useful_buckets(db, _SUBSETS_PER_ITEM * db.items / db.min_count / 2)
        keys = random_keys(1, length, db.item_count, buckets, seed=length)[0]
        return _Hashing(keys, buckets if length <= max_length else 0, bucket_cap(db.min_count))


class _Hashing(NamedTuple):
    """The hash table for one length of set."""

    keys: Array
    buckets: int
    cap: int

    def add(self, baskets: Sets, table: Array) -> None:
        subsets = sum(math.comb(length, len(self.keys)) * rows for length, rows in count_sizes(baskets).items())
        if self.buckets and subsets <= _SUBSETS_PER_ITEM / 2 ** (len(self.keys) - 3) * len(baskets.items):
            hash_subsets(baskets, self.keys, table, self.cap, open_sieve())
        else:
            table.fill(self.cap)  # Unhashed baskets could hold anything, so no bucket may filter.

    def passes(self, candidates: Trie, bucket_counts: Array) -> Array:
        return bucket_counts[sum_along_paths(candidates, self.keys) % self.buckets] >= self.cap


def _one_pass(db: Database, level: Trie, candidates: Trie, hashing: _Hashing) -> tuple[Database, Array, Array]:
    with db.run.step(f"trim, count {candidates.longest}-sets and hash", deepest(candidates)) as record:
        tally, length = partial(_tally, candidates, hashing), candidates.nodes + hashing.buckets
        # An item of a frequent (k + 1)-set is in k of its k-subsets.
        remaining, counts = counting.trim_and_sum(db, record, level, level.longest, tally, length)
    return remaining, counts[: candidates.nodes], counts[candidates.nodes :]


def _tally(candidates: Trie, hashing: _Hashing, scan: Scan) -> Array:
    counts, table = np.zeros(candidates.nodes, np.int64), np.zeros(hashing.buckets, np.uint32)
    for baskets in scan:
        counts += count_trie(candidates, baskets, scan.item_count)
        hashing.add(baskets, table)
    return np.concatenate([counts, table])
