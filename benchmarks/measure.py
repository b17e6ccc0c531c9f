"""Timing, peak memory, and the contestants."""

import os
import statistics
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import psutil
from pyspark.ml.fpm import FPGrowth

import spark_fim as fim

_SLOW_SECONDS = 45


@dataclass
class Timed:
    seconds: float
    answer: Any


def timed(work, repeats=3):
    """The median of three runs after one to warm up. Work that takes over 45 s runs once, as JIT hardly matters."""
    runs = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        answer = work()
        runs.append(time.perf_counter() - start)
        if runs[-1] > _SLOW_SECONDS:
            return Timed(runs[-1], answer)
    return Timed(statistics.median(runs[1:] or runs), answer)


def sums(itemsets):
    return tuple(itemsets.selectExpr("count(*)", "sum(freq)", "sum(size(items))").collect()[0])


def ours(frame, **options):
    with fim.mine(frame, **options) as result:
        return sums(result.itemsets)


def mllib_model(frame, min_count, baskets, **params):
    """Half a basket below the count, so that MLlib's rounding up lands on it. More partitions only slow it."""
    cores = frame.sparkSession.sparkContext.defaultParallelism
    return FPGrowth(minSupport=(min_count - 0.5) / baskets, numPartitions=cores, **params).fit(frame)


def mllib(frame, min_count, baskets):
    return sums(mllib_model(frame, min_count, baskets).freqItemsets)


def same(*answers):
    if any(answer != answers[0] for answer in answers):
        raise SystemExit(f"The answers differ: {answers}")


@dataclass
class Peak:
    worker_mb: int = 0  # The largest Python worker's resident size.
    heap_mb: int = 0  # The JVM's old generation, which is what outlives a task's garbage.


@contextmanager
def peak_memory(spark, *, workers=True):
    jvm = spark.sparkContext._jvm
    jvm.System.gc()
    (old,) = [
        pool for pool in jvm.java.lang.management.ManagementFactory.getMemoryPoolMXBeans() if "Old" in pool.getName()
    ]
    old.resetPeakUsage()
    peak, done = Peak(), threading.Event()

    def watch():
        while workers and not done.wait(0.1):
            for child in psutil.Process(os.getpid()).children(recursive=True):
                with suppress(psutil.Error):
                    if "pyspark.daemon" in child.cmdline():
                        peak.worker_mb = max(peak.worker_mb, child.memory_info().rss >> 20)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()
        peak.heap_mb = old.getPeakUsage().getUsed() >> 20


def versus(case, mine, peer, peer_name, **more):
    """A row of results. `mine` and `peer` are seconds."""
    return {
        "case": case,
        "ours s": round(mine, 2),
        "peer": peer_name,
        "peer s": round(peer, 2),
        "ratio": round(peer / mine, 2),
        **more,
    }
