"""One item a row, grouped into baskets. Rows are shuffled in packed pieces, several times faster than singly."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql.types import ArrayType, StructField, StructType

from spark_fim.engine import keys
from spark_fim.engine.batches import gather_batches, list_array, only_batches
from spark_fim.engine.columns import quote
from spark_fim.engine.session import estimated_bytes, few_partitions, parallelism
from spark_fim.engine.stage import Stage
from spark_fim.engine.vocabulary import encode_baskets
from spark_fim.kernels.baskets import even_ranges, group_rows, shrink, slice_rows
from spark_fim.kernels.jit import Array
from spark_fim.kernels.packing import hash_bytes, rows_by_hash

_ROWS_AT_ONCE = 1 << 20
_ROWS_PER_TASK = 4_000_000
_BYTES_PER_TASK = 1 << 23  # Of input, where a well-compressed row can take a single byte.


class _Piece(NamedTuple):
    """Rows on their way to the task that groups them."""

    keys: list[pa.Array]
    codes: Array  # Each row's position in `items`.
    items: pa.Array


def group_into_baskets(rows: DataFrame, key_cols: Sequence[str], item_col: str) -> DataFrame:
    """DataFrame[key columns, items], where each basket's items are distinct and sorted."""
    source = Stage.behind(rows) or Stage(few_partitions(rows.selectExpr(*map(quote, [*key_cols, item_col]))))
    size = estimated_bytes(source.frame)
    needed = size / _BYTES_PER_TASK if size is not None else source.frame.count() / _ROWS_PER_TASK
    workers = parallelism(rows.sparkSession)
    tasks = math.ceil(needed / workers) * workers if needed > 0.1 else 1
    schema = [
        *(rows.schema[name] for name in key_cols),
        StructField("items", ArrayType(rows.schema[item_col].dataType)),
    ]
    grouped = source.then(_send, key_cols, item_col, tasks).shuffle(tasks).then(_group, key_cols)
    return grouped.to_frame(StructType(schema))


def _is_missing(key: pa.ChunkedArray) -> Array:
    missing = pc.is_null(key, nan_is_null=True)
    if pa.types.is_string(key.type) or pa.types.is_large_string(key.type):
        missing = pc.or_kleene(missing, pc.or_(pc.equal(pc.binary_length(key), 0), pc.ascii_is_space(key)))
    return np.asarray(missing)


def _send(key_cols: Sequence[str], item_col: str, tasks: int, source: Iterator[Any]) -> Iterator[tuple[int, Any]]:
    left_out: Counter[str] = Counter()
    for table in gather_batches(only_batches(source, left_out), _ROWS_AT_ONCE):
        if (missing := np.logical_or.reduce([_is_missing(table[name]) for name in key_cols])).any():
            left_out["rows with a missing basket key"] += int(missing.sum())
            table = table.filter(~missing)
        key_columns = [table[name].combine_chunks() for name in key_cols]
        hashes = np.zeros(len(table), np.uint64)
        for column in key_columns:
            hashes = hashes * np.uint64(31) + hash_bytes(keys.value_keys(column))
        codes, items = keys.encode(table[item_col])
        for task, rows in rows_by_hash(hashes, tasks):
            if len(items) < len(rows) / 8:  # Then the whole dictionary costs less than finding its used part.
                own, used = codes[rows], np.arange(len(items))
            else:
                own, used = keys.encode_numbers(codes[rows])
            yield task, _Piece([column.take(rows) for column in key_columns], shrink(own), items.take(used))
    if left_out:
        yield 0, left_out


def _group(key_cols: Sequence[str], messages: Iterator[Any]) -> Iterator[Any]:
    pieces = []
    for message in messages:
        if isinstance(message, _Piece):
            pieces.append(message)
        else:
            yield message
    if not pieces:
        return
    key_columns = [pa.chunked_array(column) for column in zip(*(piece.keys for piece in pieces), strict=True)]
    basket_of_row, examples = keys.encode_rows(key_columns, len(key_columns[0]))
    key_values = [keys.take(column, examples) for column in key_columns]
    offsets, order = group_rows(basket_of_row, len(examples))
    encoded = encode_baskets(pa.LargeListArray.from_arrays(offsets, _items_in_order(pieces, order)), [])
    vocabulary = encoded.vocabulary.take(encoded.vocabulary.value_order())
    baskets, sorted_values = encoded.recoded(vocabulary.codebook), vocabulary.values
    for start, stop in even_ranges(baskets.offsets, _ROWS_AT_ONCE):
        part = slice_rows(baskets, start, stop)
        # Items stay dictionary-encoded, so that packing need not hash them again.
        items = pa.DictionaryArray.from_arrays(part.items.view(np.int32), sorted_values, safe=False)
        lists = list_array(part.offsets, items)
        yield pa.RecordBatch.from_arrays([*(column[start:stop] for column in key_values), lists], [*key_cols, "items"])


def _items_in_order(pieces: list[_Piece], order: Array) -> pa.Array:
    """The items of all the pieces, under one dictionary."""
    new_codes, values = keys.encode(pa.concat_arrays([piece.items for piece in pieces]))
    starts = np.cumsum([0, *(len(piece.items) for piece in pieces[:-1])])
    codes = np.concatenate([new_codes[start:][piece.codes] for start, piece in zip(starts, pieces, strict=True)])[order]
    is_null = np.asarray(values.is_null())
    indices = pa.array(codes, mask=is_null[codes] if is_null.any() else None)
    plain = values.take(np.where(is_null, np.argmin(is_null), np.arange(len(values))))  # Null is in the mask instead.
    return pa.DictionaryArray.from_arrays(indices, plain)
