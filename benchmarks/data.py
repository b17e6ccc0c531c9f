"""The inputs. Each is written once as Parquet under benchmarks/data, from public data or from a seed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F  # noqa: N812

import spark_fim as fim

FOLDER = Path(__file__).resolve().parent / "data"
PUBLIC = Path(__file__).resolve().parents[2] / "shared" / "data"
GROCERIES_FILE = PUBLIC / "real" / "groceries.csv"


@dataclass(frozen=True)
class Input:
    name: str
    make: Callable[[SparkSession], DataFrame]

    def path(self, spark):
        folder = FOLDER / f"{self.name}.parquet"
        if not (folder / "_SUCCESS").exists():
            self.make(spark).write.mode("overwrite").parquet(str(folder))
        return str(folder)

    def read(self, spark):
        return spark.read.parquet(self.path(spark))


@dataclass(frozen=True)
class Case:
    title: str
    input: Input
    min_count: int
    must: float | None = None  # Times faster than MLlib.
    aim: float | None = None
    tuned_on: "Case | None" = None  # MLlib keeps the settings that were best for this other case.


def fimi(file):
    def make(spark):
        return fim.read_baskets(spark, PUBLIC / "fimi" / file).selectExpr("CAST(items AS array<int>) AS items")

    return Input(file.split(".")[0], make)


def quest(name, baskets, then=lambda frame: frame, **shape):
    return Input(name, lambda spark: then(fim.generate(spark, baskets, **shape)))


def as_strings(frame, prefix="SKU-"):
    return frame.selectExpr(f"transform(items, item -> concat('{prefix}', 100000 + item * 7)) AS items")


def in_stores(frame):
    return frame.selectExpr("items", "pmod(monotonically_increasing_id(), 4) AS store")


def as_shop(frame):
    return in_stores(as_strings(frame))


def order_lines(spark, key="concat('INV-', 10000000 + number)"):
    baskets = as_strings(fim.generate(spark, 2_000_000, seed=5))
    numbered = baskets.selectExpr("monotonically_increasing_id() AS number", "items")
    return numbered.selectExpr(f"{key} AS invoice", "explode(items) AS sku")


def shuffled(lines):
    return lines.orderBy(F.xxhash64("invoice", "sku"))


def wide_vocabulary(spark):
    """1.2M baskets of 16 items drawn evenly from 100,000, where one in 8 also has one of 1,000 planted pairs."""
    drawn = ", ".join(f"CAST(pmod(xxhash64(id, {draw}), 100000) AS INT)" for draw in range(16))
    planted = "IF(id % 8 = 0, array(CAST(id % 8000 AS INT), CAST(id % 8000 + 50000 AS INT)), array())"
    return spark.range(1_200_000).selectExpr(f"array_distinct(concat(array({drawn}), {planted})) AS items")


RETAIL, CHESS = fimi("retail.dat"), fimi("chess.dat")
TALL_1M, TALL_5M, TALL_50M = (quest(f"tall-{n}m", n * 10**6) for n in (1, 5, 50))
TALL_5M_STRINGS = quest("tall-5m-strings", 5 * 10**6, partial(as_strings, prefix="PRODUCT-0"))  # 15 bytes each.
ORDER_LINES = {
    "in order": Input("lines-in-order", order_lines),
    "shuffled": Input("lines-shuffled", lambda spark: shuffled(order_lines(spark))),
    "shuffled, integer keys": Input("order-lines", lambda spark: shuffled(order_lines(spark, "number"))),
}
WIDE_VOCABULARY = Input("wide-vocabulary", wide_vocabulary)

GROCERIES = Input("groceries", lambda spark: in_stores(fim.read_baskets(spark, GROCERIES_FILE)))

T10 = Case("T10I4D100K, 10", fimi("T10I4D100K.dat"), 10, 30, 50)
TALL = Case("tall, 1M at 0.1%", TALL_1M, 1000, 160, 300, tuned_on=T10)
TALLER = Case("tall, 5M at 0.1%", TALL_5M, 5000)
TALLER_STRINGS = Case("the same, 15-byte strings", TALL_5M_STRINGS, 5000)
TINY = Case("tiny: 20 baskets", quest("tiny", 20, items=12, patterns=5, basket_length=3, pattern_length=2, seed=1), 3)
DENSE = [
    Case("chess, 1279", CHESS, 1279, 5, 10),
    Case("mushroom, 407", fimi("mushroom.dat"), 407, 5, 10),
    Case("connect, 47290", fimi("connect.dat.gz"), 47290, 5, 10),
]
SPARSE = [Case("retail, 18", RETAIL, 18, 30, 50), T10]
STANDARD = [*SPARSE, Case("BMS-WebView-2, 8", fimi("BMS-WebView-2.dat"), 8, 5, 10), *DENSE, TALL]


def shape(title, name, baskets, min_count, then=lambda frame: frame, **arguments):
    """Generated data. MLlib takes minutes on some, so it is tuned on the standard case nearest in size."""
    source, nearest = quest(name, baskets, then, **arguments), T10 if baskets < 400_000 else TALL
    return Case(f"{title}: {baskets // 1000}k, {min_count}", source, min_count, tuned_on=nearest)


SHAPES = [
    TINY,
    shape("string items", "strings", 200_000, 400, as_strings, seed=2),
    shape("Zipf items", "zipf", 300_000, 300, items=50_000, patterns=20_000, skew=0.9, seed=3),
    shape("250 items a basket", "long", 20_000, 1200, items=5000, patterns=5000, basket_length=250, seed=4),
    shape("huge vocabulary", "vocabulary", 600_000, 60, items=2_000_000, patterns=300_000, seed=5),
    shape("sorted input", "sorted", 500_000, 2500, lambda frame: frame.orderBy("items"), seed=6),
    shape("200 small files", "files", 100_000, 200, lambda frame: frame.repartition(200), seed=7),
    shape("low count on tall", "low", 500_000, 25, seed=8),
]
SHOPS = [
    Case("Groceries, 10", GROCERIES, 10),
    shape("shop", "shop", 400_000, 200, as_shop, items=20_000, patterns=8000, skew=0.7, seed=9),
]
