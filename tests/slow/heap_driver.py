"""Run by test_heap: one job on Spark's default heap. Arguments: its name, a folder, and the kind of session."""

import json
import sys
import threading
import time
from contextlib import suppress

import numpy as np
import psutil
import pyarrow as pa
from pyspark.sql import SparkSession

import spark_fim as fim
from spark_fim.runners.choice import spark_runner

MB = 1 << 20


def noise(size, seed):
    return np.random.default_rng(seed).integers(256, size=size, dtype=np.uint8)


def deal(spark, folder, megabytes=1200):
    """The driver's objects, as from a large pandas frame."""
    sums = spark_runner(spark).deal([noise(12 * MB, n) for n in range(megabytes // 12)], 2).map(np.sum).collect()
    return len(sums) == megabytes // 12 and sums[-1] == noise(12 * MB, len(sums) - 1).sum()


def deal_some(spark, folder):
    return deal(spark, folder, 144)


def collect(spark, folder):
    got = spark_runner(spark).deal(range(100), 4).map(noise, 12 * MB).collect()
    return len(got) == 100 and all(np.array_equal(got[n], noise(12 * MB, n)) for n in (0, 50, 99))


def shuffle(spark, folder):
    sent = spark_runner(spark).deal([0, 1], 2).map(lambda n: (n, noise(150 * MB, n)))
    return sent.shuffle(2).map(lambda inbox: sum(map(len, inbox.pieces))).collect() == [150 * MB] * 2


def long_items(spark, folder):
    """65,535 itemsets that are 1 GB as strings, from 32 kB of input."""
    with fim.mine([[f"{n:02000d}" for n in range(16)]] * 2, min_count=2) as result:
        return result.itemsets.selectExpr("sum(size(items))").first()[0] == 16 * 2**15


def long_rows(spark, folder):
    """10,000 rows, which Spark 3 would send as one batch of 1.2 GB."""
    rows = spark.range(0, 10_000, 1, 1).selectExpr("array('a', repeat(CAST(id % 10 AS STRING), 120000)) AS items")
    return sum(spark_runner(spark).table_in(rows).batches().map(len).collect()) == 10_000


def checkpoint(spark, folder):
    made = spark_runner(spark).deal(range(60), 2).map(lambda n: (n, pa.array(noise(20 * MB, n))))
    return sum(spark_runner(spark).store(made, 2, folder).field(1).map(len).collect()) == 1200 * MB


def store(spark, folder):
    return checkpoint(spark, None)


def watch_workers(peaks):
    while True:
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                peaks.append(child.memory_info().rss if child.name().startswith("python") else 0)
        time.sleep(0.05)


def main(job, folder, kind):
    builder = SparkSession.builder.config("spark.ui.enabled", "false")
    if kind == "connect":
        builder = builder.remote("local[2]").config("spark.connect.grpc.binding.address", "127.0.0.1")
    else:
        builder = builder.master("local[2]" if kind == "classic" else "local-cluster[2,1,1024]")
    spark = builder.getOrCreate()
    threading.Thread(target=watch_workers, args=[peaks := [0]], daemon=True).start()
    start, is_right = time.monotonic(), bool(globals()[job](spark, folder))
    print(json.dumps({"right": is_right, "worker_mb": max(peaks) // MB, "seconds": round(time.monotonic() - start)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
