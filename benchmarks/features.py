"""Rules, recommendations, readers and the options of `mine`."""

from functools import partial

from mlxtend.frequent_patterns import fpgrowth
from pyspark.sql import functions as F  # noqa: N812

import spark_fim as fim
from benchmarks import data, mllib
from benchmarks.measure import in_turns, once, same, timed, versus
from benchmarks.work import itemsets, rule_sums, total_size
from spark_fim import local
from spark_fim.ml import FPGrowth


def rules(spark):
    """Rules and `transform` against MLlib, with the itemsets already cached on both sides."""
    chess = data.CHESS.read(spark)
    cores = spark.sparkContext.defaultParallelism  # Its rules and their matching gain from every core.
    theirs = mllib.fit(chess, mllib.support(1918, chess.count()), cores)
    theirs.freqItemsets.cache().count()
    # MLlib memoises its rules' plan by confidence, and Spark would reuse the shuffle. Equivalent thresholds avoid it.
    nudges = iter(0.5 - step * 1e-9 for step in range(100))
    peer = timed(lambda: rule_sums(theirs.copy({theirs.minConfidence: next(nudges)}).associationRules))
    with fim.mine(chess, min_count=1918) as result:
        mine = timed(lambda: rule_sums(result.rules(0.5)))
    same(mine.answer, peer.answer)
    yield versus("rules: chess, 1918", mine.seconds, peer.seconds, "MLlib", must=2, aim=4, rules=mine.answer[0])

    retail = data.RETAIL.read(spark)
    min_support = mllib.support(18, retail.count())
    theirs = mllib.fit(retail, min_support, cores)
    theirs.freqItemsets.cache().count()
    model = FPGrowth(minSupport=min_support, minConfidence=0.5).fit(retail)

    def predictions(fitted):
        copy = fitted.setMinConfidence(next(nudges))  # So that both sides make their rules each time.
        return total_size(copy.transform(retail), "prediction")

    mine, peer = timed(partial(predictions, model)), timed(partial(predictions, theirs))
    same(mine.answer, peer.answer)
    yield versus(
        "transform: retail, 18",
        mine.seconds,
        peer.seconds,
        "MLlib",
        must=20,
        aim=50,
        rules=model.associationRules.count(),
    )
    spark.catalog.clearCache()


def order_lines(spark):
    """20M order lines to itemsets, against `groupBy` with `collect_set` alone."""
    targets = {"in order": {"must": 3, "aim": 5}, "shuffled": {"must": 4, "aim": 7}}
    for title, source in data.ORDER_LINES.items():
        lines = source.read(spark)
        mine = timed(partial(itemsets, lines, min_support=0.001, basket_col="invoice", item_col="sku"))
        grouped = lines.groupBy("invoice").agg(F.collect_set("sku").alias("items"))
        peer = once(grouped.selectExpr("sum(size(items))").collect)
        yield versus(title, mine.seconds, peer.seconds, "collect_set alone", **targets.get(title, {}))


def text(spark):
    """Text against Parquet."""
    parquet = timed(lambda: itemsets(fim.read_baskets(spark, data.TALL_5M.path(spark)), min_support=0.001))
    for name, sep in (("space", " "), ("comma", ",")):
        folder = data.FOLDER / f"tall-5m-{name}"
        if not (folder / "_SUCCESS").exists():
            data.TALL_5M.read(spark).select(F.array_join("items", sep)).write.mode("overwrite").text(str(folder))
        mine = timed(lambda folder=folder: itemsets(fim.read_baskets(spark, folder), min_support=0.001))
        same(mine.answer, parquet.answer)
        yield versus(f"5M baskets, {name}-separated", mine.seconds, parquet.seconds, "the same in Parquet")


def pandas(spark):
    """A one-hot pandas frame of Groceries to a pandas frame of itemsets in this process, against mlxtend."""
    onehot = data.GROCERIES.read(spark).toPandas()["items"].str.join("|").str.get_dummies().astype(bool)

    def ours(min_support):
        return len(local.mine(onehot, min_support).itemsets)

    for min_support in (0.01, 0.001):
        mine = timed(partial(ours, min_support))
        peer = timed(lambda min_support=min_support: len(fpgrowth(onehot, min_support, use_colnames=True)))
        same(mine.answer, peer.answer)
        yield versus(
            f"Groceries at {min_support}", mine.seconds, peer.seconds, "mlxtend", must=2, aim=5, itemsets=mine.answer
        )


def options(spark):
    """Top-k, groups, closed and maximal sets, and the profile, each against plain mining."""
    for source in (data.RETAIL, data.CHESS, data.TALL_1M, data.TALL_5M):
        frame = source.read(spark)
        work = partial(itemsets, frame, min_length=2)
        with fim.mine(frame, top_k=1000, min_length=2) as result:
            top, plain = in_turns(partial(work, top_k=1000), partial(work, result.report.min_count))
        same(top.answer, plain.answer)
        yield versus(f"top 1000: {source.name}", top.seconds, plain.seconds, "at its threshold", must=0.5)

    for source, support, count in ((data.RETAIL, 0.03, 18), (data.TALL_1M, 0.01, 100)):
        frame = source.read(spark).withColumn("store", F.pmod(F.xxhash64("items"), F.lit(1000)))
        by_store = partial(itemsets, frame, min_support=support, min_count=3, group_by="store")
        with fim.mine(frame, top_k=by_store()[0], min_count=count // 4) as alike:
            grouped, plain = in_turns(by_store, partial(itemsets, frame, alike.report.min_count))
        sizes = f"{grouped.answer[0]:,} and {plain.answer[0]:,}"
        yield versus(
            f"1,000 groups: {source.name}", grouped.seconds, plain.seconds, "ungrouped", must=0.5, itemsets=sizes
        )

    for file, count in (("mushroom.dat", 1), ("mushroom.dat", 82), ("connect.dat.gz", 20268), ("chess.dat", 959)):
        for kind in ("closed", "maximal"):
            mine = timed(partial(itemsets, data.fimi(file).read(spark), min_count=count, kind=kind), repeats=1)
            yield {
                "case": f"{kind}: {file.split('.')[0]}, {count}",
                "ours s": round(mine.seconds, 2),
                "itemsets": mine.answer[0],
            }

    for source in (data.RETAIL, data.CHESS, data.fimi("connect.dat.gz"), data.TALL_5M):
        yield {
            "case": f"profile: {source.name}",
            "ours s": round(timed(partial(fim.profile, source.read(spark)), 1).seconds, 2),
        }
