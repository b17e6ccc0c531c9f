"""An item's projection: the baskets that hold it, and bitmaps over those baskets alone.

Items are ranked rarest first and rows are sorted, so a projection is a list of spans into the items array.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from spark_fim.kernels.jit import Array, helper, inner, kernel, popcount, prefetch
from spark_fim.kernels.sets import ROW_WEIGHT, ROWS_AHEAD, Sets, even_ranges, offsets_of, take_spans
from spark_fim.kernels.trie import Trie

_LENGTH_CLASSES = np.uint32(30)
_SPANS_AT_ONCE = 1 << 23


class Projections(NamedTuple):
    """The spans of item i are `spans[starts[i]:starts[i + 1]]`, in row order."""

    starts: Array  # int64[items + 1]
    spans: Array  # uint32[occurrences, 2]: from the item itself, or from its row's start, to the row's end


def count_items(baskets: Sets, item_count: int) -> Array:
    counts = np.zeros(item_count, np.int64)
    _count_items(baskets.items, counts)
    return counts


@kernel
def _count_items(items: Array, counts: Array) -> None:
    for at in range(len(items)):
        counts[items[at]] += 1


def project(baskets: Sets, item_counts: Array, roots: Array, *, whole_rows: bool = False) -> Projections:
    is_root = np.zeros(len(item_counts), np.uint32)
    is_root[roots] = 1
    starts = offsets_of(item_counts * is_root)
    spans = np.empty((starts[-1] + 1, 2), np.uint32)
    # Other items all write to one spare span, which is cheaper than a branch.
    cursors = np.where(is_root, starts[:-1], starts[-1]).astype(np.uint32)
    _fill_spans(baskets, is_root, whole_rows, cursors, spans)
    return Projections(starts, spans)


def project_in_turns(
    baskets: Sets, item_count: int, roots: Array, *, whole_rows: bool = False
) -> Iterator[tuple[Array, Projections]]:
    """Project some of the roots at a time, so that the spans stay small beside the baskets."""
    item_counts = count_items(baskets, item_count)
    for start, stop in even_ranges(offsets_of(item_counts[roots]), _SPANS_AT_ONCE):
        yield roots[start:stop], project(baskets, item_counts, roots[start:stop], whole_rows=whole_rows)


@kernel
def _fill_spans(baskets: Sets, is_root: Array, whole_rows: bool, cursors: Array, spans: Array) -> None:
    for row in range(len(baskets.offsets) - 1):
        start, stop = np.uint64(baskets.offsets[row]), np.uint64(baskets.offsets[row + 1])
        for at in range(start, stop):
            item = baskets.items[at]
            cursor = cursors[item]
            spans[cursor, 0] = start if whole_rows else at
            spans[cursor, 1] = stop
            cursors[item] = cursor + is_root[item]


def projection_sizes(baskets: Sets, item_count: int, *, whole_rows: bool) -> Array:
    """The size of each item's projection, in items."""
    lengths = baskets.lengths
    if whole_rows:
        sizes = np.repeat(lengths, lengths)
    else:
        sizes = np.repeat(baskets.offsets[1:], lengths) - np.arange(len(baskets.items))
    return np.bincount(baskets.items, sizes + ROW_WEIGHT, item_count).astype(np.int64)


def route(baskets: Sets, task_of_item: Array, tasks: int, *, whole_rows: bool) -> Iterator[Sets]:
    """For each task in turn, the rows that hold one of its items. An item of task `tasks` belongs to none."""
    task_at = Sets(baskets.offsets, task_of_item.astype(np.uint32)[baskets.items])
    starts, spans = project(task_at, count_items(task_at, tasks + 1), np.arange(tasks), whole_rows=whole_rows)
    for task in range(tasks):
        own = spans[starts[task] : starts[task + 1]]
        first_in_row = own[np.diff(own[:, 1], prepend=0) != 0]
        yield take_spans(baskets.items, first_in_row[:, 0], first_in_row[:, 1])


@helper
def by_length(spans: Array) -> Array:
    """The spans ordered by length, so that a scan's inner loop ends where the processor predicts."""
    cursors, ordered = np.empty(_LENGTH_CLASSES + 2, np.int64), np.empty((len(spans), 2), np.uint32)
    for length in range(len(cursors)):
        cursors[length] = 0
    for row in range(len(spans)):
        cursors[min(np.uint32(spans[row, 1] - spans[row, 0]), _LENGTH_CLASSES) + np.uint32(1)] += 1
    for length in range(1, len(cursors)):
        cursors[length] += cursors[length - 1]
    for row in range(len(spans)):
        length = min(np.uint32(spans[row, 1] - spans[row, 0]), _LENGTH_CLASSES)
        at = np.uint64(cursors[length])
        ordered[at, 0], ordered[at, 1] = spans[row, 0], spans[row, 1]
        cursors[length] += 1
    return ordered


@inner
def look_ahead(items: Array, spans: Array, row: int) -> None:
    """Spans are scattered, and a mispredicted loop exit stops the processor from running ahead by itself."""
    if row + ROWS_AHEAD < len(spans):
        prefetch(items, spans[row + ROWS_AHEAD, 0])


@helper
def fill_columns(items: Array, spans: Array, item_of: Array, scratch: Array) -> Array:
    """uint64[len(item_of), words]: bit r of column c says that span r holds `item_of[c]`.

    `scratch` has a word for every item. Setting a bit for the other items too is cheaper than asking.
    """
    words = (len(spans) + 63) // 64
    columns = np.empty((len(item_of), words), np.uint64)
    for column in range(len(item_of)):
        scratch[item_of[column]] = 0
    for word in range(words):
        for row in range(word * 64, min(word * 64 + 64, len(spans))):
            look_ahead(items, spans, row)
            bit = np.uint64(1) << np.uint64(row & 63)
            for at in range(np.uint64(spans[row, 0]), np.uint64(spans[row, 1])):
                scratch[items[at]] |= bit
        for column in range(len(item_of)):
            columns[column, word] = scratch[item_of[column]]
            scratch[item_of[column]] = 0
    return columns


@inner
def intersect(left: Array, right: Array, both: Array) -> int:
    """Store the AND of two bitmaps in `both`, and count its bits."""
    total = 0
    for word in range(len(both)):
        shared = left[word] & right[word]
        both[word] = shared
        total += popcount(shared)
    return total


@inner
def count_shared(left: Array, right: Array, shifts: Array) -> int:
    """The number of baskets in both bitmaps. A bit of word w stands for `1 << shifts[w]`, if there are any."""
    total = 0
    if len(shifts):
        for word in range(len(left)):
            total += popcount(left[word] & right[word]) << shifts[word]
    else:
        for word in range(len(left)):
            total += popcount(left[word] & right[word])
    return total


@inner
def count_subtree(
    subtree: Trie, slot_of: Array, columns: Array, bitmaps: Array, path: Array, used: Array, counts: Array
) -> None:
    """Count each node under one root, whose projection is `columns`. `used` may have no planes."""
    intersect(columns[0], columns[0], bitmaps[0])
    reachable_depth = 1
    for node in range(len(counts)):
        depth = np.int64(subtree.depths[node])
        if depth > reachable_depth:
            continue
        path[depth] = slot_of[subtree.items[node]]
        count = intersect(bitmaps[depth - 1], columns[path[depth]], bitmaps[depth])
        counts[node] += count
        reachable_depth = depth + (count > 0)
        if count and len(used) and depth == len(path) - 1:
            for ancestor in range(1, depth + 1):
                slot = path[ancestor]
                for plane in range(len(used) - 1, 0, -1):
                    for word in range(used.shape[2]):
                        used[plane, slot, word] |= used[plane - 1, slot, word] & bitmaps[depth, word]
                for word in range(used.shape[2]):
                    used[0, slot, word] |= bitmaps[depth, word]
