"""One item a row, grouped into baskets.

The lines of an order are nearly always adjacent, so each run of them travels as one key and its packed items.
The task that gets a key joins its runs, however they were scattered.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding import keys
from spark_fim.encoding.batches import gather_batches, list_array
from spark_fim.kernels.jit import Array
from spark_fim.kernels.packing import clean
from spark_fim.kernels.sets import (
    Narrow,
    Sets,
    concatenate,
    even_ranges,
    group_rows,
    keep_items,
    narrow,
    offsets_of,
    recode,
    rows_by_part,
    slice_rows,
    take_rows,
)
from spark_fim.runners.dealing import tasks_worth_starting
from spark_fim.runners.stream import Inbox
from spark_fim.runners.table import Table
from spark_fim.runners.task import leave_out

_ROWS_AT_ONCE = 1 << 20
_ROWS_PER_TASK = 4_000_000
_BYTES_PER_TASK = 1 << 23  # Of input, where a well-compressed row can take a single byte.


class _Piece(NamedTuple):
    """Runs on their way to the task that groups them."""

    keys: list[pa.Array]
    runs: Narrow  # Of positions in `items`.
    items: pa.Array


def group_into_baskets(rows: Table, key_cols: Sequence[str], item_col: str) -> Table:
    """The table [key columns, items], where each basket's items are distinct and sorted."""
    size, slots = rows.size(), rows.runner.slots()
    needed = size / _BYTES_PER_TASK if size is not None else rows.count() / _ROWS_PER_TASK
    at_once = tasks_worth_starting(4 * needed, slots)
    tasks = math.ceil(needed / at_once) * at_once if needed > 0.1 else 1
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
        key_columns, runs, items = _runs([table[name] for name in key_cols], table[item_col])
        missing = np.logical_or.reduce([*map(_is_missing, key_columns)])
        leave_out("rows with a missing basket key", runs.lengths[missing].sum())
        if items.null_count:
            is_item = np.asarray(items.is_valid())
            runs, items = keep_items(runs, is_item[runs.items]), items.drop_null()
            runs = runs._replace(items=(np.cumsum(is_item) - 1).astype(np.uint32)[runs.items])
        task_of_run = np.where(missing, np.uint64(tasks), keys.hash_rows(key_columns, runs.rows) % np.uint64(tasks))
        for task, rows in enumerate(rows_by_part(task_of_run, tasks + 1)[:tasks]):
            if len(rows):
                yield (
                    task,
                    _Piece([column.take(rows) for column in key_columns], *_narrowed(take_rows(runs, rows), items)),
                )


def _runs(key_columns: list[pa.ChunkedArray], item_column: pa.ChunkedArray) -> tuple[list[pa.Array], Sets, pa.Array]:
    """The key of each run of rows with one key, its items as codes, and what the codes stand for."""
    columns = [keys.decoded(column).combine_chunks() for column in key_columns]
    changes = [np.asarray(pc.not_equal(column[1:], column[:-1]).fill_null(True)) for column in columns]
    offsets = np.flatnonzero(np.concatenate([[True], np.logical_or.reduce(changes), [True]]))
    if len(offsets) <= len(item_column):
        columns = [column.take(offsets[:-1]) for column in columns]
    codes, items = keys.encode(item_column)
    return columns, Sets(offsets, codes.astype(np.uint32)), items


def _narrowed(runs: Sets, items: pa.Array) -> tuple[Narrow, pa.Array]:
    if len(items) < len(runs.items) / 8:  # Then the whole dictionary costs less than finding its used part.
        return narrow(runs), items
    codes, used = keys.encode_numbers(runs.items)
    return narrow(runs._replace(items=codes)), items.take(used)


def _group_each(key_cols: Sequence[str], inboxes: Iterator[Inbox[_Piece]]) -> Iterator[pa.RecordBatch]:
    for inbox in inboxes:
        if pieces := list(inbox.pieces):
            yield from _group(key_cols, pieces)


def _group(key_cols: Sequence[str], pieces: list[_Piece]) -> Iterator[pa.RecordBatch]:
    key_columns = [pa.chunked_array(column) for column in zip(*(piece.keys for piece in pieces), strict=True)]
    basket_of_run, examples = keys.encode_rows(key_columns, len(key_columns[0]))
    key_values = [keys.take(column, examples) for column in key_columns]
    runs, values = _under_one_dictionary(pieces)
    pieces.clear()
    first_runs, order = group_rows(basket_of_run, len(examples))
    runs = take_rows(runs, order)
    distinct = clean(
        Sets(runs.offsets[first_runs], runs.items), *(np.zeros(n, np.uint64) for n in (len(values), len(examples)))
    )
    by_value = pc.sort_indices(values).to_numpy()
    baskets, values = recode(distinct.baskets, np.argsort(by_value)), values.take(by_value)
    for start, stop in even_ranges(baskets.offsets + np.arange(baskets.rows + 1), _ROWS_AT_ONCE):
        part = slice_rows(baskets, start, stop)
        # Items stay dictionary-encoded, so that packing need not hash them again.
        lists = list_array(part.offsets, pa.DictionaryArray.from_arrays(part.items.view(np.int32), values, safe=False))
        yield pa.RecordBatch.from_arrays([*(column[start:stop] for column in key_values), lists], [*key_cols, "items"])


def _under_one_dictionary(pieces: list[_Piece]) -> tuple[Sets, pa.Array]:
    new_codes, values = keys.encode(pa.concat_arrays([piece.items for piece in pieces]))
    starts, new_codes = offsets_of(np.array([len(piece.items) for piece in pieces])), new_codes.astype(np.uint32)
    runs = [
        Narrow(p.runs.lengths, new_codes[start:].take(p.runs.items)) for start, p in zip(starts, pieces, strict=False)
    ]
    return concatenate(runs), values
