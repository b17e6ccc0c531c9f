"""Counting and ranking a table's rows, as steps over Arrow."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spark_fim.encoding.batches import conformed, gather_batches, join_batches, list_lengths
from spark_fim.encoding.keys import encode, encode_rows, hash_rows
from spark_fim.kernels.jit import Array
from spark_fim.kernels.packing import rows_by_hash
from spark_fim.kernels.sets import from_lengths, sort_keys
from spark_fim.runners.stream import Inbox, Stream
from spark_fim.runners.table import Table

Order = Sequence[tuple[str, str]]
"""Columns, each "ascending" or "descending". Lists compare item by item."""

COUNT = "spark_fim_count"
_ROWS_AT_ONCE = 1 << 20


def count_rows(table: Table, together_by: int) -> Stream[pa.Table]:
    """Each distinct row, with a last column of its count. Rows equal in their first columns come in one table."""
    tasks = table.runner.slots()
    parts = table.batches().merge_tasks().map(conformed, table.schema).then(_send_counts, together_by, tasks)
    return parts.shuffle(tasks).then(_add_counts)


def _distinct(rows: pa.Table, counts: Array) -> pa.Table:
    codes, examples = encode_rows(rows.columns, len(rows))
    return rows.take(examples).append_column(COUNT, pa.array(np.bincount(codes, counts).astype(np.int64)))


def _send_counts(together_by: int, tasks: int, batches: Iterator[pa.RecordBatch]) -> Iterator[tuple[int, pa.Table]]:
    for rows in gather_batches(batches, _ROWS_AT_ONCE):
        counted = _distinct(rows, np.ones(len(rows)))
        hashes = hash_rows([column.combine_chunks() for column in counted.columns[:together_by]], len(counted))
        yield from ((task, counted.take(own)) for task, own in rows_by_hash(hashes, tasks))


def _add_counts(inboxes: Iterator[Inbox[pa.Table]]) -> Iterator[pa.Table]:
    for inbox in inboxes:
        if pieces := list(inbox.pieces):
            rows = pa.concat_tables(pieces)
            yield _distinct(rows.remove_column(rows.num_columns - 1), rows[COUNT].to_numpy())


def sort_rows(rows: pa.Table, order: Order) -> pa.Table:
    keys = pa.table([_sortable(rows[name]) for name, _ in order], [str(at) for at in range(len(order))])
    return rows.take(pc.sort_indices(keys, [(str(at), direction) for at, (_, direction) in enumerate(order)]))


def _sortable(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    if not pa.types.is_list(column.type):
        return column
    codes, values = encode(pc.list_flatten(column))
    return sort_keys(from_lengths(list_lengths(column), np.argsort(pc.sort_indices(values).to_numpy())[codes]))


def first_in_each(rows: pa.Table, columns: Sequence[str], order: Order, most: int) -> pa.Table:
    """The first rows, in this order, for each value of the columns."""
    rows = sort_rows(rows, [*((name, "ascending") for name in columns), *order])
    codes = encode_rows([rows[name] for name in columns], len(rows))[0]
    starts = np.flatnonzero(np.diff(codes, prepend=-1))
    return rows.filter(np.arange(len(rows)) - np.repeat(starts, np.diff(starts, append=len(rows))) < most)


def top_rows(table: Table, order: Order, most: int) -> pa.Table:
    """The first rows in an order whose first column is numeric. Ties go to the other columns, however rows arrive."""
    others = [field.name for field in table.schema if _is_sortable(field.type) and table.columns.count(field.name) == 1]
    order = [*order, *((name, "ascending") for name in others if name not in dict(order))]
    parts = table.batches().merge_tasks().then(_top, table.schema, order, most).collect()
    return join_batches(table.schema, _top(table.schema, order, most, parts))


def _is_sortable(data_type: pa.DataType) -> bool:
    return not pa.types.is_nested(data_type.value_type if pa.types.is_list(data_type) else data_type)


def _top(schema: pa.Schema, order: Order, most: int, batches: Iterable[pa.RecordBatch]) -> list[pa.RecordBatch]:
    (lead, direction), best = order[0], schema.empty_table()

    def places(rows: pa.Table | pa.RecordBatch) -> Array:
        values = np.asarray(rows.column(lead).cast(pa.float64(), safe=False))
        return np.nan_to_num(-values if direction == "descending" else values, nan=np.inf, posinf=np.inf)

    for batch in batches if most else ():
        own = places(batch)
        both = np.concatenate([places(best), own])
        bar = np.partition(both, most - 1)[most - 1] if len(both) > most else np.inf
        if (own <= bar).any():  # Only rows that can be among the first are sorted.
            best = sort_rows(pa.concat_tables([best, join_batches(schema, [batch.filter(own <= bar)])]), order)
            best = best.take(np.arange(min(most, len(best))))
    return best.to_batches()
