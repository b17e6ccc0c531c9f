"""What a result keeps on Spark, and for how long."""

import gc
import time
from pathlib import Path

import pytest
from pyspark import SparkFiles

import spark_fim as fim
from spark_fim.ml import FPGrowth
from spark_fim.runners.spark import dealing, direct
from tests.doors import SparkDoor
from tests.support import D_AT_2, D, tiny, words


def frame(spark, *arguments):
    return SparkDoor(spark).frame(*arguments)


def kept(spark):
    if "_sc" not in vars(spark):
        return {view.viewName for view in spark.sql("SHOW VIEWS LIKE 'spark_fim*'").collect()}
    return set(spark.sparkContext._jsc.getPersistentRDDs().keySet())


def once_collected(spark, condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        gc.collect()
        time.sleep(0.3)
        if "_sc" in vars(spark):
            spark.sparkContext._jvm.System.gc()
    return condition()


def test_nothing_stays_cached_after_success_or_failure(classic):
    before = kept(classic)
    with fim.mine(frame(classic, D), min_count=2, kind="closed", algorithm="apriori-tid") as result:
        rules = result.rules(0.5, drop_redundant=True)
        assert kept(classic) - before
    with pytest.raises(fim.LimitError):
        fim.mine(frame(classic, D), min_count=2, max_itemsets=1)
    fim.profile(frame(classic, D))
    assert kept(classic) <= before
    assert rules.count() > 0


@pytest.mark.core
def test_models_that_nothing_refers_to_are_freed(spark):
    before = kept(spark)
    models = [FPGrowth(minSupport=0.25).fit(frame(spark, D)) for _ in range(3)]
    assert models[0].freqItemsets.count() == 8
    assert models[1].associationRules.where("confidence = 1").count() == 1
    assert len(kept(spark) - before) >= 3
    del models
    assert once_collected(spark, lambda: kept(spark) <= before)


def test_cross_validation_leaves_only_its_best_model(classic):
    from pyspark.ml.evaluation import Evaluator
    from pyspark.ml.tuning import CrossValidator

    class Offers(Evaluator):
        def _evaluate(self, dataset):
            return dataset.where("size(prediction) > 0").count()

    before, estimator = kept(classic), FPGrowth()
    grid = [{estimator.minSupport: support} for support in (0.1, 0.2)]
    validator = CrossValidator(estimator=estimator, estimatorParamMaps=grid, evaluator=Offers(), numFolds=2, seed=1)
    best = validator.fit(frame(classic, f"{D} " * 5)).bestModel
    assert once_collected(classic, lambda: len(kept(classic) - before) == 1)
    assert best.freqItemsets.count() >= 8


@pytest.mark.core
@pytest.mark.parametrize("in_files", [False, True])
def test_a_derived_frame_keeps_its_result_and_never_mines_again(spark, tmp_path, in_files):
    (tmp_path / "d.txt").write_text("\n".join(" ".join(word) for word in D.split()))
    before, work = kept(spark), tmp_path / "work"
    settings = fim.Settings(small_items=1, checkpoint_dir=work if in_files else None)
    rules = (
        fim.mine(fim.read_baskets(spark, tmp_path / "d.txt"), min_count=2, settings=settings)
        .rules(0.7)
        .where("lift > 0")
    )
    (tmp_path / "d.txt").unlink()
    once_collected(spark, lambda: False, seconds=1.5)
    assert rules.count() == 3
    del rules
    assert once_collected(spark, lambda: kept(spark) <= before and not list(work.glob("*")))


@pytest.mark.core
def test_a_checkpoint_folder_replaces_persist_and_is_emptied(spark, tmp_path, monkeypatch):
    table, folder, before = frame(spark, D, 2), tmp_path / "run[1]", kept(spark)
    monkeypatch.setattr(type(table), "persist", None)
    with fim.mine(table, min_count=2, settings=tiny(checkpoint_dir=str(folder), driver_counts=10**6)) as result:
        assert result.rules(0.7).count() == 3
        assert list(folder.iterdir())
        assert "_sc" not in vars(spark) or kept(spark) <= before
        held = [result.itemsets, result.rules(0.7).where("lift > 0")]
        assert [len(each.collect()) for each in held] == [8, 3]
        assert words(result) == D_AT_2
    assert not list(folder.iterdir())
    with pytest.raises(fim.InputError, match="This result was freed"):
        result.rules(0.5)
    for each in held:
        with pytest.raises(Exception, match="This result was freed"):
            each.collect()


@pytest.mark.core
def test_appending_to_the_source_leaves_the_answer(spark, tmp_path):
    frame(spark, D).write.parquet(source := str(tmp_path / "baskets"))
    result = fim.mine(spark.read.parquet(source), min_count=2, kind="closed", settings=fim.Settings(small_items=1))
    frame(spark, "ab ab ab").write.mode("append").parquet(source)
    assert result.rules(0.7).count() == 3
    assert words(result) == {word: count for word, count in D_AT_2.items() if word != "bc"}


@pytest.mark.core
@pytest.mark.parametrize("small_items", [1, 1000])
def test_overwriting_the_source_leaves_the_answer(spark, tmp_path, small_items):
    frame(spark, D).write.parquet(source := str(tmp_path / "baskets"))
    result = fim.mine(spark.read.parquet(source), min_count=2, settings=fim.Settings(small_items=small_items))
    frame(spark, "ab ab ab").write.mode("overwrite").parquet(source)
    assert words(result) == D_AT_2


@pytest.mark.core
def test_a_random_filter_is_read_once(spark):
    baskets = spark.range(0, 200, 1, 2).selectExpr("array('a') AS items").where("rand() < 0.5")
    result = fim.mine(baskets, min_count=1, algorithm="eclat", settings=fim.Settings(small_items=1))
    assert (words(result), result.report.attempts) == ({"a": result.report.baskets}, 1)


@pytest.mark.slow
def test_fifty_runs_return_storage_memory_to_where_it_was(classic):
    def used():
        once_collected(classic, lambda: False, seconds=1)  # Spark frees its own broadcasts once they are collected.
        memory = classic.sparkContext._jsc.sc().getExecutorMemoryStatus().values().head()
        return memory._1() - memory._2()

    table, before, rdds = frame(classic, D, 2), min(used() for _ in range(3)), kept(classic)
    for run in range(50):
        assert words(fim.mine(table, min_count=2, algorithm=["auto", "son", "toivonen"][run % 3])) == D_AT_2
    assert min(used() for _ in range(3)) <= before + 200_000  # The last job's task binary.
    assert kept(classic) <= rdds


def test_the_files_of_a_large_local_table_last_as_long_as_a_frame_needs_them(classic, monkeypatch):
    if classic.sparkContext.master != "local[2]":
        pytest.skip("needs local mode")
    monkeypatch.setattr(dealing, "_PLAN_BYTES", 0)
    monkeypatch.setattr(direct, "SMALL_BYTES", 0)
    root = Path(SparkFiles.getRootDirectory())
    before = {*root.iterdir()}
    rows = fim.to_baskets([["a", "b" * 500_000], ["a"]]).where("size(items) > 1").rdd
    once_collected(classic, lambda: False, seconds=1.5)
    assert {*root.iterdir()} - before
    assert rows.count() == 1
    del rows
    classic.range(1).collect()  # Spark holds on to its last job.
    assert once_collected(classic, lambda: {*root.iterdir()} <= before)
