"""How many bytes Arrow data takes once it is decoded. A batch of dictionary codes can stand for gigabytes."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.kernels.jit import Array

_OFFSET_BYTES = 4
_TEXT = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def _is_list(data_type: pa.DataType) -> bool:
    return pa.types.is_list(data_type) or pa.types.is_large_list(data_type)


def value_bytes(column: pa.Array) -> Array:
    """About the decoded size of each value."""
    if pa.types.is_dictionary(column.type):
        sizes = np.append(value_bytes(column.dictionary), _OFFSET_BYTES)
        indices = column.indices.cast(pa.int64()).fill_null(-1) if column.null_count else column.indices
        return sizes[np.asarray(indices)]
    if _is_list(column.type):
        totals = np.append(0, np.cumsum(value_bytes(column.flatten())))
        ends = np.cumsum(np.asarray(pc.list_value_length(column).fill_null(0)))
        return np.diff(totals[ends], prepend=0) + _OFFSET_BYTES
    if pa.types.is_struct(column.type):
        return sum(map(value_bytes, column.flatten()), np.zeros(len(column), np.int64))
    if column.type in _TEXT:
        return np.asarray(pc.binary_length(column).fill_null(0)).astype(np.int64) + _OFFSET_BYTES
    return np.full(len(column), -(-column.nbytes // max(len(column), 1)), np.int64)


def most_bytes(column: pa.Array) -> int:
    """A bound on the decoded size, found without visiting the rows."""
    if pa.types.is_dictionary(column.type):
        return len(column) * int(value_bytes(column.dictionary).max(initial=_OFFSET_BYTES))
    if _is_list(column.type):
        return len(column) * _OFFSET_BYTES + most_bytes(column.flatten())
    if pa.types.is_struct(column.type):
        return sum(map(most_bytes, column.flatten()))
    return column.nbytes


def within_bytes(batch: pa.RecordBatch, budget: int) -> Iterator[pa.RecordBatch]:
    """The batch in parts that each decode to at most `budget` bytes and one row."""
    if batch.num_rows < 2 or sum(map(most_bytes, batch.columns)) <= budget:
        yield batch
        return
    ends = np.cumsum(sum(map(value_bytes, batch.columns)))
    cuts = np.searchsorted(ends, np.arange(budget, ends[-1], budget)) + 1
    for start, stop in pairwise(np.unique([0, *cuts, batch.num_rows]).tolist()):
        yield batch.take(np.arange(start, stop))  # Decoding a slice of lists may decode all its parent's values.
