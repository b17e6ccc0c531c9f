"""Counting a trie, and every pair, in one sweep over the rows. It suits a vocabulary whose pairs fit a cache.

Each item numbers the rows that hold it, and a pair's word has a bit for each of the last 64. A full word is
counted for the pair, and kept as a piece of the item's projection if the trie needs it. No row is visited twice.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from spark_fim.kernels.jit import Array, inner, kernel, popcount
from spark_fim.kernels.projection import count_items, count_subtree
from spark_fim.kernels.sets import Sets, offsets_of, tiles
from spark_fim.kernels.trie import Trie

MOST_ITEMS = 1500
_TILE_ITEMS, _TILE_WORDS = 1 << 21, 1 << 22


class _Plan(NamedTuple):
    root_nodes: Array  # int64[roots + 1]
    slots: Trie  # The trie with each item replaced by its column under its root, which has column 0.
    columns: Sets  # For each item, the items of its columns.
    bases: Array  # int64[items]: the word of the pair (a, b), where a <= b, is at `bases[a] + b`.


class _Tile(NamedTuple):
    words: Array  # uint64, for each pair
    seen: Array  # uint64[items]: the rows so far that hold each item
    widths: Array  # int64[items]: the words in each of its columns
    starts: Array  # int64[items + 1]: where its columns begin in `bitmaps`
    bitmaps: Array  # uint64


def count_by_rows(trie: Trie, baskets: Sets, item_count: int, triangle: Array) -> Array:
    """The count of each node. Unless `triangle` is empty, each pair's count is added to it."""
    plan, counts = _plan(trie, item_count), np.zeros(trie.nodes, np.int64)
    widest = int(plan.columns.lengths.max(initial=1))
    for rows in tiles(baskets, min(_TILE_ITEMS, _TILE_WORDS * 64 // max(widest, 1))):
        widths = (count_items(rows, item_count) + 63) // 64
        starts = offsets_of(widths * plan.columns.lengths)
        words, seen = np.zeros(item_count * (item_count + 1) // 2, np.uint64), np.zeros(item_count, np.uint64)
        tile = _Tile(words, seen, widths, starts, np.empty(starts[-1], np.uint64))
        _sweep(plan, rows, tile, triangle)
        _count_roots(trie.items, plan, tile, np.arange(widest), np.empty(trie.longest + 1, np.int64), counts)
    return counts


def _plan(trie: Trie, item_count: int) -> _Plan:
    root_nodes = np.append(np.flatnonzero(trie.depths == 1), trie.nodes)
    roots = np.repeat(trie.items[root_nodes[:-1]].astype(np.int64), np.diff(root_nodes))
    is_used = np.zeros(item_count**2, np.bool_)
    is_used[cells := roots * item_count + trie.items] = True
    used = np.flatnonzero(is_used)
    columns = Sets(np.searchsorted(used, np.arange(item_count + 1) * item_count), (used % item_count).astype(np.uint32))
    place = np.empty(item_count**2, np.int32)
    place[used] = np.arange(len(used))
    slots = Trie((place[cells] - columns.offsets[roots]).astype(np.uint32), trie.depths)
    return _Plan(root_nodes, slots, columns, offsets_of(np.arange(item_count, 0, -1))[:-1] - np.arange(item_count))


@kernel
def _sweep(plan: _Plan, baskets: Sets, tile: _Tile, triangle: Array) -> None:
    (offsets, items), words, seen, bases, firsts = baskets, tile.words, tile.seen, plan.bases, plan.columns.offsets
    one, last_bit = np.uint64(1), np.uint64(63)
    for row in range(len(offsets) - 1):
        stop = np.uint64(offsets[row + 1])
        for at in range(np.uint64(offsets[row]), stop):
            item = np.uint64(items[at])
            number = seen[item]
            seen[item] = number + one
            if len(triangle) or firsts[item + one] - firsts[item] > 1:
                base, bit = np.uint64(bases[item]), one << (number & last_bit)
                for other in range(at + one, stop):
                    words[base + items[other]] |= bit
                if number & last_bit == last_bit:
                    _flush(plan, tile, np.int64(item), triangle)
    for first in range(len(seen)):
        if seen[first] & last_bit:
            _flush(plan, tile, first, triangle)


@inner
def _flush(plan: _Plan, tile: _Tile, item: int, triangle: Array) -> None:
    base, last = plan.bases[item], np.int64(tile.seen[item]) - 1
    own = plan.columns.items[plan.columns.offsets[item] : plan.columns.offsets[item + 1]]
    tile.words[base + item] = ~np.uint64(0) >> np.uint64(63 - last % 64)
    for column in range(len(own)):
        word = np.uint64(base + own[column])
        tile.bitmaps[np.uint64(tile.starts[item] + column * tile.widths[item] + last // 64)] = tile.words[word]
        if len(triangle) == 0:
            tile.words[word] = 0
    if len(triangle):
        words, counts = tile.words[base + item + 1 : base + len(tile.seen)], triangle[base:]
        for at in range(len(words)):
            counts[at] += popcount(words[at])
            words[at] = 0


@kernel
def _count_roots(items: Array, plan: _Plan, tile: _Tile, slot_of: Array, path: Array, counts: Array) -> None:
    no_planes = np.empty((0, 0, 0), np.uint64)
    for index in range(len(plan.root_nodes) - 1):
        start, end = plan.root_nodes[index], plan.root_nodes[index + 1]
        item = items[start]
        if end == start + 1 or tile.widths[item] == 0:
            counts[start] += np.int64(tile.seen[item])
            continue
        columns = tile.bitmaps[tile.starts[item] : tile.starts[item + 1]].reshape((-1, tile.widths[item]))
        bitmaps = np.empty((len(path), tile.widths[item]), np.uint64)
        subtree = Trie(plan.slots.items[start:end], plan.slots.depths[start:end])
        count_subtree(subtree, slot_of, columns, bitmaps, path, no_planes, counts[start:end])
