"""Joining the runs of each order's lines into one basket."""

from __future__ import annotations

import numpy as np

from spark_fim.kernels.jit import Array, kernel
from spark_fim.kernels.sets import Sets, _sort_into, group_rows


def join_runs(runs: Sets, amounts: Array, basket_of_run: Array, baskets: int, codes: int) -> tuple[Sets, Array]:
    """Baskets of distinct, ascending items, and float64[items, 2]: each one's amount, and what rounding lost of it.

    The two add up to the same number in whatever order the lines come. `amounts` is empty if the lines have none.
    """
    joined = Sets(np.zeros(baskets + 1, np.int64), np.empty(len(runs.items), np.uint32))
    sums, running = np.empty((len(amounts), 2)), np.zeros((codes if len(amounts) else 0, 2))
    scratch = np.full(codes, -1, np.int64), np.empty(codes, np.uint32), running
    _join_runs(runs, amounts, *group_rows(basket_of_run, baskets), *scratch, joined, sums)
    return Sets(joined.offsets, joined.items[: joined.offsets[-1]]), sums[: joined.offsets[-1]]


@kernel
def _join_runs(
    runs: Sets,
    amounts: Array,
    first_runs: Array,
    order: Array,
    last_basket: Array,
    distinct: Array,
    running: Array,
    joined: Sets,
    sums: Array,
) -> None:
    offsets, items = runs
    for basket in range(len(first_runs) - 1):
        length = 0
        for place in range(first_runs[basket], first_runs[basket + 1]):
            for at in range(np.uint64(offsets[order[place]]), np.uint64(offsets[order[place] + 1])):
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
        start = joined.offsets[basket]
        joined.offsets[basket + 1] = start + length
        _sort_into(distinct[:length], joined.items[start:])
        for at in range(start, start + length if len(amounts) else start):
            sums[at, 0], sums[at, 1] = running[joined.items[at], 0], running[joined.items[at], 1]
