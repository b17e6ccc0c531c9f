"""Streams of Arrow record batches, and their list columns as offsets and values."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike

from spark_fim.encoding.keys import Column
from spark_fim.encoding.types import describe, portable
from spark_fim.errors import InputError
from spark_fim.kernels.jit import Array
from spark_fim.kernels.sets import offsets_of

_ITEM_BYTES = 12


def list_lengths(lists: Column) -> Array:
    """A null list is empty."""
    return np.asarray(pc.list_value_length(lists).fill_null(0))


def list_array(offsets: Array, values: pa.Array | Array) -> pa.Array:
    return pa.ListArray.from_arrays(in_pool(offsets, np.int32), values)


def list_type(item_type: pa.DataType) -> pa.DataType:
    """Of an itemset, which never holds a null."""
    return pa.list_(pa.field("item", item_type, nullable=False))


def itemset_array(offsets: Array, items: pa.Array) -> pa.Array:
    """Lists of `list_type`, with neither the cast nor the checks that `list_array` would cost."""
    buffers = [None, pa.py_buffer(in_pool(offsets, np.int32))]
    return pa.Array.from_buffers(list_type(items.type), len(offsets) - 1, buffers, 0, children=[items])


def pool_room(length: int, dtype: DTypeLike) -> Array:
    """In Arrow's memory pool. NumPy's small arrays, if many are kept, cost a page fault for every 4 KB."""
    return np.frombuffer(pa.allocate_buffer(length * np.dtype(dtype).itemsize), dtype)


def in_pool(numbers: Array, dtype: DTypeLike | None = None) -> Array:
    np.copyto(copy := pool_room(len(numbers), dtype or numbers.dtype), numbers, "unsafe")
    return copy


def select(positions: list[int], names: list[str] | None, batch: pa.RecordBatch) -> pa.RecordBatch:
    names = [batch.schema[at].name for at in positions] if names is None else names
    return pa.RecordBatch.from_arrays([batch.column(at) for at in positions], names)


def conformed(schema: pa.Schema, batch: pa.RecordBatch) -> pa.RecordBatch:
    """The batch with exactly the schema's types."""
    if batch.schema.types == schema.types:
        return batch if batch.schema == schema else pa.RecordBatch.from_arrays(batch.columns, schema=schema)
    return pa.RecordBatch.from_arrays([*map(cast, batch.columns, schema)], schema=schema)


def cast(column: pa.Array, field: pa.Field) -> pa.Array:
    try:
        return _cast(column, field.type)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(f"Column {field.name!r} cannot be read as {describe(field.type)}: {error}.") from None


def cast_unless_coded(column: pa.Array, field: pa.Field) -> pa.Array:
    """Dictionary-encoded values of the right type stay so."""
    own, wanted = column.type, field.type
    if pa.types.is_list(own) and pa.types.is_list(wanted):
        own, wanted = own.value_type, wanted.value_type
    return column if (own.value_type if pa.types.is_dictionary(own) else own) == wanted else cast(column, field)


def _cast(column: pa.Array, data_type: pa.DataType) -> pa.Array:
    if pa.types.is_dictionary(column.type):  # Its values first, since Arrow cannot decode a dictionary of views.
        return column.dictionary.cast(data_type).take(column.indices)
    if pa.types.is_list(data_type) and pa.types.is_dictionary(getattr(column.type, "value_type", column.type)):
        return with_values(column, _cast(column.flatten(), data_type.value_type)).cast(data_type)
    return column.cast(data_type)


def with_values(lists: pa.Array, values: pa.Array) -> pa.Array:
    """Lists of the same lengths, holding `values` in place of their flattened own."""
    offsets = pa.array(offsets_of(list_lengths(lists)).astype(np.int32))
    return pa.ListArray.from_arrays(offsets, values, mask=lists.is_null() if lists.null_count else None)


def join_batches(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> pa.Table:
    return pa.Table.from_batches([conformed(schema, batch) for batch in batches], schema)


def gather_batches(batches: Iterable[pa.RecordBatch], size: int, items_col: str | None = None) -> Iterator[pa.Table]:
    """Tables of about `size` rows, where each item in `items_col` counts as one more, or several if long."""
    pending, filled = [], 0
    for batch in batches:
        weights = list_lengths(batch.column(items_col)) + 1 if items_col else np.ones(batch.num_rows, np.int64)
        if items_col and batch.num_rows:
            weights = weights * np.int64(max(batch.nbytes // (int(weights.sum()) * _ITEM_BYTES), 1))
        while len(weights):
            totals = np.cumsum(weights)
            rows = min(int(np.searchsorted(totals, size - filled)) + 1, len(weights))
            pending.append(batch.slice(0, rows))
            filled, batch, weights = filled + int(totals[rows - 1]), batch.slice(rows), weights[rows:]
            if filled >= size:
                yield _as_table(pending)
                pending, filled = [], 0
    if pending:
        yield _as_table(pending)


def _as_table(batches: list[pa.RecordBatch]) -> pa.Table:
    if any(batch.schema != batches[0].schema for batch in batches):  # Only some came dictionary-encoded.
        schema = pa.schema([(field.name, portable(field.type)) for field in batches[0].schema])
        return join_batches(schema, batches)
    return pa.Table.from_batches(batches)
