"""A hash table of rows. Arrow's would copy the rows, and be built again for every look-up."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from spark_fim.kernels.jit import Array, kernel
from spark_fim.kernels.sets import Sets


class RowIndex(NamedTuple):
    rows: Sets
    slots: Array  # int32, a power of two of them: a row, or -1

    def find(self, wanted: Sets, *, insert: bool = False) -> Array:
        """The first equal row for each wanted one, or -1. With `insert`, they must be the index's own rows."""
        found = np.empty(wanted.rows, np.int32)
        _probe(self, wanted, insert, found)
        return found


def index_rows(rows: Sets) -> tuple[RowIndex, Array]:
    """The index, and for each row the first one that equals it."""
    index = RowIndex(rows, np.full(2 << rows.rows.bit_length(), -1, np.int32))
    return index, index.find(rows, insert=True)


def distinct_rows(rows: Sets) -> tuple[Array, Array]:
    """The first of each set of equal rows, and how many they are."""
    copies = np.bincount(index_rows(rows)[1])
    firsts = np.flatnonzero(copies)
    return firsts, copies[firsts]


@kernel
def _probe(index: RowIndex, wanted: Sets, insert: bool, found: Array) -> None:
    offsets, items = index.rows
    mask = np.uint64(len(index.slots) - 1)
    for row in range(len(found)):
        start, length = wanted.offsets[row], wanted.offsets[row + 1] - wanted.offsets[row]
        state = np.uint64(length) << np.uint64(32)
        for at in range(np.uint64(start), np.uint64(start + length)):
            state = (state ^ (state >> np.uint64(29)) ^ wanted.items[at]) * np.uint64(0x9E3779B97F4A7C15)
        slot = (state >> np.uint64(32)) & mask
        while index.slots[slot] >= 0:
            rival = np.uint64(index.slots[slot])
            rival_start = offsets[rival]
            differs = np.uint32(offsets[rival + np.uint64(1)] - rival_start != length)
            for step in range(0 if differs else length):
                differs |= items[np.uint64(rival_start + step)] ^ wanted.items[np.uint64(start + step)]
            if not differs:
                break
            slot = (slot + np.uint64(1)) & mask
        if insert and index.slots[slot] < 0:
            index.slots[slot] = row
        found[row] = index.slots[slot]
