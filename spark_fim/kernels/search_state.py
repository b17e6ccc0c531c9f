"""What the depth-first miner looks for, and the arrays that hold its place.

The stack is explicit, so the miner can stop when its output is full and go on later.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from spark_fim.kernels.jit import Array, helper, inner
from spark_fim.kernels.merging import align_classes
from spark_fim.kernels.projection import fill_columns, look_ahead
from spark_fim.kernels.sets import Sets, sort

ALL, CLOSED, MAXIMAL = range(3)
NO_LIMIT = 2**31 - 1

# A candidate is `count << SLOT_BITS | slot`, so sorting candidates puts the rarest first.
SLOT_BITS = 24
SLOT_MASK = (1 << SLOT_BITS) - 1

# One node on the stack. Its candidates are [begin, end). Those from `later` on may extend it; the ones
# before belong to other branches, and only show whether it is closed or maximal.
FRAME = np.dtype(
    [(name, np.int64) for name in "begin later end cursor remaining length required has_wanted path_hash".split()]
    + [("weight", np.float64)]  # On a random walk, how many nodes this one stands for.
)
# `written` is how much of the current path the output already holds.
PLACE = np.dtype([(name, np.int64) for name in "next_root group floor depth written filled random".split()])


class Kin(NamedTuple):
    """Items that may not share an itemset. With no hierarchy, every array is empty."""

    broader: Sets  # For each item, its ancestors.
    has_any: Array  # bool[items]: whether it has an ancestor, or is one

    @classmethod
    def none(cls) -> Kin:
        return cls(Sets(np.zeros(1, np.int64), np.empty(0, np.uint32)), np.empty(0, np.bool_))

    def holds(self, items: Array, others: Array) -> Array:
        """Whether each item is kin to the other beside it."""
        narrow, broad = np.repeat(np.arange(self.broader.rows), self.broader.lengths), self.broader.items.astype(int)
        return np.isin(items.astype(np.int64) << 32 | others, np.append(narrow << 32 | broad, broad << 32 | narrow))


class Walks(NamedTuple):
    """Knuth's estimate (1975): follow random paths down, and weight what is found by how unlikely it was."""

    count: int = 0  # From each root. With none, the search is a whole one.
    skew: float = 1.0  # Each child is this many times as likely as the one before, which has a larger subtree.
    seed: int = 0
    counts_entries: bool = False  # Rather than the itemsets that they list.


class Goal(NamedTuple):
    min_counts: Array  # int64[items]: the threshold for sets that start with each item
    groups: Array  # int64[items]
    wanted: Array  # bool[items]
    needs_wanted: bool = False  # List only sets with a wanted item.
    kind: int = ALL
    min_length: int = 1
    max_length: int = NO_LIMIT
    top_k: int = 0  # If set, a group's threshold rises to the k-th best count found so far.
    share: int = 0  # Tasks with the same roots split the roots' subtrees into `shares` parts.
    shares: int = 1
    bitmap_words: int = 1 << 24
    kin: Kin = Kin.none()
    walks: Walks = Walks()


def plain_goal(item_count: int, min_count: int, max_length: int = NO_LIMIT) -> Goal:
    """All the frequent sets of one group."""
    zeros = np.zeros(item_count, np.int64)
    return Goal(zeros + min_count, zeros, zeros.astype(np.bool_), max_length=max_length)


class Ground(NamedTuple):
    """The baskets, and scratch space with a cell for each item."""

    items: Array
    class_ends: Array
    counts: Array  # int64, zero between uses
    touched: Array  # uint32[items + 1]
    tallies: Array  # uint64, to be cleared before use


class Search(NamedTuple):
    """The search under one root."""

    spans: Array  # uint32[rows, 2]
    shifts: Array  # int64[words], or empty
    item_of: Array  # uint32[slots]; slot 0 is the root
    columns: Array  # uint64[slots or fewer, words]
    bitmaps: Array  # uint64[depth, words]: the rows that hold each node on the stack
    frames: Array  # FRAME[depth]
    candidates: Array  # int64
    path: Array  # int64: the current node's items, with an optional one as its complement
    row_cost: int  # Rough nanoseconds to scan a row.


class Output(NamedTuple):
    items: Array  # int64, an optional one as its complement
    depths: Array
    counts: Array
    sizes: Array  # float64: how many itemsets each entry lists
    best_counts: Array  # A min-heap of the k best counts. Its root is the current threshold.
    place: Array  # PLACE[1]


def no_search() -> Search:
    cells, words = np.empty(0, np.int64), np.empty((0, 0), np.uint64)
    spans, items = np.empty((0, 2), np.uint32), np.empty(0, np.uint32)
    return Search(spans, cells, items, words, words, np.empty(0, FRAME), cells, cells, 0)


@inner
def _count_partners(ground: Ground, spans: Array, shifts: Array) -> tuple[int, int, int]:
    """Count the items of the spans. Returns how many it put in `touched`, their total, and the longest span."""
    is_large = len(spans) >= len(ground.counts)  # Then looking at every item is cheaper than tracking some.
    distinct = np.uint64(0)
    total = longest = 0
    for row in range(len(spans)):
        look_ahead(ground.items, spans, row)
        weight = 1 << shifts[row >> 6] if len(shifts) else 1
        for at in range(np.uint64(spans[row, 0]), np.uint64(spans[row, 1])):
            item = ground.items[at]
            if not is_large:
                ground.touched[distinct] = item
                distinct += np.uint64(ground.counts[item] == 0)
            ground.counts[item] += weight
        length = np.int64(spans[row, 1]) - np.int64(spans[row, 0])
        total, longest = total + length, max(longest, length)
    for item in range(len(ground.counts) if is_large else 0):
        ground.touched[distinct] = item
        distinct += np.uint64(ground.counts[item] != 0)
    return int(np.int64(distinct)), total, longest


@inner
def _assign_slots(ground: Ground, distinct: int, root: int, least: int, item_of: Array) -> tuple[int, int]:
    """Give slots to the root, then its later partners, then its earlier ones. Returns where the last two end."""
    item_of[0] = root
    later_end = slots = 1
    for wants_later in (True, False):
        later_end = slots
        for at in range(distinct):
            item = ground.touched[at]
            if ground.counts[item] >= least and item != root and (item > root) == wants_later:
                item_of[slots] = item
                slots += 1
    for at in range(distinct):
        ground.counts[ground.touched[at]] = 0
    # Slots break ties between candidates. Tasks that share a root must agree, whatever the order of their rows.
    sort(item_of[1:later_end])
    return later_end, slots


@helper
def open_search(ground: Ground, goal: Goal, root: int, root_spans: Array, least: int) -> Search:
    """Find the items that are frequent beside the root, build their bitmaps, and stack the root."""
    spans, shifts = align_classes(root_spans, ground.class_ends)
    distinct, total, longest = _count_partners(ground, spans, shifts)
    support = ground.counts[root]
    item_of = np.empty(distinct + 1, np.uint32)
    later_end, slots = _assign_slots(ground, distinct, root, least, item_of)

    words = (len(spans) + 63) // 64
    # Earlier items can do without columns, at the price of scanning rows to count them.
    column_count = slots if slots * words <= goal.bitmap_words else later_end
    columns = fill_columns(ground.items, spans, item_of[:column_count], ground.tallies)
    depth = min(later_end, longest, len(root_spans), goal.max_length) + 3
    bitmaps = np.empty((depth, words), np.uint64)
    for word in range(words):
        bitmaps[0, word] = columns[0, word]

    candidates = np.empty(slots * depth, np.int64)
    earlier = slots - later_end
    for at in range(slots):
        candidates[at] = later_end + at if at < earlier else at - earlier
    candidates[earlier] |= support << SLOT_BITS
    frames = np.empty(depth, FRAME)
    bottom = frames[0]
    bottom["begin"] = bottom["length"] = bottom["required"] = bottom["path_hash"] = 0
    bottom["later"] = bottom["cursor"] = earlier
    bottom["end"], bottom["remaining"], bottom["has_wanted"] = slots, 1, not goal.needs_wanted

    row_cost = 8 + total // max(len(root_spans), 1) if column_count == slots else 0
    path = np.empty(longest + 1, np.int64)
    return Search(spans, shifts, item_of[:slots], columns, bitmaps, frames, candidates, path, row_cost)


@inner
def _is_under(kin: Kin, item: int, ancestor: int) -> bool:
    is_under = False
    for at in range(kin.broader.offsets[item], kin.broader.offsets[item + 1]):
        is_under |= kin.broader.items[at] == ancestor
    return is_under


@inner
def are_kin(kin: Kin, item: int, other: int) -> bool:
    return _is_under(kin, item, other) or _is_under(kin, other, item)


@inner
def pick_child(skew: float, children: int, state: Array) -> tuple[int, float]:
    """A random child's place, and its chance."""
    place = state[0]
    place["random"] = place["random"] * 6364136223846793005 + 1442695040888963407
    draw = ((place["random"] >> 11) & (2**53 - 1)) / 2.0**53
    if skew == 1:
        return int(draw * children), 1 / children
    total = 1 - skew**children
    child = min(int(math.log(1 - draw * total) / math.log(skew)), children - 1)
    return child, skew**child * (1 - skew) / total
