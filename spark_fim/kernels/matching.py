"""Finding the members of a trie that a basket contains: the index behind recommendations and redundancy."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from spark_fim.kernels.jit import Array, inner, kernel
from spark_fim.kernels.sets import Sets, group_rows, sort
from spark_fim.kernels.trie import Children, find_child, from_itemsets, index_children


class RuleIndex(NamedTuple):
    """Offers are numbered best first. Those of trie node n are `offers[starts[n + 1]:starts[n + 2]]`."""

    children: Children
    starts: Array
    offers: Array  # int32
    item_of: Array  # uint32: the item that each offer recommends


def index_offers(antecedents: Sets, rule_of: Array, item_of: Array) -> RuleIndex:
    """An offer is one item of a rule's consequent."""
    trie, node_of_rule = from_itemsets(antecedents)
    return RuleIndex(index_children(trie), *group_rows(node_of_rule[rule_of] + 1, trie.nodes + 1), item_of)


@inner
def _find_subsets(children: Children, basket: Array, found: Array) -> int:
    """List in `found` each node within the sorted basket, from the empty set on, and the basket's place after it."""
    found[0, 0], found[0, 1] = -1, 0
    done, size = 0, 1
    while done < size:
        node, start = found[done, 0], found[done, 1]
        done += 1
        if children.starts[node + 1] == children.starts[node + 2]:
            continue
        for at in range(start, len(basket)):
            found[size, 0], found[size, 1] = find_child(children, node, basket[at]), at + 1
            size += found[size, 0] >= 0
    return size


def _room_for_subsets(children: Children) -> Array:
    return np.empty((len(children.nodes) + 2, 2), np.int64)


def best_offers(index: RuleIndex, baskets: Sets, item_count: int, top_n: int) -> Sets:
    """For each basket, the best offer of each item that it lacks: at most `top_n` of them, best first."""
    most = min(top_n, item_count)
    scratch = np.full(item_count, -1, np.int64), np.empty(item_count, np.int64), np.empty(item_count, np.int64)
    found = _room_for_subsets(index.children)
    out = Sets(np.zeros_like(baskets.offsets), np.empty(baskets.rows + most, np.uint32))
    row = 0
    while (row := _best_offers(index, baskets, row, most, found, *scratch, out)) < baskets.rows:
        out = Sets(out.offsets, np.concatenate([out.items, out.items]))
    return Sets(out.offsets, out.items[: out.offsets[-1]])


@kernel
def _best_offers(
    index: RuleIndex,
    baskets: Sets,
    first_row: int,
    top_n: int,
    found: Array,
    last_row: Array,
    best: Array,
    offered: Array,
    out: Sets,
) -> int:
    for row in range(first_row, len(baskets.offsets) - 1):
        if out.offsets[row] + top_n > len(out.items):
            return row
        basket = baskets.items[baskets.offsets[row] : baskets.offsets[row + 1]]
        for item in basket:
            last_row[item], best[item] = row, -1  # Better than any offer, so it is never offered.
        distinct = 0
        for node in found[: _find_subsets(index.children, basket, found), 0]:
            for at in range(index.starts[node + 1], index.starts[node + 2]):
                offer = index.offers[at]
                item = index.item_of[offer]
                if last_row[item] != row:
                    last_row[item], best[item], offered[distinct] = row, offer, item
                    distinct += 1
                best[item] = min(best[item], offer)
        for at in range(distinct):
            offered[at] = best[offered[at]]
        sort(offered[:distinct])
        out.offsets[row + 1] = out.offsets[row] + min(distinct, top_n)
        for at in range(min(distinct, top_n)):
            out.items[out.offsets[row] + at] = offered[at]
    return len(baskets.offsets) - 1


def outscored_by_a_subset(sets: Sets, scores: Array) -> Array:
    """Which of the distinct, sorted sets have a proper subset among them that scores at least as high."""
    trie, node_of = from_itemsets(sets)
    node_scores = np.full(trie.nodes + 1, -np.inf)  # The last cell is node -1, the empty set.
    node_scores[node_of] = scores
    children, outscored = index_children(trie), np.zeros(sets.rows, np.bool_)
    _mark_outscored(children, sets, node_of, node_scores, _room_for_subsets(children), outscored)
    return outscored


@kernel
def _mark_outscored(children: Children, sets: Sets, node_of: Array, scores: Array, found: Array, out: Array) -> None:
    for row, own in enumerate(node_of):
        members = sets.items[sets.offsets[row] : sets.offsets[row + 1]]
        for node in found[: _find_subsets(children, members, found), 0]:
            out[row] |= node != own and scores[node] >= scores[own]
