"""MLlib's side, at its best number of partitions."""

from functools import cache, partial
from typing import NamedTuple

from pyspark.ml.fpm import FPGrowth

from benchmarks.data import FOLDER
from benchmarks.measure import LONG_SECONDS, Timed, once, peak_memory, timed
from benchmarks.work import CONFIDENCE, sums

PATIENCE_SECONDS = 15  # Outside the standard cases, a run this long is not repeated.
_OUTPUT = str(FOLDER / "mllib-output")


class Tuned(NamedTuple):
    run: Timed
    partitions: int
    heap_mb: int


def support(min_count, baskets):
    """Half a basket below the count, so that MLlib's rounding up lands on it."""
    return (min_count - 0.5) / baskets


def fit(frame, min_support, partitions):
    return FPGrowth(minSupport=min_support, minConfidence=CONFIDENCE, numPartitions=partitions).fit(frame)


def warm_up(frame, _min_count):
    fit(frame, 0.15, 2).freqItemsets.write.mode("overwrite").parquet(_OUTPUT)


@cache
def tuned(spark, case):
    """Mines and writes Parquet, with one partition or one for each core. More only slow it."""
    frame = case.input.read(spark)
    min_support = support(case.min_count, frame.count())

    def work(partitions):
        fit(frame, min_support, partitions).freqItemsets.write.mode("overwrite").parquet(_OUTPUT)

    with peak_memory(spark, workers=False) as peak:  # Watching processes would take time from it.
        if case.tuned_on:
            best = tuned(spark, case.tuned_on).partitions
            run = timed(partial(work, best), long_seconds=PATIENCE_SECONDS)
        else:
            trials = {count: once(partial(work, count)) for count in {1, spark.sparkContext.defaultParallelism}}
            best = min(trials, key=lambda count: trials[count].seconds)
            runs = [
                trials[best],
                *(once(partial(work, best)) for _ in range(2 * (trials[best].seconds < LONG_SECONDS))),
            ]
            run = sorted(runs, key=lambda each: each.seconds)[len(runs) // 2]
    return Tuned(run._replace(answer=sums(spark.read.parquet(_OUTPUT))), best, peak.heap_mb)
