"""What runs inside a Python task: a stream's steps, between the rows that come from the JVM and go back to it.

Objects cross in binary columns. A further column holds notes: a task's ledger, or a deliberate error.
Raised in the task, an error would be retried in vain and reach the user wrapped in a JVM stack trace.
"""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark import TaskContext

from spark_fim.encoding.batches import conformed
from spark_fim.encoding.keys import decoded
from spark_fim.encoding.sizes import within_bytes
from spark_fim.errors import FimError, InputError
from spark_fim.report import describe_left_out
from spark_fim.runners.spark.cells import PART_BYTES, SENT, Form
from spark_fim.runners.spark.worker import acknowledge_input, make_next_task_cheap
from spark_fim.runners.task import Ledger, Step, apply_steps, begin_task, current_task, left_out

NOTE, PAYLOAD = "spark_fim_note", "payload"
REFUSAL = "spark_fim cannot use the input. "
STORED_BYTES = ("stored bytes",)
_BATCH_BYTES = 1 << 24  # Of a batch that goes to the JVM.
_UNPADDED_BYTES, _BYTES_PER_PADDING = 1 << 25, 64
Batches = Iterator[pa.RecordBatch]


class Note(NamedTuple):
    ledger: Ledger
    error: FimError | None = None


def open_note(form: Form, blob: Any) -> Ledger:
    ledger, error = form.loads(blob)
    if error:
        raise error
    return ledger


def run_steps(steps: Sequence[Step], batches: Batches) -> Iterator[Any]:
    acknowledge_input()
    begin_task(TaskContext.get().partitionId())  # type: ignore[union-attr]
    yield from apply_steps(steps, batches)
    deque(batches, maxlen=0)  # A worker that leaves input unread is replaced, which takes a second.
    make_next_task_cheap()


def write_rows(steps: Sequence[Step], columns: list[str], form: Form, batches: Batches) -> Batches:
    """A row for each tuple, or several if it comes in parts. The last column is the notes'."""
    error, none = None, pa.nulls(1, pa.binary())
    try:
        for row in run_steps(steps, batches):
            cells = [*map(form.column, row), none]
            if len(row) > 1:
                current_task().ledger[STORED_BYTES] += sum(cell.nbytes for cell in cells)
            rows = max(map(len, cells))
            cells = [c if len(c) == rows else pa.concat_arrays([c, pa.nulls(rows - len(c), c.type)]) for c in cells]
            batch, step = pa.RecordBatch.from_arrays(cells, columns), _BATCH_BYTES // PART_BYTES
            if form.is_padded and current_task().ledger[STORED_BYTES] > _UNPADDED_BYTES:
                yield from _padded(batch)
            else:
                yield from (batch.slice(start, step) for start in range(0, rows, step))
    except FimError as raised:
        error = raised
    note = Form(form.dumps, form.loads, in_parts=False).cells(Note(current_task().ledger, error))
    yield pa.RecordBatch.from_arrays([*[form.column(None)] * (len(columns) - 1), note], columns)


def _padded(batch: pa.RecordBatch) -> Batches:
    """A cache that spills to disk holds its last 100 batches on the heap. Each ends at 4 MB, or at 10,000 rows."""
    for start in range(len(batch)):
        yield (row := batch.slice(start, 1))
        nulls = pa.nulls(row.nbytes // _BYTES_PER_PADDING + 1, pa.binary())
        yield pa.RecordBatch.from_arrays([nulls] * batch.num_columns, schema=batch.schema)


def read_rows(form: Form, keeps_ledgers: bool, batches: Batches) -> Iterator[Any]:
    def cells() -> Iterator[pa.Buffer]:
        for batch in batches:
            for note in batch.column(NOTE).drop_null():
                ledger = open_note(form, note.as_buffer())
                current_task().ledger.update(ledger if keeps_ledgers else ())
            payloads = batch.column(PAYLOAD)
            yield from (payloads[row].as_buffer() for row in np.flatnonzero(payloads.is_valid()).tolist())

    return form.objects(cells())


def write_table(steps: Sequence[Step], names: list[str], _leases: Any, batches: Batches) -> Batches:
    schema = None  # The first batch's. The JVM takes no other from the same task.
    for batch in run_steps(steps, batches):
        for rows in within_bytes(batch, _BATCH_BYTES):
            plain = pa.RecordBatch.from_arrays([decoded(column) for column in rows.columns], names)
            yield conformed(schema := plain.schema if schema is None else schema, plain)


def write_noted_table(
    steps: Sequence[Step], schema: pa.Schema, word: Callable[[Note], bytes | None], _leases: Any, batches: Batches
) -> Batches:
    """The table with a column of notes, and a last row of nulls that holds what `word` makes of the task's note."""
    names, types, error = [*schema.names, NOTE], schema.types, None
    try:
        for batch in write_table(steps, schema.names, (), batches):
            types = batch.schema.types
            yield pa.RecordBatch.from_arrays([*batch.columns, pa.nulls(batch.num_rows, pa.binary())], names)
    except FimError as raised:
        error = raised
    if text := word(Note(current_task().ledger, error)):
        yield pa.RecordBatch.from_arrays([*(pa.nulls(1, each) for each in types), pa.array([text])], names)


def as_refusal(note: Note) -> bytes | None:
    """For a user's DataFrame: bad input as text for Spark to raise. Only the log can show what was left out."""
    if note.error and not isinstance(note.error, InputError):
        raise note.error
    for line in describe_left_out(left_out(note.ledger)):
        logging.getLogger("spark_fim").warning(line)
    return f"{REFUSAL}{note.error}".encode() if note.error else None


def read_table(names: list[str], batches: Batches) -> Batches:
    """Gives the columns their own names, and takes out any notes."""
    for batch in batches:
        if batch.num_columns > len(names) and (notes := batch.column(len(names))).null_count < len(notes):
            for note in notes.drop_null():
                current_task().ledger.update(open_note(SENT, note.as_buffer()))
            batch = batch.filter(notes.is_null())
        yield pa.RecordBatch.from_arrays(batch.columns[: len(names)], names)
