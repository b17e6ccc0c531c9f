"""The depth-first miner: Eclat (Zaki 2000) on bitmaps, with LCM's closure test (Uno et al. 2004).

An item in every basket of a node is a perfect extension. It is set aside instead of searched, which halves
the subtree.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from spark_fim.kernels.entries import Entries, Found
from spark_fim.kernels.jit import Array, inner, kernel, lowest_bit
from spark_fim.kernels.merging import Weighted
from spark_fim.kernels.projection import Projections, count_shared, intersect, project_in_turns
from spark_fim.kernels.row_index import index_rows
from spark_fim.kernels.search_state import (
    ALL,
    MAXIMAL,
    PLACE,
    SLOT_BITS,
    SLOT_MASK,
    Goal,
    Ground,
    Output,
    Search,
    are_kin,
    no_search,
    open_search,
    pick_child,
)
from spark_fim.kernels.sets import Sets, sort


def search(data: Weighted, goal: Goal, roots: Array, batch_entries: int = 1 << 17) -> Iterator[Found]:
    """Mine the itemsets whose rarest item is one of `roots` (ascending), a batch of entries at a time."""
    item_count = len(goal.min_counts)
    ground = Ground(
        data.baskets.items,
        data.class_ends,
        counts=np.zeros(item_count, np.int64),
        touched=np.empty(item_count + 1, np.uint32),
        tallies=np.empty(item_count, np.uint64),
    )
    roots = (roots[::-1] if goal.top_k else roots).astype(np.int64)  # Common items raise the bar soonest.
    capacity = batch_entries + int(data.baskets.lengths.max(initial=0))
    items, depths, counts = (np.empty(capacity, np.int64) for _ in range(3))
    best_counts = np.empty(max(goal.top_k, 1), np.int64)
    out = Output(items, depths, counts, np.empty(capacity), best_counts, np.zeros(1, PLACE))
    place = out.place[0]
    place["group"], place["depth"], place["random"] = -1, -1, np.random.default_rng(goal.walks.seed).integers(2**63)

    current = no_search()
    for turn, projections in project_in_turns(data.baskets, item_count, roots, whole_rows=goal.kind != ALL):
        if goal.kind != ALL:
            turn = _without_twins(turn, projections)
        elif goal.max_length == 1:
            projections.spans[:, 1] = projections.spans[:, 0] + 1
        place["next_root"] = 0
        while place["next_root"] < len(turn) or place["depth"] >= 0:
            place["filled"] = place["written"] = 0
            current = _advance(ground, goal, projections, turn, current, out, batch_entries)
            if filled := place["filled"]:
                optional = items[:filled] < 0
                plain = np.where(optional, ~items[:filled], items[:filled])
                entries = Entries(plain, optional, depths[:filled], counts[:filled]).narrow()
                yield Found(entries, out.sizes[:filled].copy())


def _without_twins(roots: Array, projections: Projections) -> Array:
    """No closed set starts with an item that is in just the baskets of an earlier one.

    The search would see that too, but only after reading those baskets for each such item.
    """
    baskets_of = Sets(projections.starts, projections.spans[:, 0].copy())
    return roots[index_rows(baskets_of)[1][roots] == roots]


@kernel
def _advance(
    ground: Ground, goal: Goal, projections: Projections, roots: Array, current: Search, out: Output, room: int
) -> Search:
    place = out.place[0]
    while True:
        _descend(ground, goal, current, out, room)
        if place["depth"] >= 0 or place["next_root"] == len(roots):
            return current
        root = roots[place["next_root"]]
        place["next_root"] += 1
        if goal.groups[root] != place["group"]:
            place["group"], place["floor"] = goal.groups[root], goal.min_counts[root]
            out.best_counts.fill(place["floor"])
        spans = projections.spans[projections.starts[root] : projections.starts[root + 1]]
        if len(ground.class_ends) or len(spans) >= out.best_counts[0]:
            current = open_search(ground, goal, root, spans, _least_useful_count(goal, out))
            place["depth"] = 0


@inner
def _least_useful_count(goal: Goal, out: Output) -> int:
    # What is maximal depends on the threshold asked for, however far top-k has raised the bar.
    return out.place[0]["floor"] if goal.kind == MAXIMAL else out.best_counts[0]


@inner
def _descend(ground: Ground, goal: Goal, search: Search, out: Output, room: int) -> None:
    """Visit nodes until the root is done or the output is full."""
    place = out.place[0]
    depth = place["depth"]
    # All the tasks that share a root walk the few nodes down to here, and each subtree below goes to one of them.
    shared_depth = 1 + (goal.shares > 2) + (goal.shares > 16)
    while depth >= 0 and place["filled"] < room:
        parent, node = search.frames[depth], search.frames[depth + 1]
        if parent["remaining"] == 0:
            depth -= 1
            continue
        at = parent["cursor"]
        parent["cursor"] += -1 if goal.top_k else 1
        parent["remaining"] -= 1
        node["weight"] = 1.0
        if goal.walks.count and depth:
            child, chance = pick_child(goal.walks.skew, parent["end"] - parent["later"], out.place)
            at = parent["later"] + child
            node["weight"] = parent["weight"] / chance / (goal.walks.count if depth == 1 else 1)
        support, item = search.candidates[at] >> SLOT_BITS, search.item_of[search.candidates[at] & SLOT_MASK]
        is_ours = True
        if depth <= shared_depth:
            node["path_hash"] = ((parent["path_hash"] + item + 1) * 48271) % 2147483647
            is_ours = node["path_hash"] % goal.shares == goal.share
        if support < out.best_counts[0] or (depth == shared_depth and not is_ours):
            continue

        place["written"] = min(place["written"], parent["length"])
        search.path[parent["length"]] = item
        node["length"], node["required"] = parent["length"] + 1, parent["required"] + 1
        node["has_wanted"] = parent["has_wanted"] | goal.wanted[item]
        least = _least_useful_count(goal, out)
        if not _extend(ground, goal, search, depth, at, least):
            continue
        if goal.kind == MAXIMAL:
            support = _jump_to_maximal(ground, goal, search, depth + 1, support, least)
        if is_ours and node["has_wanted"] and support >= out.best_counts[0]:
            _record(goal, search.path[: node["length"]], node["required"], support, node["weight"], out)

        children = node["end"] - node["later"]
        if children and node["required"] < goal.max_length and node["length"] + children >= goal.min_length:
            node["remaining"] = children if goal.walks.count == 0 else 1 if depth else goal.walks.count
            node["cursor"] = node["end"] - 1 if goal.top_k else node["later"]
            depth += 1
    place["depth"] = depth


@inner
def _extend(ground: Ground, goal: Goal, search: Search, depth: int, at: int, least: int) -> bool:
    """List the candidates of the child at `at`. False if nothing under it can be part of the answer."""
    parent, node, candidates = search.frames[depth], search.frames[depth + 1], search.candidates
    node["begin"] = node["later"] = node["end"] = parent["end"]
    first = at + 1 if goal.kind == ALL else parent["begin"]
    if first == parent["end"] or (goal.kind == ALL and node["required"] == goal.max_length):
        return True
    support, bitmap = candidates[at] >> SLOT_BITS, search.bitmaps[depth + 1]
    rows = intersect(search.bitmaps[depth], search.columns[candidates[at] & SLOT_MASK], bitmap)
    _tally(ground, search, bitmap, rows, candidates[first : parent["end"]])

    if goal.kind != ALL:
        _skip_twins(ground, search, support, candidates[at + 1 : parent["end"]])

    can_reach_wanted, own_item = False, np.int64(search.item_of[candidates[at] & SLOT_MASK])
    for other in range(first, parent["end"]):
        slot = candidates[other] & SLOT_MASK
        item = np.int64(search.item_of[slot])
        count = np.int64(ground.tallies[search.item_of[slot]])
        if other == at or count < least:
            continue
        has_kin = len(goal.kin.has_any) > 0 and goal.kin.has_any[item]  # Then it may clash with another option.
        if has_kin and are_kin(goal.kin, item, own_item):
            continue
        if count == support and other < at:
            return False  # An item of an earlier branch is in all these baskets, so no set here is closed.
        if count == support and not (has_kin or (goal.kind == ALL and goal.wanted[item] and not node["has_wanted"])):
            search.path[node["length"]] = ~item if goal.kind == ALL else item
            node["length"] += 1
            node["required"] += goal.kind != ALL
            node["has_wanted"] |= goal.wanted[item]
        else:
            candidates[node["end"]] = count << SLOT_BITS | slot
            node["end"] += 1
            node["later"] += other < at
            can_reach_wanted |= other > at and goal.wanted[item]
    sort(candidates[node["later"] : node["end"]])
    return can_reach_wanted or node["has_wanted"] != 0


@inner
def _skip_twins(ground: Ground, search: Search, support: int, later: Array) -> None:
    """A sibling in just the same baskets has nothing closed under it. With no count, it is not visited."""
    for at in range(len(later)):
        if later[at] >> SLOT_BITS > support:
            break
        if np.int64(ground.tallies[search.item_of[later[at] & SLOT_MASK]]) == support:
            later[at] &= SLOT_MASK


@inner
def _tally(ground: Ground, search: Search, bitmap: Array, rows: int, candidates: Array) -> None:
    """Count the candidates within a bitmap of `rows` rows, by columns or by rows, whichever is cheaper."""
    tallies, shifts = ground.tallies, search.shifts
    if len(candidates) * (3 + len(bitmap) // 3) < rows * search.row_cost:
        for at in range(len(candidates)):
            slot = candidates[at] & SLOT_MASK
            tallies[search.item_of[slot]] = count_shared(bitmap, search.columns[slot], shifts)
        return
    for at in range(len(candidates)):
        tallies[search.item_of[candidates[at] & SLOT_MASK]] = 0
    for word in range(len(bitmap)):
        bits, weight = bitmap[word], 1 << shifts[word] if len(shifts) else 1
        while bits:
            row = word * 64 + lowest_bit(bits)
            bits &= bits - np.uint64(1)
            for at in range(np.uint64(search.spans[row, 0]), np.uint64(search.spans[row, 1])):
                tallies[ground.items[at]] += np.uint64(weight)


@inner
def _jump_to_maximal(ground: Ground, goal: Goal, search: Search, depth: int, support: int, least: int) -> int:
    """If the node is frequent with all its later candidates, take them: no other set under it is maximal.

    Returns the count of that set if it is maximal, and otherwise 0.
    """
    node, candidates, bitmap = search.frames[depth], search.candidates, search.bitmaps[depth + 1]
    rows = intersect(search.bitmaps[depth], search.bitmaps[depth], bitmap)
    for at in range(node["later"], node["end"]):
        rows = intersect(bitmap, search.columns[candidates[at] & SLOT_MASK], bitmap)
        support = count_shared(bitmap, bitmap, search.shifts) if len(search.shifts) else rows
        if support < least:
            return 0
    for at in range(node["later"], node["end"]):
        item = search.item_of[candidates[at] & SLOT_MASK]
        search.path[node["length"]] = item
        node["length"] += 1
        node["has_wanted"] |= goal.wanted[item]
    node["required"], node["end"] = node["length"], node["later"]
    earlier = candidates[node["begin"] : node["later"]]
    _tally(ground, search, bitmap, rows, earlier)
    for at in range(len(earlier)):
        if np.int64(ground.tallies[search.item_of[earlier[at] & SLOT_MASK]]) >= least:
            return 0
    return support


@inner
def _record(goal: Goal, path: Array, required: int, count: int, weight: float, out: Output) -> None:
    options = len(path) - required
    size, ways = 0.0, 1.0
    for chosen in range(min(options, goal.max_length - required) + 1):
        size += ways if required + chosen >= goal.min_length else 0.0
        ways = ways * (options - chosen) / (chosen + 1)
    if size == 0:
        return
    place = out.place[0]
    for depth in range(place["written"], len(path)):
        at = place["filled"]
        out.items[at], out.depths[at], out.counts[at], out.sizes[at] = path[depth], depth + 1, 0, 0.0
        place["filled"] += 1
    place["written"] = len(path)
    out.counts[place["filled"] - 1] = count
    out.sizes[place["filled"] - 1] = weight if goal.walks.counts_entries else weight * size
    while goal.top_k and size > 0 and out.best_counts[0] < count:
        _replace_least(out.best_counts, count)
        size -= 1


@inner
def _replace_least(heap: Array, value: int) -> None:
    at = 0
    while 2 * at + 1 < len(heap):
        child = 2 * at + 1
        child += child + 1 < len(heap) and heap[child + 1] < heap[child]
        if heap[child] >= value:
            break
        heap[at] = heap[child]
        at = child
    heap[at] = value
