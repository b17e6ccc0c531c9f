"""Merging equal baskets, which shortens the bitmaps of dense data."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from spark_fim.kernels.jit import Array, helper
from spark_fim.kernels.projection import by_length
from spark_fim.kernels.row_index import distinct_rows
from spark_fim.kernels.sets import Sets, take_rows


class Weighted(NamedTuple):
    """Rows in classes: a row of class c stands for 2**c baskets, so a weighted popcount is a shift."""

    baskets: Sets
    class_ends: Array  # int64: where each class ends in `baskets.items`; empty if every row stands for one


def is_dense(items: int, baskets: int, item_count: int) -> bool:
    """Whether the average basket holds over a twentieth of the vocabulary."""
    return 20 * items > baskets * item_count


def unmerged(baskets: Sets) -> Weighted:
    return Weighted(baskets, np.empty(0, np.int64))


def merge_equal(baskets: Sets) -> Weighted:
    """A basket that occurs 5 times becomes a row of class 0 and a row of class 2."""
    example, copies = distinct_rows(baskets)
    classes = [example[(copies >> bit) & 1 == 1] for bit in range(int(copies.max(initial=0)).bit_length())]
    class_sizes = [len(rows) for rows in classes]
    if sum(class_sizes) >= 0.8 * baskets.rows:  # Too few merged to pay for the shifts.
        return unmerged(baskets)
    merged = take_rows(baskets, np.concatenate(classes))
    return Weighted(merged, merged.offsets[np.cumsum(class_sizes)])


def merge_if_dense(baskets: Sets, item_count: int) -> Weighted:
    """Sparse data has too few equal baskets to repay hashing them."""
    return merge_equal(baskets) if is_dense(len(baskets.items), baskets.rows, item_count) else unmerged(baskets)


@helper
def align_classes(spans: Array, class_ends: Array) -> tuple[Array, Array]:
    """Pad spans so that the 64 rows of a bitmap word share a class. Also returns each word's class."""
    if len(class_ends) == 0:
        return by_length(spans), np.empty(0, np.int64)
    words = len(spans) // 64 + len(class_ends) + 1
    aligned = np.empty((words * 64, 2), np.uint32)
    shifts = np.empty(words, np.int64)
    filled = current = 0
    for row in range(len(spans)):
        while spans[row, 0] >= class_ends[current]:
            current += 1
            while filled % 64:
                aligned[filled, 0] = aligned[filled, 1] = 0
                filled += 1
        aligned[filled, 0], aligned[filled, 1] = spans[row, 0], spans[row, 1]
        shifts[filled // 64] = current
        filled += 1
    return aligned[:filled], shifts[: (filled + 63) // 64]
