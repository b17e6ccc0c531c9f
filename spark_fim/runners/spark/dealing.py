"""The driver's objects on their way to the tasks. A few travel in the plan. Of many, each task gets only its own."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, count, groupby
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from spark_fim.runners.dealing import even_runs
from spark_fim.runners.spark import cluster, internals, tasks
from spark_fim.runners.spark.cells import SENT
from spark_fim.runners.spark.origin import Origin, united
from spark_fim.runners.spark.shuffling import keys_for_partitions
from spark_fim.runners.spark.storage import folder_for_tasks
from spark_fim.runners.spark.tasks import NOTE, PAYLOAD

_PLAN_BYTES = 1 << 24
_WASTED_BYTES = 1 << 25  # That all tasks together get and do not use. A shuffle would take longer.
_BUNDLE_BYTES = 1 << 24
_OLD_UPLOAD_BYTES = 1 << 26  # Older servers take any smaller table in the plan, whose size is limited.
_COLUMNS = f"key int, place long, {PAYLOAD} binary"

Row = tuple[int, int, bytes]


def in_the_plan(spark: SparkSession, objects: Sequence[Any], task_count: int) -> Origin:
    numbers = spark.range(0, task_count, 1, task_count)
    return Origin(numbers, partial(_own_run, even_runs(objects, task_count)), is_dealt=True)


def dealt(spark: SparkSession, objects: Sequence[Any], task_count: int) -> Origin:
    rows = _rows(objects, task_count)
    first = _bundle(rows, min(_PLAN_BYTES, _WASTED_BYTES // max(task_count - 1, 1)))
    if (following := next(rows, None)) is None:
        return in_the_plan(spark, objects, task_count)
    rows = chain(first, [following], rows)
    if local := folder_for_tasks(spark):
        return _in_files(spark, rows, task_count, *local)
    frame = _uploaded(spark, rows)
    frame = frame.repartition(task_count, "key").sortWithinPartitions("place")
    frame = frame.selectExpr(PAYLOAD, f"CAST(NULL AS BINARY) AS {NOTE}")
    return Origin(frame, partial(tasks.read_rows, SENT, False), has_cells=True, is_large=True, is_dealt=True)


def _own_run(runs: list[Sequence[Any]], batches: Iterator[pa.RecordBatch]) -> Iterator[Any]:
    for batch in batches:
        for task in batch.column(0).to_pylist():
            yield from runs[task]


def _in_files(spark: SparkSession, rows: Iterator[Row], task_count: int, folder: str, token: object) -> Origin:
    runs: dict[int, Sequence[str]] = dict.fromkeys(keys_for_partitions(task_count), ())
    for key, own in groupby(rows, lambda row: row[0]):
        runs[key] = [path := f"{folder}/{key}"]
        with open(path, "wb") as file:
            for _, _, cell in own:
                file.write(len(cell).to_bytes(4, "little") + cell)
    numbers = spark.range(0, task_count, 1, task_count)
    return Origin(numbers, partial(_own_file, [*runs.values()], token), is_dealt=True)


def _own_file(runs: list[Sequence[str]], _token: object, batches: Iterator[pa.RecordBatch]) -> Iterator[Any]:
    for path in _own_run(runs, batches):
        with open(path, "rb") as file:
            yield from SENT.objects(iter(lambda: file.read(int.from_bytes(file.read(4), "little")), b""))


def _rows(objects: Sequence[Any], task_count: int) -> Iterator[Row]:
    places = count()
    for key, run in zip(keys_for_partitions(task_count), even_runs(objects, task_count), strict=True):
        for each in run:
            yield from ((key, next(places), cell.as_py()) for cell in SENT.cells(each))


def _bundle(rows: Iterator[Row], size: int) -> list[Row]:
    """The next rows, until they pass this size."""
    bundle = []
    while size >= 0 and (row := next(rows, None)):
        bundle.append(row)
        size -= len(row[2])
    return bundle


def _uploaded(spark: SparkSession, rows: Iterator[Row]) -> DataFrame:
    if not (context := internals.spark_context(spark)):
        # One table would make tasks too large for the heap.
        size = _OLD_UPLOAD_BYTES if cluster.version(spark).startswith(("3.", "4.0.", "4.1.")) else _BUNDLE_BYTES
        tables = (spark.createDataFrame(bundle, _COLUMNS) for bundle in iter(partial(_bundle, rows, size), []))
        return united(tables)
    # `parallelize` would hold all the rows on the heap. A broadcast can spill, and only one task asks for each.
    bundles = map(context.broadcast, iter(partial(_bundle, rows, _BUNDLE_BYTES), []))
    parts = [context.parallelize([0], 1).flatMap(lambda _, own=bundle: own.value) for bundle in bundles]
    return spark.createDataFrame(context.union(parts), _COLUMNS, verifySchema=False)
