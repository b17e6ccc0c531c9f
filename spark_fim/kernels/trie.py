"""Sets of itemsets as a flat trie in preorder, with siblings ascending."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from spark_fim.kernels.jit import Array, inner, kernel
from spark_fim.kernels.sets import Sets, group_rows, sort_keys


class Trie(NamedTuple):
    """Each node is the itemset on the path to it, so every prefix of a member is a member."""

    items: Array  # uint32[nodes]
    depths: Array  # int32[nodes]; a single item has depth 1

    @property
    def nodes(self) -> int:
        return len(self.items)

    @property
    def longest(self) -> int:
        return int(self.depths.max(initial=0))

    def take(self, nodes: Array) -> Trie:
        """The chosen nodes, which must include their ancestors."""
        return Trie(self.items[nodes], self.depths[nodes])


class Counted(NamedTuple):
    trie: Trie
    counts: Array  # int64[nodes]

    def where(self, chosen: Array) -> Counted:
        """The chosen nodes and their ancestors."""
        kept = with_ancestors(self.trie, chosen)
        return Counted(self.trie.take(kept), self.counts[kept])

    def frequent(self, min_count: int) -> Counted:
        return self.where(self.counts >= min_count)


class Children(NamedTuple):
    """The children of node n are at `starts[n + 1]:starts[n + 2]`, ascending. The empty set is node -1."""

    starts: Array  # int64[nodes + 2]
    nodes: Array  # int32
    items: Array  # uint32


def blank(nodes: int) -> Trie:
    return Trie(np.empty(nodes, np.uint32), np.empty(nodes, np.int32))


def first_nodes(trie: Trie, nodes: int) -> Trie:
    return Trie(trie.items[:nodes].copy(), trie.depths[:nodes].copy())


def single_items(item_counts: Array) -> Counted:
    count = len(item_counts)
    return Counted(Trie(np.arange(count, dtype=np.uint32), np.ones(count, np.int32)), item_counts)


def from_itemsets(itemsets: Sets) -> tuple[Trie, Array]:
    """The trie of sorted, non-empty itemsets, and the node of each."""
    order = pc.sort_indices(sort_keys(itemsets)).to_numpy().astype(np.int64)
    trie, node_of = blank(len(itemsets.items)), np.empty(itemsets.rows, np.int64)
    return first_nodes(trie, _insert_in_order(itemsets, order, trie, node_of)), node_of


@kernel
def _insert_in_order(itemsets: Sets, order: Array, trie: Trie, node_of: Array) -> int:
    filled = 0
    previous = itemsets.items[:0]
    for row in order:
        members = itemsets.items[itemsets.offsets[row] : itemsets.offsets[row + 1]]
        shared = 0
        while shared < min(len(members), len(previous)) and members[shared] == previous[shared]:
            shared += 1
        for at in range(shared, len(members)):
            trie.items[filled], trie.depths[filled] = members[at], at + 1
            filled += 1
        node_of[row] = filled - 1
        previous = members
    return filled


def deepest_itemsets(trie: Trie) -> Array:
    """uint32[sets, length]: the itemsets of the deepest nodes."""
    leaves = np.flatnonzero(trie.depths == trie.longest)
    levels = (np.flatnonzero(trie.depths == depth) for depth in range(1, trie.longest + 1))
    return np.column_stack([trie.items[level[np.searchsorted(level, leaves, "right") - 1]] for level in levels])


def union(left: Trie, right: Trie) -> tuple[Trie, Array, Array]:
    """The trie of both, and the place in it of each left node and each right node."""
    both = blank(left.nodes + right.nodes)
    left_at, right_at = np.empty(left.nodes, np.int32), np.empty(right.nodes, np.int32)
    return first_nodes(both, _merge(left, right, both, left_at, right_at)), left_at, right_at


@inner
def _merge_key(trie: Trie, node: int) -> int:
    # Both next nodes hang off the merged path so far, so the deeper one comes first, then the smaller item.
    return (-np.int64(trie.depths[node]) << 32) + trie.items[node] if node < len(trie.items) else 0


@kernel
def _merge(left: Trie, right: Trie, both: Trie, left_at: Array, right_at: Array) -> int:
    next_left = next_right = filled = 0
    while next_left < len(left.items) or next_right < len(right.items):
        left_key, right_key = _merge_key(left, next_left), _merge_key(right, next_right)
        key = min(left_key, right_key)
        both.items[filled], both.depths[filled] = key & 0xFFFFFFFF, -(key >> 32)
        if left_key == key:
            left_at[next_left] = filled
            next_left += 1
        if right_key == key:
            right_at[next_right] = filled
            next_right += 1
        filled += 1
    return filled


def union_counted(left: Counted, right: Counted) -> Counted:
    """A set in both keeps its higher count, since a prefix that was not counted in full has less."""
    trie, left_at, right_at = union(left.trie, right.trie)
    counts = np.zeros(trie.nodes, np.int64)
    counts[left_at] = left.counts
    counts[right_at] = np.maximum(counts[right_at], right.counts)
    return Counted(trie, counts)


def look_up(known: Counted, wanted: Trie) -> Array:
    """The known count of each wanted node, or -1."""
    trie, known_at, wanted_at = union(known.trie, wanted)
    counts = np.full(trie.nodes, -1, np.int64)
    counts[known_at] = known.counts
    return counts[wanted_at]


def with_ancestors(trie: Trie, chosen: Array) -> Array:
    kept = chosen.copy()
    _add_ancestors(trie.depths, kept)
    return kept


@kernel
def _add_ancestors(depths: Array, kept: Array) -> None:
    needed_depth = 0
    for node in range(len(depths) - 1, -1, -1):
        if kept[node] or depths[node] == needed_depth:
            kept[node] = True
            needed_depth = depths[node] - 1


def slices(trie: Trie, size: int) -> Iterator[tuple[Trie, int]]:
    """Consecutive runs of `size` nodes, each after the ancestors that it needs, with their number."""
    ancestors = np.empty(0, np.int64)
    for start in range(0, trie.nodes, size):
        stop = min(start + size, trie.nodes)
        nodes = np.concatenate([ancestors, np.arange(start, stop)])
        yield trie.take(nodes), len(ancestors)
        if stop < trie.nodes:
            ahead = np.append(nodes, stop)
            ancestors = ahead[with_ancestors(trie.take(ahead), ahead == stop)][:-1]


def index_children(trie: Trie) -> Children:
    parents = np.empty(trie.nodes, np.int32)
    _find_parents(trie.depths, np.full(trie.longest + 1, -1, np.int32), parents)
    starts, nodes = group_rows(parents + 1, trie.nodes + 1)
    return Children(starts, nodes, trie.items[nodes])


@kernel
def _find_parents(depths: Array, path: Array, parents: Array) -> None:
    for node in range(len(depths)):
        parents[node] = path[depths[node] - 1]
        path[depths[node]] = node


MISSING = -2


@inner
def find_child(children: Children, parent: int, item: int) -> int:
    if parent == MISSING:
        return MISSING
    low, size = children.starts[parent + 1], children.starts[parent + 2] - children.starts[parent + 1]
    if size == 0:
        return MISSING
    while size > 1:
        half = size >> 1
        low += half if children.items[low + half] <= item else 0
        size -= half
    return children.nodes[low] if children.items[low] == item else MISSING
