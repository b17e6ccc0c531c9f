"""Python objects flowing through Spark tasks.

A stage is a DataFrame and the functions that each task applies to its Arrow batches. Functions added with
`then` share one Python task. Between tasks, objects travel pickled in binary columns.

Pass module-level functions, which are pickled by name. A closure would carry a copy of any kernel it names.
"""

from __future__ import annotations

import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial, reduce
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import BinaryType, IntegerType, StructField, StructType

from spark_fim.engine.session import limits_batches_by_rows_only
from spark_fim.engine.storage import Storage
from spark_fim.engine.tasks import Step, load, read_rows, write_batches, write_keyed, write_rows

_FUSED = "_spark_fim_stage"


@dataclass(frozen=True)
class Stage:
    frame: DataFrame
    steps: tuple[Step, ...] = ()

    @classmethod
    def of(cls, spark: SparkSession, objects: Sequence[Any], tasks: int) -> Stage:
        """Objects from the driver, dealt to tasks in turn."""
        return cls(spark.range(0, tasks, 1, tasks)).then(_own_share, objects, tasks)

    @classmethod
    def behind(cls, frame: DataFrame) -> Stage | None:
        """The stage whose `to_frame` made this very frame. Going on from it saves a trip through the JVM."""
        return vars(frame).get(_FUSED) if _FUSED in vars(frame) and not frame.is_cached else None

    @classmethod
    def union(cls, stages: Sequence[Stage]) -> Stage:
        if len(stages) == 1:
            return stages[0]
        return _reader(reduce(lambda a, b: a.union(b), (stage._pickled() for stage in stages)))

    def then(self, step: Callable[..., Iterable[Any]], *arguments: Any) -> Stage:
        """Apply `step(*arguments, objects)` in each task."""
        return Stage(self.frame, (*self.steps, partial(step, *arguments)))

    def to_frame(self, schema: StructType) -> DataFrame:
        """The stage's record batches as a DataFrame."""
        frame = self.frame.mapInArrow(partial(write_batches, self.steps), schema)
        vars(frame)[_FUSED] = self
        return frame

    def collect(self) -> list[Any]:
        return _collect(self._pickled())

    def iterate(self) -> Iterator[Any]:
        """Like `collect`, but the driver holds one task's objects at a time."""
        return (load(blob) for (blob,) in self._pickled().toLocalIterator())

    def store(self, storage: Storage, columns: Sequence[str]) -> Stored:
        """Keep the stage's tuples, a column for each field, so that a reader pays only for those it needs."""
        # Spark shares a cache between equal plans. The token stops two runs from freeing each other's.
        write = partial(write_rows, self.steps, columns, token=uuid.uuid4().hex)
        return Stored(storage.keep(self.frame.mapInArrow(write, _binary_columns(columns))))

    def shuffle(self, tasks: int, after: Stage | None = None) -> Stage:
        """Send each `(task, object)` to that task. With `after`, a task gets that stage's objects first."""
        schema = StructType([StructField("key", IntegerType()), *_binary_columns(["payload"])])
        keys = keys_for_partitions(tasks)
        frames = [s.frame.mapInArrow(partial(write_keyed, s.steps, keys), schema) for s in (after, self) if s]
        if after is None:
            return _reader(frames[0].repartition(tasks, "key"))
        both = frames[0].selectExpr("*", "0 AS turn").union(frames[1].selectExpr("*", "1 AS turn"))
        return _reader(both.repartition(tasks, "key").sortWithinPartitions("turn"))

    def _pickled(self) -> DataFrame:
        write = partial(write_rows, (*self.steps, zip), ["payload"])
        return self.frame.mapInArrow(write, _binary_columns(["payload"]))


@dataclass(frozen=True)
class Stored:
    frame: DataFrame

    def collect(self, column: str) -> list[Any]:
        return _collect(self.frame.selectExpr(column))

    def read(self, column: str, max_tasks: int | None = None, *, is_large: bool = False) -> Stage:
        frame = self.frame.coalesce(max_tasks) if max_tasks else self.frame
        return _reader(frame, column, select=True, is_large=is_large)


def map_batches(frame: DataFrame, schema: StructType, change: Callable[..., Any], *arguments: Any) -> DataFrame:
    """`change(*arguments, batch)` on each record batch, in the task that made the frame if it is one of ours."""
    return (Stage.behind(frame) or Stage(frame)).then(_change_batches, partial(change, *arguments)).to_frame(schema)


def _change_batches(change: Callable[[pa.RecordBatch], pa.RecordBatch], objects: Iterator[Any]) -> Iterator[Any]:
    """A reader's counts of what it left out pass through."""
    return (change(each) if isinstance(each, pa.RecordBatch) else each for each in objects)


def _binary_columns(names: Sequence[str]) -> StructType:
    return StructType([StructField(name, BinaryType()) for name in names])


def _reader(frame: DataFrame, column: str = "payload", *, select: bool = False, is_large: bool = False) -> Stage:
    if is_large or limits_batches_by_rows_only(frame.sparkSession):
        # Padding each blob with null rows keeps a batch of 10,000 rows near 8 MB. Spark 4's batches of 64 MB
        # take twice as long to read, since each gets fresh pages from the operating system.
        padding = f"array_repeat(CAST(NULL AS BINARY), CAST(length({column}) / 800 AS INT))"
        frame = frame.selectExpr(f"explode(concat(array({column}), {padding})) AS {column}")
    elif select:
        frame = frame.selectExpr(column)
    return Stage(frame).then(read_rows, column)


@cache
def keys_for_partitions(partitions: int) -> list[int]:
    """For each partition, an int that `repartition` sends to it: Spark takes Murmur3 with seed 42."""

    def rotate(words: np.ndarray, bits: int) -> np.ndarray:
        return words << np.uint32(bits) | words >> np.uint32(32 - bits)

    keys = np.arange(64 * partitions, dtype=np.uint32)
    mixed = rotate(keys * np.uint32(0xCC9E2D51), 15) * np.uint32(0x1B873593)
    mixed = (rotate(mixed ^ np.uint32(42), 13) * np.uint32(5) + np.uint32(0xE6546B64)) ^ np.uint32(4)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
        mixed = (mixed ^ mixed >> np.uint32(shift)) * np.uint32(factor)
    return np.unique(mixed.view(np.int32) % partitions, return_index=True)[1].tolist()


def _own_share(objects: Sequence[Any], tasks: int, batches: Iterator[pa.RecordBatch]) -> Iterator[Any]:
    for batch in batches:
        for task in batch.column(0).to_pylist():
            yield from objects[task::tasks]


def _collect(frame: DataFrame) -> list[Any]:
    return [load(blob) for (blob,) in frame.collect() if blob is not None]
