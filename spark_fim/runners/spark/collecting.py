"""Bringing a stream to the driver. The JVM holds all that one job returns, so a large stream comes in instalments."""

from __future__ import annotations

import math
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from spark_fim.errors import SourceChangedError
from spark_fim.runners.spark import tasks
from spark_fim.runners.spark.cells import SENT, STORED, Form
from spark_fim.runners.spark.failures import explained
from spark_fim.runners.spark.internals import spark_context
from spark_fim.runners.spark.origin import binary_columns, run_in_python
from spark_fim.runners.spark.tasks import NOTE, PAYLOAD, Batches
from spark_fim.runners.stream import Inbox, Stream
from spark_fim.runners.task import Ledger, Step, current_task

# A task cannot know how many others there are, so each gets a smaller share than the one before.
_SHARED_BYTES, _LEAST_BYTES, _MOST_BYTES = 1 << 26, 1 << 19, 1 << 25
_INSTALMENT_BYTES = 1 << 25
_HELD_BACK = ("bytes held back",)


def collect_stored(frame: DataFrame) -> tuple[list[Any], Ledger, int]:
    """The objects, the sum of the ledgers, and the number of tasks."""
    cells, ledger, task_count = _fetch(frame, STORED)
    return [*STORED.objects(cells)], ledger, task_count


def _fetch(frame: DataFrame, form: Form) -> tuple[list[bytes], Ledger, int]:
    with explained():
        rows = frame.collect()
    ledgers = [tasks.open_note(form, note) for _, note in rows if note is not None]
    return [cell for cell, _ in rows if cell is not None], _total(ledgers), len(ledgers)


def collect(stream: Stream[Any]) -> tuple[list[Any], Ledger]:
    frame = run_in_python(stream.then(zip), _write_share, StructType(binary_columns(PAYLOAD, NOTE)))
    cells, ledger, _ = _fetch(frame, SENT)
    if not ledger[_HELD_BACK]:
        return [*SENT.objects(cells)], ledger
    del cells
    return _in_instalments(stream, math.ceil((ledger[_HELD_BACK] + 2 * _SHARED_BYTES) / _INSTALMENT_BYTES))


def iterate(frame: DataFrame) -> Iterator[Any]:
    def cells() -> Iterator[bytes]:
        # Spark 4.3 keeps every partition that a DataFrame's own iterator has fetched.
        for cell, note in (frame.rdd if spark_context(frame.sparkSession) else frame).toLocalIterator():
            if note is None:
                yield cell
            else:
                tasks.open_note(SENT, note)

    with explained():
        yield from SENT.objects(cells())


def _total(ledgers: Sequence[Ledger]) -> Ledger:
    total: Ledger = Counter()
    for ledger in ledgers:
        total.update(ledger)
    return total


def _write_share(steps: Sequence[Step], batches: Batches) -> Batches:
    size = 0
    for batch in tasks.write_rows(steps, [PAYLOAD, NOTE], SENT, batches):
        number, ledger = current_task()
        size += batch.nbytes
        share = min(max(_SHARED_BYTES // (number + 1), _LEAST_BYTES), _MOST_BYTES)
        if size > share and batch.column(NOTE).null_count:
            ledger[_HELD_BACK] += batch.nbytes
        else:
            yield batch


class _End(NamedTuple):
    checksum: int  # Of the sender's cells. If it ran twice, the instalments may be from different runs.
    ledger: Ledger


def _in_instalments(stream: Stream[Any], instalments: int) -> tuple[list[Any], Ledger]:
    """Runs the stream again. Its cells wait in the files of a shuffle, and each job fetches a share of them."""
    pieces = dict(stream.then(_scatter, instalments).shuffle(instalments).then(_gather).iterate())
    ledgers: list[Ledger] = []

    def cells() -> Iterator[bytes]:
        checksum = 0
        for place in sorted(pieces):
            if not isinstance(piece := pieces.pop(place), _End):
                checksum = zlib.crc32(piece, checksum)
                yield piece
            elif piece.checksum == checksum:
                checksum = 0
                ledgers.append(piece.ledger)
            else:
                raise SourceChangedError.reread()

    return [*SENT.objects([*cells()])], _total(ledgers)


def _scatter(instalments: int, objects: Iterator[Any]) -> Iterator[tuple[int, tuple[tuple[int, float], Any]]]:
    (sender, ledger), places, checksum = current_task(), count(), 0
    for cell in (cell.as_py() for each in objects for cell in SENT.cells(each)):
        checksum, place = zlib.crc32(cell, checksum), next(places)
        yield (sender + place) % instalments, ((sender, place), cell)
    yield sender % instalments, ((sender, math.inf), _End(checksum, ledger))


def _gather(inboxes: Iterator[Inbox[Any]]) -> Iterator[Any]:
    for inbox in inboxes:
        yield from inbox.pieces
