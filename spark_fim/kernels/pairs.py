"""Counting pairs without listing them as candidates: in a triangle while it fits, otherwise sparsely."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from spark_fim.kernels.buckets import Sieve, pair_passes
from spark_fim.kernels.jit import Array, inner, kernel
from spark_fim.kernels.projection import Projections, by_length, look_ahead, project_in_turns
from spark_fim.kernels.sets import Narrow, Sets, concatenate, from_lengths, offsets_of, shrink
from spark_fim.kernels.trie import Counted, from_itemsets

_PAIRS_AT_ONCE = 1 << 21


class Pairs(NamedTuple):
    """Row r pairs `firsts[r]` with each item in row r of `seconds`."""

    firsts: Array
    seconds: Narrow
    counts: Array  # One for each item of `seconds`.


def no_pairs() -> Pairs:
    none = np.empty(0, np.uint8)
    return Pairs(none, Narrow(none, none), none)


class _Table(NamedTuple):
    """Counts for one first item, and the output that they are moved to."""

    counts: Array  # int64[items], zero between uses
    touched: Array  # uint32[items + 1]
    out_lengths: Array
    out_items: Array
    out_counts: Array

    def pairs(self, firsts: Array) -> Pairs:
        lengths = self.out_lengths[: len(firsts)]
        total = lengths.sum()
        seconds = Narrow(shrink(lengths), shrink(self.out_items[:total]))
        return Pairs(firsts, seconds, shrink(self.out_counts[:total]))


def _table(item_count: int, rows: int, room: int) -> _Table:
    counts, touched = np.zeros(item_count, np.int64), np.empty(item_count + 1, np.uint32)
    return _Table(counts, touched, np.empty(rows, np.int64), np.empty(room, np.uint32), np.empty(room, np.int64))


def triangle_size(item_count: int) -> int:
    return item_count * (item_count - 1) // 2


def _triangle_starts(item_count: int) -> Array:
    return offsets_of(np.arange(item_count - 1, -1, -1))


def count_triangle(baskets: Sets, item_count: int) -> Array:
    """The count of every pair, in the order (0, 1), (0, 2) ... (1, 2) ..., for fewer than 2**32 baskets."""
    counts = np.zeros(triangle_size(item_count), np.uint32)
    _count_triangle(baskets, _triangle_starts(item_count)[:-1] - np.arange(item_count) - 1, counts)
    return counts


@kernel
def _count_triangle(baskets: Sets, row_bases: Array, counts: Array) -> None:
    for row in range(len(baskets.offsets) - 1):
        stop = np.uint64(baskets.offsets[row + 1])
        for at in range(np.uint64(baskets.offsets[row]), stop):
            base = row_bases[baskets.items[at]]
            for other in range(at + np.uint64(1), stop):
                counts[np.uint64(base + baskets.items[other])] += 1


def pairs_in_triangle(counts: Array, item_count: int, min_count: int) -> Pairs:
    cells, starts = np.flatnonzero(counts >= min_count), _triangle_starts(item_count)
    firsts = np.searchsorted(starts, cells, side="right") - 1
    seconds = (cells - starts[firsts] + firsts + 1).astype(np.uint32)
    return Pairs(firsts, Narrow(np.ones(len(cells), np.uint8), seconds), counts[cells])


def count_pairs(
    baskets: Sets, item_count: int, min_count: int, sieve: Sieve, tasks: int = 1
) -> Iterator[tuple[int, Pairs]]:
    """The pairs that pass the sieve and reach `min_count`, each tagged with `first % tasks`."""
    table, passes = _table(item_count, item_count, _PAIRS_AT_ONCE + item_count), np.empty(item_count, np.uint32)
    for roots, projections in project_in_turns(baskets, item_count, np.arange(item_count)):
        for task in range(tasks):
            left = roots[roots % tasks == task]
            while len(left):
                done = _count_pairs(baskets.items, projections, left, min_count, sieve, passes, table)
                yield task, table.pairs(left[:done].copy())
                left = left[done:]


@inner
def _add(table: _Table, distinct: int, item: int, count: int) -> int:
    table.touched[distinct] = item
    is_new = table.counts[item] == 0
    table.counts[item] += count
    return distinct + is_new


@inner
def _flush(table: _Table, distinct: int, min_count: int, row: int, start: int) -> int:
    filled = start
    for item in table.touched[:distinct]:
        table.out_items[filled], table.out_counts[filled] = item, table.counts[item]
        filled += table.counts[item] >= min_count
        table.counts[item] = 0
    table.out_lengths[row] = filled - start
    return filled


@kernel
def _count_pairs(
    items: Array, projections: Projections, roots: Array, min_count: int, sieve: Sieve, passes: Array, table: _Table
) -> int:
    filled = np.int64(0)
    for row, root in enumerate(roots):
        if filled >= _PAIRS_AT_ONCE:
            return row
        spans = projections.spans[projections.starts[root] : projections.starts[root + 1]]
        if 4 * len(spans) >= len(passes) - root:  # Then it is cheaper to ask the sieve of every partner once.
            distinct = _count_every_partner(items, by_length(spans), root, sieve, passes, table)
        else:
            distinct = _count_partners_met(items, spans, root, sieve, table)
        filled = _flush(table, distinct, min_count, row, filled)
    return len(roots)


@inner
def _count_every_partner(items: Array, spans: Array, root: int, sieve: Sieve, passes: Array, table: _Table) -> int:
    counts = table.counts
    for item in range(root + 1, len(passes)):
        passes[item] = pair_passes(sieve, root, item)
    for span in range(len(spans)):
        look_ahead(items, spans, span)
        for at in range(np.uint64(spans[span, 0] + 1), np.uint64(spans[span, 1])):
            counts[items[at]] += passes[items[at]]
    distinct = np.int64(0)
    for item in range(root + 1, len(passes)):
        table.touched[distinct] = item
        distinct += counts[item] != 0
    return distinct


@inner
def _count_partners_met(items: Array, spans: Array, root: int, sieve: Sieve, table: _Table) -> int:
    distinct = np.int64(0)
    for span in range(len(spans)):
        look_ahead(items, spans, span)
        for at in range(np.uint64(spans[span, 0] + 1), np.uint64(spans[span, 1])):
            if pair_passes(sieve, root, items[at]):
                distinct = _add(table, distinct, items[at], np.int64(1))
    return distinct


def _join(parts: Sequence[Pairs]) -> tuple[Array, Sets, Array]:
    none = np.empty(0, np.uint8)
    firsts = np.concatenate([none, *(part.firsts for part in parts)])
    counts = np.concatenate([none, *(part.counts for part in parts)]).astype(np.int64)
    return firsts, concatenate([part.seconds for part in parts]), counts


def sum_pairs(parts: Sequence[Pairs], item_count: int, min_count: int) -> tuple[Pairs, int]:
    """Add up partial counts. Returns the pairs that reach `min_count`, and how many pairs there were."""
    firsts, seconds, counts = _join(parts)
    distinct, rows_each = np.unique(firsts, return_counts=True)
    table = _table(item_count, len(distinct), len(counts) + 1)
    total = _sum_pairs(seconds, counts, np.argsort(firsts), offsets_of(rows_each), min_count, table)
    return table.pairs(distinct), total


@kernel
def _sum_pairs(seconds: Sets, counts: Array, order: Array, starts: Array, min_count: int, table: _Table) -> int:
    filled = total = np.int64(0)
    for first in range(len(starts) - 1):
        distinct = np.int64(0)
        for row in order[starts[first] : starts[first + 1]]:
            for at in range(seconds.offsets[row], seconds.offsets[row + 1]):
                distinct = _add(table, distinct, seconds.items[at], counts[at])
        filled = _flush(table, distinct, min_count, first, filled)
        total += distinct
    return total


def as_trie(parts: Sequence[Pairs], item_counts: Array) -> Counted:
    """Distinct pairs as a trie, whose roots take their counts from `item_counts`."""
    firsts, seconds, pair_counts = _join(parts)
    items = np.column_stack([np.repeat(firsts, seconds.lengths), seconds.items]).ravel()
    trie, node_of = from_itemsets(from_lengths(np.full(len(pair_counts), 2), items))
    counts = item_counts[trie.items]
    counts[node_of] = pair_counts
    return Counted(trie, counts)
