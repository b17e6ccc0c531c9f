"""Synthetic baskets in the style of IBM Quest (Agrawal and Srikant 1994, section 2.4.3)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from spark_fim.kernels.jit import Array, kernel
from spark_fim.kernels.sets import Sets, from_lengths


class Patterns(NamedTuple):
    itemsets: Sets
    weights: Array  # How often each is picked. They sum to 1.
    corruption: Array  # A picked pattern loses one more item for as long as a draw stays below this.


def make_patterns(items: int, patterns: int, mean_length: float, skew: float, seed: int) -> Patterns:
    """Each pattern shares about half its items with the one before. `skew` is a Zipf exponent for items."""
    random = np.random.default_rng(seed)
    popularity = np.cumsum(random.exponential(size=items) if skew == 0 else np.arange(1.0, items + 1) ** -skew)
    itemsets: list[Array] = [np.empty(0, np.int64)]
    for length in random.poisson(mean_length - 1, patterns) + 1:
        shared = random.permutation(itemsets[-1])[: round(length * min(random.exponential(0.5), 1))]
        fresh = np.searchsorted(popularity, random.random(length - len(shared)) * popularity[-1])
        itemsets.append(np.union1d(shared, fresh))
    weights = random.exponential(size=patterns)
    return Patterns(
        from_lengths(np.array([len(itemset) for itemset in itemsets[1:]]), np.concatenate(itemsets)),
        weights / weights.sum(),
        random.normal(0.5, 0.1, patterns).clip(0, 0.95),
    )


def make_baskets(patterns: Patterns, rows: int, mean_length: float, seed: tuple[int, ...]) -> Sets:
    """Fill each basket with corrupted patterns. Rows are sorted sets."""
    random = np.random.default_rng(seed)
    targets = random.poisson(mean_length - 1, rows) + 1
    longest = int(patterns.itemsets.lengths.max())
    out = Sets(np.zeros(rows + 1, np.int64), np.empty(targets.sum() + rows * longest, np.uint32))
    _fill(patterns, np.cumsum(patterns.weights), targets, random.integers(2**32), out)
    cells = np.repeat(np.arange(rows), out.lengths) << 32 | out.items[: out.offsets[-1]]
    cells.sort()
    cells = cells[np.diff(cells, prepend=-1) != 0]
    return from_lengths(np.bincount(cells >> 32, minlength=rows), cells & 0xFFFFFFFF)


@kernel
def _fill(patterns: Patterns, cumulative: Array, targets: Array, seed: int, out: Sets) -> None:
    np.random.seed(seed)
    offsets, items = patterns.itemsets
    filled = 0
    for row, target in enumerate(targets):
        while filled - out.offsets[row] < target:
            pattern = min(np.searchsorted(cumulative, np.random.random()), len(cumulative) - 1)
            needed = offsets[pattern + 1] - offsets[pattern]
            while needed > 1 and np.random.random() < patterns.corruption[pattern]:
                needed -= 1
            length = filled - out.offsets[row]
            if length and length + needed > target and np.random.random() < 0.5:
                break  # A pattern that overflows the basket goes in half the time.
            for at in range(offsets[pattern], offsets[pattern + 1]):
                if np.random.random() * (offsets[pattern + 1] - at) < needed:
                    out.items[filled] = items[at]
                    filled, needed = filled + 1, needed - 1
        out.offsets[row + 1] = filled
