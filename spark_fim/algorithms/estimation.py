"""How many itemsets each support would give, without listing them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from spark_fim.algorithms.query import DEFAULT_MAX_ITEMSETS
from spark_fim.engine.census import least_counts
from spark_fim.engine.database import Database
from spark_fim.engine.projections import map_copies
from spark_fim.kernels.merging import merge_if_dense
from spark_fim.kernels.projection import count_items
from spark_fim.kernels.search import search
from spark_fim.kernels.search_state import plain_goal
from spark_fim.kernels.sets import DROPPED, Sets, recode

_WORK_LIMIT = 3_000_000  # Search nodes for one support: about a second.
_FEWEST_HITS = 8  # In a sample, lower counts are mostly chance.
_READABLE_ITEMSETS = 20_000


class Estimate(NamedTuple):
    support: float
    min_count: int
    itemsets: int
    is_lower_bound: bool  # Counting stopped early.


def estimate_itemsets(db: Database, ladder: list[float], fraction: float, *, every_count: bool) -> list[Estimate]:
    """Count in a sample, from the highest support down. Without `every_count`, stop where counts are mostly chance."""
    by_chance = 2 if fraction == 1 else _FEWEST_HITS
    fewest = 1 if every_count else by_chance
    counts = {max(int(least_counts(s, np.array([db.baskets]))[0]), 1): s for s in reversed(ladder)}
    levels = [(s, count) for count, s in sorted(counts.items(), reverse=True) if math.ceil(count * fraction) >= fewest]
    if not levels or db.baskets == 0:
        return []
    tasks = min(db.run.slots, 4)
    with db.run.step("estimate itemsets"):
        work = partial(_count_levels, db.item_count, fraction)
        sample = db.sample(fraction, 0, db.min_counts)
        planned = map_copies(sample, work, [levels[at::tasks] for at in range(tasks)])
        estimates = sorted(sample.collect(planned)[0], reverse=True)
    exploded = next((at for at, estimate in enumerate(estimates) if _has_exploded(estimate)), len(estimates))
    return estimates[: exploded + 1]


def _has_exploded(estimate: Estimate) -> bool:
    return estimate.is_lower_bound or estimate.itemsets > DEFAULT_MAX_ITEMSETS


def _count_levels(
    item_count: int, fraction: float, baskets: Sets, levels: list[tuple[float, int]]
) -> Iterator[Estimate]:
    """Perfect extensions give the size of a family without listing it."""
    item_counts = count_items(baskets, item_count)
    for support, min_count in levels:
        threshold = math.ceil(min_count * fraction)
        is_frequent = item_counts >= threshold
        size = int(is_frequent.sum())
        data = merge_if_dense(recode(baskets, np.where(is_frequent, np.cumsum(is_frequent) - 1, DROPPED)), size)
        itemsets = work = 0.0
        for found in search(data, plain_goal(size, threshold), np.arange(size)):
            itemsets, work = itemsets + found.sizes.sum(), work + len(found.sizes)
            if work > _WORK_LIMIT:
                break
        estimate = Estimate(support, min_count, int(min(itemsets, 1e300)), bool(work > _WORK_LIMIT or itemsets > 1e300))
        yield estimate
        if _has_exploded(estimate):
            return


def suggest_support(estimates: list[Estimate], baskets: int) -> float:
    """The lowest support whose answer one can still browse, and whose counts are more than chance."""
    readable = [each for each in estimates if each.itemsets <= _READABLE_ITEMSETS and not each.is_lower_bound]
    solid = [each for each in readable if each.min_count >= min(10, baskets // 10) and each.itemsets]
    found_some = [each for each in readable if each.itemsets][:1]
    return (solid or found_some or readable or [Estimate(1.0, baskets, 0, False)])[-1].support
