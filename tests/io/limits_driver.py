"""Run by test_limits: one large input on Spark's default heap. Arguments: its name, a folder, and its scale."""

import json
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

import spark_fim as fim
from tests.slow.heap_driver import MB, watch_workers

LONG = {"basket_col": "order", "item_col": "item"}


def write(folder, parts, columns_of):
    for part in range(parts):
        pq.write_table(pa.table(columns_of(part)), folder / f"{part}.parquet", compression="zstd")


def pairs_in(result):
    return {tuple(row["items"]): row["freq"] for row in result.itemsets.collect()}


def one_key(spark, folder, scale, **reading):
    """4M lines for each unit of scale. Nine in ten are order 0's, and the other orders are items 0 and 1."""

    def lines(part):
        line = np.arange(4_000_000) + part * 4_000_000
        order, item = np.where(line % 10, 0, line // 20 + 1), np.where(line % 10, line % 4999, line // 10 % 2)
        return {"order": order, "item": item, "who": order % 1000, "paid": np.full(len(line), 0.25)}

    write(folder, scale, lines)
    yield
    result = fim.mine(fim.read_baskets(spark, folder, **LONG, **reading), 0.5, **reading)
    assert pairs_in(result) == dict.fromkeys([(0,), (1,), (0, 1)], 200_000 * scale + 1)
    yield result


def one_key_with_values(spark, folder, scale):
    return one_key(spark, folder, scale, customer_col="who", value_col="paid")


def onehot(spark, folder, scale):
    """10,000 columns, and 1,000 rows for each unit of scale."""
    with open(folder / "flags.csv", "wb") as file:
        file.write(",".join(f"item {n}" for n in range(10_000)).encode() + b"\n")
        for row in range(1000 * scale):
            line = np.tile(np.frombuffer(b"0,", np.uint8), 10_000)
            line[[0, 2, *(2 * (2 + (row * 17 + np.arange(20)) % 9998))]], line[-1] = ord("1"), ord("\n")
            file.write(line.tobytes())
    yield
    result = fim.mine(fim.read_baskets(spark, folder), 0.5)
    assert pairs_in(result) == dict.fromkeys([("item 0",), ("item 1",), ("item 0", "item 1")], 1000 * scale)
    yield result


def urls(spark, folder, scale):
    """100,000 orders for each unit of scale, of two common items and five 200-byte URLs seen once."""

    def lines(part):
        line = np.arange(700_000) + part * 700_000
        url = pc.utf8_rpad(
            pc.binary_join_element_wise("https://shop.example/", pa.array(line).cast("string"), ""), 200, "x"
        )
        return {"order": line // 7, "item": pc.if_else(line % 7 < 2, pa.array(line % 7).cast("string"), url)}

    write(folder, scale, lines)
    yield
    result = fim.mine(fim.read_baskets(spark, folder, **LONG), 0.01)
    assert pairs_in(result) == dict.fromkeys([("0",), ("1",), ("0", "1")], 100_000 * scale)
    yield result


def unknown_size(spark, folder, scale):
    """4M scattered lines for each unit of scale, from a frame that Spark cannot size. They are read once."""
    orders, read = 1_000_000 * scale, spark.sparkContext.accumulator(0)

    def counted(batches):
        for batch in batches:
            read.add(batch.num_rows)
            yield batch

    lines = spark.range(4 * orders).selectExpr(f"id % {orders} AS `order`", f"id DIV {2 * orders} AS item")
    lines = lines.mapInArrow(counted, lines.schema).join(spark.range(1).toDF("one").hint("broadcast"))
    lines = lines.unionByName(spark.createDataFrame(spark.sparkContext.emptyRDD(), lines.schema))
    yield
    result = fim.mine(lines, 0.5, **LONG)
    assert pairs_in(result) == dict.fromkeys([(0,), (1,), (0, 1)], orders)
    assert read.value == 4 * orders
    yield result


def folders(spark, folder, scale):
    """4M lines in a key=value folder for each unit of scale. Opening them reads none."""
    for day in range(scale):
        (own := folder / f"day={day}").mkdir()
        line = np.arange(4_000_000) + day * 4_000_000
        pq.write_table(pa.table({"order": line // 4, "item": line % 2}), own / "0.parquet")
    yield
    spark.sparkContext.setJobGroup("opening", "opening")
    baskets = fim.read_baskets(spark, folder, **LONG)
    assert len(spark.sparkContext.statusTracker().getJobIdsForGroup("opening")) <= 1  # For the files' schema.
    result = fim.mine(baskets, 0.5)
    assert pairs_in(result) == dict.fromkeys([(0,), (1,), (0, 1)], 1_000_000 * scale)
    yield result


def main(job, folder, scale):
    spark = SparkSession.builder.master("local[2]").config("spark.ui.enabled", "false").getOrCreate()
    steps = globals()[job](spark, Path(folder), int(scale))
    next(steps)
    threading.Thread(target=watch_workers, args=[peaks := [0]], daemon=True).start()
    start, notes = time.monotonic(), next(steps).report.notes
    print(json.dumps({"worker_mb": max(peaks) // MB, "seconds": round(time.monotonic() - start, 1), "notes": notes}))


if __name__ == "__main__":
    main(*sys.argv[1:])
