"""Rules, recommendations, readers and the options of `mine`."""

from functools import partial

from pyspark.ml.fpm import FPGrowthModel as MLlibModel
from pyspark.sql import functions as F  # noqa: N812

import spark_fim as fim
from benchmarks import data
from benchmarks.measure import mllib_model, ours, same, timed, versus
from spark_fim.ml import FPGrowth


def _rule_sums(rules):
    return tuple(rules.selectExpr("count(*)", "sum(size(antecedent))", "round(sum(confidence))").collect()[0])


def rules(spark):
    """Rules and `transform` against MLlib, with the itemsets already cached on both sides."""
    chess = data.CHESS.read(spark)
    theirs: MLlibModel = mllib_model(chess, 1918, chess.count())
    theirs.freqItemsets.cache().count()
    # MLlib memoises its rules' plan by confidence, and Spark would reuse the shuffle. Equivalent thresholds avoid it.
    nudges = iter(0.5 - step * 1e-9 for step in range(100))
    peer = timed(lambda: _rule_sums(theirs.copy({theirs.minConfidence: next(nudges)}).associationRules))
    with fim.mine(chess, min_count=1918) as result:
        mine = timed(lambda: _rule_sums(result.rules(0.5)))
    same(mine.answer, peer.answer)
    yield versus("rules: chess, 1918", mine.seconds, peer.seconds, "MLlib", must=2, aim=4, rules=mine.answer[0])

    retail = data.RETAIL.read(spark)
    baskets = retail.count()
    theirs = mllib_model(retail, 18, baskets, minConfidence=0.5)
    theirs.freqItemsets.cache().count()
    model = FPGrowth(minSupport=17.5 / baskets, minConfidence=0.5).fit(retail)

    def predictions(fitted):
        copy = fitted.setMinConfidence(next(nudges))  # So that both sides make their rules each time.
        return copy.transform(retail).selectExpr("sum(size(prediction))").collect()[0][0]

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


def reading(spark):
    """Order lines against `groupBy` with `collect_set`, and text against Parquet."""
    lines = data.ORDER_LINES.read(spark)
    mine = timed(lambda: ours(fim.to_baskets(lines, "invoice", "sku"), min_support=0.001))
    grouped = lines.groupBy("invoice").agg(F.collect_set("sku").alias("items"))
    peer = timed(lambda: grouped.selectExpr("sum(size(items))").collect(), repeats=1)
    yield versus("20M order lines to itemsets", mine.seconds, peer.seconds, "collect_set alone", must=1, aim=2)

    parquet = timed(lambda: ours(fim.read_baskets(spark, data.TALL_5M.path(spark)), min_support=0.001))
    for name, sep in (("space", " "), ("comma", ",")):
        folder = data.FOLDER / f"tall-5m-{name}"
        if not (folder / "_SUCCESS").exists():
            data.TALL_5M.read(spark).select(F.array_join("items", sep)).write.mode("overwrite").text(str(folder))
        text = timed(lambda folder=folder: ours(fim.read_baskets(spark, folder), min_support=0.001))
        same(text.answer, parquet.answer)
        yield versus(f"5M baskets, {name}-separated", text.seconds, parquet.seconds, "the same in Parquet", must=0.67)


def options(spark):
    """Top-k, groups, closed and maximal sets, and the profile, each against plain mining."""
    for source in (data.RETAIL, data.CHESS, data.TALL_1M, data.TALL_5M):
        frame = source.read(spark)
        top = timed(partial(ours, frame, top_k=1000, min_length=2))
        with fim.mine(frame, top_k=1000, min_length=2) as result:
            plain = timed(partial(ours, frame, min_count=result.report.min_count, min_length=2))
        same(top.answer, plain.answer)
        yield versus(f"top 1000: {source.name}", top.seconds, plain.seconds, "at its threshold", must=0.5)

    for source, support, count in ((data.RETAIL, 0.03, 18), (data.TALL_1M, 0.01, 100)):
        frame = source.read(spark).withColumn("store", F.pmod(F.xxhash64("items"), F.lit(1000)))
        grouped = timed(partial(ours, frame, min_support=support, min_count=3, group_by="store"))
        with fim.mine(frame, top_k=grouped.answer[0], min_count=count // 4) as alike:
            plain = timed(partial(ours, frame, min_count=alike.report.min_count))
        sizes = f"{grouped.answer[0]:,} and {plain.answer[0]:,}"
        yield versus(
            f"1,000 groups: {source.name}", grouped.seconds, plain.seconds, "ungrouped", must=0.5, itemsets=sizes
        )

    for file, count in (("mushroom.dat", 1), ("mushroom.dat", 82), ("connect.dat.gz", 20268), ("chess.dat", 959)):
        for kind in ("closed", "maximal"):
            mine = timed(partial(ours, data.fimi(file).read(spark), min_count=count, kind=kind), repeats=1)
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
