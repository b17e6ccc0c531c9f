"""Turning raw rows of codes into sets, and the hashes that let a pass prove what it read."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from spark_fim.kernels.jit import Array, inner, kernel
from spark_fim.kernels.sets import Sets, as_bytes, rows_by_part


class Cleaned(NamedTuple):
    baskets: Sets
    item_counts: Array  # int64[codes]
    hashes: Array  # uint64[rows]: depends on a row's items, not on their order


def hash_bytes(values: pa.Array) -> Array:
    """A uint64 for each value of a large_binary array, the same in every process."""
    _, offset_buffer, data = values.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64)[values.offset : values.offset + len(values) + 1]
    hashes = np.empty(len(values), np.uint64)
    _hash_bytes(offsets.copy(), np.frombuffer(data or b"", np.uint8).copy(), hashes)
    return hashes


def hash_sets(sets: Sets) -> Array:
    return hash_bytes(as_bytes(sets))


def rows_by_hash(hashes: Array, tasks: int) -> Iterator[tuple[int, Array]]:
    """Each task that gets some of the rows, with those rows."""
    return ((task, rows) for task, rows in enumerate(rows_by_part(hashes % np.uint64(tasks), tasks)) if len(rows))


@inner
def _mix(value: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@kernel
def _hash_bytes(offsets: Array, data: Array, hashes: Array) -> None:
    for row in range(len(hashes)):
        state = np.uint64(0xCBF29CE484222325)  # FNV-1a
        for at in range(offsets[row], offsets[row + 1]):
            state = (state ^ np.uint64(data[at])) * np.uint64(0x100000001B3)
        hashes[row] = _mix(state)


@kernel
def mix_in(hashes: Array, offsets: Array, words: Array) -> None:
    """Make each row's hash depend on its uint64 words too, but not on their order."""
    for row in range(len(hashes)):
        total = hashes[row]
        for at in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            total += _mix(words[at])
        hashes[row] = _mix(total)


def clean(raw: Sets, item_hashes: Array, row_seeds: Array) -> Cleaned:
    """Drop repeats within each row, in place, then count the items and hash the rows."""
    last_row = np.full(len(item_hashes), -1, np.int64)
    cleaned = Cleaned(raw, np.zeros(len(item_hashes), np.int64), row_seeds.copy())
    _clean(cleaned, item_hashes, last_row)
    return cleaned._replace(baskets=Sets(raw.offsets, raw.items[: raw.offsets[-1]]))


@kernel
def _clean(cleaned: Cleaned, item_hashes: Array, last_row: Array) -> None:
    offsets, items = cleaned.baskets
    start = filled = np.uint64(0)
    for row in range(len(offsets) - 1):
        stop = np.uint64(offsets[row + 1])
        total = cleaned.hashes[row]
        for at in range(start, stop):
            item = items[at]
            if last_row[item] != row:
                last_row[item] = row
                cleaned.item_counts[item] += 1
                total += item_hashes[item]
                items[filled] = item
                filled += np.uint64(1)
        cleaned.hashes[row] = _mix(total)
        offsets[row + 1] = filled
        start = stop
