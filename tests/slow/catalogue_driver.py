"""Run by test_catalogues: one job on Spark's default heap. Arguments: its name, its size, and a folder."""

import json
import sys
import threading
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

import spark_fim as fim
from tests.rules.self_join import llr
from tests.slow.heap_driver import MB, watch_workers

AT_ONCE = 500_000
PRODUCTS, CHECKED = 1_000_000, [0, 3, 700, 5000, 90_000, 999_999]
RULES_PER_ITEM, CARTS = 100, 100_000


def write(folder, number, **columns):
    lists = {n: pa.FixedSizeListArray.from_arrays(c.ravel(), c.shape[1]) for n, c in columns.items() if c.ndim == 2}
    table = pa.table(columns | {name: column.cast(pa.list_(pa.int32())) for name, column in lists.items()})
    pq.write_table(table, f"{folder}/{number}.parquet")


def rules_of(numbers):
    """Rule n leads from item n // 100, and for every third one item 0 too, to an item and with figures of its own."""
    first = numbers // RULES_PER_ITEM
    return {
        "antecedent": np.column_stack([first, first * (numbers % 3 != 0)]),
        "consequent": (numbers * 7919 % 50_021)[:, None],
        "confidence": numbers * 104_729 % 1009 / 1009,
        "lift": 1 + numbers / 1e8,
    }


def recommend(spark, size, folder):
    for start in range(0, size, AT_ONCE):
        write(folder, start, **rules_of(np.arange(start, min(start + AT_ONCE, size))))
    drawn = ", ".join(f"CAST(pmod(xxhash64(id, {at}), {size // RULES_PER_ITEM}) AS INT)" for at in range(4))
    carts = spark.range(CARTS).selectExpr("id", f"array(CAST(id % 2 AS INT), {drawn}) AS items")
    yield
    rows = fim.recommend(spark.read.parquet(folder), carts).selectExpr("id", "items", "recommendations.item").collect()
    assert [row.id for row in rows] == list(range(CARTS))
    for _, cart, offered in rows[::499]:
        own = rules_of((np.array(cart)[:, None] * RULES_PER_ITEM + np.arange(RULES_PER_ITEM)).ravel())
        order = np.lexsort((-own["lift"], -own["confidence"]))
        items = own["consequent"][order[np.isin(own["antecedent"][order], cart).all(axis=1)], 0].tolist()
        assert offered == [item for item in dict.fromkeys(items) if item not in cart][:5]


def partners(spark, size, folder, **options):
    """Ten draws a basket from a Zipf catalogue, of which two are a product and the one that goes with it."""
    draw, singles, together = np.random.default_rng(0), np.zeros(PRODUCTS), np.zeros((len(CHECKED), PRODUCTS))
    for start in range(0, size, AT_ONCE):
        baskets = (np.exp(draw.random((AT_ONCE, 10)) * np.log(PRODUCTS + 1)) - 1).astype(np.int32)
        baskets[:, 0] = draw.integers(PRODUCTS, size=AT_ONCE)
        baskets[:, 1] = baskets[:, 0] ^ 1
        baskets.sort(axis=1)
        write(folder, start, items=baskets, buyer=draw.integers(size // 10, size=AT_ONCE))
        is_first = np.diff(baskets, axis=1, prepend=-1) != 0
        singles += np.bincount(baskets[is_first], minlength=PRODUCTS)
        for own, item in zip(together, CHECKED, strict=True):
            own += np.bincount(baskets[is_first & (baskets == item).any(axis=1)[:, None]], minlength=PRODUCTS)
    yield
    found = fim.partners(spark.read.parquet(folder), **options)
    assert found.where("rank = 1").count() > 0.99 * np.count_nonzero(singles > 10)
    rows = found.where(found.antecedent[0].isin(CHECKED)).orderBy("rank").collect()
    for own, item in zip(together, CHECKED, strict=True):
        others = np.flatnonzero((own >= 2) & (own * size >= singles[item] * singles)).tolist()
        best = sorted((-llr(own[at], singles[item], singles[at], size), -own[at], at) for at in others if at != item)
        assert [row.consequent[0] for row in rows if row.antecedent == [item]] == [at for *_, at in best[:10]]


def customers(spark, size, folder):
    return partners(spark, size, folder, customer_col="buyer")


def main(job, size, folder):
    spark = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false").getOrCreate()
    next(steps := globals()[job](spark, int(size), folder))
    threading.Thread(target=watch_workers, args=[peaks := [0]], daemon=True).start()
    start = time.monotonic()
    next(steps, None)
    print(json.dumps({"worker_mb": max(peaks) // MB, "seconds": round(time.monotonic() - start)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
