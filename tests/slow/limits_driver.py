"""Run by test_limits: one job on Spark's default heap, in a new session. Arguments: its name, and its scale."""

import json
import random
import sys
import threading
import time

import numpy as np
import pyarrow as pa
import pytest
from pyspark.sql import SparkSession

import spark_fim as fim
from tests.slow.heap_driver import MB, watch_workers

EACH_LACKS_ONE = [[item for item in range(40) if item != row] for row in range(40)]


def urls(spark, scale):
    url = "rpad(concat('https://shop.example/', id, '/', n), 200, 'x')"
    items = f"concat(array('a', 'b'), transform(sequence(1, 5), n -> {url})) AS items"
    assert fim.mine(spark.range(100_000 * scale).selectExpr(items), 0.01).itemsets.count() == 3


def refused(**options):
    with pytest.raises(fim.LimitError, match="max_itemsets=100,000,000"):
        fim.mine(EACH_LACKS_ONE, **options)


def closed(spark, scale):
    refused(min_support=0.5, kind="closed")


def maximal(spark, scale):
    refused(min_support=0.5, kind="maximal")


def closed_at_1(spark, scale):
    refused(min_count=1, kind="closed")


def rules(spark, scale):
    with pytest.raises(fim.LimitError, match="max_rules=500,000,000"):
        fim.mine([list(range(21))] * 5, min_count=5).rules(0.5, max_consequent=None)


def empty(spark, scale):
    draw = random.Random(0)
    with pytest.warns(fim.FimWarning, match="top support"):
        result = fim.mine([draw.sample(range(300), 60) for _ in range(3000 * scale)], 0.3, min_length=8)
    assert result.report.itemsets == 0


def long_baskets(spark, scale):
    result = fim.mine([np.arange(100_000 * scale)[::-1].tolist()] * 2, min_count=2, kind="closed")
    assert result.itemsets.selectExpr("size(items)", "freq").collect() == [(100_000 * scale, 2)]


def many_itemsets(spark, scale):
    """A million triples for each unit of scale, in baskets that each hold one of 216 runs of three items."""
    triples = np.stack(np.unravel_index(np.arange(10**6 * scale), (216,) * 3), axis=1) * 3 + np.arange(3)
    asked = pa.table({"items": pa.FixedSizeListArray.from_arrays(triples.astype(np.int32).ravel(), 3)})
    baskets = spark.range(216_000).selectExpr(
        "sequence(CAST(id % 216 * 3 AS INT), CAST(id % 216 * 3 + 2 AS INT)) AS items"
    )
    sums = fim.count(asked, baskets).selectExpr("count(*)", "sum(freq)").first()
    assert sums == (len(triples), 1000 * np.count_nonzero((np.diff(triples) == 1).all(axis=1)))


def one_customer(spark, scale):
    """Of 2M baskets for each unit of scale, one customer has nine in ten."""
    baskets = spark.range(2_000_000 * scale).selectExpr(
        "IF(id % 10 = 0, id, -1) AS who", "array(0, 1, 2 + id % 3) AS items"
    )
    result = fim.mine(baskets, 0.5, customer_col="who")
    assert [row.customers for row in result.itemsets.collect()] == [200_000 * scale + 1] * 3


def main(job, scale):
    spark = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false").getOrCreate()
    fim.mine([[1, 2], [1]], min_count=1, kind="closed").rules(0.5).count()
    threading.Thread(target=watch_workers, args=[peaks := [0]], daemon=True).start()
    start = time.monotonic()
    globals()[job](spark, int(scale))
    print(json.dumps({"worker_mb": max(peaks) // MB, "seconds": round(time.monotonic() - start, 1)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
