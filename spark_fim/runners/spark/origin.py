"""Where a Spark stream's objects come from."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import partial, reduce
from typing import Any, NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql.types import ArrayType, BinaryType, StructField, StructType

from spark_fim.runners.spark import tasks
from spark_fim.runners.spark.cells import SENT, Form
from spark_fim.runners.spark.cluster import limits_batches_by_rows_only
from spark_fim.runners.spark.requirements import without_pandas_warning
from spark_fim.runners.spark.shipping import shipped
from spark_fim.runners.spark.tasks import NOTE, PAYLOAD
from spark_fim.runners.stream import Stream
from spark_fim.runners.task import Step


class Origin(NamedTuple):
    frame: DataFrame
    decode: Step  # From the frame's Arrow batches to objects.
    leases: tuple[Any, ...] = ()  # Of the kept data that the frame reads.
    has_cells: bool = False  # Whether the objects are cells that the JVM holds.
    is_large: bool = False  # Whether a task gets many megabytes of cells.
    nearby: Stream[Any] | None = None  # The same objects on the driver's threads, if a job would cost more than they.
    is_dealt: bool = False
    is_shuffled: bool = False
    is_stored: bool = False

    def input(self) -> DataFrame:
        """The frame as Python should get it."""
        if not self.has_cells or not (self.is_large or limits_batches_by_rows_only(self.frame.sparkSession)):
            return self.frame
        others = ["task", "turn", NOTE] if self.is_shuffled else [NOTE]
        # Padding each blob with null rows keeps a batch of 10,000 rows near 8 MB. Spark 4's batches of 64 MB
        # take twice as long to read, since each gets fresh pages from the operating system.
        padding = f"array_repeat(CAST(NULL AS BINARY), CAST(coalesce(length({PAYLOAD}), 0) / 800 AS INT))"
        return self.frame.selectExpr(f"explode(concat(array({PAYLOAD}), {padding})) AS {PAYLOAD}", *others)


def on_the_driver(stream: Stream[Any]) -> Stream[Any] | None:
    nearby = stream.origin.nearby
    return nearby and replace(nearby, steps=(*nearby.steps, *stream.steps))


def with_nearby(stream: Stream[Any], nearby: Stream[Any]) -> Stream[Any]:
    """For a small input. `nearby` has the same steps as the stream."""
    return replace(stream, origin=stream.origin._replace(nearby=replace(nearby, steps=())))


def run_in_python(stream: Stream[Any], write: Any, schema: StructType, *arguments: Any) -> DataFrame:
    """The frame that `write(steps, *arguments, batches)` makes in each task."""
    origin: Origin = stream.origin
    with without_pandas_warning():
        return origin.input().mapInArrow(shipped(partial(write, (origin.decode, *stream.steps), *arguments)), schema)


def binary_columns(*names: str) -> list[StructField]:
    return [StructField(name, BinaryType()) for name in names]


def as_rows(stream: Stream[Any], columns: list[str], form: Form) -> DataFrame:
    """A stream of tuples as cells, a column for each field."""
    fields = [StructField(name, ArrayType(BinaryType()) if form.in_lists else BinaryType()) for name in columns]
    return run_in_python(stream, tasks.write_rows, StructType([*fields, *binary_columns(NOTE)]), [*columns, NOTE], form)


def pickled_rows(stream: Stream[Any]) -> DataFrame:
    return as_rows(stream.then(zip), [PAYLOAD], SENT)


def united(frames: Iterable[DataFrame]) -> DataFrame:
    return reduce(lambda one, other: one.union(other), frames)


def of_pickles(frame: DataFrame, leases: tuple[Any, ...]) -> Origin:
    return Origin(frame, partial(tasks.read_rows, SENT, True), leases, has_cells=True)


def leases_of(*streams: Stream[Any]) -> tuple[Any, ...]:
    return tuple(lease for stream in streams for lease in stream.origin.leases)
