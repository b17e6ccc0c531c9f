"""Lost blocks, changing sources, threads, and cleaning up."""

import gc
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from pyspark.sql import functions as F  # noqa: N812

import spark_fim as fim
from spark_fim.engine.stage import keys_for_partitions
from tests import oracle
from tests.support import D_AT_2, D, found, frame, random_baskets, tiny, words


def changing_source(spark, log, version_of_reading, shuffled=False):
    """Each reading appends to `log`, and gives the baskets seeded by `version_of_reading(its number)`."""
    versions = [random_baskets(version_of_reading(reading), rows=40, longest=4) for reading in range(30)]

    def read(batches):
        import random

        import pyarrow as pa

        list(batches)
        with open(log, "ab") as file:
            reading = file.tell()
            file.write(b".")
        rows = random.Random(reading).sample(versions[reading], 40) if shuffled else versions[reading]
        yield pa.RecordBatch.from_arrays([pa.array(rows, pa.list_(pa.int32()))], ["items"])

    return spark.range(0, 1, 1, 1).mapInArrow(read, "items array<int>"), versions


def drop_blocks(spark, before):
    return lambda step: spark.catalog.clearCache() if step.startswith(before) else None


@pytest.mark.parametrize(
    ("algorithm", "step"),
    [
        ("eclat", "census"),
        ("eclat", "search"),
        ("son", "mine chunks"),
        ("son", "count"),
        ("pcy", "count pairs"),
        ("toivonen", "count"),
    ],
)
def test_a_source_that_changes_once_is_mined_again(spark, tmp_path, algorithm, step):
    source, versions = changing_source(spark, str(tmp_path / "log"), lambda reading: min(reading, 1))
    budgets = tiny(driver_counts=1 if step == "census" else 10**6, slice_candidates=10**6, block_items=100)
    result = fim.mine(
        source, min_count=9, max_length=3, algorithm=algorithm, settings=budgets, progress=drop_blocks(spark, step)
    )
    assert found(result) == oracle.itemsets(versions[1], 9, max_length=3)
    assert result.report.attempts == 2


@pytest.mark.core
def test_a_source_that_keeps_changing_is_an_error(spark, tmp_path):
    source, _ = changing_source(spark, str(tmp_path / "log"), lambda reading: reading)
    with pytest.raises(fim.SourceChangedError, match="Write it to a table first"):
        fim.mine(source, min_count=5, settings=fim.Settings(small_items=1), progress=drop_blocks(spark, ""))


@pytest.mark.parametrize("algorithm", [fim.SON(chunks=2), fim.Toivonen(sample_size=20)])
def test_the_same_baskets_in_another_order_are_no_change(spark, tmp_path, algorithm):
    source, versions = changing_source(spark, str(tmp_path / "log"), lambda _: 0, shuffled=True)
    budgets = tiny(driver_counts=10**6, slice_candidates=10**6)
    result = fim.mine(source, min_count=6, algorithm=algorithm, settings=budgets, progress=drop_blocks(spark, ""))
    assert found(result) == oracle.itemsets(versions[0], 6)
    assert result.report.attempts == 1


def test_dic_refuses_another_order_since_its_segments_would_overlap(spark, tmp_path):
    source, _ = changing_source(spark, str(tmp_path / "log"), lambda _: 0, shuffled=True)
    with pytest.raises(fim.SourceChangedError):
        fim.mine(source, min_count=6, algorithm="dic", progress=drop_blocks(spark, "count"))


def test_a_result_is_reused_and_checked_if_recomputed(spark, tmp_path):
    source, versions = changing_source(spark, str(tmp_path / "log"), lambda reading: reading)
    result = fim.mine(source, min_count=5, algorithm="eclat", settings=fim.Settings(small_items=1))
    assert result.itemsets.count() == result.itemsets.count() == len(oracle.itemsets(versions[0], 5))
    assert (tmp_path / "log").read_bytes() == b"."
    result.unpersist()
    with pytest.raises(Exception, match="got other rows"):
        result.itemsets.selectExpr("sum(freq)").collect()


def cached_rdds(spark):
    return set(spark.sparkContext._jsc.getPersistentRDDs().keySet())


def test_nothing_stays_cached_after_success_or_failure(classic):
    before = cached_rdds(classic)
    with fim.mine(frame(classic, D), min_count=2, kind="closed", algorithm="apriori-tid") as result:
        result.rules(0.5, drop_redundant=True)
        assert cached_rdds(classic) > before
    with pytest.raises(fim.LimitError):
        fim.mine(frame(classic, D), min_count=2, max_itemsets=1)
    fim.profile(frame(classic, D))
    assert cached_rdds(classic) <= before


def test_two_threads_share_a_session(spark):
    table = frame(spark, D, 2)
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda name: words(fim.mine(table, min_count=2, algorithm=name)), ["eclat", "son"] * 2))
    assert results == [D_AT_2] * 4


@pytest.mark.slow
def test_fifty_runs_return_storage_memory_to_where_it_was(classic):
    def used():
        gc.collect()
        classic.sparkContext._jvm.System.gc()  # Spark frees its own broadcast variables only once they are collected.
        time.sleep(1)
        memory = classic.sparkContext._jsc.sc().getExecutorMemoryStatus().values().head()
        return memory._1() - memory._2(), len(cached_rdds(classic))

    table = frame(classic, D, 2)
    classic.catalog.clearCache()
    before = min(used() for _ in range(3))
    for run in range(50):
        assert words(fim.mine(table, min_count=2, algorithm=["auto", "son", "toivonen"][run % 3])) == D_AT_2
    after = min(used() for _ in range(3))
    assert after[1] == before[1] == 0
    assert after[0] <= before[0] + 200_000  # The last job's task binary.


@pytest.mark.core
def test_a_checkpoint_folder_replaces_persist_and_is_emptied(spark, tmp_path, monkeypatch):
    table = frame(spark, D, 2)
    monkeypatch.setattr(type(table), "persist", None)
    with fim.mine(table, min_count=2, settings=tiny(checkpoint_dir=str(tmp_path), driver_counts=10**6)) as result:
        assert result.rules(0.7).count() == 3
        assert list(tmp_path.iterdir())
        assert words(result) == D_AT_2
    assert not list(tmp_path.iterdir())


def test_mining_leaves_the_sessions_settings_alone(spark):
    before = spark.sql("SET").collect()
    found(fim.mine(frame(spark, D), min_count=2, algorithm="son"))
    assert spark.sql("SET").collect() == before


@pytest.mark.core
@pytest.mark.parametrize("partitions", [1, 7])
def test_shuffle_keys_land_on_their_partitions(spark, partitions):
    keys = keys_for_partitions(partitions)
    placed = spark.range(1).select(F.explode(F.array(*map(F.lit, keys))).alias("key")).repartition(partitions, "key")
    assert dict(placed.select(F.spark_partition_id(), "key").collect()) == dict(enumerate(keys))
