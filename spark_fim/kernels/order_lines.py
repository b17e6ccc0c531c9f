"""Joining the runs of each order's lines into one basket."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from spark_fim.kernels.jit import Array, kernel
from spark_fim.kernels.sets import Sets, group_rows, sort_into, take_spans


class Joined(NamedTuple):
    baskets: Sets  # Of distinct, ascending items.
    lines: Array  # int64[baskets]
    sums: Array  # float64[items, 2]: the amount and what rounding lost, whose sum is the same in any order of lines.


def take_runs(runs: Sets, amounts: Array, rows: Array) -> tuple[Sets, Array]:
    """`amounts` has a float64 for each of the runs' items, or is empty."""
    starts, stops = runs.offsets[:-1][rows], runs.offsets[1:][rows]
    if len(amounts):  # Each is copied as two items.
        halves = np.require(amounts, requirements="W").view(np.uint32)
        amounts = take_spans(halves, 2 * starts, 2 * stops).items.view(np.float64)
    return take_spans(runs.items, starts, stops), amounts


def join_runs(runs: Sets, amounts: Array, basket_of_run: Array, baskets: int, codes: int) -> Joined:
    first_runs, order = group_rows(basket_of_run, baskets)
    runs, amounts = take_runs(runs, amounts, order)
    offsets, sums = runs.offsets[first_runs], np.empty((len(amounts), 2))
    lines, running = np.diff(offsets), np.zeros((codes if len(amounts) else 0, 2))
    _join(Sets(offsets, runs.items), amounts, np.full(codes, -1, np.int64), np.empty(codes, np.uint32), running, sums)
    return Joined(Sets(offsets, runs.items[: offsets[-1]]), lines, sums[: offsets[-1]])


@kernel
def _join(baskets: Sets, amounts: Array, last_row: Array, distinct: Array, running: Array, sums: Array) -> None:
    """Drop the repeats and sort each basket, in place."""
    offsets, items = baskets
    start = np.uint64(0)
    for row in range(len(offsets) - 1):
        length, stop = 0, np.uint64(offsets[row + 1])
        for at in range(start, stop):
            item = items[at]
            if last_row[item] != row:
                last_row[item] = row
                distinct[length] = item
                length += 1
                if len(amounts):
                    running[item, 0], running[item, 1] = amounts[at], 0.0
            elif len(amounts):  # Knuth's two-sum.
                total = running[item, 0] + amounts[at]
                added = total - running[item, 0]
                running[item, 1] += (running[item, 0] - (total - added)) + (amounts[at] - added)
                running[item, 0] = total
        start, offsets[row + 1] = stop, offsets[row] + length
        sort_into(distinct[:length], items[offsets[row] :])
        if len(amounts):
            for place in range(offsets[row], offsets[row + 1]):
                sums[place, 0], sums[place, 1] = running[items[place], 0], running[items[place], 1]
