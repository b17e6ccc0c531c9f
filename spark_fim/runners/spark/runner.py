"""Streams as chains of `mapInArrow`, through the DataFrame API alone, so that they also run on Connect."""

from __future__ import annotations

import pickle
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial, reduce
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import IntegerType, StructField, StructType

from spark_fim.errors import InputError
from spark_fim.runners.dealing import even_runs
from spark_fim.runners.filesystem import FileSystem, scheme_of
from spark_fim.runners.parquet import DataFile
from spark_fim.runners.protocol import FileSet, Frame
from spark_fim.runners.spark import cluster, direct, frames, tasks
from spark_fim.runners.spark.failures import explained
from spark_fim.runners.spark.files import SparkFileSet
from spark_fim.runners.spark.hadoop import filesystem_for
from spark_fim.runners.spark.origin import (
    Origin,
    as_rows,
    binary_columns,
    of_pickles,
    on_the_driver,
    run_in_python,
    with_nearby,
)
from spark_fim.runners.spark.sql import SparkSql
from spark_fim.runners.spark.storage import keep
from spark_fim.runners.spark.tasks import NOTE, PAYLOAD
from spark_fim.runners.storage import Lease, Stored
from spark_fim.runners.stream import Inbox, Next, Object, Stream
from spark_fim.runners.table import Table
from spark_fim.runners.task import Ledger
from spark_fim.runners.threads import ThreadRunner

_TASKS_PER_CORE = 4
_FEW_BATCHES = 1000
_LARGE_TASK_BYTES = 24 << 20  # For a task with less, splitting its Arrow batches costs more than it saves.
_KEYED = StructType([*(StructField(n, IntegerType()) for n in ("key", "task", "turn")), *binary_columns(PAYLOAD, NOTE)])


class SparkRunner:
    name = "spark"
    shares_memory = False

    def __init__(self, spark: SparkSession | None) -> None:
        spark = spark or SparkSession.getActiveSession()
        if spark is None:
            raise InputError(
                "There is no active Spark session. Start one, with fim.session() for example, or work without "
                "Spark: import spark_fim.local as fim."
            )
        if not hasattr(type(spark), "createDataFrame"):
            raise InputError(f"The first argument must be a Spark session, not {type(spark).__name__}.")
        self.spark = spark

    def slots(self, input_tasks: int = 0) -> int:
        return cluster.slots(self.spark, input_tasks)

    def deal(self, objects: Sequence[Object], tasks: int) -> Stream[Object]:
        stream: Stream[Object] = Stream(
            self, Origin(self.spark.range(0, tasks, 1, tasks), partial(_own_run, even_runs(objects, tasks)))
        )
        batches = [each for each in objects[:_FEW_BATCHES] if isinstance(each, pa.RecordBatch)]
        is_small_table = (
            len(objects) == len(batches) > 0 and sum(batch.nbytes for batch in batches) <= direct.SMALL_BYTES
        )
        return with_nearby(stream, ThreadRunner().deal(objects, tasks)) if is_small_table else stream

    def union(self, streams: Sequence[Stream[Object]]) -> Stream[Object]:
        if len(streams) == 1:
            return streams[0]
        return Stream(self, of_pickles(reduce(lambda a, b: a.union(b), map(_pickled, streams)), _leases(*streams)))

    def merge_tasks(self, stream: Stream[Object], most: int | None) -> Stream[Object]:
        origin: Origin = stream.origin
        if most is None:  # On one machine, more tasks than a few for each core only add their fixed cost.
            cores = None if origin.is_shuffled or _is_dealt(origin) else cluster.local_cores(self.spark)
            return self.merge_tasks(stream, cores * _TASKS_PER_CORE) if cores else stream
        if origin.is_shuffled:  # A task would have to hold all its inboxes at once.
            return Stream(self, of_pickles(_pickled(stream).coalesce(most), origin.leases))
        nearby = origin.nearby and origin.nearby.merge_tasks(most)
        return replace(stream, origin=origin._replace(frame=origin.frame.coalesce(most), nearby=nearby))

    def shuffle(
        self, stream: Stream[tuple[int, Next]], tasks: int, after: Stream[tuple[int, Any]] | None
    ) -> Stream[Inbox[Next]]:
        shuffled: Stream[Inbox[Next]] = Stream(self, _shuffled(stream, tasks, after))
        nearby = None if after else on_the_driver(stream)
        return with_nearby(shuffled, nearby.shuffle(tasks)) if nearby else shuffled

    def store(self, stream: Stream[Any], fields: int, checkpoint_dir: str | None) -> Stored:
        if nearby := on_the_driver(stream):
            return self._held_by_driver(*nearby.collect_with_ledger())
        columns = [f"field{at}" for at in range(fields)]
        with explained():
            frame, lease = keep(self.spark, partial(as_rows, stream, columns), checkpoint_dir)
        try:
            notes, ledger, task_count = _collect(frame.selectExpr(columns[0], NOTE))
        except BaseException:
            lease.free()
            raise
        is_large = ledger[tasks.STORED_BYTES] > _LARGE_TASK_BYTES * min(task_count, self.slots() * _TASKS_PER_CORE)

        def field(at: int) -> Stream[Any]:
            return Stream(self, Origin(frame, partial(tasks.read_rows, False), (lease,), columns[at], is_large))

        return Stored(notes, ledger, field, lease)

    def _held_by_driver(self, rows: list[Any], ledger: Ledger) -> Stored:
        def field(at: int) -> Stream[Any]:
            values = [row[at] for row in rows if row[at] is not None]
            return self.deal(values, max(min(len(values), self.slots()), 1))

        return Stored([row[0] for row in rows], ledger, field, Lease(lambda: None))

    def collect(self, stream: Stream[Object]) -> tuple[list[Object], Ledger]:
        if nearby := on_the_driver(stream):
            return nearby.collect_with_ledger()
        origin: Origin = stream.origin
        if origin.column and not origin.is_shuffled and not stream.steps:  # The JVM holds the pickles already.
            return _collect(origin.frame.selectExpr(origin.column, NOTE))[:2]
        return _collect(_pickled(stream))[:2]

    def iterate(self, stream: Stream[Object]) -> Iterator[Object]:
        if nearby := on_the_driver(stream):
            yield from nearby.iterate()
            return
        with explained():
            for blob, note in _pickled(stream).toLocalIterator():
                if note is None:
                    yield pickle.loads(blob)
                else:
                    tasks.open_note(note)

    def table_in(self, data: Any) -> Table:
        return frames.table_in(self, data)

    def table_out(self, table: Table) -> Frame:
        return frames.table_out(table)

    def filesystem(self, path: str) -> FileSystem:
        return filesystem_for(self.spark, path)

    def tasks_reach(self, path: str) -> bool:
        return scheme_of(path) == "file"

    def open_files(self, path: str) -> FileSet | None:
        return SparkFileSet.at(self, self.spark, path)

    def read_parquet(self, files: Sequence[DataFile], schema: pa.Schema) -> Table:
        frame = direct.jvm_frame(self.spark, files, frames.spark_schema(schema))
        return direct.of_files(self.table_in(frame), files)

    def sql(self, purpose: str) -> SparkSql:
        return SparkSql(self, self.spark)


def _is_dealt(origin: Origin) -> bool:
    return getattr(origin.decode, "func", None) is _own_run


def _leases(*streams: Stream[Any]) -> tuple[Any, ...]:
    return tuple(lease for stream in streams for lease in stream.origin.leases)


def _pickled(stream: Stream[Any]) -> DataFrame:
    return as_rows(stream.then(zip), [PAYLOAD], tasks.Keeping())


def _collect(frame: DataFrame) -> tuple[list[Any], Ledger, int]:
    """The objects, the sum of the ledgers, and the number of tasks."""
    with explained():
        rows = frame.collect()
    ledgers = [tasks.open_note(note) for _, note in rows if note is not None]
    total: Ledger = Counter()
    for ledger in ledgers:
        total.update(ledger)
    return list(tasks.unpickled(blob for blob, _ in rows if blob is not None)), total, len(ledgers)


def _shuffled(stream: Stream[Any], partitions: int, after: Stream[Any] | None) -> Origin:
    keys = keys_for_partitions(partitions)
    sent = run_in_python(stream, tasks.write_keyed, _KEYED, keys, 1)
    if after is None:
        return Origin(sent.repartition(partitions, "key"), tasks.read_inboxes, _leases(stream), PAYLOAD)
    both = run_in_python(after, tasks.write_keyed, _KEYED, keys, 0).union(sent)
    frame = both.repartition(partitions, "key").sortWithinPartitions("turn")
    return Origin(frame, tasks.read_inboxes, _leases(stream, after), PAYLOAD)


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


def _own_run(runs: list[Sequence[Any]], batches: Iterator[pa.RecordBatch]) -> Iterator[Any]:
    for batch in batches:
        for task in batch.column(0).to_pylist():
            yield from runs[task]
