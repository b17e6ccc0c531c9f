"""The session, timing and peak memory."""

import os
import statistics
import sys
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import psutil

_SHORT_SECONDS, LONG_SECONDS = 10, 45
_JAVA_OPTIONS = "spark.driver.extraJavaOptions"
BEST_FOR_MLLIB = {
    _JAVA_OPTIONS: "-XX:+UseParallelGC",
    "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
}


def start_session(memory, master="local[*]", *, connect=False, conf=None):
    """MLlib's best settings serve both sides. Nothing here is chosen for us."""
    from pyspark.sql import SparkSession  # The one-machine peers time with this module too.

    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    config = {
        "spark.driver.memory": memory,
        **BEST_FOR_MLLIB,
        # Otherwise whichever runs meet a growing heap pay for its new pages, which can double a short one.
        _JAVA_OPTIONS: f"{BEST_FOR_MLLIB[_JAVA_OPTIONS]} -Xms{memory} -XX:+AlwaysPreTouch",
        "spark.log.level": "ERROR",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    if connect:
        config["spark.connect.grpc.binding.address"] = "127.0.0.1"
    builder = SparkSession.builder.remote(master) if connect else SparkSession.builder.master(master)
    return builder.config(map=config | (conf or {})).getOrCreate()


class Timed(NamedTuple):
    seconds: float
    answer: Any


def once(work):
    start = time.perf_counter()
    answer = work()
    return Timed(time.perf_counter() - start, answer)


def timed(work, repeats=3, long_seconds=LONG_SECONDS):
    """The median of three runs, after one to warm up if it is short. Long work runs once."""
    first = once(work)
    if first.seconds > long_seconds:
        return first
    runs = [] if first.seconds < _SHORT_SECONDS else [first]
    runs += [once(work) for _ in range(repeats - len(runs))]
    return Timed(statistics.median(run.seconds for run in runs), first.answer)


def in_turns(*works, rounds=5):
    """The median of each, after a round to warm up. Taking turns keeps a drifting machine out of a close ratio."""
    _, *runs = ([once(work) for work in works] for _ in range(rounds + 1))
    return [Timed(statistics.median(run.seconds for run in own), own[0].answer) for own in zip(*runs, strict=True)]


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
        "ours s": round(mine, 3),
        "peer": peer_name,
        "peer s": round(peer, 2),
        "ratio": round(peer / mine, 2),
        **more,
    }
