"""Our side of each comparison. Every function runs through to sums that show whether the answers agree."""

import tempfile

import spark_fim as fim
from benchmarks import data

CONFIDENCE = 0.5
_WARM_UP_RUNS = 30


def sums(itemsets):
    return tuple(itemsets.selectExpr("count(*)", "sum(freq)", "sum(size(items))").collect()[0])


def rule_sums(rules):
    return tuple(rules.selectExpr("count(*)", "sum(size(antecedent))", "round(sum(confidence))").collect()[0])


def total_size(table, column):
    return tuple(table.selectExpr(f"sum(size({column}))").collect()[0])


def itemsets(frame, min_count=None, **options):
    with fim.mine(frame, min_count=min_count, **options) as result:
        return sums(result.itemsets)


def saved_itemsets(frame, min_count, folder, **options):
    with fim.mine(frame, min_count=min_count, **options) as result:
        result.save(folder, overwrite=True)


def rules(frame, min_count):
    with fim.mine(frame, min_count=min_count) as result:
        return rule_sums(result.rules(CONFIDENCE))


def recommend(frame, min_count):
    """Every item that a rule offers, as MLlib's `transform` gives."""
    with fim.mine(frame, min_count=min_count) as result:
        return total_size(fim.recommend(result.rules(CONFIDENCE), frame, 10**6, min_lift=None), "recommendations")


FEATURES = {
    "itemsets": itemsets,
    "rules": rules,
    "recommend": recommend,
    "closed": lambda frame, min_count: itemsets(frame, min_count, kind="closed"),
    "top-k": lambda frame, _: itemsets(frame, top_k=1000, min_length=2),
    "groups": lambda frame, min_count: itemsets(frame, min_count // 2, group_by="store"),
    "profile": lambda frame, _: (fim.profile(frame).suggested_support,),
}

MODEL_FEATURES = {
    "itemsets": lambda model, _: sums(model.freqItemsets),
    "rules": lambda model, _: rule_sums(model.associationRules),
    "recommend": lambda model, frame: total_size(model.transform(frame), "prediction"),
}


def warm_up(spark, *also):
    """For its first few hundred jobs the JVM spends a core on compiling Spark itself."""
    tiny, tall = data.TINY.input.read(spark), data.TALL.input.read(spark)
    for run in range(_WARM_UP_RUNS):
        for work in (itemsets, *also):
            work(tiny, data.TINY.min_count)
        itemsets(through_jvm(tiny), data.TINY.min_count, settings=fim.Settings(small_items=1))
        with tempfile.TemporaryDirectory() as folder:
            saved_itemsets(tiny, data.TINY.min_count, folder)
        if run % 4 == 0:
            itemsets(tall, data.TALL.min_count)


def through_jvm(frame):
    """The same rows, by the way that catalog tables with row filters and Delta tables take."""
    return frame.where(f"{frame.columns[-1]} IS NOT NULL")
