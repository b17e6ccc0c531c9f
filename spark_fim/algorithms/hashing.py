"""Hash tables of itemsets, summed over the database, for the PCY family."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from spark_fim.engine import counting
from spark_fim.engine.database import Database
from spark_fim.engine.view import Scan
from spark_fim.kernels.buckets import Sieve, hash_subsets, random_keys
from spark_fim.kernels.jit import Array


def useful_buckets(db: Database, distinct_sets: float, tables: int = 1) -> int:
    return max(math.ceil(min(4 * distinct_sets, db.run.settings.bucket_bytes / 4 / tables)), 1)


def hash_pairs(db: Database, buckets: int | None, tables: int, after: Sieve) -> Sieve:
    """One pass: hash each pair that passes `after` into new tables, and add their bitmaps to it."""
    buckets = buckets or useful_buckets(db, min(db.pairs, db.item_count**2 / 2), tables)
    keys = random_keys(tables, 2, db.item_count, buckets, seed=len(after.keys))
    with db.run.step("hash pairs", tables * buckets) as record:
        tally = partial(_tally_buckets, keys, buckets, db.min_count, after)
        bits = counting.sum_arrays(db, record, tally, tables * buckets, partial(to_bitmap, db.min_count)).counts
    return after.followed_by(Sieve(keys, bits.reshape(tables, -1), buckets))


def bucket_cap(min_count: int) -> int:
    """A bucket need only count up to the threshold. Small counts also shuffle in fewer bytes."""
    return min(min_count, 2**32 - 1)


def _tally_buckets(keys: Array, buckets: int, min_count: int, sieve: Sieve, scan: Scan) -> Array:
    tables = np.zeros((len(keys), 8 * math.ceil(buckets / 8)), np.uint32)  # Each table is whole bytes as a bitmap.
    for baskets in scan:
        for table, table_keys in zip(tables, keys, strict=True):
            hash_subsets(baskets, table_keys, table[:buckets], bucket_cap(min_count), sieve)
    return tables.ravel()


def to_bitmap(min_count: int, bucket_counts: Array) -> Array:
    return np.packbits(bucket_counts >= bucket_cap(min_count), bitorder="little")


def describe_sieve(sieve: Sieve, pairs: counting.SievedPairs) -> dict[str, object]:
    shares = [round(int(np.count_nonzero(np.unpackbits(bits))) / sieve.buckets, 6) for bits in sieve.bits]
    return {
        "buckets": sieve.buckets,
        "frequent_bucket_shares": shares,
        "pair_occurrences": pairs.occurrences,
        "pairs_spared": pairs.occurrences - pairs.counted,
    }
