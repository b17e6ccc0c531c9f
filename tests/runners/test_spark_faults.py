"""Lost blocks, changing sources and threads."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import spark_fim as fim
from tests import oracle
from tests.doors import SparkDoor
from tests.support import D_AT_2, D, found, random_baskets, tiny, words

LISTS = pa.list_(pa.int32())


def changing_source(spark, log, version_of_reading, shuffled=False):
    """Each reading appends to `log`, and gives the baskets seeded by `version_of_reading(its number)`."""
    versions = [random_baskets(version_of_reading(reading), rows=40, longest=4) for reading in range(30)]

    def read(batches):
        import random

        list(batches)
        with open(log, "ab") as file:
            reading = file.tell()
            file.write(b".")
        rows = random.Random(reading).sample(versions[reading], 40) if shuffled else versions[reading]
        yield pa.RecordBatch.from_arrays([pa.array(rows, pa.list_(pa.int32()))], ["items"])

    return spark.range(0, 1, 1, 1).mapInArrow(read, "items array<int>"), versions


def drop_blocks(spark, before):
    def drop(step):
        if step.startswith(before):
            spark.catalog.clearCache()
            for rdd in spark.sparkContext._jsc.getPersistentRDDs().values() if "_sc" in vars(spark) else ():
                rdd.unpersist(True)

    return drop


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
    expected = len(oracle.itemsets(versions[0], 5))
    assert result.itemsets.count() == result.itemsets.count() == expected
    assert (tmp_path / "log").read_bytes() == b"."
    result.unpersist()
    assert result.itemsets.count() == expected  # Spark still has the shuffle's files.


def test_a_result_that_is_made_again_from_other_rows_is_an_error():
    from spark_fim import local
    from spark_fim.runners.table import Table
    from spark_fim.runners.threads import ThreadRunner

    for later in (random_baskets(1), []):
        readings = [random_baskets(0)]
        batches = (
            ThreadRunner().deal([readings], 1).map(lambda all: pa.record_batch([pa.array(all[-1], LISTS)], ["items"]))
        )
        result = local.mine(Table.of_stream(batches, pa.schema([("items", LISTS)])), min_count=5, settings=tiny())
        result.unpersist()
        readings.append(later)
        with pytest.raises(fim.SourceChangedError):
            found(result)


def test_two_threads_share_a_session(spark):
    table = SparkDoor(spark).frame(D, 2)
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda name: words(fim.mine(table, min_count=2, algorithm=name)), ["eclat", "son"] * 2))
    assert results == [D_AT_2] * 4
