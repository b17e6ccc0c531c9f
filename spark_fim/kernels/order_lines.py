"""Joining the runs of each order's lines into one basket."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from spark_fim.kernels.jit import Array, kernel
from spark_fim.kernels.sets import Sets, group_rows, sort_into


class Joined(NamedTuple):
    baskets: Sets  # Of distinct, ascending items.
    lines: Array  # int64[baskets]
    sums: Array  # float64[items, 2]: the amount and what rounding lost, whose sum is the same in any order of lines.


def join_runs(runs: Sets, amounts: Array, basket_of_run: Array, baskets: int, codes: int) -> Joined:
    """`amounts` has one for each of the runs' items, or is empty."""
    sets = Sets(np.zeros(baskets + 1, np.int64), np.empty(len(runs.items), np.uint32))
    joined = Joined(sets, np.zeros(baskets, np.int64), np.empty((len(amounts), 2)))
    scratch = np.full(codes, -1, np.int64), np.empty(codes, np.uint32), np.zeros((codes if len(amounts) else 0, 2))
    _join_runs(runs, amounts, *group_rows(basket_of_run, baskets), *scratch, joined)
    size = sets.offsets[-1]
    return Joined(Sets(sets.offsets, sets.items[:size]), joined.lines, joined.sums[:size])


@kernel
def _join_runs(
    runs: Sets,
    amounts: Array,
    first_runs: Array,
    order: Array,
    last_basket: Array,
    distinct: Array,
    running: Array,
    joined: Joined,
) -> None:
    offsets, items = runs
    baskets, lines, sums = joined
    for basket in range(len(first_runs) - 1):
        length = 0
        for place in range(first_runs[basket], first_runs[basket + 1]):
            first, stop = offsets[order[place]], offsets[order[place] + 1]
            lines[basket] += stop - first
            for at in range(np.uint64(first), np.uint64(stop)):
                item = items[at]
                if last_basket[item] != basket:
                    last_basket[item] = basket
                    distinct[length] = item
                    length += 1
                    if len(amounts):
                        running[item, 0], running[item, 1] = amounts[at], 0.0
                elif len(amounts):  # Knuth's two-sum.
                    total = running[item, 0] + amounts[at]
                    added = total - running[item, 0]
                    running[item, 1] += (running[item, 0] - (total - added)) + (amounts[at] - added)
                    running[item, 0] = total
        start = baskets.offsets[basket]
        baskets.offsets[basket + 1] = start + length
        sort_into(distinct[:length], baskets.items[start:])
        for at in range(start, start + length if len(amounts) else start):
            sums[at, 0], sums[at, 1] = running[baskets.items[at], 0], running[baskets.items[at], 1]
