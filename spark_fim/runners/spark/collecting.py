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
from spark_fim.runners.dealing import even_runs
from spark_fim.runners.spark import tasks
from spark_fim.runners.spark.cells import SENT, STORED, Form
from spark_fim.runners.spark.failures import explained
from spark_fim.runners.spark.internals import spark_context
from spark_fim.runners.spark.origin import binary_columns, pickled_rows, run_in_python
from spark_fim.runners.spark.tasks import NOTE, PAYLOAD, Batches
from spark_fim.runners.stream import Inbox, Stream
from spark_fim.runners.task import Ledger, Step, current_task

# A task cannot know how many others there are, so each gets a smaller share than the one before.
_SHARED_BYTES, _LEAST_BYTES, _MOST_BYTES = 1 << 26, 1 << 19, 1 << 25
_INSTALMENT_BYTES = 1 << 24
_INSTALMENTS_PER_JOB = 8  # A Connect server may hold all that one job returns, beside its cache.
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
    instalments = math.ceil((ledger[_HELD_BACK] + sum(map(len, cells))) / _INSTALMENT_BYTES)
    del cells
    is_too_much = instalments > _INSTALMENTS_PER_JOB and not spark_context(frame.sparkSession)
    return _reunited(dict((_stored_pieces if is_too_much else _shuffled_pieces)(stream, instalments)))


def iterate(stream: Stream[Any]) -> Iterator[Any]:
    """Classic Spark runs a job for each task, and Connect one for all."""
    frame = pickled_rows(stream)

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


_Place = tuple[int, float]  # The sender, and the piece's number among its own.
_Piece = tuple[_Place, bytes | _End]


def _shuffled_pieces(stream: Stream[Any], instalments: int) -> Iterator[_Piece]:
    """Runs the stream again. Its cells wait in the files of a shuffle."""
    return iterate(stream.then(_scatter, instalments).shuffle(instalments).then(_gather))


def _stored_pieces(stream: Stream[Any], instalments: int) -> Iterator[_Piece]:
    """Runs the stream again, and stores its cells for several jobs, since Connect keeps no shuffle between them."""
    rows = stream.then(_scatter, instalments).map(_without_note)
    stored = stream.runner.store(rows, 2, None, is_brief=True)
    try:
        for own in even_runs(range(instalments), math.ceil(instalments / _INSTALMENTS_PER_JOB)):
            yield from iterate(stored.field(1).then(_only, own).shuffle(len(own)).then(_gather))
    finally:
        stored.lease.free()


def _without_note(value: Any) -> tuple[None, Any]:
    return None, value


def _only(instalments: Sequence[int], pieces: Iterator[tuple[int, _Piece]]) -> Iterator[tuple[int, _Piece]]:
    return ((instalment - instalments[0], piece) for instalment, piece in pieces if instalment in instalments)


def _reunited(pieces: dict[_Place, bytes | _End]) -> tuple[list[Any], Ledger]:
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


def _scatter(instalments: int, objects: Iterator[Any]) -> Iterator[tuple[int, _Piece]]:
    (sender, ledger), places, checksum = current_task(), count(), 0
    for cell in (cell.as_py() for each in objects for cell in SENT.cells(each)):
        checksum, place = zlib.crc32(cell, checksum), next(places)
        yield (sender + place) % instalments, ((sender, place), cell)
    yield sender % instalments, ((sender, math.inf), _End(checksum, ledger))


def _gather(inboxes: Iterator[Inbox[Any]]) -> Iterator[Any]:
    for inbox in inboxes:
        yield from inbox.pieces
