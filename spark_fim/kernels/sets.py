"""Sets of item codes, stored end to end."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_fim.kernels.jit import Array, inner, kernel, prefetch

DROPPED = np.uint32(2**32 - 1)
ROW_WEIGHT = 3  # A row's offset, and the arrays made from it, take the memory of about this many items.
ROWS_AHEAD = 12  # Scattered rows are fetched this far ahead.
_SHORT_BASKET = 48


class Sets(NamedTuple):
    """Row r is `items[offsets[r]:offsets[r + 1]]`. Itemsets and the sides of rules are stored this way too."""

    offsets: Array  # int64[rows + 1], from 0
    items: Array  # uint32

    @property
    def rows(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)


class Narrow(NamedTuple):
    """Sets in the smallest integer types that hold them, for storage and shuffles."""

    lengths: Array
    items: Array

    def widen(self) -> Sets:
        return from_lengths(self.lengths, self.items)

    def widen_rows(self, rows: Array) -> Sets:
        """Only these rows. For a few, the others are never widened."""
        if len(rows) > len(self.lengths) // 5:
            return take_rows(self.widen(), rows)
        lengths = self.lengths[rows]
        offsets = offsets_of(lengths)
        places = np.repeat(offsets_of(self.lengths)[rows] - offsets[:-1], lengths) + np.arange(offsets[-1])
        return Sets(offsets, self.items[places].astype(np.uint32))


def shrink(values: Array) -> Array:
    """Non-negative integers in the smallest type that holds them."""
    return values.astype(np.min_scalar_type(int(values.max(initial=0))))


def narrow(sets: Sets) -> Narrow:
    return Narrow(shrink(sets.lengths), shrink(sets.items))


def offsets_of(lengths: Array) -> Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, dtype=np.int64, out=offsets[1:])
    return offsets


def from_lengths(lengths: Array, items: Array) -> Sets:
    return Sets(offsets_of(lengths), items.astype(np.uint32))


def concatenate(parts: Sequence[Sets | Narrow]) -> Sets:
    lengths = np.concatenate([np.empty(0, np.uint8), *(part.lengths for part in parts)])
    return Sets(offsets_of(lengths), np.concatenate([np.empty(0, np.uint32), *(p.items for p in parts)]))


def slice_rows(sets: Sets, start: int, stop: int) -> Sets:
    offsets = sets.offsets[start : stop + 1]
    return Sets(offsets - offsets[0], sets.items[offsets[0] : offsets[-1]])


def even_ranges(offsets: Array, size: int) -> Iterator[tuple[int, int]]:
    """Ranges of rows that each hold about `size` items."""
    cuts = np.searchsorted(offsets, np.arange(size, offsets[-1], size))
    return pairwise(np.unique([0, *cuts, len(offsets) - 1]).tolist())


def tiles(sets: Sets, size: int) -> Iterator[Sets]:
    return (slice_rows(sets, start, stop) for start, stop in even_ranges(sets.offsets, size))


def count_sizes(sets: Sets) -> Counter[int]:
    """How many rows have each length."""
    return Counter({length: rows for length, rows in enumerate(np.bincount(sets.lengths).tolist()) if rows})


def group_rows(part_of_row: Array, parts: int) -> tuple[Array, Array]:
    """A counting sort: the rows of part p are `order[starts[p]:starts[p + 1]]`, ascending."""
    part_of_row = part_of_row.astype(np.int64)
    starts, order = offsets_of(np.bincount(part_of_row, minlength=parts)), np.empty(len(part_of_row), np.int32)
    _group_rows(part_of_row, starts.copy(), order)
    return starts, order


@kernel
def _group_rows(part_of_row: Array, cursors: Array, order: Array) -> None:
    for row in range(len(order)):
        order[cursors[part_of_row[row]]] = row
        cursors[part_of_row[row]] += 1


def rows_by_part(part_of_row: Array, parts: int) -> list[Array]:
    starts, order = group_rows(part_of_row, parts)
    return np.split(order, starts[1:-1])


def sum_rows(sets: Sets, per_item: Array) -> Array:
    """For each row, the sum of a whole number (or flag) given for each of its positions."""
    return np.diff(offsets_of(per_item)[sets.offsets])


def keep_items(sets: Sets, keep: Array) -> Sets:
    """Only the positions flagged in `keep`. Every row stays."""
    return Sets(offsets_of(keep)[sets.offsets], sets.items[keep])


def as_bytes(sets: Sets) -> pa.Array:
    """Each row as one binary value, so that Arrow can hash, match and sort rows. Shares memory."""
    buffers = [None, pa.py_buffer(sets.offsets * 4), pa.py_buffer(sets.items)]
    return pa.Array.from_buffers(pa.large_binary(), sets.rows, buffers)


def sort_keys(sets: Sets) -> pa.Array:
    """Like `as_bytes`, but big-endian, so that the values sort as the rows do."""
    return as_bytes(Sets(sets.offsets, sets.items.byteswap()))


def take_spans(items: Array, starts: Array, stops: Array) -> Sets:
    offsets = offsets_of(stops - starts)
    taken = Sets(offsets, np.empty(offsets[-1], np.uint32))
    _copy_spans(items, starts.astype(np.int64), taken)
    return taken


def take_rows(sets: Sets, rows: Array) -> Sets:
    """The rows chosen by an index array or a mask."""
    return take_spans(sets.items, sets.offsets[:-1][rows], sets.offsets[1:][rows])


@kernel
def _copy_spans(items: Array, starts: Array, taken: Sets) -> None:
    for row in range(len(starts)):
        prefetch(items, starts[min(row + ROWS_AHEAD, len(starts) - 1)])
        source, target = np.uint64(starts[row]), np.uint64(taken.offsets[row])
        for at in range(np.uint64(taken.offsets[row + 1]) - target):
            taken.items[target + at] = items[source + at]


def recode(sets: Sets, new_codes: Array) -> Sets:
    """Replace each item by `new_codes[item]`, leave out those mapped to DROPPED, and sort each row.

    Rows must not repeat an item.
    """
    recoded = Sets(np.zeros_like(sets.offsets), np.empty_like(sets.items))
    scratch = np.empty(sets.lengths.max(initial=0), np.uint32)
    _recode(sets, new_codes.astype(np.uint32), scratch, recoded)
    return Sets(recoded.offsets, recoded.items[: recoded.offsets[-1]])


@kernel
def _recode(sets: Sets, new_codes: Array, scratch: Array, recoded: Sets) -> None:
    for row in range(len(sets.offsets) - 1):
        length = np.uint64(0)
        for at in range(np.uint64(sets.offsets[row]), np.uint64(sets.offsets[row + 1])):
            code = new_codes[sets.items[at]]
            scratch[length] = code
            length += np.uint64(code != DROPPED)
        recoded.offsets[row + 1] = recoded.offsets[row] + np.int64(length)
        sort_into(scratch[:length], recoded.items[recoded.offsets[row] :])


@inner
def sort_into(distinct: Array, target: Array) -> None:
    if len(distinct) > _SHORT_BASKET:
        sort(distinct)
        for at in range(len(distinct)):
            target[at] = distinct[at]
        return
    # Counting the smaller items has no branch to mispredict, so it beats insertion on short rows.
    for at in range(len(distinct)):
        smaller = np.uint32(0)
        for other in range(len(distinct)):
            smaller = np.uint32(smaller + (distinct[other] < distinct[at]))
        target[smaller] = distinct[at]


@inner
def sort(values: Array) -> None:
    """Shell sort in place. Numba's own sort takes over a second to compile."""
    gap = 1
    while gap * 9 < len(values):
        gap = gap * 3 + 1
    while gap:
        for at in range(gap, len(values)):
            value = values[at]
            while at >= gap and values[at - gap] > value:
                values[at] = values[at - gap]
                at -= gap
            values[at] = value
        gap //= 3
