"""PCY (Park, Chen and Yu 1995) and its refinements (Fang et al. 1998): a pair's bucket bounds its count.

Packing has already counted the items, so the hashing pass skips infrequent ones, which would only fill buckets.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from spark_fim.algorithms.base import CountingAlgorithm
from spark_fim.algorithms.levelwise import grow_on_cluster
from spark_fim.engine import counting
from spark_fim.engine.database import Database
from spark_fim.engine.view import Reading
from spark_fim.errors import InputError, check_whole
from spark_fim.kernels.buckets import Sieve, hash_subsets, open_sieve, random_keys
from spark_fim.kernels.jit import Array
from spark_fim.kernels.trie import Counted

_MAX_BUCKETS = 2**30


@dataclass(frozen=True)
class PCY(CountingAlgorithm):
    name = "pcy"

    buckets: int | None = None
    """Buckets in each hash table. By default, as many as help and fit in Settings.bucket_bytes."""

    def frequent(self, db: Database, max_length: int) -> Counted:
        return grow_on_cluster(db, self.frequent_pairs(db), max_length)

    def frequent_pairs(self, db: Database) -> Counted:
        sieve = self.build_sieve(db)
        pairs, occurrences, counted = counting.sieve_pairs(db, sieve)
        db.run.report.details |= {
            "buckets": sieve.buckets,
            "frequent_bucket_shares": [_share_set(bits, sieve.buckets) for bits in sieve.bits],
            "pair_occurrences": occurrences,
            "pairs_spared": occurrences - counted,
        }
        return pairs

    def build_sieve(self, db: Database) -> Sieve:
        return self.hash_pairs(db, tables=1, after=open_sieve())

    def hash_pairs(self, db: Database, tables: int, after: Sieve) -> Sieve:
        """One pass: hash each pair that passes `after` into new tables, and add their bitmaps to it."""
        buckets = self.buckets_for(db, min(db.pairs, db.item_count**2 / 2), tables)
        keys = random_keys(tables, 2, db.item_count, buckets, seed=len(after.keys))
        with db.run.step("hash pairs", tables * buckets) as record:
            tally = partial(tally_buckets, keys, buckets, db.min_count, after)
            bits = counting.sum_arrays(db, record, tally, tables * buckets, partial(to_bitmap, db.min_count)).counts
        return after.followed_by(Sieve(keys, bits.reshape(tables, -1), buckets))

    def buckets_for(self, db: Database, distinct_sets: float, tables: int = 1) -> int:
        return self.buckets or max(math.ceil(min(4 * distinct_sets, db.run.settings.bucket_bytes / 4 / tables)), 1)

    def __post_init__(self) -> None:
        check_whole("buckets", self.buckets, optional=True)
        if self.buckets and self.buckets > _MAX_BUCKETS:
            raise InputError(f"buckets must be at most {_MAX_BUCKETS:,}: each takes 4 bytes in every task.")


@dataclass(frozen=True)
class Multistage(PCY):
    """Each further pass rehashes the pairs that have survived so far."""

    name = "multistage"

    stages: int = 2
    """Hashing passes."""

    def build_sieve(self, db: Database) -> Sieve:
        sieve = open_sieve()
        for _ in range(self.stages):
            sieve = self.hash_pairs(db, tables=1, after=sieve)
        return sieve

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("stages", self.stages)


@dataclass(frozen=True)
class Multihash(PCY):
    """Several tables share the one hashing pass and its memory."""

    name = "multihash"

    tables: int = 2
    """Hash tables."""

    def build_sieve(self, db: Database) -> Sieve:
        return self.hash_pairs(db, self.tables, after=open_sieve())

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("tables", self.tables)


def new_tables(tables: int, buckets: int) -> Array:
    return np.zeros((tables, 8 * math.ceil(buckets / 8)), np.uint32)  # Each table is whole bytes as a bitmap.


def bucket_cap(min_count: int) -> int:
    """A bucket need only count up to the threshold. Small counts also shuffle in fewer bytes."""
    return min(min_count, 2**32 - 1)


def tally_buckets(keys: Array, buckets: int, min_count: int, sieve: Sieve, reading: Reading) -> Array:
    tables = new_tables(len(keys), buckets)
    for baskets in reading:
        for table, table_keys in zip(tables, keys, strict=True):
            hash_subsets(baskets, table_keys, table[:buckets], bucket_cap(min_count), sieve)
    return tables.ravel()


def to_bitmap(min_count: int, bucket_counts: Array) -> Array:
    return np.packbits(bucket_counts >= bucket_cap(min_count), bitorder="little")


def _share_set(bits: Array, buckets: int) -> float:
    return round(int(np.count_nonzero(np.unpackbits(bits))) / buckets, 6)
