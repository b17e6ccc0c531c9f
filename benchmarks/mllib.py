"""MLlib's side, at its best number of partitions."""

from functools import cache, partial
from typing import NamedTuple

from pyspark.ml.fpm import FPGrowth

from benchmarks.measure import LONG_SECONDS, Timed, once, peak_memory, timed
from benchmarks.work import CONFIDENCE, sums

PATIENCE_SECONDS = 15  # Outside the standard cases, a run this long is not repeated.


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
    sums(fit(frame, 0.15, 2).freqItemsets)


@cache
def tuned(spark, case):
    """Tries one partition and one for each core. More only slow it, since each gets a copy of most baskets."""
    frame = case.input.read(spark)
    min_support = support(case.min_count, frame.count())

    def work(partitions):
        return sums(fit(frame, min_support, partitions).freqItemsets)

    with peak_memory(spark, workers=False) as peak:  # Watching processes would take time from it.
        if case.tuned_on:
            best = tuned(spark, case.tuned_on).partitions
            run = timed(partial(work, best), long_seconds=PATIENCE_SECONDS)
        else:
            trials = {count: once(partial(work, count)) for count in {1, spark.sparkContext.defaultParallelism}}
            best = min(trials, key=lambda count: trials[count].seconds)
            run = trials[best] if trials[best].seconds > LONG_SECONDS else timed(partial(work, best))
    return Tuned(run, best, peak.heap_mb)
