"""Hashing itemsets to buckets, as in PCY and DHP (Park, Chen and Yu 1995)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from spark_fim.kernels.jit import Array, inner, kernel
from spark_fim.kernels.sets import Sets


class Sieve(NamedTuple):
    """Tables of frequent buckets. A set can be frequent only if its bucket is, in every table.

    A set's bucket is the sum of `keys[table, position, item]` over its items, modulo `buckets`.
    """

    keys: Array  # uint32[tables, length, items], each below `buckets`
    bits: Array  # uint8[tables, ceil(buckets / 8)], least significant bit first
    buckets: int

    def followed_by(self, other: Sieve) -> Sieve:
        if len(self.keys) == 0:
            return other
        return Sieve(np.concatenate([self.keys, other.keys]), np.concatenate([self.bits, other.bits]), self.buckets)


def open_sieve() -> Sieve:
    """The sieve that passes everything."""
    return Sieve(np.empty((0, 2, 0), np.uint32), np.empty((0, 0), np.uint8), 1)


def random_keys(tables: int, length: int, item_count: int, buckets: int, seed: int) -> Array:
    return np.random.default_rng(seed).integers(buckets, size=(tables, length, item_count), dtype=np.uint32)


@inner
def _add(bucket: int, key: int, buckets: int) -> np.uint64:
    total = np.uint64(bucket) + np.uint64(key)
    return total - np.uint64(buckets) if total >= np.uint64(buckets) else total


@inner
def pair_passes(sieve: Sieve, first: int, second: int) -> bool:
    passes = 1
    for table in range(len(sieve.keys)):
        bucket = _add(sieve.keys[table, 0, first], sieve.keys[table, 1, second], sieve.buckets)
        passes &= np.int64(sieve.bits[table, bucket >> np.uint64(3)]) >> np.int64(bucket & np.uint64(7))
    return passes != 0


def hash_subsets(baskets: Sets, keys: Array, counts: Array, cap: int, pair_sieve: Sieve) -> None:
    """Add each basket's subsets of `len(keys)` items to their buckets. A count stops at `cap`, so none wraps.

    For pairs, only those that pass `pair_sieve` are added.
    """
    _hash_subsets(baskets, keys, counts, cap, pair_sieve, *np.zeros((2, len(keys)), np.int64))


@kernel
def _hash_subsets(
    baskets: Sets, keys: Array, counts: Array, cap: int, pair_sieve: Sieve, cursors: Array, sums: Array
) -> None:
    last = len(keys) - 1
    for row in range(len(baskets.offsets) - 1):
        stop = baskets.offsets[row + 1]
        depth, cursors[0] = 0, baskets.offsets[row]
        while depth >= 0:
            at = cursors[depth]
            if at + last - depth >= stop:
                depth -= 1
                continue
            item = baskets.items[at]
            partial = _add(sums[depth], keys[depth, item], len(counts))
            cursors[depth] += 1
            if depth + 1 < last:
                depth += 1
                cursors[depth], sums[depth] = at + 1, partial
                continue
            for other in range(np.uint64(at + 1), np.uint64(stop)):
                bucket = _add(partial, keys[last, baskets.items[other]], len(counts))
                counts[bucket] += (counts[bucket] < cap) & pair_passes(pair_sieve, item, baskets.items[other])
