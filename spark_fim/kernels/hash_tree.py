"""Apriori's original counter (Agrawal and Srikant 1994): a tree that hashes one item at each level."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from spark_fim.kernels.jit import Array, kernel
from spark_fim.kernels.sets import Sets

_FANOUT = 64  # One bit of a word for each child.
_LEAF_SIZE = 4


class HashTree(NamedTuple):
    candidates: Array  # uint32[candidates, length], ordered so that each node's are consecutive
    original_rows: Array
    ranges: Array  # int64[nodes, 2]: each node's candidates
    branch_of: Array  # int64[nodes]: the node's row in `branches`, or -1 for a leaf
    branches: Array  # int32[inner nodes, _FANOUT]: the child for each hash, or -1


def build(candidates: Array) -> HashTree:
    """Split every node with more than a few candidates, a level at a time."""
    hashes = candidates % _FANOUT
    order = np.lexsort(hashes.T[::-1])
    hashes = hashes[order]
    ranges, branch_of, branches = [np.array([[0, len(order)]])], [], []
    is_start = np.arange(len(order)) == 0
    nodes, inner_nodes = 1, 0
    for column in hashes.T:
        starts, stops = ranges[-1].T
        splits = stops - starts > _LEAF_SIZE
        branch_of.append(np.where(splits, inner_nodes + np.cumsum(splits) - 1, -1))
        is_start[1:] |= column[1:] != column[:-1]
        bounds = np.append(np.flatnonzero(is_start), len(order))
        parent = np.searchsorted(starts[splits], bounds[:-1], side="right") - 1
        is_child = bounds[:-1] < np.append(stops[splits], 0)[parent]
        children = np.column_stack([bounds[:-1], bounds[1:]])[is_child]
        table = np.full((splits.sum(), _FANOUT), -1, np.int32)
        table[parent[is_child], column[children[:, 0]]] = nodes + np.arange(len(children))
        ranges.append(children)
        branches.append(table)
        nodes, inner_nodes = nodes + len(children), inner_nodes + len(table)
    branch_of.append(np.full(len(ranges[-1]), -1))
    return HashTree(candidates[order], order, *map(np.concatenate, (ranges, branch_of, branches)))


def count(tree: HashTree, baskets: Sets, item_count: int) -> Array:
    """How many baskets hold each candidate, in the order given to `build`."""
    counts = np.zeros(len(tree.candidates), np.int64)
    stack = np.empty((_FANOUT * tree.candidates.shape[1] + 1, 2), np.int64)
    _count(tree, baskets, np.full(item_count, -1, np.int64), stack, counts)
    return counts


@kernel
def _count(tree: HashTree, baskets: Sets, last_row: Array, stack: Array, counts: Array) -> None:
    for row in range(len(baskets.offsets) - 1):
        stop = baskets.offsets[row + 1]
        for item in baskets.items[baskets.offsets[row] : stop]:
            last_row[item] = row
        stack[0, 0], stack[0, 1], size = 0, baskets.offsets[row], 1
        while size:
            size -= 1
            node, start = stack[size, 0], stack[size, 1]
            if tree.branch_of[node] < 0:
                for candidate in range(tree.ranges[node, 0], tree.ranges[node, 1]):
                    is_held = True
                    for at in range(tree.candidates.shape[1]):
                        is_held &= last_row[tree.candidates[candidate, at]] == row
                    counts[tree.original_rows[candidate]] += is_held
                continue
            visited = 0  # The first item with a hash leaves the most items for below, so later ones add nothing.
            for at in range(start, stop):
                digit = np.int64(baskets.items[at] % _FANOUT)
                child = tree.branches[tree.branch_of[node], digit]
                if child >= 0 and not visited >> digit & 1:
                    visited |= 1 << digit
                    stack[size, 0], stack[size, 1] = child, at + 1
                    size += 1
