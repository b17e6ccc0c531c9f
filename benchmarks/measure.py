"""Timing, peak memory, and the contestants."""

import os
import statistics
import sys
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import psutil
from pyspark.ml.fpm import FPGrowth
from pyspark.sql import SparkSession

import spark_fim as fim

_SHORT_SECONDS, _LONG_SECONDS = 10, 45


def start_session(memory, master="local[*]", *, connect=False):
    """MLlib's best settings serve both sides. Nothing here is chosen for us."""
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    config = {
        "spark.driver.memory": memory,
        "spark.driver.extraJavaOptions": "-XX:+UseParallelGC",
        "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
        "spark.log.level": "ERROR",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    if connect:
        config["spark.connect.grpc.binding.address"] = "127.0.0.1"
    builder = SparkSession.builder.remote(master) if connect else SparkSession.builder.master(master)
    return builder.config(map=config).getOrCreate()


@dataclass
class Timed:
    seconds: float
    answer: Any


def timed(work, repeats=3):
    """The median of three runs, after one to warm up if it is short. Work of about a minute or more runs once."""
    runs = []
    while len(runs) < repeats + (not runs or runs[0] < _SHORT_SECONDS):
        start = time.perf_counter()
        answer = work()
        runs.append(time.perf_counter() - start)
        if runs[-1] > _LONG_SECONDS:
            return Timed(runs[-1], answer)
    return Timed(statistics.median(runs[-repeats:]), answer)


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
