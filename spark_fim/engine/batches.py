"""Streams of Arrow record batches, and their list columns as offsets and values."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.engine.keys import Column
from spark_fim.kernels.jit import Array


def list_lengths(lists: Column) -> Array:
    """A null list is empty."""
    return np.asarray(pc.list_value_length(lists).fill_null(0))


def list_array(offsets: Array, values: pa.Array | Array) -> pa.Array:
    return pa.ListArray.from_arrays(offsets.astype(np.int32), values)


def only_batches(source: Iterable[Any], left_out: Counter[str]) -> Iterator[pa.RecordBatch]:
    """Between its batches, a reader yields counts of the rows that it left out. Add those to `left_out`."""
    for each in source:
        if isinstance(each, Counter):
            left_out.update(each)
        else:
            yield each


def gather_batches(batches: Iterable[pa.RecordBatch], size: int, items_col: str | None = None) -> Iterator[pa.Table]:
    """Tables of about `size` rows, where each item in `items_col` counts as one more."""
    pending, filled = [], 0
    for batch in batches:
        weights = list_lengths(batch.column(items_col)) + 1 if items_col else np.ones(batch.num_rows, np.int64)
        while len(weights):
            totals = np.cumsum(weights)
            rows = min(int(np.searchsorted(totals, size - filled)) + 1, len(weights))
            pending.append(batch.slice(0, rows))
            filled, batch, weights = filled + int(totals[rows - 1]), batch.slice(rows), weights[rows:]
            if filled >= size:
                yield pa.Table.from_batches(pending)
                pending, filled = [], 0
    if pending:
        yield pa.Table.from_batches(pending)
