"""A table in this process (pandas, Polars, Arrow, or lists) to Arrow, and Arrow to pandas."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

import pyarrow as pa

from spark_fim.encoding.batches import join_batches
from spark_fim.encoding.types import portable
from spark_fim.errors import InputError

_INDEX = b"pandas index"


def is_index(field: pa.Field) -> bool:
    return _INDEX in (field.metadata or {})


def to_arrow(data: Any) -> tuple[pa.Table, pa.Schema]:
    """The table as it is, with no copy where that can be, and the schema to cast it to."""
    try:
        table = _as_table(data)
    except (pa.ArrowException, OverflowError) as error:
        raise InputError(f"The values of a column must share one type. Make them all strings. ({error})") from None
    nearest = cache(portable)  # A one-hot table has thousands of columns of one type.
    return table, pa.schema([_retyped(field, nearest(field.type)) for field in table.schema])


def _retyped(field: pa.Field, data_type: pa.DataType) -> pa.Field:
    return pa.field(field.name, data_type, metadata={_INDEX: b""} if is_index(field) else None)


def _as_table(data: Any) -> pa.Table:
    if isinstance(data, pa.Table):
        return data
    if hasattr(data, "reset_index"):
        return _from_pandas(data if hasattr(data, "columns") else data.to_frame("items"))
    if isinstance(data, pa.Array | pa.ChunkedArray):
        return pa.table({"items": data})
    if hasattr(data, "to_frame"):  # A Polars series.
        data = data.to_frame("items")
    if hasattr(data, "__arrow_c_stream__"):
        return pa.table(data)
    if isinstance(data, str | bytes | os.PathLike | Mapping) or not isinstance(data, Iterable):
        raise InputError(f"Expected a table or a list of baskets, not {type(data).__name__}.")
    rows = list(data)
    return pa.Table.from_pylist(rows) if rows and isinstance(rows[0], Mapping) else _from_baskets(rows)


def _from_pandas(frame: Any) -> pa.Table:
    """Column by column, since pandas' own export refuses sparse columns and repeated names."""
    own = frame.shape[1]
    if any(frame.index.names):  # `set_index(drop=False)` leaves the same column on both sides.
        frame = frame.reset_index(drop=set(frame.index.names) <= set(frame.columns), allow_duplicates=True)
    columns = [column.array for _, column in frame.items()]
    columns = [column.to_dense() if hasattr(column, "to_dense") else column for column in columns]
    arrays = [pa.array(column, from_pandas=True) for column in columns]
    fields = [
        pa.field(str(name), array.type, metadata={_INDEX: b""} if at < len(arrays) - own else None)
        for at, (name, array) in enumerate(zip(frame.columns, arrays, strict=True))
    ]
    return pa.table(arrays, schema=pa.schema(fields))


def _from_baskets(baskets: list[Any]) -> pa.Table:
    if not set(map(type, baskets)) <= {list, tuple}:
        baskets = [_as_list(basket) for basket in baskets]
    return pa.table({"items": pa.array(baskets, from_pandas=True) if baskets else pa.array([], pa.list_(pa.string()))})


def _as_list(basket: Any) -> list[Any] | None:
    if basket is not None and (isinstance(basket, str | bytes) or not isinstance(basket, Iterable)):
        raise InputError(f"Each basket must be a list of items, but one is {basket!r:.80}.")
    return None if basket is None else list(basket)


def to_pandas(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> Any:
    """Lists stay in Arrow's memory, so that millions of rows cost no Python objects."""
    import pandas as pd

    table = join_batches(schema, batches)
    table = table.rename_columns([str(at) for at in range(table.num_columns)])
    columns = {
        name: pd.arrays.ArrowExtensionArray(column)
        for name, column in zip(table.column_names, table.columns, strict=True)
        if pa.types.is_nested(column.type) or (pa.types.is_integer(column.type) and column.null_count)  # Or floats.
    }
    flat = table.drop(list(columns)).to_pandas()  # One writable copy, made on threads.
    frame = pd.DataFrame({n: columns[n] if n in columns else flat[n] for n in table.column_names}, copy=False)
    frame.columns = schema.names
    return frame
