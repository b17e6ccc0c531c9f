"""What runs inside a Python task: a stream's steps, between the rows that come from the JVM and go back to it.

Objects cross as pickles in binary columns. A further column holds notes: a task's ledger, or a deliberate error.
Raised in the task, an error would be retried in vain and reach the user wrapped in a JVM stack trace.
"""

from __future__ import annotations

import logging
import pickle
import tempfile
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark import TaskContext

from spark_fim.encoding.keys import decoded
from spark_fim.errors import FimError, InputError
from spark_fim.report import describe_left_out
from spark_fim.runners.spark.worker import acknowledge_input, make_next_task_cheap
from spark_fim.runners.stream import Inbox
from spark_fim.runners.task import Ledger, Step, apply_steps, begin_task, current_task, left_out

NOTE, PAYLOAD = "spark_fim_note", "payload"
REFUSAL = "spark_fim cannot use the input. "
STORED_BYTES = ("stored bytes",)
_PART_BYTES = 1 << 18  # The JVM copies a cell several times, which takes half as long while it fits a cache.
Batches = Iterator[pa.RecordBatch]


class Note(NamedTuple):
    ledger: Ledger
    error: FimError | None = None


def open_note(blob: Any) -> Ledger:
    ledger, error = pickle.loads(blob)
    if error:
        raise error
    return ledger


def _run(steps: Sequence[Step], batches: Batches) -> Iterator[Any]:
    acknowledge_input()
    begin_task(TaskContext.get().partitionId())  # type: ignore[union-attr]
    yield from apply_steps(steps, batches)
    deque(batches, maxlen=0)  # A worker that leaves input unread is replaced, which takes a second.
    make_next_task_cheap()


class Keeping(NamedTuple):
    """How a task hands over large objects that are to be kept."""

    in_parts: bool = False  # Only for rows that stay in order, in one task.
    folder: str | None = None  # On one machine, they wait in files here and the JVM holds their names.


class _InFile(NamedTuple):
    path: str

    def __reduce__(self) -> tuple[Any, ...]:
        return _read_file, (self.path,)


def _read_file(path: str) -> Any:
    with open(path, "rb") as file:
        return pickle.load(file)


def _cell(value: Any, keeping: Keeping = Keeping()) -> pa.Array:  # noqa: B008
    """A pickle as one cell, or as several. A cell of exactly `_PART_BYTES` goes on in the next."""
    if value is None:
        return pa.nulls(1, pa.binary())
    blob = pickle.dumps(value, protocol=5)
    if keeping.folder and len(blob) > _PART_BYTES:
        with suppress(FileNotFoundError):  # The folder was freed, and Spark is making its rows again.
            with tempfile.NamedTemporaryFile(dir=keeping.folder, delete=False) as file:
                file.write(blob)
            blob = pickle.dumps(_InFile(file.name))
    blob = blob if len(blob) % _PART_BYTES else blob + b"."
    starts = np.arange(0, len(blob), _PART_BYTES if keeping.in_parts else len(blob))
    offsets = pa.py_buffer(np.append(starts, len(blob)).astype(np.int32))
    return pa.Array.from_buffers(pa.binary(), len(starts), [None, offsets, pa.py_buffer(blob)])


def unpickled(cells: Iterable[Any]) -> Iterator[Any]:
    parts = []
    for cell in cells:
        parts.append(cell)
        if len(cell) != _PART_BYTES:
            yield pickle.loads(b"".join(parts) if len(parts) > 1 else cell)
            parts = []


def write_rows(steps: Sequence[Step], columns: list[str], keeping: Keeping, batches: Batches) -> Batches:
    """A row for each tuple, or several if it comes in parts. The last column is the notes'."""
    error = None
    try:
        for row in _run(steps, batches):
            cells = [_cell(value, keeping) for value in (*row, None)]
            if len(row) > 1:
                current_task().ledger[STORED_BYTES] += sum(cell.nbytes for cell in cells)
            rows = max(map(len, cells))
            cells = [c if len(c) == rows else pa.concat_arrays([c, pa.nulls(rows - len(c), c.type)]) for c in cells]
            yield pa.RecordBatch.from_arrays(cells, columns)
    except FimError as raised:
        error = raised
    note = Note(current_task().ledger, error)
    yield pa.RecordBatch.from_arrays([*map(_cell, [None] * (len(columns) - 1)), _cell(note)], columns)


def read_rows(keeps_ledgers: bool, batches: Batches) -> Iterator[Any]:
    def cells() -> Iterator[pa.Buffer]:
        for batch in batches:
            for note in batch.column(NOTE).drop_null():
                ledger = open_note(note.as_buffer())
                current_task().ledger.update(ledger if keeps_ledgers else ())
            payloads = batch.column(PAYLOAD)
            yield from (payloads[row].as_buffer() for row in np.flatnonzero(payloads.is_valid()).tolist())

    return unpickled(cells())


def write_keyed(steps: Sequence[Step], keys: list[int], turn: int, batches: Batches) -> Batches:
    def row(task: int, piece: Any, note: Note | None = None) -> pa.RecordBatch:
        numbers = (pa.array([number], pa.int32()) for number in (keys[task], task, turn))
        return pa.RecordBatch.from_arrays([*numbers, _cell(piece), _cell(note)], ["key", "task", "turn", PAYLOAD, NOTE])

    try:
        for task, piece in _run(steps, batches):
            yield row(task, piece)
    except FimError as error:
        yield from (row(task, None, Note(Counter(), error)) for task in range(len(keys)))
        return
    number, ledger = current_task()
    yield row(number % len(keys), None, Note(ledger))
    if number == 0:  # Every task gets an inbox, if only an empty one.
        yield from (row(task, None, Note(Counter())) for task in range(1, len(keys)))


class _Message(NamedTuple):
    task: int
    turn: int
    piece: Any  # None for a note.


def read_inboxes(batches: Batches) -> Iterator[Inbox[Any]]:
    """A partition normally holds one task's messages. Should Spark ever hash otherwise, the others wait."""
    messages, waiting = _messages(batches), {}  # type: ignore[var-annotated]

    def own(first: _Message) -> Iterator[_Message]:
        for message in chain([first], messages):
            if message.task == first.task:
                yield message
            else:
                waiting.setdefault(message.task, []).append(message)

    for first in messages:
        arriving = own(first)
        yield _inbox(first.task, arriving)
        deque(arriving, maxlen=0)
    for task in list(waiting):
        yield _inbox(task, iter(waiting.pop(task)))


def _messages(batches: Batches) -> Iterator[_Message]:
    for batch in batches:
        pieces, notes = batch.column(PAYLOAD), batch.column(NOTE)
        for row in np.flatnonzero(np.asarray(pieces.is_valid()) | np.asarray(notes.is_valid())).tolist():
            if notes[row].is_valid:
                current_task().ledger.update(open_note(notes[row].as_buffer()))
            piece = pickle.loads(pieces[row].as_buffer()) if pieces[row].is_valid else None
            yield _Message(batch.column("task")[row].as_py(), batch.column("turn")[row].as_py(), piece)


def _inbox(task: int, messages: Iterator[_Message]) -> Inbox[Any]:
    pieces = (message for message in messages if message.piece is not None)
    first: list[Any] = []
    for message in pieces:
        if message.turn:
            return Inbox(task, (each.piece for each in chain([message], pieces)), first)
        first.append(message.piece)
    return Inbox(task, iter(()), first)


def write_table(steps: Sequence[Step], names: list[str], _leases: Any, batches: Batches) -> Batches:
    for batch in _run(steps, batches):
        yield pa.RecordBatch.from_arrays([decoded(column) for column in batch.columns], names)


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
                current_task().ledger.update(open_note(note.as_buffer()))
            batch = batch.filter(notes.is_null())
        yield pa.RecordBatch.from_arrays(batch.columns[: len(names)], names)
