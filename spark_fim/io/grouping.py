"""One item a row, grouped into baskets. Rows are shuffled in packed pieces, several times faster than singly."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding import keys
from spark_fim.encoding.batches import gather_batches, list_array
from spark_fim.encoding.vocabulary import encode_baskets
from spark_fim.kernels.jit import Array
from spark_fim.kernels.packing import rows_by_hash
from spark_fim.kernels.sets import even_ranges, group_rows, shrink, slice_rows
from spark_fim.runners.stream import Inbox
from spark_fim.runners.table import Table
from spark_fim.runners.task import leave_out

_ROWS_AT_ONCE = 1 << 20
_ROWS_PER_TASK = 4_000_000
_BYTES_PER_TASK = 1 << 23  # Of input, where a well-compressed row can take a single byte.


class _Piece(NamedTuple):
    """Rows on their way to the task that groups them."""

    keys: list[pa.Array]
    codes: Array  # Each row's position in `items`.
    items: pa.Array


def group_into_baskets(rows: Table, key_cols: Sequence[str], item_col: str) -> Table:
    """The table [key columns, items], where each basket's items are distinct and sorted."""
    size, slots = rows.size(), rows.runner.slots()
    needed = size / _BYTES_PER_TASK if size is not None else rows.count() / _ROWS_PER_TASK
    tasks = math.ceil(needed / slots) * slots if needed > 0.1 else 1
    schema = pa.schema([*map(rows.schema.field, key_cols), ("items", pa.list_(rows.schema.field(item_col).type))])
    pieces = rows.batches([*key_cols, item_col]).merge_tasks().then(_send, key_cols, item_col, tasks)
    return rows.derive(pieces.shuffle(tasks).then(_group_each, key_cols), schema)


def _is_missing(key: pa.Array) -> Array:
    missing = pc.is_null(key, nan_is_null=True)
    if pa.types.is_string(key.type) or pa.types.is_large_string(key.type):
        missing = pc.or_kleene(missing, pc.or_(pc.equal(pc.binary_length(key), 0), pc.ascii_is_space(key)))
    return np.asarray(missing)


def _send(
    key_cols: Sequence[str], item_col: str, tasks: int, batches: Iterator[pa.RecordBatch]
) -> Iterator[tuple[int, _Piece]]:
    for table in gather_batches(batches, _ROWS_AT_ONCE):
        key_columns = [keys.decoded(table[name]).combine_chunks() for name in key_cols]
        if (missing := np.logical_or.reduce([*map(_is_missing, key_columns)])).any():
            leave_out("rows with a missing basket key", missing.sum())
            table, key_columns = table.filter(~missing), [column.filter(~missing) for column in key_columns]
        hashes = keys.hash_rows(key_columns, len(table))
        codes, items = keys.encode(table[item_col])
        for task, rows in rows_by_hash(hashes, tasks):
            if len(items) < len(rows) / 8:  # Then the whole dictionary costs less than finding its used part.
                own, used = codes[rows], np.arange(len(items))
            else:
                own, used = keys.encode_numbers(codes[rows])
            yield task, _Piece([column.take(rows) for column in key_columns], shrink(own), items.take(used))


def _group_each(key_cols: Sequence[str], inboxes: Iterator[Inbox[_Piece]]) -> Iterator[pa.RecordBatch]:
    for inbox in inboxes:
        yield from _group(key_cols, list(inbox.pieces))


def _group(key_cols: Sequence[str], pieces: list[_Piece]) -> Iterator[pa.RecordBatch]:
    if not pieces:
        return
    key_columns = [pa.chunked_array(column) for column in zip(*(piece.keys for piece in pieces), strict=True)]
    basket_of_row, examples = keys.encode_rows(key_columns, len(key_columns[0]))
    key_values = [keys.take(column, examples) for column in key_columns]
    offsets, order = group_rows(basket_of_row, len(examples))
    encoded = encode_baskets(pa.LargeListArray.from_arrays(offsets, _items_in_order(pieces, order)), [])
    vocabulary = encoded.vocabulary.by_value()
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
