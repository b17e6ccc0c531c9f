"""One item a row, grouped into baskets.

The lines of an order are nearly always adjacent, so each run of them travels as one key and its packed items.
The task that gets a key joins its runs, however they were scattered.
"""

from __future__ import annotations

import math
import pickle
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, groupby
from tempfile import TemporaryFile

import numpy as np
import pyarrow as pa

from spark_fim.encoding import keys
from spark_fim.encoding.batches import gather_batches, list_array
from spark_fim.encoding.sizes import most_bytes, value_bytes
from spark_fim.io.runs import Baskets, LineColumns, Runs, describe_key, narrowed
from spark_fim.io.values import is_missing
from spark_fim.kernels.sets import even_ranges, offsets_of, slice_rows
from spark_fim.runners.dealing import tasks_worth_starting
from spark_fim.runners.stream import Inbox
from spark_fim.runners.table import Table
from spark_fim.runners.task import Ledger, current_task, leave_out

_ROWS_AT_ONCE, _BYTES_AT_ONCE = 1 << 20, 1 << 25
_BYTES_PER_TASK = 1 << 23  # Of input, where a well-compressed row can take a single byte.
_WORKING_BYTES = 3 << 26
_SPILLED_PARTS = 16
_CROWDED_LINES, _CROWDED_SHARE = 10_000, 0.1
_LINES, _CROWDED = ("order lines",), "lines of one basket"


def group_into_baskets(rows: Table, columns: LineColumns) -> Table:
    """The table [keys, shared columns, items, amounts], where each basket's items are distinct and sorted."""
    fields = [rows.schema.field(name) for name in columns.keys]
    fields += [rows.schema.field(column.name).with_nullable(True) for column in columns.shared]
    fields += [pa.field("items", pa.list_(rows.schema.field(columns.item).type))]
    fields += [pa.field(columns.amounts.name, pa.list_(pa.float64()))] if columns.amounts else []
    schema, tasks = pa.schema(fields), _tasks_for(rows)
    pieces = rows.batches(columns.names).merge_tasks().then(_send, columns, tasks)
    batches = pieces.shuffle(tasks).then(_group_each, columns, tasks, schema.names)
    return rows.derive(batches, schema, may_refuse=bool(columns.shared or columns.amounts))


def notes_on_keys(ledger: Ledger) -> list[str]:
    """On any basket with so many of the order lines that its key probably stands for none."""
    crowded = sorted((-lines, name[1]) for name, lines in ledger.items() if name[0] == _CROWDED)
    return [
        f"The basket {key} has {-lines:,} of the {ledger[_LINES]:,} order lines, and counts as one. If that key means "
        "no order, leave its lines out, with where (--where) or a blank key."
        for lines, key in crowded
        if -lines >= _CROWDED_SHARE * ledger[_LINES]
    ]


def _tasks_for(rows: Table) -> int:
    """Only speed depends on this, so it is not worth a reading."""
    if (size := rows.size()) is None:
        return rows.runner.slots(len(rows.inputs()))
    needed = size / _BYTES_PER_TASK
    at_once = tasks_worth_starting(4 * needed, rows.runner.slots())
    return math.ceil(needed / at_once) * at_once if needed > 0.1 else 1


def _send(columns: LineColumns, tasks: int, batches: Iterator[pa.RecordBatch]) -> Iterator[tuple[int, Runs]]:
    size = 0

    def turn(batch: pa.RecordBatch) -> int:
        nonlocal size
        size += sum(map(most_bytes, batch.columns))
        return size // _BYTES_AT_ONCE

    for table in (table for _, own in groupby(batches, turn) for table in gather_batches(own, _ROWS_AT_ONCE)):
        runs = Runs.of(table, columns)
        task_of_run = keys.hash_rows(runs.keys, len(runs.keys[0])) % np.uint64(tasks)
        if (missing := np.logical_or.reduce([*map(is_missing, runs.keys)])).any():
            leave_out("rows with a missing basket key", runs.lines(missing))
            task_of_run[missing] = tasks
        yield from runs.divided(task_of_run, tasks)


def _group_each(
    columns: LineColumns, tasks: int, names: list[str], inboxes: Iterator[Inbox[Runs]]
) -> Iterator[pa.RecordBatch]:
    for inbox in inboxes:
        for baskets in _joined(inbox.pieces, columns, tasks):
            ledger, total = current_task().ledger, int(baskets.lines.sum())
            ledger[_LINES] += total
            for row in np.flatnonzero(baskets.lines >= max(_CROWDED_LINES, _CROWDED_SHARE * total)).tolist():
                ledger[_CROWDED, describe_key(columns.keys, baskets.keys, row)] += int(baskets.lines[row])
            yield from _as_batches(baskets, names)
            del baskets  # Before the next are made.


def _joined(pieces: Iterator[Runs], columns: LineColumns, ways: int) -> Iterator[Baskets]:
    """The keys were divided so many ways before. Too many lines lose their repeats, and failing that go to disk."""
    held, size, room = [], 0, _WORKING_BYTES
    for piece in pieces:
        held.append(piece)
        if (size := size + piece.working_bytes) > room:
            held = [Baskets.of(held, columns).as_runs()]
            size, lengths = held[0].working_bytes, held[0].sets.lengths
            can_divide = len(lengths) > 1 and lengths.max() <= lengths.sum() / 2 and ways < 1 << 40
            if size > room / 2 and can_divide:
                yield from _joined_in_parts(chain([held.pop()], pieces), columns, ways)
            room = max(room, 2 * size)
    if held:
        yield Baskets.of(held, columns)


def _joined_in_parts(pieces: Iterator[Runs], columns: LineColumns, ways: int) -> Iterator[Baskets]:
    with ExitStack() as stack:
        files, counts = [stack.enter_context(TemporaryFile()) for _ in range(_SPILLED_PARTS)], [0] * _SPILLED_PARTS
        for piece in pieces:
            hashes = keys.hash_rows(piece.keys, len(piece.keys[0])) // np.uint64(ways)
            for part, runs in piece.divided(hashes % np.uint64(_SPILLED_PARTS), _SPILLED_PARTS):
                pickle.dump(runs, files[part], protocol=5)
                counts[part] += 1
        for file, count in zip(files, counts, strict=True):
            file.seek(0)
            yield from _joined(map(pickle.load, [file] * count), columns, ways * _SPILLED_PARTS)


def _as_batches(baskets: Baskets, names: list[str]) -> Iterator[pa.RecordBatch]:
    offsets, sizes = baskets.sets.offsets, value_bytes(baskets.items)
    weights, usual = offsets + np.arange(len(offsets)), _BYTES_AT_ONCE // _ROWS_AT_ONCE
    if sizes.max(initial=0) > usual:  # A long item counts as several.
        weights += offsets_of((sizes // usual).astype(np.int32)[baskets.sets.items])[offsets]
    for start, stop in even_ranges(weights, _ROWS_AT_ONCE):
        part, sums = slice_rows(baskets.sets, start, stop), baskets.sums[offsets[start] : offsets[stop]]
        codes, values = narrowed(part.items, baskets.items)
        # Items stay dictionary-encoded, so that packing need not hash them again.
        items = pa.DictionaryArray.from_arrays(codes.view(np.int32), values, safe=False)
        columns = [
            *(column[start:stop] for column in (*baskets.keys, *baskets.shared)),
            list_array(part.offsets, items),
        ]
        if len(columns) < len(names):
            columns.append(list_array(part.offsets, sums[:, 0] + sums[:, 1]))
        yield pa.RecordBatch.from_arrays(columns, names)
