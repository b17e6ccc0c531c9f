"""One item a row, grouped into baskets. Rows are shuffled in packed pieces, several times faster than singly."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql.types import ArrayType, StructField, StructType

from spark_fim.engine import keys
from spark_fim.engine.session import estimated_bytes, few_partitions, parallelism, quote
from spark_fim.engine.stage import Stage
from spark_fim.engine.vocabulary import encode_baskets
from spark_fim.kernels.baskets import even_ranges, group_rows, rows_by_part, shrink, slice_rows
from spark_fim.kernels.jit import Array
from spark_fim.kernels.packing import hash_bytes

_ROWS_AT_ONCE = 1 << 20
_ROWS_PER_TASK = 4_000_000
_BYTES_PER_TASK = 1 << 23  # Of input, where a well-compressed row can take a single byte.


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


def _tables(source: Iterator[Any], left_out: Counter[str]) -> Iterator[pa.Table]:
    pending, rows = [], 0
    for each in source:
        if isinstance(each, Counter):
            left_out.update(each)
            continue
        pending.append(each)
        if (rows := rows + each.num_rows) >= _ROWS_AT_ONCE:
            yield pa.Table.from_batches(pending)
            pending, rows = [], 0
    if rows:
        yield pa.Table.from_batches(pending)


def _is_missing(key: pa.ChunkedArray) -> Array:
    missing = pc.is_null(key, nan_is_null=True)
    if pa.types.is_string(key.type) or pa.types.is_large_string(key.type):
        missing = pc.or_kleene(missing, pc.or_(pc.equal(pc.binary_length(key), 0), pc.ascii_is_space(key)))
    return np.asarray(missing)


def _send(key_cols: Sequence[str], item_col: str, tasks: int, source: Iterator[Any]) -> Iterator[tuple[int, Any]]:
    left_out: Counter[str] = Counter()
    for table in _tables(source, left_out):
        if (missing := np.logical_or.reduce([_is_missing(table[name]) for name in key_cols])).any():
            left_out["rows with a missing basket key"] += int(missing.sum())
            table = table.filter(~missing)
        key_columns = [table[name].combine_chunks() for name in key_cols]
        hashes = np.zeros(len(table), np.uint64)
        for column in key_columns:
            hashes = hashes * np.uint64(31) + hash_bytes(keys.value_keys(column))
        codes, items = keys.encode(table[item_col])
        for task, rows in enumerate(rows_by_part(hashes % np.uint64(tasks), tasks)):
            if len(rows):
                own, used = (
                    (codes[rows], np.arange(len(items)))
                    if len(items) < len(rows) / 8
                    else keys.encode_numbers(codes[rows])
                )
                yield task, ([column.take(rows) for column in key_columns], shrink(own), items.take(used))
    if left_out:
        yield 0, left_out


def _group(key_cols: Sequence[str], messages: Iterator[Any]) -> Iterator[Any]:
    pieces = []
    for message in messages:
        if isinstance(message, Counter):
            yield message
        else:
            pieces.append(message)
    if not pieces:
        return
    key_pieces, codes, dictionaries = zip(*pieces, strict=True)
    new_codes, values = keys.encode(pa.concat_arrays(dictionaries))
    starts = np.cumsum([0, *map(len, dictionaries)])
    item_codes = np.concatenate([new_codes[start:][own] for start, own in zip(starts, codes, strict=False)])
    key_columns = [pa.chunked_array(column) for column in zip(*key_pieces, strict=True)]
    basket_of_row, examples = keys.encode_rows(key_columns, len(item_codes))
    key_values = [keys.take(column, examples) for column in key_columns]
    offsets, order = group_rows(basket_of_row, len(examples))

    is_null = np.asarray(values.is_null())
    ordered = item_codes[order]
    indices = pa.array(ordered, mask=is_null[ordered] if is_null.any() else None)
    plain = values.take(np.where(is_null, np.argmin(is_null), np.arange(len(values))))  # Null is in the mask instead.
    encoded = encode_baskets(pa.LargeListArray.from_arrays(offsets, pa.DictionaryArray.from_arrays(indices, plain)), [])
    vocabulary = encoded.vocabulary.take(encoded.vocabulary.value_order())
    baskets, sorted_values = encoded.recoded(vocabulary.codebook), vocabulary.values
    for start, stop in even_ranges(baskets.offsets, _ROWS_AT_ONCE):
        part = slice_rows(baskets, start, stop)
        # Items stay dictionary-encoded, so that packing need not hash them again.
        items = pa.DictionaryArray.from_arrays(part.items.view(np.int32), sorted_values, safe=False)
        lists = pa.ListArray.from_arrays(part.offsets.astype(np.int32), items)
        yield pa.RecordBatch.from_arrays([*(column[start:stop] for column in key_values), lists], [*key_cols, "items"])
