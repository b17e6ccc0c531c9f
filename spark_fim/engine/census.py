"""The census: item counts, summed from the blocks' vocabularies without reading a basket."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from spark_fim.encoding.keys import positions_in
from spark_fim.encoding.lookalikes import notes_on_lookalikes, notes_on_near_misses
from spark_fim.encoding.types import is_text
from spark_fim.encoding.vocabulary import Vocabulary, merge
from spark_fim.errors import LimitError
from spark_fim.kernels.jit import Array
from spark_fim.kernels.packing import hash_bytes
from spark_fim.kernels.sets import rows_by_part

_NAME_BYTES = 32
_ALL_COMPARED = 1 << 17  # With more items, only the frequent ones are searched for lookalikes.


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
    only: pa.Array | None = None  # The keys of the items that matter, if not all do.

    def min_counts(self, group_sizes: Array) -> Array:
        return np.maximum(least_counts(self.min_support, group_sizes), self.min_count)


class Census(NamedTuple):
    frequent: Vocabulary
    distinct_items: int
    matched_names: set[Any]
    top: tuple[float, int]  # The highest support of an item that could be listed, and its count.
    notes: list[str]  # On items that may be one item, typed in two ways.
    near_misses: tuple[str, ...] = ()  # On items of `only` that the baskets spell otherwise.


def sum_vocabularies(item_filter: ItemFilter, limit: int, parts: Sequence[Vocabulary]) -> Census:
    every = merge(parts)
    excluded, matched = every.matches(item_filter.exclude)
    is_frequent = (every.counts >= item_filter.min_counts(every.group_sizes)[every.groups]) & ~excluded
    if item_filter.only is not None:
        is_frequent &= (positions_in(every.codebook.item_keys, item_filter.only) >= 0)[every.codebook.items]
    frequent = every.take(np.flatnonzero(is_frequent))
    _check_size([frequent], limit)
    wanted, matched_too = every.matches(item_filter.containing)
    counts = every.counts * (wanted if item_filter.containing else ~excluded)
    supports = counts / every.group_sizes[every.groups]
    top = float(supports.max(initial=0))
    notes = notes_on_lookalikes((every if len(every.item_values) <= _ALL_COMPARED else frequent).item_values)
    top_item = top, int(counts[supports == top].max(initial=0))
    census = Census(frequent, len(every.item_values), {*matched, *matched_too}, top_item, notes)
    if item_filter.only is None or not is_text(every.item_values.type):
        return census
    asked = item_filter.only.cast(every.item_values.type)
    return census._replace(near_misses=(*notes_on_near_misses(asked, every.item_values, "the baskets", "count 0"),))


def split_by_item(vocabulary: Vocabulary, tasks: int) -> Iterator[Vocabulary]:
    """Each piece keeps all the group sizes, so every reducer can work out the thresholds itself."""
    task_of = (hash_bytes(vocabulary.codebook.item_keys) % np.uint64(tasks))[vocabulary.codebook.items]
    return map(vocabulary.take, rows_by_part(task_of, tasks))


def join_ranges(parts: Sequence[Census], limit: int) -> Census:
    """Put together the censuses of disjoint sets of items."""
    _check_size([part.frequent for part in parts], limit)
    frequent = merge([part.frequent for part in parts])
    return Census(
        frequent._replace(group_sizes=frequent.group_sizes // len(parts)),
        sum(part.distinct_items for part in parts),
        set().union(*(part.matched_names for part in parts)),
        max(part.top for part in parts),
        notes_on_lookalikes(frequent.item_values),
    )


def _check_size(parts: Sequence[Vocabulary], limit: int) -> None:
    long_names = sum(part.item_values.nbytes for part in parts) // _NAME_BYTES
    if (items := sum(part.size for part in parts)) > limit or long_names > limit:
        excess = f"More than {limit:,} items are frequent"
        if items <= limit:
            excess = f"The names of the frequent items take over {limit * _NAME_BYTES:,} bytes"
        raise LimitError(
            f"{excess}. Raise min_support or min_count (even min_count=2 drops every item seen once), or raise "
            "Settings.max_frequent_items."
        )
