"""Finding the members of a trie that a basket contains: the index behind recommendations and redundancy."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple, cast

import numpy as np

from spark_fim.kernels.jit import Array, Deferred, inner, kernel
from spark_fim.kernels.sets import Sets, group_rows, sort
from spark_fim.kernels.trie import Children, find_child, from_itemsets, index_children

_IN_BASKET = -1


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


class Workspace(NamedTuple):
    """What one thread needs to match a basket. Its pages cost nothing until they are used."""

    found: Array
    marks: Array  # int32[items, 2], zero between baskets: the item's best offer + 1, and the last node to offer it + 2
    best: Array  # int64[items]: the answer, as offers
    cart: Array  # uint32[items]


def workspace(index: RuleIndex, item_count: int) -> Workspace:
    marks, best = np.zeros((item_count, 2), np.int32), np.empty(item_count, np.int64)
    return Workspace(_room_for_subsets(index.children), marks, best, np.empty(item_count, np.uint32))


@inner
def _match(index: RuleIndex, basket: Array, top_n: int, work: Workspace) -> int:
    marks, best = work.marks, work.best
    for item in basket:
        marks[item, 0] = _IN_BASKET
    distinct, bar = 0, len(index.item_of)  # An offer past the bar has `top_n` better ones, for other items.
    for node in work.found[: _find_subsets(index.children, basket, work.found), 0]:
        own = 0
        for offer in index.offers[index.starts[node + 1] : index.starts[node + 2]]:
            if offer > bar:
                break
            item = index.item_of[offer]
            if marks[item, 0] == _IN_BASKET or marks[item, 1] == node + 2:
                continue
            if marks[item, 0] == 0:
                marks[item, 0], best[distinct] = offer + 1, item
                distinct += 1
            marks[item, 0], marks[item, 1] = min(marks[item, 0], offer + 1), node + 2
            own += 1
            if own == top_n:
                bar = offer
    kept = 0
    for item in best[:distinct]:
        best[kept] = marks[item, 0] - 1
        kept += best[kept] <= bar
        marks[item, 0] = marks[item, 1] = 0
    for item in basket:
        marks[item, 0] = 0
    sort(best[:kept])
    return min(kept, top_n)


def cart_kernel(index: RuleIndex) -> Callable[[RuleIndex, Workspace, int, int], int]:
    """`_match_cart` compiled for this index. Numba's check of the types at each call would take most of the time."""
    types = map(import_module("numba").typeof, (index, workspace(index, 2), 0, 0))
    return cast(Deferred, _match_cart).compiled.compile(tuple(types))


@kernel
def _match_cart(index: RuleIndex, work: Workspace, length: int, top_n: int) -> int:
    """`best_offers` for the distinct items at the start of `work.cart`. Returns how many it left in `work.best`."""
    sort(work.cart[:length])
    return _match(index, work.cart[:length], top_n, work)


def best_offers(index: RuleIndex, baskets: Sets, item_count: int, top_n: int) -> Sets:
    """For each basket, the best offer of each item that it lacks: at most `top_n` of them, best first."""
    most, work = min(top_n, item_count), workspace(index, item_count)
    out = Sets(np.zeros_like(baskets.offsets), np.empty(baskets.rows + most, np.uint32))
    row = 0
    while (row := _best_offers(index, baskets, row, most, work, out)) < baskets.rows:
        out = Sets(out.offsets, np.concatenate([out.items, out.items]))
    return Sets(out.offsets, out.items[: out.offsets[-1]])


@kernel
def _best_offers(index: RuleIndex, baskets: Sets, first_row: int, top_n: int, work: Workspace, out: Sets) -> int:
    for row in range(first_row, len(baskets.offsets) - 1):
        if out.offsets[row] + top_n > len(out.items):
            return row
        offers = _match(index, baskets.items[baskets.offsets[row] : baskets.offsets[row + 1]], top_n, work)
        out.offsets[row + 1] = out.offsets[row] + offers
        for at in range(offers):
            out.items[out.offsets[row] + at] = work.best[at]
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
