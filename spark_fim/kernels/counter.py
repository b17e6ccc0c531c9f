"""Counting every itemset of a trie in a set of baskets."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from spark_fim.kernels import row_counter
from spark_fim.kernels.jit import Array, inner, kernel
from spark_fim.kernels.pairs import count_triangle, triangle_size
from spark_fim.kernels.projection import (
    Projections,
    by_length,
    count_items,
    count_subtree,
    fill_columns,
    look_ahead,
    project,
)
from spark_fim.kernels.sets import Sets, concatenate, tiles
from spark_fim.kernels.trie import Trie

_TILE_ITEMS = 1 << 19  # A tile and its spans fit in a processor's last cache.


class Scratch(NamedTuple):
    slot_of: Array  # Each item's column under the current root, or -1. The root has column 0.
    item_of: Array
    words: Array
    path: Array  # The column at each depth.


def count_trie(trie: Trie, baskets: Sets, item_count: int) -> Array:
    """int64[nodes]: how many baskets hold each node's itemset."""
    if item_count <= row_counter.MOST_ITEMS:
        return row_counter.count_by_rows(trie, baskets, item_count, np.empty(0, np.uint32))
    return count_by_projections(trie, baskets, item_count)


def count_trie_and_pairs(trie: Trie, baskets: Sets, item_count: int) -> tuple[Array, Array]:
    """The same, and the triangle of all pairs' counts."""
    if trie.nodes and item_count <= row_counter.MOST_ITEMS:
        triangle = np.zeros(triangle_size(item_count), np.uint32)
        return row_counter.count_by_rows(trie, baskets, item_count, triangle), triangle
    return count_by_projections(trie, baskets, item_count), count_triangle(baskets, item_count)


def count_by_projections(trie: Trie, baskets: Sets, item_count: int) -> Array:
    counts = np.zeros(trie.nodes, np.int64)
    for tile in tiles(baskets, tile_size(trie, item_count)) if trie.nodes else ():
        _run(trie, tile, item_count, counts, np.empty(0, np.int32), 0)
    return counts


def trim(trie: Trie, baskets: Sets, item_count: int, least_sets: int = 1) -> Sets:
    """What can still help one level deeper than the trie.

    A basket keeps each item that is in `least_sets` of the deepest sets that it holds, and is emptied if too few are.
    """
    parts = []
    for tile in tiles(baskets, tile_size(trie, item_count)):
        hits = np.zeros(len(tile.items), np.int32)
        _run(trie, tile, item_count, np.zeros(trie.nodes, np.int64), hits, least_sets)
        parts.append(kept := Sets(np.zeros_like(tile.offsets), np.empty(len(tile.items) + 1, np.uint32)))
        _keep_hit(tile, hits, least_sets, trie.longest + 1, kept)
    return concatenate([Sets(offsets, items[: offsets[-1]]) for offsets, items in parts])


@kernel
def _keep_hit(tile: Sets, hits: Array, least_hits: int, least_items: int, kept: Sets) -> None:
    for row in range(len(tile.offsets) - 1):
        start = filled = np.uint64(kept.offsets[row])
        for at in range(np.uint64(tile.offsets[row]), np.uint64(tile.offsets[row + 1])):
            kept.items[filled] = tile.items[at]
            filled += np.uint64(hits[at] >= least_hits)
        kept.offsets[row + 1] = filled if np.int64(filled - start) >= least_items else start


def tile_size(trie: Trie, item_count: int) -> int:
    # Each tile walks the whole trie and the whole vocabulary, so it must outweigh both.
    return max(_TILE_ITEMS, 2 * trie.nodes, 4 * item_count)


def prepare(trie: Trie, tile: Sets, item_count: int) -> tuple[Array, Projections, Scratch]:
    """Where each root's nodes begin, and its projection."""
    root_nodes = np.append(np.flatnonzero(trie.depths == 1), trie.nodes)
    scratch = Scratch(
        slot_of=np.full(item_count, -1, np.int64),
        item_of=np.empty(item_count, np.uint32),
        words=np.empty(item_count, np.uint64),
        path=np.empty(trie.longest + 1, np.int64),
    )
    return root_nodes, project(tile, count_items(tile, item_count), trie.items[root_nodes[:-1]]), scratch


def _run(trie: Trie, tile: Sets, item_count: int, counts: Array, hits: Array, most_hits: int) -> None:
    _count(trie, tile.items, *prepare(trie, tile, item_count), counts, hits, most_hits)


@inner
def assign_slots(items: Array, scratch: Scratch) -> int:
    """Give a column to each distinct item. Returns how many there are."""
    slots = 0
    for item in items:
        if scratch.slot_of[item] < 0:
            scratch.slot_of[item], scratch.item_of[slots] = slots, item
            slots += 1
    return slots


@kernel
def _count(
    trie: Trie,
    items: Array,
    root_nodes: Array,
    projections: Projections,
    scratch: Scratch,
    counts: Array,
    hits: Array,
    most_hits: int,
) -> None:
    slot_of, item_of = scratch.slot_of, scratch.item_of
    for index in range(len(root_nodes) - 1):
        root, end = root_nodes[index], root_nodes[index + 1]
        spans = projections.spans[projections.starts[trie.items[root]] : projections.starts[trie.items[root] + 1]]
        if end == root + 1 or len(spans) == 0:
            counts[root] += len(spans)
            continue
        slots = assign_slots(trie.items[root:end], scratch)
        spans = by_length(spans)
        columns = fill_columns(items, spans, item_of[:slots], scratch.words)
        bitmaps = np.empty((len(scratch.path), columns.shape[1]), np.uint64)
        used = np.zeros((most_hits, slots, columns.shape[1]), np.uint64)  # Plane p: in over p of the deepest sets.
        subtree = Trie(trie.items[root:end], trie.depths[root:end])
        count_subtree(subtree, slot_of, columns, bitmaps, scratch.path, used, counts[root:end])
        if most_hits:
            _add_hits(items, spans, slot_of, used, hits)
        for slot in range(slots):
            slot_of[item_of[slot]] = -1


@inner
def _add_hits(items: Array, spans: Array, slot_of: Array, used: Array, hits: Array) -> None:
    for row in range(len(spans)):
        word, bit = np.uint64(row >> 6), np.uint64(row & 63)
        if used[0, 0, word] >> bit & np.uint64(1):
            look_ahead(items, spans, row)
            for plane in range(len(used)):
                for at in range(np.uint64(spans[row, 0]), np.uint64(spans[row, 1])):
                    slot = slot_of[items[at]]
                    hits[at] += np.int32(used[plane, np.uint64(max(slot, 0)), word] >> bit & np.uint64(slot >= 0))
