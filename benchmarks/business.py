"""Counting given itemsets, customers, value and hierarchies, each against plain mining."""

from functools import partial

import pandas as pd
from pyspark.sql import functions as F  # noqa: N812

import spark_fim as fim
from benchmarks import data
from benchmarks.measure import in_turns, same, versus
from benchmarks.work import itemsets, sums
from spark_fim import local

RETAIL_LINES = {"basket_col": "InvoiceNo", "item_col": "StockCode"}
_SOLD = data.quest(
    "tall-5m-sold",
    5 * 10**6,
    lambda frame: frame.selectExpr(
        "items",
        "pmod(xxhash64(monotonically_increasing_id()), 500000) AS customer",
        "transform(items, item -> (item % 500 + 49) / 100) AS amount",
    ),
)
_INVOICES = data.Input(
    "online-retail",
    lambda spark: spark.read.parquet(str(data.PUBLIC / "real" / "online_retail.parquet")).selectExpr(
        "InvoiceNo", "StockCode", "CustomerID AS customer", "round(Quantity * UnitPrice, 2) AS amount"
    ),
)


def business(spark):
    """`count`, customers and value against plain mining, and a hierarchy against adding its ancestors by hand."""
    tall = data.TALL_5M.read(spark)
    with fim.mine(tall, top_k=100_000) as result:
        asked, least = result.itemsets.select("items").toArrow(), result.report.min_count
    counted, mined = in_turns(lambda: sums(fim.count(asked, tall)), partial(itemsets, tall, least), rounds=3)
    same(counted.answer, mined.answer)
    yield versus("count 100,000 itemsets, 5M tall", counted.seconds, mined.seconds, "mining them", must=1, aim=1.5)

    def in_process(**options):
        return len(local.mine(_INVOICES.path(spark), min_count=100, **RETAIL_LINES, **options).itemsets)

    for title, work in (
        ("5M tall", partial(itemsets, _SOLD.read(spark), min_support=0.001)),
        ("Online Retail, 100", partial(itemsets, _INVOICES.read(spark), 100, **RETAIL_LINES)),
        ("the same in process", in_process),
    ):
        plain, *others = in_turns(
            work, partial(work, customer_col="customer"), partial(work, value_col="amount"), rounds=3
        )
        for name, other in zip(("customers", "value"), others, strict=True):
            same(other.answer, plain.answer)
            yield versus(f"{name}: {title}", other.seconds, plain.seconds, "without", must=0.33, aim=0.67)
    yield _hierarchy(data.TALL_1M.read(spark), 5000)


def _hierarchy(frame, min_count):
    """A thousand items, in categories of five and departments of twenty."""
    products = pd.DataFrame(
        {name: [item // size for item in range(1000)] for name, size in (("a", 1), ("b", 5), ("c", 20))}
    )
    lineage = "array(item, item DIV 5 + 1000, item DIV 20 + 2000)"
    extended = frame.selectExpr(f"array_distinct(flatten(transform(items, item -> {lineage}))) AS items")
    above = "IF(item < 1000, array(item DIV 5 + 1000, item DIV 20 + 2000), array((item - 1000) DIV 4 + 2000))"
    has_own_ancestor = F.expr(f"exists(items, item -> item < 2000 AND arrays_overlap(items, {above}))")

    def by_hand():
        with fim.mine(extended, min_count=min_count) as result:
            return sums(result.itemsets.where(~has_own_ancestor))

    mine, peer = in_turns(partial(itemsets, frame, min_count, hierarchy=products), by_hand, rounds=1)
    same(mine.answer, peer.answer)
    return versus("hierarchy, 1M tall", mine.seconds, peer.seconds, "by hand", must=1, itemsets=mine.answer[0])
