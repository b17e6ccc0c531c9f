"""The census: item counts, summed from the blocks' vocabularies without reading a basket."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from spark_fim.encoding.vocabulary import Vocabulary, merge
from spark_fim.errors import LimitError
from spark_fim.kernels.jit import Array
from spark_fim.kernels.packing import hash_bytes
from spark_fim.kernels.sets import rows_by_part


def least_counts(share: float, totals: Array) -> Array:
    """For each total, the least count c for which the double `c / total` is at least `share`."""
    totals = np.maximum(totals, 1)
    counts = np.ceil(share * totals).astype(np.int64)
    counts -= (counts - 1) / totals >= share  # The product may have rounded up past a whole number,
    counts += counts / totals < share  # or down onto one.
    return counts


@dataclass(frozen=True)
class ItemFilter:
    """Which items can be part of the answer."""

    min_support: float = 0.0
    min_count: int = 1
    exclude: tuple[Any, ...] = ()
    containing: tuple[Any, ...] = ()

    def min_counts(self, group_sizes: Array) -> Array:
        return np.maximum(least_counts(self.min_support, group_sizes), self.min_count)


class Census(NamedTuple):
    frequent: Vocabulary
    distinct_items: int
    matched_names: set[Any]


def sum_vocabularies(item_filter: ItemFilter, limit: int, parts: Sequence[Vocabulary]) -> Census:
    every = merge(parts)
    excluded, matched = every.matches(item_filter.exclude)
    is_frequent = (every.counts >= item_filter.min_counts(every.group_sizes)[every.groups]) & ~excluded
    _check_size(int(is_frequent.sum()), limit)
    matched += every.matches(item_filter.containing)[1]
    return Census(every.take(np.flatnonzero(is_frequent)), len(every.item_values), set(matched))


def split_by_item(vocabulary: Vocabulary, tasks: int) -> Iterator[Vocabulary]:
    """Each piece keeps all the group sizes, so every reducer can work out the thresholds itself."""
    task_of = (hash_bytes(vocabulary.codebook.item_keys) % np.uint64(tasks))[vocabulary.codebook.items]
    return map(vocabulary.take, rows_by_part(task_of, tasks))


def join_ranges(parts: Sequence[Census], limit: int) -> Census:
    """Put together the censuses of disjoint sets of items."""
    _check_size(sum(part.frequent.size for part in parts), limit)
    frequent = merge([part.frequent for part in parts])
    return Census(
        frequent._replace(group_sizes=frequent.group_sizes // len(parts)),
        sum(part.distinct_items for part in parts),
        set().union(*(part.matched_names for part in parts)),
    )


def _check_size(frequent_items: int, limit: int) -> None:
    if frequent_items > limit:
        raise LimitError(
            f"More than {limit:,} items are frequent. Raise min_support or min_count (even min_count=2 drops "
            "every item seen once), or raise Settings.max_frequent_items."
        )
