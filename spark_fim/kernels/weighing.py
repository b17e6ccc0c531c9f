"""For every itemset of a trie, the value of its items or the number of its customers."""

from __future__ import annotations

import numpy as np

from spark_fim.kernels.counter import Scratch, assign_slots, prepare, tile_size
from spark_fim.kernels.jit import Array, helper, inner, kernel, lowest_bit, popcount
from spark_fim.kernels.projection import Projections, by_length, count_shared, fill_columns, intersect, look_ahead
from spark_fim.kernels.sets import DROPPED, Sets, even_ranges, slice_rows
from spark_fim.kernels.trie import Trie


def sum_values(trie: Trie, baskets: Sets, amounts: Array, item_count: int) -> Array:
    """int64[nodes]: over the baskets that hold each itemset, the sum of its own items' amounts."""
    totals = np.zeros(trie.nodes, np.int64)
    for start, stop in even_ranges(baskets.offsets, tile_size(trie, item_count)):
        tile, own = slice_rows(baskets, start, stop), amounts[baskets.offsets[start] : baskets.offsets[stop]]
        _weigh(trie, tile.items, *prepare(trie, tile, item_count), own, False, totals)
    return totals


def count_customers(trie: Trie, baskets: Sets, customers: Array, item_count: int) -> Array:
    """int64[nodes]: the distinct customers of each itemset. Each customer's baskets must be adjacent."""
    totals = np.zeros(trie.nodes, np.int64)
    firsts = np.append(np.flatnonzero(np.diff(customers, prepend=-1)), baskets.rows)
    for first, last in even_ranges(baskets.offsets[firsts], tile_size(trie, item_count)):
        tile = slice_rows(baskets, firsts[first], firsts[last])
        labels = np.repeat(customers[firsts[first] : firsts[last]].astype(np.int64), tile.lengths)
        _weigh(trie, tile.items, *prepare(trie, tile, item_count), labels, True, totals)
    return totals


def place_amounts(lines: Sets, amounts: Array, new_codes: Array, baskets: Sets) -> Array:
    """The lines' amounts beside the items of `baskets`, which are the same rows recoded. Repeats add up."""
    placed = np.zeros(len(baskets.items), np.int64)
    places = np.empty(int(baskets.items.max(initial=0)) + 1, np.int64)
    _place_amounts(lines, amounts, new_codes, baskets, places, placed)
    return placed


@kernel
def _place_amounts(lines: Sets, amounts: Array, new_codes: Array, baskets: Sets, places: Array, placed: Array) -> None:
    for row in range(len(lines.offsets) - 1):
        for at in range(np.uint64(baskets.offsets[row]), np.uint64(baskets.offsets[row + 1])):
            places[baskets.items[at]] = at
        for at in range(np.uint64(lines.offsets[row]), np.uint64(lines.offsets[row + 1])):
            code = new_codes[lines.items[at]]
            if code != DROPPED:
                placed[np.uint64(places[code])] += amounts[at]


@kernel
def _weigh(
    trie: Trie,
    items: Array,
    root_nodes: Array,
    projections: Projections,
    scratch: Scratch,
    labels: Array,  # Beside `items`: an amount, or the row's customer.
    by_customer: bool,
    totals: Array,
) -> None:
    for index in range(len(root_nodes) - 1):
        root, end = root_nodes[index], root_nodes[index + 1]
        spans = projections.spans[projections.starts[trie.items[root]] : projections.starts[trie.items[root] + 1]]
        if len(spans) == 0:
            continue
        slots = assign_slots(trie.items[root:end], scratch)
        spans = spans if by_customer else by_length(spans)
        columns = fill_columns(items, spans, scratch.item_of[:slots], scratch.words)
        bitmaps = np.empty((len(scratch.path), columns.shape[1]), np.uint64)
        intersect(columns[0], columns[0], bitmaps[0])
        last_rows = _last_rows(labels, spans if by_customer else spans[:0])
        starts, amounts = _by_column(items, labels, spans[:0] if by_customer else spans, scratch.slot_of, columns)
        sums = np.zeros((len(scratch.path), 0 if by_customer else len(spans)), np.int64)  # Of each row, by depth.
        reachable_depth = 1
        for node in range(root, end):
            depth = np.int64(trie.depths[node])
            if depth > reachable_depth:
                continue
            slot = scratch.slot_of[trie.items[node]]
            reachable_depth = depth + (intersect(bitmaps[depth - 1], columns[slot], bitmaps[depth]) > 0)
            if by_customer:
                totals[node] += _count_runs(bitmaps[depth], last_rows)
            else:
                own = amounts[starts[slot] :]
                totals[node] += _add_column(bitmaps[depth], columns[slot], own, sums[depth - 1], sums[depth])
        for slot in range(slots):
            scratch.slot_of[scratch.item_of[slot]] = -1


@helper
def _last_rows(customers: Array, spans: Array) -> Array:
    """A bitmap of each customer's last row."""
    bitmap = np.zeros((len(spans) + 63) // 64, np.uint64)
    for row in range(len(spans)):
        is_last = row + 1 == len(spans) or customers[spans[row, 0]] != customers[spans[row + 1, 0]]
        bitmap[row >> 6] |= np.uint64(is_last) << np.uint64(row & 63)
    return bitmap


@inner
def _count_runs(bitmap: Array, last_rows: Array) -> int:
    """The customers with a row in the bitmap. Adding ones to a customer's other rows carries any bit to the last."""
    total, carry = 0, np.uint64(0)
    for word in range(len(bitmap)):
        others = ~last_rows[word]
        raised = (bitmap[word] & others) + others
        total += popcount(((raised + carry) | bitmap[word]) & last_rows[word])
        carry = np.uint64((raised < others) | (raised + carry < raised))
    return total


@helper
def _by_column(items: Array, amounts: Array, spans: Array, slot_of: Array, columns: Array) -> tuple[Array, Array]:
    """Where each column's amounts start, and the amounts, in row order within each column."""
    # Items with no column all write to the first cell, which is cheaper than a branch.
    cursors, no_shifts, size = np.zeros(len(columns) + 1, np.int64), np.empty(0, np.int64), 1
    for slot in range(len(columns) if len(spans) else 0):
        cursors[slot + 1] = size
        size += count_shared(columns[slot], columns[slot], no_shifts)
    starts, ordered = cursors[1:].copy(), np.empty(size, np.int64)
    for row in range(len(spans)):
        look_ahead(items, spans, row)
        look_ahead(amounts, spans, row)
        for at in range(np.uint64(spans[row, 0]), np.uint64(spans[row, 1])):
            cell = np.uint64(slot_of[items[at]] + 1)
            ordered[np.uint64(cursors[cell])] = amounts[at]
            cursors[cell] += cell != 0
    return starts, ordered


@inner
def _add_column(bitmap: Array, column: Array, amounts: Array, before: Array, after: Array) -> int:
    """For each row of the bitmap, add its amount in the column to its sum. Returns the total of the new sums."""
    total = passed = 0
    for word in range(len(bitmap)):
        bits = bitmap[word]
        while bits:
            row, lower = np.uint64(word * 64 + lowest_bit(bits)), bits - np.uint64(1)
            after[row] = before[row] + amounts[np.uint64(passed + popcount(column[word] & lower & ~bits))]
            total += after[row]
            bits &= lower
        passed += popcount(column[word])
    return total
