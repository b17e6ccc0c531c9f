"""What follows from an itemset's subsets: Apriori's join and prune, and which sets are closed or maximal."""

from __future__ import annotations

import numpy as np

from spark_fim.kernels.jit import Array, inner, kernel
from spark_fim.kernels.trie import (
    MISSING,
    Children,
    Counted,
    Trie,
    blank,
    find_child,
    first_nodes,
    index_children,
    with_ancestors,
)


@inner
def _step(children: Children, subsets: Array, path: Array, node: int, depth: int, item: int) -> None:
    """Move to `node`, and set `subsets[depth, j]` to the node of its itemset without its j-th item."""
    path[depth] = node
    subsets[depth, depth - 1] = path[depth - 1]
    for left_out in range(depth - 1):
        subsets[depth, left_out] = find_child(children, subsets[depth - 1, left_out], item)


def _walk_arrays(longest: int) -> tuple[Array, Array]:
    return np.empty((longest + 1, longest), np.int64), np.full(longest + 1, -1, np.int64)


def join_and_prune(family: Trie, length: int, limit: int) -> Trie | None:
    """The sets of `length` items all of whose subsets one item shorter are in the family.

    The trie also holds their prefixes. None if it would pass `limit` nodes.
    """
    level = family.take(with_ancestors(family, family.depths == length - 1))
    out = blank(min(limit, level.nodes**2))
    joined = np.empty(level.nodes, np.uint32)
    filled = _join_and_prune(level, index_children(level), *_walk_arrays(length - 1), joined, out)
    return first_nodes(out, filled) if filled >= 0 else None


@kernel
def _join_and_prune(level: Trie, children: Children, subsets: Array, path: Array, joined: Array, out: Trie) -> int:
    last_depth = len(path) - 1
    filled = written = 0
    for node in range(len(level.items)):
        depth = np.int64(level.depths[node])
        written = min(written, depth - 1)
        _step(children, subsets, path, node, depth, level.items[node])
        if depth < last_depth:
            continue
        size = 0
        while node + size + 1 < len(level.items) and level.depths[node + size + 1] == depth:
            joined[size] = level.items[node + size + 1]  # Join with each later sibling.
            size += 1
        for left_out in range(depth - 1):
            size = _keep_children_of(children, subsets[depth, left_out], joined[:size])
        if size == 0:
            continue
        if filled + depth - written + size > len(out.items):
            return -1
        for ancestor in range(written + 1, depth + 1):
            out.items[filled], out.depths[filled] = level.items[path[ancestor]], ancestor
            filled += 1
        written = depth
        for at in range(size):
            out.items[filled], out.depths[filled] = joined[at], depth + 1
            filled += 1
    return filled


@inner
def _keep_children_of(children: Children, parent: int, items: Array) -> int:
    """Move the items that are also children of `parent` to the front, and return how many they are."""
    if parent == MISSING:
        return 0
    allowed = children.items[children.starts[parent + 1] : children.starts[parent + 2]]
    kept = at = other = 0
    while at < len(items) and other < len(allowed):
        item, rival = items[at], allowed[other]
        items[kept] = item
        kept += item == rival
        at += item <= rival
        other += rival <= item
    return kept


def best_superset_counts(family: Counted) -> Array:
    """For each set, the highest count among its supersets with one more item, or 0 if it has none."""
    best = np.zeros(family.trie.nodes, np.int64)
    _raise_subsets(family, index_children(family.trie), *_walk_arrays(family.trie.longest), best)
    return best


@kernel
def _raise_subsets(family: Counted, children: Children, subsets: Array, path: Array, best: Array) -> None:
    for node in range(len(best)):
        depth = np.int64(family.trie.depths[node])
        _step(children, subsets, path, node, depth, family.trie.items[node])
        for subset in subsets[depth, :depth]:
            if subset >= 0:
                best[subset] = max(best[subset], family.counts[node])


def sum_along_paths(trie: Trie, per_depth_and_item: Array) -> Array:
    """For each node, the sum of `per_depth_and_item[depth - 1, item]` over the nodes of its path."""
    sums = np.empty(trie.nodes, np.int64)
    own = per_depth_and_item[trie.depths - 1, trie.items].astype(np.int64)
    _sum_along_paths(trie.depths, own, np.zeros(trie.longest + 1, np.int64), sums)
    return sums


@kernel
def _sum_along_paths(depths: Array, own: Array, running: Array, sums: Array) -> None:
    for node in range(len(depths)):
        sums[node] = running[depths[node]] = running[depths[node] - 1] + own[node]
