"""One item a row, grouped into baskets.

The lines of an order are nearly always adjacent, so each run of them travels as one key and its packed items.
The task that gets a key joins its runs, however they were scattered.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from spark_fim.encoding import keys
from spark_fim.encoding.batches import gather_batches, list_array
from spark_fim.io.runs import Baskets, LineColumns, Runs
from spark_fim.io.values import is_missing
from spark_fim.kernels.sets import even_ranges, rows_by_part, slice_rows
from spark_fim.runners.dealing import tasks_worth_starting
from spark_fim.runners.stream import Inbox
from spark_fim.runners.table import Table
from spark_fim.runners.task import leave_out

_ROWS_AT_ONCE = 1 << 20
_ROWS_PER_TASK = 4_000_000
_BYTES_PER_TASK = 1 << 23  # Of input, where a well-compressed row can take a single byte.


def group_into_baskets(rows: Table, columns: LineColumns) -> Table:
    """The table [keys, shared columns, items, amounts], where each basket's items are distinct and sorted."""
    size, slots = rows.size(), rows.runner.slots()
    needed = size / _BYTES_PER_TASK if size is not None else rows.count() / _ROWS_PER_TASK
    at_once = tasks_worth_starting(4 * needed, slots)
    tasks = math.ceil(needed / at_once) * at_once if needed > 0.1 else 1
    fields = [rows.schema.field(name) for name in columns.keys]
    fields += [rows.schema.field(column.name).with_nullable(True) for column in columns.shared]
    fields += [pa.field("items", pa.list_(rows.schema.field(columns.item).type))]
    schema = pa.schema(fields + [pa.field(name, pa.list_(pa.float64())) for name in [columns.amount] if name])
    pieces = rows.batches(columns.names).merge_tasks().then(_send, columns, tasks)
    batches = pieces.shuffle(tasks).then(_group_each, columns, schema.names)
    return rows.derive(batches, schema, may_refuse=bool(columns.shared))


def _send(columns: LineColumns, tasks: int, batches: Iterator[pa.RecordBatch]) -> Iterator[tuple[int, Runs]]:
    for table in gather_batches(batches, _ROWS_AT_ONCE):
        runs = Runs.of(table, columns)
        missing = np.logical_or.reduce([*map(is_missing, runs.keys)])
        leave_out("rows with a missing basket key", runs.lines[missing].sum())
        task_of_run = np.where(missing, np.uint64(tasks), keys.hash_rows(runs.keys, len(missing)) % np.uint64(tasks))
        for task, rows in enumerate(rows_by_part(task_of_run, tasks + 1)[:tasks]):
            if len(rows):
                yield task, runs.packed(rows)


def _group_each(columns: LineColumns, names: list[str], inboxes: Iterator[Inbox[Runs]]) -> Iterator[pa.RecordBatch]:
    for inbox in inboxes:
        if pieces := list(inbox.pieces):
            yield from _as_batches(Baskets.of(pieces, columns), names)


def _as_batches(baskets: Baskets, names: list[str]) -> Iterator[pa.RecordBatch]:
    offsets = baskets.sets.offsets
    for start, stop in even_ranges(offsets + np.arange(len(offsets)), _ROWS_AT_ONCE):
        part, sums = slice_rows(baskets.sets, start, stop), baskets.sums[offsets[start] : offsets[stop]]
        # Items stay dictionary-encoded, so that packing need not hash them again.
        items = pa.DictionaryArray.from_arrays(part.items.view(np.int32), baskets.items, safe=False)
        columns = [
            *(column[start:stop] for column in baskets.keys),
            *(values.take(codes[start:stop]) for codes, values in baskets.shared),
            list_array(part.offsets, items),
        ]
        if len(columns) < len(names):
            columns.append(list_array(part.offsets, sums[:, 0] + sums[:, 1]))
        yield pa.RecordBatch.from_arrays(columns, names)
