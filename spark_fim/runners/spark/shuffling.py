"""A shuffle: each piece as rows with a key that Spark sends to its task, and from there into that task's inbox."""

from __future__ import annotations

import uuid
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql.types import IntegerType, StructField, StructType

from spark_fim.errors import FimError
from spark_fim.runners.spark.cells import SENT
from spark_fim.runners.spark.origin import Origin, binary_columns, leases_of, run_in_python
from spark_fim.runners.spark.tasks import NOTE, PAYLOAD, Batches, Note, open_note, run_steps
from spark_fim.runners.stream import Inbox, Stream
from spark_fim.runners.task import Step, current_task

_KEYED = StructType([*(StructField(n, IntegerType()) for n in ("key", "task", "turn")), *binary_columns(PAYLOAD, NOTE)])
_ROW_BYTES = 1 << 22
_WHOLE = SENT._replace(in_parts=False)


def shuffled(stream: Stream[Any], partitions: int, after: Stream[Any] | None) -> Origin:
    keys = keys_for_partitions(partitions)
    sent = run_in_python(stream, _write_keyed, _KEYED, keys, 1)
    if after is None:
        return Origin(sent.repartition(partitions, "key"), _read_inboxes, leases_of(stream), True, is_shuffled=True)
    both = run_in_python(after, _write_keyed, _KEYED, keys, 0).union(sent)
    frame = both.repartition(partitions, "key").sortWithinPartitions("turn")
    return Origin(frame, _read_inboxes, leases_of(stream, after), True, is_shuffled=True)


@cache
def keys_for_partitions(partitions: int) -> list[int]:
    """For each partition, an int that `repartition` sends to it: Spark takes Murmur3 with seed 42.

    Only the balance of the tasks depends on this.
    """

    def rotate(words: np.ndarray, bits: int) -> np.ndarray:
        return words << np.uint32(bits) | words >> np.uint32(32 - bits)

    keys = np.arange(64 * partitions, dtype=np.uint32)
    mixed = rotate(keys * np.uint32(0xCC9E2D51), 15) * np.uint32(0x1B873593)
    mixed = (rotate(mixed ^ np.uint32(42), 13) * np.uint32(5) + np.uint32(0xE6546B64)) ^ np.uint32(4)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        mixed = (mixed ^ mixed >> np.uint32(shift)) * np.uint32(factor)
    return np.unique(mixed.view(np.int32) % partitions, return_index=True)[1].tolist()


class _Part(NamedTuple):
    """Of a piece that is too large for one row. Parts may arrive in any order."""

    piece: bytes  # A name that no other piece has.
    number: int
    parts: int
    data: bytes


def _payloads(piece: Any) -> Iterator[pa.Array]:
    whole = _WHOLE.cells(piece)
    if whole.nbytes <= _ROW_BYTES:
        yield whole
        return
    name, blob = uuid.uuid4().bytes, memoryview(whole[0].as_buffer())
    for number, start in enumerate(starts := range(0, len(blob), _ROW_BYTES)):
        yield _WHOLE.cells(_Part(name, number, len(starts), bytes(blob[start : start + _ROW_BYTES])))


def _write_keyed(steps: Sequence[Step], keys: list[int], turn: int, batches: Batches) -> Batches:
    none = pa.nulls(1, pa.binary())

    def row(task: int, payload: pa.Array, note: pa.Array) -> pa.RecordBatch:
        numbers = (pa.array([number], pa.int32()) for number in (keys[task], task, turn))
        return pa.RecordBatch.from_arrays([*numbers, payload, note], _KEYED.names)

    try:
        for task, piece in run_steps(steps, batches):
            yield from (row(task, payload, none) for payload in _payloads(piece))
    except FimError as error:
        yield from (row(task, none, _WHOLE.cells(Note(Counter(), error))) for task in range(len(keys)))
        return
    number, ledger = current_task()
    yield row(number % len(keys), none, _WHOLE.cells(Note(ledger)))
    if number == 0:  # Every task gets an inbox, if only an empty one.
        yield from (row(task, none, _WHOLE.cells(Note(Counter()))) for task in range(1, len(keys)))


class _Message(NamedTuple):
    task: int
    turn: int
    piece: Any  # None for a note.


def _read_inboxes(batches: Batches) -> Iterator[Inbox[Any]]:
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
    begun: dict[bytes, dict[int, bytes]] = {}
    for batch in batches:
        pieces, notes = batch.column(PAYLOAD), batch.column(NOTE)
        for row in np.flatnonzero(np.asarray(pieces.is_valid()) | np.asarray(notes.is_valid())).tolist():
            if notes[row].is_valid:
                current_task().ledger.update(open_note(SENT, notes[row].as_buffer()))
            piece = SENT.loads(pieces[row].as_buffer()) if pieces[row].is_valid else None
            if isinstance(part := piece, _Part):
                begun.setdefault(part.piece, {})[part.number] = part.data
                if len(begun[part.piece]) < part.parts:
                    continue
                piece = SENT.loads(b"".join(data for _, data in sorted(begun.pop(part.piece).items())))
            yield _Message(batch.column("task")[row].as_py(), batch.column("turn")[row].as_py(), piece)


def _inbox(task: int, messages: Iterator[_Message]) -> Inbox[Any]:
    pieces = (message for message in messages if message.piece is not None)
    first: list[Any] = []
    for message in pieces:
        if message.turn:
            return Inbox(task, (each.piece for each in chain([message], pieces)), first)
        first.append(message.piece)
    return Inbox(task, iter(()), first)
