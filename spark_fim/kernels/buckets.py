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
def _add(bucket: int, key: int, buckets: int) -> np.uint32:
    total = np.uint32(np.uint32(bucket) + np.uint32(key))
    return min(total, np.uint32(total - np.uint32(buckets)))  # The difference wraps unless the total is past the end.


@inner
def bucket_is_frequent(bits: Array, buckets: int, first_key: int, second_key: int) -> np.uint32:
    bucket = _add(first_key, second_key, buckets)
    return np.uint32((bits[bucket >> np.uint32(3)] >> (bucket & np.uint32(7))) & np.uint32(1))


@inner
def pair_passes(sieve: Sieve, first: int, second: int) -> np.uint32:
    """1 or 0."""
    passes = np.uint32(1)
    for table in range(len(sieve.keys)):
        keys = sieve.keys[table]
        passes &= bucket_is_frequent(sieve.bits[table], sieve.buckets, keys[0, first], keys[1, second])
    return np.uint32(passes)


def hash_subsets(baskets: Sets, keys: Array, counts: Array, cap: int, pair_sieve: Sieve) -> None:
    """Add each basket's subsets of `len(keys)` items to their buckets. A count stops at `cap`, so none wraps.

    For pairs, only those that pass `pair_sieve` are added.
    """
    if len(pair_sieve.keys):
        _hash_sieved_pairs(baskets, keys[0], keys[1], counts, np.uint32(cap), pair_sieve)
    else:
        last_keys = np.empty(baskets.lengths.max(initial=0), np.uint32)
        _hash_subsets(baskets, keys, counts, np.uint32(cap), last_keys, *np.zeros((2, len(keys)), np.int64))


@kernel
def _hash_sieved_pairs(baskets: Sets, firsts: Array, seconds: Array, counts: Array, cap: int, sieve: Sieve) -> None:
    offsets, items = baskets
    for row in range(len(offsets) - 1):
        stop = np.uint64(offsets[row + 1])
        for at in range(np.uint64(offsets[row]), stop):
            for other in range(at + np.uint64(1), stop):
                if pair_passes(sieve, items[at], items[other]):
                    bucket = _add(firsts[items[at]], seconds[items[other]], len(counts))
                    counts[bucket] += counts[bucket] < cap


@kernel
def _hash_subsets(
    baskets: Sets, keys: Array, counts: Array, cap: int, last_keys: Array, cursors: Array, sums: Array
) -> None:
    last = len(keys) - 1
    for row in range(len(baskets.offsets) - 1):
        basket = baskets.items[baskets.offsets[row] : baskets.offsets[row + 1]]
        for at in range(len(basket)):
            last_keys[at] = keys[last, basket[at]]
        depth = cursors[0] = 0
        while depth >= 0:
            at = cursors[depth]
            if depth + 1 == last:
                _hash_last_two(basket, at, sums[depth], keys[depth], last_keys, counts, cap)
                depth -= 1
            elif at + last - depth >= len(basket):
                depth -= 1
            else:
                cursors[depth] += 1
                cursors[depth + 1], sums[depth + 1] = at + 1, _add(sums[depth], keys[depth, basket[at]], len(counts))
                depth += 1


@inner
def _hash_last_two(
    basket: Array, start: int, before: int, keys: Array, last_keys: Array, counts: Array, cap: int
) -> None:
    stop = np.uint64(len(basket))
    for at in range(np.uint64(start), stop):
        partial = _add(before, keys[basket[at]], len(counts))
        for other in range(at + np.uint64(1), stop):
            bucket = _add(partial, last_keys[other], len(counts))
            counts[bucket] += np.uint32(counts[bucket] < cap)
