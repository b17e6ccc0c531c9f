"""Where the time goes, beside what Spark alone needs to move the same rows."""

import statistics
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql.types import ArrayType, DoubleType, IntegerType, LongType, StructField, StructType

import spark_fim as fim
from benchmarks import data
from benchmarks.measure import once, timed
from benchmarks.work import sums

_BATCH_ROWS = 50_000
_ITEMSETS = StructType(
    [
        StructField("items", ArrayType(IntegerType(), containsNull=False), nullable=False),
        StructField("freq", LongType(), nullable=False),
        StructField("support", DoubleType(), nullable=False),
    ]
)


def _drain(batches):
    yield pa.RecordBatch.from_pydict({"rows": [sum(batch.num_rows for batch in batches)]})


def rows_in(frame):
    """Only moves the baskets from the JVM to Python."""
    return frame.mapInArrow(_drain, "rows long").collect()


def _repeat(rows, length, batches):
    offsets = (np.arange(_BATCH_ROWS + 1) * length).astype(np.int32)
    lists = pa.ListArray.from_arrays(offsets, np.zeros(offsets[-1], np.int32))
    batch = pa.RecordBatch.from_arrays([lists, np.ones(_BATCH_ROWS, np.int64), np.ones(_BATCH_ROWS)], _ITEMSETS.names)
    for _ in batches:
        yield from (batch.slice(0, rows - start) for start in range(0, rows, _BATCH_ROWS))


def _rows_out(spark, rows, items):
    """Only hands the JVM as many rows and items as the answer has, from one batch."""
    tasks = spark.sparkContext.defaultParallelism
    return sums(spark.range(0, tasks, 1, tasks).mapInArrow(partial(_repeat, rows // tasks, items / rows), _ITEMSETS))


def _by_pass(frame, min_count):
    with fim.mine(frame, min_count=min_count) as result:
        listing = once(lambda: sums(result.itemsets))
        return {each.name: each.seconds for each in result.report.passes} | {"list": listing.seconds}, listing.answer


def passes(spark):
    """The seconds of each pass on the standard cases and on 5M tall baskets."""
    for case in (*data.STANDARD, data.TALLER):
        frame = case.input.read(spark)
        runs, ((rows, _, items), *_) = zip(*(_by_pass(frame, case.min_count) for _ in range(5)), strict=True)
        seconds = {name: statistics.median(run[name] for run in runs) for name in runs[0]}
        seconds["bare rows in"] = timed(partial(rows_in, frame)).seconds
        seconds["bare rows out"] = timed(partial(_rows_out, spark, rows, items)).seconds
        yield {"case": case.title} | {name: round(each, 2) for name, each in seconds.items()}
