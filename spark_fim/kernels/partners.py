"""Counting one item's pairs at a time, and keeping each item's best."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spark_fim.kernels.jit import Array, inner, kernel
from spark_fim.kernels.projection import Projections, look_ahead, project_in_turns
from spark_fim.kernels.sets import Sets, group_rows

_LINKS_AT_ONCE = 1 << 16  # So few stay in the processor's cache while they are scored.
_CODE_BITS = 24  # Settings.max_frequent_items keeps codes within this.


class Links(NamedTuple):
    """Pairs of items that share baskets. A column that is not known is empty."""

    items: Array
    partners: Array
    counts: Array
    customers: Array = np.empty(0, np.uint32)
    scores: Array = np.empty(0)

    def take(self, rows: Array) -> Links:
        rows = rows.astype(np.intp, copy=False)  # Or NumPy converts them for each column.
        return Links(*(column.take(rows) if len(column) else column for column in self))

    def where(self, chosen: Array) -> Links:
        return self if chosen.all() else self.take(np.flatnonzero(chosen))

    def slice(self, start: int, stop: int) -> Links:
        return Links(*(column[start:stop] for column in self))


class _Tally(NamedTuple):
    """Each root counts up from a floor above all earlier counts, so that nothing has to be cleared."""

    counts: Array
    customers: Array
    last_customer: Array


def count_links(
    baskets: Sets, item_count: int, roots: Array, min_count: int, customer_starts: Array | None = None
) -> Iterator[Links]:
    """Each root with the later items that share `min_count` baskets with it.

    If the baskets are in order of customer, `customer_starts` says where each one's items begin.
    """
    out = Links(*np.empty((4, _LINKS_AT_ONCE + item_count), np.uint32))
    for left, projections in project_in_turns(baskets, item_count, roots.astype(np.int64)):
        tally, owners = _Tally(*np.zeros((3, item_count), np.uint32)), np.empty(0, np.uint32)
        if customer_starts is not None:
            owners = np.searchsorted(customer_starts, projections.spans[:, 0], "right").astype(np.uint32)
        while len(left):
            done, found = _count_links(baskets.items, projections, owners, left, min_count, tally, out)
            own = Links(*(column.copy() for column in out.slice(0, found)))
            yield own if len(owners) else own._replace(customers=owners)
            left = left[done:]


@kernel
def _count_links(
    items: Array, projections: Projections, owners: Array, roots: Array, min_count: int, tally: _Tally, out: Links
) -> tuple[int, int]:
    """The roots must ascend."""
    found = np.int64(0)
    for done, root in enumerate(roots):
        if found >= _LINKS_AT_ONCE:
            return done, found
        floor, stop = projections.starts[root], projections.starts[root + 1]
        spans, met = projections.spans[floor:stop], out.partners[found:]
        met = met[: _count_baskets(items, spans, floor, min_count, tally.counts, met)]
        if len(owners):
            for partner in met:
                tally.customers[partner] = tally.last_customer[partner] = 0
            _count_customers(items, spans, owners[floor:stop], tally)
        for partner in met:
            out.items[found], out.counts[found] = root, tally.counts[partner] - floor
            out.customers[found] = tally.customers[partner] if len(owners) else 0
            found += 1
    return len(roots), found


@inner
def _count_baskets(items: Array, spans: Array, floor: int, min_count: int, counts: Array, met: Array) -> int:
    """Lists in `met` the partners that reach `min_count`."""
    distinct, least, enough = np.uint64(0), np.uint32(floor), np.uint64(floor + min_count)
    for span in range(len(spans)):
        look_ahead(items, spans, span)
        for at in range(np.uint64(spans[span, 0] + 1), np.uint64(spans[span, 1])):
            met[distinct] = partner = items[at]
            counts[partner] = count = np.uint64(max(counts[partner], least)) + np.uint64(1)
            distinct += np.uint64(count == enough)
    return np.int64(distinct)


@inner
def _count_customers(items: Array, spans: Array, owners: Array, tally: _Tally) -> None:
    for span, owner in enumerate(owners):
        look_ahead(items, spans, span)
        for partner in items[spans[span, 0] + 1 : spans[span, 1]]:
            tally.customers[partner] += tally.last_customer[partner] != owner
            tally.last_customer[partner] = owner


@kernel
def add_to_rows(baskets: Sets, row_starts: Array, cells: Array) -> None:
    """Count root r with the item d ranks later in `cells[row_starts[r] + d - 1]`. Other items' starts are negative."""
    for row in range(len(baskets.offsets) - 1):
        stop = np.uint64(baskets.offsets[row + 1])
        for at in range(np.uint64(baskets.offsets[row]), stop):
            root = baskets.items[at]
            if row_starts[root] >= 0:
                base = row_starts[root] - np.int64(root) - 1
                for later in range(at + np.uint64(1), stop):
                    cells[np.uint64(base + baskets.items[later])] += 1


def best_of_each(links: Links, top_n: int, bars: Array, *, in_order: bool) -> Links:
    """Each item's `top_n` links with the highest score, then count, then the first partner.

    They come by item, and with `in_order` best first. Where some are dropped, `bars[item]` rises to the last score.
    """
    starts, order = group_rows(links.items, len(bars))
    tie_breaks = (links.counts.astype(np.int64) << _CODE_BITS) - links.partners
    return links.take(order[: _keep_best(starts, order, links.scores, tie_breaks, top_n, in_order, bars)])


@inner
def _is_worse(scores: Array, tie_breaks: Array, one: int, other: int) -> bool:
    return scores[one] < scores[other] or (scores[one] == scores[other] and tie_breaks[one] < tie_breaks[other])


@inner
def _sink(heap: Array, size: int, at: int, position: int, scores: Array, tie_breaks: Array) -> None:
    """Put `position` at or below `at`, in a heap that has the worst on top."""
    while 2 * at + 1 < size:
        child = 2 * at + 1
        if child + 1 < size and _is_worse(scores, tie_breaks, heap[child + 1], heap[child]):
            child += 1
        if not _is_worse(scores, tie_breaks, heap[child], position):
            break
        heap[at], at = heap[child], child
    heap[at] = position


@kernel
def _keep_best(
    starts: Array, order: Array, scores: Array, tie_breaks: Array, top_n: int, in_order: bool, bars: Array
) -> int:
    kept = 0
    for item in range(len(bars)):
        heap = order[starts[item] : starts[item + 1]]
        size = min(top_n, len(heap))
        if in_order or len(heap) > top_n:
            for at in range(size // 2 - 1, -1, -1):
                _sink(heap, size, at, heap[at], scores, tie_breaks)
        for position in heap[size:]:
            if _is_worse(scores, tie_breaks, heap[0], position):
                _sink(heap, size, np.int64(0), position, scores, tie_breaks)
        if len(heap) > top_n:
            bars[item] = max(bars[item], scores[heap[0]])
        for last in range(size - 1 if in_order else 0, 0, -1):
            position, heap[last] = heap[last], heap[0]
            _sink(heap, last, np.int64(0), position, scores, tie_breaks)
        for at in range(size):
            order[kept + at] = heap[at]
        kept += size
    return kept
