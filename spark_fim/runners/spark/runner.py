"""Streams as chains of `mapInArrow`, through the DataFrame API alone, so that they also run on Connect."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql import SparkSession

from spark_fim.errors import InputError
from spark_fim.runners.dealing import tasks_with_work
from spark_fim.runners.filesystem import FileSystem, scheme_of
from spark_fim.runners.parquet import DataFile
from spark_fim.runners.protocol import FileSet, Frame
from spark_fim.runners.spark import cluster, collecting, dealing, direct, frames, shuffling, tasks
from spark_fim.runners.spark.cells import STORED
from spark_fim.runners.spark.failures import explained
from spark_fim.runners.spark.files import SparkFileSet
from spark_fim.runners.spark.hadoop import filesystem_for
from spark_fim.runners.spark.internals import spark_context
from spark_fim.runners.spark.origin import (
    Origin,
    as_rows,
    leases_of,
    of_pickles,
    on_the_driver,
    pickled_rows,
    united,
    with_nearby,
)
from spark_fim.runners.spark.requirements import check_session
from spark_fim.runners.spark.sql import SparkSql
from spark_fim.runners.spark.storage import keep
from spark_fim.runners.storage import Lease, Stored
from spark_fim.runners.stream import Inbox, Next, Object, Stream
from spark_fim.runners.table import Table
from spark_fim.runners.task import Ledger
from spark_fim.runners.threads import ThreadRunner

_TASKS_PER_CORE = 4
_FEW_BATCHES = 1000
_LARGE_TASK_BYTES = 24 << 20  # For a task with less, splitting its Arrow batches costs more than it saves.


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
        check_session(spark)
        self.spark = spark

    def slots(self, input_tasks: int = 0) -> int:
        return cluster.slots(self.spark, input_tasks)

    def deal(self, objects: Sequence[Object], tasks: int | None = None) -> Stream[Object]:
        tasks = tasks_with_work(objects, self.slots()) if tasks is None else tasks
        batches = [each for each in objects[:_FEW_BATCHES] if isinstance(each, pa.RecordBatch)]
        if len(objects) == len(batches) > 0 and sum(batch.nbytes for batch in batches) <= direct.SMALL_BYTES:
            small: Stream[Object] = Stream(self, dealing.in_the_plan(self.spark, objects, tasks))
            return with_nearby(small, ThreadRunner().deal(objects, tasks))
        return Stream(self, dealing.dealt(self.spark, objects, tasks))

    def union(self, streams: Sequence[Stream[Object]]) -> Stream[Object]:
        if len(streams) == 1:
            return streams[0]
        return Stream(self, of_pickles(united(map(pickled_rows, streams)), leases_of(*streams)))

    def merge_tasks(self, stream: Stream[Object], most: int | None) -> Stream[Object]:
        origin: Origin = stream.origin
        if most is None:  # On one machine, more tasks than a few for each core only add their fixed cost.
            cores = None if origin.is_shuffled or origin.is_dealt else cluster.local_cores(self.spark)
            return self.merge_tasks(stream, cores * _TASKS_PER_CORE) if cores else stream
        if origin.is_shuffled:  # A task would have to hold all its inboxes at once.
            return Stream(self, of_pickles(pickled_rows(stream).coalesce(most), origin.leases))
        nearby = origin.nearby and origin.nearby.merge_tasks(most)
        return replace(stream, origin=origin._replace(frame=origin.frame.coalesce(most), nearby=nearby))

    def spread(self, stream: Stream[Object]) -> Stream[Object]:
        return stream

    def shuffle(
        self, stream: Stream[tuple[int, Next]], tasks: int, after: Stream[tuple[int, Any]] | None
    ) -> Stream[Inbox[Next]]:
        shuffled: Stream[Inbox[Next]] = Stream(self, shuffling.shuffled(stream, tasks, after))
        nearby = None if after else on_the_driver(stream)
        return with_nearby(shuffled, nearby.shuffle(tasks)) if nearby else shuffled

    def store(self, stream: Stream[Any], fields: int, checkpoint_dir: str | None, *, is_brief: bool = False) -> Stored:
        if nearby := on_the_driver(stream):
            return self._held_by_driver(*nearby.collect_with_ledger())
        columns = [f"field{at}" for at in range(fields)]
        with explained():
            rows, may_outlast = partial(as_rows, stream, columns), not (is_brief or stream.origin.is_dealt)
            cells_of, lease = keep(self.spark, rows, checkpoint_dir, outlasts_source=may_outlast)
        try:
            notes, ledger, task_count = collecting.collect_stored(cells_of(columns[0]))
        except BaseException:
            lease.free()
            raise
        is_large = ledger[tasks.STORED_BYTES] > _LARGE_TASK_BYTES * min(task_count, self.slots() * _TASKS_PER_CORE)

        def field(at: int) -> Stream[Any]:
            decode = partial(tasks.read_rows, STORED, False)
            return Stream(self, Origin(cells_of(columns[at]), decode, (lease,), True, is_large, is_stored=True))

        return Stored(notes, ledger, field, lease)

    def _held_by_driver(self, rows: list[Any], ledger: Ledger) -> Stored:
        def field(at: int) -> Stream[Any]:
            return self.deal([row[at] for row in rows if row[at] is not None])

        return Stored([row[0] for row in rows], ledger, field, Lease(lambda: None))

    def collect(self, stream: Stream[Object]) -> tuple[list[Object], Ledger]:
        if nearby := on_the_driver(stream):
            return nearby.collect_with_ledger()
        origin: Origin = stream.origin
        if origin.is_stored and not stream.steps:  # The JVM holds the cells already.
            return collecting.collect_stored(origin.frame)[:2]
        return collecting.collect(stream)

    def iterate(self, stream: Stream[Object]) -> Iterator[Object]:
        if nearby := on_the_driver(stream):
            yield from nearby.iterate()
        elif spark_context(self.spark):
            yield from collecting.iterate(stream)
        else:  # Connect would run every task in one job, however much they return.
            yield from stream.collect()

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
